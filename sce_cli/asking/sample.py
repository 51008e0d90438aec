"""The first scored positions, which are looked at before the pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import extents
from sce_cli.arrays.pipes import peeking
from sce_cli.engine.targets import BadLabel, Targets, explain_labels
from sce_cli.maths import core
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

NOT_SCORED = -1
_MOST_STRETCHES = 256  # that are searched for scored positions


@contextmanager
def looking_at(problem: Problem) -> Iterator[Plan]:
    """Give the plan by which the first positions can be read, from a pipe too."""
    plan = Plan.of(problem.layout, problem.logits)
    try:
        with peeking():
            yield plan
    except BadLabel:
        raise explain_labels(problem, plan) from None


def labels_in(problem: Problem, plan: Plan, box: Box) -> core.Ints:
    """Return each position's class, or NOT_SCORED, in the shape of the box."""
    targets = Targets(problem, plan, box)
    labels = np.where(targets.scored, targets.labels, NOT_SCORED)
    return labels.reshape(extents(box), order=plan.order)


def scored_stretches(problem: Problem, plan: Plan, size: int) -> Iterator[tuple[Box, core.Ints]]:
    """Yield the first boxes of so many positions in which some are scored, with their labels."""
    for box in islice(plan.boxes(steps=plan.steps(size)), _MOST_STRETCHES):
        labels = labels_in(problem, plan, box)
        if labels.max() != NOT_SCORED:
            yield box, labels
