"""The softmax of logits whose classes lie far apart in their file, as in N×C×T.

Collecting each position's classes would take many short reads. So the file is read in long runs,
a slab of classes at a time, and the slabs' largest logits and sums are merged.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import boxes, extents, replaced, whole
from sce_cli.arrays.threads import ordered_map
from sce_cli.base import sizes
from sce_cli.base.notices import progress
from sce_cli.engine.scores import slab_of
from sce_cli.engine.targets import Targets
from sce_cli.maths import core, kernel
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

MOST_POSITIONS = 2**20  # their summary takes 32 MB
_SLAB_CLASSES = 256
_MOST_SLABS = 512  # whose parts are held until they are merged


class Summary(NamedTuple):
    """All that a loss needs of each position: the fields of `core.Softmax`, and one logit."""

    top: core.Ints
    peak: core.Floats
    rest: core.Floats
    label_logit: core.Floats

    def within(self, box: Box, plan: Plan) -> "Summary":
        """Return the positions of one block, flat and in the order of the walk."""
        return Summary(*(field[box].ravel(plan.order) for field in self))  # type: ignore[arg-type]


def can_be_summarized(problem: Problem) -> bool:
    return has_a_plain_loss(problem) and problem.size <= MOST_POSITIONS


def has_a_plain_loss(problem: Problem) -> bool:
    """Return whether the loss needs only the stored logits, and class indices."""
    options = problem.settings.options
    return (
        problem.settings.kind == "logits"
        and options.temperature == 1
        and not (options.soft_cap or options.label_smoothing or options.z_loss)
        and not (problem.layout.soft or problem.settings.binary or problem.other)
    )


def summarize(problem: Problem, plan: Plan) -> Summary:
    """Read all the logits once, and return their summary in the shape of the positions."""
    shape = problem.layout.positions
    summary = Summary(np.empty(shape, np.intp), np.empty(shape), np.empty(shape), np.empty(shape))
    done = 0
    for box in plan.boxes(steps=plan.steps(max(1, sizes.current().block_values // _SLAB_CLASSES))):
        part = _summary_of_box(problem, plan, box)
        for field, values in zip(summary, part, strict=True):
            field[box] = values.reshape(extents(box), order=plan.order)
        done += len(part.top)
        progress("Reading", done, problem.size)
    return summary


def _summary_of_box(problem: Problem, plan: Plan, box: Box) -> Summary:
    labels, axis = Targets(problem, plan, box).labels, problem.layout.axis
    label_logits = np.empty(len(labels))

    def softmax_of(classes: slice) -> core.Softmax:
        values = problem.logits[replaced(problem.with_classes(box), axis, classes)]
        slab = slab_of(values, axis, plan)
        here = np.flatnonzero((labels >= classes.start) & (labels < classes.stop))
        outer, inner = np.divmod(here, slab.shape[2])
        label_logits[here] = slab[outer, labels[here] - classes.start, inner]
        top, peak, rest = kernel.softmax(slab)
        if peak.min() == -np.inf or np.isnan(rest.max()):  # masked classes add nothing
            rest[slab.max(axis=1).ravel() == -np.inf] = 0.0
        return core.Softmax(top + classes.start, peak, rest)

    parts = list(ordered_map(softmax_of, _slabs(problem.layout.classes, len(labels))))
    return Summary(*_merged(parts), label_logits)


def _slabs(classes: int, positions: int) -> Iterator[slice]:
    width = max(sizes.current().block_values // positions, -(-classes // _MOST_SLABS))
    return (part for (part,) in boxes(whole((classes,)), (width,)))


@np.errstate(all="ignore")
def _merged(parts: list[core.Softmax]) -> core.Softmax:
    """Return the softmax over all the parts' classes. Each sum is scaled once, so none drifts."""
    tops, peaks, rests = (np.stack(field, axis=1) for field in zip(*parts, strict=True))
    among_parts, scales = kernel.exponentials(core.as_slab(peaks, 1))
    rests *= scales
    top = tops[np.arange(len(tops)), among_parts.top]
    return core.Softmax(top, among_parts.peak, among_parts.rest + rests.sum(axis=1))
