"""One column of a table: what kind of thing it holds, judged by all its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sce_cli.base import names
from sce_cli.base.words import listed, quoted
from sce_cli.formats.readers import cells

Kind = Literal["numbers", "lists", "text", "truth", "empty", "damaged"]  # damaged: bad cells
Cells = NDArray[Any] | Callable[[], list[str]]  # numbers, lists, or words that load on demand
GLANCE = 200  # rows; most columns fail a test within so many

_could_be_a_number = re.compile(r"\W*(?:\d|inf|nan|$)|<?n/?a>?$|null$|none$|#", re.IGNORECASE).match
_starts_a_list = re.compile(
    r"(?:tensor\(|array\()?\[[\s\[]*(?:[-+.\d]|inf|nan|null|None|np\.)"
).match


class Column:
    """`title` is None without a header. `place` counts from 0, and is -1 outside the table."""

    def __init__(self, title: str | None, place: int, content: Cells) -> None:
        self.title, self.place, self._content = title, place, content
        self.key = f"column {place + 1}" if title is None else names.key(title)
        self.is_index = title is not None and names.is_index(title)
        self.has_words = callable(content)
        self.handle = title or self.key  # which finds it again in the next file

    @classmethod
    def beside(cls, title: str, values: NDArray[Any]) -> "Column":
        """Return an index or an array as a column."""
        is_numeric = values.dtype.kind in "iuf"
        return cls(title, -1, values if is_numeric else lambda: list(map(str, values.tolist())))

    def __str__(self) -> str:
        return self.title or ("index" if self.is_index else self.key)

    @property
    def numbers(self) -> NDArray[Any]:
        assert not callable(self._content)
        return self._content

    @property
    def words(self) -> list[str]:
        if callable(self._content):
            return self._content()
        return [str(number).removesuffix(".0") for number in self._content.tolist()]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.words)

    @cached_property
    def kind(self) -> Kind:
        if not self.has_words:
            return "lists" if self.numbers.ndim > 1 else "numbers"
        filled = [word for word in self.counts if word]
        if not filled:
            return "empty"
        if _starts_a_list(filled[0]):
            return "lists" if all(map(_starts_a_list, filled)) else "text"
        if all(word.casefold() in cells.TRUTH for word in self.counts):
            return "truth"
        if cells.spells_a_number_twice(self.counts):  # versions, such as 3.1 and 3.10
            return "text"
        return "text" if names.is_text(self.key) or not self._is_meant_as_numbers() else "damaged"

    def _is_meant_as_numbers(self) -> bool:
        counts, rows = self.counts, self.counts.total()
        doubtful = list(filter(_could_be_a_number, counts))
        missing = sum(counts[w] for w in doubtful if w[:1] != "#" and cells.is_missing(w))
        numbers = [
            w
            for w in doubtful
            if cells.is_number(w) or cells.is_garbled_number(w) or w in cells.ELLIPSES
        ]
        others = len(counts) - len(numbers)
        numeric_cells, filled_cells = sum(counts[word] for word in numbers), rows - missing
        most_cells_are_numbers = 2 * numeric_cells > filled_cells
        is_half_of_one_word = 2 * numeric_cells == filled_cells and others <= 1
        if most_cells_are_numbers or is_half_of_one_word:
            return True
        if rows == 1:
            return self.place > 0 or self.title is None
        # Many rows may say "error", but real text has more kinds of words than fractions.
        return sum(map(cells.is_fraction, numbers)) >= max(1, others)

    @cached_property
    def is_whole(self) -> bool:
        if self.has_words or self.numbers.ndim > 1:
            return False
        return all((part == np.round(part)).all() for part in (self.numbers[:GLANCE], self.numbers))

    @cached_property
    def has_fractions(self) -> bool:
        return not self.has_words and self.numbers.ndim == 1 and not self.is_whole

    @cached_property
    def ids(self) -> NDArray[Any]:
        """Return the cells as rows are compared by them: integers where they can be, else plain
        text.
        """
        with suppress(ValueError):
            numbers = np.array(self.words, float) if self.has_words else self.numbers
            if numbers.dtype.kind in "iu" or (
                (abs(numbers) < 2**53).all() and not (numbers % 1).any()
            ):
                return numbers.astype(np.int64)
        return np.array([unicodedata.normalize("NFC", word) for word in self.words], object)

    def equals(self, other: "Column") -> bool:
        if self.has_words or other.has_words:
            return self.has_words == other.has_words and self.words == other.words
        return np.array_equal(self.numbers, other.numbers)

    @cached_property
    def distinct(self) -> int:
        is_text = self.has_words and self.ids.dtype.kind == "O"
        return len(
            set(self.ids.tolist())
            if is_text
            else np.unique(self.ids if self.has_words else self.numbers)
        )

    @property
    def is_unique(self) -> bool:
        glance = self.ids[:GLANCE].tolist()
        return len(set(glance)) == len(glance) and self.distinct == len(self.ids)

    @property
    def is_dense(self) -> bool:
        """Return whether it holds the numbers of the rows, from 0 or 1, in any order."""
        ids = self.ids
        is_spanned = ids.dtype.kind == "i" and ids.min() in (0, 1) and np.ptp(ids) == len(ids) - 1
        return is_spanned and self.is_unique

    @property
    def counts_up(self) -> bool:
        """Return whether it only numbers the rows, from 0 or 1."""
        ids = self.ids
        return ids.dtype.kind == "i" and ids[0] in (0, 1) and bool((np.diff(ids) == 1).all())


def titles(columns: list[Column]) -> str:
    spelt = listed((quoted(column.title or column.place + 1) for column in columns), 6)
    return f"column {spelt}" if len(columns) == 1 else f"columns {spelt}"


def numbered(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.intp]:
    """Return a number for each id of both sides in turn: equal where the ids are."""
    if left.dtype.kind == right.dtype.kind == "i":
        return np.unique(np.r_[left, right], return_inverse=True)[1]
    code_of: dict[str, int] = {}
    words = map(str, [*left.tolist(), *right.tolist()])
    return np.array([code_of.setdefault(word, len(code_of)) for word in words])
