"""`softmax` and `grad` of an N×C×T file, front to back, a slab of classes at a time.

A first pass finds each position's largest logit and sum. After that no value needs its neighbours.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import boxes, tile, whole, without
from sce_cli.arrays.scratch import is_fortran
from sce_cli.arrays.threads import ordered_map
from sce_cli.base import sizes
from sce_cli.base.notices import progress
from sce_cli.engine.block import Block
from sce_cli.engine.walk import gains_by_summary, walk
from sce_cli.maths import core, kernel
from sce_cli.metrics.checks import Check
from sce_cli.problem.problem import Problem


class _Recipe(NamedTuple):
    """A position's values are factor × exp(logit - peak), but `at_label` at its label, if any."""

    peak: core.Floats
    factor: core.Floats
    label: core.Ints
    at_label: core.Floats


def is_quicker(problem: Problem) -> bool:
    return gains_by_summary(problem) and not (is_fortran(problem.logits) or problem.layout.padding)


def probabilities(problem: Problem) -> Iterator[core.Floats]:
    def recipe(block: Block) -> _Recipe:
        top, peak, rest = block.scores.softmax
        return _Recipe(peak, 1 / (1 + rest), np.full_like(top, -1), np.zeros_like(peak))

    return _slabs(problem, recipe)


def gradient(problem: Problem, scale: float) -> Iterator[core.Floats]:
    def recipe(block: Block) -> _Recipe:
        assert block.summary
        peak, masked = block.summary.peak, block.targets.masked
        factor, at_label = block.gradient_parts(scale, kernel.exp(block.summary.label_logit - peak))
        return _Recipe(peak, masked(factor), block.targets.labels, masked(at_label) + 0.0)

    return _slabs(problem, recipe)


def _slabs(problem: Problem, recipe_of: Callable[[Block], _Recipe]) -> Iterator[core.Floats]:
    """Find each position's recipe in one pass, and yield the values in a second."""
    layout = problem.layout
    parts = walk(problem, [Check(by_losses=False)], recipe_of, by_summary=True)
    fields: list[NDArray[Any]] = [
        np.concatenate(field).reshape(layout.positions) for field in zip(*parts, strict=True)
    ]

    def values_in(box: Box) -> core.Floats:
        positions, classes = without(box, layout.axis), box[layout.axis]
        recipe = _Recipe(*(np.expand_dims(field[positions], layout.axis) for field in fields))
        values = kernel.exp(problem.logits[box] - recipe.peak)
        values *= recipe.factor
        if not recipe.factor.all():  # a position that is not scored may hold NaN
            np.copyto(values, 0.0, where=recipe.factor == 0)
        here = np.nonzero((recipe.label >= classes.start) & (recipe.label < classes.stop))
        cells = (*here[: layout.axis], recipe.label[here] - classes.start, *here[layout.axis + 1 :])
        values[cells] = recipe.at_label[here]
        return values

    slabs = list(boxes(whole(layout.shape), tile(layout.shape, sizes.current().block_values)))
    for done, values in enumerate(ordered_map(values_in, slabs), 1):
        progress("Writing", done, len(slabs))
        yield values
