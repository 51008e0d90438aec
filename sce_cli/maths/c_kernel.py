"""The functions of `numpy_kernel`, through the C extension. It needs that to be built."""

import os
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.maths import core
from sce_cli.maths.core import Floats, Ints, Slab, Softmax

_kernel = import_module("sce_cli.maths._kernel")

LEVELS = ("plain", "avx2", "avx512")[: _kernel.BEST_LEVEL + 1]  # that this processor can run
level = _wanted if (_wanted := os.environ.get("SCE_KERNEL")) in LEVELS else LEVELS[-1]
NAME = f"C, {level}"

# As `enum Operation` in _kernel.c.
_EXP, _LOG1P, _SOFT_CAP, _LABEL_LOSSES, _TOP_CLASSES = range(5)
_SOFTMAX, _EXPONENTIALS, _MOMENTS, _DIVERGENCES = range(5, 9)
_NOTHING = np.empty(0)


def _run(
    operation: int,
    logits: Slab,
    columns: Floats,
    classes: NDArray[Any] = _NOTHING,
    *,
    scale: float = 1.0,
    other: Slab = _NOTHING,
    exponentials: Floats = _NOTHING,
) -> Floats:
    """Run one operation. `columns` has rows of one number per position, which the kernel fills."""
    buffers = (logits, other, classes, columns, exponentials)
    _kernel.run(LEVELS.index(level), operation, *logits.shape, scale, *buffers)
    return columns


def _empty(logits: Slab, rows: int) -> tuple[Floats, Ints]:
    positions = logits.shape[0] * logits.shape[2]
    return np.empty((rows, positions)), np.empty(positions, np.intp)


def _of_each(operation: int, values: NDArray[Any], scale: float = 1.0) -> Floats:
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        return _of_each(operation, values.T, scale).T
    return _run(
        operation, core.as_slab(values.reshape(1, 1, -1), 1), np.empty(values.shape), scale=scale
    )


def exp(values: NDArray[Any]) -> Floats:
    return _of_each(_EXP, values)


def log1p(values: NDArray[Any]) -> Floats:
    return _of_each(_LOG1P, values)


def soft_capped(logits: Slab, cap: float) -> Slab:
    return _of_each(_SOFT_CAP, logits, cap)


def top_classes(logits: Slab) -> Ints:
    peaks, top = _empty(logits, 1)
    _run(_TOP_CLASSES, logits, peaks, top)
    return top


def softmax(logits: Slab) -> Softmax:
    columns, top = _empty(logits, 2)
    return Softmax(top, *_run(_SOFTMAX, logits, columns, top))


def exponentials(logits: Slab) -> tuple[Softmax, Floats]:
    (columns, top), classes = _empty(logits, 2), logits.shape[1]
    by_rows = logits.shape[2] == 1 and classes > core.FEW_CLASSES
    powers = np.empty((len(top), classes) if by_rows else (classes, len(top)))
    _run(_EXPONENTIALS, logits, columns, top, exponentials=powers)
    return Softmax(top, *columns), powers if by_rows else powers.T


def quick_label_losses(logits: Slab, labels: Ints) -> Floats:
    return _run(
        _LABEL_LOSSES, logits, np.empty(len(labels)), np.require(labels, np.intp, ["C", "ALIGNED"])
    )


def moments(logits: Slab, scale: float) -> tuple[Floats, Floats, Floats]:
    peak, mean, variance = _run(_MOMENTS, logits, *_empty(logits, 3), scale=scale)
    return peak, mean, variance


def divergences(a: Slab, of_a: Softmax, b: Slab, of_b: Softmax) -> tuple[Floats, Floats, Floats]:
    if a.shape != b.shape:  # their classes lie on different axes
        a, b = (
            np.ascontiguousarray(x.transpose(0, 2, 1)).reshape(-1, a.shape[1], 1) for x in (a, b)
        )
    columns, _ = _empty(a, 8)
    offset = log1p(of_b.rest) - log1p(of_a.rest)
    np.stack(
        [of_a.peak, 1 / (1 + of_a.rest), of_b.peak, 1 / (1 + of_b.rest), offset], out=columns[3:]
    )
    kl, probability_gaps, logit_gaps = _run(_DIVERGENCES, a, columns, other=b)[:3]
    return kl, probability_gaps, logit_gaps
