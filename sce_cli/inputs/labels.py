"""Which class each label means, and whether the labels are what they were taken for."""

import shlex
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice
from sce_cli.base.questions import Edit
from sce_cli.base.words import listed, quoted
from sce_cli.inputs import classes
from sce_cli.inputs.classes import ClassFinder
from sce_cli.inputs.decide import Clues, LabelsSeen
from sce_cli.problem.answers import answers_among
from sce_cli.problem.data import Data
from sce_cli.problem.reading import Decision
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells

_BY_INDEX = (("numbers", "labels that are class indices"),)
_BY_NAME = (("numbers", "labels that are its classes' numeric names"),)
_YES_THEN_NO = {
    ("yes", "no"),
    ("pos", "neg"),
    ("positive", "negative"),
    ("true", "false"),
    ("1", "0"),
}


def seen_in(labels: Data, width: int, settings: Settings) -> LabelsSeen:
    """Return what these labels show of the classes of a table with so many columns."""
    shape = labels.values.shape
    if labels.class_names or prod(shape) != shape[0]:  # a target for each class
        if len(shape) > 2 or shape[-1] == 1:
            return LabelsSeen()
        return LabelsSeen(frozenset(), frozenset(range(shape[-1])), shape[0])
    values = in_memory(labels.values).ravel()
    distinct = set(values.tolist()) if values.dtype.kind == "O" else np.unique(values)
    words = set(
        classes.as_words(np.array(list(distinct), object if values.dtype.kind == "O" else float))
    )
    words -= set(map(str, settings.ignore_labels))
    numbers = (
        float(cells.TRUTH.get(w.casefold(), w))
        for w in words
        if cells.is_plain_number(w) or w.casefold() in cells.TRUTH
    )
    indices = {number - settings.first_label for number in numbers}
    indices_seen = frozenset(int(index) for index in indices if 0 <= index <= width)
    return LabelsSeen(frozenset(map(names.key, words)), indices_seen, len(values))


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
    if labels.were_names:
        return labels, [_numbers_as_names(labels, numbered, is_by_option=numbered is not own)]
    return labels, _doubt_of_yes_first(labels, own, settings)


def _as_yes_or_no(words: Data, named: Data, settings: Settings) -> tuple[Data, list[Decision]]:
    """Return a binary model's words as 1 and 0, unless they are numbers or named by --names."""
    cells_of = in_memory(words.values).ravel().tolist()
    ignored = {str(label): label for label in settings.ignore_labels}
    distinct, positive = sorted(set(cells_of) - ignored.keys()), settings.options.positive
    is_named = len(named.class_names) == 2 and classes.are_class_names(distinct, named.class_names)
    if all(map(cells.is_plain_number, distinct)) or (is_named and positive is None):
        return words, []
    if any(cells.is_missing(word) and word.casefold() not in ("none", "-") for word in distinct):
        return words, []  # as_numbers names its place
    answers = answers_among(distinct, positive, words.source)
    number_of = ignored | {word: int(word in answers.yes) for word in distinct}
    values = np.fromiter(map(number_of.__getitem__, cells_of), np.int64, len(cells_of))
    labels = replace(
        words, values=values.reshape(words.values.shape), were_names=True, meaning=answers.meaning
    )
    return labels, [answers.decision(words.source, is_stated=positive is not None)]


def _of_words(words: Data, own: Data, named: Data, settings: Settings) -> Data:
    """Return words as numbers. Digits are names only if all are: 0 and 1 could both be logit_1."""
    distinct = set(in_memory(words.values).ravel().tolist())
    if class_words := [word for word in distinct if not cells.is_plain_number(word)]:
        side = own if classes.are_class_names(class_words, own.class_names) else named
        are_names = classes.are_class_names(class_words, side.class_names)
        labels = classes.as_numbers(words, side)
        return replace(labels, were_names=are_names or bool(settings.first_label))
    digits = [word for word in distinct if float(word) not in settings.ignore_labels]
    for side in () if settings.first_label else (own, named):
        places = dict(zip(distinct, map(ClassFinder(side.class_names).find, distinct), strict=True))
        are_names = all(places[word] is not None for word in digits)
        if are_names and any(place not in (None, float(word)) for word, place in places.items()):
            return replace(classes.as_numbers(words, side), were_names=True, meaning=_BY_NAME)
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
    if not np.isin(values[kept], numbers).all():
        return replace(labels, meaning=_BY_INDEX)
    if any(0 <= label < len(numbers) for label in ignored):
        raise InputError(
            f"The classes of {logits.source} are named {listed(class_names)}, so --ignore-label "
            "could mean a name or an index. Mark ignored rows with -1 instead."
        )
    order = np.argsort(numbers)
    indices = order[np.searchsorted(numbers[order], np.where(kept, values, numbers[0]))]
    return replace(
        labels, values=np.where(kept, indices, values), were_names=True, meaning=_BY_NAME
    )


def _numbers_as_names(labels: Data, logits: Data, *, is_by_option: bool) -> Decision:
    """Return the decision that numeric labels are names: a guess if --names holds the indices."""
    spelt = listed(logits.class_names)
    text = f"Taking the labels as the column names of {logits.source}: {spelt}."
    is_guess = is_by_option and all(
        0 <= int(name) < len(logits.class_names) for name in logits.class_names
    )
    return Decision(
        "classes",
        f"labels as the class names {spelt}",
        is_guess,
        rivals=(Edit("labels as indices", {"names": None}),) * is_guess,
        notices=(Notice("labels-as-names", "note", text),),
    )


def _doubt_of_yes_first(labels: Data, logits: Data, settings: Settings) -> list[Decision]:
    """Return a guess where the label 1 is taken for no: in most data sets it means yes."""
    own = logits.class_names
    if settings.binary or settings.first_label or labels.values.shape == logits.values.shape:
        return []
    if len(own) != 2 or tuple(map(str.casefold, classes.without_prefix(own))) not in _YES_THEN_NO:
        return []
    meaning = f"the label 0 is taken for {quoted(own[0])} and 1 for {quoted(own[1])}"
    advice = f"If it is the reverse, pick the columns in the order {own[1]},{own[0]}."
    doubt = Notice("doubtful-order", "warning", f"In {logits.source}, {meaning}. {advice}")
    return [Decision("classes", meaning, True, notices=(doubt,))]


def doubt_of_a_score_for_no(clues: Clues, labels: Data) -> list[Decision]:
    """Return a guess where a binary model's one column is named after the label that means no."""
    if not clues.settings.binary or len(clues.logits_parts) != 1:
        return []
    title = clues.logits_parts[0].title or ""
    spellings = {side: text.rpartition(" for ")[0] for side, text in labels.meaning}
    named = [
        (len(word), side)
        for side, word in spellings.items()
        if word and f"_{names.key(title)}_".count(f"_{names.key(word)}_")
    ]
    if not named or max(named)[1] != "no":
        return []
    text = f"{quoted(title)} is taken for the score of yes, but {quoted(spellings['no'])} means no"
    advice = f"If it scores that label, give --positive {shlex.quote(spellings['no'])}"
    doubt = Notice("doubtful-order", "warning", f"The column {text}. {advice}")
    return [Decision("classes", text, True, notices=(doubt,))]


def opening(labels: Data) -> NDArray[Any]:
    """Return the first labels, flat."""
    return next(pieces(labels.values))[1].ravel()


def are_equal(first: Data, second: Data) -> bool:
    return first.values.shape == second.values.shape and all(
        np.array_equal(part, second.values[box]) for box, part in pieces(first.values)
    )
