"""The logits of one block, and all that follows from them without the labels."""

import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box
from sce_cli.maths import core, kernel
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """`cached_property` without its lock, which on Python 3.11 all instances share."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: object = None) -> Value:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


def slab_of(values: NDArray[Any], axis: int, plan: Plan) -> core.Slab:
    """Return a box of logits or targets, with its positions in the order of the walk."""
    if plan.order == "F":
        return core.as_slab(values.T, values.ndim - 1 - axis)
    return core.as_slab(values, axis)


class Scores:
    """Each array has one row per position, and is computed when it is first asked for."""

    def __init__(self, problem: Problem, plan: Plan, box: Box) -> None:
        self.problem, self.plan, self.box = problem, plan, box
        self.kind, self.temperature = problem.settings.kind, problem.settings.options.temperature
        self.cap = problem.settings.options.soft_cap if self.kind == "logits" else None
        # Otherwise the probabilities are used as they are given, whatever they sum to.
        self.takes_softmax = self.kind == "logits" or self.temperature != 1
        # Pairs of a class for each position and its logit, which spare reading the block.
        self.known_logits: tuple[tuple[core.Ints, core.Floats], ...] = ()

    def forget_the_classes(self) -> None:
        """Free the arrays with a value for each class. They are made again if they are needed."""
        kept = ("softmax", "log_sums", "predictions", "confidence")
        for name, attribute in vars(Scores).items():
            if isinstance(attribute, lazy) and name not in kept:
                self.__dict__.pop(name, None)

    @lazy
    def stored(self) -> core.Slab:
        values = self.problem.logits[self.problem.with_classes(self.box)]
        slab = slab_of(values, self.problem.layout.axis, self.plan)
        if self.kind == "probabilities" and not (slab.min() >= 0 and slab.max() <= 1):
            inside = slab.clip(0, 1)
            return np.where(np.abs(slab - inside) <= core.ROUNDING, inside, slab)
        return slab

    @lazy
    def values(self) -> core.Floats:
        """Return the stored values as positions × classes."""
        return core.as_rows(self.stored, 1)

    @lazy
    def extent(self) -> tuple[float, float]:
        """Return the lowest and the highest stored value, scored or not. Any NaN gives NaN."""
        return float(self.stored.min()), float(self.stored.max())

    @lazy
    def sums(self) -> core.Floats:
        sums: core.Floats = self.values.sum(axis=1)
        return sums

    @lazy
    def untempered(self) -> core.Slab:
        """Logits, whatever the kind of the values, after any soft cap."""
        if self.cap:
            return kernel.soft_capped(self.stored, self.cap)
        is_probabilities = self.kind == "probabilities"
        return np.log(self.stored, dtype=np.float64) if is_probabilities else self.stored

    @lazy
    def logits(self) -> core.Slab:
        if self.temperature == 1:
            return self.untempered
        return core.scale_by_temperature(self.untempered, self.temperature)

    @lazy
    def softmax(self) -> core.Softmax:
        return kernel.softmax(self.logits)

    @lazy
    def log_sums(self) -> core.Floats:
        """Return ln Σ exp z, with z after the cap and the temperature."""
        peaks = self.softmax.peak
        if self.temperature != 1:  # scaling has moved them to 0
            peaks = core.pick_in_slab(self.untempered, self.softmax.top) / self.temperature
        return peaks + kernel.log1p(self.softmax.rest)

    @lazy
    def exponentials(self) -> core.Floats:
        self.softmax, exponentials = kernel.exponentials(self.logits)
        return exponentials

    @lazy
    def predictions(self) -> core.Ints:
        if "softmax" in self.__dict__ and self.logits is self.stored:
            return self.softmax.top
        return kernel.top_classes(self.stored)

    @lazy
    def probabilities(self) -> core.Floats:
        if self.takes_softmax:
            return self.exponentials / (1 + self.softmax.rest[:, None])
        return self.values if self.kind == "probabilities" else np.exp(self.values)

    def probabilities_of(self, classes: core.Ints) -> core.Floats:
        """Return the probability of one class at each position."""
        if self.takes_softmax:
            known = [logits for these, logits in self.known_logits if these is classes]
            logits = known[0] if known else core.pick_in_slab(self.logits, classes)
            return kernel.exp(logits - self.softmax.peak) / (1 + self.softmax.rest)
        picked = core.pick_in_slab(self.stored, classes)
        return picked if self.kind == "probabilities" else np.exp(picked)

    @lazy
    def confidence(self) -> core.Floats:
        """Return the top class's probability."""
        if self.takes_softmax:
            return 1 / (1 + self.softmax.rest)
        return self.probabilities_of(self.predictions)

    @lazy
    def log_probabilities(self) -> core.Floats:
        if self.kind == "probabilities" and not self.takes_softmax:
            logs = np.log(self.values)
            if self.problem.settings.binary:  # 1 - p has lost the digits of a tiny p
                logs[:, 0] = np.log1p(-self.values[:, 1])
            return logs
        if not self.takes_softmax:
            return self.values
        logs = core.as_rows(self.logits, 1)
        logs -= self.softmax.peak[:, None]
        # log1p keeps what ln(1 + rest) would round away: [40, 0] gives -4.2e-18, not 0.
        logs -= kernel.log1p(self.softmax.rest)[:, None]
        return logs

    @lazy
    def clipped_log_probabilities(self) -> core.Floats:
        """Return the log-probabilities after the framework's clipping."""
        convention, soft = self.problem.settings.convention, self.problem.layout.soft
        if self.kind == "logits" and convention.softmax_floor:
            return np.maximum(self.log_probabilities, math.log(convention.softmax_floor))
        if self.kind != "probabilities" or not (clip := convention.probability_clip):
            return self.log_probabilities
        dtype, chances = self.problem.inputs.logits.values.dtype, self.probabilities
        floor, ceiling = clip.bounds(dtype.itemsize if dtype.kind == "f" else 8)
        if clip.before_complement and dtype == np.float32:
            ceiling = float(np.float32(ceiling))
            return np.log(
                np.asarray(chances.clip([1 - ceiling, floor], [1 - floor, ceiling]), np.float64)
            )
        chances = core.renormalized(chances) if clip.renormalizes and soft else chances
        chances = chances.clip(floor, ceiling)
        return np.log(core.renormalized(chances) if clip.renormalizes and not soft else chances)
