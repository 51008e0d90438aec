"""The temperature that minimises the loss, alone or with a bias for each class."""

import math
from collections.abc import Callable

import numpy as np

from sce_cli.base.notices import warn
from sce_cli.base.words import listed
from sce_cli.diagnose.bias import best_scale_and_bias
from sce_cli.engine.targets import BadLabel
from sce_cli.engine.walk import evaluate, first_block
from sce_cli.maths.core import Floats
from sce_cli.metrics.reliability import Slope, Slopes
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem

_LAST_STEP = 2e-5  # Newton's method squares the relative error, to well under 1e-7
_MOST_PASSES = 200
_SMALL_SCALE = 0.01
_GUESSED_FROM_VALUES = 2**20
_ALL_RIGHT = "Every prediction is right, so the loss keeps falling as the temperature nears 0"
_SEPARABLE = (
    "With a bias, the scores separate the labels, so the loss keeps falling as the temperature "
    "nears 0"
)
_NO_SIGNAL = (
    "The labels' logits are no higher than the average logit, so the loss keeps falling as the "
    "temperature grows"
)


def guess_of_the_scale(problem: Problem) -> float:
    """Return the best 1/T for the first positions, which spares most passes over the rest."""
    block = first_block(problem, max(1, _GUESSED_FROM_VALUES // problem.layout.classes))
    try:
        scale = _best_scale(lambda scale: Slopes(scale).measure(block), Slopes(1.0).measure(block))
    except BadLabel:  # the pass that follows explains it
        return 1.0
    return scale if 0 < scale < math.inf else 1.0


def best_temperature(dataset: Dataset, start: Slope) -> float:
    """Return the best temperature from a first slope, or NaN with a warning if there is none."""
    if not start.fitted:
        return math.nan
    if 0 < (scale := _scale_for(dataset, start)) < math.inf:
        return 1 / scale
    return _no_temperature(_ALL_RIGHT if scale else _NO_SIGNAL)


def best_with_a_bias(dataset: Dataset, start: Slope, unseen: list[str]) -> tuple[float, Floats]:
    """Return the best temperature and biases, or NaN. `unseen` classes are never the label."""
    no_bias = np.full(dataset.first.layout.classes, math.nan)
    if not start.fitted:
        return math.nan, no_bias
    if unseen:
        warn(
            "no-best-bias",
            f"The class {listed(unseen, 5)} is never the label, so the loss keeps falling with its "
            "bias. Fit on more rows, or leave --bias out.",
        )
        return math.nan, no_bias
    scale = _scale_for(dataset, start)
    found = best_scale_and_bias(dataset, scale or _SMALL_SCALE) if scale < math.inf else None
    if found and found[0] > 0:
        return 1 / found[0], found[1]
    return _no_temperature(_NO_SIGNAL if found or not scale else _SEPARABLE), no_bias


def _scale_for(dataset: Dataset, start: Slope) -> float:
    def slope_at(scale: float) -> Slope:
        evaluate(dataset, [slopes := Slopes(scale)])
        return slopes.at

    return _best_scale(slope_at, start)


def _no_temperature(why: str) -> float:
    warn("no-best-temperature", f"{why}. No temperature is best: fit on more, held-out rows.")
    return math.nan


def _best_scale(slope_at: Callable[[float], Slope], latest: Slope) -> float:
    """Return the 1/T that minimises the loss.

    The loss is convex in 1/T, so Newton's method, kept inside a bracket, needs few passes.

    Gives 0 or inf where the loss falls all the way to that end.
    """
    if not latest.beaten or math.isnan(latest.slope):
        return math.inf
    low, high = -math.inf, math.inf  # the slope is negative at low, and not at high
    for _ in range(_MOST_PASSES):
        low, high = (latest.scale, high) if latest.slope < 0 else (low, latest.scale)
        if not high:
            return 0.0
        step = -latest.slope / max(latest.curvature, 1e-300)
        scale = latest.scale + step
        if abs(step) <= _LAST_STEP * latest.scale:
            break
        if high == math.inf:
            scale = min(scale, 8 * low)
        elif not max(low, 0) < scale < high:
            # 0 comes last: there, classes masked with a huge number make the curvature useless.
            towards_zero = high / 8 if high > _SMALL_SCALE else 0.0
            scale = towards_zero if low < 0 else (low + high) / 2
        latest = slope_at(scale)
    return scale
