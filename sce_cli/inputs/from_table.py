"""All guessing about the columns of a table. docs/inputs.md states these rules."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.messages import InputError, listed, note, quoted, warn
from sce_cli.inputs.picked import INDEX, Picked, named, not_there, unclear, usual
from sce_cli.problem.data import Data
from sce_cli.readers import cells, names
from sce_cli.readers.contents import Table

_numbered = re.compile(r"(\D*?)[_ .]?(\d{1,9})").fullmatch


class FromTable:
    def __init__(self, table: Table, source: str, taken: Sequence[str]) -> None:
        self.table, self.source, self.header = table, source, table.names
        self.rows, width = table.numbers.shape
        self.ids = [c for c, name in enumerate(self.header) if names.is_id(name)]
        self.indices = [c for c in range(width) if self._is_index(c)]
        self._refuse_values_as_ids()
        aside = {*self.ids, *self.indices, *(c for name in taken for c in self._named(name))}
        self.free = [c for c in range(width) if c not in aside and not self._is_padding(c)]

    def by_name(self, wanted: str) -> Picked:
        return self._picked(self._wanted(wanted), f"{self.source}:{wanted}")

    def logits(self, wanted: str | None, kind: str) -> Picked:
        columns = self._wanted(wanted) if wanted else self._class_columns(kind)
        for column in columns:
            if column in self.table.texts:
                raise self._bad_cell(column)
        return self._picked(self._in_class_order(columns), self.source)

    def own_labels(self, logits: Data) -> Picked | None:
        found = self._label_columns()
        if len(found) > 1:
            raise unclear(self.source, "which column holds the labels", self.header)
        return self._picked(found, f"{self.source}:{self.header[found[0]]}") if found else None

    def missing_labels(self) -> InputError | None:
        return (
            unclear(self.source, "which column holds the labels", self.header)
            if self.header
            else None
        )

    def partner(self, what: str, *tiers: Sequence[str], keys: Sequence[str] = ()) -> Picked:
        """Labels or weights, from a file given for them. `keys` name the logits' rows."""
        shared = {key for key in keys if not names.is_label(key)}
        columns = [
            c for c in self.free if not self.header or names.key(self.header[c]) not in shared
        ]
        found = [c for c in usual(self.header, *tiers) if c in columns]
        if len(found) > 1:
            raise unclear(self.source, f"which column holds the {what}", self.header)
        class_column = self._label_columns() if what == "class weights" and self.rows > 1 else []
        columns = (
            found
            or [c for c in columns if c not in class_column]
            or self.ids[-1:]
            or self.indices[-1:]
        )
        if not columns:
            raise unclear(self.source, f"which column holds the {what}", self.header)
        if not all(column in self.table.texts for column in columns):
            columns = self._without_text(columns)
        source = (
            f"{self.source}:{self.header[found[0]]}" if found and self.free[1:] else self.source
        )
        return self._picked(self._in_class_order(columns), source, class_column)

    def _wanted(self, wanted: str) -> list[int]:
        if not (columns := self._named(wanted)):
            raise not_there(self.source, wanted, self.header)
        return columns

    def _named(self, wanted: str) -> list[int]:
        """One column, or all that are numbered after it: `logit` names logit_0, logit_1..."""
        found = named(wanted, self.header)
        if found:
            return found if len(found) == 1 else []
        return self._family(range(len(self.header)), [names.key(wanted).rstrip("_")])

    def _family(self, columns: Sequence[int], stems: Sequence[str]) -> list[int]:
        parts = {column: _numbered(names.key(self.header[column])) for column in columns}
        return [column for column, match in parts.items() if match and match[1] in stems]

    def _is_padding(self, column: int) -> bool:
        """The empty column that a separator at the end of each row leaves."""
        nameless = (
            not self.header[column] if self.header else column == self.table.numbers.shape[1] - 1
        )
        return nameless and column in self.table.texts and not any(self.table.texts[column])

    def _is_index(self, column: int) -> bool:
        return (
            bool(self.header)
            and names.is_index(self.header[column])
            and not self._is_padding(column)
        )

    def _refuse_values_as_ids(self) -> None:
        """A class may be called "index" or "id", or have lost its name."""
        for column in self.ids + self.indices:
            numbers = filter(cells.is_number, self.table.texts[column][:99])
            has_fractions = any(float(cell.replace(",", ".")) % 1 for cell in numbers)
            if has_fractions or (column and not self.header[column]):
                raise InputError(
                    f"Column {column + 1} of {self.source}, named {quoted(self.header[column])}, "
                    "could hold a class or the rows' ids. Give a class another name, and ids no "
                    "fractions."
                )

    def _label_columns(self) -> list[int]:
        free = [self.header[column] for column in self.free] if self.header else []
        maybe = [name for name in names.MAYBE_LABELS if name != "y" or not usual(free, ["x"])]
        found = [self.free[index] for index in usual(free, names.LABELS, maybe)]
        # A class may be called "target"; its column has fractions.
        return [c for c in found if "label" in self.header[c].casefold() or self._is_whole(c)]

    def _is_whole(self, column: int) -> bool:
        values = self.table.numbers[:, column]
        return bool((values == np.round(values)).all())

    def _class_columns(self, kind: str) -> list[int]:
        labels = self._label_columns()
        columns = self._without_text([column for column in self.free if column not in labels])
        if not columns:
            raise InputError(f"{self.source} has no column of numbers to take as logits.")
        if self.header:
            columns = self._without_extras(columns, labels, kind)
        elif self.rows > 1 and self._is_padding(self.table.numbers.shape[1] - 1):
            note(f"Leaving out the last column of {self.source}, which is empty.")
        if doubtful := self._doubtful(columns, labels, kind):
            warn(
                f"In {self.source}, {doubtful}, and is taken as a class. If it is none, remove it, "
                "or name it id or label."
            )
        return columns

    def _without_extras(self, columns: list[int], labels: list[int], kind: str) -> list[int]:
        extras = {*names.ASIDE, *names.DERIVED} - (
            {"loss"} if usual(self.header, ["win"]) else set()
        )
        kept = self._family(columns, names.OF_KIND[kind])
        kept = kept or [c for c in columns if names.key(self.header[c]) not in extras]
        if len(kept) < 2:
            return columns
        left_out = sorted(set(columns) - set(kept))
        left_out += [c for c in labels if names.key(self.header[c]) not in ("label", "labels")]
        if left_out:
            note(f"Not taken as classes in {self.source}: {self._titles(left_out)}.")
        return kept

    def _doubtful(self, columns: list[int], labels: list[int], kind: str) -> str | None:
        """What sets a column apart from the other classes, if anything does."""
        after = [column for column in columns if labels and column > labels[0]]
        if after and len(columns) - len(after) > 1:
            return f"{self._titles(after)} stands apart, after the labels"
        if self.rows < 3 or len(columns) < 3 or kind != "logits":
            return None
        whole = [column for column in columns if self._is_whole(column)]
        like_ids = whole == [0] and len(np.unique(self.table.numbers[:, 0])) == self.rows
        if 0 < 2 * len(whole) < len(columns) and (self.header or like_ids):
            return f"{self._titles(whole)} holds only whole numbers, unlike the rest"
        return None

    def _without_text(self, columns: list[int]) -> list[int]:
        texts = [column for column in columns if column in self.table.texts]
        for column in texts:
            values = self.table.texts[column]
            first = next((cell for cell in values if not cells.is_missing(cell)), None)
            is_word = first and first not in cells.ELLIPSES and not cells.is_garbled_number(first)
            one_odd_cell = self.rows == 1 and (column > 0 or not self.header)
            if not is_word or one_odd_cell or any(map(cells.is_number, values)):
                raise self._bad_cell(column)
        if texts:
            note(f"Leaving out the text in {self.source}: {self._titles(texts)}.")
        return [column for column in columns if column not in self.table.texts]

    def _in_class_order(self, columns: list[int]) -> list[int]:
        """Columns numbered from 0 or 1, such as logit_0, go by their numbers."""
        parts = [_numbered(self.header[column]) for column in columns] if self.header else []
        numbers = [int(match[2]) for match in parts if match]
        is_family = (
            len(numbers) == len(columns) and len({match and match[1] for match in parts}) == 1
        )
        first = min(numbers, default=0)
        if (
            not is_family
            or first > 1
            or sorted(numbers) != list(range(first, first + len(columns)))
        ):
            return columns
        if numbers != sorted(numbers):
            note(f"Taking the columns of {self.source} in the order of their numbers.")
        return [column for _, column in sorted(zip(numbers, columns, strict=True))]

    def _picked(self, columns: list[int], source: str, number_keys: Sequence[int] = ()) -> Picked:
        values: NDArray[Any] = self.table.numbers[:, columns]
        if any(column in self.table.texts for column in columns):
            values = np.array([self._words(column) for column in columns], object).T
        values = values.ravel() if 1 in values.shape else values
        class_names = tuple(self.header[c] for c in columns) if self.header and columns[1:] else ()
        others = sorted({*self.table.texts, *number_keys} - set(columns))
        return Picked(
            Data(values, source, class_names, self.table.lines),
            {self._key(c): partial(self._words, c) for c in others if not self._is_padding(c)},
        )

    def _key(self, column: int) -> str:
        if not self.header:
            return f"column {column + 1}"
        return INDEX if self._is_index(column) else names.key(self.header[column])

    def _words(self, column: int) -> list[str]:
        return self.table.texts.get(column) or list(
            map(str, self.table.numbers[:, column].tolist())
        )

    def _titles(self, columns: list[int]) -> str:
        return listed(f"column {quoted(self.header[c]) if self.header else c + 1}" for c in columns)

    def _bad_cell(self, column: int) -> InputError:
        values, lines = self.table.texts[column], self.table.lines
        row = next((row for row, cell in enumerate(values) if not cells.is_number(cell)), 0)
        place = f"line {lines[row]}" if lines else f"record {row}"
        return cells.bad_cell(self.source, place, column, self.header, values[row])
