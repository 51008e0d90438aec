"""Putting the rows of one input in the order of another's, by a key."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.arrays.uneven import Uneven
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop
from sce_cli.base.words import listed, quoted
from sce_cli.formats.columns import Column, numbered
from sce_cli.formats.data import Data
from sce_cli.formats.source import Source
from sce_cli.maths import core
from sce_cli.problem.reading import Join

_ADVICE = "State the key with --id COLUMN, or pair the rows in order with --id none."


class Match:
    """The rows of one input (left) against those of a partner, by some columns of each."""

    def __init__(self, pairs: Sequence[tuple[Column, Column]]) -> None:
        self.pairs, (self.first, self.theirs) = pairs, pairs[0]
        self.name = ", ".join(str(right if left.is_index else left) for left, right in pairs)

    @cached_property
    def codes(self) -> list[core.Ints]:
        """Return, for each side, a number for each row: equal where the rows' cells are."""
        codes = numbered(self.first.ids, self.theirs.ids)
        for more in (numbered(left.ids, right.ids) for left, right in self.pairs[1:]):
            codes = np.unique(codes * len(codes) + more, return_inverse=True)[1]
        return np.split(codes, [len(self.first.ids)])

    @cached_property
    def is_aligned(self) -> bool:
        return all(np.array_equal(left.ids, right.ids) for left, right in self.pairs)

    @cached_property
    def rows(self) -> core.Ints:
        """Return, for each row of the logits, the partner's row; -1 if it has none."""
        left, right = self.codes
        row_of = np.full(len(left) + len(right), -1)
        row_of[right] = np.arange(len(right))
        return row_of[left]

    @cached_property
    def is_key(self) -> bool:
        return all(np.bincount(side).max() == 1 for side in self.codes) and self.rows.min() >= 0

    def fault(self, left: str, right: str) -> str:
        """Return why these columns are no key for the inputs of these names."""

        def cells(side: int, row: int) -> str:
            return quoted(", ".join(str(pair[side].ids[row]) for pair in self.pairs))

        for side, name in enumerate((left, right)):
            counts = np.bincount(self.codes[side])[self.codes[side]]
            if counts.max() > 1:
                return (
                    f"The {self.name} of {left} and of {right} differ, or are in different orders. "
                    f"The two cannot be joined on it, since {cells(side, int(counts.argmax()))} "
                    f"occurs {counts.max()} times in {name}. Make it unique."
                )
        missing = listed((cells(0, row) for row in np.flatnonzero(self.rows < 0)[:6].tolist()), 5)
        return f"{right} has no row for the {self.name} {missing} of {left}. Add the missing rows."


def as_stems(column: Column) -> Column:
    """Return a column of paths as the names of their files, and any other as it is."""
    if not column.has_words:
        return column
    stems = [PurePosixPath(word).stem for word in column.words]
    return Column.beside(str(column), np.array(stems, object))


def row_numbers_like(column: Column) -> Column:
    """Return the numbers of the rows in order, from where this column's start."""
    return Column.beside(str(column), np.sort(column.ids))


class Rows:
    """The joins of one batch."""

    def __init__(self, sources: list[Source], joins: Sequence[Join]) -> None:
        self._sources = sources
        self._joins = {id(sources[join.source]): join for join in joins}
        self._orders = {join: self._order_of(join) for join in joins}

    def _order_of(self, join: Join) -> core.Ints | None:
        """Return the partner's row for each row; None if they are in order already."""
        left, right = self._sources[join.to], self._sources[join.source]
        pairs = []
        for own, theirs in join.key:
            columns = _column(left, own), _column(right, theirs)
            first, second = (
                column or row_numbers_like(columns[0] or columns[1]) for column in columns
            )
            pairs.append((as_stems(first), as_stems(second)) if join.by_stems else (first, second))
        match = Match(pairs)
        if match.is_aligned:
            return None
        if not match.is_key:
            raise InputError(f"{match.fault(left.name, right.name)} {_ADVICE}")
        note("joined", f"Joining {right.name} to {left.name} on {match.name}.")
        return match.rows

    def in_order(self, data: Data, place: int) -> Data:
        """Return the values of the source at this place, in the order of the logits' rows."""
        source, logits = self._sources[place], self._sources[0]
        join = self._joins.get(id(source))
        if join is None:
            if source is not logits:
                self._doubt_the_order(source, place)
            return data
        if (rows := self._orders[join]) is not None:
            values = data.values
            moved = values.in_order(rows) if isinstance(values, Uneven) else in_memory(values)[rows]
            lines = np.asarray(data.lines)[rows].tolist() if len(data.lines) else ()
            data = replace(data, values=moved, lines=lines)
        return self.in_order(data, join.to)

    def _doubt_the_order(self, source: Source, place: int) -> None:
        moved = [join for join, rows in self._orders.items() if rows is not None]
        if any(join.to == 0 and join.source < place for join in moved):
            name = self._sources[0].name
            stop(
                "unkeyed-rows",
                f"Another input has its rows in another order than {name}, and {source.name} has "
                "no ids to show which it follows. Make it a column of one of them, or it is taken "
                f"in the order of {name}.",
            )


def _column(source: Source, handle: str | None) -> Any:
    if handle is None:
        return None
    part = source.find(handle)
    if part is None:
        raise InputError(f"{source.name} has no {quoted(handle)} to pair its rows by. {_ADVICE}")
    return part if isinstance(part, Column) else part.column
