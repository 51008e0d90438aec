"""Values that cannot be scored, and values that do not look like what they are said to be."""

from collections import Counter
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np

from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop, warn
from sce_cli.base.roles import OTHER
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.sums import Marked
from sce_cli.problem import faults
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem


class Refused(NamedTuple):
    """A block's positions that have no softmax, or hold impossible probabilities."""

    broken: int = 0
    first_broken: Finding | None = None
    impossible: Finding | None = None


def refused(block: Block, sound_sign: core.Floats | None = None) -> Refused:
    """Return what in a block cannot be scored.

    `sound_sign` is a result per position that is NaN wherever logits have no softmax.
    """
    scores, problem = block.scores, block.problem
    if scores.kind == "logits" and sound_sign is not None and not np.isnan(sound_sign.max()):
        return Refused()
    if scores.kind == "probabilities" and not scores.takes_softmax:
        low, high = scores.extent
        if low >= 0 and high <= 1:
            return Refused()
    first = impossible = None
    broken = block.scored & faults.broken_rows(scores.values)
    if scores.kind == "probabilities" and scores.takes_softmax:
        broken |= block.scored & ~scores.values.any(axis=1)
    if broken.any():
        row = int(broken.argmax())
        column = faults.broken_class(scores.values[row]) or 0
        place, value = problem.value_place(block.position(row), column), scores.values[row, column]
        first = faults.non_finite(problem.source, float(value) or -np.inf, place)
    if scores.kind == "probabilities":
        outside = block.scored & faults.outside_unit_range(scores.values)
        if outside.any():
            row = int(outside.argmax())
            column = (
                1 if problem.settings.binary else int(np.abs(scores.values[row] - 0.5).argmax())
            )
            place, value = (
                problem.value_place(block.position(row), column),
                scores.values[row, column],
            )
            impossible = faults.impossible_probability(
                problem.source, float(value), place, problem.kind_option
            )
    return Refused(int(np.count_nonzero(broken)), first, impossible)


class Check(Metric):
    """Stops the walk at a value that cannot be scored.

    It looks only where the result that is computed anyway, a loss or a softmax, is NaN.
    """

    def __init__(self, *, by_losses: bool) -> None:
        self.by_losses = by_losses

    def measure(self, block: Block) -> None:
        sides = [block, block.other] if block.problem.other else [block]
        for each in sides:
            if not each.settings.has_classes:
                return  # their view has looked at every value
            if each.scores.kind != "logits":
                found = refused(each)
            elif self.by_losses and each.needs_only_the_label:
                found = refused(each, each.exact_plain_losses)
            else:
                found = refused(each, each.targets.masked(each.scores.softmax.rest))
            if finding := found.impossible or found.first_broken:
                raise InputError(finding.text)

    def add(self, part: None) -> None:
        pass


class KindCheck(Metric):
    """Probabilities or their logarithms that can be scored, but are no distribution."""

    def __init__(self, *, of_other: bool = False, needs_all: bool = False) -> None:
        """With `needs_all`, log-probabilities must be whole distributions, not the top few."""
        self.of_other, self.needs_all = of_other, needs_all
        self._misfits, self._partial_rows = Marked(), Marked()

    def begin(self, problem: Problem) -> None:
        self._problem = problem.other if self.of_other and problem.other else problem

    def measure(self, block: Block) -> tuple[Marked, Marked]:
        block = block.other if self.of_other else block
        scores, misfits, partial_rows = block.scores, Marked(), Marked()
        if scores.kind == "probabilities":
            misfits = Marked.of(block, block.scored & ~core.near_one(scores.sums), scores.sums)
        elif scores.kind == "log-probabilities":
            peaks = scores.values.max(axis=1)
            misfits = Marked.of(block, block.scored & (peaks > core.ROUNDING), peaks)
            if self.needs_all and not misfits.size:
                sums = np.exp(scores.values).sum(axis=1)
                partial_rows = Marked.of(block, block.scored & ~core.near_one(sums), sums)
        return misfits, partial_rows

    def add(self, part: tuple[Marked, Marked]) -> None:
        self._misfits = self._misfits.merged(part[0])
        self._partial_rows = self._partial_rows.merged(part[1])

    def finding(self) -> Finding | None:
        if self._problem.settings.kind == "probabilities":
            return self._misfits.finding(faults.unnormalized)
        positive = self._misfits.finding(partial(faults.positive_logs, self._problem.kind_option))
        return positive or self._partial_rows.finding(faults.partial_distribution)

    def raise_any(self) -> None:
        """Stop at such values, unless the user has asked what a framework makes of them."""
        if finding := self.finding():
            (warn if self._problem.settings.imitates else stop)(finding.code, finding.text)


class Proof(Metric):
    """The evidence for a reading."""

    def conclude(self) -> None:
        """Ask, unless all that has been added bears the reading out."""
        raise NotImplementedError


class Checks:
    """What a data set's first pass takes beside its results, and concludes before they count."""

    def __init__(self, dataset: Dataset, *, by_losses: bool, needs_all: bool = False) -> None:
        self.proof = copy(dataset.proof)
        self._kinds = [KindCheck(needs_all=needs_all)]
        if dataset.reading.pick_of(OTHER):
            self._kinds.append(KindCheck(of_other=True, needs_all=needs_all))
        checks = (self.proof, Check(by_losses=by_losses), *self._kinds)
        self.metrics: list[Metric] = [metric for metric in checks if metric]

    def conclude(self, *, with_the_proof: bool = True) -> None:
        if self.proof and with_the_proof:
            self.proof.conclude()
        for kinds in self._kinds:
            kinds.raise_any()


class UnusedMasks(Metric):
    """Counts the scored positions that each mask in the input would leave out."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def measure(self, block: Block) -> dict[str, int]:
        return {
            name: int(
                np.count_nonzero(block.scored & (mask[block.box].ravel(block.plan.order) == 0))
            )
            for name, mask in block.problem.unused_masks.items()
        }

    def add(self, part: dict[str, int]) -> None:
        self.counts += Counter(part)  # which keeps only the counts above 0


def warn_of(*findings: Finding | None) -> None:
    for finding in filter(None, findings):
        warn(finding.code, finding.text)
