"""Working copies, for pipes, results and changes of memory order. Large ones go to disk."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sce_cli.arrays import Array, Box, Shape, WritableArray
from sce_cli.arrays.boxes import boxes, extents, pieces, run_length, squeezed, whole
from sce_cli.arrays.files import FileArray, ScratchFile
from sce_cli.arrays.pipes import Pipe
from sce_cli.arrays.product import Product
from sce_cli.arrays.views import Computed, Cut, Repeated, Transposed, permuted, stored_axes
from sce_cli.base import sizes
from sce_cli.base.notices import progress

LONG_WRITE = 1000  # values a write; with fewer, staging and copying is quicker


def scratch(shape: Shape, dtype: DTypeLike = np.float64) -> WritableArray:
    """Return an array of zeros."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if size <= sizes.current().memory_bytes:
        return np.zeros(shape, dtype)
    file = ScratchFile()
    file.write(memoryview(b"\0"), [size - 1])
    return FileArray(file, 0, shape, np.dtype(dtype))


def in_memory(array: Array) -> NDArray[Any]:
    return array[whole(array.shape)]


def _in_a_pipe(array: Array) -> tuple[Pipe, int] | None:
    """Return the pipe that holds this array, and where the array ends in it."""
    if isinstance(array, Transposed | Cut):
        return _in_a_pipe(array.base)
    if isinstance(array, FileArray) and isinstance(array.file, Pipe):
        return array.file, array.end
    return None


def is_piped(array: Array) -> bool:
    """Return whether some of the array can be read only once."""
    found = _in_a_pipe(array)
    return found is not None and found[0].kept < found[1]


def rereadable(array: Array) -> Array:
    """Return the array, once any pipe that holds it has kept it whole."""
    if found := _in_a_pipe(array):
        pipe, end = found
        pipe.keep_up_to(end)
    return array


def reshaped(array: Array, shape: Shape) -> Array:
    """Return the same values in C order."""
    if array.shape == shape:
        return array
    if isinstance(array, np.ndarray):
        return array.reshape(shape)
    if isinstance(array, FileArray):
        return replace(array, shape=shape)
    if isinstance(array, Product) and shape[-1] == array.shape[-1]:
        return replace(array, positions=shape[:-1])
    if is_fortran(array) and squeezed(array.shape) == squeezed(shape):
        assert isinstance(array, Transposed)
        return fortran(reshaped(array.base, shape[::-1]))
    if isinstance(array, Computed) and squeezed(array.shape) == squeezed(shape):
        return _with_other_ones(array, shape)
    return reshaped(_stored(array), shape)


def _with_other_ones(array: Computed, shape: Shape) -> Computed:
    """Add or drop axes of length 1."""

    def read(box: Box) -> NDArray[Any]:
        parts = (part for part, length in zip(box, shape, strict=True) if length > 1)
        own = tuple(next(parts) if length > 1 else slice(0, 1) for length in array.shape)
        return array[own].reshape(extents(box))

    return Computed(shape, array.dtype, read)


def fortran(stored: Array) -> Transposed:
    return Transposed(stored, tuple(reversed(range(len(stored.shape)))))


def is_fortran(array: Array) -> bool:
    return isinstance(array, Transposed) and array.stored_axes == fortran(array).stored_axes


def in_c_order(array: Array) -> Array:
    """Return an array that can be read again, and quickly in C order."""
    if isinstance(array, np.ndarray | FileArray | Computed | Product):
        return rereadable(array)
    return _stored(array)


def _stored(array: Array) -> Array:
    ordered = scratch(array.shape, array.dtype)
    copy(rereadable(array), ordered)
    return ordered


def is_scattered(array: Array, steps: Shape, long_enough: int) -> bool:
    """Return whether a box of these extents lies in many short runs of the array's file."""
    if isinstance(array, Transposed):
        return is_scattered(array.base, permuted(steps, array.stored_axes), long_enough)
    if isinstance(array, Cut):
        return is_scattered(array.base, array.widened(steps), long_enough)
    if isinstance(array, Repeated):
        return is_scattered(array.base, tuple(map(min, steps, array.base.shape)), long_enough)
    run = run_length(array.shape, steps)
    return isinstance(array, FileArray) and run < min(long_enough, prod(steps))


def copy(source: Array, target: WritableArray) -> None:
    """Copy to a target in C order, in tiles that are long in the memory order of both."""
    shape = source.shape
    target_axes = tuple(range(len(shape)))
    source_axes = stored_axes(source)
    steps = [1] * len(shape)

    def run(axes: tuple[int, ...]) -> int:
        return run_length(permuted(shape, axes), permuted(tuple(steps), axes))

    most_values = sizes.current().tile_bytes / (2 * source.dtype.itemsize)
    while tuple(steps) != shape and prod(steps) < most_values:
        shorter = min(source_axes, target_axes, key=run)
        axis = next(axis for axis in reversed(shorter) if steps[axis] < shape[axis])
        steps[axis] = min(shape[axis], steps[axis] * 3 // 2 + 1)

    done = 0
    for box in boxes(whole(shape), tuple(steps)):
        target[box] = source[box]
        done += prod(extents(box))
        progress("Rearranging", done, prod(shape))


class Assembly:
    """Fills a target in C order from boxes of extents `steps`, however they cut across it."""

    def __init__(self, target: WritableArray, steps: Shape, box_axes: tuple[int, ...]) -> None:
        """Stage the values in another order, if the boxes lie scattered in the target.

        `box_axes` is an order of axes in which the boxes are unbroken.
        """
        self.target = self.staged = target
        if is_scattered(target, steps, LONG_WRITE):
            self.staged = Transposed(
                scratch(permuted(target.shape, box_axes), target.dtype), box_axes
            )

    def put(self, box: Box, values: NDArray[Any]) -> None:
        self.staged[box] = values

    def finish(self) -> Array:
        if self.staged is not self.target:
            copy(self.staged, self.target)
            self.staged = self.target
        return self.target


class Spool:
    """One-dimensional arrays of one type, read back in the order that they were appended."""

    def __init__(self) -> None:
        self._file: ScratchFile | None = None
        self._count = 0

    def append(self, values: NDArray[Any]) -> None:
        self._file, self._dtype = self._file or ScratchFile(), values.dtype
        self._file.write(memoryview(values.tobytes()), [self._count * values.itemsize])
        self._count += len(values)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        if self._file:
            yield from (
                part for _, part in pieces(FileArray(self._file, 0, (self._count,), self._dtype))
            )
