"""What the values of a table's columns show: families, sums of 1, and results among scores."""

import re
from typing import NamedTuple

import numpy as np

from sce_cli.base import names
from sce_cli.inputs.columns import GLANCE, Column
from sce_cli.maths import core

_WORDS = "|".join(sorted(names.SCORES, key=len, reverse=True))
_with_prefix = re.compile(
    rf"\.?(?P<word>{_WORDS})(?:[-_.:/(\[]+|(?=\d+$))(?P<rest>.+?)[)\]]?"
).fullmatch
# Only the plainest words count at the end: credit_score and risk_score are features.
_with_suffix = re.compile(r"(?P<rest>.+?)[-_.](?P<word>logits?|proba?|probs|probability)").fullmatch
_is_numbered = re.compile(r"(class_?)?\d+").fullmatch
_SUMMARIES = ("max", "top", "true", "pred", "predicted", "label", "class", "correct", "target")


class Family(NamedTuple):
    """Columns that share a word for a score, such as logit_0 and logit_1, or p_oak and p_elm."""

    kind: str | None  # None: the word fits any
    columns: list[Column]
    is_numbered: bool


def kind_named(word: str) -> str | None:
    return next((kind for kind, words in names.OF_KIND.items() if word in words), None)


def families(columns: list[Column]) -> list[Family]:
    """Return the families among these columns, each without the members that sum up the rest."""
    groups: dict[str, dict[Column, str]] = {}
    for column in columns:
        by_prefix = None if column.key in names.SCORES else _with_prefix(column.key)
        for match in filter(None, (_with_suffix(column.key), by_prefix)):
            groups.setdefault(match["word"], {})[column] = match["rest"]
    found = []
    for word, members in groups.items():
        numbered = [column for column, rest in members.items() if _is_numbered(rest)]
        sure = numbered if numbered[1:] else [c for c in members if members[c] not in _SUMMARIES]
        known = set(sure)
        kept = [c for c in members if c in known or not sure or _is_like(c, sure, bool(numbered))]
        if kept[1:] and any(column.kind == "numbers" for column in kept):
            found.append(Family(kind_named(word), kept, len(numbered) == len(kept)))
    return found


def _is_like(column: Column, members: list[Column], are_numbered: bool) -> bool:
    """Return whether logit_bg holds scores as its family does, unlike logit_max or pred_class."""
    if not column.has_fractions or any(member.has_words for member in members):
        return False
    values, scores = column.numbers[:GLANCE, None], _rows(members)
    if members[1:] and _is_among(values, np.c_[scores, _statistics(scores)], 1e-3):
        return False
    is_one_sided = values.min() >= 0 and (scores >= 0).mean() ** len(values) < 0.01
    return not are_numbered or not (is_one_sided or (len(values) > 1 and not np.ptp(values)))


def _rows(columns: list[Column]) -> core.Floats:
    return np.array([column.numbers[:GLANCE] for column in columns]).T


def _statistics(scores: core.Floats) -> core.Floats:
    """Return each row's mean, sum, logsumexp, and the margin between its top two."""
    top = np.sort(scores, axis=1)[:, -2:]
    return np.column_stack(
        [scores.mean(1), scores.sum(1), np.logaddexp.reduce(scores, 1), np.diff(top)]
    )


def _is_among(values: core.Floats, options: core.Floats, tolerance: float) -> bool:
    """Return whether each row's value is one of that row's options, up to printed digits."""
    return bool(np.isclose(values, options, tolerance, tolerance).any(axis=1).all())


def follows_from(column: Column, scores: list[Column], kind: str) -> bool:
    """Return whether the column holds a probability, a loss or the entropy of these scores."""
    logs = np.log(_rows(scores)) if kind == "probabilities" else _rows(scores)
    if kind == "logits":
        logs = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)
    entropy = core.cross_entropy(logs, np.exp(logs))[:, None]
    values = column.numbers[:GLANCE, None]
    return any(_is_among(values, options, 0.006) for options in (np.exp(logs), -logs, entropy))


def _shares(column: Column, are_logs: bool, rows: int | None = None) -> core.Floats:
    return np.exp(column.numbers[:rows]) if are_logs else column.numbers[:rows]


def miss_of_one(columns: list[Column], are_logs: bool = False) -> float:
    """Return by how much the worst row's sum misses 1."""
    if any(column.has_words for column in columns):
        return np.inf
    return float(np.abs(sum(_shares(column, are_logs) for column in columns) - np.ones(1)).max())


def longest_runs(columns: list[Column], are_logs: bool) -> list[list[Column]]:
    """Return the longest stretches of neighbours, not all whole, that sum to 1 in every row."""

    def fits(column: Column, total: core.Floats) -> bool:
        return all(
            (shares := _shares(column, are_logs, rows)).min() >= -core.ROUNDING
            and (total[:rows] + shares).max() <= 1 + core.SUM_TOLERANCE
            for rows in (GLANCE, None)
        )

    runs, total, stop = list[range](), np.zeros(len(columns[0].numbers) if columns else 0), 0
    for start, column in enumerate(columns):
        stop = max(stop, start)
        while stop < len(columns) and fits(columns[stop], total):
            total += _shares(columns[stop], are_logs)
            stop += 1
        is_new = not runs or runs[-1].stop < stop
        if stop - start > 1 and is_new and core.near_one(total).all():
            runs.append(range(start, stop))
        if stop > start:
            total -= _shares(column, are_logs)
    found = [_trimmed(columns[run.start : run.stop], are_logs) for run in runs]
    found = [run for run in found if not all(column.is_whole for column in run)]
    longest = max(map(len, found), default=0)
    return [list(run) for run in dict.fromkeys(tuple(run) for run in found if len(run) == longest)]


def _trimmed(run: list[Column], are_logs: bool) -> list[Column]:
    """Return the run without a small neighbour, such as a learning rate, that spoils its sum."""
    while len(run) > 2 and (miss := miss_of_one(run, are_logs)) > 1e-6:
        shorter = min(run[1:], run[:-1], key=lambda part: miss_of_one(part, are_logs))
        if miss_of_one(shorter, are_logs) > miss / 100:
            break
        run = shorter
    return run
