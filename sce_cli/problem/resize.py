"""The view behind --resize: bilinear interpolation of image logits, a box at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import replaced, without
from sce_cli.arrays.scratch import in_c_order
from sce_cli.arrays.views import Computed
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Question
from sce_cli.base.words import shape_text
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.layout import axis_edit
from sce_cli.problem.pairing import class_axis_in
from sce_cli.problem.settings import Settings


def resized(inputs: Inputs, settings: Settings) -> tuple[Inputs, int | None]:
    """Return the logits at the labels' height and width, and their class axis."""
    if inputs.labels is None:
        raise InputError("--resize takes its height and width from the labels, so it needs them.")
    options, shape, labels = (
        settings.options,
        inputs.logits.values.shape,
        inputs.labels.values.shape,
    )
    if options.shape:
        raise InputError("--resize contradicts --shape. Save the logits as images.")
    if settings.kind != "logits" and options.from_ is None:
        raise InputError(f"--resize is for logits. To resize {settings.kind}, say so with --from.")
    axis = None if settings.binary else _class_axis(shape, settings)
    if axis is not None and len(labels) == len(shape) and labels[axis] in (1, shape[axis]):
        labels = without(labels, axis)
    labels = _without_one_channel(labels)
    if len(labels) < 2 or len(shape) < (2 if axis is None else 3):
        raise InputError(
            f"--resize needs images, but {inputs.logits.source} is {shape_text(shape)} and "
            f"{inputs.labels.source} is {shape_text(inputs.labels.values.shape)}."
        )
    if axis is not None and options.axis is None:
        _ask_if_distorted(inputs.logits, axis, labels)

    def view(data: Data) -> Data:
        values, own_axis = in_c_order(data.values), axis
        if axis is not None and (moved := class_axis_in(values.shape, shape, axis)) is not None:
            own_axis = moved  # B may hold its classes elsewhere
        axes = range(len(_without_one_channel(values.shape) if axis is None else values.shape))
        image_axes = [other for other in axes if other != own_axis][-2:]
        for image_axis, length in reversed(list(zip(image_axes, labels[-2:], strict=True))):
            values = _interpolated(values, image_axis, length, options.align_corners)
        return replace(data, values=values, source=f"{data.source} (resized)", lines=())

    other = inputs.other and view(inputs.other)
    return replace(inputs, logits=view(inputs.logits), other=other), axis


def _without_one_channel(shape: Shape) -> Shape:
    """Drop the labels' axis of one channel. Keras keeps masks as H×W×1."""
    has_a_channel = len(shape) > 2 and shape[-1] == 1 and shape[-3] > 1
    return shape[:-1] if has_a_channel else shape


def _class_axis(shape: Shape, settings: Settings) -> int:
    if settings.options.axis is not None:
        return settings.options.axis % len(shape)
    return len(shape) - 1 if settings.convention.axis == -1 else max(0, len(shape) - 3)


def other_end(shape: Shape, axis: int) -> int:
    """Return where the classes of these images would be in the other usual layout."""
    return len(shape) - (3 if axis == len(shape) - 1 else 1)


def _ask_if_distorted(logits: Data, axis: int, labels: Shape) -> None:
    """Ask if the image keeps its proportions far better with the classes at the other end."""
    shape = logits.values.shape

    def stretch(class_axis: int) -> float:
        height, width = without(shape, class_axis)[-2:]
        ratio = height * labels[-1] / (width * labels[-2])
        return max(ratio, 1 / ratio)

    other = other_end(shape, axis)
    if stretch(axis) > 2 * stretch(other):
        raise Question(
            f"With the classes on axis {axis} of {logits.source} ({shape_text(shape)}), --resize "
            f"would distort {shape_text(without(shape, axis)[-2:])} to {shape_text(labels[-2:])}.",
            [axis_edit(shape, other), axis_edit(shape, axis)],
        )


def _interpolated(base: Array, axis: int, length: int, align_corners: bool) -> Array:
    """Along one axis, with PyTorch's coordinates and no antialiasing."""
    count, outputs = base.shape[axis], np.arange(length)
    if align_corners:
        coordinates = outputs * (count - 1) / max(1, length - 1)
    else:
        coordinates = np.maximum(0, (outputs + 0.5) * count / length - 0.5)
    lower = np.minimum(coordinates.astype(np.intp), count - 1)
    # A value that needs no neighbour is blended with itself, since 0 × -inf is NaN.
    upper = np.minimum(np.ceil(coordinates).astype(np.intp), count - 1)
    shares = np.where(upper > lower, coordinates - lower, 0.5)

    def read(box: Box) -> NDArray[Any]:
        low, high = lower[box[axis]], upper[box[axis]]
        source = base[replaced(box, axis, slice(int(low[0]), int(high[-1]) + 1))]
        share = shares[box[axis]].reshape(-1, *[1] * (len(box) - axis - 1))
        blend: NDArray[Any] = source.take(low - low[0], axis) * (1 - share)
        blend += source.take(high - low[0], axis) * share
        return blend

    return Computed(replaced(base.shape, axis, length), np.dtype(np.float64), read)
