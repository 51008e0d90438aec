"""Which columns of a table hold the labels, a mask, weights or groups."""

from math import prod
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import squeezed
from sce_cli.base import limits, names
from sce_cli.base.roles import GROUPS, LABELS, Role
from sce_cli.formats.columns import GLANCE, Column
from sce_cli.formats.readers import cells
from sce_cli.formats.sheets import Sheet, in_order_of_numbers
from sce_cli.formats.source import with_usual_name
from sce_cli.problem.bad_labels import VOID_LABELS
from sce_cli.problem.settings import Settings
from sce_cli.reading import column_signs as signs
from sce_cli.reading.labels_seen import spellings_of
from sce_cli.reading.offers import the_one, which

Columns = list[Column]
_NO_LABELS = (*names.COUNTERS, *names.MASKS, *names.ALL_WEIGHTS)


class Outline(NamedTuple):
    """The scores that another input has to fit."""

    shape: Shape
    titles: tuple[str, ...]  # of the classes, or of a binary model's one column
    keys: frozenset[str]  # the names of the columns beside them

    @classmethod
    def at_most(cls, sheet: Sheet, free: Columns, class_names: tuple[str, ...]) -> "Outline":
        """Return the most that a table could hold, before its scores are known."""
        labels = named_labels(free)
        numeric = [c for c in free if c.kind in ("numbers", "damaged", "empty") and c not in labels]
        keys = frozenset(column.key for column in sheet.parts if not column.has_fractions)
        width = limits.CLASSES if any(c.kind == "lists" for c in free) else len(numeric)
        titles = tuple(str(column.title) for column in numeric)
        return cls((sheet.rows, width), (*titles, *class_names), keys)


def named_labels(columns: Columns, *, soft: bool = False) -> Columns:
    """Return the columns named as labels. One of fractions may be a class called "target"."""
    named = [c for c in _without_y(columns, "x") if c.title and names.is_label(c.title)]
    return with_usual_name([c for c in named if soft or not c.has_fractions], *names.LABEL_TIERS)


def _without_y(columns: Columns, if_beside: str) -> Columns:
    """Return the columns, without a y that is one letter among others, and so no label."""
    is_a_letter = any(column.key == if_beside for column in columns)
    return [column for column in columns if column.key != "y"] if is_a_letter else columns


class Partners:
    """The columns of a table that could go with the scores. `free` have no other role."""

    def __init__(self, sheet: Sheet, free: Columns, scores: Outline, settings: Settings) -> None:
        self.sheet, self.free, self.scores, self.settings = sheet, free, scores, settings
        self.titles = set(map(names.key, scores.titles))
        self.class_words = {word for title in self.titles for word in spellings_of(title)}
        self.is_vector = len(squeezed(scores.shape)) == 1 and len(scores.titles) < 2
        self.classes = 2 if settings.binary or self.is_vector else scores.shape[-1]

    def beside_the_scores(self) -> Columns:
        """Return the labels in the scores' own table: by a usual name, or the class names."""
        found = named_labels(self.free) or self._soft_labels() or self._of_class_names()
        return the_one(self.sheet, LABELS, found)

    def ways_without_a_name(self) -> list[Columns]:
        """Return the columns that could be the labels: one-hot together, or each alone."""
        found = self.could_be_labels()
        flags = [column for column in found if column.distinct == 2]
        fractions = [column.place for column in self.free if column.has_fractions]
        marks = np.array([-1, *fractions, len(self.sheet.parts)])

        def rank(column: Column) -> tuple[bool, int]:
            """Labels vary, and stand beside the scores or at an end of the table."""
            return column.distinct < 2, int(np.abs(marks - column.place).min())

        one_hot = [flags] if len(flags) == len(fractions) > 1 else []
        return one_hot + [[column] for column in sorted(found, key=rank)]

    def in_their_own_table(self, role: Role) -> Columns:
        """Return the columns of a table that is given for this role."""
        # In a file of labels, x may be the model's input.
        free = [c for c in _without_y(self.free, "z") if not ("/" in c.key and c.has_fractions)]
        named = with_usual_name(free, *role.usual_names)
        if len(self.titles) > 1:
            named = [column for column in named if column.key not in self.titles]
        elif role is LABELS:  # a binary model's entry and its key name their column alike
            named = [c for c in self.could_be_labels() if c.key in self.titles] + named
        if named or role is not LABELS:
            return the_one(self.sheet, role, named) or self._the_rest(role)
        targets, words = self._targets_by_name(), self._of_class_names()
        could_be_scores = words and any(column.has_fractions for column in targets)
        if targets and not could_be_scores:  # which `provisos` asks about
            return targets
        return the_one(self.sheet, role, words or self._one_in_each_row()) or self._the_rest(role)

    def _soft_labels(self) -> Columns:
        numeric = [column for column in self.free if column.kind == "numbers"]
        if (len(numeric) == 1 and numeric[0].key in self.titles) or signs.sum_to_one(numeric):
            return []
        named = [column for column in named_labels(self.free, soft=True) if "/" not in column.key]
        return [column for column in named if self.settings.binary or "label" in column.key]

    def _targets_by_name(self) -> Columns:
        """Return the columns that are named as the classes are, if they are one-hot or soft."""
        named = [c for c in self.free if c.key in self.titles and c.kind != "text"]
        has_every_class = len(named) == len(self.titles)
        if not has_every_class:
            named = [c for c in named if c.key not in self.scores.keys]
        are_shares = all(c.has_words or signs.is_a_share(c) for c in named)
        return in_order_of_numbers(named) if len(named) > 1 and are_shares else []

    def _of_class_names(self) -> Columns:
        """Return the columns that mostly hold class names. An error will name any other cell."""

        def mostly_names_a_class(column: Column) -> bool:
            if len(column.counts) > 2 * len(self.titles) + 1:
                return False
            named = (n for word, n in column.counts.items() if names.key(word) in self.class_words)
            return bool(2 * sum(named) > self.sheet.rows)

        texts = [c for c in self.free if c.kind == "text" and not names.is_prediction(c.key)]
        return [] if self.settings.binary else list(filter(mostly_names_a_class, texts))

    def _one_in_each_row(self) -> Columns:
        """Return the columns that could be the labels, unless together they are one matrix."""
        sheet, shape = self.sheet, self.scores.shape
        rest = [column for column in self._unclaimed(LABELS) if column.kind != "text"]
        has_a_row_for_each = sheet.rows >= max(2, shape[0]) and not self.settings.options.shape
        if not has_a_row_for_each or len(squeezed(shape)) > 2:
            return []
        are_answers = all(map(_could_be_answers, rest))
        if len(rest) > 1 and are_answers and (self.settings.binary or len(rest) >= self.classes):
            return []
        if not sheet.header and sheet.rows * len(rest) == prod(shape):
            return []
        found = self.could_be_labels()
        return [column for column in found if column.key not in self.scores.keys] or found

    def could_be_labels(self) -> Columns:
        return list(filter(self._holds_classes, self.free))

    def rivals_of_the_labels(self) -> Columns:
        """Return those that could be the labels without more ado, which other words could not."""
        words = self._of_class_names()
        found = self.could_be_labels()
        return [c for c in found if c.kind != "text" or c in words or self.settings.binary]

    def _holds_classes(self, column: Column) -> bool:
        if column.key in _NO_LABELS or names.is_prediction(column.key) or column.has_fractions:
            return False
        if column.kind in ("text", "truth"):
            return 1 < len(column.counts) <= max(2, self.classes) or column.kind == "truth"
        if column.kind != "numbers":
            return False
        void = (*self.settings.ignore_labels, *VOID_LABELS)
        every = (column.numbers[:GLANCE], column.numbers)
        return all(self._are_classes(np.unique(part[~np.isin(part, void)])) for part in every)

    def _are_classes(self, ascending: np.ndarray) -> bool:
        if all(f"{label:.0f}" in self.titles for label in ascending):
            return True
        first = self.settings.first_label
        may_count_from_1 = ascending[0] > first
        return bool(
            first <= ascending[0] and ascending[-1] < first + self.classes + may_count_from_1
        )

    def _the_rest(self, role: Role) -> Columns:
        """Return all that is left, without its text if it has numbers too."""
        sheet = self.sheet
        rest = self._unclaimed(role) or (sheet.parts if len(sheet.parts) == 1 else sheet.ids[-1:])
        texts = [column for column in rest if column.kind == "text"]
        if sheet.header and len(rest) > 1 and (role is GROUPS or len(texts) == len(rest)):
            raise which(sheet, role, ([column] for column in rest))
        numbers = [column for column in rest if column not in texts]
        for column in numbers:
            if len(rest) > 1 and column.has_words and not all(map(_is_an_answer, column.counts)):
                raise sheet.bad_cell(column)
        return in_order_of_numbers(numbers or rest)

    def _unclaimed(self, role: Role) -> Columns:
        """Return the free columns, less keys, predictions, and the classes beside their weights."""
        free = [column for column in self.free if column.key not in self.scores.keys]
        rest = [column for column in free if not names.is_prediction(column.key)]
        if role.lines_up_with == "classes" and self.sheet.rows > 1 and len(rest) > 1:
            labels = named_labels(self.free) if self.sheet.header else rest[:1]
            rest = [column for column in rest if column not in labels]
        return rest or (free if len(free) == 1 else [])


def _could_be_answers(column: Column) -> bool:
    """Return whether it could be one class's targets. Ids too long for a float are words too."""
    if column.has_words:
        return column.has_fractions or column.distinct <= 2 or not column.is_unique
    return signs.is_a_share(column)


def _is_an_answer(word: str) -> bool:
    """Return whether a cell is a number, True or False, or not known yet."""
    return not word or bool(cells.is_plain_number(word)) or word.casefold() in cells.TRUTH
