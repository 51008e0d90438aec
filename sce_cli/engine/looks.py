"""Looking at the first blocks, or at some labels, apart from the pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf, prod

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import extents
from sce_cli.arrays.pipes import peeking
from sce_cli.engine.block import Block
from sce_cli.engine.targets import BadLabel, Targets, explain_labels
from sce_cli.maths import core
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

NOT_SCORED = -1


@contextmanager
def peeking_at(problem: Problem) -> Iterator[None]:
    """Let pipes keep what is read, and explain any label that is no class."""
    try:
        with peeking():
            yield
    except BadLabel:
        raise explain_labels(problem, Plan.of(problem.layout, problem.logits)) from None


def first_blocks(problem: Problem, most_values: float = inf) -> Iterator[Block]:
    """Yield the blocks in which some position is scored, until they hold so many values."""
    plan = Plan.of(problem.layout, problem.logits)
    for number, box in enumerate(plan.boxes()):
        if most_values <= 0:
            return
        if (block := Block(problem, plan, box, number=number)).targets.count:
            most_values -= prod(extents(box)) * problem.layout.classes
            yield block


def labels_in(problem: Problem, plan: Plan, box: Box) -> core.Ints:
    """Return each position's class, or NOT_SCORED, in the shape of the box."""
    targets = Targets(problem, plan, box)
    labels = np.where(targets.scored, targets.labels, NOT_SCORED)
    return labels.reshape(extents(box), order=plan.order)
