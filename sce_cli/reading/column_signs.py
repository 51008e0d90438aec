"""What a table's columns show: a family of names, a sum of 1, or a result of the others."""

import re
from typing import NamedTuple

import numpy as np

from sce_cli.base import names
from sce_cli.formats.columns import GLANCE, Column
from sce_cli.formats.sheets import numbers_of
from sce_cli.maths import core

_WORDS = "|".join(map(re.escape, sorted(names.SCORES, key=len, reverse=True)))
_WITH_PREFIX = rf"\.?(?P<word>{_WORDS})(?:[-_.:/(\[]+|(?=\d+$))(?P<rest>.+?)[)\]]?"
# Only the plainest words count at the end: credit_score and risk_score are features.
_WITH_SUFFIX = r"(?P<rest>.+?)[-_.](?P<word>logits?|proba?|probs|probability)"
_NUMBERED_CLASS = r"(c|class)?[_ .]?\d+"
_PRINTED_DIGITS = 0.006  # by which a result may differ from its exact value


class Family(NamedTuple):
    """Columns that share a word for a score, as p_oak and p_elm do, or number classes: c0, c1."""

    word: str
    columns: list[Column]
    with_summaries: list[Column]


def families(columns: list[Column]) -> list[Family]:
    """Return the families. A column such as logit_max shows one, but may be no class of it."""
    by_word: dict[str, list[Column]] = {}
    summaries: set[Column] = set()
    for column in columns:
        match = re.fullmatch(_WITH_SUFFIX, column.key) or re.fullmatch(_WITH_PREFIX, column.key)
        if match and column.key not in names.SCORES:
            by_word.setdefault(match["word"], []).append(column)
            summaries |= {column} if match["rest"] in names.SUMMARIES else set()
    found = [
        Family(word, [column for column in members if column not in summaries], members)
        for word, members in by_word.items()
        if len(members) > 1
    ]
    numbered = [column for column in columns if re.fullmatch(_NUMBERED_CLASS, column.key)]
    if len(numbers_of(numbered)) > 1:
        found.append(Family("class", numbered, numbered))
    return [family for family in found if family.columns]


def is_a_share(column: Column) -> bool:
    return column.kind == "numbers" and column.numbers.min() >= 0 and column.numbers.max() <= 1


def is_constant(column: Column) -> bool:
    values = column.numbers
    return bool(values[0] == values[-1] and (values == values[0]).all())


def is_top_confidence(column: Column, beside: list[Column]) -> bool:
    """Return whether a column may hold the probability of whichever class the model chose."""
    if not is_a_share(column) or column.numbers.min() < 0.5:
        return False
    return column.key in names.CONFIDENCES or any(map(_could_be_predicted_labels, beside))


def _could_be_predicted_labels(column: Column) -> bool:
    if column.has_fractions or column.kind == "lists":
        return False
    return column.distinct == 2 or (names.is_prediction(column.key) and column.distinct > 1)


def results_among(doubtful: list[Column], logits: list[Column]) -> list[Column]:
    """Return the columns that hold a probability, a loss or a summary of these logits."""
    if len(logits) < 2:
        return []
    likely = _results_in(doubtful, logits, slice(GLANCE))
    return _results_in(likely, logits, slice(None))


def _results_in(doubtful: list[Column], logits: list[Column], rows: slice) -> list[Column]:
    if not doubtful:
        return []
    scores = np.array([column.numbers[rows] for column in logits]).T
    log_sums = np.logaddexp.reduce(scores, axis=1, keepdims=True)
    logs = scores - log_sums
    entropy = core.cross_entropy(logs, np.exp(logs))[:, None]
    ways = (np.exp(logs), -logs, entropy, scores.max(axis=1, keepdims=True), log_sums)

    def is_a_result(column: Column) -> bool:
        values = column.numbers[rows, None]
        matches = (np.isclose(values, way, _PRINTED_DIGITS, _PRINTED_DIGITS) for way in ways)
        return any(match.any(axis=1).all() for match in matches)

    return list(filter(is_a_result, doubtful))


def sum_to_one(columns: list[Column]) -> bool:
    if any(column.kind != "numbers" for column in columns):
        return False
    return bool(core.near_one(sum((column.numbers for column in columns), np.zeros(1))).all())


def runs_that_sum_to_one(columns: list[Column], *, are_logs: bool = False) -> list[list[Column]]:
    """Return the longest stretches of neighbours that are a distribution in every row."""

    def shares(column: Column, rows: int | None = None) -> core.Floats:
        values: core.Floats = column.numbers[:rows]
        return np.exp(values) if are_logs else values

    def can_be_added(column: Column, rows: int | None) -> bool:
        own = shares(column, rows)
        stays_within_1 = (total[:rows] + own).max() <= 1 + core.SUM_TOLERANCE
        return bool(own.min() >= -core.ROUNDING and stays_within_1)

    def miss(run: list[Column]) -> float:
        return float(np.abs(sum(map(shares, run)) - np.ones(1)).max())

    def trimmed(run: list[Column]) -> list[Column]:
        """Drop a small neighbour, such as a learning rate, without which the sum is far better."""
        while len(run) > 2 and (own := miss(run)) > 1e-6:
            shorter = min(run[1:], run[:-1], key=miss)
            if miss(shorter) > own / 100:
                break
            run = shorter
        return run

    # A window slides over the columns, as wide as the sum of 1 allows.
    total = np.zeros(len(columns[0].numbers) if columns else 0)
    runs, stop, last_stop = [], 0, 0
    for start, column in enumerate(columns):
        stop = max(stop, start)
        while stop < len(columns) and all(can_be_added(columns[stop], n) for n in (GLANCE, None)):
            total += shares(columns[stop])
            stop += 1
        if stop - start > 1 and stop > last_stop and core.near_one(total).all():
            runs.append(tuple(trimmed(columns[start:stop])))
            last_stop = stop
        if stop > start:
            total -= shares(column)
    runs = [run for run in runs if any(c.has_fractions for c in run)]  # the rest are one-hot
    longest = max(map(len, runs), default=0)
    return [list(run) for run in dict.fromkeys(runs) if len(run) == longest]
