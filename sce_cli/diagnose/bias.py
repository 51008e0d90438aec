"""The temperature T and the biases b that minimise the loss of softmax(z / T + b).

The loss is convex in 1/T and b, so Newton's method finds them in a few passes.
"""

from typing import NamedTuple

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric, evaluate
from sce_cli.maths import core
from sce_cli.problem.dataset import Dataset

MOST_CLASSES = 1000  # the second derivatives take their square
_MOST_PASSES = 200
_LAST_GAIN = 1e-8  # nats in all. The step that promises less is the last, and leaves far less
_SETTLED = 0.01  # a last step that is longer than this leads on for ever


class Derivatives(NamedTuple):
    """The summed loss, and its derivatives by 1/T and then by each bias."""

    loss: float
    gradient: core.Floats
    hessian: core.Floats


class _Differentiation(Metric):
    def __init__(self, point: core.Floats) -> None:
        self.scale, self.bias = point[0], point[1:]
        self.sums = Derivatives(0.0, np.zeros(len(point)), np.zeros((len(point), len(point))))

    def measure(self, block: Block) -> Derivatives:
        logits, labels = core.as_rows(block.scores.untempered, 1), block.targets.labels
        is_fitted = block.scored & (core.pick(logits, labels) > -np.inf)
        logits, labels = logits[is_fitted], labels[is_fitted]
        logits -= core.pick(logits, labels)[:, None]  # so the label's is 0
        moved = np.where(logits > -np.inf, self.scale * logits + self.bias, -np.inf)
        peaks = moved.max(axis=1, keepdims=True)
        chances = np.exp(moved - peaks)
        totals = chances.sum(axis=1, keepdims=True)
        chances /= totals
        logits[chances == 0] = 0  # a masked class adds nothing, and no NaN
        means = np.einsum("pc,pc->p", chances, logits)
        gaps = logits - means[:, None]

        by_class, weighted_gaps = chances.sum(axis=0), chances * gaps
        hessian = np.empty_like(self.sums.hessian)
        hessian[0, 0] = np.einsum("pc,pc->", weighted_gaps, gaps)
        hessian[0, 1:] = hessian[1:, 0] = weighted_gaps.sum(axis=0)
        hessian[1:, 1:] = np.diag(by_class) - chances.T @ chances
        gradient = np.r_[means.sum(), by_class - np.bincount(labels, minlength=len(by_class))]
        loss = float((peaks + np.log(totals)).sum() - self.bias[labels].sum())
        return Derivatives(loss, gradient, hessian)

    def add(self, part: Derivatives) -> None:
        sums = self.sums
        self.sums = Derivatives(
            sums.loss + part.loss, sums.gradient + part.gradient, sums.hessian + part.hessian
        )


def best_scale_and_bias(dataset: Dataset, first_scale: float) -> tuple[float, core.Floats] | None:
    """Return 1/T and the biases, which sum to 0; None if the loss falls without end."""

    def derivatives_at(point: core.Floats) -> Derivatives:
        evaluate(dataset, [found := _Differentiation(point)])
        return found.sums

    point = np.r_[first_scale, np.zeros(dataset.first.layout.classes)]
    here = derivatives_at(point)
    step = _newton_step(here)
    for _ in range(_MOST_PASSES):
        if -here.gradient @ step < _LAST_GAIN:
            point = point + step
            is_settled = abs(step[0]) <= _SETTLED * abs(point[0]) and np.ptp(step[1:]) < _SETTLED
            return (float(point[0]), point[1:] - point[1:].mean()) if is_settled else None
        there = derivatives_at(point + step)
        if there.loss <= here.loss * (1 + 1e-13):
            point, here, step = point + step, there, _newton_step(there)
        else:
            step = step / 4
    return None


def _newton_step(at: Derivatives) -> core.Floats:
    """Return the shortest step to the minimum. Adding one number to all biases changes nothing."""
    units = np.sqrt(np.maximum(at.hessian.diagonal(), 1e-300))
    scaled = at.hessian / np.outer(units, units)
    step: core.Floats = -np.linalg.lstsq(scaled, at.gradient / units, rcond=1e-13)[0] / units
    return step
