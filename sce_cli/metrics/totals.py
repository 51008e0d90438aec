"""The tallies behind every loss: its sums, its divisor and the checks on its values."""

import math
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.base.messages import warn
from sce_cli.engine.block import Block
from sce_cli.maths import core
from sce_cli.problem import faults
from sce_cli.problem.job import Job

Found = tuple[int, Shape, float] | None  # a count, the first position and its value


class Sum:
    """Blocks' sums, added without rounding."""

    def __init__(self) -> None:
        self._parts: list[float] = []

    def add(self, part: float) -> None:
        self._parts.append(part)

    def __float__(self) -> float:
        try:
            return math.fsum(self._parts)
        except (OverflowError, ValueError):  # fsum refuses what plain addition makes inf or NaN
            return sum(self._parts)


class Marked:
    """How many positions show some fault, and the first of them."""

    def __init__(self) -> None:
        self.count = 0
        self.first: tuple[Shape, float] | None = None

    @staticmethod
    def find(block: Block, rows: core.Bools, values: core.Floats) -> Found:
        if not rows.any():
            return None
        row = int(rows.argmax())
        return int(np.count_nonzero(rows)), block.position(row), float(values[row])

    def add(self, found: Found) -> None:
        if found:
            self.count += found[0]
            self.first = self.first or found[1:]


class Suspicions:
    """Values that can be scored, but do not look like what `--from` says they are."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.like_probabilities: bool | None = None  # None until a position is scored
        self.unnormalized = Marked()

    def measure(self, block: Block) -> tuple[bool | None, Found]:
        if block.settings.kind == "probabilities":
            sums = block.values.sum(axis=1)
            return None, Marked.find(block, block.scored & ~core.near_one(sums), sums)
        if block.settings.kind == "logits" and self.like_probabilities is not False:
            rows = block.scored_values
            return faults.are_probabilities(rows) if len(rows) else None, None
        return None, None

    def add(self, measured: tuple[bool | None, Found]) -> None:
        if measured[0] is not None and self.like_probabilities is not False:
            self.like_probabilities = measured[0]
        self.unnormalized.add(measured[1])

    def finding(self) -> faults.Finding | None:
        source = self.job.inputs.logits.source
        if self.like_probabilities:
            return faults.probabilities_as_logits(source)
        if self.unnormalized.first:
            position, total = self.unnormalized.first
            place = self.job.position_place(position)
            return faults.unnormalized(source, self.unnormalized.count, place, total)
        return None

    def warn(self) -> None:
        if finding := self.finding():
            warn(finding.text)


class Divisor:
    """What the sum is divided by, for the loss and its gradient alike."""

    def __init__(self, job: Job) -> None:
        convention = job.settings.convention
        usual = convention.soft_normalization if job.layout.soft else convention.index_normalization
        self.job, self.normalization = job, job.settings.normalization or usual
        self.scored, self._weight = 0, Sum()

    def measure(self, block: Block) -> tuple[int, float]:
        return block.targets.count, block.targets.total_weight()

    def add(self, measured: tuple[int, float]) -> None:
        self.scored += measured[0]
        self._weight.add(measured[1])

    def value(self, normalization: str | None = None) -> float:
        layout = self.job.layout
        return {
            "weights": float(self._weight),
            "valid": self.scored,
            "full": self.job.size,
            "batch-size": math.prod(layout.shape[: layout.axis]),
            "none": 1,
        }[normalization or self.normalization]

    def apply(self, nats: float, normalization: str | None = None) -> float:
        """From a sum in nats to the loss."""
        settings, divisor = self.job.settings, self.value(normalization)
        if not divisor:
            return settings.convention.empty_mean
        if not settings.loss_weight:
            return 0.0
        return settings.loss_weight * (nats / settings.nats_per_unit) / divisor + 0.0

    def finding(self) -> faults.Finding | None:
        if self.scored and self.value():
            return None
        return faults.nothing_scored(self.job.size, self.scored)

    def warn(self) -> None:
        if finding := self.finding():
            warn(f"{finding.message} The loss is {self.apply(0.0):g}. {finding.fix}")


class _BlockSums(NamedTuple):
    total: float
    exact: float
    plain: float
    infinite: Found


class Sums:
    """The sums of the losses in nats: as asked for, without clipping, and without weights."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.total, self.exact, self.plain, self.infinite = Sum(), Sum(), Sum(), Marked()
        convention = job.settings.convention
        self._clips = bool(convention.softmax_floor or convention.probability_clip)

    def measure(self, block: Block) -> _BlockSums:
        losses = block.losses
        total = float(losses.sum())
        exact = float(block.exact_losses.sum()) if self._clips else total
        plain = total if block.plain_losses is losses else float(block.plain_losses.sum())
        infinite = None
        if not math.isfinite(exact):
            infinite = Marked.find(block, np.isinf(block.exact_losses), block.exact_losses)
        return _BlockSums(total, exact, plain, infinite)

    def add(self, measured: _BlockSums) -> None:
        self.total.add(measured.total)
        self.exact.add(measured.exact)
        self.plain.add(measured.plain)
        self.infinite.add(measured.infinite)

    def finding(self) -> faults.Finding | None:
        if not self.infinite.first:
            return None
        place = self.job.position_place(self.infinite.first[0])
        return faults.infinite_loss(self.infinite.count, place)


class Check:
    """The tally that comes first: it stops the walk at a value that cannot be scored."""

    def __init__(self, *, by_losses: bool) -> None:
        self.by_losses = by_losses

    def measure(self, block: Block) -> None:
        block.check(by_losses=self.by_losses)

    def add(self, measured: None) -> None:
        pass
