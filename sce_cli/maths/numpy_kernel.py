"""The kernel in NumPy. `c_kernel` has the same functions, and `kernel` chooses between them.

Each takes slabs of logits, and gives float64 with one value or row per position. A position that
has no softmax (NaN, +inf or only -inf) gives NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.maths import core
from sce_cli.maths.core import Floats, Ints, Slab, Softmax

NAME = "NumPy"

_SMALLEST_SAFE = 1e-290  # well clear of the subnormal numbers, which lack digits


def exp(values: NDArray[Any]) -> Floats:
    result: Floats = np.exp(values, dtype=np.float64)
    return result


def log1p(values: NDArray[Any]) -> Floats:
    """Return ln(1 + x), for values that are not negative."""
    result: Floats = np.log1p(values, dtype=np.float64)
    return result


def soft_capped(logits: Slab, cap: float) -> Slab:
    """Return cap × tanh(logits / cap). A masked class stays masked, and +inf stays an error."""
    capped: Floats = np.divide(logits, cap, dtype=np.float64)
    np.tanh(capped, out=capped)
    capped *= cap
    if not -np.inf < logits.min() <= logits.max() < np.inf:
        np.copyto(capped, logits, where=np.isinf(logits))
    return capped


def _top_of_rows(rows: Floats) -> Ints:
    classes = rows.shape[1]
    if classes > core.FEW_CLASSES:
        return np.asarray(rows.argmax(axis=1))
    # argmax is slow along a strided axis; comparing bytes is not.
    at_top = (rows == rows.max(axis=1, keepdims=True)).view(np.uint8)
    at_top *= np.arange(classes - 1, -1, -1, dtype=np.uint8)
    top: Ints = (classes - 1 - at_top.max(axis=1)).astype(np.intp)
    return top


def top_classes(logits: Slab) -> Ints:
    """Return the largest class of each position; a tie goes to the first."""
    return _top_of_rows(core.as_rows(logits, 1))


def exponentials(logits: Slab) -> tuple[Softmax, Floats]:
    """Return the softmax, and exp(logit - peak) as positions × classes."""
    rows = core.as_rows(logits, 1)
    top = _top_of_rows(rows)
    peak = core.pick(rows, top)
    rows -= peak[:, None]
    np.exp(rows, out=rows)
    own = core.pick(rows, top)  # 1, or NaN where the peak is not finite
    core.put(rows, top, own - 1)
    rest = rows.sum(axis=1)
    core.put(rows, top, own)
    return Softmax(top, peak, rest), rows


def softmax(logits: Slab) -> Softmax:
    return exponentials(logits)[0]


def quick_label_losses(logits: Slab, labels: Ints) -> Floats:
    """Return -ln p[label] = log1p(sum of the other classes' exp(z) / exp(z[label])).

    Nothing is subtracted, so nothing cancels, and no pass looks for the largest logit. It is NaN
    where the exponentials leave float64's range.
    """
    rows = core.as_rows(logits, 1)
    np.exp(rows, out=rows)
    own = core.pick(rows, labels)
    core.put(rows, labels, 0.0)
    others = rows.sum(axis=1)
    losses: Floats = np.log1p(others / own)
    if not _in_range(own.min(), own.max(), others.min(), losses.max()):
        losses[~_in_range(own, own, others, losses)] = np.nan
    return losses


def _in_range(low_own: Any, high_own: Any, others: Any, losses: Any) -> Any:
    large_enough = (low_own > _SMALLEST_SAFE) & (others > _SMALLEST_SAFE)
    return large_enough & (high_own < np.inf) & (losses < np.inf)


def moments(logits: Slab, scale: float) -> tuple[Floats, Floats, Floats]:
    """Return the peak, and the mean and variance of logit - peak under softmax(scale × logits)."""
    gaps = core.as_rows(logits, 1)
    peak = gaps.max(axis=1)
    gaps -= peak[:, None]
    masked = gaps == -np.inf
    gaps[masked] = 0.0
    weights = np.exp(gaps * scale)
    weights[masked] = 0.0
    total = weights.sum(axis=1)
    weights *= gaps
    mean = weights.sum(axis=1) / total
    return peak, mean, np.einsum("pc,pc->p", weights, gaps) / total - mean * mean


def divergences(a: Slab, of_a: Softmax, b: Slab, of_b: Softmax) -> tuple[Floats, Floats, Floats]:
    """KL(A‖B), and the largest differences of the probabilities and of the logits.

    With d = ln q - ln p, KL is the sum of p (exp(d) - 1 - d). No term is negative, so nothing
    cancels, and an error in the two normalising sums counts only by its square.
    """
    rows_a, rows_b = core.as_rows(a, 1), core.as_rows(b, 1)
    logit_gaps = np.where(rows_a == rows_b, 0.0, np.abs(rows_a - rows_b)).max(axis=1)
    rows_a -= of_a.peak[:, None]
    rows_b -= of_b.peak[:, None]
    p, q = np.exp(rows_a) / (1 + of_a.rest[:, None]), np.exp(rows_b) / (1 + of_b.rest[:, None])
    d = (rows_b - rows_a) - (np.log1p(of_b.rest) - np.log1p(of_a.rest))[:, None]
    series = np.zeros_like(d)
    for power in range(10, 1, -1):
        series += 1
        series *= d / power
    terms = np.where(np.abs(d) < 0.1, p * series * d, q - p - p * d)
    terms[rows_b == -np.inf] = np.inf
    np.copyto(terms, q, where=rows_a == -np.inf)
    return terms.sum(axis=1), np.abs(p - q).max(axis=1), logit_gaps
