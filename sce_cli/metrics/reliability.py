"""The metrics of `sce calibrate`: confidence against accuracy, and the loss's slope by 1/T."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core, kernel
from sce_cli.metrics.sums import share


@dataclass(frozen=True)
class Bin:
    """The positions whose confidence lies in (low, high]."""

    low: float
    high: float
    count: int
    confidence: float
    accuracy: float

    def interval(self) -> tuple[float, float]:
        """Return Wilson's 95% interval for the accuracy."""
        pull = 1.96**2 / self.count
        centre = (self.accuracy + pull / 2) / (1 + pull)
        half = math.sqrt(pull * self.accuracy * (1 - self.accuracy) + pull**2 / 4) / (1 + pull)
        return max(0.0, centre - half), min(1.0, centre + half)


class Reliability(Metric):
    """Bins the top class's probability, or that of one class, against how often it is right."""

    def __init__(self, bins: int, of_class: int | None = None) -> None:
        self.of_class = of_class
        # For one class, scikit-learn's own edges: its last digits decide the bin of a p of 0.7.
        self.edges = np.arange(bins + 1) / bins if of_class is None else np.linspace(0, 1, bins + 1)
        self._sums = np.zeros((3, bins))  # of positions, confidence and hits

    def measure(self, block: Block) -> core.Floats:
        scored, count = block.targets.only_scored, len(self.edges) - 1
        if self.of_class is None:
            confidence, hits = scored(block.scores.confidence), scored(block.hits)
            # Multiplying finds the bin or the one above it; the edges themselves then decide.
            bins = np.minimum((confidence * count).astype(np.intp), count - 1)
            bins -= (confidence <= self.edges[bins]) & (bins > 0)
        else:
            chosen = np.full(len(block.scored), self.of_class)
            confidence = scored(block.scores.probabilities_of(chosen))
            hits, bins = (
                scored(block.targets.labels == chosen),
                self.edges[1:-1].searchsorted(confidence),
            )
        misses, right = np.bincount(2 * bins + hits, minlength=2 * count).reshape(count, 2).T
        return np.array([misses + right, np.bincount(bins, confidence, count), right])

    def add(self, part: core.Floats) -> None:
        self._sums += part

    def bins(self) -> tuple[Bin, ...]:
        rows = zip(self.edges.tolist(), self.edges[1:].tolist(), *self._sums.tolist(), strict=False)
        return tuple(
            Bin(low, high, int(n), share(c, n), share(h, n)) for low, high, n, c, h in rows
        )

    def _mean(self, sums: core.Floats) -> float:
        return share(math.fsum(sums), self._sums[0].sum().item())

    @property
    def confidence(self) -> float:
        return self._mean(self._sums[1])

    @property
    def accuracy(self) -> float:
        return self._mean(self._sums[2])

    @property
    def ece(self) -> float:
        return self._mean(np.abs(self._sums[1] - self._sums[2]))


class Residuals(Metric):
    """For each class, the sums over positions of p - onehot and of its square, and its labels."""

    def __init__(self, classes: int) -> None:
        self.sums, self.squares, self.labels = np.zeros((3, classes))

    def measure(self, block: Block) -> tuple[core.Floats, core.Floats, core.Ints]:
        scores, labels = block.scores, block.targets.labels
        if scores.takes_softmax:
            errors = scores.exponentials / (1 + scores.softmax.rest[:, None])
        else:
            errors = scores.probabilities.copy("K")
        core.put(errors, labels, core.pick(errors, labels) - 1)
        if block.targets.count < len(errors):
            errors[~block.scored] = 0
        counts = np.bincount(block.targets.only_scored(labels), minlength=len(self.labels))
        return np.einsum("pc->c", errors), np.einsum("pc,pc->c", errors, errors), counts

    def add(self, part: tuple[core.Floats, core.Floats, core.Ints]) -> None:
        self.sums += part[0]
        self.squares += part[1]
        self.labels += part[2]


class Slope(NamedTuple):
    """The first two derivatives of the summed loss by the scale 1/T."""

    scale: float
    slope: float = 0.0
    curvature: float = 0.0
    fitted: int = 0  # the scored positions whose label has a probability above 0
    beaten: int = 0  # those where another class has a larger logit


class Slopes(Metric):
    def __init__(self, scale: float) -> None:
        self.at = Slope(scale)

    def measure(self, block: Block) -> Slope:
        logits, scale = block.scores.untempered, self.at.scale
        peak, mean, variance = kernel.moments(logits, scale)
        gaps = core.pick_in_slab(logits, block.targets.labels) - peak
        fitted = block.scored & (gaps > -np.inf)
        if not fitted.all():
            gaps, mean, variance = gaps[fitted], mean[fitted], variance[fitted]
        slope, beaten = float((mean - gaps).sum()), int(np.count_nonzero(gaps))
        return Slope(scale, slope, float(variance.sum()), len(gaps), beaten)

    def add(self, part: Slope) -> None:
        self.at = Slope(part.scale, *(a + b for a, b in zip(self.at[1:], part[1:], strict=True)))  # type: ignore[arg-type]
