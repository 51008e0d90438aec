"""Logits, labels and weights, checked and lined up so that one box indexes them all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import (
    BLOCK_VALUES,
    boxes,
    index_of,
    inserted,
    pieces,
    squeezed,
    tile,
    whole,
)
from sce_cli.arrays.scratch import in_memory, is_fortran, is_piped, rereadable, reshaped, scratch
from sce_cli.arrays.views import repeated
from sce_cli.base.messages import InputError, counted, note, shape_text, warn
from sce_cli.maths import core
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.layout import Layout, agree, settle
from sce_cli.problem.settings import Settings


@dataclass(frozen=True)
class Job:
    inputs: Inputs
    settings: Settings
    layout: Layout
    logits: Array  # in layout.shape
    order: Literal["C", "F"]  # of the walk over the positions: that of the logits' file
    labels: Array | None = None  # in layout.label_shape, after any shift
    class_weights: core.Floats | None = None
    sample_weights: Array | None = None  # in layout.positions
    sequence_length: int | None = None  # under --shift
    label_offset: int = 0  # for the doctor: added to every label
    lenient: bool = False  # for the doctor: leave out what cannot be scored

    @property
    def size(self) -> int:
        return prod(self.layout.positions)

    def steps(self, most_positions: int | None = None) -> Shape:
        """The extents of a block, over the positions' axes."""
        most = most_positions or BLOCK_VALUES // max(2, self.layout.classes)
        step = -1 if self.order == "F" else 1
        return tile(self.layout.positions[::step], most)[::step]

    def boxes(self, region: Box | None = None, steps: Shape | None = None) -> Iterator[Box]:
        region, steps = region or whole(self.layout.positions), steps or self.steps()
        step = -1 if self.order == "F" else 1
        return (box[::step] for box in boxes(region[::step], steps[::step]))

    def walked_axes(self, *, with_classes: bool = False) -> tuple[int, ...]:
        """The order of axes in which a block is unbroken, slowest first."""
        axes = tuple(range(len(self.layout.positions)))[:: -1 if self.order == "F" else 1]
        if not with_classes:
            return axes
        return (*(axis + (axis >= self.layout.axis) for axis in axes), self.layout.axis)

    def with_classes(self, box: Box) -> Box:
        return inserted(box, self.layout.axis, slice(0, self.layout.classes))

    @property
    def blocks_are_in_c_order(self) -> bool:
        """Whether the blocks, one after another, are the logits front to back."""
        axis, steps = self.layout.axis, self.steps()
        return self.order == "C" and steps[axis:] == self.layout.positions[axis:]

    def position_place(self, position: Shape) -> str:
        return f"position [{', '.join(map(str, position))}]"

    def value_place(self, position: Shape, class_index: int) -> str:
        """Where a logit is in the input as the user gave it."""
        index = inserted(position, self.layout.axis, class_index)
        return _own_place(self.inputs.logits, index, self.layout.shape)

    def label_place(self, position: Shape) -> str:
        assert self.inputs.labels is not None
        return _own_place(self.inputs.labels, position, self.layout.positions, self.settings.shift)


def _own_place(data: Data, index: Shape, shape: Shape, ahead: int = 0) -> str:
    flat = (int(np.ravel_multi_index(index, shape)) + ahead) % prod(data.values.shape)
    return data.place([int(part) for part in np.unravel_index(flat, data.values.shape)])


def prepare(inputs: Inputs, settings: Settings, *, one_pass: bool = False) -> Job:
    """With `one_pass`, large logits may stay in their pipe, and the job can be walked only once."""
    inputs = Inputs(
        inputs.logits,
        *map(_rereadable, (inputs.labels, inputs.class_weights, inputs.sample_weights)),
    )
    layout = settle(inputs.logits, inputs.labels, settings)
    values = inputs.logits.values
    if is_piped(values):
        plan = Job(inputs, settings, layout, values, "C")
        streams = one_pass and plan.blocks_are_in_c_order and plan.steps() != layout.positions
        if not streams or layout.repeats_logits or is_fortran(values):
            values = rereadable(values)
            inputs = replace(inputs, logits=replace(inputs.logits, values=values))
    columns = prod(layout.shape[layout.axis :])
    if not len(inputs.logits.class_names) == layout.classes == columns:
        inputs = replace(inputs, logits=replace(inputs.logits, class_names=()))

    logits = _spread(values, layout.shape, layout.repeats_logits)
    backwards = is_fortran(logits) and len(squeezed(layout.positions)) > 1
    job = Job(inputs, settings, layout, logits, "F" if backwards else "C")
    if inputs.labels is None:
        return job
    labels = _spread(inputs.labels.values, layout.label_shape, layout.repeats_labels)
    if layout.soft:
        _check_amounts(inputs.labels, "a target")
        if settings.ignore_labels != settings.convention.ignore_labels:
            note(
                f"{inputs.labels.source} holds targets, not indices, so a position is ignored "
                "only where its target is one-hot on an ignored class."
            )
    job = replace(job, labels=labels)
    if inputs.class_weights:
        job = replace(job, class_weights=_class_weights(inputs.class_weights, layout))
    if inputs.sample_weights:
        job = replace(job, sample_weights=_sample_weights(inputs.sample_weights, layout))
    return _shifted(job) if settings.shift else job


def _rereadable(data: Data | None) -> Data | None:
    return data and replace(data, values=rereadable(data.values))


def _spread(values: Array, shape: Shape, repeats: bool) -> Array:
    return repeated(reshaped(values, (1, *shape[1:]) if repeats else shape), shape)


def _check_amounts(data: Data, what: str) -> None:
    for box, values in pieces(data.values):
        if not (values.min() >= 0 and values.max() < np.inf):
            first = int(((values >= 0) & (values < np.inf)).argmin())
            place = data.place(index_of(box, first))
            raise InputError(
                f"{data.source} holds {values.flat[first]:.9g} at {place}, but {what} must be "
                "finite and not negative."
            )


def _class_weights(weights: Data, layout: Layout) -> core.Floats:
    if squeezed(weights.values.shape) != squeezed((layout.classes,)):
        raise InputError(
            f"--class-weights needs one weight for each of the {counted(layout.classes, 'class')}, "
            f"but {weights.source} has the shape {shape_text(weights.values.shape)}."
        )
    _check_amounts(weights, "a class weight")
    return in_memory(weights.values).astype(np.float64).ravel()


def _sample_weights(weights: Data, layout: Layout) -> Array:
    given = weights.values.shape
    if agree(given, layout.positions):
        shape = layout.positions
    elif squeezed(given) == squeezed((layout.samples,)):
        shape = (layout.samples, *[1] * (len(layout.positions) - 1))
    else:
        raise InputError(
            f"--sample-weights needs one weight a sample ({layout.samples:,}) or a position "
            f"({shape_text(layout.positions)}), but {weights.source} has the shape "
            f"{shape_text(given)}."
        )
    _check_amounts(weights, "a sample weight")
    return repeated(reshaped(weights.values, shape), layout.positions)


def _tokens_per_sequence(job: Job) -> int:
    """Tokens run along the labels' last axis, unless that only makes a list into a column."""
    assert job.inputs.labels is not None
    positions, labels = job.layout.positions, job.inputs.labels.values.shape
    if job.layout.soft or positions[-1] == 1 == labels[-1]:
        return positions[-1]
    return (squeezed(labels) or (1,))[-1]


def _shifted(job: Job) -> Job:
    """Move every label back one position. Blocks ignore the end of each sequence."""
    assert job.labels is not None and job.inputs.labels is not None
    layout, length = job.layout, _tokens_per_sequence(job)
    if length > layout.positions[-1] > 1 and length == job.size:
        warn(
            f"{job.inputs.labels.source} is one flat list, so --shift treats the batch as one "
            f"sequence. Save the labels as {shape_text(layout.positions)} to keep sequences apart."
        )
    # One position on is this many values on: more than 1 only for targets with classes last.
    stride = layout.classes if layout.soft and layout.axis == len(layout.positions) else 1
    count = prod(layout.label_shape)
    flat, moved = reshaped(job.labels, (count,)), scratch((count,), job.labels.dtype)
    for (part,) in boxes(whole((count - stride,)), (BLOCK_VALUES,)):
        moved[part,] = flat[slice(part.start + stride, part.stop + stride),]
    return replace(job, labels=reshaped(moved, layout.label_shape), sequence_length=length)
