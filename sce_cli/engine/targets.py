"""The right answers for one block of positions, their weights, and the formula of the loss."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box, Shape
from sce_cli.arrays.boxes import extents, index_of
from sce_cli.base import sizes
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.engine.scores import slab_of
from sce_cli.maths import core, kernel
from sce_cli.problem import bad_labels, faults
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem


class BadLabel(Exception):
    """Raised inside a block. Explaining it takes a look at all labels: see `explain_labels`."""


class LabelError(Question):
    def __init__(self, finding: faults.Finding, edits: Sequence[Edit]) -> None:
        super().__init__(finding.text, edits)
        self.finding = finding


class Targets:
    """`labels` holds each position's class: the largest for soft targets, 0 where not scored."""

    def __init__(self, problem: Problem, plan: Plan, box: Box) -> None:
        """Read one block's labels, masks and weights."""
        self.problem, self.smoothing = problem, problem.settings.options.label_smoothing
        self.soft: core.Floats | None = None
        if problem.labels is None:
            self.labels = np.zeros(prod(extents(box)), np.intp)
            self.scored = _kept(problem, plan, box, self.labels, ())
        elif problem.layout.soft:
            slab = slab_of(problem.labels[problem.with_classes(box)], problem.layout.axis, plan)
            self.soft, self.labels = core.as_rows(slab, 1), kernel.top_classes(slab)
            self.scored = _kept(
                problem, plan, box, self._one_hot_labels(self.soft), problem.ignored
            )
        else:
            self.labels, self.scored = _indices(problem, plan, box)
        self.count = int(np.count_nonzero(self.scored))
        self.sample_weights: core.Floats | None = None
        if problem.sample_weights is not None:
            self.sample_weights = problem.sample_weights[box].ravel(plan.order).astype(np.float64)

        # The class weights, times --pos-weight at each position, which the divisor leaves out.
        self.factors = problem.class_weights
        if problem.pos_weight is not None:
            on_yes = problem.pos_weight[box].ravel(plan.order)
            both = np.stack([np.ones(len(on_yes)), on_yes]).T
            self.factors = both if self.factors is None else both * self.factors

    def _one_hot_labels(self, soft: core.Floats) -> NDArray[Any]:
        """Return the label that each target stands for; NaN where it is spread over several
        classes.
        """
        if not self.problem.ignored:
            return self.labels
        return np.where(np.count_nonzero(soft, axis=1) == 1, self.labels, np.nan)

    @property
    def is_one_class_each(self) -> bool:
        return self.soft is None and not self.smoothing

    def masked(self, values: core.Floats, fill: float = 0.0) -> core.Floats:
        return values if self.count == len(values) else np.where(self.scored, values, fill)

    def only_scored(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.count == len(values) else values[self.scored]

    def unweighted(self) -> core.Floats:
        """Return the targets as they were given, as positions × classes."""
        classes = self.problem.layout.classes
        return core.one_hot(self.labels, classes) if self.soft is None else self.soft

    def distribution(self) -> core.Floats:
        """Return the targets after smoothing, times the class weights."""
        targets, weights = (
            core.smoothed(self.unweighted(), self.smoothing),
            self.factors,
        )
        return targets if weights is None else targets * weights

    def plain_losses(self, log_probabilities: core.Floats) -> core.Floats:
        """Return the losses without weights or smoothing."""
        if self.soft is None:
            return self.masked(0.0 - core.pick(log_probabilities, self.labels))
        return self.masked(core.cross_entropy(log_probabilities, self.soft))

    def losses(self, log_probabilities: core.Floats, smoothing: float | None = None) -> core.Floats:
        """Return the losses with weights and smoothing.

        The loss is linear in the target, so smoothing mixes in the loss of a uniform one.
        """
        smoothing = self.smoothing if smoothing is None else smoothing
        by_class, losses = self.factors, np.zeros(len(self.labels))
        logs = log_probabilities if by_class is None else core.weighted(by_class, log_probabilities)
        if smoothing < 1:
            losses = self.plain_losses(logs)
        if smoothing:
            losses = self.masked((1 - smoothing) * losses - smoothing * logs.mean(axis=1))
        return losses if self.sample_weights is None else core.weighted(self.sample_weights, losses)

    def weigh(self, plain_losses: core.Floats) -> core.Floats:
        """Return the losses times their weights, where each position has one class."""
        weights = self.weights()
        if self.problem.pos_weight is not None and self.factors is not None:
            weights = core.pick(self.factors, self.labels)
            weights = weights if self.sample_weights is None else weights * self.sample_weights
        return plain_losses if weights is None else core.weighted(weights, plain_losses)

    def total_weight(self) -> float:
        weights = self.weights()
        return self.count if weights is None else float(self.masked(weights).sum())

    def weights(self) -> core.Floats | None:
        """Return sample weight × class weight × target, for each position; None if all are 1."""
        by_class = self.problem.class_weights
        if by_class is None:
            return self.sample_weights
        if self.soft is None:
            weights = by_class[self.labels]
        else:  # as shares of 1, so that class weights of 1 change nothing
            weights = (core.renormalized(self.soft) * by_class).sum(axis=1)
        return weights if self.sample_weights is None else weights * self.sample_weights


def _kept(
    problem: Problem, plan: Plan, box: Box, labels: NDArray[Any], ignored: Sequence[int]
) -> core.Bools:
    if problem.keep is None:
        kept = np.ones(len(labels), np.bool_)
    else:
        kept = problem.keep[box].ravel(plan.order) != 0
    for label in ignored:
        kept &= labels != label
    return kept


def _read_labels(problem: Problem, plan: Plan, box: Box) -> NDArray[Any]:
    assert problem.labels is not None
    labels = problem.labels[box].ravel(plan.order)
    if labels.dtype.kind == "f":  # float16 would round the numbers that it is compared with
        return labels.astype(np.float64)
    return labels


def _indices(problem: Problem, plan: Plan, box: Box) -> tuple[core.Ints, core.Bools]:
    given, classes = _read_labels(problem, plan, box), problem.layout.classes
    labels = given.astype(np.intp, copy=False)
    # As unsigned numbers, negative labels are too large as well: one pass finds both.
    are_classes = given.dtype.kind != "f" and labels.view(np.uintp).max() < classes
    ignored = [label for label in problem.ignored if not are_classes or 0 <= label < classes]
    kept = _kept(problem, plan, box, given, ignored)
    if not are_classes and (bad_labels.invalid_labels(given, classes) & kept).any():
        raise BadLabel
    return (labels if kept.all() else labels * kept), kept


@np.errstate(invalid="ignore")
def explain_labels(problem: Problem, plan: Plan) -> InputError:
    """Look at all labels, and explain those that are no class index."""
    assert problem.inputs.labels is not None
    classes, first_label = problem.layout.classes, problem.settings.first_label
    first: list[tuple[Shape, float]] = []

    def batches() -> Iterator[NDArray[Any]]:
        for box in plan.boxes(steps=plan.steps(sizes.current().block_values)):
            labels = _read_labels(problem, plan, box)
            kept = _kept(problem, plan, box, labels, problem.ignored)
            if not first and (invalid := bad_labels.invalid_labels(labels, classes) & kept).any():
                row = int(invalid.argmax())
                first.append((index_of(box, row, plan.order), float(labels[row]) + first_label))
            yield labels[kept]

    bad = bad_labels.survey_labels(batches(), classes, first_label)
    (position, value), source = first[0], problem.inputs.labels.source
    place = problem.label_place(position)
    finding = bad_labels.label_fault(bad, source, value, place, problem)
    return LabelError(finding, bad_labels.readings(bad, problem))
