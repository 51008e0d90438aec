"""Predictions that were sorted by their score, and so no longer pair with their labels in order."""

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import replaced, whole
from sce_cli.arrays.scratch import is_piped
from sce_cli.asking.conventions import base_rate_loss
from sce_cli.asking.sample import NOT_SCORED, labels_in, looking_at
from sce_cli.base.questions import Question
from sce_cli.engine.block import Block
from sce_cli.maths import core
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import IN_ORDER, UNKEYED

_ROWS, _STRETCHES = 32, 32  # that are looked at
_MOST_CLASSES = 1000
_FEWEST_LEVELS = 12  # so many values are in order once in 240 million tries
_NOISE = 1e-12  # of a probability


def ask_if_only_the_scores_are_sorted(problem: Problem) -> None:
    """Ask if the rows are sorted by a probability, and fit the labels worse than a constant does.

    A model beats the constant if its labels were sorted with it, and cannot if they were not.
    """
    if not _has_unkeyed_rows(problem):
        return
    boxes = _stretches(problem)
    for side in filter(None, (problem, problem.other)):
        with looking_at(problem) as plan, np.errstate(all="ignore"):
            probabilities = _probabilities_if_sorted(side, plan, boxes)
            if probabilities is None:
                continue
            labels = np.concatenate([labels_in(problem, plan, box).ravel() for box in boxes])
            if _are_worse_than_a_constant(probabilities, labels):
                raise Question(
                    f"The rows of {side.source} are sorted by their score, and fit the labels "
                    "worse than a constant does. If the labels were not sorted with them, save "
                    "both in one table, or give both a column of ids.",
                    [IN_ORDER],
                )


def _has_unkeyed_rows(problem: Problem) -> bool:
    """A data set's first file speaks for the rest, which the same script wrote."""
    if problem.file or problem.labels is None or UNKEYED not in problem.inputs.reading:
        return False
    layout = problem.layout
    return _FEWEST_LEVELS <= problem.size == layout.positions[0] and layout.classes <= _MOST_CLASSES


def _stretches(problem: Problem) -> list[Box]:
    """Return rows from all over the file, or from the start of a pipe."""
    has_a_pipe = any(is_piped(side.logits) for side in (problem, problem.other) if side)
    step = _ROWS if has_a_pipe else max(_ROWS, problem.size // _STRETCHES)
    return [
        replaced(whole(problem.layout.positions), 0, slice(start, min(start + _ROWS, problem.size)))
        for start in range(0, problem.size, step)[:_STRETCHES]
    ]


def _probabilities_if_sorted(side: Problem, plan: Plan, boxes: list[Box]) -> core.Floats | None:
    """Return the rows if one class's probability, or the highest, only rises or only falls."""
    rows = np.zeros((0, side.layout.classes))
    for box in boxes:
        rows = np.concatenate([rows, Block(side, plan, box).scores.probabilities])
        steps = np.diff(np.column_stack([rows, rows.max(axis=1)]), axis=0)
        rises, falls = (steps > _NOISE).sum(axis=0), (steps < -_NOISE).sum(axis=0)
        is_in_order = (rises == 0) | (falls == 0)
        if not is_in_order.any():
            return None
    return rows if (1 + rises + falls)[is_in_order].max() >= _FEWEST_LEVELS else None


def _are_worse_than_a_constant(probabilities: core.Floats, labels: core.Ints) -> bool:
    rows = np.flatnonzero(labels != NOT_SCORED)
    if len(np.unique(labels[rows])) < 2:
        return False
    loss = -np.log(probabilities[rows, labels[rows]]).mean()
    return bool(loss > base_rate_loss(labels[rows], probabilities.shape[1]))
