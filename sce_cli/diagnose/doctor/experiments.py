"""Experiments are other problems: the same input under other options or views."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sce_cli.arrays import Array, Box
from sce_cli.arrays.boxes import replaced
from sce_cli.arrays.views import Computed, mapped
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced
from sce_cli.engine.block import Block
from sce_cli.engine.targets import BadLabel
from sce_cli.engine.walk import Metric, evaluate
from sce_cli.maths import core
from sce_cli.metrics.checks import Check
from sce_cli.metrics.totals import Loss
from sce_cli.problem import bad_labels, views
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.faults import Finding
from sce_cli.problem.prepare import prepare
from sce_cli.problem.problem import Problem

Repair = Callable[[Dataset], Dataset]


class Advice(NamedTuple):
    """A finding and, where it is known, the change that mends it."""

    finding: Finding
    repair: Repair | None = None
    command: str | None = "loss"  # None where no option makes the change


def with_options(**options: Any) -> Repair:
    return lambda dataset: dataset.changed(**options)


def with_the_unused_mask(name: str) -> Repair:
    def masked(problem: Problem) -> Problem:
        inputs = problem.as_read or problem.inputs
        masks = (*inputs.mask, *(mask for mask in inputs.unused_masks if mask.source == name))
        again = prepare(replace(inputs, mask=masks, unused_masks=()), problem.settings)
        return replace(again, file=problem.file)

    def repair(dataset: Dataset) -> Dataset:
        applied = tuple(mask.titles[0] for mask in dataset.first_inputs.mask)
        changes = {**dataset.changes, "mask": (*applied, name)}
        return replace(dataset.seen_through(masked), changes=changes)

    return repair


def attempt(dataset: Dataset) -> Loss | None:
    """Return the loss, in a pass of its own; None where `sce loss` would refuse."""
    try:
        with silenced():
            if dataset.first.labels is None:
                return None
            evaluate(dataset, [Check(by_losses=True), loss := Loss()])
    except InputError:
        return None
    return loss


class Experiment(Metric):
    """The loss of a problem with the same logits. It shares the pass, and each block's softmax."""

    def __init__(self, view: Callable[[Problem], Problem]) -> None:
        self.view = view
        self.loss: Loss | None = Loss()  # None once `sce loss` would refuse

    def begin(self, problem: Problem) -> None:
        if self.loss:
            try:
                with silenced():
                    self._problem = self.view(problem)
                self.loss.begin(self._problem)
            except InputError:
                self.loss = None

    def measure(self, block: Block) -> Any:
        try:
            return (loss := self.loss) and loss.measure(block.under(self._problem))
        except BadLabel:
            return None

    def add(self, part: Any) -> None:
        if part and self.loss:
            self.loss.add(part)
        else:
            self.loss = None


def unshifted(problem: Problem) -> Problem:
    return prepare(problem.inputs, problem.settings.changed(shift=False))


def unmasked(problem: Problem) -> Problem:
    return prepare(replace(problem.inputs, mask=()), problem.settings)


def unshifted_and_unmasked(problem: Problem) -> Problem:
    return unmasked(unshifted(problem))


def predicting_from_padding(problem: Problem) -> Problem:
    """Return the problem as under a stated mask, which looks only at the labels."""
    return prepare(problem.inputs, problem.settings.changed(mask=()))


def shifted_across_sequences(problem: Problem) -> Problem:
    flat = prepare(problem.inputs, problem.settings.changed(shift=False, mask=()))
    return views.shifted(flat, across_sequences=True)


def without_bad_labels(problem: Problem) -> Problem:
    assert problem.labels is not None
    classes = problem.layout.classes
    valid = mapped(problem.labels, lambda y: ~bad_labels.invalid_labels(y.astype(float), classes))
    return views.keeping(problem, valid)


def without_unscorable(problem: Problem) -> Problem:
    def is_scorable(box: Box) -> core.Bools:
        values, axis = problem.logits[problem.with_classes(box)], problem.layout.axis
        high = values.max(axis)
        if problem.settings.kind == "probabilities":
            return np.asarray((values.min(axis) >= -core.ROUNDING) & (high <= 1 + core.ROUNDING))
        return np.asarray(np.isfinite(high))

    return views.keeping(problem, Computed(problem.layout.positions, np.dtype(bool), is_scorable))


def relabelled(order: core.Ints) -> Callable[[Problem], Problem]:
    """Return the problem with each label k as order[k], left out if that is no class."""

    def view(problem: Problem) -> Problem:
        assert problem.labels is not None
        if problem.layout.soft:
            return replace(problem, labels=_reordered(problem.labels, problem.layout.axis, order))
        table = np.where(np.isin(np.arange(len(order)), problem.ignored), -1, order)
        table = np.append(np.where(table < len(order), table, -1), -1)

        def moved(labels: core.Floats) -> core.Ints:
            return table[
                np.where((labels >= 0) & (labels < len(order)), labels, -1).astype(np.intp)
            ]

        wide = mapped(problem.labels, lambda labels: labels.astype(float))
        return replace(problem, labels=mapped(wide, moved), ignored=(-1,))

    return view


def _reordered(targets: Array, axis: int, order: core.Ints) -> Array:
    def read(box: Box) -> core.Floats:
        every_class = targets[replaced(box, axis, slice(0, len(order)))]
        return every_class.take(np.argsort(order)[box[axis]], axis)

    return Computed(targets.shape, targets.dtype, read)
