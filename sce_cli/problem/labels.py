"""From labels as they are stored, such as words, to the indices of their classes."""

from dataclasses import replace

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.words import counted, listed
from sce_cli.formats.class_finder import are_class_names
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.problem import classes
from sce_cli.problem.reading import Decision, Reading
from sce_cli.problem.settings import Settings
from sce_cli.problem.yes_or_no import answers_among


def as_classes(
    labels: Data, own: Data, named: Data, reading: Reading, decisions: list[Decision]
) -> Data:
    """Return the labels as class indices, or as targets in the order of the classes.

    `own` are the logits with their file's class names, and `named` with those of --names.
    """
    if reading.settings.binary and labels.values.dtype.kind == "O":
        labels = _as_yes_or_no(labels, named, reading.settings, decisions)
    if labels.class_names:
        in_order = classes.in_class_order(labels, own if own.class_names else named, decisions)
        return classes.as_numbers(in_order)
    if reading.digits_are_names:
        return _by_names(labels, own if numeric_names(own) else named, reading.settings)
    if labels.values.dtype.kind != "O":
        return labels
    words = set(in_memory(labels.values).ravel().tolist())
    were_names = not all(map(cells.is_value, words))
    if were_names:
        decisions.append(Decision("classes", "labels matched to the classes by name"))
    return replace(classes.as_numbers(labels, own, named), were_names=were_names)


def numeric_names(logits: Data) -> dict[float, int]:
    """Return the classes that are called by a whole number."""
    named = enumerate(logits.class_names)
    return {float(name): index for index, name in named if cells.is_whole(name)}


def _by_names(labels: Data, logits: Data, settings: Settings) -> Data:
    """Return the index of each label's class, where numbers are names too."""
    index_of, ignored = numeric_names(logits), settings.ignore_labels
    if any(0 <= label < len(logits.class_names) for label in ignored):
        raise InputError(
            f"The classes of {logits.source} are named {listed(logits.class_names)}, so "
            "--ignore-label could mean a name or an index. Mark ignored rows with -1 instead."
        )
    distinct, places = np.unique(in_memory(labels.values), return_inverse=True)
    indices = in_memory(
        classes.as_numbers(replace(labels, values=distinct), logits).values
    ).tolist()
    for place, label in enumerate(distinct.tolist()):
        if cells.is_plain_number(str(label)) and float(label) not in ignored:
            if float(label) not in index_of:
                raise InputError(
                    f"{labels.source} holds the label {float(label):g}, but the classes are named "
                    f"{listed(logits.class_names)}. If labels are indices, add --first-label 0."
                )
            indices[place] = index_of[float(label)]
    values = np.array(indices, np.intp)[places].reshape(labels.values.shape)
    return replace(labels, values=values, were_names=True)


def _as_yes_or_no(words: Data, named: Data, settings: Settings, decisions: list[Decision]) -> Data:
    """Return a binary model's words as 1 and 0, unless they are numbers or named by --names."""
    cells_of = in_memory(words.values).ravel().tolist()
    ignored = {str(label): label for label in settings.ignore_labels}
    distinct, positive = sorted(set(cells_of) - ignored.keys()), settings.options.positive
    is_named = len(named.class_names) == 2 and are_class_names(distinct, named.class_names)
    if all(map(cells.is_plain_number, distinct)) or (is_named and positive is None):
        return words
    if any(cells.is_missing(word) and word.casefold() not in ("none", "-") for word in distinct):
        return words  # as_numbers names its place
    answers = answers_among(distinct, positive, words.source)
    number_of = ignored | {word: int(word in answers.yes) for word in distinct}
    values = np.fromiter(map(number_of.__getitem__, cells_of), np.int64, len(cells_of))
    decisions.append(answers.decision(words.source, is_stated=positive is not None))
    return replace(
        words,
        values=values.reshape(words.values.shape),
        were_names=True,
        meaning=answers.meaning,
        answers=answers.spellings,
    )


def without_blanks(labels: Data) -> tuple[Data, Data | None]:
    """Return a table's labels with the blank rows filled in, and a mask that leaves those out."""
    if not labels.header or labels.values.dtype.kind not in "Of":
        return labels, None
    values = in_memory(labels.values)
    is_blank = np.isnan(values) if values.dtype.kind == "f" else (values == "") | (values == "null")
    is_one_row = bool(labels.class_names) and values.ndim == 1
    is_blank = is_blank.reshape(len(values), -1).any(axis=1)
    if is_one_row or is_blank.all() or not is_blank.any():
        return labels, None
    stop(
        "unlabelled-rows",
        f"{labels.source} has an empty label in {counted(int(is_blank.sum()), 'row')}, first at "
        f"{labels.place([int(is_blank.argmax())])}. The loss would be that of the other rows.",
    )
    filled = values.copy()
    filled[is_blank] = values[is_blank.argmin()]
    return replace(labels, values=filled), Data(
        ~is_blank, f"the rows of {labels.source} with a label"
    )
