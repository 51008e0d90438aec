"""The right answers for one block of positions, with their weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box, Shape
from sce_cli.arrays.boxes import BLOCK_VALUES, index_of
from sce_cli.base.messages import InputError
from sce_cli.maths import core
from sce_cli.problem import faults
from sce_cli.problem.job import Job


class BadLabel(Exception):
    """Raised inside a block. Explaining it takes a look at all labels: see `label_fault`."""


def rows_of(job: Job, values: NDArray[Any]) -> core.Floats:
    """A box of logits or targets as positions × classes, in the order of the walk."""
    if job.order == "F":
        return core.as_rows(values.T, values.ndim - 1 - job.layout.axis)
    return core.as_rows(values, job.layout.axis)


class Targets:
    """`labels` holds each position's class: the largest for soft targets, 0 where not scored."""

    def __init__(self, job: Job, box: Box) -> None:
        assert job.labels is not None
        self.job = job
        self.soft: core.Floats | None = None
        if job.layout.soft:
            self.soft = rows_of(job, job.labels[job.with_classes(box)])
            self.labels = core.top_classes(self.soft)
            self.scored = _kept(job, box, _one_hot_labels(job, self.soft, self.labels))
        else:
            self.labels, self.scored = _indices(job, box)
        self.sample_weights: core.Floats | None = None
        if job.sample_weights is not None:
            self.sample_weights = job.sample_weights[box].ravel(job.order).astype(np.float64)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.scored))

    @property
    def is_one_class_each(self) -> bool:
        return self.soft is None and not self.job.settings.label_smoothing

    def masked(self, values: core.Floats, fill: float = 0.0) -> core.Floats:
        return values if self.count == len(values) else np.where(self.scored, values, fill)

    def distribution(self, smoothing: float) -> core.Floats:
        """Positions × classes: the targets after smoothing, times the class weights."""
        hard = (
            core.one_hot(self.labels, self.job.layout.classes) if self.soft is None else self.soft
        )
        targets = core.smoothed(hard, smoothing)
        return targets if self.job.class_weights is None else targets * self.job.class_weights

    def plain_losses(self, log_probabilities: core.Floats) -> core.Floats:
        """Without weights or smoothing."""
        if self.soft is None:
            return self.masked(0.0 - core.pick(log_probabilities, self.labels))
        return self.masked(core.cross_entropy(log_probabilities, self.soft))

    def losses(self, log_probabilities: core.Floats, smoothing: float | None = None) -> core.Floats:
        """The loss is linear in the target, so smoothing mixes in the loss of a uniform one."""
        smoothing = self.job.settings.label_smoothing if smoothing is None else smoothing
        by_class, losses = self.job.class_weights, np.zeros(len(self.labels))
        logs = log_probabilities if by_class is None else core.weighted(by_class, log_probabilities)
        if smoothing < 1:
            losses = self.plain_losses(logs)
        if smoothing:
            losses = self.masked((1 - smoothing) * losses - smoothing * logs.mean(axis=1))
        return losses if self.sample_weights is None else core.weighted(self.sample_weights, losses)

    def weigh(self, plain_losses: core.Floats) -> core.Floats:
        weights = self._weights()
        return plain_losses if weights is None else core.weighted(weights, plain_losses)

    def total_weight(self) -> float:
        weights = self._weights()
        return self.count if weights is None else float(self.masked(weights).sum())

    def _weights(self) -> core.Floats | None:
        """sample weight × class weight × target, for each position; None if all are 1."""
        by_class = self.job.class_weights
        if by_class is None:
            return self.sample_weights
        if self.soft is None:
            weights = by_class[self.labels]
        else:  # as shares of 1, so that class weights of 1 change nothing
            weights = (core.renormalized(self.soft) * by_class).sum(axis=1)
        return weights if self.sample_weights is None else weights * self.sample_weights


def _one_hot_labels(job: Job, soft: core.Floats, top: core.Ints) -> NDArray[Any]:
    """The label that each target stands for; NaN where it is spread over several classes."""
    if not job.settings.ignore_labels:
        return top
    return np.where(np.count_nonzero(soft, axis=1) == 1, top, np.nan)


def _kept(job: Job, box: Box, labels: NDArray[Any]) -> core.Bools:
    kept = np.ones(len(labels), np.bool_)
    for ignored in job.settings.ignore_labels:
        kept &= labels != ignored
    if job.sequence_length:
        flat = np.ravel_multi_index(np.ogrid[box], job.layout.positions).ravel(job.order)
        kept &= (flat + 1) % job.sequence_length != 0
    return kept


def _read_labels(job: Job, box: Box) -> tuple[NDArray[Any], core.Bools]:
    assert job.labels is not None
    labels = job.labels[box].ravel(job.order)
    if labels.dtype.kind == "f":  # float16 would round the numbers that it is compared with
        labels = labels.astype(np.float64)
    return labels, _kept(job, box, labels)


def _indices(job: Job, box: Box) -> tuple[core.Ints, core.Bools]:
    given, kept = _read_labels(job, box)
    labels = given.astype(np.intp, copy=False)
    if job.label_offset:
        given = labels = labels + job.label_offset
    if not kept.all():
        labels = labels * kept
    # As unsigned numbers, negative labels are too large as well: one pass finds both.
    if given.dtype.kind == "f" or labels.view(np.uintp).max() >= job.layout.classes:
        invalid = faults.invalid_labels(given, job.layout.classes) & kept
        if invalid.any() and not job.lenient:
            raise BadLabel
        kept &= ~invalid
        labels = labels * kept
    return labels, kept


@np.errstate(invalid="ignore")
def label_fault(job: Job) -> tuple[faults.Finding, faults.BadLabels] | None:
    """Look at all labels, and explain those that are no class index."""
    assert job.inputs.labels is not None
    classes = job.layout.classes
    first: list[tuple[Shape, float]] = []

    def batches() -> Iterator[NDArray[Any]]:
        for box in job.boxes(steps=job.steps(BLOCK_VALUES)):
            labels, kept = _read_labels(job, box)
            if not first and (invalid := faults.invalid_labels(labels, classes) & kept).any():
                row = int(invalid.argmax())
                first.append((index_of(box, row, job.order), float(labels[row])))
            yield labels[kept]

    bad = faults.survey_labels(batches(), classes)
    if not bad.count:
        return None
    if classes == 1 and 1 in bad.distinct:
        raise InputError(faults.binary_model(job.inputs.logits.source).text)
    position, value = first[0]
    source = job.inputs.labels.source
    return faults.label_fault(bad, source, value, job.label_place(position), classes), bad
