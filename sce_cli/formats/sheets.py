"""A table as a source: its columns, which of them name its rows, and their values."""

import csv
import re
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.scratch import reshaped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.words import as_a_list, listed
from sce_cli.formats.columns import Column
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells, nested
from sce_cli.formats.readers.contents import Hints, Table
from sce_cli.formats.source import with_name

_numbered = re.compile(r"(\D*?)[_ .]?(\d{1,9})").fullmatch


class Sheet:
    """`ids` are the columns that are named as ids or as an index, and hold no fractions."""

    def __init__(
        self, table: Table, name: str, to_array: Callable[[Any, str], Array] = nested.to_array
    ) -> None:
        self._to_array = to_array
        self.table, self.name, self.header = table, name, table.names
        self.rows, width = table.numbers.shape
        self.columns = [
            Column(
                self.header[place] if self.header else None,
                place,
                table.texts.get(place) or table.lists.get(place, table.numbers[:, place]),
            )
            for place in range(width)
        ]
        self.parts = [column for column in self.columns if not self._is_padding(column)]
        self.ids = [column for column in self.parts if self._holds_ids(column)]
        self.index = [Column.beside(title, values) for title, values in table.index]
        self._by_handle: dict[str, Column] = {}
        for column in (*self.columns, *self.index):
            while self._by_handle.setdefault(column.handle, column) is not column:
                column.handle += "'"  # a title may be repeated

    @property
    def has_names(self) -> bool:
        """Return whether someone named the columns. pandas numbers them if nobody did."""
        return bool(self.header) and self.table.subscripts != tuple(range(len(self.header)))

    def _is_padding(self, column: Column) -> bool:
        """Return whether this is the empty column that a separator at each row's end leaves."""
        is_nameless = not column.title if self.header else column is self.columns[-1]
        return is_nameless and column.kind == "empty"

    def _holds_ids(self, column: Column) -> bool:
        if column.title is None or not names.names_rows(column.title):
            return False
        if not column.title and column.place and self.table.lines:
            return False  # a nameless column inside a text file may be a class
        if not column.has_words:
            return column.is_whole
        has_fractions = any(cells.is_fraction(w) for w in column.words if "." in w or "," in w)
        return not has_fractions or column.kind == "text"

    def as_one_column(self) -> "Sheet":
        """Return a table of one row, such as a dict, as a column with the header as its index."""
        words = [column.words[0] for column in self.parts]
        index = (("", np.array([column.title for column in self.parts], object)),)
        if any(column.has_words for column in self.parts):
            table = Table(("values",), np.zeros((len(words), 1)), {0: lambda: words}, index=index)
        else:
            table = Table(("values",), np.array(words, float)[:, None], index=index)
        return Sheet(table, self.name)

    def named(self, wanted: str) -> list[Column]:
        """Return one column; several, for a,b,c or a..c or p_*; or logit_0, logit_1 for logit."""
        if found := with_name([*self.columns, *filter(lambda c: c.title, self.index)], wanted):
            return found if len(found) == 1 else []
        if ".." in wanted and (found := self._range(wanted)):
            return found
        if "," in wanted:
            by_title = {c.title: [c] for c in self.parts if c.title}
            if len(by_title) < len(self.parts):
                by_title = {}  # a repeated title must not pick its last column
            words = next(csv.reader([wanted.replace("\n", " ").replace("\r", " ")]))
            parts = [
                by_title.get(w) or (len(words) > 1 and self.named(w.strip())) or [] for w in words
            ]
            found = [column for part in parts for column in part]
            return found if all(parts) and len(set(found)) == len(found) else []
        if not self.header and wanted.isdecimal():
            return [column for column in self.parts if str(column.place + 1) == wanted]
        stem, titled = names.key(wanted), self.parts if self.header else []
        if "*" in wanted or "?" in wanted:
            found = [c for c in titled if fnmatchcase(c.key, stem.replace("[", "[[]"))]
        else:
            found = [c for c in titled if (m := _numbered(c.key)) and m[1] == stem.rstrip("_")]
        return in_order_of_numbers(found)

    def _range(self, wanted: str) -> list[Column]:
        """Return the columns from one to another, both included."""
        first, last = (self.named(end) if end else [] for end in wanted.split("..", 1))
        if len(first) != 1 or len(last) != 1 or min(first[0].place, last[0].place) < 0:
            return []
        step = 1 if first[0].place <= last[0].place else -1
        return [self.columns[at] for at in range(first[0].place, last[0].place + step, step)]

    def take(self, parts: list[Column], source: str, *, streams: bool = False) -> Data:
        places = [column.place for column in parts]
        return Data(
            self._values(parts),
            source,
            tuple(str(c.title) for c in parts) if self.header and len(parts) > 1 else (),
            self.table.lines,
            is_named_column=bool(self.header) and parts[0].kind == "numbers" and len(parts) <= 1,
            stored_order=() if places == sorted(places) else tuple(np.argsort(places).tolist()),
            header=self.header if self.has_names else (),
            titles=tuple(str(column.title) for column in parts),
        )

    def take_scores(self, parts: list[Column]) -> Data:
        """Return columns that must hold numbers. A DataFrame's keep their two axes."""
        for column in parts:
            if column.has_words and column.kind != "lists":
                raise self.bad_cell(column)
        data = self.take(parts, self.name)
        if self.table.keeps_axes and parts[0].kind != "lists":
            return replace(data, values=reshaped(data.values, (self.rows, len(parts))))
        return data

    def find(self, handle: str) -> Column | None:
        return self._by_handle.get(handle)

    def beside(self, parts: list[Column]) -> list[Column]:
        chosen = set(parts)
        others = (column for column in (*self.parts, *self.index) if column not in chosen)
        return [column for column in others if column.has_words or column.numbers.ndim == 1]

    def class_list(self) -> tuple[str, ...]:
        return ()

    def _values(self, columns: list[Column]) -> Array:
        first, places = columns[0], [column.place for column in columns]
        if len(columns) <= 1 and first.kind == "lists":
            return self._lists(first)
        if self.table.lists.keys() & places:
            raise InputError(
                f"A column of lists in {self.name} holds all the classes, so pick it alone."
            )
        if any(column.has_words for column in columns):
            values = np.array([column.words for column in columns], object).T
        elif first.place >= 0 and places == list(range(first.place, first.place + len(places))):
            values = self.table.numbers[:, first.place : places[-1] + 1]  # no copy
        else:
            values = np.array([column.numbers for column in columns]).T
        if all(place in self.table.narrow for place in places):
            values = values.astype(np.result_type(*{self.table.narrow[p] for p in places}))
        return values.ravel() if 1 in values.shape else values

    def _lists(self, column: Column) -> Array:
        """Return a column of lists as rows × the lists' shape."""
        if not column.has_words:
            return column.numbers
        words, source = column.words, f"{self.name}:{column.key}"
        if "" in words:
            raise self.bad_cell(column, words.index(""))
        import json

        text = "[" + ",\n".join(words) + "]"
        try:
            return self._to_array(json.loads(text.replace("None", "null")), source)
        except (json.JSONDecodeError, RecursionError):
            from sce_cli.formats.readers import pasted

            return np.asarray(next(iter(pasted.read(text, source).loaders.values()))())

    def bad_cell(self, column: Column, row: int | None = None) -> InputError:
        """Return the error for this row, or for the column's first cell that is no number."""
        words, lines = column.words, self.table.lines
        if row is None:
            odd = (at for at, cell in enumerate(words) if not cells.is_plain_number(cell))
            bad = (at for at, cell in enumerate(words) if not cells.is_number(cell))
            row = next(bad, next(odd, 0))
        place = f"line {lines[row]}" if lines else f"record {row}"
        return cells.bad_cell(self.name, place, column.place, self.header, words[row])

    def pick(self, parts: list[Column]) -> str:
        words = _as_picked(parts)
        as_range = f"{words[0]}..{words[-1]}"
        return as_range if len(parts) > 1 and self.named(as_range) == parts else as_a_list(words)

    def spell(self, parts: list[Column]) -> str:
        words = _as_picked(parts)
        if len(parts) == 1:
            return f"column {words[0]}"
        is_stretch = len(parts) > 3 and (np.diff([column.place for column in parts]) == 1).all()
        return f"columns {words[0]} to {words[-1]}" if is_stretch else f"columns {listed(words, 8)}"

    def describe(self, parts: list[Column]) -> str:
        return f"{self.spell(parts)} of {self.name}"

    def listing(self) -> list[str]:
        return list(self.header)

    def hints(self, wanted: str | None) -> Hints:
        numeric = [c for c in self.parts if not c.has_words and not names.is_label(c.key)]
        columns = (wanted and self.named(wanted)) or numeric
        class_names = tuple(c.title for c in columns if c.title) if len(columns) > 1 else ()
        is_flat = self.rows == 1 and not self.header
        is_numbered = sum(map(cells.is_whole, class_names)) > 1
        return Hints(None, len(numeric) if is_flat else self.rows, class_names, is_numbered)


def _as_picked(columns: list[Column]) -> list[str]:
    return [str(column.title or column.place + 1) for column in columns]


def numbers_of(columns: list[Column]) -> list[int]:
    """Return the numbers in titles such as logit_0, if they share a word and count from 0 or 1."""
    parts = [_numbered(column.title or "") for column in columns]
    numbers = [int(match[2]) for match in parts if match]
    first = min(numbers, default=0)
    counts_up = first <= 1 and sorted(numbers) == list(range(first, first + len(columns)))
    return numbers if counts_up and len({match and match[1] for match in parts}) == 1 else []


def in_order_of_numbers(columns: list[Column]) -> list[Column]:
    return [columns[place] for place in np.argsort(numbers_of(columns))] or columns
