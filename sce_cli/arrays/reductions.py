"""Sums along any axis of an array of any size."""

from collections.abc import Callable
from itertools import islice
from math import prod
from string import ascii_letters
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box
from sce_cli.arrays.boxes import groups_along, replaced
from sce_cli.arrays.scratch import fortran, is_fortran, reshaped, scratch
from sce_cli.arrays.threads import ordered_map
from sce_cli.arrays.views import Transposed
from sce_cli.maths import core, kernel


def _sum(values: core.Floats, axis: int) -> core.Floats:
    """Unlike `sum`, einsum is quick whichever axis is short."""
    axes = ascii_letters[: values.ndim]
    sums: core.Floats = np.einsum(f"{axes}->{axes.replace(axes[axis], '')}", values)
    return np.expand_dims(sums, axis)


def _as_stored(array: Array, axis: int) -> tuple[Array, int]:
    if isinstance(array, Transposed):
        return array.base, array.stored_axes.index(axis)
    return array, axis


@np.errstate(all="ignore")
def sums_to_one(
    array: Array,
    axis: int,
    through: Callable[[core.Floats], NDArray[Any]] = np.asarray,
    *,
    at_a_glance: bool = False,
) -> bool:
    """Return whether the values are a distribution along this axis.

    Stops at the first that is not, and `at_a_glance` after the first block.
    """
    array, axis = _as_stored(array, axis)
    for _, parts in islice(groups_along(array.shape, axis), 1 if at_a_glance else None):
        total = np.zeros(())
        for box in parts:
            values = through(array[box].astype(np.float64))
            total = total + _sum(values, axis)
            if not (values.min() >= 0 and total.max() <= 1 + core.SUM_TOLERANCE):
                return False
        if not core.near_one(total).all():
            return False
    return True


def total_is_one(array: Array, through: Callable[[core.Floats], NDArray[Any]]) -> bool:
    stored, _ = _as_stored(array, 0)
    return sums_to_one(reshaped(stored, (prod(stored.shape),)), 0, through)


@np.errstate(all="ignore")
def log_sum_exp(array: Array, axis: int, largest: float, temperature: float) -> Array:
    """logsumexp(array / T) along an axis, which stays with length 1, given the largest value."""
    stored, stored_axis = _as_stored(array, axis)
    result = scratch(replaced(stored.shape, stored_axis, 1))

    def add_up(task: tuple[Box, Box, bool]) -> tuple[Box, core.Floats, bool]:
        group, box, is_last = task
        values = np.subtract(stored[box], largest, dtype=np.float64)
        if temperature != 1:
            values /= temperature
        return group, _sum(kernel.exp(values), stored_axis), is_last

    groups = groups_along(stored.shape, stored_axis)
    tasks = ((group, box, box is parts[-1]) for group, parts in groups for box in parts)
    total = np.zeros(())
    for group, sums, is_last in ordered_map(add_up, tasks):
        total = total + sums
        if is_last:
            result[group] = np.log(total) + largest / temperature
            total = np.zeros(())
    return fortran(result) if is_fortran(array) else result
