"""The report of `sce calibrate`: is the confidence earned, and which temperature mends it?"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.views import Computed
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard, note, warn
from sce_cli.base.report import brief, optional, unpublished
from sce_cli.base.words import counted, listed, quoted
from sce_cli.diagnose.bias import MOST_CLASSES
from sce_cli.diagnose.temperature import best_temperature, best_with_a_bias, guess_of_the_scale
from sce_cli.engine.walk import evaluate
from sce_cli.formats.class_finder import ClassFinder
from sce_cli.formats.readers import cells
from sce_cli.maths import core
from sce_cli.metrics.loss import checked_loss
from sce_cli.metrics.reliability import Bin, Reliability, Residuals, Slopes
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor, Loss
from sce_cli.problem.calibrated import calibrated
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

MOST_BINS = 1000
CLEAR_GAP = 4  # standard errors, since it is the largest of many classes or bins
LEAST_BIAS = 0.05
LEAST_GAIN = 0.01  # of the loss, for a bias to be worth advising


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
    bias: float | tuple[float, ...] | None = optional()  # one number for a binary model
    problem: Problem = unpublished()
    counts: Divisor = unpublished()
    confidence_after: float = unpublished()
    accuracy_after: float = unpublished()
    drawn: tuple[tuple[Bin, ...], ...] = unpublished()  # as given, and at the temperature
    drawn_class: str | None = unpublished()  # of --class, or of two classes the second
    class_name: str | None = unpublished()  # of --class
    is_fitted: bool = unpublished()  # False under --apply

    __repr__ = brief

    @property
    def bare(self) -> str:
        return repr(self.temperature)

    @property
    def noise(self) -> float:
        """Return the standard error of the accuracy, if the confidence were earned."""
        variance = sum(b.count * b.confidence * (1 - b.confidence) for b in self.bins if b.count)
        return share(math.sqrt(max(0.0, variance)), self.counts.scored)

    @property
    def is_off_in_places(self) -> bool:
        """Return whether a class or a bin is clearly off, which the mean of all may not show."""
        return any(notice.code == "class-bias" for notice in self.notices) or any(
            # The 1 keeps a miss or two from being clear, where hardly any is expected.
            b.count * abs(b.confidence - b.accuracy)
            > CLEAR_GAP * math.sqrt(1 + b.count * b.confidence * abs(1 - b.confidence))
            for b in self.bins
        )


def calibrate(
    dataset: Dataset,
    bins: int = 15,
    of_class: str | None = None,
    applied: float | None = None,
    *,
    with_a_bias: bool = False,
) -> Calibration:
    """Return the report. `of_class` bins one class, and `applied` takes the place of a fit."""
    _check(dataset.first, bins, applied, with_a_bias)
    first, unit = dataset.first, dataset.settings.nats_per_unit
    dataset, chosen = dataset.seen_through(_as_indices), _class_index(first, of_class)
    drawn = 1 if chosen is None and first.layout.classes == 2 else chosen
    classes = {None, chosen, drawn}  # None: the top one
    as_given = {each: Reliability(bins, each) for each in classes}
    fitted = {each: Reliability(bins, each) for each in classes}
    top, top_after = as_given[None], fitted[None]
    before, after = as_given[chosen], fitted[chosen]
    residuals = Residuals(first.layout.classes)
    slopes = Slopes(guess_of_the_scale(dataset.first)) if applied is None else None
    loss = checked_loss(dataset, residuals, *as_given.values(), slopes, needs_all=True)
    counts, loss_after = loss.divisor, Loss()
    if slopes and (left_out := counts.scored - slopes.at.fitted):
        warn(
            "impossible-label",
            f"The label has a probability of 0 at {counted(left_out, 'position')}, which no "
            "temperature mends. The fit leaves that out.",
        )
    bias = None
    if slopes and with_a_bias:
        unseen = [
            _name_of(first, index) for index in np.flatnonzero(residuals.labels == 0).tolist()
        ]
        temperature, bias = best_with_a_bias(dataset, slopes.at, unseen)
        mended = dataset.seen_through(partial(calibrated, temperature=temperature, bias=bias))
    else:
        temperature = best_temperature(dataset, slopes.at) if slopes else float(applied or 1)
        mended = dataset.changed(temperature=temperature) if temperature > 0 else dataset
    left = Residuals(first.layout.classes)  # after the fit
    favoured = None if with_a_bias else _favoured_class(residuals, counts.scored)
    could_take_a_bias = (
        not with_a_bias and len(left.sums) <= MOST_CLASSES and residuals.labels.all()
    )
    if has_fit := not math.isnan(temperature):
        needs_residuals = could_take_a_bias or favoured is not None
        evaluate(mended, [loss_after, *fitted.values(), left if needs_residuals else None])
    if favoured is not None:
        excess, excess_after = (each.sums[favoured] / counts.scored for each in (residuals, left))
        _note_a_bias(_name_of(first, favoured), excess, excess_after, temperature)
    report = Calibration(
        verdict="",
        temperature=temperature,
        loss=loss.plain_mean / unit,
        loss_after=loss_after.plain_mean / unit if has_fit else math.nan,
        ece=before.ece,
        ece_after=after.ece,
        brier=share(math.fsum(residuals.squares), counts.scored),
        accuracy=top.accuracy,
        confidence=top.confidence,
        bins=before.bins(),
        positions=counts.positions,
        ignored=counts.positions - counts.scored,
        classes=first.layout.classes,
        files=counts.files,
        reading=dataset.first.reading,
        notices=heard(),
        bias=None if bias is None else _published(bias, first),
        problem=first,
        counts=counts,
        accuracy_after=top_after.accuracy,
        confidence_after=top_after.confidence,
        drawn=(as_given[drawn].bins(), fitted[drawn].bins()),
        drawn_class=None if drawn is None else _name_of(first, drawn),
        class_name=None if chosen is None else _name_of(first, chosen),
        is_fitted=applied is None,
    )
    sentences = _verdict(report, before)
    if could_take_a_bias and has_fit and _would_gain_by_a_bias(left, float(loss_after.total)):
        name = _name_of(first, int(left.sums.argmax()))
        advice = f"The model favours class {name}, which no temperature mends: add --bias."
        sentences = (advice, *sentences[1:])
    elif with_a_bias and has_fit:
        change = f"from {report.loss:.4g} to {report.loss_after:.4g}"
        sentences = (f"A temperature and a bias take the loss {change}.",)
    return replace(report, verdict=" ".join(sentences))


def _check(problem: Problem, bins: int, applied: float | None, with_a_bias: bool) -> None:
    if not 1 <= bins <= MOST_BINS:
        raise InputError(f"--bins must lie between 1 and {MOST_BINS:,}, not {bins}.")
    if applied is not None and not 0 < applied < math.inf:
        raise InputError(f"--apply takes a temperature that is finite and above 0, not {applied}.")
    if with_a_bias and applied is not None:
        raise InputError("--apply fits nothing, so it contradicts --bias. Try --rewrite INPUT.")
    if with_a_bias and problem.layout.classes > MOST_CLASSES:
        raise InputError(
            f"--bias takes up to {MOST_CLASSES:,} classes, and {problem.source} has "
            f"{problem.layout.classes:,}."
        )


def _published(bias: core.Floats, problem: Problem) -> float | tuple[float, ...]:
    return float(bias[1] - bias[0]) if problem.settings.binary else tuple(bias.tolist())


def _would_gain_by_a_bias(left: Residuals, total_loss: float) -> bool:
    """Return whether some classes are clearly off after the fit, by enough to matter."""
    is_clear = np.abs(left.sums) > CLEAR_GAP * np.sqrt(left.squares)
    gains = left.sums[is_clear] ** 2 / (2 * left.squares[is_clear])  # of a Newton step
    return bool(gains.sum() > LEAST_GAIN * total_loss)


def _class_index(problem: Problem, wanted: str | None) -> int | None:
    """Return the class that --class names, by its name or else by its label."""
    if wanted is None:
        return None
    settings, names, count = problem.settings, problem.class_names, problem.layout.classes
    found = ClassFinder(names).find(wanted)
    if found is None and settings.binary:
        answers = {answer.rpartition(" for ")[0]: side for side, answer in problem.label_meaning}
        found = {"no": 0, "yes": 1}.get(answers.get(wanted.casefold(), wanted.casefold()))
    if found is None and cells.is_whole(wanted):
        found = int(wanted) - settings.first_label
    if found is None or not 0 <= found < count:
        known = listed(names) or f"{settings.first_label} to {settings.first_label + count - 1}"
        raise InputError(f"--class names {quoted(wanted)}, but the classes are {known}.")
    return found


def _name_of(problem: Problem, index: int) -> str:
    names = problem.shown_names
    return quoted(names[index]) if names else str(index + problem.settings.first_label)


def _favoured_class(residuals: Residuals, scored: int) -> int | None:
    """Return the class whose mean probability most clearly passes its share of the labels."""
    sums = np.where(residuals.sums > CLEAR_GAP * np.sqrt(residuals.squares), residuals.sums, 0)
    return int(sums.argmax()) if share(float(sums.max()), scored) > LEAST_BIAS else None


def _note_a_bias(name: str, excess: float, excess_after: float, temperature: float) -> None:
    after = f" At the temperature {temperature:.4g}, the gap is {100 * excess_after:.1f} points."
    note(
        "class-bias",
        f"The mean probability of class {name} is {100 * excess:.1f} points above its share of "
        f"the labels, which the ECE can hide.{'' if math.isnan(temperature) else after}",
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


def _verdict(report: Calibration, binned: Reliability) -> tuple[str, ...]:
    """Return a headline, and the figures that it rests on."""
    if not report.counts.scored:
        return "There is nothing to judge:", "no position is scored."
    gap = binned.confidence - binned.accuracy
    evidence = f"It is {report.confidence:.1%} sure on average, and right at {report.accuracy:.1%}"
    if name := report.class_name:
        evidence = f"Class {name} gets {binned.confidence:.1%} on average"
        evidence += f", and is the label at {binned.accuracy:.1%}"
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
    if name:
        return (
            f"The model {side}estimates the class by {100 * abs(gap):.1f} points.",
            f"{evidence}.",
        )
    return f"The model is {side}confident by {100 * abs(gap):.1f} points.", f"{evidence}."
