"""The report of `sce calibrate`: is the confidence earned, and which temperature mends it?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.views import Computed
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard, note, warn
from sce_cli.base.report import unpublished
from sce_cli.base.words import counted, quoted
from sce_cli.engine.targets import BadLabel
from sce_cli.engine.walk import evaluate, first_block
from sce_cli.maths import core
from sce_cli.metrics.loss import checked_loss
from sce_cli.metrics.reliability import Bin, Reliability, Residuals, Slope, Slopes
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor, Loss
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

MOST_BINS = 1000
CLEAR_GAP = 4  # standard errors, since it is the largest of many classes or bins
LEAST_BIAS = 0.05
_LAST_STEP = 2e-5  # Newton's method squares the relative error, to well under 1e-7
_MOST_PASSES = 200
_SMALL_SCALE = 0.01
_GUESSED_FROM_VALUES = 2**20


@dataclass(frozen=True)
class Calibration:
    """How well a model's confidence matches its accuracy. The attributes are the JSON keys."""

    verdict: str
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
    reading: tuple[Decision, ...]
    notices: tuple[Notice, ...]
    problem: Problem = unpublished()
    counts: Divisor = unpublished()
    confidence_after: float = unpublished()

    @property
    def bare(self) -> str:
        return repr(self.temperature)

    @property
    def noise(self) -> float:
        """The standard error of the accuracy, if the confidence were earned."""
        variance = sum(b.count * b.confidence * (1 - b.confidence) for b in self.bins if b.count)
        return share(math.sqrt(max(0.0, variance)), self.counts.scored)

    @property
    def is_off_in_places(self) -> bool:
        """Whether a class or a bin is clearly off, which the mean of all may not show."""
        return any(notice.code == "class-bias" for notice in self.notices) or any(
            # The 1 keeps a miss or two from being clear, where hardly any is expected.
            b.count * abs(b.confidence - b.accuracy)
            > CLEAR_GAP * math.sqrt(1 + b.count * b.confidence * abs(1 - b.confidence))
            for b in self.bins
        )


def calibrate(dataset: Dataset, bins: int = 15) -> Calibration:
    if not 1 <= bins <= MOST_BINS:
        raise InputError(f"--bins must lie between 1 and {MOST_BINS:,}, not {bins}.")
    first, unit = dataset.first, dataset.settings.nats_per_unit
    dataset = dataset.seen_through(_as_indices)
    before, after, residuals = Reliability(bins), Reliability(bins), Residuals(first.layout.classes)
    slopes = Slopes(_guess_of_the_scale(dataset.first))
    loss, reading = checked_loss(dataset, residuals, before, slopes)
    counts, loss_after = loss.divisor, Loss()
    if left_out := counts.scored - slopes.at.fitted:
        warn(
            "impossible-label",
            f"The label has a probability of 0 at {counted(left_out, 'position')}, which no "
            "temperature mends. The fit leaves that out.",
        )
    _note_a_bias(residuals, counts.scored, first)
    temperature = _temperature(dataset, slopes.at)
    if has_fit := not math.isnan(temperature):
        evaluate(dataset.changed(temperature=temperature), [loss_after, after])
    report = Calibration(
        verdict="",
        temperature=temperature,
        loss=loss.plain_mean / unit,
        loss_after=loss_after.plain_mean / unit if has_fit else math.nan,
        ece=before.ece,
        ece_after=after.ece,
        brier=share(math.fsum(residuals.squares), counts.scored),
        accuracy=before.accuracy,
        confidence=before.confidence,
        bins=before.bins(),
        positions=counts.positions,
        ignored=counts.positions - counts.scored,
        classes=first.layout.classes,
        files=counts.files,
        reading=reading,
        notices=heard(),
        problem=first,
        counts=counts,
        confidence_after=after.confidence,
    )
    return replace(report, verdict=" ".join(_verdict(report)))


def _note_a_bias(residuals: Residuals, scored: int, problem: Problem) -> None:
    """Too much probability for one class and too little for another cancel in the top class's."""
    sums = np.where(residuals.sums > CLEAR_GAP * np.sqrt(residuals.squares), residuals.sums, 0)
    favoured = int(sums.argmax())
    if (excess := share(float(sums[favoured]), scored)) > LEAST_BIAS:
        name = quoted(problem.class_names[favoured]) if problem.class_names else favoured
        note(
            "class-bias",
            f"The mean probability of class {name} is {100 * excess:.1f} points above its share "
            "of the labels, as after training on reweighted or resampled classes. The ECE can "
            "hide that, and no temperature mends it.",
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


def _guess_of_the_scale(problem: Problem) -> float:
    """The best 1/T for the first positions, which spares most of the passes over the rest."""
    block = first_block(problem, max(1, _GUESSED_FROM_VALUES // problem.layout.classes))
    try:
        scale = _best_scale(lambda scale: Slopes(scale).measure(block), Slopes(1.0).measure(block))
    except BadLabel:  # the pass that follows explains it
        return 1.0
    return scale if 0 < scale < math.inf else 1.0


def _temperature(dataset: Dataset, start: Slope) -> float:
    def slope_at(scale: float) -> Slope:
        evaluate(dataset, [slopes := Slopes(scale)])
        return slopes.at

    if not start.fitted:
        return math.nan
    if 0 < (scale := _best_scale(slope_at, start)) < math.inf:
        return 1 / scale
    why = (
        "Every prediction is right, so the loss keeps falling as the temperature nears 0"
        if scale
        else "The labels' logits are no higher than the average logit, so the loss keeps falling "
        "as the temperature grows"
    )
    warn("no-best-temperature", f"{why}. No temperature is best: fit on more, held-out rows.")
    return math.nan


def _best_scale(slope_at: Callable[[float], Slope], latest: Slope) -> float:
    """The loss is convex in 1/T, so Newton's method, kept inside a bracket, needs few passes.

    Gives 0 or inf where the loss falls all the way to that end.
    """
    if not latest.beaten or math.isnan(latest.slope):
        return math.inf
    low, high = -math.inf, math.inf  # the slope is negative at low, and not at high
    for _ in range(_MOST_PASSES):
        low, high = (latest.scale, high) if latest.slope < 0 else (low, latest.scale)
        if not high:
            return 0.0
        step = -latest.slope / max(latest.curvature, 1e-300)
        scale = latest.scale + step
        if abs(step) <= _LAST_STEP * latest.scale:
            break
        if high == math.inf:
            scale = min(scale, 8 * low)
        elif not max(low, 0) < scale < high:
            # 0 comes last: there, classes masked with a huge number make the curvature useless.
            towards_zero = high / 8 if high > _SMALL_SCALE else 0.0
            scale = towards_zero if low < 0 else (low + high) / 2
        latest = slope_at(scale)
    return scale


def _verdict(report: Calibration) -> tuple[str, str]:
    if not report.counts.scored:
        return "There is nothing to judge:", "no position is scored."
    gap = report.confidence - report.accuracy
    evidence = f"It is {report.confidence:.1%} sure on average, and right at {report.accuracy:.1%}"
    if abs(gap) <= 2 * report.noise and report.is_off_in_places:
        return (
            "The confidence is right only on average.",
            f"{evidence}, but errors for some classes or bins cancel in that.",
        )
    if abs(gap) <= 2 * report.noise:
        return (
            "No sign of over- or underconfidence.",
            f"{evidence}: a gap within the noise of {report.counts.scored:,} positions.",
        )
    side = "over" if gap > 0 else "under"
    return f"The model is {side}confident by {100 * abs(gap):.1f} points.", f"{evidence}."
