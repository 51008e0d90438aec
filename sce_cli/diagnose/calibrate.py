"""The report of `sce calibrate`: is the confidence earned, and which temperature mends it?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.views import Computed
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard, warn
from sce_cli.base.words import counted
from sce_cli.engine.walk import evaluate
from sce_cli.maths import core
from sce_cli.metrics.loss import checked_loss
from sce_cli.metrics.reliability import Bin, Brier, Reliability, Slope, Slopes
from sce_cli.metrics.report import unpublished
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor, Loss
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem

MOST_BINS = 1000
_LAST_STEP = 2e-5  # Newton's method squares the relative error, to well under 1e-7
_MOST_PASSES = 200


@dataclass(frozen=True)
class Calibration:
    """How well a model's confidence matches its accuracy. The attributes are the JSON keys."""

    temperature: float
    loss: float
    loss_after: float
    ece: float
    ece_after: float
    brier: float
    accuracy: float
    confidence: float
    bins: tuple[Bin, ...]
    positions: int
    ignored: int
    classes: int
    files: int
    notices: tuple[Notice, ...]
    problem: Problem = unpublished()
    counts: Divisor = unpublished()
    confidence_after: float = unpublished()

    @property
    def noise(self) -> float:
        """The standard error of the accuracy, if the confidence were earned."""
        variance = sum(b.count * b.confidence * (1 - b.confidence) for b in self.bins if b.count)
        return share(math.sqrt(max(0.0, variance)), self.counts.scored)


def calibrate(dataset: Dataset, bins: int = 15) -> Calibration:
    if not 1 <= bins <= MOST_BINS:
        raise InputError(f"--bins must lie between 1 and {MOST_BINS:,}, not {bins}.")
    first, unit = dataset.first, dataset.settings.nats_per_unit
    dataset = dataset.seen_through(_as_indices)
    before, after, brier = Reliability(bins), Reliability(bins), Brier()
    flat, as_given = Slopes(0.0), Slopes(1.0)
    loss = checked_loss(dataset, brier, before, flat, as_given)
    counts, loss_after = loss.divisor, Loss()
    if left_out := counts.scored - flat.at.fitted:
        warn(
            "impossible-label",
            f"The label has a probability of 0 at {counted(left_out, 'position')}, which no "
            "temperature mends. The fit leaves that out.",
        )
    temperature = _fit(dataset, flat.at, as_given.at)
    if has_fit := not math.isnan(temperature):
        evaluate(dataset.changed(temperature=temperature), [loss_after, after])
    return Calibration(
        temperature=temperature,
        loss=loss.plain_mean / unit,
        loss_after=loss_after.plain_mean / unit if has_fit else math.nan,
        ece=before.ece,
        ece_after=after.ece,
        brier=share(float(brier.total), counts.scored),
        accuracy=before.accuracy,
        confidence=before.confidence,
        bins=before.bins(),
        positions=counts.positions,
        ignored=counts.positions - counts.scored,
        classes=first.layout.classes,
        files=counts.files,
        notices=heard(),
        problem=first,
        counts=counts,
        confidence_after=after.confidence,
    )


def _as_indices(problem: Problem) -> Problem:
    """One-hot targets are class indices in another spelling; soft ones have no right answer."""
    labels, data, axis = problem.labels, problem.inputs.labels, problem.layout.axis
    if labels is None or data is None or not problem.layout.soft:
        return problem

    def read(box: Box) -> core.Ints:
        targets = labels[problem.with_classes(box)]
        if not (np.isin(targets, (0, 1)).all() and (targets.sum(axis) == 1).all()):
            raise InputError(
                f"{data.source} holds soft targets, but accuracy needs one right class at each "
                "position. Give class indices."
            )
        return np.asarray(targets.argmax(axis))

    indices = Computed(problem.layout.positions, np.dtype(np.intp), read)
    return replace(problem, labels=indices, layout=replace(problem.layout, soft=False))


def _fit(dataset: Dataset, flat: Slope, latest: Slope) -> float:
    """The loss is convex in 1/T, so Newton's method, kept inside a bracket, needs few passes."""
    if not flat.fitted:
        return math.nan
    if not flat.beaten or flat.slope >= 0:
        why = (
            "Every prediction is right, so the loss keeps falling as the temperature nears 0"
            if not flat.beaten
            else "The labels' logits are no higher than the average logit, so the loss keeps "
            "falling as the temperature grows"
        )
        warn("no-best-temperature", f"{why}. No temperature is best: fit on more, held-out rows.")
        return math.nan

    low, high = flat, None
    for _ in range(_MOST_PASSES):
        low, high = (latest, high) if latest.slope < 0 else (low, latest)
        start = min(filter(None, (low, high)), key=lambda end: abs(_step(end)))
        scale = start.scale + _step(start)
        if abs(_step(start)) <= _LAST_STEP * scale < math.inf:
            break
        if high is None:
            scale = min(scale, 8 * low.scale)
        elif not low.scale < scale < high.scale or (start is not latest and low is not flat):
            scale = (low.scale + high.scale) / 2
        slopes = Slopes(scale)
        evaluate(dataset, [slopes])
        latest = slopes.at
    return 1 / scale


def _step(at: Slope) -> float:
    return -at.slope / at.curvature if at.curvature > 0 else math.copysign(math.inf, -at.slope)
