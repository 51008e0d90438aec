"""The three results: probabilities, the loss and its gradient."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sce_cli.arrays import Box
from sce_cli.base.messages import InputError, note, warn
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Tally, tally, walk
from sce_cli.maths import core
from sce_cli.metrics.totals import Check, Divisor, Sums, Suspicions
from sce_cli.problem.job import Job

Blocks = Iterator[tuple[Box, core.Floats]]  # boxes of an array in the logits' shape


@dataclass(frozen=True)
class Loss:
    job: Job
    sums: Sums
    divisor: Divisor

    @property
    def value(self) -> float:
        return self.divisor.apply(float(self.sums.total))

    @property
    def sum(self) -> float:
        return float(self.sums.total) / self.job.settings.nats_per_unit

    @property
    def ignored(self) -> int:
        return self.job.size - self.divisor.scored

    @property
    def plain_mean(self) -> float:
        """In nats, over the scored positions, without weights or smoothing."""
        return float(self.sums.plain) / self.divisor.scored if self.divisor.scored else math.nan

    @property
    def perplexity(self) -> float:
        return exp(self.plain_mean)


@np.errstate(over="ignore")
def exp(value: float) -> float:
    return float(np.exp(value))


def loss(job: Job, *also: Tally) -> Loss:
    """The loss, with any other tallies taken in the same pass."""
    sums, divisor, suspicions = Sums(job), Divisor(job), Suspicions(job)
    tally(job, Check(by_losses=True), sums, divisor, suspicions, *also)
    result = Loss(job, sums, divisor)
    suspicions.warn()
    divisor.warn()
    if math.isinf(float(sums.total)) and (finding := sums.finding()):  # unless clipping hides it
        warn(finding.text)
    exact = divisor.apply(float(sums.exact))
    if divisor.value() and not math.isclose(exact, result.value, rel_tol=1e-7):
        convention = job.settings.convention
        clip = convention.probability_clip
        also_does = " and renormalising" if clip and clip.renormalizes else ""
        note(
            f"{convention.title}'s clipping{also_does} of probabilities changes this result. "
            f"The exact loss is {exact!r}."
        )
    return result


def opening(job: Job, most_positions: int) -> Block:
    """The first positions, in C order, for showing whole."""
    job = replace(job, order="C")
    return Block(job, next(job.boxes(steps=job.steps(most_positions))))


def softmax(job: Job, *, log: bool = False) -> Blocks:
    return _in_logits_shape(
        job, lambda block: block.log_probabilities if log else block.probabilities
    )


def find_divisor(job: Job) -> Divisor:
    """The gradient needs it before its first block, and it takes only the labels."""
    if job.settings.kind != "logits":
        raise InputError(
            f"The gradient is by the logits, but the values are taken as {job.settings.kind}. "
            "Give the logits, with --from logits."
        )
    divisor = Divisor(job)
    tally(job, divisor, labels_only=True)
    divisor.warn()
    return divisor


def gradient(divisor: Divisor) -> Blocks:
    scale = divisor.apply(1.0)
    return _in_logits_shape(divisor.job, lambda block: block.gradient(scale))


def _in_logits_shape(job: Job, rows: Callable[[Block], core.Floats]) -> Blocks:
    def work(block: Block) -> tuple[Box, core.Floats]:
        return job.with_classes(block.box), np.ascontiguousarray(block.boxed_rows(rows(block)))

    suspicions = Suspicions(job)
    yield from walk(job, work, Check(by_losses=False), suspicions)
    suspicions.warn()
