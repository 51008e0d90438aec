"""Cutting a shape into boxes."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape
from sce_cli.base import sizes

Item = TypeVar("Item")


def whole(shape: Shape) -> Box:
    return tuple(slice(0, length) for length in shape)


def extents(box: Box) -> Shape:
    return tuple(part.stop - part.start for part in box)


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def inserted(items: tuple[Item, ...], axis: int, item: Item) -> tuple[Item, ...]:
    return (*items[:axis], item, *items[axis:])


def without(items: tuple[Item, ...], axis: int) -> tuple[Item, ...]:
    return items[:axis] + items[axis + 1 :]


def replaced(items: tuple[Item, ...], axis: int, item: Item) -> tuple[Item, ...]:
    return inserted(without(items, axis), axis, item)


def flat_start(box: Box, shape: Shape) -> int:
    start = 0
    for part, length in zip(box, shape, strict=True):
        start = start * length + part.start
    return start


def index_of(box: Box, flat: int, order: Literal["C", "F"] = "C") -> Shape:
    """Return where in the whole array the box's item number `flat` lies."""
    local = np.unravel_index(flat, extents(box), order)
    return tuple(part.start + int(at) for part, at in zip(box, local, strict=True))


def tile(shape: Shape, most: int) -> Shape:
    """Return the extents of equal boxes, each one stretch in C order of at most `most` items."""
    lengths = []
    for length in reversed(shape):
        pieces = -(-length // max(1, most))
        lengths.append(-(-length // pieces))
        most //= length
    return tuple(reversed(lengths))


def boxes(region: Box, steps: Shape) -> Iterator[Box]:
    """Cut a region into boxes of these extents, in C order."""
    cuts = (
        [slice(start, min(start + step, part.stop)) for start in range(part.start, part.stop, step)]
        for part, step in zip(region, steps, strict=True)
    )
    return product(*cuts)


def pieces(array: Array) -> Iterator[tuple[Box, NDArray[Any]]]:
    """Yield the whole array in C order, a box at a time."""
    for box in boxes(whole(array.shape), tile(array.shape, sizes.current().block_values)):
        yield box, array[box]


def groups_along(shape: Shape, axis: int) -> Iterator[tuple[Box, list[Box]]]:
    """Yield each box of a reduction along `axis`, with the boxes that feed it."""
    steps = tile(shape, sizes.current().block_values)
    for group in boxes(whole(replaced(shape, axis, 1)), steps):
        parts = boxes(whole((shape[axis],)), (steps[axis],))
        yield group, [replaced(group, axis, part) for (part,) in parts]


def run_axis(shape: Shape, steps: Shape) -> int:
    """Return the first axis from which a box of these extents is one stretch in C order."""
    return max((axis for axis, length in enumerate(shape) if steps[axis] < length), default=0)


def run_length(shape: Shape, steps: Shape) -> int:
    return prod(steps[run_axis(shape, steps) :])
