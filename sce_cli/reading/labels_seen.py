"""The distinct labels of a data set, which are read only as far as a rule needs them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import prod

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.base import names
from sce_cli.formats.class_finder import as_words
from sce_cli.formats.columns import Column
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.problem.bad_labels import VOID_LABELS

_BLANKS = ("", "null", "nan")
_MOST_FRACTIONS = 3  # that are kept: soft labels may all differ
_separators = re.compile(r"[-_.:/(\[)\]]").finditer


class LabelsSeen:
    def __init__(self, batches: Iterable[Data] = (), ignored: Iterable[int] = ()) -> None:
        self._words: set[str] = set()
        self._skipped = {*map(str, ignored), *_BLANKS}
        self._unread = self._distinct_in(batches)
        self._targets = 0

    @property
    def targets(self) -> int:
        """Return the number of their columns, if they have one for each class, or else 0."""
        self.at_least(1)
        return self._targets

    def _distinct_in(self, batches: Iterable[Data]) -> Iterator[set[str]]:
        for labels in batches:
            shape = labels.values.shape
            if labels.class_names or prod(shape) > shape[0]:
                self._targets = shape[-1]
            for _, part in pieces(labels.values):
                if part.dtype.kind == "O":
                    yield set(part.ravel().tolist()) - self._skipped
                    continue
                distinct = np.unique(part).astype(float)
                is_fraction = distinct % 1 > 0
                kept = np.r_[distinct[~is_fraction], distinct[is_fraction][:_MOST_FRACTIONS]]
                yield set(as_words(kept)) - self._skipped

    def at_least(self, count: int) -> set[str]:
        """Return the labels as words: so many or more, unless the whole input has fewer."""
        while len(self._words) < count and (more := next(self._unread, None)) is not None:
            self._words |= more
        return self._words

    @property
    def are_given(self) -> bool:
        return bool(self.at_least(1))

    @property
    def have_two_values(self) -> bool:
        """Return whether they could be the answers to one yes-or-no question."""
        spelt = {word.casefold() for word in self.at_least(2)}
        return not self.targets and len(spelt) in (1, 2)

    @property
    def could_be_answers(self) -> bool:
        """Return whether they have two values, or lie between 0 and 1 as a draw's 0.5 does."""
        words = self.at_least(2)
        are_shares = all(cells.is_plain_number(word) and 0 <= float(word) <= 1 for word in words)
        return self.have_two_values or (bool(words) and are_shares and not self.targets)

    def name(self, column: Column) -> bool:
        """Return whether a label is this column's title, which shows that it is a class."""
        return not self.targets and bool(column.title) and column.title in self.at_least(1)

    def named_among(self, columns: list[Column]) -> list[Column]:
        """Return the columns that labels name, as oak names p_oak. Numbers must be whole titles."""
        keys = set(map(names.key, self.at_least(len(columns))))
        if self.targets or not keys:
            return []
        if all(map(cells.is_plain_number, keys)):
            found = [column for column in columns if column.key in keys]
            return found if len(found) == len(keys) else []
        return [column for column in columns if spellings_of(column.key) & keys]

    def count_among(self, columns: list[Column]) -> int:
        """Return how many classes occur, as far as it matters to these columns."""
        voids = set(map(str, VOID_LABELS)) if len(columns) <= max(VOID_LABELS) else {"-1", "-100"}
        classes = self.at_least(len(columns)) - voids
        if len(classes) < len(columns):
            classes = self.at_least(len(columns) + len(voids)) - voids
        return self.targets or len(classes)

    def cover(self, columns: list[Column]) -> bool:
        """Return whether each of these columns is the label somewhere."""
        if named := self.named_among(columns):
            return len(named) == len(columns)
        if not self.targets and any(map(cells.is_fraction, self.at_least(len(columns)))):
            return False
        count = self.count_among(columns)
        return count == len(columns) if self.targets else count >= len(columns)


@lru_cache(maxsize=2**16)
def spellings_of(key: str) -> frozenset[str]:
    """Return a title, and each part before or after a separator: p_oak may be the class oak."""
    parts = set()
    for separator in _separators(key):
        parts |= {key[: separator.start()], key[separator.end() :].rstrip(")]")}
    return frozenset({key, *(part for part in parts if not part.isdigit())})
