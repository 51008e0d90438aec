"""The results in the logits' shape, `softmax` and `grad`, which are too large to hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Box, Shape
from sce_cli.arrays.boxes import extents, index_of, replaced, without
from sce_cli.base.errors import InputError
from sce_cli.engine.block import Block
from sce_cli.engine.walk import evaluate, walk
from sce_cli.maths import core
from sce_cli.metrics import class_slabs, working
from sce_cli.metrics.checks import Checks, warn_of
from sce_cli.metrics.loss import could_be_shown_whole
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

Blocks = Iterator[tuple[Box, core.Floats]]

PREVIEWED_POSITIONS = 64
EXTREMES = 10


@dataclass(frozen=True)
class Values:
    """`blocks` are computed as they are taken, once. Under --binary, only class 1 is in them."""

    problem: Problem
    plan: Plan  # with the layout of the result
    blocks: Blocks
    counts: Divisor | None
    steps: Callable[[], working.Working]
    are_logs: bool = False
    with_ids: bool = False  # of the rows, in CSV
    with_predicted: bool = False  # the top class, in CSV
    in_c_order: Iterator[core.Floats] | None = None  # a quicker way to the same values


def softmax(dataset: Dataset, *, log: bool = False) -> Values:
    problem = dataset.first

    def rows(block: Block) -> core.Floats:
        return block.scores.log_probabilities if log else block.scores.probabilities

    values = Values(
        problem, *_streamed(dataset, rows), None, lambda: working.of_softmax(problem, log), log
    )
    if log or not class_slabs.is_quicker(problem):
        return values
    return replace(values, in_c_order=class_slabs.probabilities(problem))


def require_logits(problem: Problem) -> None:
    if problem.settings.kind != "logits":
        raise InputError(
            f"The gradient is by the logits, but the values are taken as {problem.settings.kind}. "
            "Give the logits, with --from logits."
        )


def gradient_scales(counts: Divisor) -> tuple[float, float]:
    """Return the factors on the sum of the losses, and on the sum of the z-loss's squares."""
    amount = counts.settings.options.z_loss
    return counts.apply(1.0), counts.apply_to_z(amount) if amount else 0.0


def gradient(dataset: Dataset) -> Values:
    require_logits(problem := dataset.first)
    counts = Divisor()
    evaluate([problem], [counts], labels_only=True)  # the first block needs the divisor
    warn_of(counts.finding())
    scales = gradient_scales(counts)
    plan, blocks = _streamed(dataset, lambda block: block.gradient(*scales))
    values = Values(problem, plan, blocks, counts, lambda: working.of_gradient(problem, *scales))
    if not class_slabs.is_quicker(problem):
        return values
    return replace(values, in_c_order=class_slabs.gradient(problem, scales[0]))


def _streamed(dataset: Dataset, rows: Callable[[Block], core.Floats]) -> tuple[Plan, Blocks]:
    problem = dataset.first
    plan, binary = Plan.of(problem.layout, problem.logits), problem.settings.binary

    def work(block: Block) -> tuple[Box, core.Floats]:
        if binary:
            return (*block.box, slice(0, 1)), block.boxed(rows(block)[:, 1])[..., None]
        return problem.with_classes(block.box), np.ascontiguousarray(block.boxed_rows(rows(block)))

    def blocks() -> Blocks:
        checks = Checks(dataset, by_losses=False)
        yield from walk(problem, checks.metrics, work)
        checks.conclude()

    if binary:
        plan = Plan(replace(plan.layout, shape=(*plan.layout.positions, 1)))
    return plan, blocks()


def padded(values: Values) -> Values:
    """Return the values in the logits' own shape, with nothing for classes past --vocab-size."""
    layout = values.plan.layout
    if not layout.padding:
        return values
    stored, fill = layout.classes + layout.padding, -np.inf if values.are_logs else 0.0
    widths = replaced(((0, 0),) * len(layout.shape), layout.axis, (0, layout.padding))
    blocks = (
        (replaced(box, layout.axis, slice(0, stored)), np.pad(part, widths, constant_values=fill))
        for box, part in values.blocks
    )
    whole = replace(layout, shape=replaced(layout.shape, layout.axis, stored), padding=0)
    names = values.problem.class_names
    names = names and (*names, *map(str, range(layout.classes, stored)))
    problem = replace(values.problem, layout=whole, class_names=names)
    return replace(values, problem=problem, plan=values.plan._replace(layout=whole), blocks=blocks)


def gathered(values: Values) -> core.Floats:
    values = padded(values)
    result = np.empty(values.plan.layout.shape)
    for box, part in values.blocks:
        result[box] = part
    return result.reshape(values.plan.layout.user_shape)


class Entry(NamedTuple):
    position: Shape
    class_index: int
    value: float


class Preview(NamedTuple):
    """What a screen can show."""

    problem: Problem
    counts: Divisor | None
    steps: working.Working | None
    fits_whole: bool
    positions: list[Shape]  # the first few
    rows: core.Floats
    extremes: list[Entry]  # the values largest in size
    are_logs: bool


def preview(values: Values, *, steps: bool) -> Preview:
    """Return what a screen can show.

    Takes every block, so that a fault anywhere is still an error.
    """
    layout, first, found = values.plan.layout, None, list[Entry]()
    axis, binary = layout.axis, values.problem.settings.binary
    for box, part in values.blocks:
        if first is None:
            rows = np.moveaxis(part, axis, -1).reshape(-1, layout.classes)[:PREVIEWED_POSITIONS]
            indices = np.unravel_index(range(len(rows)), without(extents(box), axis))
            first = [tuple(index) for index in np.transpose(indices).tolist()], rows
        if values.counts:  # a gradient
            bar = abs(found[-1].value) if len(found) == EXTREMES else 0.0
            for flat in largest(np.abs(part).ravel(), EXTREMES, bar):
                index = index_of(box, flat)
                found.append(
                    Entry(without(index, axis), index[axis] + binary, float(part.flat[flat]))
                )
            found = sorted(found, key=lambda entry: -abs(entry.value))[:EXTREMES]
    assert first is not None
    worked = values.steps() if steps else None
    return Preview(
        values.problem,
        values.counts,
        worked,
        could_be_shown_whole(values.problem),
        *first,
        found,
        values.are_logs,
    )


def largest(values: core.Floats, count: int, above: float = -np.inf) -> list[int]:
    """Return the indices of the largest values, largest first; a tie goes to the first."""
    rest, found = values.copy(), list[int]()
    while len(found) < count and rest[index := int(rest.argmax())] > above:
        found.append(index)
        rest[index] = -np.inf
    return found
