"""What the values of a table's columns show: families, sums of 1, and results among scores."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sce_cli.base import names
from sce_cli.maths import core
from sce_cli.sources.columns import GLANCE, Column
from sce_cli.sources.sheets import numbers_of

TELLING_ROWS = 5  # in fewer, a logit may be whole, or equal to a probability, by chance

_WORDS = "|".join(map(re.escape, sorted(names.SCORES, key=len, reverse=True)))
_with_prefix = re.compile(
    rf"\.?(?P<word>{_WORDS})(?:[-_.:/(\[]+|(?=\d+$))(?P<rest>.+?)[)\]]?"
).fullmatch
# Only the plainest words count at the end: credit_score and risk_score are features.
_with_suffix = re.compile(r"(?P<rest>.+?)[-_.](?P<word>logits?|proba?|probs|probability)").fullmatch
_is_numbered = re.compile(r"(class_?)?\d+").fullmatch
_SUMMARIES = ("max", "top", "true", "pred", "predicted", "label", "class", "correct", "target")


class Family(NamedTuple):
    """Columns that share a word for a score, as p_oak and p_elm do, or are numbered: c0, c1."""

    kind: str | None  # None: the word fits any
    columns: list[Column]


def kind_named(word: str) -> str | None:
    return next((kind for kind, words in names.OF_KIND.items() if word in words), None)


def families(columns: list[Column]) -> list[Family]:
    """Return the families of scores among these columns, or failing those the numbered ones."""
    by_word: dict[str, dict[Column, str]] = {}
    by_stem: dict[str, list[Column]] = {}
    for column in columns:
        by_prefix = None if column.key in names.SCORES else _with_prefix(column.key)
        for match in filter(None, (_with_suffix(column.key), by_prefix)):
            by_word.setdefault(match["word"], {})[column] = match["rest"]
        by_stem.setdefault(column.key.rstrip("0123456789"), []).append(column)
    found = [Family(kind_named(word), _members(rests)) for word, rests in by_word.items()]
    found = [family for family in found if len(family.columns) > 1]
    found = found or [Family(None, each) for each in by_stem.values() if len(numbers_of(each)) > 1]
    return [family for family in found if any(c.kind == "numbers" for c in family.columns)]


def _members(rests: dict[Column, str]) -> list[Column]:
    """Return the columns without those that sum up the others. `rests` follow the shared word."""
    numbered = [column for column, rest in rests.items() if _is_numbered(rest)]
    sure = numbered if len(numbered) > 1 else [c for c in rests if rests[c] not in _SUMMARIES]
    known = set(sure)
    return [c for c in rests if c in known or not sure or _is_like(c, sure, bool(numbered))]


def _is_like(column: Column, members: list[Column], are_numbered: bool) -> bool:
    """Return whether logit_bg holds scores as its family does, unlike logit_max or pred_class."""
    if not column.has_fractions or any(member.has_words for member in members):
        return False
    values, scores = column.numbers[:GLANCE, None], _rows(members)
    if len(members) > 1 and _is_among(values, np.c_[scores, _statistics(scores)], 1e-3):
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


def are_shares(columns: list[Column]) -> bool:
    return all(
        column.kind == "numbers" and column.numbers.min() >= 0 and column.numbers.max() <= 1
        for column in columns
    )


def stretches(columns: Iterable[Column]) -> list[list[Column]]:
    """Return the columns in groups of direct neighbours."""
    ordered = sorted(columns, key=lambda column: column.place)
    cuts = [at for at in range(1, len(ordered)) if ordered[at].place > ordered[at - 1].place + 1]
    return [ordered[start:stop] for start, stop in pairwise([0, *cuts, len(ordered)])]


def main_stretch(columns: list[Column]) -> list[Column]:
    return max(stretches(columns), key=len)


def _scales(kind: str | None) -> tuple[str, ...]:
    """Return the ways in which values of this kind could be shares of a whole."""
    if kind is None:
        return "probabilities", "log-probabilities", "percentages"
    return ("log-probabilities",) if kind == "log-probabilities" else ("probabilities",)


def _shares(column: Column, scale: str, rows: int | None = None) -> core.Floats:
    values: core.Floats = column.numbers[:rows]
    if scale == "log-probabilities":
        return np.exp(values)
    return values / 100 if scale == "percentages" else values


def _miss(columns: list[Column], scale: str, rows: int | None = None) -> float:
    sums = sum(_shares(column, scale, rows) for column in columns)
    return float(np.abs(sums - np.ones(1)).max())


def miss_of_one(
    columns: list[Column], kind: str | None = "probabilities", rows: int | None = None
) -> float:
    """Return by how much the worst row's sum misses 1."""
    if any(column.has_words for column in columns):
        return np.inf
    return min(_miss(columns, scale, rows) for scale in _scales(kind))


def sums_to_one(columns: list[Column], kind: str | None = "probabilities") -> bool:
    return all(miss_of_one(columns, kind, rows) <= core.SUM_TOLERANCE for rows in (GLANCE, None))


def longest_runs(columns: list[Column], kind: str | None) -> list[list[Column]]:
    """Return the longest stretches of neighbours that sum to 1 in every row, but for one-hot."""
    for scale in _scales(kind):
        if scale != _scales(kind)[0] and (not columns or len(columns[0].numbers) < TELLING_ROWS):
            break
        runs = [tuple(_trimmed(run, scale)) for run in _runs(columns, scale)]
        runs = [run for run in runs if scale == "percentages" or any(c.has_fractions for c in run)]
        if longest := max(map(len, runs), default=0):
            return [list(run) for run in dict.fromkeys(runs) if len(run) == longest]
    return []


def _runs(columns: list[Column], scale: str) -> list[list[Column]]:
    """Slide a window over the columns, as wide as the sum of 1 allows."""

    def fits(column: Column, total: core.Floats) -> bool:
        for rows in (GLANCE, None):
            shares = _shares(column, scale, rows)
            if not shares.min() >= -core.ROUNDING:
                return False
            if not (total[:rows] + shares).max() <= 1 + core.SUM_TOLERANCE:
                return False
        return True

    total = np.zeros(len(columns[0].numbers) if columns else 0)
    runs, stop, last_stop = [], 0, 0
    for start, column in enumerate(columns):
        stop = max(stop, start)
        while stop < len(columns) and fits(columns[stop], total):
            total += _shares(columns[stop], scale)
            stop += 1
        if stop - start > 1 and stop > last_stop and core.near_one(total).all():
            runs.append(columns[start:stop])
            last_stop = stop
        if stop > start:
            total -= _shares(column, scale)
    return runs


def _trimmed(run: list[Column], scale: str) -> list[Column]:
    """Return the run without a small neighbour, such as a learning rate, that spoils its sum."""
    while len(run) > 2 and (miss := _miss(run, scale)) > 1e-6:
        shorter = min(run[1:], run[:-1], key=lambda part: _miss(part, scale))
        if _miss(shorter, scale) > miss / 100:
            break
        run = shorter
    return run
