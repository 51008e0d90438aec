"""Other formulas for a position's loss, summed in the survey's pass."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.diagnose.doctor.bounds import COSTLY, SOFT_CAPS
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core, kernel
from sce_cli.maths.conventions import KNOWN_FLOORS
from sce_cli.metrics.sums import Sum
from sce_cli.metrics.totals import z_squares

PADDING_STEPS = (8, 64, 128, None)
EPSILONS = (1e-8, 1e-9, 1e-10, 1e-12)
DECIMALS = (2, 3)
_KERAS_EPSILON = 1e-7
_MOST_WORKED_BY_HAND = 10  # positions


def loss_if(
    block: Block, slab: core.Slab, as_log: Callable[[core.Floats], core.Floats] = np.asarray
) -> core.Floats:
    """Return the losses if ln p were `as_log` of these values.

    It gets only the columns that count.
    """
    targets = block.targets
    if not targets.is_one_class_each:
        return targets.losses(as_log(core.as_rows(slab, 1)))
    at_labels = as_log(core.pick_in_slab(slab, targets.labels)[:, None])
    return targets.weigh(targets.masked(-at_labels[:, 0]))


def _row_sums(slab: NDArray[Any]) -> core.Floats:
    """Return the sums over the classes as a column. einsum is quick whichever axis is short."""
    sums: core.Floats = np.einsum("oci->oi", slab, dtype=np.float64)
    return sums.reshape(-1, 1)


def _probabilities(block: Block) -> core.Slab:
    rows = block.scores.probabilities
    return rows[..., None] if rows.flags.c_contiguous else rows.T[None]


def _softmax_twice(block: Block) -> core.Floats:
    slab = core.as_slab(_probabilities(block), 1)
    second = kernel.softmax(slab)
    return loss_if(block, slab, lambda p: p - (second.peak + kernel.log1p(second.rest))[:, None])


def _minus_probabilities(block: Block) -> core.Floats:
    if block.needs_only_the_label:
        return block.targets.weigh(block.targets.masked(-np.exp(-block.exact_plain_losses)))
    return loss_if(block, _probabilities(block))


def _unsmoothed(block: Block) -> core.Floats:
    if not block.targets.smoothing:
        return block.losses
    return block.targets.losses(block.scores.clipped_log_probabilities, 0.0)


def _uniform_targets(block: Block) -> core.Floats:
    scores, targets, problem = block.scores, block.targets, block.problem
    if not block.needs_only_the_label or targets.factors is not None:
        return targets.losses(scores.clipped_log_probabilities, 1.0)
    means = _row_sums(scores.logits)[:, 0] / problem.layout.classes
    return targets.weigh(
        targets.masked(scores.softmax.peak - means + kernel.log1p(scores.softmax.rest))
    )


def _softplus(values: NDArray[Any]) -> core.Floats:
    result = kernel.log1p(kernel.exp(values))
    return np.where(values > 700, values, result) if result.max() == np.inf else result


def _sigmoids(block: Block) -> core.Floats:
    """Return softplus(z) - target × z, summed over the classes."""
    logits = block.scores.stored
    sums = block.targets.masked(_row_sums(_softplus(logits))[:, 0])
    return block.targets.weigh(sums) + loss_if(block, logits)


def _clipped_then_scaled(block: Block) -> core.Floats:
    clipped = block.scores.stored.clip(_KERAS_EPSILON, 1 - _KERAS_EPSILON)
    return loss_if(block, clipped, lambda p: np.log(p / _row_sums(clipped)))


def _scaled_then_clipped(block: Block) -> core.Floats:
    stored, bounds = block.scores.stored, (_KERAS_EPSILON, 1 - _KERAS_EPSILON)
    return loss_if(block, stored, lambda z: np.log((z / _row_sums(stored)).clip(*bounds)))


def _renormalized(block: Block) -> core.Floats:
    stored = block.scores.stored
    return loss_if(block, stored, lambda p: np.log(p / _row_sums(stored)))


def _swapped(as_log: Callable[[core.Floats], core.Floats]) -> Callable[[Block], core.Floats]:
    """Return the losses with the model's values as the targets, and `as_log` of those as ln p."""

    def losses(block: Block) -> core.Floats:
        logs = as_log(block.targets.unweighted())
        return block.targets.masked(-(block.scores.values * logs).sum(axis=1))

    return losses


def _has_two_alike(block: Block) -> bool:
    """Return whether the scores and the labels have one shape, so that they could be swapped."""
    return block.problem.layout.soft or (block.settings.binary and block.scores.kind != "logits")


def _entropy(block: Block) -> core.Floats:
    targets = core.smoothed(block.targets.unweighted(), block.targets.smoothing)
    return block.targets.losses(np.log(targets))


def _floored(floor: float) -> Callable[[Block], core.Floats]:
    def losses(block: Block) -> core.Floats:
        if block.targets.is_one_class_each and block.exact_plain_losses.max() <= -math.log(floor):
            return block.exact_losses
        if block.targets.is_one_class_each:
            return block.targets.weigh(np.minimum(block.exact_plain_losses, -math.log(floor)))
        return block.targets.losses(np.maximum(block.scores.log_probabilities, math.log(floor)))

    return losses


def _with_epsilon(epsilon: float) -> Callable[[Block], core.Floats]:
    def losses(block: Block) -> core.Floats:
        plain = block.exact_plain_losses
        if not block.targets.is_one_class_each or not plain.max() < 700:
            return loss_if(block, _probabilities(block), lambda p: np.log(p + epsilon))
        drops = block.targets.masked(kernel.log1p(epsilon * kernel.exp(plain)))
        return block.targets.weigh(plain - drops)

    return losses


def _capped(cap: float) -> Callable[[Block], core.Floats]:
    def losses(block: Block) -> core.Floats:
        capped = Block(
            replace(block.problem, settings=block.settings.changed(soft_cap=cap)),
            block.plan,
            block.box,
        )
        capped.targets, capped.scores.stored = block.targets, block.scores.stored
        return capped.losses

    return losses


def _focal(block: Block) -> core.Floats:
    """Return the losses times (1 - p)², for each class's own p."""
    if block.targets.is_one_class_each:
        return block.exact_losses * np.square(np.expm1(-block.exact_plain_losses))
    logs = block.scores.log_probabilities
    return block.targets.losses(logs * np.square(np.expm1(logs)))


def _in_float32(block: Block) -> core.Floats:
    """Return ln Σ exp(z) - z[y] with each step rounded to float32."""
    softmax, targets = block.scores.softmax, block.targets
    log_sums = softmax.peak.astype(np.float32) + np.log((1 + softmax.rest).astype(np.float32))
    own = core.pick_in_slab(block.scores.logits, targets.labels).astype(np.float32)
    return targets.weigh(targets.masked((log_sums - own).astype(np.float64)))


def padded_count(classes: int, step: int | None) -> int:
    """Return the next multiple of `step`, or without one the next power of two."""
    return -(-classes // step) * step if step else 1 << (classes - 1).bit_length()


def _zero_padded(step: int | None) -> Callable[[Block], core.Floats]:
    def losses(block: Block) -> core.Floats:
        classes, targets = block.problem.layout.classes, block.targets
        gaps = np.log(padded_count(classes, step) - classes) - block.scores.log_sums
        rises = _softplus(gaps)
        return block.losses + targets.weigh(targets.masked(rises))

    return losses


def _against(answer: int) -> Callable[[Block], core.Floats]:
    """Return a binary model's losses if every label were this answer."""
    return lambda block: block.targets.masked(-block.scores.clipped_log_probabilities[:, answer])


def _yeses(block: Block) -> core.Floats:
    return block.targets.masked(block.targets.unweighted()[:, 1])


def _positive_term(block: Block) -> core.Floats:
    return block.targets.losses(np.where([False, True], block.scores.clipped_log_probabilities, 0))


def _rounded(decimals: int) -> Callable[[Block], core.Floats]:
    return lambda block: block.targets.losses(np.log(block.scores.probabilities.round(decimals)))


def _uniform_targets_of_the_ignored(block: Block) -> core.Floats:
    """Return the loss against equal targets where the user's code has a row but no label."""
    is_left_out = ~block.scored
    if length := block.problem.sequence_length:  # a sequence's last row is cut off
        flat = np.ravel_multi_index(np.ogrid[block.box], block.problem.layout.positions)
        is_left_out &= (flat.ravel(block.plan.order) + 1) % length != 0
    return np.where(is_left_out, -block.scores.log_probabilities.mean(axis=1), 0)


def _of_a_binary_model(block: Block) -> bool:
    return block.settings.binary


def _of_few_positions(block: Block) -> bool:
    return block.problem.size <= _MOST_WORKED_BY_HAND


def _always(block: Block) -> bool:
    return True


def _of_class_logits(block: Block) -> bool:
    return block.scores.kind == "logits" and not block.settings.binary


_FORMULAS: dict[str | float, tuple[Callable[[Block], core.Floats], Callable[[Block], bool]]] = {
    "softmax-twice": (_softmax_twice, lambda block: not block.settings.binary),
    "sigmoid-twice": (
        lambda block: loss_if(block, *_after_a_sigmoid(block)),
        lambda block: block.settings.binary,
    ),
    "probabilities": (_minus_probabilities, _always),
    "values": (lambda block: loss_if(block, block.scores.stored), _of_class_logits),
    "unsmoothed": (_unsmoothed, _always),
    "uniform-targets": (_uniform_targets, _always),
    "sigmoids": (_sigmoids, _of_class_logits),
    "clipped-then-scaled": (_clipped_then_scaled, _of_class_logits),
    "scaled-then-clipped": (_scaled_then_clipped, _of_class_logits),
    "renormalized": (_renormalized, lambda block: block.scores.kind == "probabilities"),
    "swapped-and-clipped": (
        _swapped(lambda targets: np.log(targets.clip(_KERAS_EPSILON, 1 - _KERAS_EPSILON))),
        _has_two_alike,
    ),
    "swapped-as-logits": (
        _swapped(lambda targets: targets - np.log(np.exp(targets).sum(axis=1, keepdims=True))),
        _has_two_alike,
    ),
    "entropy": (_entropy, lambda block: not block.targets.is_one_class_each),
    "z-squares": (z_squares, lambda block: block.scores.kind == "logits"),
    "focal": (_focal, _always),
    "perplexities": (lambda block: block.targets.masked(np.exp(block.plain_losses)), _always),
    "against no": (_against(0), _of_a_binary_model),
    "against yes": (_against(1), _of_a_binary_model),
    "yeses": (_yeses, _of_a_binary_model),
    "positive-term": (_positive_term, _of_a_binary_model),
    "uniform-ignored": (_uniform_targets_of_the_ignored, lambda b: bool(b.targets.smoothing)),
    **{f"rounded {decimals}": (_rounded(decimals), _of_few_positions) for decimals in DECIMALS},
    "float32": (_in_float32, lambda block: block.needs_only_the_label),
    **{f"cap {cap}": (_capped(cap), _of_class_logits) for cap in SOFT_CAPS},
    **{f"padded {step}": (_zero_padded(step), _of_class_logits) for step in PADDING_STEPS},
    **{f"epsilon {epsilon}": (_with_epsilon(epsilon), _always) for epsilon in EPSILONS},
    **{floor: (_floored(floor), _always) for floor in KNOWN_FLOORS},
}


def _after_a_sigmoid(block: Block) -> tuple[core.Slab, Callable[[core.Floats], core.Floats]]:
    """Return the logits [0, p], and their log-softmax."""
    logits = block.scores.probabilities * [0, 1]
    return core.as_slab(logits, 1), lambda z: z - np.logaddexp(0, logits[:, 1:])


class OtherSums(Metric):
    """In nats, by the formula's name; NaN for one that does not apply, or was left out."""

    def __init__(self, names: Collection[str] | None = None) -> None:
        """Without `names`, take all but the costly ones."""
        self._names = [name for name in _FORMULAS if name not in COSTLY] if names is None else names
        self._sums: dict[str | float, Sum] = defaultdict(Sum)
        self.largest_loss = 0.0

    def __getitem__(self, name: str | float) -> float:
        return float(self._sums[name]) if name in self._sums else math.nan

    def measure(self, block: Block) -> tuple[dict[str | float, float], float]:
        sums = {}
        for name in self._names:
            losses, applies = _FORMULAS[name]
            if applies(block):
                sums[name] = float(losses(block).sum())
        return sums, float(block.exact_plain_losses.max())

    def take_in(self, other: "OtherSums") -> None:
        self._sums.update(other._sums)

    def add(self, part: tuple[dict[str | float, float], float]) -> None:
        for name, total in part[0].items():
            self._sums[name].add(total)
        self.largest_loss = max(self.largest_loss, part[1])
