"""How the rows of two inputs pair: by a key that both have, or else in order."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.uneven import row_count
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import counted, listed, quoted
from sce_cli.formats.columns import Column
from sce_cli.formats.sheets import Sheet
from sce_cli.formats.source import with_name
from sce_cli.problem.joins import Match, as_stems, row_numbers_like
from sce_cli.problem.reading import Join
from sce_cli.reading.edits import IN_ORDER
from sce_cli.reading.parts import Found

Pair = tuple[Column, Column]


class Side(NamedTuple):
    """One of two inputs, with the columns beside its values."""

    found: Found
    columns: list[Column]

    @classmethod
    def of(cls, found: Found) -> "Side":
        return cls(found, found.source.beside(found.parts))

    @property
    def name(self) -> str:
        return str(self.found.source.name)

    @property
    def keys(self) -> list[Column]:
        """Return the columns that could name the rows, which labels and predictions do not."""
        return [
            column
            for column in self.columns
            if not (names.is_label(column.key) or names.is_prediction(column.key))
            if not column.has_fractions and "mask" not in column.key
        ]

    @property
    def rows(self) -> int:
        source = self.found.source
        if isinstance(source, Sheet):
            return int(source.rows)
        return row_count(self.found.parts[0].stream())


def join_of(
    left: Side, right: Side, stated: str | None, *, needs_the_stated: bool = False
) -> tuple[Join, str] | None:
    """Return the join, with a few words on it; None if the rows pair in order. Or ask."""
    if stated == "none":
        return None
    pairs = _stated_key(left, right, stated) if stated else []
    if stated and needs_the_stated and not pairs:
        raise _no_such_key(left, right, stated)
    pairs = pairs or _shared_key(left, right) or _same_ids(left, right)
    by_stems = [] if pairs else list(islice(_file_names_and_ids(left, right), 1))
    if not (pairs := pairs or by_stems):
        _ask_about_other_signs_of_order(left, right)
        return None
    key = tuple((_handle(own, left), _handle(theirs, right)) for own, theirs in pairs)
    (own, theirs), text = pairs[0], f"joined on {Match(pairs).name}"
    if own.key != theirs.key and not own.is_index:
        text += f" and {theirs}"
    if right.rows > left.rows:
        text += f"; {counted(right.rows - left.rows, 'row')} left over"
    return Join(right.found.pick.source, left.found.pick.source, key, bool(by_stems)), text


def _handle(column: Column, side: Side) -> str | None:
    return column.handle if column in side.columns else None


def _joined_on(name: str) -> Edit:
    return Edit(f"the rows pair by their {name}", {"id": name.replace(", ", ",")})


def _stated_key(left: Side, right: Side, stated: str) -> list[Pair]:
    """Return the key that --id names. One side may call it something else, or only number it."""
    pairs = []
    for word in stated.split(","):
        own, theirs = (
            with_name(side.columns, word.strip()) or [c for c in side.columns if str(c) == word]
            for side in (left, right)
        )
        others = (*_with_the_same_ids(own or left.keys, theirs or right.keys),)
        if own and theirs:
            pairs.append((own[0], theirs[0]))
        elif (own or theirs) and (found := others or _with_row_numbers(own, theirs, left, right)):
            pairs.append(found[0])
        else:
            return []
    return pairs


def _no_such_key(left: Side, right: Side, stated: str) -> InputError:
    side = right if with_name(left.columns, stated.partition(",")[0]) else left
    return InputError(
        f"--id names {quoted(stated)}, but {side.name} has no such column beside its values. It "
        f"has {listed(map(str, side.columns)) or 'none'}."
    )


def _shared_key(left: Side, right: Side) -> list[Pair]:
    """Return the columns that both have: those named as ids, or else all of them together."""
    by_name = {column.key: column for column in right.keys if column.title and not column.is_index}
    shared = [(column, by_name[column.key]) for column in left.keys if column.key in by_name]
    pairs = [pair for pair in shared if names.is_id(pair[0].title or "")] or shared
    if not pairs or (len(pairs) == 1 and names.is_id(pairs[0][0].title or "")):
        return pairs
    # A column that only counts the rows on both sides says nothing beside another.
    pairs = [pair for pair in pairs if not all(column.counts_up for column in pair)] or pairs
    match = Match(pairs)
    if match.is_key:
        return pairs
    keys = [_joined_on(each.name) for pair in pairs if (each := Match([pair])).is_key]
    if keys:
        both = f"{left.name} and {right.name}"
        raise Question(f"{both} share {match.name}, which pair the rows differently.", keys)
    if ids := _same_ids(left, right):  # beside a site or a fold that both have
        return ids
    if not match.is_aligned:
        raise Question(match.fault(left.name, right.name), [IN_ORDER])
    return pairs


def _with_the_same_ids(own: list[Column], theirs: list[Column]) -> Iterator[Pair]:
    """Yield the columns that name each row once on both sides. Only ids may have spare rows."""
    own, theirs = ([column for column in side if column.is_unique] for side in (own, theirs))
    for column, twin in product(own, theirs):
        is_an_id = column.has_words or names.names_rows(column.key)
        if (is_an_id or len(column.ids) == len(twin.ids)) and Match([(column, twin)]).is_key:
            yield column, twin


def _same_ids(left: Side, right: Side) -> list[Pair]:
    """Return the columns that hold the same ids under other names. Ask if they could be ranks."""
    if not left.keys or not right.keys:
        return []
    # pandas writes an index that counts the rows, whether or not it means anything.
    own = [column for column in left.keys if not (column.is_index and column.counts_up)]
    theirs = [c for c in right.keys if left.rows < right.rows or not (c.is_index and c.counts_up)]
    pairs = sorted(_with_the_same_ids(own, theirs), key=lambda pair: pair[1].is_dense)
    for pair in pairs[:1]:
        are_named_as_ids = all(c.has_words or names.names_rows(c.title or "") for c in pair)
        if pair[1].is_dense and not are_named_as_ids and not Match([pair]).is_aligned:
            raise Question(
                f"The column {pair[0]} of {left.name} and the column {pair[1]} of {right.name} "
                "both number the rows, in different orders.",
                [_joined_on(Match([pair]).name), IN_ORDER],
            )
    return pairs[:1]


def _file_names_and_ids(left: Side, right: Side) -> Iterator[Pair]:
    """Yield the columns that hold the same ids once paths are cut to the names of their files."""
    if not left.keys or not right.keys:
        return
    for own, theirs in product(left.keys, right.keys):
        first_words = (column.words[0] for column in (own, theirs) if column.has_words)
        has_paths = any(re.search(r"/|\.[a-zA-Z]+$", word) for word in first_words)
        if has_paths and Match([(as_stems(own), as_stems(theirs))]).is_key:
            yield own, theirs


def _with_row_numbers(
    own: list[Column], theirs: list[Column], left: Side, right: Side
) -> list[Pair]:
    """Return the columns that number the rows in some order, each with the other side's rows."""
    if left.rows != right.rows:
        return []
    dense = [c for c in (*own, *theirs) if not c.has_fractions and c.is_dense]
    return [(c, row_numbers_like(c)) if c in own else (row_numbers_like(c), c) for c in dense]


def _ask_about_other_signs_of_order(left: Side, right: Side) -> None:
    """Ask if anything but a key shows that the two have their rows in different orders."""
    both = f"{left.name} and {right.name}"
    own, theirs = (
        [c for c in side.keys if names.names_rows(c.title or c.key) and not c.counts_up]
        for side in (left, right)
    )
    for pair in _with_row_numbers(own, theirs, left, right)[:1]:
        name = Match([pair]).name
        raise Question(
            f"The {name} numbers the rows in a shuffled order, which only one of {both} has.",
            [_joined_on(name), IN_ORDER],
        )
    if own and theirs and not any(Match([pair]).is_aligned for pair in product(own, theirs)):
        raise Question(
            f"{both} have different ids, or have them in different orders, so they may not hold "
            "the same rows.",
            [IN_ORDER],
        )
    by_name = {column.key: column for column in right.columns if not column.has_words}
    for column in (c for c in left.columns if c.title and not c.has_words and c.key in by_name):
        twin = by_name[column.key]
        if (column.has_fractions or twin.has_fractions) and _have_moved(column, twin):
            match = Match([(column, twin)])
            text = f"In {both}, the {column} holds the same fractions in different orders."
            fault = text if match.is_key else match.fault(left.name, right.name)
            raise Question(fault, [_joined_on(str(column)), IN_ORDER])


def _have_moved(own: Column, theirs: Column) -> bool:
    """Return whether nearly all values are on both sides, and most of those in other rows."""
    values, here, there = np.intersect1d(own.numbers, theirs.numbers, return_indices=True)
    return len(values) >= max(3, 0.9 * len(own.numbers)) and bool((here != there).sum() > 1)
