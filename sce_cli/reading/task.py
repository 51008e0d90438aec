"""What a vector of scores is: a binary model's samples, or the classes of one sample."""

from collections.abc import Iterable
from math import prod

import numpy as np

from sce_cli.arrays.boxes import pieces, squeezed
from sce_cli.arrays.scratch import rereadable
from sce_cli.base import names
from sce_cli.base.notices import stop
from sce_cli.base.questions import Question
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.formats.sheets import Sheet
from sce_cli.maths import core
from sce_cli.problem.batches import Batches
from sce_cli.problem.reading import FEWEST
from sce_cli.problem.settings import Settings
from sce_cli.reading import edits
from sce_cli.reading.labels_seen import LabelsSeen

MOST_TYPED = 20  # values; a longer list in Python, or vector in `compare`, is seldom one sample


def is_an_open_vector(scores: Data, settings: Settings) -> bool:
    """Return whether the scores are a vector or a column, which no option marks as one sample."""
    options, shape = settings.options, scores.values.shape
    if settings.binary or options.shape or options.axis is not None or settings.layer:
        return False
    return settings.has_classes and prod(shape) == shape[0]


def is_binary(
    scores: Data,
    every: Iterable[Data],
    seen: LabelsSeen,
    settings: Settings,
    *,
    is_an_example: bool,
) -> bool:
    """Return whether a vector with a label for each value is a binary model's, or ask.

    `every` are the labels of each batch.
    """
    if settings.options.like == "sklearn":  # it takes a vector for the probabilities of yes
        return True
    size, words = scores.values.shape[0], seen.at_least(2)
    has_fractions = any(map(cells.is_fraction, words))
    has_two_labels = seen.have_two_values and not has_fractions
    is_long = size >= FEWEST or not is_an_example
    if has_two_labels and is_long and not all(map(_is_one_hot, every)):
        return True
    low, high, total = _extent(scores)
    is_shown = low < 0 or high > 1 or settings.options.from_ is not None
    are_values = all(map(cells.is_value, words)) or settings.options.names is not None
    if is_an_example and is_shown and are_values:
        return False
    one_sample = edits.one_sample(size)
    sums_to_one = low >= 0 and core.near_one(np.array(total))
    ways = [one_sample, edits.BINARY] if sums_to_one else [edits.BINARY, one_sample]
    text = f"{scores.source} has one value for each label, as a binary model does."
    if has_fractions and high and _holds_only_0_and_1(scores):
        ways.insert(0, edits.SWAPPED)
        text += " They are all 0 or 1, as labels are, but the model's output must come first."
    elif not are_values:
        text += " If they are the classes of one sample instead, name those with --names."
    elif not has_two_labels and not has_fractions:
        text += " A loss needs a score for each class, and the top class's alone gives none."
    raise Question(text, ways)


def ask_about_several_labels(scores: Data, labels: Data) -> None:
    """Ask before a stored vector is repeated for them: a binary model's labels may be missing."""
    size, shape = scores.values.shape[0], labels.values.shape
    if prod(shape) not in (1, size) and len(squeezed(shape)) == 1:
        raise Question(
            f"{scores.source} has {size:,} values, and {labels.source} has {prod(shape):,} labels. "
            "A binary model needs one for each value.",
            [edits.one_sample(size)],
        )


def ask_about_a_lone_vector(scores: Data, source: object, batches: Batches) -> None:
    """Ask about a vector without labels that is too long for one sample, or has an id for each."""
    size = scores.values.shape[0]
    is_a_long_column = scores.is_named_column and size >= FEWEST
    has_ids = is_a_long_column and isinstance(source, Sheet) and _has_ids(source)
    is_long = size > MOST_TYPED or (batches.is_many and not scores.class_names)
    if has_ids or (is_long and batches.call.command == "compare"):
        text = f"{scores.source} is one list of scores, and no labels show what they are for."
        raise Question(text, [edits.BINARY, edits.one_sample(size)])


def _has_ids(sheet: Sheet) -> bool:
    has_words_as_index = any(column.has_words for column in sheet.index)
    return has_words_as_index or any(names.is_id(column.title or "") for column in sheet.ids)


def stop_if_swapped(scores: Data, labels: Data, seen: LabelsSeen) -> None:
    """Stop if a binary model's scores are all 0 or 1, and its labels are not."""
    if any(map(cells.is_fraction, seen.at_least(2))) and _holds_only_0_and_1(scores):
        stop(
            "arguments-swapped",
            f"{scores.source} holds only 0 and 1, and {labels.source} holds fractions. The "
            "model's output must come first.",
            [edits.SWAPPED],
        )


def _holds_only_0_and_1(data: Data) -> bool:
    return all(np.isin(part, (0, 1)).all() for _, part in pieces(rereadable(data.values)))


def _is_one_hot(labels: Data) -> bool:
    ones = 0
    for _, part in pieces(labels.values):
        ones += int(np.count_nonzero(part == 1))
        if ones > 1 or not np.isin(part, (0, 1)).all():
            return False
    return ones == 1


def _extent(data: Data) -> tuple[float, float, float]:
    """Return the lowest value, the highest and their total."""
    parts = pieces(rereadable(data.values))
    found = np.array([(x.min(), x.max(), x.sum(dtype=np.float64)) for _, x in parts], np.float64)
    return found[:, 0].min(), found[:, 1].max(), found[:, 2].sum()
