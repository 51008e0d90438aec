"""Other arrangements of an array, without a copy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape, WritableArray
from sce_cli.arrays.boxes import extents, replaced, whole

Item = TypeVar("Item")


@dataclass(eq=False, repr=False)
class Transposed:
    """`base` holds this array's axes in the order `stored_axes`."""

    base: Array
    stored_axes: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.base.dtype

    @property
    def shape(self) -> Shape:
        return tuple(self.base.shape[axis] for axis in self._undo())

    def __getitem__(self, box: Box) -> NDArray[Any]:
        return self.base[permuted(box, self.stored_axes)].transpose(self._undo())

    def __setitem__(self, box: Box, values: NDArray[Any]) -> None:
        stored = values.transpose(self.stored_axes)
        cast(WritableArray, self.base)[permuted(box, self.stored_axes)] = stored

    def _undo(self) -> list[int]:
        return sorted(range(len(self.stored_axes)), key=self.stored_axes.__getitem__)


@dataclass(eq=False, repr=False)
class Repeated:
    """`base` with its axes of length 1 stretched to `shape`."""

    base: Array
    shape: Shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.base.dtype

    def __getitem__(self, box: Box) -> NDArray[Any]:
        lengths = zip(box, self.base.shape, strict=True)
        own = tuple(slice(0, 1) if length == 1 else part for part, length in lengths)
        return np.broadcast_to(self.base[own], extents(box))


@dataclass(eq=False, repr=False)
class Computed:
    """Values that are worked out for each box when it is read."""

    shape: Shape
    dtype: np.dtype[Any]
    compute: Callable[[Box], NDArray[Any]]

    def __getitem__(self, box: Box) -> NDArray[Any]:
        return self.compute(box)


@dataclass(eq=False, repr=False)
class Cut:
    """The first `length` items along one axis of `base`."""

    base: Array
    axis: int
    length: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.base.dtype

    @property
    def shape(self) -> Shape:
        return replaced(self.base.shape, self.axis, self.length)

    def widened(self, steps: Shape) -> Shape:
        """Return the extents that are read: all of the axis, so that a pipe skips nothing."""
        is_whole = steps[self.axis] == self.length
        return replaced(steps, self.axis, self.base.shape[self.axis]) if is_whole else steps

    def __getitem__(self, box: Box) -> NDArray[Any]:
        start, length = box[self.axis].start, self.widened(extents(box))[self.axis]
        return self.base[replaced(box, self.axis, slice(start, start + length))][
            whole(extents(box))
        ]


def cut(array: Array, axis: int, length: int) -> Array:
    if isinstance(array, Transposed):
        return Transposed(cut(array.base, array.stored_axes.index(axis), length), array.stored_axes)
    return Cut(array, axis, length)


def mapped(base: Array, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Array:
    """Return a view with `change` applied to each value."""
    dtype = change(np.zeros(1, base.dtype)).dtype
    return Computed(base.shape, dtype, lambda box: change(base[box]))


def repeated(array: Array, shape: Shape) -> Array:
    return array if array.shape == shape else Repeated(array, shape)


def permuted(items: tuple[Item, ...], axes: tuple[int, ...]) -> tuple[Item, ...]:
    return tuple(items[axis] for axis in axes)


def stored_axes(array: Array) -> tuple[int, ...]:
    if isinstance(array, Repeated):
        return stored_axes(array.base)
    return array.stored_axes if isinstance(array, Transposed) else tuple(range(len(array.shape)))
