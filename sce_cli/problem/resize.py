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
from sce_cli.base.words import shape_text
from sce_cli.formats.data import Data
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.pairing import class_axis_in
from sce_cli.problem.settings import Settings


def resized(inputs: Inputs, settings: Settings) -> Inputs:
    """Return the logits at the labels' height and width."""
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
    axis = None if options.axis is None else options.axis % len(shape)
    labels = image_shape(labels, shape, axis)
    if len(labels) < 2 or len(shape) < (2 if axis is None else 3):
        raise InputError(
            f"--resize needs images, but {inputs.logits.source} is {shape_text(shape)} and "
            f"{inputs.labels.source} is {shape_text(inputs.labels.values.shape)}."
        )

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
    return replace(inputs, logits=view(inputs.logits), other=other)


def image_shape(labels: Shape, logits: Shape, axis: int | None) -> Shape:
    """Return the labels' shape without any axis for classes or channels."""
    if axis is not None and len(labels) == len(logits) and labels[axis] in (1, logits[axis]):
        labels = without(labels, axis)
    return _without_one_channel(labels)


def _without_one_channel(shape: Shape) -> Shape:
    """Drop the labels' axis of one channel. Keras keeps masks as H×W×1."""
    has_a_channel = len(shape) > 2 and shape[-1] == 1 and shape[-3] > 1
    return shape[:-1] if has_a_channel else shape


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
