"""Values that cannot be scored, and values that do not look like what they are said to be."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sce_cli.base.errors import InputError
from sce_cli.base.notices import warn
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.sums import Marked
from sce_cli.problem import faults
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem

FEWEST_BINARY_VALUES = 10  # fewer logits may lie in [0, 1] by chance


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
        for each in (block, block.other) if block.problem.other else (block,):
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


class _Signs(NamedTuple):
    like_probabilities: bool
    count: int  # type: ignore[assignment]
    misfits: Marked
    like_token_ids: bool
    partial_rows: Marked


class KindCheck(Metric):
    """Values that can be scored, but do not look like what `--from` says they are."""

    def __init__(self, *, of_other: bool = False, needs_all: bool = False) -> None:
        """With `needs_all`, log-probabilities must be whole distributions, not the top few."""
        self.needs_all, self._partial_rows = needs_all, Marked()
        self.of_other, self.misfits, self._like_token_ids = of_other, Marked(), False
        self._could_be_probabilities, self._all_could, self._count = True, True, 0

    def begin(self, problem: Problem) -> None:
        """Judge each file afresh, until one looks like probabilities: that one is named."""
        self._is_settled = bool(problem.file) and self.like_probabilities
        if not self._is_settled:
            self.problem = problem.other if self.of_other and problem.other else problem
            self._all_could &= self._could_be_probabilities
            if not self._all_could:  # small files count together only while all look so
                self._count = 0
            self._could_be_probabilities = True

    def measure(self, block: Block) -> _Signs:
        """Return what one block shows of the kind of its values."""
        block = block.other if self.of_other else block
        scores, misfits, partial_rows = block.scores, Marked(), Marked()
        if scores.kind == "probabilities":
            sums = scores.values.sum(axis=1)
            misfits = Marked.of(block, block.scored & ~core.near_one(sums), sums)
        elif scores.kind == "log-probabilities":
            peaks = scores.values.max(axis=1)
            misfits = Marked.of(block, block.scored & (peaks > core.ROUNDING), peaks)
            if self.needs_all and not misfits.size:
                sums = np.exp(scores.values).sum(axis=1)
                partial_rows = Marked.of(block, block.scored & ~core.near_one(sums), sums)
        is_open = scores.kind == "logits" and self._could_be_probabilities and not self._is_settled
        return _Signs(
            is_open and _are_probabilities(block),
            block.targets.count,
            misfits,
            _are_token_ids(block),
            partial_rows,
        )

    def add(self, part: _Signs) -> None:
        self._could_be_probabilities &= part.like_probabilities or self._is_settled
        self._count += part.count
        self._like_token_ids |= part.like_token_ids
        self._partial_rows = self._partial_rows.merged(part.partial_rows)
        self.misfits = self.misfits.merged(part.misfits)

    @property
    def like_probabilities(self) -> bool:
        fewest = FEWEST_BINARY_VALUES if self.problem.settings.binary else 1
        return self._could_be_probabilities and self._count >= fewest

    def raise_any(self) -> None:
        warn_of(self.finding())

    def finding(self) -> Finding | None:
        settings, option = self.problem.settings, self.problem.kind_option
        if self.like_probabilities:
            return faults.probabilities_as_logits(
                self.problem.source, binary=settings.binary, option=option
            )
        if self._like_token_ids:
            return faults.token_ids_as_logits(self.problem.source)
        is_logs = settings.kind == "log-probabilities"
        return self.misfits.finding(
            partial(faults.positive_logs, option) if is_logs else faults.unnormalized
        ) or self._partial_rows.finding(faults.partial_distribution)


def _are_probabilities(block: Block) -> bool:
    if not block.targets.count:
        return True
    if block.summary and not 0 <= block.summary.peak[block.scored.argmax()] <= 1:
        return False
    stored = block.scores.stored
    outer, inner = divmod(int(block.scored.argmax()), stored.shape[2])
    if stored.shape[1] < 2 or not 0 <= stored[outer, -1, inner] <= 1:  # spares most blocks a pass
        return False
    rows = block.targets.only_scored(block.scores.values)
    in_range = bool(rows.min() >= 0 and rows.max() <= 1)
    return in_range and (block.settings.binary or bool(core.near_one(rows.sum(axis=1)).all()))


def _are_token_ids(block: Block) -> bool:
    """Return whether the first block holds integers too large and many to be typed logits."""
    if block.problem.inputs.logits.values.dtype.kind not in "iu" or any(p.start for p in block.box):
        return False
    stored = block.scores.stored
    return bool(stored.size >= 12 and stored.min() >= -100 and stored.max() >= 1000)


class UnusedMask(Metric):
    """Counts the scored positions that a mask in the input would leave out."""

    def __init__(self) -> None:
        self.count, self.source = 0, ""

    def measure(self, block: Block) -> tuple[int, str]:
        mask, data = block.problem.unused_mask, block.problem.inputs.unused_mask
        if mask is None or data is None:
            return 0, ""
        left_out = block.scored & (mask[block.box].ravel(block.plan.order) == 0)
        return int(np.count_nonzero(left_out)), data.source

    def add(self, part: tuple[int, str]) -> None:
        self.count, self.source = self.count + part[0], self.source or part[1]

    def finding(self) -> Finding | None:
        return faults.padding_scored(self.count, self.source) if self.count else None


def warn_of(*findings: Finding | None) -> None:
    for finding in filter(None, findings):
        warn(finding.code, finding.text)
