"""From labels as they are stored, such as words, to the indices of their classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import listed
from sce_cli.inputs import classes
from sce_cli.problem.answers import answers_among
from sce_cli.problem.data import Data
from sce_cli.problem.reading import Decision
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells
from sce_cli.sources.words import ClassFinder, are_class_names

_BY_INDEX = (("numbers", "labels that are class indices"),)
BY_NUMERIC_NAME = (("numbers", "labels that are its classes' numeric names"),)


def as_classes(
    labels: Data, own: Data, named: Data, settings: Settings
) -> tuple[Data, list[Decision]]:
    """Return the labels as class indices, or as targets in the order of the classes.

    `own` are the logits with their file's class names, and `named` with those of --names.
    """
    decisions: list[Decision] = []
    if settings.binary and labels.values.dtype.kind == "O":
        labels, decisions = _as_yes_or_no(labels, named, settings)
    if labels.class_names or decisions:
        labels, of_order = (
            classes.in_class_order(labels, own if own.class_names else named)
            if labels.class_names
            else (labels, [])
        )
        return classes.as_numbers(labels), decisions + of_order
    if labels.values.dtype.kind == "O":
        labels = _of_words(labels, own, named, settings)
    if labels.were_names:
        return labels, [Decision("classes", "labels matched to the classes by name")]
    numbered = own if _has_numeric_names(own) else named
    labels = _by_numeric_names(labels, numbered, settings)
    if not labels.were_names:
        return labels, []
    spelt = listed(numbered.class_names)
    note("labels-as-names", f"Taking the labels as the column names of {own.source}: {spelt}.")
    return labels, [Decision("classes", f"labels as the class names {spelt}")]


def _as_yes_or_no(words: Data, named: Data, settings: Settings) -> tuple[Data, list[Decision]]:
    """Return a binary model's words as 1 and 0, unless they are numbers or named by --names."""
    cells_of = in_memory(words.values).ravel().tolist()
    ignored = {str(label): label for label in settings.ignore_labels}
    distinct, positive = sorted(set(cells_of) - ignored.keys()), settings.options.positive
    is_named = len(named.class_names) == 2 and are_class_names(distinct, named.class_names)
    if all(map(cells.is_plain_number, distinct)) or (is_named and positive is None):
        return words, []
    if any(cells.is_missing(word) and word.casefold() not in ("none", "-") for word in distinct):
        return words, []  # as_numbers names its place
    answers = answers_among(distinct, positive, words.source)
    number_of = ignored | {word: int(word in answers.yes) for word in distinct}
    values = np.fromiter(map(number_of.__getitem__, cells_of), np.int64, len(cells_of))
    labels = replace(
        words,
        values=values.reshape(words.values.shape),
        were_names=True,
        meaning=answers.meaning,
        answers=answers.spellings,
    )
    return labels, [answers.decision(words.source, is_stated=positive is not None)]


def _of_words(words: Data, own: Data, named: Data, settings: Settings) -> Data:
    """Return words as numbers. Digits are names only if all are: 0 and 1 could both be logit_1."""
    distinct = set(in_memory(words.values).ravel().tolist())
    if class_words := [word for word in distinct if not cells.is_plain_number(word)]:
        side = own if are_class_names(class_words, own.class_names) else named
        are_names = are_class_names(class_words, side.class_names)
        labels = classes.as_numbers(words, side)
        return replace(labels, were_names=are_names or bool(settings.first_label))
    digits = [word for word in distinct if float(word) not in settings.ignore_labels]
    if settings.options.first_label is None:
        for side in (own, named):
            places = dict(
                zip(distinct, map(ClassFinder(side.class_names).find, distinct), strict=True)
            )
            are_names = all(places[word] is not None for word in digits)
            if are_names and any(
                place not in (None, float(word)) for word, place in places.items()
            ):
                return replace(
                    classes.as_numbers(words, side), were_names=True, meaning=BY_NUMERIC_NAME
                )
    return replace(classes.as_numbers(words), meaning=_BY_INDEX)


def _has_numeric_names(logits: Data) -> bool:
    return bool(logits.class_names) and all(map(cells.is_whole, logits.class_names))


def _by_numeric_names(labels: Data, logits: Data, settings: Settings) -> Data:
    """Return the labels as names, where the classes are called 1,2,3 or 10,20 and all are those."""
    class_names, ignored = logits.class_names, settings.ignore_labels
    if not _has_numeric_names(logits) or labels.values.shape == logits.values.shape:
        return labels
    numbers, values = np.array([float(name) for name in class_names]), in_memory(labels.values)
    kept, firsts = ~np.isin(values, ignored), (0, settings.first_label)
    if (
        any((numbers == first + np.arange(len(numbers))).all() for first in firsts)
        or not kept.any()
    ):
        return labels
    are_stated_indices = settings.options.first_label == 0 and _are_indices(values[kept], numbers)
    if are_stated_indices or not np.isin(values[kept], numbers).all():
        return replace(labels, meaning=_BY_INDEX)
    if any(0 <= label < len(numbers) for label in ignored):
        raise InputError(
            f"The classes of {logits.source} are named {listed(class_names)}, so --ignore-label "
            "could mean a name or an index. Mark ignored rows with -1 instead."
        )
    order = np.argsort(numbers)
    indices = order[np.searchsorted(numbers[order], np.where(kept, values, numbers[0]))]
    return replace(
        labels, values=np.where(kept, indices, values), were_names=True, meaning=BY_NUMERIC_NAME
    )


def _are_indices(labels: NDArray[Any], classes: NDArray[Any]) -> bool:
    return bool(labels.min() >= 0 and labels.max() < len(classes))


def opening(labels: Data) -> NDArray[Any]:
    """Return the first labels, flat."""
    return next(pieces(labels.values))[1].ravel()


def are_equal(first: Data, second: Data) -> bool:
    return first.values.shape == second.values.shape and all(
        np.array_equal(part, second.values[box]) for box, part in pieces(first.values)
    )
