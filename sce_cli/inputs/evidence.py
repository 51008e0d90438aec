"""Evidence that columns are the classes: a family of names, or a run that sums to 1."""

import re
from typing import NamedTuple

import numpy as np

from sce_cli.base import names
from sce_cli.inputs.columns import Columns
from sce_cli.maths import core

_WORDS = "|".join(sorted(names.SCORES, key=len, reverse=True))
_with_prefix = re.compile(
    rf"\.?(?P<word>{_WORDS})(?:[-_.:/(\[]+|(?=\d+$))(?P<rest>.+?)[)\]]?"
).fullmatch
# Only the plainest words count at the end: credit_score and risk_score are features.
_with_suffix = re.compile(r"(?P<rest>.+?)[-_.](?P<word>logits?|proba?|probs|probability)").fullmatch
_SUMMARIES = ("max", "top", "true", "pred", "predicted", "label", "class", "correct", "target")


class Family(NamedTuple):
    word: str
    kind: str | None  # None: the word fits any
    columns: list[int]


def kind_named(word: str) -> str | None:
    return next((kind for kind, words in names.OF_KIND.items() if word in words), None)


def member_name(name: str) -> str:
    """oak, for p_oak or oak_logit."""
    match = _with_prefix(names.key(name)) or _with_suffix(names.key(name))
    return match["rest"] if match else names.key(name)


def families(table: Columns, candidates: list[int]) -> list[Family]:
    """Columns that share a word for a score, such as logit_0 and logit_1, or p_oak and p_elm."""
    groups: dict[str, dict[int, str]] = {}
    for column in candidates:
        key = table.key(column)
        for match in filter(
            None, (_with_suffix(key), None if key in names.SCORES else _with_prefix(key))
        ):
            groups.setdefault(match["word"], {})[column] = match["rest"]
    found = []
    for word, members in groups.items():
        numbered = [
            column for column, rest in members.items() if re.fullmatch(r"(class_?)?\d+", rest)
        ]
        columns = numbered if numbered[1:] else _without_summaries(table, members)
        if columns[1:] and any(table.kind(column) == "numbers" for column in columns):
            found.append(Family(word, kind_named(word), columns))
    return found


def _without_summaries(table: Columns, members: dict[int, str]) -> list[int]:
    """p_max repeats another member in every row, and pred_class holds no scores."""
    plain = [c for c, rest in members.items() if rest not in _SUMMARIES]

    def is_summary(column: int) -> bool:
        if column in plain or not plain:
            return False
        if table.kind(column) != "numbers" or table.is_whole(column):
            return True
        equal = (np.isclose(table.numbers(c), table.numbers(column), atol=1e-3) for c in plain)
        return bool(plain[1:] and np.logical_or.reduce(list(equal)).all())

    return [column for column in members if not is_summary(column)]


def _shares(table: Columns, column: int, are_logs: bool) -> core.Floats:
    return np.exp(table.numbers(column)) if are_logs else table.numbers(column)


def miss_of_one(table: Columns, columns: list[int], are_logs: bool) -> float:
    """By how much the worst row's sum misses 1."""
    return float(np.abs(sum(_shares(table, c, are_logs) for c in columns) - np.ones(1)).max())


def longest_runs(table: Columns, candidates: list[int], are_logs: bool) -> list[list[int]]:
    """Stretches of neighbours in [0, 1], not all whole, that sum to 1 in every row."""

    def fits(column: int, total: core.Floats) -> bool:
        for part in (slice(100), slice(None)):  # most columns fail early
            shares = (
                np.exp(table.numbers(column)[part]) if are_logs else table.numbers(column)[part]
            )
            if not (
                shares.min() >= -core.ROUNDING
                and (total[part] + shares).max() <= 1 + core.SUM_TOLERANCE
            ):
                return False
        return True

    runs, total, stop = list[range](), np.zeros(table.rows), 0
    for start, column in enumerate(candidates):
        stop = max(stop, start)
        while stop < len(candidates) and fits(candidates[stop], total):
            total += _shares(table, candidates[stop], are_logs)
            stop += 1
        is_new = not runs or runs[-1].stop < stop
        if stop - start > 1 and is_new and core.near_one(total).all():
            runs.append(range(start, stop))
        if stop > start:
            total -= _shares(table, column, are_logs)
    found = [_trimmed(table, candidates[run.start : run.stop], are_logs) for run in runs]
    found = [run for run in found if not all(map(table.is_whole, run))]
    longest = max(map(len, found), default=0)
    return [list(run) for run in dict.fromkeys(tuple(run) for run in found if len(run) == longest)]


def _trimmed(table: Columns, run: list[int], are_logs: bool) -> list[int]:
    """A small neighbour, such as a learning rate, fits the tolerance but spoils an exact sum."""
    while len(run) > 2 and (miss := miss_of_one(table, run, are_logs)) > 1e-6:
        shorter = min(run[1:], run[:-1], key=lambda part: miss_of_one(table, part, are_logs))
        if miss_of_one(table, shorter, are_logs) > miss / 100:
            break
        run = shorter
    return run
