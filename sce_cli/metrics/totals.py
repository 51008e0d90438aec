"""The metrics behind every loss: its counts, its divisor and its sums."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.errors import InputError
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.sums import Marked, Sum, share
from sce_cli.problem import faults
from sce_cli.problem.problem import Problem


class Divisor(Metric):
    """What the sum is divided by, for the loss and its gradient alike. It reads no logits."""

    def __init__(self) -> None:
        self.files = self.positions = self.samples = self.scored = self._batch_size = 0
        self._weight, self._row_length = Sum(), 1

    def begin(self, problem: Problem) -> None:
        self.settings, convention = problem.settings, problem.settings.convention
        soft = problem.layout.soft
        usual = convention.soft_normalization if soft else convention.index_normalization
        self.normalization = self.settings.normalization or usual
        shape = problem.layout.binary_shape or ()
        row_length = shape[-1] if convention.sums_row_means and shape else 1
        if self.files and row_length != self._row_length and self.normalization == "none":
            raise InputError(f"{problem.source} has rows of another length than the first file's.")
        self._row_length = row_length
        self.files += 1
        self.positions += problem.size
        self.samples += problem.layout.samples
        self._batch_size += problem.layout.batch_size

    def measure(self, block: Block) -> tuple[int, float]:
        return block.targets.count, block.targets.total_weight()

    def add(self, part: tuple[int, float]) -> None:
        self.scored += part[0]
        self._weight.add(part[1])

    def shares(self, block: Block, normalization: str | None = None) -> NDArray[Any] | None:
        """Return what each position adds to the divisor; None for a sum."""
        name, problem = normalization or self.normalization, block.problem
        if name == "weights" and (weights := block.targets.weights()) is not None:
            return block.targets.masked(weights)
        if name in ("weights", "valid"):
            return block.scored
        each = 1.0 if name == "full" else problem.layout.batch_size / problem.size
        return None if name == "none" else np.full(len(block.scored), each)

    def value(self, normalization: str | None = None) -> float:
        return {
            "weights": float(self._weight),
            "valid": self.scored,
            "full": self.positions,
            "batch-size": self._batch_size,
            "none": self._row_length,
        }[normalization or self.normalization]

    def apply(self, nats: float, normalization: str | None = None) -> float:
        """Return the loss for a sum in nats."""
        settings, divisor = self.settings, self.value(normalization)
        if not divisor:
            return settings.convention.empty_mean
        if not settings.loss_weight:
            return 0.0
        return settings.loss_weight * (nats / settings.nats_per_unit) / divisor + 0.0

    def apply_to_z(self, squares: float) -> float:
        """Return the z-loss of a sum of (ln Σ exp z)², which no weight divides."""
        return self.apply(squares, "none" if self.normalization == "none" else "valid")

    def finding(self) -> faults.Finding | None:
        if self.scored and self.value():
            return None
        found = faults.nothing_scored(self.positions, self.scored)
        return replace(found, message=f"{found.message} The result is {self.apply(0.0):g}.")


class _Sums(NamedTuple):
    counts: tuple[int, float]
    total: float
    exact: float
    plain: float
    infinite: Marked
    z_squares: float


class Loss(Metric):
    """The sums of the losses in nats: as asked for, without clipping, and without weights."""

    def __init__(self) -> None:
        self.divisor, self.infinite = Divisor(), Marked()
        self.total, self.exact, self.plain, self.z_squares = Sum(), Sum(), Sum(), Sum()

    def begin(self, problem: Problem) -> None:
        self.divisor.begin(problem)

    def measure(self, block: Block) -> _Sums:
        convention, losses, infinite = block.settings.convention, block.losses, Marked()
        total = exact = float(losses.sum())
        if convention.softmax_floor or convention.probability_clip:
            exact = float(block.exact_losses.sum())
        plain = total if block.plain_losses is losses else float(block.plain_losses.sum())
        if not math.isfinite(exact):
            infinite = Marked.of(block, np.isinf(block.exact_losses), block.exact_losses)
        squares = float(z_squares(block).sum()) if block.settings.options.z_loss else 0.0
        return _Sums(self.divisor.measure(block), total, exact, plain, infinite, squares)

    def add(self, part: _Sums) -> None:
        self.divisor.add(part.counts)
        self.total.add(part.total)
        self.exact.add(part.exact)
        self.plain.add(part.plain)
        self.z_squares.add(part.z_squares)
        self.infinite = self.infinite.merged(part.infinite)

    @property
    def value(self) -> float:
        return self.divisor.apply(float(self.total)) + self.z_loss

    @property
    def z_loss(self) -> float:
        amount = self.divisor.settings.options.z_loss
        return self.divisor.apply_to_z(amount * float(self.z_squares)) if amount else 0.0

    @property
    def plain_mean(self) -> float:
        """Return the mean in nats over the scored positions, without weights or smoothing."""
        return share(float(self.plain), self.divisor.scored)

    @property
    def perplexity(self) -> float:
        return exp(self.plain_mean)


def z_squares(block: Block) -> core.Floats:
    return block.targets.masked(np.square(block.scores.log_sums))


@np.errstate(over="ignore")
def exp(value: float) -> float:
    return float(np.exp(value))


class Hits(Metric):
    def __init__(self) -> None:
        self.count = 0

    def measure(self, block: Block) -> int:
        return int(np.count_nonzero(block.hits))

    def add(self, part: int) -> None:
        self.count += part
