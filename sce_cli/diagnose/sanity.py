"""Is this a sound first loss? Uniform guessing costs ln C."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard
from sce_cli.base.report import optional, unpublished
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric, evaluate
from sce_cli.metrics.checks import Checks
from sce_cli.metrics.loss import checked_loss
from sce_cli.metrics.sums import Sum, share
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision
from sce_cli.problem.settings import nats_per_unit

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
    expected: float
    notices: tuple[Notice, ...]
    loss: float | None = optional()
    verdict: str | None = optional()
    reading: tuple[Decision, ...] | None = optional()
    base: str = unpublished("e")
    problem: Problem | None = unpublished()
    blind_loss: float | None = unpublished()  # the mean over all possible labels
    allowed_for_noise: bool = unpublished(False)

    @property
    def sound_range(self) -> tuple[float, float]:
        return LOW_SHARE * self.expected, self.expected + HEADROOM / nats_per_unit(self.base)

    @property
    def bare(self) -> str:
        return self.verdict or repr(self.expected)

    @property
    def is_clear(self) -> bool:
        return self.verdict in (None, "ok")


def verdict(nats: float, classes: int) -> str:
    if not math.isfinite(nats):
        return "not-finite"
    if nats > math.log(classes) + HEADROOM:
        return "too-high"
    return "too-low" if nats < LOW_SHARE * math.log(classes) else "ok"


def of_number(classes: int, loss: float | None, base: str) -> Sanity:
    unit = nats_per_unit(base)
    found = None if loss is None else verdict(loss * unit, classes)
    return Sanity(classes, math.log(classes) / unit, heard(), loss, found, base=base)


class _BlindLoss(Metric):
    """The mean and the variance of each position's loss over its unmasked classes."""

    def __init__(self) -> None:
        self.count, self.means, self.variances = 0, Sum(), Sum()

    def measure(self, block: Block) -> tuple[int, float, float]:
        logs = block.scores.log_probabilities
        possible = np.isfinite(logs)
        classes = possible.sum(axis=1)
        means = np.where(possible, logs, 0).sum(axis=1) / classes
        variances = np.square(np.where(possible, logs - means[:, None], 0)).sum(axis=1) / classes
        scored = block.scored
        return int(scored.sum()), -float(means[scored].sum()), float(variances[scored].sum())

    def add(self, part: tuple[int, float, float]) -> None:
        self.count += part[0]
        self.means.add(part[1])
        self.variances.add(part[2])


def of_logits(dataset: Dataset, classes: int | None, observed: float | None = None) -> Sanity:
    """Judge the first loss of these logits.

    With `observed`, the logits only tell the number of classes.
    """
    problem, unit, blind = dataset.first, dataset.settings.nats_per_unit, _BlindLoss()
    if classes not in (None, problem.layout.classes):
        raise InputError(
            f"--classes is {classes}, but {problem.source} has {problem.layout.classes}. Leave "
            "--classes out, or check --axis."
        )
    classes, base = problem.layout.classes, dataset.settings.options.base
    if observed is not None:
        return replace(of_number(classes, observed, base), reading=problem.reading, problem=problem)
    if problem.labels is None:
        checks = Checks(dataset, by_losses=False)
        evaluate(dataset, [*checks.metrics, blind])
        checks.conclude()
        loss = share(float(blind.means), blind.count)
    else:
        loss = checked_loss(dataset, blind).plain_mean

    # An untrained model's loss is its blind loss, give or take the luck of the labels.
    found, blind_loss = verdict(loss, classes), share(float(blind.means), blind.count)
    noise = NOISE_WIDTHS * share(math.sqrt(float(blind.variances)), blind.count)
    judged = verdict(blind_loss, classes)
    if not abs(loss - blind_loss) <= noise or (found, judged) == ("too-low", "too-high"):
        judged = found
    return replace(
        of_number(classes, loss / unit, base),
        verdict=judged,
        reading=problem.reading,
        problem=problem,
        blind_loss=blind_loss / unit,
        allowed_for_noise=judged != found,
    )
