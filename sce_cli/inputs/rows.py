"""How the rows of two inputs pair: by what they share, whatever it is called, or else in order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.arrays.uneven import Uneven
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice
from sce_cli.base.questions import Edit
from sce_cli.base.words import counted, listed, quoted
from sce_cli.inputs.classes import top_classes
from sce_cli.inputs.columns import Column
from sce_cli.inputs.source import Picked, with_name
from sce_cli.maths import core
from sce_cli.problem.data import Data
from sce_cli.problem.reading import Decision

_MOST_KEY_COLUMNS = 8  # whose pairs and triples are tried
_IN_ORDER = Edit("rows paired in order", {"id": "none"})
_ADVICE = "State the key with --id COLUMN, or pair the rows in order with --id none."


class Match:
    """The rows of the logits (left) against those of a partner, by some columns of each."""

    def __init__(self, pairs: Sequence[tuple[Column, Column]]) -> None:
        self.pairs, (self.first, self.theirs) = pairs, pairs[0]
        self.name = ", ".join(str(right if left.is_index else left) for left, right in pairs)
        self.is_named_id = not pairs[1:] and names.is_id(self.first.title or "")

    @cached_property
    def codes(self) -> list[core.Ints]:
        """Return, for each side, a number for each row: equal where the rows' cells are."""
        codes = self.first.numbered_with(self.theirs)
        for more in (left.numbered_with(right) for left, right in self.pairs[1:]):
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


class Pairing(NamedTuple):
    decision: Decision
    key: Match | None = None
    then: "Pairing | None" = None  # of the labels, where the key is shared only with those

    @property
    def moves_rows(self) -> bool:
        return self.key is not None and not self.key.is_aligned

    def apply(self, data: Data) -> Data:
        """Return the partner's rows in the order of the logits'."""
        moved = self._moved(data)
        return self.then.apply(moved) if self.then and self.key else moved

    def _moved(self, data: Data) -> Data:
        if self.key is None or not self.moves_rows:
            return data
        rows = self.key.rows
        lines = np.asarray(data.lines)[rows].tolist() if len(data.lines) else ()
        values = data.values
        moved = values.in_order(rows) if isinstance(values, Uneven) else in_memory(values)[rows]
        return replace(data, values=moved, lines=lines)


class Sides:
    """Two inputs, and the columns of each that may take part in pairing them."""

    def __init__(
        self, logits: Picked, partner: Picked, binary: bool | None, both_are_scores: bool
    ) -> None:
        """Find the usable columns, and those that both sides name alike.

        `binary` is None where labels stand in for the logits, and so there is no top class.
        """
        self.logits, self.partner = logits, partner
        self.left_name, self.right_name = logits.data.source, partner.data.source
        has_keys = logits.keys and partner.keys
        top = top_classes(logits.data, binary) if has_keys and binary is not None else None
        self.left = _usable(logits, top) if has_keys else []
        top = top_classes(partner.data, bool(binary)) if has_keys and both_are_scores else None
        self.right = _usable(partner, top) if has_keys else []
        by_name = {
            column.key: column for column in self.right if column.title and not column.is_index
        }
        pairs = [(left, by_name[left.key]) for left in self.left if left.key in by_name]
        self.shared = [Match([pair]) for pair in pairs]
        self.shared.sort(key=lambda match: (match.first.key != "id", not match.is_named_id))

    @cached_property
    def same_ids(self) -> list[Match]:
        """Return the unique columns that hold the same ids under other names, the most telling
        first.
        """
        left = [column for column in self.left if column.is_unique]
        right = [column for column in self.right if column.is_unique] if left else []
        found = []
        for own, theirs in ((own, theirs) for own in left for theirs in right):
            is_an_id = own.has_words or names.names_rows(own.key)
            is_part = (
                len(own.ids) < len(theirs.ids) and is_an_id and not (own.is_index and own.counts_up)
            )
            if (is_part or len(own.ids) == len(theirs.ids)) and (
                match := Match([(own, theirs)])
            ).is_key:
                found.append(match)
        return sorted(
            found, key=lambda match: (_is_dense(match), sum(c.counts_up for c in match.pairs[0]))
        )


def _usable(side: Picked, top: core.Ints | None) -> list[Column]:
    """Return the keys but for labels, lists, constants and columns that repeat the top class."""

    def repeats_the_top(column: Column) -> bool:
        if top is None or len(top) > len(column.ids):
            return False
        own = column.ids[: len(top)].tolist()
        pairs = set(zip(own, top.tolist(), strict=True))
        is_renaming = len(pairs) == len(set(own)) == len(set(top.tolist())) <= len(own) / 2
        return is_renaming or own == top.tolist()

    def is_usable(column: Column) -> bool:
        if names.is_label(column.key) or names.is_prediction(column.key):
            return False
        if names.names_rows(column.key):
            return True
        is_constant = len(column.ids) > 1 and (column.ids == column.ids[0]).all()
        return not is_constant and not repeats_the_top(column)

    return list(filter(is_usable, side.keys))


def _is_dense(match: Match) -> bool:
    """Return whether the ids are 0 or 1 up to their count, as a rank or a row number is too."""
    ids = match.theirs.ids
    return ids.dtype.kind == "i" and ids.min() in (0, 1) and np.ptp(ids) == len(ids) - 1


def _has_a_counting_index(match: Match) -> bool:
    is_same_length = len(match.first.ids) == len(match.theirs.ids)
    return is_same_length and any(column.is_index and column.counts_up for column in match.pairs[0])


def pair(sides: Sides, stated: str | None, *, must_have_it: bool) -> Pairing:
    """Return the pairing of the first rule that has one. `stated` is the value of --id."""
    if stated == "none":
        return Pairing(Decision("rows", "paired in order, as --id says"))
    if stated and (key := _stated_key(sides, stated, must_have_it)):
        return _joined(key, sides)
    rules = (_shared_key, _same_ids, _moved_fractions, _disagreement, _counting_index)
    return next(filter(None, (rule(sides) for rule in rules)), None) or _in_order(sides)


def _stated_key(sides: Sides, stated: str, must_have_it: bool) -> Match | None:
    """Return the key that --id names. One side may call a key of one column something else."""
    pairs = []
    for word in stated.split(","):
        left, right = (
            with_name([*side.keys, *side.fractions], word.strip())
            or [c for c in side.keys if str(c) == word]
            for side in (sides.logits, sides.partner)
        )
        others = (
            [m.pairs[0] for m in sides.same_ids if {*left, *right} & {*m.pairs[0]}]
            if not (left and right)
            else []
        )
        if not ((left and right) or others):
            if not must_have_it:
                return None
            name, side = (
                (sides.right_name, sides.partner) if left else (sides.left_name, sides.logits)
            )
            raise InputError(
                f"--id names {quoted(word)}, but {name} has no such column beside its "
                f"values. It has {listed(map(str, (*side.keys, *side.fractions))) or 'none'}."
            )
        pairs.append(others[0] if others else (left[0], right[0]))
    if not (key := Match(pairs)).is_key and not key.is_aligned:
        raise _no_key_error(key, sides)
    return key


def _shared_key(sides: Sides) -> Pairing | None:
    """Join on shared columns that, alone or together, name each row once."""
    shared = [m for m in sides.shared if m.is_named_id or not (m.is_aligned and m.first.counts_up)]
    keys = [match for match in shared if match.is_key]
    if keys and not keys[0].is_named_id:
        for other in (key for key in keys if not np.array_equal(key.rows, keys[0].rows)):
            raise InputError(
                f"{sides.left_name} and {sides.right_name} could be joined on {keys[0].name} or on "
                f"{other.name}, which pair the rows differently. {_ADVICE}"
            )
    if not keys and shared[1:] and not all(match.is_aligned for match in shared):
        pairs = [match.pairs[0] for match in shared]
        some = (c for size in (2, 3) for c in combinations(pairs[:_MOST_KEY_COLUMNS], size))
        keys = [next((m for m in map(Match, (*some, pairs)) if m.is_key), None)]  # type: ignore[list-item]
    return _joined(keys[0], sides) if keys and keys[0] else None


def _same_ids(sides: Sides) -> Pairing | None:
    """Join on columns that hold the same ids. If those only number the rows, it is a guess."""
    for key in (match for match in sides.same_ids if not _has_a_counting_index(match)):
        if key.is_aligned and key.first.counts_up:
            return None
        pairing = _joined(key, sides)
        if not _is_dense(key) or key.is_aligned:
            return pairing
        stated = Edit(options={"id": key.name})
        return Pairing(
            replace(pairing.decision, guessed=True, stated=stated, rivals=(_IN_ORDER,)), key
        )
    return None


def _moved_fractions(sides: Sides) -> Pairing | None:
    """Stop if a shared column would be a key but for fractions or NaN, and its rows have moved."""
    left, right = (
        {c.key: c for c in (*side.keys, *side.fractions) if c.title and not c.has_words}
        for side in (sides.logits, sides.partner)
    )
    for own, theirs in ((column, right[key]) for key, column in left.items() if key in right):
        if (own.has_fractions or theirs.has_fractions) and _have_moved(own.numbers, theirs.numbers):
            if not (match := Match([(own, theirs)])).is_key:
                raise _no_key_error(match, sides)
            raise InputError(
                f"The {match.name} of {sides.left_name} and of {sides.right_name} hold the same "
                f"fractions in different orders. Join on them with --id {own}, or pair the rows "
                "in order with --id none."
            )
    return None


def _have_moved(left: core.Floats, right: core.Floats) -> bool:
    """Return whether nearly every row has its own value on both sides, and some in another row."""
    if np.array_equal(left, right, equal_nan=True):
        return False
    _, here, there = np.intersect1d(left, right, return_indices=True)
    rows = min(int((~np.isnan(side)).sum()) for side in (left, right))
    return len(here) >= max(3, 0.9 * rows) and int((here != there).sum()) > 1


def _disagreement(sides: Sides) -> Pairing | None:
    """Stop if what the inputs share shows that their rows differ, and no key pairs them."""
    differing = [match for match in sides.shared if not match.is_aligned]
    together = (
        [Match([match.pairs[0] for match in sides.shared])]
        if differing and sides.shared[1:]
        else []
    )
    for match in (*differing, *together):
        is_like_ids = max(len(np.unique(side)) / len(side) for side in match.codes) >= 0.9
        is_text = not match.pairs[1:] and match.first.ids.dtype.kind == "O"
        if match.is_named_id or (is_like_ids and (is_text or (match.rows >= 0).mean() >= 0.5)):
            raise _no_key_error(match, sides)
    for match in (match for match in differing if match.is_shuffle):
        raise InputError(
            f"The {match.name} of {sides.left_name} and of {sides.right_name} hold the same values "
            f"in different orders, and nothing names each row once. {_ADVICE}"
        )
    if not differing:
        return None
    text = f"paired in order, although their {listed(match.name for match in differing)} differs"
    doubt = Notice(
        "doubtful-rows",
        "warning",
        f"{sides.left_name} and {sides.right_name} are {text}. {_ADVICE}",
    )
    are_ids = any(len(match.first.ids) >= 10 and match.first.is_unique for match in differing)
    return Pairing(Decision("rows", text, True, notices=(doubt,) * are_ids))


def _counting_index(sides: Sides) -> Pairing | None:
    """Pair in order, as a guess, an index that counts 0, 1, 2... with a shuffle of it."""
    for key in (match for match in sides.same_ids if not match.is_aligned):
        rival = Edit(f"rows joined on {key.name}", {"id": key.name})
        text = f"paired in order, although one side's {key.name} is a shuffle of the other's index"
        return Pairing(Decision("rows", text, True, _IN_ORDER, (rival,)))
    return None


def _in_order(sides: Sides) -> Pairing:
    """Pair in order: a guess if each side has ids of its own, and the default otherwise."""
    indexes = [[column for column in side if column.is_index] for side in (sides.left, sides.right)]
    if indexes[0] and len(indexes[0]) == len(indexes[1]) and not sides.shared:
        match = Match(list(zip(*indexes, strict=True)))
        if match.is_aligned:
            return Pairing(Decision("rows", "paired in order", is_plain=True))
        if match.is_shuffle and not match.is_key:
            raise InputError(
                f"The indexes of {sides.left_name} and of {sides.right_name} hold the same values "
                f"in different orders, and nothing names each row once. {_ADVICE}"
            )
    has_ids = (
        any(names.names_rows(column.key) and not column.counts_up for column in side)
        for side in (sides.left, sides.right)
    )
    if all(has_ids) and not sides.shared:
        return Pairing(Decision("rows", "paired in order, although their ids differ", True))
    return Pairing(Decision("rows", "paired in order", is_plain=not sides.shared))


def _joined(key: Match, sides: Sides) -> Pairing:
    spare = len(key.theirs.ids) - len(key.first.ids)
    left_over = f"; {counted(spare, 'row')} left over" if spare else ""
    also = (
        f" and {key.theirs}" if key.first.key != key.theirs.key and not key.first.is_index else ""
    )
    on = f"on {key.name}{also}{left_over}"
    notice = Notice("joined", "note", f"Joining {sides.right_name} to {sides.left_name} {on}.")
    return Pairing(Decision("rows", f"joined {on}", notices=(notice,) * (not key.is_aligned)), key)


def _no_key_error(match: Match, sides: Sides) -> InputError:
    def cells(side: int, row: int) -> str:
        return quoted(", ".join(str(pair[side].ids[row]) for pair in match.pairs))

    for side, name in enumerate((sides.left_name, sides.right_name)):
        counts = np.bincount(match.codes[side])[match.codes[side]]
        if counts.max() > 1:
            return InputError(
                f"The {match.name} {cells(side, int(counts.argmax()))} occurs {counts.max()} times "
                f"in {name}, so the two cannot be joined on it. Make it unique. {_ADVICE}"
            )
    missing = listed((cells(0, row) for row in np.flatnonzero(match.rows < 0)[:6].tolist()), 5)
    return InputError(
        f"{sides.right_name} has no row for the {match.name} {missing} of {sides.left_name}. "
        f"Add the missing rows. {_ADVICE}"
    )


def id_columns(keys: Sequence[Column], stated: str | None) -> dict[str, list[str]]:
    """Return the columns that name the rows, by title.

    They are the stated key; else an id, text or the index; else the first that do so together.
    """
    found = [
        column
        for word in (stated or "").split(",")
        if word
        for column in with_name(keys, word.strip())
    ]
    usable = [c for c in keys if not (names.is_label(c.key) or names.is_prediction(c.key))]
    usable = [c for c in usable if not (c.place < 0 and not c.title and c.counts_up)]
    ranked = sorted(
        (
            column
            for column in usable
            if column.has_words or names.names_rows(column.key) or column.is_unique
        ),
        key=lambda c: (
            c.key != "id",
            not names.is_id(c.title or ""),
            not names.is_text(c.key),
            not c.is_unique,
            c.is_index,
        ),
    )
    if not found and not (ranked and (ranked[0].is_unique or names.is_text(ranked[0].key))):
        keys_of_two = (
            Match([(c, c) for c in pair]) for pair in combinations(usable[:_MOST_KEY_COLUMNS], 2)
        )
        found = next(([left for left, _ in key.pairs] for key in keys_of_two if key.is_key), [])
    # A site or a class says less about a row than its number does.
    telling = [
        c
        for c in ranked[:1]
        if names.names_rows(c.key) or names.is_text(c.key) or 2 * len(c.counts) > len(c.ids)
    ]
    return {str(column.title or ""): column.words for column in found or telling}
