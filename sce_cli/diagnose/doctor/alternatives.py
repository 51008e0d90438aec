"""The loss under every other convention and every known mistake."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sce_cli.arrays.reductions import log_sum_exp
from sce_cli.arrays.scratch import reshaped
from sce_cli.arrays.views import repeated
from sce_cli.diagnose.doctor import trials
from sce_cli.diagnose.doctor.reported import Match, uniform
from sce_cli.diagnose.doctor.survey import Survey
from sce_cli.engine.block import Block
from sce_cli.engine.walk import walk
from sce_cli.maths import core
from sce_cli.maths.conventions import KNOWN_FLOORS, UNITS
from sce_cli.metrics.evaluate import Loss
from sce_cli.metrics.totals import Sum
from sce_cli.problem.job import Job

SMOOTHINGS = (0.05, 0.1, 0.2)
_DIVISORS = {
    "valid": ("normalization-valid", "the positions that are not ignored"),
    "weights": ("normalization-weights", "the total weight"),
    "full": ("normalization-full", "all positions, ignored ones too (Caffe's FULL)"),
    "batch-size": ("normalization-batch-size", "the batch size alone (Caffe's BATCH_SIZE)"),
    "none": ("sum", "nothing"),
}


class OtherSums:
    """The sums, in nats, of the losses that differ position by position."""

    def __init__(self) -> None:
        self._sums: dict[str | float, Sum] = defaultdict(Sum)

    def __getitem__(self, name: str | float) -> float:
        return float(self._sums[name])

    def measure(self, block: Block) -> dict[str | float, float]:
        targets, chances, logs = block.targets, block.probabilities, block.log_probabilities
        second_sums = np.log(np.exp(chances).sum(axis=1, keepdims=True))
        losses: dict[str | float, core.Floats] = {
            "probabilities": targets.losses(chances),
            "values": targets.losses(block.values),
            "twice": targets.losses(chances - second_sums),
            "unsmoothed": targets.losses(logs, smoothing=0.0),
            "smoothed": targets.losses(logs, smoothing=1.0),
        }
        sums = {name: float(values.sum()) for name, values in losses.items()}
        for floor in KNOWN_FLOORS:
            if targets.is_one_class_each:
                clipped = targets.weigh(np.minimum(block.exact_plain_losses, -math.log(floor)))
            else:
                clipped = targets.losses(np.maximum(logs, math.log(floor)))
            sums[floor] = float(clipped.sum())
        return sums

    def add(self, measured: dict[str | float, float]) -> None:
        for name, part in measured.items():
            self._sums[name].add(part)


def candidates(survey: Survey, sums: OtherSums) -> Iterator[Match]:
    loss = survey.loss
    assert loss is not None
    yield from _other_divisors(survey, loss)
    yield from _other_units(loss)
    yield from _other_formulas(loss, sums)
    yield from _other_arrangements(survey, loss)
    yield from _other_axes(survey, loss, sums)
    yield uniform(survey.job.layout.classes, survey.job.settings.nats_per_unit)


def _other_divisors(survey: Survey, loss: Loss) -> Iterator[Match]:
    divisor, weight = loss.divisor, loss.job.settings.loss_weight
    for normalization, (code, what) in _DIVISORS.items():
        if normalization != "weights" or divisor.value("weights") != divisor.value("valid"):
            yield Match(
                code,
                divisor.apply(float(loss.sums.total), normalization),
                f"The same sum divided by {what}: --normalization {normalization}.",
            )
    if survey.samples:
        parts = [(means.sum(), np.count_nonzero(n)) for _, means, n in survey.samples.with_counts()]
        total, with_scores = np.sum(parts, axis=0)
        for count in (with_scores, survey.job.layout.samples):
            yield Match(
                "mean-of-means",
                weight * float(total) / max(1, int(count)),
                "The mean of the samples' means, as in gradient accumulation.",
            )
    if weight not in (0, 1):
        explanation = "The loss before its weight, as Caffe's top blob holds it."
        yield Match("without-loss-weight", loss.value / weight, explanation)


def _other_units(loss: Loss) -> Iterator[Match]:
    nats = loss.value * loss.job.settings.nats_per_unit
    for base, unit in UNITS.items():
        size = replace(loss.job.settings, base=base).nats_per_unit
        yield Match(f"base-{base}", nats / size, f"The loss in {unit}: --base {base}.")
    yield Match("perplexity", loss.perplexity, "The perplexity: e to the power of the loss.")


def _other_formulas(loss: Loss, sums: OtherSums) -> Iterator[Match]:
    finish = loss.divisor.apply
    yield Match(
        "softmax-twice",
        finish(sums["twice"]),
        "Probabilities were passed as logits. Remove the softmax before the loss.",
    )
    yield Match(
        "nll-of-probabilities",
        finish(sums["probabilities"]),
        "Minus the true class's probability, with no logarithm. NLLLoss needs log_softmax.",
    )
    if loss.job.settings.kind == "logits":
        yield Match(
            "nll-of-logits",
            finish(sums["values"]),
            "Minus the true class's logit, with no softmax. NLLLoss needs log_softmax.",
        )
    yield Match("label-smoothing", finish(sums["unsmoothed"]), "The loss without label smoothing.")
    for amount in SMOOTHINGS:
        total = (1 - amount) * sums["unsmoothed"] + amount * sums["smoothed"]
        explanation = f"The labels were smoothed: --label-smoothing {amount}."
        yield Match("label-smoothing", finish(total), explanation)
    for floor, whose in KNOWN_FLOORS.items():
        explanation = f"The loss as {whose} clips it: at most {-math.log(floor):.4f} a position."
        yield Match("clipped", finish(sums[floor]), explanation)


def _other_arrangements(survey: Survey, loss: Loss) -> Iterator[Match]:
    job, layout = survey.job, survey.job.layout
    if other := survey.other_shift:
        if job.settings.shift:
            yield Match("unshifted", other.value, "The labels were not moved to the next token.")
        else:
            yield Match("shifted", other.value, "Each token is scored against the next: --shift.")
    if math.prod(layout.shape[layout.axis + 1 :]) > 1 and job.labels is not None:
        viewed = replace(
            layout, shape=(*layout.positions, layout.classes), axis=len(layout.positions)
        )
        logits, labels = (
            reshaped(job.logits, viewed.shape),
            reshaped(job.labels, viewed.label_shape),
        )
        if other := trials.attempt(
            replace(job, layout=viewed, logits=logits, labels=labels, order="C")
        ):
            yield Match(
                "reshape-without-transpose",
                loss.divisor.apply(float(other.sums.total)),
                "The logits were viewed as (-1, C) without first moving the classes last.",
            )


def _other_axes(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    job, layout, temperature = survey.job, survey.job.layout, survey.job.settings.temperature
    if job.settings.kind != "logits" or not survey.extent:
        return
    for axis, length in enumerate(layout.shape):
        if axis == layout.axis or length == 1:
            continue
        # The loss is linear in ln p = z - logsumexp, so the two parts are summed apart.
        log_sums = log_sum_exp(job.logits, axis, survey.extent.high, temperature)
        of_log_sums = _loss_sum(replace(job, logits=repeated(log_sums, layout.shape)))
        total = sums["values"] / temperature - of_log_sums
        explanation = f"The softmax was taken along axis {axis} instead of axis {layout.axis}."
        yield Match("wrong-axis", loss.divisor.apply(total), explanation)
        if other := trials.changed(job, axis=axis):
            explanation = f"The classes were taken to lie on axis {axis}: --axis {axis}."
            yield Match("wrong-axis", other.value, explanation)


def _loss_sum(job: Job) -> float:
    """With the job's values taken as they are for ln p."""
    return sum(walk(job, lambda block: float(block.targets.losses(block.values).sum())))
