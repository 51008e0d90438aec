"""The maths, as pure functions of `rows`: float64 arrays of positions × classes.

A row that has no softmax (NaN, +inf or only -inf) gives NaN; callers decide what that means.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

SUM_TOLERANCE = 0.02 + 1e-6  # two typed decimals, and float32's rounding of them
_FEW_CLASSES = 64
_SMALLEST_SAFE = 1e-290  # well clear of the subnormal numbers, which lack digits

_non_finite_allowed = np.errstate(all="ignore")


@_non_finite_allowed
def as_rows(values: NDArray[Any], axis: int) -> Floats:
    """Copy to positions × classes. Few classes go first in memory, where they reduce quickly."""
    classes = values.shape[axis]
    others = [other for other in range(values.ndim) if other != axis]
    if classes > _FEW_CLASSES:
        return values.transpose(*others, axis).astype(np.float64, order="C").reshape(-1, classes)
    return values.transpose(axis, *others).astype(np.float64, order="C").reshape(classes, -1).T


def from_rows(rows: Floats, shape: tuple[int, ...], axis: int) -> Floats:
    """Undo `as_rows`."""
    return np.moveaxis(rows.reshape(*shape[:axis], *shape[axis + 1 :], -1), -1, axis)


@lru_cache(maxsize=4)
def _counting(count: int) -> Ints:
    return np.arange(count)


def _cells(rows: Floats, classes: Ints) -> Ints:
    """Where one class of each row lies in memory: a flat index is faster than a pair."""
    if rows.flags.c_contiguous:
        cells: Ints = _counting(len(rows)) * rows.shape[1] + classes
    else:
        cells = classes * len(rows)
        cells += _counting(len(rows))
    return cells


def pick(rows: Floats, classes: Ints) -> Floats:
    """rows[i, classes[i]] for each row i."""
    return rows.ravel("C" if rows.flags.c_contiguous else "F").take(_cells(rows, classes))


def _put(rows: Floats, classes: Ints, values: Floats | float) -> None:
    rows.ravel("K")[_cells(rows, classes)] = values


def top_classes(rows: Floats) -> Ints:
    """The largest class of each row; a tie goes to the first."""
    classes = rows.shape[1]
    if classes > _FEW_CLASSES:
        return np.asarray(rows.argmax(axis=1))
    # argmax is slow along a strided axis; comparing bytes is not.
    at_top = (rows == rows.max(axis=1, keepdims=True)).view(np.uint8)
    at_top *= np.arange(classes - 1, -1, -1, dtype=np.uint8)
    top: Ints = (classes - 1 - at_top.max(axis=1)).astype(np.intp)
    return top


@_non_finite_allowed
def cooled(logits: Floats, temperature: float) -> Floats:
    """Logits / T, up to a constant a row. Subtracting first keeps a large offset's digits."""
    if temperature == 1:
        return logits
    scaled: Floats = (logits - logits.max(axis=1, keepdims=True)) / temperature
    return scaled


class Softmax(NamedTuple):
    """A row's maximum and sum, found once for probabilities, logarithms and gradient."""

    gaps: Floats  # logits minus their maximum
    exponentials: Floats  # exp(gaps)
    top: Ints
    rest: Floats  # the sum of exponentials without the top class's own 1

    @_non_finite_allowed
    def probabilities(self) -> Floats:
        return self.exponentials / (1 + self.rest[:, None])

    @_non_finite_allowed
    def log_probabilities(self) -> Floats:
        """log1p keeps what ln(1 + rest) would round away: [40, 0] gives -4.2e-18, not 0."""
        return self.gaps - np.log1p(self.rest)[:, None]

    @_non_finite_allowed
    def gradient(self, targets: Floats) -> Floats:
        """The derivative of -sum(targets * ln p) by the logits: p * sum(targets) - targets."""
        on_top = pick(targets, self.top)
        elsewhere = targets.copy("K")
        _put(elsewhere, self.top, 0.0)
        off_top = elsewhere.sum(axis=1)
        slopes: Floats = self.exponentials * ((on_top + off_top) / (1 + self.rest))[:, None]
        slopes -= targets
        # For the top class, p - 1 would cancel; the other classes' share does not.
        _put(slopes, self.top, (off_top - on_top * self.rest) / (1 + self.rest))
        return slopes


@_non_finite_allowed
def softmax(logits: Floats) -> Softmax:
    top = top_classes(logits)
    gaps = logits - pick(logits, top)[:, None]
    exponentials = np.exp(gaps)
    own = pick(exponentials, top)  # 1, or NaN where the maximum is not finite
    _put(exponentials, top, own - 1)
    rest = exponentials.sum(axis=1)
    _put(exponentials, top, own)
    return Softmax(gaps, exponentials, top, rest)


@_non_finite_allowed
def label_losses(logits: Floats, labels: Ints) -> Floats:
    """-ln p[label] = log1p(sum of the other classes' exp(z) / exp(z[label])), for each row.

    Nothing is subtracted, so nothing cancels, and two passes over the logits are saved.
    Rows whose exponentials leave float64's range go through `softmax` instead.
    """
    exponentials = np.exp(logits)
    flat, cells = exponentials.ravel("K"), _cells(exponentials, labels)
    own = flat.take(cells)
    flat[cells] = 0.0
    others = exponentials.sum(axis=1)
    losses: Floats = others / own
    np.log1p(losses, out=losses)
    if not _in_range(own.min(), own.max(), others.min(), losses.max()):
        redo = ~_in_range(own, own, others, losses)
        losses[redo] = 0.0 - pick(softmax(logits[redo]).log_probabilities(), labels[redo])
    return losses


def _in_range(low_own: Any, high_own: Any, others: Any, losses: Any) -> Any:
    large_enough = (low_own > _SMALLEST_SAFE) & (others > _SMALLEST_SAFE)
    return large_enough & (high_own < np.inf) & (losses < np.inf)


@_non_finite_allowed
def weighted(weights: Floats, values: Floats) -> Floats:
    """weights * values, where a weight of zero beats an infinite value."""
    products = weights * values
    np.copyto(products, 0.0, where=weights == 0)
    return products


def cross_entropy(log_probabilities: Floats, targets: Floats) -> Floats:
    """-sum(targets * ln p) for each row. A masked class costs nothing under a zero target."""
    losses: Floats = 0.0 - weighted(targets, log_probabilities).sum(axis=1)
    return losses


def one_hot(labels: Ints, classes: int) -> Floats:
    rows = np.zeros((len(labels), classes), order="C" if classes > _FEW_CLASSES else "F")
    _put(rows, labels, 1.0)
    return rows


def smoothed(targets: Floats, amount: float) -> Floats:
    return (1 - amount) * targets + amount / targets.shape[1] if amount else targets


@_non_finite_allowed
def renormalized(probabilities: Floats) -> Floats:
    sums = probabilities.sum(axis=1, keepdims=True)
    return probabilities / np.where(sums > 0, sums, 1)


def near_one(sums: Floats) -> Bools:
    return np.abs(sums - 1) <= SUM_TOLERANCE
