"""The rules that say which columns of a table are the labels, a mask or weights."""

from math import prod

import numpy as np

from sce_cli.base import names
from sce_cli.base.notices import Notice
from sce_cli.inputs import evidence
from sce_cli.inputs.classes import ClassFinder
from sce_cli.inputs.columns import GLANCE, Column, titles
from sce_cli.inputs.decide import Candidate, Clues
from sce_cli.inputs.sheets import Sheet, in_order_of_numbers
from sce_cli.inputs.source import with_usual_name
from sce_cli.maths import core
from sce_cli.problem.bad_labels import VOID_LABELS
from sce_cli.problem.roles import GROUPS, LABELS

_MANY_ROWS = 30
_NO_LABELS = (*names.COUNTERS, *names.MASKS, *names.ALL_WEIGHTS)


def free_columns(sheet: Sheet, clues: Clues) -> list[Column]:
    """Return the columns that are no ids, and that no other role has taken."""
    claimed = {*sheet.ids, *clues.taken}
    return [column for column in sheet.parts if column not in claimed]


def _without_y(columns: list[Column], if_beside: str) -> list[Column]:
    """Return the columns, without a y that is one letter among others, and so no label."""
    is_a_letter = any(column.key == if_beside for column in columns)
    return [column for column in columns if column.key != "y"] if is_a_letter else columns


def named_labels(sheet: Sheet, clues: Clues) -> list[Column]:
    """Return the columns named as labels. One of fractions may be a class called "target"."""
    free = free_columns(sheet, clues)
    named = [c for c in _without_y(free, "x") if c.title and names.is_label(c.title)]
    fitting = [column for column in named if not column.has_fractions]
    if named and not fitting:
        numeric = [column for column in free if column.kind == "numbers"]
        if evidence.miss_of_one(numeric) > core.SUM_TOLERANCE:
            fitting = [
                c for c in named if "/" not in c.key and (clues.settings.binary or "label" in c.key)
            ]
    return with_usual_name(fitting, *names.LABEL_TIERS)


def _class_counts(columns: list[Column], clues: Clues) -> dict[Column, int]:
    finder = ClassFinder(clues.class_names)
    return {column: _classes_in(column, clues, finder) for column in columns}


def _classes_in(column: Column, clues: Clues, finder: ClassFinder) -> int:
    """Return how many classes the column holds, or 0 if it holds anything else."""
    if column.key in _NO_LABELS or names.is_prediction(column.key) or column.has_fractions:
        return 0
    if column.kind == "text":
        words = column.counts if len(column.counts) <= max(2, 2 * len(clues.class_names)) else ()
        is_fitting = (
            len(words) == 2
            if clues.settings.binary
            else all(finder.find(word) is not None for word in words)
        )
        return len(words) * is_fitting
    if column.kind != "numbers":
        return len(column.counts) * (column.kind == "truth")
    count, first = 2 if clues.settings.binary else clues.shape[-1], clues.settings.first_label
    void = (*clues.settings.ignore_labels, *VOID_LABELS)
    for values in (column.numbers[:GLANCE], column.numbers):
        labels = np.unique(values[~np.isin(values, void)])
        if not len(labels):
            continue
        are_indices = first <= labels[0] and labels[-1] < first + count + (labels[0] > first)
        if not (are_indices or all(finder.find(f"{label:.0f}") is not None for label in labels)):
            return 0
    return len(labels) + (clues.settings.binary and column.numbers.min() == -1)


def _with_rivals(column: Column, sheet: Sheet, clues: Clues) -> Candidate:
    others = [other for other in free_columns(sheet, clues) if other is not column]
    counts = _class_counts(others, clues)
    return Candidate([column], [[other] for other in others if counts[other] > 1])


def by_their_name(sheet: Sheet, clues: Clues) -> list[Candidate]:
    return [_with_rivals(column, sheet, clues) for column in named_labels(sheet, clues)]


def names_of_the_classes(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose the columns of class names, but none that only repeats its table's top class."""
    texts = [column for column in free_columns(sheet, clues) if column.kind == "text"]
    found = [column for column, count in _class_counts(texts, clues).items() if count]
    own = set(sheet.parts)
    scores = [part for part in clues.logits_parts if part in own]
    if found and scores[1:]:
        finder, top = ClassFinder(clues.class_names), np.argmax([c.numbers for c in scores], 0)
        found = [
            c for c in found if any(finder.find(w) != t for w, t in zip(c.words, top, strict=True))
        ]
    found = [] if clues.settings.binary else _different(found)
    return [_with_rivals(column, sheet, clues) for column in found]


def named_for_the_role(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose the columns with a usual name for this role, unless that is a class's name."""
    finder = ClassFinder(clues.class_names)
    free = [c for c in free_columns(sheet, clues) if not ("/" in c.key and c.has_fractions)]
    free = _without_y(free, "z")  # in a file of labels, x may be the model's input
    found = [
        c for c in with_usual_name(free, *clues.role.usual_names) if finder.find(c.key) is None
    ]
    return [
        _with_rivals(c, sheet, clues) if clues.role is LABELS else Candidate([c]) for c in found
    ]


def targets_by_name(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose the columns that are named as the logits' are, if every class has one."""
    wanted = set(map(names.key, clues.class_names[: clues.shape[-1]]))
    found = [c for c in free_columns(sheet, clues) if c.key in wanted and c.kind != "text"]
    is_complete = len(found) == len(wanted) > 1 and any(
        c.has_words or c.numbers.min() >= 0 for c in found
    )
    return [Candidate(in_order_of_numbers(found))] * is_complete


def indices_that_fit(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose, where each row needs one label, the columns whose values could be those."""
    options = clues.settings.options
    is_one_per_row = len(clues.shape) == (1 if clues.settings.binary else 2) and sheet.rows > 1
    is_one_per_row = is_one_per_row and sheet.rows >= clues.shape[0] and not options.shape
    rest = [column for column in _unclaimed(sheet, clues) if column.kind in ("numbers", "truth")]
    is_matrix = len(rest) == clues.shape[-1] and is_one_per_row and not clues.settings.binary
    # The frameworks take targets that do not sum to 1.
    if is_matrix and (
        any(c.kind == "truth" for c in rest)
        or evidence.miss_of_one(rest) <= core.SUM_TOLERANCE
        or (options.like and all(0 <= c.numbers.min() <= c.numbers.max() <= 1 for c in rest))
    ):
        return []
    if not is_one_per_row or (sheet.rows * len(rest) == prod(clues.shape) and not sheet.header):
        return []
    counts = _class_counts(free_columns(sheet, clues), clues)
    found = [column for column, count in counts.items() if count]
    found = [column for column in found if column.key not in clues.shared] or found
    if sheet.rows >= _MANY_ROWS:  # so many labels would not miss a class, as a flag does
        found = [column for column in found if counts[column] > 2] or found
    return [_with_rivals(column, sheet, clues) for column in _different(found)]


def the_rest(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose all that is left, without its text if it has numbers too."""
    chosen = _unclaimed(sheet, clues) or (sheet.parts if not sheet.parts[1:] else sheet.ids[-1:])
    if clues.role is GROUPS and chosen[1:] and sheet.header:
        return [Candidate([column]) for column in chosen]
    texts = [column for column in chosen if column.has_words and column.kind != "truth"]
    if not 0 < len(texts) < len(chosen):
        return [Candidate(in_order_of_numbers(chosen))] * (
            bool(chosen) and not (texts[1:] and sheet.header)
        )
    for column in texts:
        if column.kind == "damaged":
            raise sheet.bad_cell(column)
    text = f"Leaving out the text in {sheet.name}: {titles(texts)}."
    left_out = set(texts)
    numbers = in_order_of_numbers([column for column in chosen if column not in left_out])
    return [Candidate(numbers, notices=(Notice("columns-left-out", "note", text),))]


def mostly_class_names(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose a column of class names with some bad cells, so that the error can name one."""
    finder = ClassFinder(clues.class_names)
    return [
        Candidate([column])
        for column in free_columns(sheet, clues)
        if column.kind == "text"
        and 2 * sum(n for word, n in column.counts.items() if finder.find(word) is not None)
        > sheet.rows
    ]


def _unclaimed(sheet: Sheet, clues: Clues) -> list[Column]:
    """Return the free columns, without keys, predictions, or the classes beside their weights."""
    free = [column for column in free_columns(sheet, clues) if column.key not in clues.shared]
    rest = [column for column in free if not names.is_prediction(column.key)]
    if clues.role.lines_up_with == "classes" and sheet.rows > 1 and rest[1:]:
        labels = named_labels(sheet, clues) if sheet.header else rest[:1]
        rest = [column for column in rest if column not in labels]
    return rest or (free if not free[1:] else [])


def _different(columns: list[Column]) -> list[Column]:
    return (
        list({tuple(column.words): column for column in reversed(columns)}.values())[::-1]
        if columns[1:]
        else columns
    )


FOR_OWN_LABELS = (by_their_name, names_of_the_classes)
FOR_LABELS = (
    named_for_the_role,
    targets_by_name,
    names_of_the_classes,
    indices_that_fit,
    the_rest,
    mostly_class_names,
)
FOR_OTHERS = (named_for_the_role, the_rest)
