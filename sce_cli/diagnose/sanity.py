"""Is this a sound first loss? Uniform guessing costs ln C."""

import math
from dataclasses import dataclass

import numpy as np

from sce_cli.base.messages import InputError
from sce_cli.engine.block import Block
from sce_cli.engine.walk import tally
from sce_cli.metrics import evaluate
from sce_cli.metrics.totals import Check, Sum, Suspicions
from sce_cli.problem.job import Job

HEADROOM = 1.0  # nats above ln C; random logits with spread s cost about s²/2 more than ln C
LOW_SHARE = 0.6
NOISE_WIDTHS = 3.0

CAUSES = {
    "too-high": (
        "The first logits are too large: scale the inputs, or shrink the last layer's weights.",
        "The loss is a sum over the batch or the pixels, or includes weight decay.",
        "The model has more outputs than the classes that you counted.",
    ),
    "too-low": (
        "The weights are pretrained, or this is not the first step.",
        "The labels leak into the input, or a next-token model sees the token that it predicts.",
        "The divisor is too large: it counts ignored positions, or is applied twice.",
    ),
    "not-finite": (
        "A logarithm is taken of a probability of 0: give the loss logits instead.",
        "The inputs hold NaN, float16 overflowed, or a mask covers the label.",
        "Every position of the batch is ignored, which makes the mean 0/0.",
    ),
}


@dataclass(frozen=True)
class Sanity:
    """Losses are in the user's unit."""

    classes: int
    nats_per_unit: float
    loss: float | None = None
    verdict: str | None = None
    blind_loss: float | None = None  # the mean over all possible labels
    allowed_for_noise: bool = False

    @property
    def expected(self) -> float:
        return math.log(self.classes) / self.nats_per_unit

    @property
    def sound_range(self) -> tuple[float, float]:
        return LOW_SHARE * self.expected, self.expected + HEADROOM / self.nats_per_unit


def verdict(nats: float, classes: int) -> str:
    if not math.isfinite(nats):
        return "not-finite"
    if nats > math.log(classes) + HEADROOM:
        return "too-high"
    return "too-low" if nats < LOW_SHARE * math.log(classes) else "ok"


def of_number(classes: int, loss: float | None, nats_per_unit: float) -> Sanity:
    found = None if loss is None else verdict(loss * nats_per_unit, classes)
    return Sanity(classes, nats_per_unit, loss, found)


class _BlindLoss:
    """The mean and the variance of each position's loss over its unmasked classes."""

    def __init__(self) -> None:
        self.count, self.means, self.variances = 0, Sum(), Sum()

    def measure(self, block: Block) -> tuple[int, float, float]:
        logs = block.log_probabilities
        possible = np.isfinite(logs)
        classes = possible.sum(axis=1)
        means = np.where(possible, logs, 0).sum(axis=1) / classes
        variances = np.square(np.where(possible, logs - means[:, None], 0)).sum(axis=1) / classes
        scored = block.scored
        return int(scored.sum()), -float(means[scored].sum()), float(variances[scored].sum())

    def add(self, measured: tuple[int, float, float]) -> None:
        self.count += measured[0]
        self.means.add(measured[1])
        self.variances.add(measured[2])


def of_logits(job: Job, classes: int | None, observed: float | None = None) -> Sanity:
    """With `observed`, the logits only tell the number of classes."""
    if classes not in (None, job.layout.classes):
        raise InputError(
            f"--classes is {classes}, but {job.inputs.logits.source} has {job.layout.classes} on "
            f"axis {job.layout.user_axis}. Leave --classes out, or check --axis."
        )
    classes, unit, blind = job.layout.classes, job.settings.nats_per_unit, _BlindLoss()
    if observed is not None:
        return of_number(classes, observed, unit)
    if job.labels is None:
        suspicions = Suspicions(job)
        tally(job, Check(by_losses=False), suspicions, blind)
        suspicions.warn()
        loss = float(blind.means) / blind.count
        return Sanity(classes, unit, loss / unit, verdict(loss, classes), loss / unit)

    loss = evaluate.loss(job, blind).plain_mean
    found = verdict(loss, classes)
    if found == "not-finite":
        return Sanity(classes, unit, loss / unit, found)
    # An untrained model's loss is its blind loss, give or take the luck of the labels.
    blind_loss = float(blind.means) / blind.count
    noise = NOISE_WIDTHS * math.sqrt(float(blind.variances)) / blind.count
    judged = verdict(blind_loss, classes)
    if abs(loss - blind_loss) > noise or (found, judged) == ("too-low", "too-high"):
        judged = found
    return Sanity(classes, unit, loss / unit, judged, blind_loss / unit, judged != found)
