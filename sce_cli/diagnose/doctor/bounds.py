"""Bounds on the formulas that need an exp of every logit. Most reported numbers lie outside."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core

SOFT_CAPS = (30, 50)

Range = tuple[core.Floats, core.Floats]  # the least and the most loss of each position


def _of_softmax_twice(block: Block) -> Range:
    """Σ exp(p) is least where p is uniform, and largest where it is one-hot."""
    classes, own = block.problem.layout.classes, np.exp(-block.exact_plain_losses)
    return math.log(classes) + 1 / classes - own, math.log(classes - 1 + math.e) - own


def _of_sigmoids(block: Block) -> Range:
    """softplus(z) is convex in z, and softplus(z) - z/2 is concave in z²."""
    logits, classes = block.scores.logits, block.problem.layout.classes
    means = np.einsum("oci->oi", logits, dtype=np.float64).ravel() / classes
    spreads = np.sqrt(np.einsum("oci,oci->oi", logits, logits, dtype=np.float64).ravel() / classes)
    most = (means + spreads) / 2 + np.log1p(np.exp(-spreads))
    own = core.pick_in_slab(logits, block.targets.labels)
    return classes * np.logaddexp(0, means) - own, classes * most - own


def _of_a_cap(cap: float, block: Block) -> Range:
    """A cap takes the more off a logit the larger it is, so the extremes bound what it takes."""
    scores = block.scores

    def taken(logits: core.Floats) -> core.Floats:
        return logits - cap * np.tanh(logits / cap)

    own = core.pick_in_slab(scores.logits, block.targets.labels)
    losses = block.exact_plain_losses + taken(own)
    lowest = np.array(scores.logits.min(), np.float64)
    return losses - taken(scores.softmax.peak), losses - taken(lowest)


_RANGES: dict[str, Callable[[Block], Range]] = {
    "softmax-twice": _of_softmax_twice,
    "sigmoids": _of_sigmoids,
    **{f"cap {cap}": partial(_of_a_cap, cap) for cap in SOFT_CAPS},
}
COSTLY = tuple(_RANGES)


class Bounds(Metric):
    """For each of `COSTLY`, the least and the most that its sum can be; NaN if that is unknown."""

    def __init__(self) -> None:
        self._sums = np.zeros((len(COSTLY), 2))

    def __getitem__(self, name: str) -> list[float]:
        bounds: list[float] = self._sums[COSTLY.index(name)].tolist()
        return bounds

    def measure(self, block: Block) -> core.Floats:
        scores, targets = block.scores, block.targets
        is_plain = scores.temperature == 1 and not scores.cap and not block.settings.binary
        if (
            not is_plain
            or not block.needs_only_the_label
            or block.settings.convention.softmax_floor
        ):
            return np.full_like(self._sums, np.nan)
        ranges = [of_a_formula(block) for of_a_formula in _RANGES.values()]
        return np.array(
            [[targets.weigh(targets.masked(side)).sum() for side in sides] for sides in ranges]
        )

    def add(self, part: core.Floats) -> None:
        self._sums += part
