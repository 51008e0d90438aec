"""The maths, as pure functions of `rows`: float64 arrays of positions × classes.

A row that has no softmax (NaN, +inf or only -inf) gives NaN; callers decide what that means.
"""

from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
# float32 or float64 in C order: outer × classes × inner. Its positions are outer × inner.
Slab = NDArray[Any]

SUM_TOLERANCE = 0.02 + 1e-6  # two typed decimals, and float32's rounding of them
ROUNDING = 1.001e-4  # by which a probability may miss [0, 1], or its logarithm pass 0
FEW_CLASSES = 64

_non_finite_allowed = np.errstate(all="ignore")


@_non_finite_allowed
def as_rows(values: NDArray[Any], axis: int) -> Floats:
    """Copy to positions × classes. Few classes go first in memory, where they reduce quickly."""
    classes = values.shape[axis]
    others = [other for other in range(values.ndim) if other != axis]
    if classes > FEW_CLASSES:
        return values.transpose(*others, axis).astype(np.float64, order="C").reshape(-1, classes)
    return values.transpose(axis, *others).astype(np.float64, order="C").reshape(classes, -1).T


def as_slab(values: NDArray[Any], axis: int) -> Slab:
    """Arrange for the kernel, without a copy where the values already lie so."""
    dtype = np.float32 if values.dtype.kind == "f" and values.itemsize <= 4 else np.float64
    classes, inner = values.shape[axis], prod(values.shape[axis + 1 :])
    classes_last = values.transpose(*range(axis), *range(axis + 1, values.ndim), axis)
    if inner < 16 or classes_last.flags.c_contiguous:
        values, inner = classes_last, 1
    elif inner < 64:  # too few positions side by side to fill the C kernel's lanes
        values, inner = np.moveaxis(values, axis, 0), values.size // classes
    return np.require(values, dtype, ["C", "ALIGNED"]).reshape(-1, classes, inner)


def pick_in_slab(slab: Slab, classes: Ints) -> Floats:
    """Return the value of one class at each position."""
    cells = _first_cells(slab.shape) + (classes if slab.shape[2] == 1 else classes * slab.shape[2])
    return np.asarray(slab.ravel().take(cells), np.float64)


def rows_of_slab(slab: Slab, positions: Ints) -> Floats:
    """Return the rows at some distinct positions, in order and in the slab's own type."""
    if slab.shape[2] == 1 and len(positions) == len(slab):  # all of them, which need no copy
        return slab[:, :, 0]
    outer, inner = np.divmod(positions, slab.shape[2])
    return slab[outer, :, inner]


@lru_cache(maxsize=4)
def _first_cells(shape: tuple[int, ...]) -> Ints:
    """Return where class 0 of each position lies in a slab."""
    outer, classes, inner = shape
    return np.add.outer(np.arange(outer) * (classes * inner), np.arange(inner)).ravel()


def from_rows(rows: Floats, shape: tuple[int, ...], axis: int) -> Floats:
    """Undo `as_rows`."""
    return np.moveaxis(rows.reshape(*shape[:axis], *shape[axis + 1 :], -1), -1, axis)


@lru_cache(maxsize=4)
def _counting(count: int) -> Ints:
    return np.arange(count)


def _cells(rows: Floats, classes: Ints) -> Ints:
    """Return where one class of each row lies in memory: a flat index is faster than a pair."""
    if rows.flags.c_contiguous:
        cells: Ints = _counting(len(rows)) * rows.shape[1] + classes
    else:
        cells = classes * len(rows)
        cells += _counting(len(rows))
    return cells


def pick(rows: Floats, classes: Ints) -> Floats:
    """Return rows[i, classes[i]] for each row i."""
    return rows.ravel("C" if rows.flags.c_contiguous else "F").take(_cells(rows, classes))


def put(rows: Floats, classes: Ints, values: Floats | float) -> None:
    rows.ravel("K")[_cells(rows, classes)] = values


@_non_finite_allowed
def scale_by_temperature(logits: Slab, temperature: float) -> Slab:
    """Return logits / T, up to a constant. Subtracting first keeps an offset's digits."""
    if logits.shape[2] == 1 and logits.shape[1] <= 16:  # NumPy is slow along a short last axis
        logits = np.ascontiguousarray(logits.T)
    gaps = logits.astype(np.float64)
    gaps -= logits.max(axis=1, keepdims=True).astype(np.float64)
    gaps /= temperature
    return gaps


@_non_finite_allowed
def soft_cap_slopes(logits: Floats, cap: float) -> Floats:
    """Return the derivative of the soft cap. 1 - tanh² would cancel where the cap bites."""
    slopes: Floats = np.square(1 / np.cosh(logits / cap))
    return slopes


class Softmax(NamedTuple):
    """What a row's probabilities, their logarithms and the gradient are all made from."""

    top: Ints  # the largest class; a tie goes to the first
    peak: Floats  # its logit
    rest: Floats  # the sum of exp(logit - peak) over the other classes


@_non_finite_allowed
def gradient(exponentials: Floats, softmax: Softmax, targets: Floats) -> Floats:
    """Return the derivative of -sum(targets * ln p) by the logits: p * sum(targets) - targets."""
    top, _, rest = softmax
    on_top = pick(targets, top)
    elsewhere = targets.copy("K")
    put(elsewhere, top, 0.0)
    off_top = elsewhere.sum(axis=1)
    slopes: Floats = exponentials * ((on_top + off_top) / (1 + rest))[:, None]
    slopes -= targets
    # For the top class, p - 1 would cancel; the other classes' share does not.
    put(slopes, top, (off_top - on_top * rest) / (1 + rest))
    return slopes


@_non_finite_allowed
def weighted(weights: Floats, values: Floats) -> Floats:
    """Return weights * values, where a weight of zero beats an infinite value."""
    products = weights * values
    np.copyto(products, 0.0, where=weights == 0)
    return products


def cross_entropy(log_probabilities: Floats, targets: Floats) -> Floats:
    """Return -sum(targets * ln p) for each row.

    A masked class costs nothing under a zero target.
    """
    losses: Floats = 0.0 - weighted(targets, log_probabilities).sum(axis=1)
    return losses


@_non_finite_allowed
def sampled_divergence(gaps: Floats) -> Floats:
    """Return e^d - 1 - d for d = ln q - ln p. Its mean over samples from p is KL(p‖q)."""
    near = gaps**2 / 2 * (1 + gaps / 3 * (1 + gaps / 4 * (1 + gaps / 5)))  # expm1(d) - d cancels
    return np.where(
        np.abs(gaps) < 1e-3, near, np.where(gaps == np.inf, np.inf, np.expm1(gaps) - gaps)
    )


def one_hot(labels: Ints, classes: int) -> Floats:
    rows = np.zeros((len(labels), classes), order="C" if classes > FEW_CLASSES else "F")
    put(rows, labels, 1.0)
    return rows


def smoothed(targets: Floats, amount: float) -> Floats:
    return (1 - amount) * targets + amount / targets.shape[1] if amount else targets


@_non_finite_allowed
def renormalized(probabilities: Floats) -> Floats:
    sums = probabilities.sum(axis=1, keepdims=True)
    return probabilities / np.where(sums > 0, sums, 1)


def near_one(sums: Floats) -> Bools:
    return np.abs(sums - 1) <= SUM_TOLERANCE
