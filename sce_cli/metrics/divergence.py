"""The metrics of `sce compare`: how far the logits B are from the logits A."""

from typing import NamedTuple

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.quantiles import Quantiles, buckets_of
from sce_cli.metrics.sums import Spread, Sum

SAMPLED_VALUES = 2**19


class _Part(NamedTuple):
    kl: Spread
    buckets: core.Ints
    agreements: int
    extremes: core.Floats


class Divergence(Metric):
    """`extremes` holds the largest KL, and differences of probabilities and of stored values."""

    def __init__(self) -> None:
        self.kl, self.total, self.quantiles = Spread(), Sum(), Quantiles()
        self.agreements, self.extremes = 0, np.zeros(3)

    def measure(self, block: Block) -> _Part:
        a, b, targets = block.scores, block.other.scores, block.targets
        kl, probability_gaps, value_gaps = block.divergences
        if a.logits is not a.stored or b.logits is not b.stored:
            gaps = np.where(a.values == b.values, 0.0, np.abs(a.values - b.values))
            value_gaps = targets.masked(gaps.max(axis=1))
        agreements = int(np.count_nonzero((a.predictions == b.predictions) & block.scored))
        extremes = np.array([kl.max(), probability_gaps.max(), value_gaps.max()])
        scored = targets.only_scored(kl)
        return _Part(Spread.of(scored), buckets_of(scored), agreements, extremes)

    def add(self, part: _Part) -> None:
        self.kl = self.kl.merged(part.kl)
        self.total.add(part.kl.total)
        self.quantiles.add(part.buckets)
        self.agreements += part.agreements
        self.extremes = np.maximum(self.extremes, part.extremes)


class PairedLosses(Metric):
    """Both models against the labels. `counts` is A's hits, B's hits, and the hits of both."""

    def __init__(self) -> None:
        self.a, self.b, self.difference = Sum(), Sum(), Spread()
        self.counts = np.zeros(3, np.int64)

    def measure(self, block: Block) -> tuple[float, float, Spread, list[int]]:
        a, b = block.losses, block.other.losses
        hits = (block.hits, block.other.hits, block.hits & block.other.hits)
        difference = Spread.of(block.targets.only_scored(b - a))
        return float(a.sum()), float(b.sum()), difference, [int(np.count_nonzero(h)) for h in hits]

    def add(self, part: tuple[float, float, Spread, list[int]]) -> None:
        self.a.add(part[0])
        self.b.add(part[1])
        self.difference = self.difference.merged(part[2])
        self.counts += part[3]


class FirstRows(Metric):
    """The first scored positions of both inputs, as logits, to look for a port's usual slips in."""

    def __init__(self) -> None:
        self._parts: list[tuple[core.Floats, core.Floats]] = []
        self._room = SAMPLED_VALUES

    def measure(self, block: Block) -> tuple[core.Floats, core.Floats] | None:
        if self._room <= 0:
            return None
        a, b = (core.as_rows(each.scores.logits, 1) for each in (block, block.other))
        return block.targets.only_scored(a), block.targets.only_scored(b)

    def add(self, part: tuple[core.Floats, core.Floats] | None) -> None:
        if part and self._room > 0:
            self._parts.append(part)
            self._room -= part[0].size

    def rows(self) -> tuple[core.Floats, core.Floats]:
        a, b = (np.concatenate(side) for side in zip(*self._parts, strict=True))
        return a, b
