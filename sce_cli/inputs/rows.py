"""How the rows of two inputs pair: by what they share, whatever it is called, or else in order."""

from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.arrays.uneven import Uneven, row_count
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import counted, listed, quoted
from sce_cli.inputs.call import Call
from sce_cli.inputs.keys import MOST_KEY_COLUMNS, Match, Sides
from sce_cli.inputs.parts import Taken
from sce_cli.maths import core
from sce_cli.problem.data import Data
from sce_cli.problem.reading import IN_ORDER, UNKEYED, Alternative, Decision
from sce_cli.problem.roles import GROUPS, LABELS, MASK, OTHER, SAMPLE_WEIGHTS
from sce_cli.sources.columns import Column
from sce_cli.sources.source import Picked, Source, with_name

_ADVICE = "State the key with --id COLUMN, or pair the rows in order with --id none."
_BY_ROW = (MASK, SAMPLE_WEIGHTS, GROUPS)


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


class Pairings:
    """How each source pairs with the logits, which it does in one way for all its roles."""

    def __init__(self, logits: Taken, call: Call) -> None:
        self._logits, self._call = logits, call
        self._by_source: dict[Source, Pairing] = {}
        self._labels: Taken | None = None
        self.decisions: list[Decision] = []
        self.alternatives: list[Alternative] = []

    @property
    def key_columns(self) -> set[Column]:
        keys = (pairing.key for pairing in self._by_source.values() if pairing.key)
        return {column for key in keys for pair in key.pairs for column in pair}

    def in_order(self, partner: Taken) -> Data:
        """Return the partner's values in the order of the logits' rows."""
        source = partner.given.source
        if source is self._logits.given.source:
            return partner.data
        if source not in self._by_source:
            self._by_source[source] = self._pairing_of(partner)
        return self._by_source[source].apply(partner.data)

    def _pairing_of(self, partner: Taken) -> Pairing:
        call, role, logits = self._call, partner.given.role, self._logits.picked
        sides = Sides(logits, partner.picked, scores=2 if role.holds_scores else 1)
        is_first = role is (OTHER if call.argument(OTHER) else LABELS)
        # Where the logits have no ids, --id may be meant for the labels and their partners.
        is_for_others = not logits.keys and any(map(call.argument, _BY_ROW))
        pairing = pair(sides, call.options.id, must_have_it=is_first and not is_for_others)
        if role is LABELS:
            self._labels = partner
        if not pairing.key and role in _BY_ROW:
            pairing = self._through_the_labels(partner.picked) or pairing
        if not pairing.key and call.options.id != "none":
            self._check_the_order(partner, sides)
        if is_first or not pairing.decision.is_plain:
            self.decisions.append(pairing.decision)
        return pairing

    def _through_the_labels(self, picked: Picked) -> Pairing | None:
        """Return a join to the labels' ids, for rows that share no key with the logits."""
        if self._labels is None:
            return None
        sides = Sides(self._labels.picked, picked, scores=0)
        pairing = pair(sides, self._call.options.id, must_have_it=not self._logits.picked.keys)
        theirs = self._by_source[self._labels.given.source]
        return pairing._replace(then=theirs) if pairing.key else None

    def _check_the_order(self, partner: Taken, sides: Sides) -> None:
        """Doubt rows that pair in order, if others were joined or their index is shuffled."""
        role = partner.given.role
        if any(pairing.moves_rows for pairing in self._by_source.values()):
            stop(
                "unkeyed-rows",
                f"Another input has its rows in another order than {sides.left_name}, and "
                f"{sides.right_name} has no ids to show which it follows. Make it a column of one "
                f"of them, or it is taken in the order of {sides.left_name}.",
            )
        key = _shuffled_index(sides)
        if key and role is LABELS:
            other = _joined_on(key)
            self.alternatives.append(Alternative("labels-shuffled", IN_ORDER, other, rows=key.rows))
        elif key and sides.same_ids:  # no result could show it
            raise Question(
                f"The {key.name} of {sides.left_name} and of {sides.right_name} number the same "
                "rows in different orders.",
                [_joined_on(key), IN_ORDER],
            )


def _joined_on(key: Match) -> Edit:
    return Edit(f"the rows pair by their {key.name}", {"id": key.name.replace(", ", ",")})


def pair(sides: Sides, stated: str | None, *, must_have_it: bool) -> Pairing:
    """Return the pairing by the stated key, a shared key, the same ids, or else in order."""
    if stated == "none":
        return Pairing(Decision("rows", "paired in order, as --id says"))
    key = _stated_key(sides, stated, must_have_it) if stated else None
    key = key or _shared_key(sides) or _same_ids(sides)
    if key:
        return _joined(key, sides)
    _stop_at_moved_fractions(sides)
    _stop_at_a_disagreement(sides)
    _stop_at_other_ids(sides)
    return Pairing(replace(UNKEYED, is_plain=not sides.shared))


def _stated_key(sides: Sides, stated: str, must_have_it: bool) -> Match | None:
    """Return the key that --id names. One side may call it something else, or only number it."""
    pairs = []
    for word in stated.split(","):
        left, right = (_named(side, word) for side in (sides.logits, sides.partner))
        if left and right:
            pairs.append((left[0], right[0]))
            continue
        matches = list(sides.same_ids)
        if must_have_it:
            matches += _with_row_numbers(sides, left, right)
        others = [match for match in matches if {*left, *right} & {match.first, match.theirs}]
        if others:
            pairs.append(others[0].pairs[0])
        elif not must_have_it:
            return None
        else:
            side = sides.partner if left else sides.logits
            raise InputError(
                f"--id names {quoted(word)}, but {side.data.source} has no such column beside its "
                f"values. It has {listed(map(str, (*side.keys, *side.fractions))) or 'none'}."
            )
    key = Match(pairs)
    if not key.is_key and not key.is_aligned:
        raise _no_key_error(key, sides)
    return key


def _named(side: Picked, word: str) -> list[Column]:
    found = with_name([*side.keys, *side.fractions], word.strip())
    return found or [column for column in side.keys if str(column) == word]


def _with_row_numbers(sides: Sides, left: list[Column], right: list[Column]) -> list[Match]:
    """Return the matches of those columns that number the rows with the other side's rows."""
    if row_count(sides.logits.data.values) != row_count(sides.partner.data.values):
        return []
    found = []
    for column in (*left, *right):
        if not column.has_fractions and column.is_dense:
            numbers = Column.beside(str(column), np.sort(column.ids))
            found.append(Match([(column, numbers) if column in left else (numbers, column)]))
    return found


def _shuffled_index(sides: Sides) -> Match | None:
    """Return the join on row numbers that are shuffled on one side, and in order on the other."""
    left, right = (
        [column for column in side.keys if names.names_rows(column.title or column.key)]
        for side in (sides.logits, sides.partner)
    )
    matches = (*sides.same_ids, *_with_row_numbers(sides, left, right))
    return next((match for match in matches if not match.is_aligned), None)


def _shared_key(sides: Sides) -> Match | None:
    """Return the shared columns that, alone or together, name each row once."""
    shared = [m for m in sides.shared if m.is_named_id or not (m.is_aligned and m.first.counts_up)]
    keys = [match for match in shared if match.is_key]
    others = [key for key in keys if not np.array_equal(key.rows, keys[0].rows)]
    if others and not (keys[0].is_named_id and not any(key.is_named_id for key in others)):
        raise Question(
            f"{sides.left_name} and {sides.right_name} share the keys {keys[0].name} and "
            f"{others[0].name}, which pair the rows differently.",
            [_joined_on(key) for key in (keys[0], *others)],
        )
    if keys:
        return keys[0]
    if len(shared) < 2 or all(match.is_aligned for match in shared):
        return None
    pairs = [match.pairs[0] for match in shared]
    some = [each for size in (2, 3) for each in combinations(pairs[:MOST_KEY_COLUMNS], size)]
    return next((match for match in map(Match, (*some, pairs)) if match.is_key), None)


def _same_ids(sides: Sides) -> Match | None:
    """Return the columns that hold the same ids under other names. Ask if they could be ranks."""
    for key in sides.same_ids:
        both = key.pairs[0]
        is_same_length = len(key.first.ids) == len(key.theirs.ids)
        if is_same_length and any(column.is_index and column.counts_up for column in both):
            continue  # pandas writes such an index whether or not it means anything
        if key.is_aligned and key.first.counts_up:
            return None
        are_named_so = all(c.has_words or names.names_rows(c.title or "") for c in both)
        if key.is_dense and not key.is_aligned and not are_named_so:
            raise Question(
                f"The column {key.first} of {sides.left_name} and the column {key.theirs} of "
                f"{sides.right_name} both number the rows, in different orders.",
                [_joined_on(key), IN_ORDER],
            )
        return key
    return None


def _stop_at_moved_fractions(sides: Sides) -> None:
    """Stop if a shared column would be a key but for fractions or NaN, and its rows have moved."""
    left, right = (
        {c.key: c for c in (*side.keys, *side.fractions) if c.title and not c.has_words}
        for side in (sides.logits, sides.partner)
    )
    for own, theirs in ((column, right[key]) for key, column in left.items() if key in right):
        if (own.has_fractions or theirs.has_fractions) and _have_moved(own.numbers, theirs.numbers):
            match = Match([(own, theirs)])
            if not match.is_key:
                raise _no_key_error(match, sides)
            raise Question(
                f"The {match.name} of {sides.left_name} and of {sides.right_name} hold the same "
                "fractions in different orders.",
                [_joined_on(match), IN_ORDER],
            )


def _have_moved(left: core.Floats, right: core.Floats) -> bool:
    """Return whether nearly every row has its own value on both sides, and some in another row."""
    if np.array_equal(left, right, equal_nan=True):
        return False
    _, here, there = np.intersect1d(left, right, return_indices=True)
    rows = min(int((~np.isnan(side)).sum()) for side in (left, right))
    return len(here) >= max(3, 0.9 * rows) and int((here != there).sum()) > 1


def _stop_at_a_disagreement(sides: Sides) -> None:
    """Stop if what the inputs share shows that their rows differ, and no key pairs them."""
    differing = [match for match in sides.shared if not match.is_aligned]
    suspects = list(differing)
    if differing and len(sides.shared) > 1:
        suspects.append(Match([match.pairs[0] for match in sides.shared]))
    for match in suspects:
        is_like_ids = max(len(np.unique(side)) / len(side) for side in match.codes) >= 0.9
        is_text = len(match.pairs) == 1 and match.first.ids.dtype.kind == "O"
        if match.is_named_id or (is_like_ids and (is_text or (match.rows >= 0).mean() >= 0.5)):
            raise _no_key_error(match, sides)
    left, right = ([c for c in side if c.is_index] for side in (sides.left, sides.right))
    if left and len(left) == len(right) and not sides.shared:
        differing.append(Match(list(zip(left, right, strict=True))))
    for match in differing:
        if match.is_shuffle and not match.is_key:
            raise InputError(
                f"The {match.name} of {sides.left_name} and of {sides.right_name} hold the same "
                f"values in different orders, and nothing names each row once. {_ADVICE}"
            )


def _stop_at_other_ids(sides: Sides) -> None:
    """Ask if each side has ids of its own, which the other lacks."""
    unique = [m for m in sides.shared if len(m.first.ids) >= 10 and m.first.is_unique]
    differ = any(not match.is_aligned for match in unique)
    left, right = (
        [column for column in side if names.names_rows(column.key) and not column.counts_up]
        for side in (sides.left, sides.right)
    )
    if left and right and not sides.shared:
        differ = not any(Match([pair]).is_aligned for pair in product(left, right))
    if differ:
        raise Question(
            f"{sides.left_name} and {sides.right_name} have different ids, so they may not hold "
            "the same rows.",
            [IN_ORDER],
        )


def _joined(key: Match, sides: Sides) -> Pairing:
    on = f"on {key.name}"
    if key.first.key != key.theirs.key and not key.first.is_index:
        on += f" and {key.theirs}"
    if spare := len(key.theirs.ids) - len(key.first.ids):
        on += f"; {counted(spare, 'row')} left over"
    if not key.is_aligned:
        note("joined", f"Joining {sides.right_name} to {sides.left_name} {on}.")
    return Pairing(Decision("rows", f"joined {on}"), key)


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
