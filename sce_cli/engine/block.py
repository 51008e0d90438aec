"""One block of positions and its numbers, each computed when first asked for."""

import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box, Shape
from sce_cli.arrays.boxes import extents, index_of
from sce_cli.base.messages import InputError
from sce_cli.engine.targets import Targets, rows_of
from sce_cli.maths import core
from sce_cli.problem import faults
from sce_cli.problem.job import Job

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """`cached_property` without its lock, which on Python 3.11 all instances share."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: object = None) -> Value:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class Block:
    """Arrays have a row for each position. Losses are in nats, and 0 where not scored."""

    def __init__(self, job: Job, box: Box, stored: NDArray[Any] | None = None) -> None:
        self.job, self.box, self.settings, self._stored = job, box, job.settings, stored

    @lazy
    def values(self) -> core.Floats:
        if self._stored is not None:
            return rows_of(self.job, self._stored)
        return rows_of(self.job, self.job.logits[self.job.with_classes(self.box)])

    def probabilities_of(self, rows: list[int]) -> core.Floats:
        few = Block(self.job, self.box)
        few.values = self.values[rows]
        return few.probabilities

    def position(self, row: int) -> Shape:
        return index_of(self.box, row, self.job.order)

    @property
    def samples(self) -> slice:
        return slice(0, 1) if self.job.layout.is_one_sample else self.box[0]

    def boxed(self, per_position: NDArray[Any]) -> NDArray[Any]:
        return per_position.reshape(extents(self.box), order=self.job.order)

    def boxed_rows(self, rows: core.Floats) -> core.Floats:
        shape, axis = extents(self.job.with_classes(self.box)), self.job.layout.axis
        if self.job.order == "F":
            return core.from_rows(rows, shape[::-1], len(shape) - 1 - axis).T
        return core.from_rows(rows, shape, axis)

    @lazy
    def targets(self) -> Targets:
        return Targets(self.job, self.box)

    @lazy
    def scored(self) -> core.Bools:
        return (
            np.ones(len(self.values), np.bool_) if self.job.labels is None else self.targets.scored
        )

    def leave_out(self, rows: core.Bools) -> None:
        self.scored[rows] = False  # in place: the targets share it

    @lazy
    def scored_values(self) -> core.Floats:
        if self.scored.all():
            return self.values
        return (
            self.values[self.scored]
            if self.values.flags.c_contiguous
            else self.values.T.compress(self.scored, axis=1).T
        )

    @lazy
    def logits(self) -> core.Floats:
        return core.cooled(self.values, self.settings.temperature)

    @lazy
    def softmax(self) -> core.Softmax:
        return core.softmax(self.logits)

    @lazy
    def predictions(self) -> core.Ints:
        return core.top_classes(self.values)

    @lazy
    def probabilities(self) -> core.Floats:
        if self.settings.kind == "logits":
            return self.softmax.probabilities()
        return self.values if self.settings.kind == "probabilities" else np.exp(self.values)

    @lazy
    def log_probabilities(self) -> core.Floats:
        if self.settings.kind == "logits":
            return self.softmax.log_probabilities()
        return np.log(self.values) if self.settings.kind == "probabilities" else self.values

    @lazy
    def clipped_log_probabilities(self) -> core.Floats:
        """As the framework sees them."""
        convention = self.settings.convention
        if self.settings.kind == "logits" and convention.softmax_floor:
            return np.maximum(self.log_probabilities, math.log(convention.softmax_floor))
        if self.settings.kind != "probabilities" or not (clip := convention.probability_clip):
            return self.log_probabilities
        dtype, soft = self.job.logits.dtype, self.job.layout.soft
        chances = core.renormalized(self.values) if clip.renormalizes and soft else self.values
        chances = chances.clip(*clip.bounds(dtype.itemsize if dtype.kind == "f" else 8))
        return np.log(core.renormalized(chances) if clip.renormalizes and not soft else chances)

    @property
    def _needs_only_the_label(self) -> bool:
        """The usual case, which spares a logarithm for every class."""
        labelled = self.job.labels is not None and self.targets.is_one_class_each
        return labelled and self.settings.kind == "logits"

    @lazy
    def exact_plain_losses(self) -> core.Floats:
        """Without weights, smoothing or clipping."""
        if self._needs_only_the_label:
            return self.targets.masked(core.label_losses(self.logits, self.targets.labels))
        return self.targets.plain_losses(self.log_probabilities)

    @lazy
    def exact_losses(self) -> core.Floats:
        if self._needs_only_the_label:
            return self.targets.weigh(self.exact_plain_losses)
        return self.targets.losses(self.log_probabilities)

    @lazy
    def plain_losses(self) -> core.Floats:
        """Without weights or smoothing."""
        if not self._needs_only_the_label:
            return self.targets.plain_losses(self.clipped_log_probabilities)
        floor = self.settings.convention.softmax_floor
        return (
            np.minimum(self.exact_plain_losses, -math.log(floor))
            if floor
            else self.exact_plain_losses
        )

    @lazy
    def losses(self) -> core.Floats:
        if self._needs_only_the_label:
            return self.targets.weigh(self.plain_losses)
        return self.targets.losses(self.clipped_log_probabilities)

    def confidence(self) -> core.Floats:
        """The top class's probability."""
        if self.settings.kind == "logits":
            return 1 / (1 + self.softmax.rest)
        return core.pick(self.probabilities, self.predictions)

    def gradient(self, scale: float) -> core.Floats:
        """The derivative of scale × the sum of the exact losses, by the logits."""
        slopes = self.softmax.gradient(self.targets.distribution(self.settings.label_smoothing))
        if self.targets.sample_weights is not None:
            slopes *= self.targets.sample_weights[:, None]
        slopes *= scale / self.settings.temperature
        slopes[~self.targets.scored] = 0.0
        slopes += 0.0  # turns -0.0 into 0.0
        return slopes

    def broken_rows(self) -> core.Bools:
        return self.scored & faults.broken_rows(self.values)

    def non_finite(self, row: int) -> faults.Finding:
        column = faults.broken_class(self.values[row]) or 0
        place = self.job.value_place(self.position(row), column)
        value = float(self.values[row, column])
        return faults.non_finite(self.job.inputs.logits.source, value, place)

    def impossible_probability(self) -> faults.Finding | None:
        outside = self.scored & faults.outside_unit_range(self.values)
        if not outside.any():
            return None
        row = int(outside.argmax())
        column = int(np.abs(self.values[row] - 0.5).argmax())
        place = self.job.value_place(self.position(row), column)
        value = float(self.values[row, column])
        return faults.impossible_probability(self.job.inputs.logits.source, value, place)

    def check(self, *, by_losses: bool) -> None:
        """Refuse values that cannot be scored. With `by_losses`, sound losses vouch for them."""
        if self.settings.kind == "probabilities" and (finding := self.impossible_probability()):
            raise InputError(finding.text)
        if by_losses and self._needs_only_the_label and not np.isnan(self.exact_plain_losses.max()):
            return
        broken = self.broken_rows()
        if broken.any():
            raise InputError(self.non_finite(int(broken.argmax())).text)
