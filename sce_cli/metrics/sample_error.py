"""The standard error of a mean loss, with the samples as independent, not their positions."""

import math
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Box, WritableArray
from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import scratch
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.rows import Statistic
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.problem import Problem


class RatioSums(NamedTuple):
    """Sums over samples with the sum s and the divisor d, about their own ratio r = Σs / Σd.

    Raw sums of squares would cancel.
    """

    samples: int = 0
    total: float = 0.0  # Σs
    divisor: float = 0.0  # Σd
    squares: float = 0.0  # Σ(s - rd)²
    products: float = 0.0  # Σd(s - rd)
    divisor_squares: float = 0.0  # Σd²

    @classmethod
    def of(cls, sums: core.Floats, divisors: core.Floats) -> "RatioSums":
        if not divisors.all():
            sums, divisors = sums[divisors > 0], divisors[divisors > 0]
        total, divisor = float(sums.sum()), float(divisors.sum())
        gaps = sums - share(total, divisor) * divisors
        pairs = ((gaps, gaps), (divisors, gaps), (divisors, divisors))
        return cls(len(sums), total, divisor, *(float(np.einsum("i,i", *pair)) for pair in pairs))

    def merged(self, other: "RatioSums") -> "RatioSums":
        total, divisor, squares, products = (
            self.total + other.total,
            self.divisor + other.divisor,
            0.0,
            0.0,
        )
        for part in (part for part in (self, other) if part.samples):
            gap = part.total / part.divisor - total / divisor
            squares += part.squares + gap * (2 * part.products + gap * part.divisor_squares)
            products += part.products + gap * part.divisor_squares
        spread = self.divisor_squares + other.divisor_squares
        return RatioSums(self.samples + other.samples, total, divisor, squares, products, spread)


class SampleError(Metric):
    """A sample of many positions may span blocks, so its sums wait for the end of its file."""

    def __init__(self, statistic: Statistic) -> None:
        self.statistic, self._divisor, self._done = statistic, Divisor(), RatioSums()
        self._waiting: list[WritableArray] = []

    def begin(self, problem: Problem) -> None:
        self._finish_the_file()
        self._divisor.begin(problem)
        if problem.layout.samples < problem.size or problem.layout.starts is not None:
            self._waiting = [scratch((problem.layout.samples,)) for _ in range(2)]

    def measure(self, block: Block) -> RatioSums | tuple[Box, core.Floats, core.Floats]:
        if (shares := self._divisor.shares(block)) is None:
            return RatioSums()
        nats = self.statistic.nats(block)
        if not self._waiting:
            return RatioSums.of(nats, shares.astype(np.float64))
        return (block.samples,), block.sample_sums(nats), block.sample_sums(shares)

    def add(self, part: RatioSums | tuple[Box, core.Floats, core.Floats]) -> None:
        if isinstance(part, RatioSums):
            self._done = self._done.merged(part)
        else:
            for waiting, sums in zip(self._waiting, part[1:], strict=True):
                waiting[part[0]] += sums

    def _finish_the_file(self) -> None:
        if self._waiting:
            for box, sums in pieces(self._waiting[0]):
                self.add(RatioSums.of(sums, self._waiting[1][box]))
        self._waiting = []

    def result(self) -> tuple[float, int]:
        """Return the error in the loss's unit, and the number of samples that it rests on."""
        self._finish_the_file()
        count, _, divisor, squares, *_ = self._done
        variance = share(count * squares, count - 1) if count else math.nan
        settings = self._divisor.settings
        scale = abs(settings.loss_weight) / settings.nats_per_unit
        return scale * share(math.sqrt(abs(variance)), divisor), count
