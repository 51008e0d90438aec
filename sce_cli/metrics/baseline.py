"""The loss of the best constant prediction, which a model has to beat."""

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.sums import share
from sce_cli.problem.problem import Problem


class Baseline(Metric):
    """Adds up the scored targets. Each label of a multi-label model has its own base rate."""

    def __init__(self) -> None:
        self._totals, self._scored = np.zeros((0, 0)), 0

    def begin(self, problem: Problem) -> None:
        shape = problem.layout.label_count or 1, problem.layout.classes
        if not self._totals.size:
            self._totals = np.zeros(shape)
        elif self._totals.shape != shape:  # sequences of several lengths, not labels
            self._totals = self._totals.sum(axis=0, keepdims=True)

    def measure(self, block: Block) -> tuple[core.Ints, core.Floats, int]:
        """Return the cells of the totals that this block adds to, and what it adds."""
        targets, (rows, classes) = block.targets, self._totals.shape
        offsets = targets.only_scored(block.label_indices()) * classes if rows > 1 else 0
        if targets.soft is None:
            cells, amounts = targets.only_scored(targets.labels) + offsets, None
        else:
            soft = targets.only_scored(targets.soft)
            every = np.reshape(offsets, (-1, 1)) + np.arange(classes)
            cells, amounts = np.broadcast_to(every, soft.shape).ravel(), soft.ravel()
        if amounts is None and len(cells) < classes:  # a few tokens of a large vocabulary
            return cells, np.ones(len(cells)), targets.count
        sums = np.bincount(cells, amounts).astype(np.float64)
        return np.arange(len(sums)), sums, targets.count

    def add(self, part: tuple[core.Ints, core.Floats, int]) -> None:
        np.add.at(self._totals.reshape(-1), part[0], part[1])
        self._scored += part[2]

    @property
    def nats(self) -> float:
        """Return the entropy of the mean target."""
        logs = np.log(
            core.renormalized(self._totals), where=self._totals > 0, out=np.zeros_like(self._totals)
        )
        return share(float(core.cross_entropy(logs, self._totals).sum()), self._scored)
