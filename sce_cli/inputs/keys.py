"""The columns that could name the rows of two inputs, and how they match."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, product
from pathlib import PurePosixPath

import numpy as np

from sce_cli.base import names
from sce_cli.inputs.classes import top_classes
from sce_cli.maths import core
from sce_cli.sources.columns import Column, numbered
from sce_cli.sources.source import Picked, with_name

MOST_KEY_COLUMNS = 8  # whose pairs and triples are tried


class Match:
    """The rows of the logits (left) against those of a partner, by some columns of each."""

    def __init__(self, pairs: Sequence[tuple[Column, Column]]) -> None:
        self.pairs, (self.first, self.theirs) = pairs, pairs[0]
        self.name = ", ".join(str(right if left.is_index else left) for left, right in pairs)
        self.is_named_id = len(pairs) == 1 and names.is_id(self.first.title or "")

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

    @property
    def is_shuffle(self) -> bool:
        left, right = self.codes
        return not self.is_aligned and np.array_equal(np.sort(left), np.sort(right))

    @property
    def is_dense(self) -> bool:
        """Return whether the ids are 0 or 1 up to their count, as a rank or a row number is too."""
        return self.theirs.is_dense


class Sides:
    """Two inputs, and the columns of each that may take part in pairing them."""

    def __init__(self, left: Picked, right: Picked, *, scores: int) -> None:
        """`scores` says how many of the two hold scores, from the left."""
        self.logits, self.partner = left, right
        self.left_name, self.right_name = left.data.source, right.data.source
        has_keys = left.keys and right.keys
        self.left = _usable(left, scores > 0) if has_keys else []
        self.right = _usable(right, scores > 1) if has_keys else []
        by_name = {c.key: c for c in self.right if c.title and not c.is_index}
        self.shared = [Match([(c, by_name[c.key])]) for c in self.left if c.key in by_name]
        self.shared.sort(key=lambda match: (match.first.key != "id", not match.is_named_id))

    @cached_property
    def same_ids(self) -> list[Match]:
        """Return the unique columns that hold the same ids, the most telling first."""
        left = [column for column in self.left if column.is_unique]
        right = [column for column in self.right if column.is_unique] if left else []
        if right:
            left, right = (side + _as_stems(side) for side in (left, right))
        found = []
        for own, theirs in product(left, right):
            is_an_id = own.has_words or names.names_rows(own.key)
            may_be_a_part = is_an_id and not (own.is_index and own.counts_up)
            if len(own.ids) == len(theirs.ids) or (
                len(own.ids) < len(theirs.ids) and may_be_a_part
            ):
                found.append(Match([(own, theirs)]))
        found = [match for match in found if match.is_key]
        return sorted(found, key=lambda m: (m.is_dense, m.first.counts_up + m.theirs.counts_up))


def _as_stems(columns: list[Column]) -> list[Column]:
    """Return the columns of paths as the names of their files: test/12.jpg may be the id 12."""
    found = []
    for column in columns:
        if column.has_words and re.search(r"/|\.[a-zA-Z]+$", column.words[0]):
            stems = [PurePosixPath(word).stem for word in column.words]
            found.append(Column.beside(f"{column} as an id", np.array(stems, object)))
    return found


def _usable(side: Picked, holds_scores: bool) -> list[Column]:
    """Return the keys but for labels, lists, constants and columns that repeat the top class."""
    top = top_classes(side.data) if holds_scores else None

    def repeats_the_top(column: Column) -> bool:
        if top is None or len(top) > len(column.ids):
            return False
        own = column.ids[: len(top)].tolist()
        pairs = set(zip(own, top.tolist(), strict=True))
        is_one_to_one = len(pairs) == len(set(own)) == len(set(top.tolist()))
        is_renaming = is_one_to_one and len(pairs) <= len(own) / 2
        return is_renaming or own == top.tolist()

    def is_usable(column: Column) -> bool:
        if names.is_label(column.key) or names.is_prediction(column.key):
            return False
        if names.names_rows(column.key):
            return True
        is_constant = len(column.ids) > 1 and (column.ids == column.ids[0]).all()
        return not is_constant and not repeats_the_top(column)

    return list(filter(is_usable, side.keys))


def id_columns(keys: Sequence[Column], stated: str | None) -> dict[str, list[str]]:
    """Return the columns that name the rows, by title."""
    words = filter(None, (stated or "").split(","))
    found = [column for word in words for column in with_name(keys, word.strip())]
    return {str(column.title or ""): column.words for column in found or _naming_the_rows(keys)}


def _naming_the_rows(keys: Sequence[Column]) -> list[Column]:
    """Return an id, text or the index; else the first two columns that do so together."""
    usable = [c for c in keys if not (names.is_label(c.key) or names.is_prediction(c.key))]
    usable = [c for c in usable if not names.is_lengths(c.key)]
    usable = [c for c in usable if not (c.place < 0 and not c.title and c.counts_up)]

    def rank(column: Column) -> tuple[bool, ...]:
        is_id, is_text = names.is_id(column.title or ""), names.is_text(column.key)
        return column.key == "id", is_id, is_text, column.is_unique, not column.is_index

    telling = (c for c in usable if _is_text(c) or names.names_rows(c.key) or c.is_unique)
    best = max(telling, key=rank, default=None)
    if best and (best.is_unique or names.is_text(best.key)):
        return [best]
    for pair in combinations(usable[:MOST_KEY_COLUMNS], 2):
        if Match([(column, column) for column in pair]).is_key:
            return list(pair)
    # A site or a class says less about a row than its number does.
    if best and (names.names_rows(best.key) or 2 * len(best.counts) > len(best.ids)):
        return [best]
    return []


def _is_text(column: Column) -> bool:
    """A count that repeats, such as an age, would pass for the number of its row."""
    return column.has_words and (names.is_text(column.key) or column.ids.dtype.kind == "O")
