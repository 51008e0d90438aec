"""One pass over the input, which gathers what the rules need."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sce_cli.diagnose.doctor import trials
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Tally, tally
from sce_cli.maths import core
from sce_cli.metrics.breakdown import SampleLosses
from sce_cli.metrics.evaluate import Loss
from sce_cli.metrics.totals import Divisor, Sums, Suspicions
from sce_cli.problem import faults
from sce_cli.problem.job import Job

LOG_SUM_TOLERANCE = 0.01  # bfloat16 log-probabilities are off by a few thousandths


class Unscorable:
    """Counts the positions that `loss` refuses, and takes them out of the other tallies."""

    def __init__(self) -> None:
        self.broken = 0
        self.first_broken: faults.Finding | None = None
        self.impossible: faults.Finding | None = None

    @property
    def found(self) -> bool:
        return bool(self.broken or self.impossible)

    def measure(self, block: Block) -> tuple[int, faults.Finding | None, faults.Finding | None]:
        refused = block.broken_rows()
        count, impossible = int(np.count_nonzero(refused)), None
        first = block.non_finite(int(refused.argmax())) if count else None
        if block.settings.kind == "probabilities" and (
            impossible := block.impossible_probability()
        ):
            refused |= faults.outside_unit_range(block.values)
        if count or impossible:
            block.leave_out(refused)
        return count, first, impossible

    def add(self, measured: tuple[int, faults.Finding | None, faults.Finding | None]) -> None:
        self.broken += measured[0]
        self.first_broken = self.first_broken or measured[1]
        self.impossible = self.impossible or measured[2]


class Extent(NamedTuple):
    positions: int
    low: float
    high: float
    normalized_logs: bool  # every row's logsumexp is 0
    common_row: core.Floats | None  # the row that every position has, if there is one


class Values:
    """What the scored values look like, without regard to the labels."""

    def __init__(self) -> None:
        self.extent: Extent | None = None

    def measure(self, block: Block) -> Extent | None:
        rows = block.scored_values
        if not len(rows):
            return None
        low, high = float(rows.min()), float(rows.max())
        same = (rows[0] == rows[-1]).all() and (rows == rows[0]).all()
        normalized = high <= LOG_SUM_TOLERANCE and all(
            (np.abs(np.exp(some).sum(axis=1) - 1) <= LOG_SUM_TOLERANCE).all()
            for some in (rows[:1], rows)
        )
        return Extent(len(rows), low, high, normalized, rows[0].copy() if same else None)

    def add(self, new: Extent | None) -> None:
        old = self.extent
        if old is None or new is None:
            self.extent = old or new
            return
        same = old.common_row is not None and np.array_equal(old.common_row, new.common_row)  # type: ignore[arg-type]
        self.extent = Extent(
            old.positions + new.positions,
            min(old.low, new.low),
            max(old.high, new.high),
            old.normalized_logs and new.normalized_logs,
            old.common_row if same else None,
        )


class Agreement:
    """How labels and predictions are distributed, and how often they meet."""

    OFFSETS = (0, 1, -1)

    def __init__(self, classes: int) -> None:
        self.labels, self.predictions = np.zeros((2, classes), np.int64)
        self.hits = dict.fromkeys(self.OFFSETS, 0)  # by what is added to the labels
        self.confidence = 0.0

    def measure(self, block: Block) -> tuple[core.Ints, core.Ints, list[int], float]:
        labels, predictions = block.targets.labels, block.predictions
        confidence = block.targets.masked(block.confidence())
        if block.targets.count < len(labels):
            labels, predictions = labels[block.targets.scored], predictions[block.targets.scored]
        gaps = predictions - labels
        hits = [int(np.count_nonzero(gaps == offset)) for offset in self.OFFSETS]
        return np.bincount(labels), np.bincount(predictions), hits, float(confidence.sum())

    def add(self, measured: tuple[core.Ints, core.Ints, list[int], float]) -> None:
        labels, predictions, hits, confidence = measured
        self.labels[: len(labels)] += labels
        self.predictions[: len(predictions)] += predictions
        for offset, count in zip(self.OFFSETS, hits, strict=True):
            self.hits[offset] += count
        self.confidence += confidence

    @property
    def count(self) -> int:
        return int(self.labels.sum())

    def chance(self, offset: int = 0) -> float:
        """The rate of hits if labels and predictions had nothing to do with each other."""
        padded = np.pad(self.predictions / self.count, 1)
        return float((self.labels / self.count * padded[1 + offset :][: len(self.labels)]).sum())


@dataclass(frozen=True)
class Survey:
    job: Job
    unscorable: Unscorable
    suspicions: Suspicions
    extent: Extent | None
    loss: Loss | None = None
    agreement: Agreement | None = None
    samples: SampleLosses | None = None  # only where a sample has several positions

    @cached_property
    def other_shift(self) -> Loss | None:
        return trials.other_shift(self.job)


def survey(job: Job, *also: Tally) -> Survey:
    unscorable, suspicions, values = Unscorable(), Suspicions(job), Values()
    tallies: list[Tally] = [unscorable, suspicions, values]
    loss = agreement = samples = None
    if job.labels is not None:
        loss, agreement = Loss(job, Sums(job), Divisor(job)), Agreement(job.layout.classes)
        samples = SampleLosses(job) if 1 < job.layout.samples < job.size else None
        tallies += [loss.sums, loss.divisor, agreement, *([samples] if samples else []), *also]
    tally(job, *tallies)
    return Survey(job, unscorable, suspicions, values.extent, loss, agreement, samples)
