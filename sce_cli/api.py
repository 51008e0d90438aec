"""The calculator for NumPy arrays. Keywords are the command-line options: docs/frameworks.md."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from sce_cli.arrays import Shape
from sce_cli.base import limits
from sce_cli.base.messages import InputError
from sce_cli.maths.core import Floats
from sce_cli.metrics import evaluate
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.job import Job, prepare
from sce_cli.problem.settings import resolve


class SoftmaxKeywords(TypedDict, total=False):
    like: str | None
    from_: str | None
    axis: int | None
    shape: Sequence[int] | None
    temperature: float
    prototxt: str | None
    layer: str | None


class LossKeywords(SoftmaxKeywords, total=False):
    ignore_label: int | Sequence[int] | None
    ignore_index: int | Sequence[int] | None
    normalization: str | None
    reduction: str | None
    class_weights: ArrayLike | None
    sample_weights: ArrayLike | None
    label_smoothing: float
    loss_weight: float | None
    base: str | int
    shift: bool


def softmax(logits: ArrayLike, *, log: bool = False, **keywords: Unpack[SoftmaxKeywords]) -> Floats:
    """p = exp(z) / sum(exp(z)) along the class axis, or ln p with `log`, in the logits' shape.

    >>> softmax([3.2, 1.3, 0.2]).round(3)
    array([0.834, 0.125, 0.042])
    """
    job = prepare(Inputs(_data(logits, "logits")), resolve(softmax_only=True, **keywords))
    return _gathered(evaluate.softmax(job, log=log), job.layout.shape, job.layout.user_shape)


def loss(logits: ArrayLike, labels: ArrayLike, **keywords: Unpack[LossKeywords]) -> float:
    """The mean of -sum(target * ln p). Labels are class indices, or targets in the logits' shape.

    >>> round(loss([3.2, 1.3, 0.2], 0), 7)
    0.1817845
    """
    return evaluate.loss(_job(logits, labels, dict(keywords))).value


def gradient(logits: ArrayLike, labels: ArrayLike, **keywords: Unpack[LossKeywords]) -> Floats:
    """The derivative of `loss` by each logit, (p - target) / divisor, in the logits' shape.

    >>> gradient([3.2, 1.3, 0.2], 0).round(3)
    array([-0.166,  0.125,  0.042])
    """
    job = _job(logits, labels, dict(keywords))
    blocks = evaluate.gradient(evaluate.find_divisor(job))
    return _gathered(blocks, job.layout.shape, job.layout.user_shape)


def _job(logits: ArrayLike, labels: ArrayLike, keywords: dict[str, Any]) -> Job:
    weights = [
        None if (given := keywords.pop(name, None)) is None else _data(given, name)
        for name in ("class_weights", "sample_weights")
    ]
    ignored = (keywords.pop(name, None) for name in ("ignore_label", "ignore_index"))
    keywords["ignore_label"] = [
        label for given in ignored if given is not None for label in np.ravel(given).tolist()
    ]
    keywords["base"] = str(keywords.get("base", "e"))
    inputs = Inputs(_data(logits, "logits"), _data(labels, "labels"), *weights)
    return prepare(inputs, resolve(**keywords))


def _data(values: ArrayLike, name: str) -> Data:
    if np.ma.is_masked(values):
        raise InputError(
            f"{name} is a masked array. Fill it: -inf for logits, or an ignored label."
        )
    try:
        array = np.atleast_1d(np.asarray(values))
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    limits.check_shape(array.shape, name)
    return Data(array, name)


def _gathered(blocks: evaluate.Blocks, shape: Shape, user_shape: Shape) -> Floats:
    result = np.empty(shape)
    for box, values in blocks:
        result[box] = values
    return result.reshape(user_shape)
