"""What the scored values show of their kind, as counts that add up over blocks and files."""

from operator import add
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.boxes import replaced
from sce_cli.engine.block import Block
from sce_cli.engine.scores import slab_of
from sce_cli.maths import core

_GLANCED_ROWS, _GLANCED_CLASSES = 32, 16


class Signs(NamedTuple):
    """Counts of positions, and the range of their values."""

    scored: int = 0
    telling: int = 0  # not all 0, which fits every kind
    inside: int = 0  # within [0, 1]
    distributions: int = 0  # that sum to 1 as well
    percentages: int = 0
    log_distributions: int = 0
    blocks_with_fractions: int = 0  # between 0 and 1
    plain: int = 0  # that a glance has shown to be logits
    low: float = np.inf
    high: float = -np.inf

    def merged(self, other: "Signs") -> "Signs":
        counts = map(add, self[:-2], other[:-2])
        return Signs._make((*counts, min(self.low, other.low), max(self.high, other.high)))

    @property
    def are_plain(self) -> bool:
        return 2 * self.plain > self.scored

    def mostly(self, count: int) -> bool:
        """Return whether so many are most positions. The pass then stops at any other."""
        return count > 0.75 * self.telling


def signs_of(block: Block, *, spares_reads: bool) -> Signs:
    count = block.targets.count
    if not count:
        return Signs()
    if block.scores.kind == "logits" and (
        plain := _of_plain_logits(block, spares_reads=spares_reads)
    ):
        return plain
    if block.settings.binary:
        return _of_single_values(block.targets.only_scored(block.scores.stored[:, 1].ravel()))
    rows = block.targets.only_scored(block.scores.values)
    sums = block.targets.only_scored(block.scores.sums)
    if np.isnan(sums.min()):  # the pass names such a row
        rows, sums = rows[~np.isnan(sums)], sums[~np.isnan(sums)]
    if not len(rows):
        return Signs(count)
    is_whole = len(rows) == len(block.scored)
    low, high = block.scores.extent if is_whole else (float(rows.min()), float(rows.max()))
    return _of_rows(rows, sums, low, high)._replace(scored=count)


def _of_plain_logits(block: Block, *, spares_reads: bool) -> Signs | None:
    """Return the signs at a glance, if many rows from all over the block are no distributions.

    That spares a large input a second look at each value. It cannot change a number: values that
    leave [0, 1] anywhere are logits, or an error.
    """
    problem, count, size = block.unwindowed, block.targets.count, len(block.scored)
    if problem.logits.dtype.kind != "f":
        return None
    if spares_reads:  # the classes may lie far apart in their file
        classes = slice(0, min(_GLANCED_CLASSES, problem.layout.classes))
        box = replaced(problem.with_classes(block.box), problem.layout.axis, classes)
        slab = slab_of(problem.logits[box], problem.layout.axis, block.plan)
    else:
        slab = block.scores.stored
    rows = np.arange(0, size, 1 + size // _GLANCED_ROWS)
    rows = rows[block.scored[rows]] if count < size else rows
    if not len(rows):
        return None
    values = core.rows_of_slab(slab[:, :_GLANCED_CLASSES], rows)
    lows, high = values.min(axis=1), float(values.max())
    low = float(lows.min())
    are_none = lows < -core.ROUNDING
    if low > 1 and not block.settings.binary and not spares_reads:  # nor percentages
        are_none = np.abs(core.rows_of_slab(slab, rows).sum(axis=1) - 100) > 25
    needs_a_positive = problem.labels is None or block.settings.binary
    if 3 * np.count_nonzero(are_none) > len(rows) and (high > 0 or not needs_a_positive):
        return Signs(count, count, plain=count, low=low, high=high)
    return None


def _of_single_values(values: core.Floats) -> Signs:
    values = values[~np.isnan(values)] if np.isnan(values.min()) else values
    low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    inside = (
        len(values) if _are_inside(low, high) else np.count_nonzero(_are_inside(values, values))
    )
    return Signs(len(values), int(np.count_nonzero(values)), int(inside), low=low, high=high)


def _of_rows(rows: core.Floats, sums: core.Floats, low: float, high: float) -> Signs:
    # Each class may have been rounded to two decimals.
    tolerance = min(0.25, max(core.SUM_TOLERANCE, 0.005 * rows.shape[1]))

    def count_near_one(totals: core.Floats) -> int:
        return int(np.count_nonzero(np.abs(totals - 1) <= tolerance))

    if _are_inside(low, high):
        has_fractions = any(((part > 0) & (part < 1)).any() for part in (rows[:1], rows))
        counts = len(rows), count_near_one(sums), 0, 0, has_fractions
        return Signs(len(rows), int(np.count_nonzero(sums)), *counts, low=low, high=high)
    lows, highs = rows.min(axis=1), rows.max(axis=1)
    inside = _are_inside(lows, highs)
    return Signs(
        scored=len(rows),
        telling=int(np.count_nonzero((lows != 0) | (highs != 0))),
        inside=int(np.count_nonzero(inside)),
        distributions=count_near_one(sums[inside]),
        percentages=count_near_one(sums[lows >= 0] / 100),
        log_distributions=count_near_one(np.exp(rows).sum(axis=1)) if -20 < high <= 0 else 0,
        blocks_with_fractions=1,
        low=low,
        high=high,
    )


def _are_inside(low: core.Floats | float, high: core.Floats | float) -> core.Bools:
    return np.asarray((low >= -core.ROUNDING) & (high <= 1 + core.ROUNDING))
