"""Which columns of a table are the logits, the labels, the mask or the weights."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, warn
from sce_cli.base.words import quoted
from sce_cli.inputs import evidence
from sce_cli.inputs.class_columns import ClassColumns
from sce_cli.inputs.columns import Columns
from sce_cli.inputs.picked import INDEX, Picked, named, not_there, unclear
from sce_cli.maths import core
from sce_cli.problem.data import Data
from sce_cli.readers import cells
from sce_cli.readers.contents import Table

_numbered = re.compile(r"(\D*?)[_ .]?(\d{1,9})").fullmatch


class FromTable:
    def __init__(self, table: Table, source: str, path: str, taken: Sequence[str]) -> None:
        self.columns = columns = Columns(table, source)
        self.table, self.source, self.path, self.header = table, source, path, table.names
        self._classes: list[int] = []
        self._binary = False
        self._padding = [column for column in table.texts if self._is_padding(column)]
        self.ids = [
            c for c in range(len(self.header)) if c not in self._padding and self._names_rows(c)
        ]
        aside = {*self.ids, *self._padding, *(c for name in taken for c in self._named(name))}
        self.free = [column for column in range(columns.width) if column not in aside]

    def by_name(self, wanted: str) -> Picked:
        return self._picked(self._wanted(wanted), f"{self.source}:{wanted}")

    def logits(self, wanted: str | None, kind: str, binary: bool) -> Picked:
        self._binary, is_a_guess = binary, False
        if wanted:
            chosen = self._wanted(wanted)
        elif not self.header and not self.table.texts and self.columns.rows < 3:
            chosen = self.free  # a flat list, which may hold millions
        else:
            chosen, is_a_guess = ClassColumns(
                self.columns, self.path, self.free, self._label_columns(), kind
            ).choose(binary)
            chosen = self._in_class_order(chosen)
            if self._padding and not self.header and self.columns.rows > 1:
                note(
                    "columns-left-out",
                    f"Leaving out the last column of {self.source}, which is empty.",
                )
        for column in self.table.texts.keys() & chosen:
            if self.columns.kind(column) != "lists":
                raise self.columns.bad_cell(column)
        if (
            binary
            and kind == "logits"
            and evidence.kind_named(self.columns.key(chosen[0])) == "probabilities"
        ):
            warn(
                "probabilities-as-logits",
                f"In {self.source}, {self.columns.titles(chosen[:1])} is read as logits. If it "
                "holds probabilities, add --from probabilities.",
            )
        self._classes = chosen
        return replace(self._picked(chosen, self.source), is_a_guess=is_a_guess)

    def own_labels(self, logits: Data) -> Picked | None:
        found = [column for column in self._label_columns() if column not in self._classes]
        if len(found) > 1:
            raise unclear(self.source, self.path, "labels", self.header)
        return self._picked(found, f"{self.source}:{self.header[found[0]]}") if found else None

    def missing_labels(self) -> InputError | None:
        return unclear(self.source, self.path, "labels", self.header) if self.header else None

    def having(self, usual_names: Sequence[str]) -> list[str]:
        unused = (
            [column for column in self.free if column not in self._classes] if self.header else []
        )
        return [
            self.header[c] for name in usual_names for c in unused if self.columns.key(c) == name
        ]

    def partner(self, what: str, *tiers: Sequence[str], keys: Sequence[str] = ()) -> Picked:
        table, shared = self.columns, {key for key in keys if not names.is_label(key)}
        free = [c for c in self.free if not self.header or table.key(c) not in shared]
        free = [column for column in free if column not in self._classes] or free
        found = self._usual(free, *tiers)
        class_column = self._label_columns() if what == "class weights" and table.rows > 1 else []
        rest = [c for c in free if c not in class_column and not names.is_prediction(table.key(c))]
        chosen = found or rest or (free if not free[1:] else []) or self.ids[-1:]
        if found[1:] or not chosen:
            raise unclear(self.source, self.path, what, self.header)
        texts = [
            column
            for column in chosen
            if column in self.table.texts and table.kind(column) != "truth"
        ]
        if 0 < len(texts) < len(chosen):
            for column in texts:
                if table.kind(column) == "damaged":
                    raise table.bad_cell(column)
            note(
                "columns-left-out", f"Leaving out the text in {self.source}: {table.titles(texts)}."
            )
            chosen = [column for column in chosen if column not in texts]
        source = (
            f"{self.source}:{self.header[found[0]]}" if found and self.free[1:] else self.source
        )
        return self._picked(self._in_class_order(chosen), source, class_column)

    def _usual(self, columns: list[int], *tiers: Sequence[str]) -> list[int]:
        keys = {column: self._last_key(column) for column in columns} if self.header else {}
        return next(
            filter(None, ([c for c, key in keys.items() if key in tier] for tier in tiers)), []
        )

    def _last_key(self, column: int) -> str:
        """eval/label is a label where it holds no fractions, and win/loss is a class."""
        is_nested = "/" in self.header[column] and self._could_be_labels(column)
        return names.last_key(self.header[column]) if is_nested else self.columns.key(column)

    def _wanted(self, wanted: str) -> list[int]:
        if not (columns := self._named(wanted)):
            raise not_there(self.source, wanted, self.header)
        return columns

    def _named(self, wanted: str) -> list[int]:
        """One column; several, as a,b,c or p_*; or logit_0, logit_1... for logit."""
        if found := named(wanted, self.header):
            return found if len(found) == 1 else []
        if "," in wanted:
            parts = [self._named(part.strip()) for part in wanted.split(",")]
            found = [column for part in parts for column in part]
            return found if all(parts) and len(set(found)) == len(found) else []
        keys, stem = [names.key(name) for name in self.header], names.key(wanted)
        if "*" in wanted or "?" in wanted:
            found = [c for c, key in enumerate(keys) if fnmatchcase(key, stem.replace("[", "[[]"))]
        else:
            found = [
                c
                for c, key in enumerate(keys)
                if (match := _numbered(key)) and match[1] == stem.rstrip("_")
            ]
        return self._in_class_order(found)

    def _is_padding(self, column: int) -> bool:
        """The empty column that a separator at the end of each row leaves."""
        nameless = not self.header[column] if self.header else column == self.columns.width - 1
        return nameless and self.columns.kind(column) == "empty"

    def _names_rows(self, column: int) -> bool:
        """A class may be called "index" or "id", or have lost its name."""
        name = self.header[column]
        if not names.names_rows(name):
            return False
        if column in self.table.texts:
            words = self.columns.words(column)
            has_fractions = any(
                map(cells.is_fraction, (word for word in words if "." in word or "," in word))
            )
            is_nameless_class = column and not name and self.table.lines
            if not is_nameless_class and (not has_fractions or self.columns.kind(column) == "text"):
                return True
        elif name or (not column and self.columns.is_whole(column)):
            return column not in self.table.lists and self.columns.is_whole(column)
        raise InputError(
            f"Column {column + 1} of {self.source}, named {quoted(name)}, could hold a "
            "class or the rows' ids. Give a class another name, and ids no fractions."
        )

    def _could_be_labels(self, column: int) -> bool:
        return self.columns.kind(column) != "numbers" or self.columns.is_whole(column)

    def _label_columns(self) -> list[int]:
        """A class may be called "target"; its column has fractions."""
        if not self.header:
            return []
        beside_x = any(self.columns.key(column) == "x" for column in self.free)
        tiers = [
            [name for name in tier if name != "y" or not beside_x] for tier in names.LABEL_TIERS
        ]
        by_name = [c for c in self.free if names.is_label(self.header[c])]
        fitting = self._usual([c for c in by_name if self._could_be_labels(c)], *tiers)
        numeric = [column for column in self.free if self.columns.kind(column) == "numbers"]
        if fitting or evidence.miss_of_one(self.columns, numeric, False) <= core.SUM_TOLERANCE:
            return fitting
        return self._usual(
            [c for c in by_name if self._binary or "label" in self.columns.key(c)], *tiers
        )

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
            note(
                "columns-reordered",
                f"Taking the columns of {self.source} in the order of their numbers.",
            )
        return [column for _, column in sorted(zip(numbers, columns, strict=True))]

    def _values(self, columns: list[int]) -> NDArray[Any]:
        if not columns[1:] and self.columns.kind(columns[0]) == "lists":
            return self.columns.lists(columns[0])
        if self.table.lists.keys() & columns:
            raise InputError(
                f"A column of lists in {self.source} holds all the classes, so pick it alone."
            )
        if self.table.texts.keys() & columns:
            values = np.array([self.columns.words(column) for column in columns], object).T
        elif columns == list(range(columns[0], columns[0] + len(columns))):
            values = self.table.numbers[:, columns[0] : columns[-1] + 1]  # no copy
        else:
            values = self.table.numbers[:, columns]
        if self.table.float32_columns.issuperset(columns):
            values = values.astype(np.float32)
        return values.ravel() if 1 in values.shape else values

    def _picked(self, columns: list[int], source: str, number_keys: Sequence[int] = ()) -> Picked:
        class_names = tuple(self.header[c] for c in columns) if self.header and columns[1:] else ()
        others = sorted({*self.table.texts, *self.ids, *number_keys} - {*columns, *self._padding})
        return Picked(
            Data(self._values(columns), source, class_names, self.table.lines),
            {self._key(column): partial(self.columns.words, column) for column in others},
        )

    def _key(self, column: int) -> str:
        return (
            INDEX
            if self.header and names.is_index(self.header[column])
            else self.columns.key(column)
        )
