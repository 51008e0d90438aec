"""The report of `sce compare`: is the other model the same, and if not, what slipped?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sce_cli.base import sizes
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard
from sce_cli.base.report import brief, optional, unpublished
from sce_cli.base.words import counted, listed
from sce_cli.diagnose.matching import best_order, describe_order
from sce_cli.engine.walk import evaluate
from sce_cli.maths import core, kernel
from sce_cli.maths.conventions import UNITS
from sce_cli.metrics.breakdown import Breakdown, Wanted
from sce_cli.metrics.checks import Checks, warn_of
from sce_cli.metrics.divergence import Divergence, FirstRows, PairedLosses
from sce_cli.metrics.rows import DIVERGENCES, LOSS_DIFFERENCES
from sce_cli.metrics.sample_error import SampleError
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

MEASURES = {"kl": DIVERGENCES, "loss": LOSS_DIFFERENCES}
FEWEST_SAMPLES = 10  # to name a winner
MOST_PERMUTED_CLASSES = 2048  # pairing them takes the square in memory
EXPLAINED = 0.1  # a slip is named if undoing it leaves less than this share of the KL
# The relative step of each type, and how many steps a whole net's rounding may add up to.
_STEPS = {2: (2.0**-10, 1), 4: (2.0**-23, 16), 8: (2.0**-23, 16)}


@dataclass(frozen=True)
class Comparison:
    """How far the logits B are from A. The attributes are the JSON keys; some need labels."""

    verdict: str
    kl: float
    kl_error: float
    kl_median: float
    kl_p99: float
    kl_max: float
    agreement: float
    max_probability_difference: float
    max_logit_difference: float
    positions: int
    ignored: int
    classes: int | None  # None for token log-probabilities
    files: int
    reading: tuple[Decision, ...]
    findings: tuple[Finding, ...]
    notices: tuple[Notice, ...]
    loss_a: float | None = optional()
    loss_b: float | None = optional()
    loss_difference: float | None = optional()
    loss_difference_error: float | None = optional()
    loss_difference_sample_error: float | None = optional()
    accuracy_a: float | None = optional()
    accuracy_b: float | None = optional()
    fixed: int | None = optional()
    broken: int | None = optional()
    kls: core.Floats | None = optional()  # these four: in Python; the JSON streams them
    loss_differences: core.Floats | None = optional()
    groups: tuple[str, ...] | None = optional()
    details: tuple[dict[str, Any], ...] | None = optional()
    samples: int = unpublished(0)  # that the sample error rests on
    problem: Problem = unpublished()
    counts: Divisor = unpublished()
    breakdown: Breakdown = unpublished()
    decades: dict[float, int] = unpublished()  # how many KLs, in nats, have each power of ten
    within_rounding: bool = unpublished()

    __repr__ = brief

    @property
    def bare(self) -> str:
        return repr(getattr(self, self.breakdown.statistic.key))


def compare(dataset: Dataset, wanted: Wanted, measure: str = "kl") -> Comparison:
    """Return the report. `measure` says whether its lists hold the KL or the losses' difference."""
    first, unit = dataset.first, dataset.settings.nats_per_unit
    assert first.other is not None
    if measure not in MEASURES:
        raise InputError(f"--measure must be one of {listed(MEASURES)}, not {measure!r}.")
    if measure == "loss" and first.labels is None:
        raise InputError("--measure loss needs labels. Give them after B.")
    breakdown = Breakdown.plan(dataset, MEASURES[measure], wanted)
    counts, sample, spread = Divisor(), FirstRows(), SampleError(LOSS_DIFFERENCES)
    divergence, paired = Divergence(), None if first.labels is None else PairedLosses()
    checks = Checks(dataset, by_losses=False, needs_all=True)
    metrics = [*checks.metrics, counts, divergence, paired, paired and spread, sample]
    with sizes.using(_with_few_positions(sizes.current(), first.layout.classes)):
        evaluate(dataset, [*metrics, *breakdown.metrics()])
    checks.conclude()
    warn_of(counts.finding())

    scored = counts.scored
    kl_max, probability_gap, value_gap = divergence.extremes.tolist() if scored else [math.nan] * 3
    median, p99 = (min(divergence.quantiles.percentile(percent), kl_max) for percent in (50, 99))
    a, b = sample.rows()
    within_rounding = bool(scored) and kl_max <= _rounding_kl(first, a)
    has_classes = first.settings.has_classes
    slip = (
        has_classes
        and scored
        and not within_rounding
        and (_permuted(first.other, a, b) or _scaled(a, b))
    )
    report = Comparison(
        verdict="",
        kl=share(float(divergence.total), scored) / unit,
        kl_error=divergence.kl.error / unit,
        kl_median=median / unit,
        kl_p99=p99 / unit,
        kl_max=kl_max / unit,
        agreement=share(divergence.agreements, scored) if has_classes else math.nan,
        max_probability_difference=probability_gap,
        max_logit_difference=value_gap
        if first.settings.kind == first.other.settings.kind
        else math.nan,
        positions=counts.positions,
        ignored=counts.positions - scored,
        classes=first.layout.classes if has_classes else None,
        files=counts.files,
        reading=first.reading,
        findings=(slip,) if slip else (),
        notices=heard(),
        **(against_the_labels(paired, spread, counts) if paired else {}),
        problem=first,
        counts=counts,
        breakdown=breakdown.finish(),
        decades=divergence.quantiles.by_decade(),
        within_rounding=within_rounding,
    )
    return replace(report, verdict=" ".join(_verdict(report)))


def _with_few_positions(usual: sizes.Sizes, classes: int) -> sizes.Sizes:
    """Cut blocks to few positions.

    A comparison keeps some thirty numbers per position, so few classes get smaller blocks.
    """
    return usual._replace(block_values=max(1, usual.block_values * min(classes, 12) // 12))


def against_the_labels(
    paired: PairedLosses, spread: SampleError, counts: Divisor
) -> dict[str, Any]:
    """Return the fields that need labels. The losses are those that `sce loss` gives."""
    hits: Sequence[float] = (
        paired.counts.tolist() if counts.settings.has_classes else [math.nan] * 3
    )
    (hits_a, hits_b, hits_of_both), scored = hits, counts.scored
    sample_error, samples = spread.result()
    return {
        "loss_a": counts.apply(float(paired.a)),
        "loss_b": counts.apply(float(paired.b)),
        "loss_difference": counts.apply(paired.difference.total),
        "loss_difference_error": counts.apply(paired.difference.error * scored),
        "loss_difference_sample_error": sample_error,
        "samples": samples,
        "accuracy_a": share(hits_a, scored),
        "accuracy_b": share(hits_b, scored),
        "fixed": hits_b - hits_of_both,
        "broken": hits_a - hits_of_both,
    }


def _rounding_kl(problem: Problem, logits: core.Floats) -> float:
    """Return the KL that rounding alone can cause: d²/2 where no logit is off by more than d."""
    assert problem.other is not None
    types = (each.inputs.logits.values.dtype for each in (problem, problem.other))
    step, count = _STEPS[min(dtype.itemsize if dtype.kind == "f" else 8 for dtype in types)]
    usual = np.abs(logits[np.abs(logits) < 1e4])  # larger ones are masks
    return float(step * count * usual.max(initial=1.0)) ** 2 / 2


def _mean_kl(a: core.Floats, b: core.Floats) -> float:
    left, right = core.as_slab(a, 1), core.as_slab(b, 1)
    return float(
        kernel.divergences(left, kernel.softmax(left), right, kernel.softmax(right))[0].mean()
    )


def _centred(logits: core.Floats) -> core.Floats:
    """Return the logits without each row's offset, and with masked classes far below the rest."""
    gaps = np.maximum(logits - logits.max(axis=1, keepdims=True), -700.0)
    centred: core.Floats = gaps - gaps.mean(axis=1, keepdims=True)
    return centred


def _is_explained(a: core.Floats, b: core.Floats, mended: core.Floats) -> bool:
    """Return whether the mended B is close to A.

    On a few rows, some order or factor fits by chance, unless it fits exactly.
    """
    before, left = _mean_kl(a, b), _mean_kl(a, mended)
    return left < (EXPLAINED if a.size >= 100 and len(a) >= 4 else 1e-9) * before and a.size > 2


def _permuted(other: Problem, a: core.Floats, b: core.Floats) -> Finding | None:
    """Return a finding if B is A with its classes in another order."""
    if a.shape[1] > MOST_PERMUTED_CLASSES or not _is_explained(a, b, _in_order_of(a, b)):
        return None
    left, right = _centred(a), _centred(b)
    closeness = 2 * np.einsum("pi,pj->ij", left, right, optimize=True) - np.square(right).sum(
        axis=0
    )
    order = best_order(closeness - np.square(left).sum(axis=0)[:, None])
    if not _is_explained(a, b, b[:, order]):
        return None
    swap = (
        "negate its logits"
        if other.settings.binary
        else describe_order(order, other.layout.user_axis or 0)
    )
    return Finding(
        "classes-permuted",
        f"B is close to A with its classes in another order: reordered, the KL of the first "
        f"{len(a):,} positions falls from {_mean_kl(a, b):.3g} to {_mean_kl(a, b[:, order]):.3g}.",
        f"Check the label map of the export. To mend B: {swap}",
    )


def _in_order_of(a: core.Floats, b: core.Floats) -> core.Floats:
    """Return each row of B ranked as A's is: the best that any order could do."""
    ranked = np.empty_like(b)
    np.put_along_axis(ranked, np.argsort(a, axis=1), np.sort(b, axis=1), axis=1)
    return ranked


def _scaled(a: core.Floats, b: core.Floats) -> Finding | None:
    usable = (np.abs(a) < 1e4) & (np.abs(b) < 1e6)  # the others are masks
    left, right = (
        np.where(usable, side - side.mean(axis=1, keepdims=True, where=usable), 0)
        for side in (a, b)
    )
    factor = share(float((left * right).sum()), float(np.square(left).sum()))
    # A sigmoid shrinks logits too, but not in proportion.
    is_linear = np.square(right - factor * left).sum() < EXPLAINED * np.square(right).sum()
    if not (is_linear and abs(factor - 1) > 0.01):
        return None
    if not _is_explained(a, b, np.where(usable, b / factor, b)):
        return None
    return Finding(
        "logits-scaled",
        f"B's logits are close to {factor:.4g} times A's.",
        f"Divide B's logits by {factor:.6g}. Look for a temperature, a logit scale or a "
        "quantisation scale that only one side applies.",
    )


def _verdict(report: Comparison) -> list[str]:
    """Return the sentences that say how far B is from A."""
    scored, unit = report.counts.scored, UNITS[report.problem.settings.options.base]
    if not scored:
        return ["There is nothing to compare: no position is scored."]
    if report.max_logit_difference == 0:
        return ["A and B are identical."]
    tops = _on_the_top_classes(report)
    if report.within_rounding:
        return [
            "A and B are the same up to rounding.",
            f"No position's KL is over {report.kl_max:.2g}.",
            *tops,
        ]
    kl = f"B differs from A by a mean KL of {report.kl:.3g} {unit}."
    if math.isinf(report.kl):
        kl = "B rules out a class that A allows, so the KL is infinite."
    return [*_on_the_losses(report), kl, *tops]


def _on_the_top_classes(report: Comparison) -> list[str]:
    if math.isnan(report.agreement):
        return []
    scored = report.counts.scored
    if not (differing := round(scored * (1 - report.agreement))):
        return ["The top class is the same everywhere."]
    where = f"{differing:,} of {scored:,} positions ({1 - report.agreement:.2%})"
    return [f"The top class differs at {where}."]


def is_within_the_noise(difference: float, error: float) -> bool:
    return abs(difference) <= 2 * error


def _on_the_losses(report: Comparison) -> list[str]:
    """Return which loss is lower, and whether that is beyond the noise."""
    a, b, error = report.loss_a, report.loss_b, report.loss_difference_sample_error
    if a is None or b is None or error is None or math.isnan(a) or math.isnan(b):
        return []
    if a == b:
        return [f"A and B have the same loss, {a:.4g}."]
    lower, side = ("B", "better") if b < a else ("A", "worse")
    losses = f"{b:.4g} against A's {a:.4g}"
    if math.isinf(a) or math.isinf(b):
        return [f"B is {side}: its loss is {losses}.", "A label has the probability 0."]
    if report.samples < FEWEST_SAMPLES:
        few = counted(report.samples, "sample")
        return [
            f"{lower}'s loss is lower, but {few} cannot show which is better.",
            f"B's is {losses}.",
        ]
    change = f"B's is {'higher' if b > a else 'lower'} by {abs(b - a):.2g} ± {error:.2g}"
    if is_within_the_noise(b - a, error):
        return [f"{lower}'s loss is lower, but within the noise.", f"{change}."]
    return [f"B is {side}: its loss is {losses}, which is beyond the noise.", f"{change}."]
