"""What the scored values show of their kind, as counts that add up over blocks and files."""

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
    low: float = np.inf
    high: float = -np.inf

    def merged(self, other: "Signs") -> "Signs":
        counts = (own + theirs for own, theirs in zip(self[:-2], other[:-2], strict=True))
        return Signs(*counts, min(self.low, other.low), max(self.high, other.high))  # type: ignore

    def mostly(self, count: int) -> bool:
        """Return whether so many are most positions. The pass then stops at any other."""
        return count > 0.75 * self.telling


def signs_of(block: Block) -> Signs:
    count = block.targets.count
    if not count:
        return Signs()
    if block.scores.kind == "logits" and (plain := _of_plain_logits(block)):
        return plain
    if block.settings.binary:
        return _of_single_values(block.targets.only_scored(block.scores.stored[:, 1].ravel()))
    rows = block.targets.only_scored(block.scores.values)
    sums = block.targets.only_scored(block.scores.sums)
    if np.isnan(sums.min()):  # the pass names such a row
        rows, sums = rows[~np.isnan(sums)], sums[~np.isnan(sums)]
    return _of_rows(rows, sums)._replace(scored=count) if len(rows) else Signs(count)


def _of_plain_logits(block: Block) -> Signs | None:
    """Return the signs at a glance, if many rows from all over the block have a negative value.

    That spares a large input a second look at each value. It cannot change a number: values that
    are negative anywhere are logits, or an error.
    """
    scores, problem, count = block.scores, block.problem, block.targets.count
    slab = None if block.summary else scores.stored
    if slab is None:  # whose classes lie far apart in their file
        classes = slice(0, min(_GLANCED_CLASSES, problem.layout.classes))
        box = replaced(problem.with_classes(block.box), problem.layout.axis, classes)
        slab = slab_of(block.unwindowed.logits[box], problem.layout.axis, block.plan)
    rows = np.arange(0, len(block.scored), 1 + len(block.scored) // _GLANCED_ROWS)
    rows = rows[block.scored[rows]] if count < len(block.scored) else rows
    values = core.rows_of_slab(slab[:, :_GLANCED_CLASSES], rows)
    lows = values.min(axis=1)
    if 3 * np.count_nonzero(lows < -core.ROUNDING) <= len(rows) or problem.logits.dtype.kind != "f":
        return None
    high = float(values.max())
    needs_both_signs = problem.labels is None or block.settings.binary
    if needs_both_signs and not high > 0:
        return None
    return Signs(count, count, low=float(np.nanmin(lows)), high=high)


def _of_single_values(values: core.Floats) -> Signs:
    values = values[~np.isnan(values)] if np.isnan(values.min()) else values
    low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    inside = (
        len(values) if _are_inside(low, high) else np.count_nonzero(_are_inside(values, values))
    )
    return Signs(len(values), int(np.count_nonzero(values)), int(inside), low=low, high=high)


def _of_rows(rows: core.Floats, sums: core.Floats) -> Signs:
    low, high = float(rows.min()), float(rows.max())
    # Each class may have been rounded to two decimals.
    tolerance = min(0.25, max(core.SUM_TOLERANCE, 0.005 * rows.shape[1]))

    def count_near_one(totals: core.Floats) -> int:
        return int(np.count_nonzero(np.abs(totals - 1) <= tolerance))

    if _are_inside(low, high):
        has_fractions = any(((part > 0) & (part < 1)).any() for part in (rows[:1], rows))
        counts = len(rows), count_near_one(sums), 0, 0, has_fractions
        return Signs(len(rows), int(np.count_nonzero(sums)), *counts, low, high)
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
