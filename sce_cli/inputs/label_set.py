"""The distinct labels, which any choice of a table's classes has to fit."""

import re
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base import names
from sce_cli.inputs.unlabelled import BLANKS
from sce_cli.problem.data import Data
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells
from sce_cli.sources.columns import Column
from sce_cli.sources.words import as_words

_separators = re.compile(r"[-_.:/(\[)\]]").finditer


def spellings_of(column: Column) -> set[str]:
    """Return the title, and each part before or after a separator: p_oak may be the class oak."""
    key, parts = column.key, set()
    for separator in _separators(key):
        parts |= {key[: separator.start()], key[separator.end() :].rstrip(")]")}
    return {key, *(part for part in parts if not part.isdigit())}


class LabelSet(NamedTuple):
    """Labels are the names of columns, or else indices. The empty set fits any columns."""

    names: frozenset[str] = frozenset()  # as `names.key` spells them
    indices: frozenset[int] = frozenset()  # from 0
    distinct: int = 0
    rows: int = 0  # that have one
    are_targets: bool = False  # a column for each class
    may_count_from_1: bool = False

    @classmethod
    def of(cls, labels: Data, columns: list[Column], rows: int, settings: Settings) -> "LabelSet":
        """Return what these labels show of the classes among a table's columns."""
        shape, options = labels.values.shape, settings.options
        if options.shape or options.axis == 0 or len(shape) > 2:
            return cls()  # the table's rows are not the positions
        if labels.class_names or prod(shape) != shape[0]:
            width = shape[-1]
            if shape[0] < rows:
                return cls()
            named = _naming(set(map(names.key, labels.class_names)), columns)
            indices = frozenset(() if len(named) == width else range(width))
            return cls(frozenset() if indices else named, indices, width, rows, are_targets=True)
        values = in_memory(labels.values).ravel()
        distinct = set(values.tolist()) if values.dtype.kind == "O" else np.unique(values)
        words = set(as_words(np.array(list(distinct), values.dtype)))
        words -= {*map(str, settings.ignore_labels), *BLANKS}
        numbers = {number - settings.first_label for number in _numbers_in(words)}
        indices = frozenset(int(number) for number in numbers if 0 <= number <= len(columns))
        named = _naming(set(map(names.key, words)), columns)
        # A misspelt name is reported later, but digits are names only if all of them are.
        if len(named) == len(words) or (not numbers and 2 * len(named) > len(words)):
            return cls(named, distinct=len(named), rows=rows)
        may_count_from_1 = options.first_label is None and 0 not in indices
        return cls(frozenset(), indices, len(words), rows, False, may_count_from_1)

    @classmethod
    def of_classes(cls, class_names: Sequence[str], columns: list[Column]) -> "LabelSet":
        """Return the set that asks for a column for each of these classes."""
        named = _naming(set(map(names.key, class_names)), columns)
        return cls(named) if len(named) == len(class_names) else cls()

    @property
    def are_binary(self) -> bool:
        """Return whether they could be the answers to one yes-or-no question."""
        return self.rows > 0 and 0 < self.distinct <= 2 and not (self.are_targets or self.names)

    def name(self, column: Column) -> bool:
        """Return whether a label is this column's title, which shows that it is a class."""
        return column.key in self.names

    def fit(self, columns: list[Column]) -> bool:
        """Return whether each label is one of these classes."""
        if self.names:
            return self.names <= set().union(*map(spellings_of, columns))
        if self.are_targets:
            return len(columns) == self.distinct
        return len(columns) >= self.fewest_classes

    @property
    def fewest_classes(self) -> int:
        if not self.indices:
            return self.distinct
        return max(self.indices) + (0 if self.may_count_from_1 else 1)

    def missed(self, columns: list[Column]) -> list[Column]:
        """Return those of these classes that are never the label."""
        if self.names:
            return [column for column in columns if not spellings_of(column) & self.names]
        if not self.indices:
            return columns[self.distinct :]
        first = 1 if self.may_count_from_1 and len(columns) in self.indices else 0
        return [column for index, column in enumerate(columns, first) if index not in self.indices]


def _naming(words: set[str], columns: list[Column]) -> frozenset[str]:
    """Return the words that name one of these columns."""
    return frozenset(words & set().union(*map(spellings_of, columns)))


def _numbers_in(words: set[str]) -> list[float]:
    spelt = (str(cells.TRUTH.get(word.casefold(), word)) for word in words)
    return [float(word) for word in spelt if cells.is_plain_number(word)]
