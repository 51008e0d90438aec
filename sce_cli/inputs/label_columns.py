"""The candidates for a table's labels, mask, weights or groups, in tiers."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import squeezed
from sce_cli.base import names
from sce_cli.inputs import evidence
from sce_cli.inputs.label_set import spellings_of
from sce_cli.inputs.settle import Candidate, each_alone
from sce_cli.problem.bad_labels import VOID_LABELS
from sce_cli.problem.roles import GROUPS, LABELS, Role
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells
from sce_cli.sources.columns import GLANCE, Column
from sce_cli.sources.sheets import Sheet, in_order_of_numbers
from sce_cli.sources.source import with_usual_name
from sce_cli.sources.words import ClassFinder

_MANY_ROWS = 30
_NO_LABELS = (*names.COUNTERS, *names.MASKS, *names.ALL_WEIGHTS)


class Scores(NamedTuple):
    """What another input has to fit. For a table that is not settled yet, the most it allows."""

    shape: Shape
    class_names: tuple[str, ...]
    keys: frozenset[str]  # the names of the columns beside them
    parts: list[Any]  # the columns or the array that could hold them


def named_labels(columns: list[Column], *, soft: bool = False) -> list[Column]:
    """Return the columns named as labels. One of fractions may be a class called "target"."""
    named = [c for c in _without_y(columns, "x") if c.title and names.is_label(c.title)]
    return with_usual_name([c for c in named if soft or not c.has_fractions], *names.LABEL_TIERS)


def _without_y(columns: list[Column], if_beside: str) -> list[Column]:
    """Return the columns, without a y that is one letter among others, and so no label."""
    is_a_letter = any(column.key == if_beside for column in columns)
    return [column for column in columns if column.key != "y"] if is_a_letter else columns


def _has_only_gaps(column: Column, role: Role) -> bool:
    """Return whether these are labels that are numbers but for some that are not known yet."""
    is_damaged = role is LABELS and column.kind == "damaged"
    return is_damaged and all(not word or cells.is_plain_number(word) for word in column.counts)


class PartnerColumns:
    """The columns of a table that could go with the scores. `free` have no other role."""

    def __init__(self, sheet: Sheet, free: list[Column], scores: Scores, settings: Settings):
        self.sheet, self.free, self.scores, self.settings = sheet, free, scores, settings
        self.class_columns = scores.parts if len(scores.parts) > 1 else []
        spellings = {word for column in self.class_columns for word in spellings_of(column)}
        spellings -= set(map(names.key, scores.class_names))
        self.finder = ClassFinder((*scores.class_names, *spellings))
        is_vector = len(squeezed(scores.shape)) == 1 and not scores.class_names
        self.may_be_binary = settings.binary or is_vector
        self.classes = 2 if self.may_be_binary else scores.shape[-1]

    def own_labels(self, *, are_needed: bool) -> Iterator[list[Candidate]]:
        """Yield the candidates for the labels in the scores' own table."""
        yield each_alone(named_labels(self.free) or self._soft_labels())
        yield each_alone(c for c in self._class_names() if not self._repeats_the_top_class(c))
        if are_needed:
            doubt = "No column has a usual name for them, such as label."
            flags = [column for column in self.free if self.classes_in(column) == 2]
            fractional = [column for column in self.class_columns if column.has_fractions]
            # One-hot, or a column for each question.
            if len(flags) > 1 and len(flags) == len(fractional):
                yield [Candidate(flags, doubt), *each_alone(flags)]
            yield each_alone(self._class_names() or self._fitting(lambda _: True), doubt)
            yield each_alone(flags if self.may_be_binary else [], doubt)

    def tiers(
        self, role: Role, have_classes: Callable[[Column], bool]
    ) -> Iterator[list[Candidate]]:
        """Yield the candidates for this role in a table that is given for it.

        `have_classes` says whether the scores have a class for each label in a column.
        """
        # In a file of labels, x may be the model's input.
        free = [c for c in _without_y(self.free, "z") if not ("/" in c.key and c.has_fractions)]
        named = with_usual_name(free, *role.usual_names)
        class_names = set(map(names.key, self.scores.class_names))
        if role is LABELS and self.may_be_binary:  # an entry and its key name their column alike
            scored = {part.key for part in self.scores.parts} - self.scores.keys
            named = [c for c in self.free if c.key in scored and self.classes_in(c)] + named
        yield each_alone(column for column in named if column.key not in class_names)
        if role is LABELS:
            yield self._targets_by_name()
            by_name = self._class_names()
            yield each_alone([c for c in by_name if not self._repeats_the_top_class(c)] or by_name)
            yield each_alone(self._fitting(have_classes) if self._has_one_label_in_a_row() else [])
        yield self._the_rest(role)

    def _soft_labels(self) -> list[Column]:
        numeric = [column for column in self.free if column.kind == "numbers"]
        is_the_only_score = len(numeric) == 1 and self.scores.parts in ([], numeric)
        if is_the_only_score or evidence.sums_to_one(numeric):
            return []
        named = [column for column in named_labels(self.free, soft=True) if "/" not in column.key]
        return [column for column in named if self.settings.binary or "label" in column.key]

    def _targets_by_name(self) -> list[Candidate]:
        """Return the columns that are named as the classes are, if they can be one-hot or soft."""
        wanted = set(map(names.key, self.scores.class_names))
        named = [column for column in self.free if column.key in wanted and column.kind != "text"]
        has_them_all = len(wanted) > 1 and len(named) == len(wanted)
        if has_them_all and any(c.has_words or c.numbers.min() >= 0 for c in named):
            return [Candidate(in_order_of_numbers(named))]
        shares = [c for c in named if c.kind == "truth" or evidence.are_shares([c])]
        shares = [column for column in shares if column.key not in self.scores.keys]
        are_answers = not any(column.has_fractions for column in shares)
        if len(shares) > 1 and (are_answers or evidence.sums_to_one(shares)):
            return [Candidate(in_order_of_numbers(shares))]
        return []

    def _class_names(self) -> list[Column]:
        """Return the columns that mostly hold class names. An error will name any other cell."""
        if self.settings.binary:
            return []
        texts = [column for column in self.free if column.kind == "text"]
        return [c for c in texts if 2 * self._rows_with_a_class_name(c) > self.sheet.rows]

    def _rows_with_a_class_name(self, column: Column) -> int:
        if len(column.counts) > 2 * len(self.finder.names) + 1:
            return 0
        return sum(n for word, n in column.counts.items() if self.finder.find(word) is not None)

    def _repeats_the_top_class(self, column: Column) -> bool:
        """Return whether each row names the highest of the own table's columns that any names."""
        words = set(map(names.key, column.counts))
        named = [c for c in self.class_columns if spellings_of(c) & words and not c.has_words]
        if len(named) < 2 or named[0] not in self.sheet.columns:
            return False
        top = np.argmax([each.numbers for each in named], axis=0)
        pairs = set(zip(column.words, top.tolist(), strict=True))
        return all(names.key(word) in spellings_of(named[place]) for word, place in pairs)

    def _has_one_label_in_a_row(self) -> bool:
        """Return whether a row of the table holds one label, and not a matrix's row of them."""
        sheet, shape, options = self.sheet, self.scores.shape, self.settings.options
        axes = len(squeezed(shape)) if self.may_be_binary else len(shape) - 1
        if axes != 1 or sheet.rows < max(2, shape[0]) or options.shape:
            return False
        rest = [column for column in self._unclaimed(LABELS) if column.kind in ("numbers", "truth")]
        if not sheet.header and sheet.rows * len(rest) == prod(shape):
            return False
        gaps = [column for column in self._unclaimed(LABELS) if _has_only_gaps(column, LABELS)]
        if gaps and all(set(column.counts) <= {"", "0", "1", "0.0", "1.0"} for column in gaps):
            return False  # they may be the labels, or some of the targets
        if self.may_be_binary or len(rest) < 2:
            return True
        if evidence.sums_to_one(rest):
            return False
        # The frameworks take targets that do not sum to 1.
        are_targets = any(column.kind == "truth" for column in rest) or (
            bool(options.like) and evidence.are_shares(rest)
        )
        return not (are_targets and len(rest) == self.classes)

    def _fitting(self, have_classes: Callable[[Column], bool]) -> list[Column]:
        """Return the columns whose values could be the labels."""
        counts = {column: self.classes_in(column) for column in self.free}
        found = [column for column in self.free if counts[column]]
        own = [column for column in found if column.key not in self.scores.keys]
        found = own or [column for column in found if column.kind != "text"]
        if self.may_be_binary or len(found) < 2:
            return found
        found = list(filter(have_classes, found)) or found
        most = max((counts[column] for column in found if column.kind != "text"), default=0)
        if most > 2:  # words that are no class names say less than indices that fit
            found = [column for column in found if column.kind != "text" or counts[column] > most]
        if self.sheet.rows >= _MANY_ROWS:  # so many labels would not miss a class, as a flag does
            found = [column for column in found if counts[column] > 2] or found
        return found

    def classes_in(self, column: Column) -> int:
        """Return how many classes the column holds, or 0 if it cannot hold the labels."""
        if column.key in _NO_LABELS or names.is_prediction(column.key) or column.has_fractions:
            return 0
        if column.kind in ("text", "truth"):
            count = len(column.counts)
            return count if column.kind == "truth" or 2 <= count <= self.classes else 0
        if column.kind != "numbers":
            return 0
        void = (*self.settings.ignore_labels, *VOID_LABELS)
        for values in (column.numbers[:GLANCE], column.numbers):
            labels = np.unique(values[~np.isin(values, void)])
            if len(labels) and not self._are_classes(labels):
                return 0
        return len(labels) + int(self.may_be_binary and column.numbers.min() == -1)

    def _are_classes(self, ascending: np.ndarray) -> bool:
        first = self.settings.first_label
        highest = first + self.classes - (0 if ascending[0] > first else 1)  # they may count from 1
        if first <= ascending[0] and ascending[-1] <= highest:
            return True
        return all(self.finder.find(f"{label:.0f}") is not None for label in ascending)

    def _the_rest(self, role: Role) -> list[Candidate]:
        """Return all that is left, without its text if it has numbers too."""
        sheet = self.sheet
        rest = self._unclaimed(role) or (sheet.parts if len(sheet.parts) == 1 else sheet.ids[-1:])
        texts = [
            c for c in rest if c.has_words and c.kind != "truth" and not _has_only_gaps(c, role)
        ]
        if sheet.header and len(rest) > 1 and (role is GROUPS or len(texts) == len(rest)):
            return each_alone(rest)
        if len(texts) < len(rest):
            for column in texts:
                if column.kind == "damaged":
                    raise sheet.bad_cell(column)
            rest = [column for column in rest if column not in texts]
        return [Candidate(in_order_of_numbers(rest))] if rest else []

    def _unclaimed(self, role: Role) -> list[Column]:
        """Return the free columns, less keys, predictions, and the classes beside their weights."""
        free = [column for column in self.free if column.key not in self.scores.keys]
        rest = [column for column in free if not names.is_prediction(column.key)]
        if role.lines_up_with == "classes" and self.sheet.rows > 1 and len(rest) > 1:
            labels = named_labels(self.free) if self.sheet.header else rest[:1]
            rest = [column for column in rest if column not in labels]
        return rest or (free if len(free) == 1 else [])
