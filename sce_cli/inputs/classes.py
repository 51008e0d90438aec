"""Finding the classes of the logits by their names."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from sce_cli.arrays.boxes import whole
from sce_cli.arrays.product import Product
from sce_cli.arrays.scratch import in_memory, is_piped
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.questions import Edit, Question
from sce_cli.base.vocabulary import Names
from sce_cli.base.words import listed, quoted
from sce_cli.maths import core
from sce_cli.problem.data import Data
from sce_cli.problem.reading import Decision
from sce_cli.readers import cells
from sce_cli.sources.source import Picked
from sce_cli.sources.words import ClassFinder, without_prefix

_TOP_ROWS = 2000  # enough to see whether a column repeats the top class


def with_names(logits: Data, given: Names | None, binary: bool) -> Data:
    """Return the logits under --names, which must not move a class that their file names."""
    if given is None:
        return logits
    own = ClassFinder(() if binary else logits.class_names)
    places = [own.find(word) for word in given.words] if own.names else []
    # The 1 of "logit_1" proves nothing, unless all the names are there.
    are_all_there = None not in places
    if any(
        place not in (None, index) and (are_all_there or not cells.is_whole(given.words[index]))
        for index, place in enumerate(places)
    ):
        advice = "Put them in one order, or leave --names out."
        raise other_order_error(given.source, given.words, logits, advice)
    return replace(logits, class_names=tuple(given.words))


def top_classes(scores: Data) -> core.Ints | None:
    """Return the top class of the first rows of a matrix, or a binary model's answers."""
    shape = scores.values.shape
    is_costly = is_piped(scores.values) or isinstance(scores.values, Product)
    if len(shape) > 2 or is_costly or scores.values.dtype.kind == "O":
        return None
    count = min(shape[0], _TOP_ROWS, max(1, 2**22 // prod(shape[1:])))
    rows = scores.values[whole((count, *shape[1:]))]
    if prod(shape[1:]) > 1:
        return np.asarray(rows.argmax(axis=1))
    threshold = 0.5 if rows.min() >= 0 and rows.max() <= 1 else 0
    return (rows.ravel() > threshold).astype(np.intp)


def in_class_order(data: Data, logits: Data) -> tuple[Data, list[Decision]]:
    """Return named columns in the order of the logits' columns, or in their own with a note."""
    if len(data.class_names) != len(logits.class_names) or data.class_names == logits.class_names:
        return data, []
    finder, best = ClassFinder(logits.class_names), list[int | None]()
    for spelling in (data.class_names, without_prefix(data.class_names)):
        found = [finder.find(name) for name in spelling]
        best = max(best, found, key=lambda places: len(set(places) - {None}))
    if None in best or len(set(best)) < len(data.class_names):
        named = zip(best, data.class_names, strict=False)
        if any(
            place not in (None, own) and not name[-1:].isdigit()
            for own, (place, name) in enumerate(named)
        ):
            raise other_order_error(data.source, data.class_names, logits, "Name them alike.")
        text = (
            f"{data.source} and {logits.source} name their columns differently; pairing in order."
        )
        note("paired-in-order", text)
        return data, [Decision("classes", f"{data.source} taken in order")]
    order = np.argsort(np.array(best))
    if (np.diff(order) == 1).all():
        return data, []
    if data.values.shape[-1] != len(order) or len(data.values.shape) > 2:
        raise other_order_error(data.source, data.class_names, logits, "Put them in one order.")
    moved = replace(data, values=in_memory(data.values)[..., order], class_names=logits.class_names)
    return moved, [Decision("classes", f"the columns of {data.source} matched by name")]


def by_class(weights: Picked, logits: Data, first_label: int) -> tuple[Data, list[Decision]]:
    """Return one value for each class in class order, by the names or indices beside them."""
    data, finder = weights.data, ClassFinder(logits.class_names)
    keys = [key.words for key in weights.keys if not (key.place < 0 and key.counts_up)]
    if data.class_names and (not logits.class_names or all(map(cells.is_whole, data.class_names))):
        is_numbered = all(
            name[-1:].isdigit() and not cells.is_whole(name) for name in data.class_names
        )
        keys = [] if is_numbered else [list(data.class_names)]
    for words in keys:
        found = [finder.find(word) for word in words]
        if None in found and all(map(cells.is_plain_number, words)):
            found = [int(number) if (number := float(word)) % 1 == 0 else None for word in words]
        if any(
            set(found) == set(range(first, first + len(words))) for first in (0, 1, first_label)
        ):
            values = in_memory(data.values).ravel()[np.argsort(np.array(found))]
            decision = Decision("classes", f"{data.source} matched by its names or indices")
            return replace(data, values=values, lines=()), [decision]
        if logits.class_names or None not in found:
            raise InputError(
                f"{data.source} has weights for {listed(words)}, but the classes of "
                f"{logits.source} are {listed(logits.class_names) or 'numbered from 0'}."
            )
    if keys:
        raise Question(
            f"{data.source} has weights by name, but {logits.source} does not name its classes.",
            [
                Edit("the classes are in the order of the weights", {"names": keys[0]}),
                Edit("they are in sorted order", {"names": sorted(keys[0])}),
            ],
        )
    return in_class_order(data, logits)


def other_order_error(
    source: str, class_names: Sequence[str], logits: Data, advice: str
) -> InputError:
    return InputError(
        f"{source} lists the classes as {listed(class_names)}, but {logits.source} as "
        f"{listed(logits.class_names)}. {advice}"
    )


def as_numbers(data: Data, logits: Data | None = None) -> Data:
    """True and False as 1 and 0, and, given the logits, class names as their indices."""
    if data.values.dtype.kind != "O":
        return data
    classes = ClassFinder(logits.class_names if logits else ())
    words = in_memory(data.values).ravel().tolist()
    number_of: dict[str, float] = {}
    for word in dict.fromkeys(words):
        number = classes.find(word)
        number = cells.TRUTH.get(word.casefold()) if number is None else number
        if number is None and not cells.is_plain_number(word):
            place = data.place(
                [int(i) for i in np.unravel_index(words.index(word), data.values.shape)]
            )
            raise InputError(f"{data.source} holds {quoted(word)} at {place}, {_expected(logits)}")
        number_of[word] = float(word) if number is None else number
    values = np.fromiter(map(number_of.__getitem__, words), np.float64, len(words))
    return replace(data, values=values.reshape(data.values.shape))


def _expected(logits: Data | None) -> str:
    if logits is None:
        return "where a number belongs."
    if logits.class_names:
        return f"which is not one of the classes of {logits.source}: {listed(logits.class_names)}."
    return (
        f"which is no class index, and {logits.source} does not name its classes. "
        "Give indices from 0, or the classes' names with --names."
    )
