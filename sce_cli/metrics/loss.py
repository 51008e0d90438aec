"""The report of `sce loss`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard, note
from sce_cli.base.report import brief, optional, unpublished
from sce_cli.engine.walk import Metric, evaluate, first_block
from sce_cli.maths import core
from sce_cli.metrics import working
from sce_cli.metrics.baseline import Baseline
from sce_cli.metrics.bits_per_byte import BitsPerByte
from sce_cli.metrics.breakdown import Breakdown, Wanted
from sce_cli.metrics.checks import Checks, warn_of
from sce_cli.metrics.rows import LOSSES
from sce_cli.metrics.sample_error import SampleError
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor, Hits, Loss
from sce_cli.problem import faults
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

MOST_POSITIONS_WHOLE, MOST_CLASSES_WHOLE = 64, 30  # more would never fit a screen


class Whole(NamedTuple):
    """Every number of a small input."""

    probabilities: core.Floats
    labels: core.Ints
    scored: core.Bools
    losses: core.Floats
    sample_losses: core.Floats
    ids: Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class LossReport:
    """The loss, and how good and how sure it is. The attributes are the JSON keys."""

    loss: float
    loss_error: float
    sum: float
    divisor: float
    shape: tuple[int, ...] | None  # None for a data set
    axis: int | None
    classes: int | None  # None for token log-probabilities
    positions: int
    ignored: int
    accuracy: float
    perplexity: float
    baseline: float
    skill: float
    files: int
    reading: tuple[Decision, ...]
    notices: tuple[Notice, ...]
    z_loss: float | None = optional()
    bits_per_byte: float | None = optional()
    losses: core.Floats | None = optional()  # these three: in Python; the JSON streams them
    groups: tuple[str, ...] | None = optional()
    details: tuple[dict[str, Any], ...] | None = optional()
    problem: Problem = unpublished()  # the first, for its layout, settings and names
    counts: Divisor = unpublished()
    samples: int = unpublished()  # that the error rests on
    breakdown: Breakdown = unpublished()
    whole: Whole | None = unpublished()
    steps: working.Working | None = unpublished()

    __repr__ = brief

    @property
    def bare(self) -> str:
        return repr(self.loss)


def checked_loss(dataset: Dataset, *also: Metric | None, needs_all: bool = False) -> Loss:
    """Return the loss, with its warnings.

    The metrics `also` share the pass. `needs_all` says that they need every class's probability.
    """
    loss, checks = Loss(), Checks(dataset, by_losses=True, needs_all=needs_all)
    metrics = [*checks.metrics, loss, *also]
    evaluate(dataset, metrics, by_summary=not needs_all, is_light=not needs_all and not also)
    checks.conclude()
    _warn_of(loss)
    return loss


def _warn_of(loss: Loss) -> None:
    is_infinite = math.isinf(float(loss.total))  # unless clipping hides it
    infinite = loss.infinite.finding(faults.infinite_loss) if is_infinite else None
    warn_of(loss.divisor.finding(), infinite)
    exact = loss.divisor.apply(float(loss.exact)) + loss.z_loss
    if loss.divisor.value() and not math.isclose(exact, loss.value, rel_tol=1e-7):
        convention = loss.divisor.settings.convention
        clip = convention.probability_clip
        also_does = " and renormalising" if clip and clip.renormalizes else ""
        note(
            "clipped",
            f"{convention.title}'s clipping{also_does} of probabilities changes this result. "
            f"The exact loss is {exact!r}.",
        )


def could_be_shown_whole(problem: Problem) -> bool:
    is_small = problem.size <= MOST_POSITIONS_WHOLE and problem.layout.classes <= MOST_CLASSES_WHOLE
    return is_small and problem.layout.starts is None and problem.settings.has_classes


def report_loss(dataset: Dataset, wanted: Wanted, *, loss_alone: bool = False) -> LossReport:
    """Return the report. With `loss_alone`, the figures that cost more time are left as NaN."""
    tally = LossTally(dataset, dataset.first, wanted, loss_alone=loss_alone)
    checks = Checks(dataset, by_losses=True)
    metrics = [*checks.metrics, *tally.metrics]
    evaluate(dataset, metrics, by_summary=True, is_light=tally.metrics == [tally.loss])
    checks.conclude()
    return tally.report(dataset.first)


class LossTally:
    """The metrics of a report. It can be asked for at any time, and more be added after."""

    def __init__(
        self, dataset: Dataset, first: Problem, wanted: Wanted, *, loss_alone: bool = False
    ) -> None:
        has_classes, names = first.settings.has_classes, first.inputs.names
        if wanted.steps and not has_classes:
            raise InputError("--steps works out a softmax, which token log-probabilities are past.")
        self.wanted, self.is_many = wanted, dataset.is_many
        self.loss = Loss()
        self.breakdown = Breakdown.plan(dataset, LOSSES, wanted)
        self.spread = None if loss_alone else SampleError(LOSSES)
        self.hits = Hits() if has_classes and not loss_alone else None
        self.baseline = Baseline() if has_classes and not loss_alone else None
        has_tokens = not first.layout.soft if has_classes else first.tokens is not None
        has_bytes = names and names.spellings and has_tokens and not loss_alone
        self.by_byte = BitsPerByte(names) if names and has_bytes else None
        figures = (self.loss, self.hits, self.baseline, self.spread, self.by_byte)
        self.metrics = [metric for metric in (*figures, *self.breakdown.metrics()) if metric]

    def report(self, first: Problem) -> LossReport:
        loss, hits, by_byte, has_classes = (
            self.loss,
            self.hits,
            self.by_byte,
            first.settings.has_classes,
        )
        _warn_of(loss)
        counts, divisor = loss.divisor, loss.divisor.value()
        is_small = self.wanted.whole and could_be_shown_whole(first)
        error, samples = self.spread.result() if self.spread else (math.nan, 0)
        baseline_nats = self.baseline.nats if self.baseline else math.nan
        return LossReport(
            loss=loss.value,
            loss_error=error,
            sum=float(loss.total) / first.settings.nats_per_unit,
            divisor=int(divisor) if divisor < 2**53 and divisor % 1 == 0 else divisor,
            shape=None if self.is_many else first.layout.user_shape,
            axis=first.layout.user_axis,
            classes=first.layout.classes if has_classes else None,
            positions=counts.positions,
            ignored=counts.positions - counts.scored,
            accuracy=share(hits.count, counts.scored) if hits else math.nan,
            perplexity=loss.perplexity,
            baseline=baseline_nats / first.settings.nats_per_unit,
            skill=1 - share(loss.plain_mean, baseline_nats),
            files=counts.files,
            reading=first.reading,
            notices=heard(),
            z_loss=loss.z_loss if first.settings.options.z_loss else None,
            bits_per_byte=by_byte.value if by_byte else None,
            problem=first,
            counts=counts,
            samples=samples,
            breakdown=self.breakdown.finish(),
            whole=_whole(first) if is_small else None,
            steps=working.of_loss(first) if self.wanted.steps else None,
        )


def _whole(problem: Problem) -> Whole:
    block, samples = first_block(problem, problem.size), problem.layout.samples
    losses = LOSSES.values(block)
    sums, counts = (each.reshape(samples, -1).sum(axis=1) for each in (losses, block.scored))
    means = sums / counts.clip(min=1)
    return Whole(
        block.scores.probabilities, block.targets.labels, block.scored, losses, means, problem.ids()
    )
