"""The seam: walk the blocks of many problems on threads, in bounded memory and a fixed order."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any, TypeVar

from sce_cli.arrays import Array, Box
from sce_cli.arrays.boxes import extents, whole
from sce_cli.arrays.scratch import is_piped, is_scattered
from sce_cli.arrays.threads import USUAL_THREADS, ordered_map
from sce_cli.arrays.window import Window
from sce_cli.base import sizes
from sce_cli.base.notices import note, progress
from sce_cli.engine.block import Block
from sce_cli.engine.summary import can_be_summarized, has_a_plain_loss, summarize
from sce_cli.engine.targets import BadLabel, explain_labels
from sce_cli.maths import kernel
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

Result = TypeVar("Result")

LONG_RUN = 4000  # values per read; with fewer, threads mostly wait for the interpreter lock
_BESIDE_THE_LOGITS = ("labels", "sample_weights", "keep", "groups")


class Metric:
    """A statistic whose parts merge, across threads and across files.

    No metric changes a block, so their order does not matter.
    """

    def begin(self, problem: Problem, /) -> None:
        """Prepare for a file's blocks."""

    def measure(self, block: Block, /) -> Any:
        """Return one block's part. Runs on any thread."""
        raise NotImplementedError

    def add(self, part: Any, /) -> None:
        """Merge a part in. Runs on one thread, in the order of the blocks."""
        raise NotImplementedError


def evaluate(
    problems: Iterable[Problem],
    metrics: Iterable[Metric | None],
    *,
    labels_only: bool = False,
    by_summary: bool = False,
    is_light: bool = False,
) -> None:
    """Take all the metrics in one pass. `walk` explains the options."""
    wanted = [metric for metric in metrics if metric]
    for problem in problems:
        for _ in walk(
            problem,
            wanted,
            lambda block: None,
            labels_only=labels_only,
            by_summary=by_summary,
            is_light=is_light,
        ):
            pass


def first_block(problem: Problem, most_positions: int) -> Block:
    """Return the first positions in C order, for showing whole."""
    plan = Plan(problem.layout)
    return Block(problem, plan, next(plan.boxes(steps=plan.steps(most_positions))))


def walk(
    problem: Problem,
    metrics: Sequence[Metric],
    work: Callable[[Block], Result],
    *,
    labels_only: bool = False,
    by_summary: bool = False,
    is_light: bool = False,
) -> Iterator[Result]:
    """Take the metrics, and yield `work` of each block.

    `labels_only` leaves the logits unread. `by_summary` is for work that seldom needs more of
    them than a `Summary` holds; it changes only the speed. `is_light` work takes nothing but the
    loss, which needs so little memory that it may use every core.
    """
    if kernel.was_rejected:
        note(
            "kernel-unsafe",
            "The C extension failed its check of known values, so NumPy does the work, which is "
            "exact but slower. Reinstall sce without CFLAGS.",
        )
    plan = Plan.of(problem.layout, problem.logits)
    names = _BESIDE_THE_LOGITS if labels_only else ("logits", *_BESIDE_THE_LOGITS)

    numbers = itertools.count()

    def blocks(region: Box) -> Iterator[Block]:
        part = _windowed(problem, plan, names, region)
        if problem.other and not labels_only:
            part = replace(part, other=_windowed(problem.other, plan, ("logits",), region))
        for box in plan.boxes(region):
            block = Block(part, plan, box, summary, next(numbers))
            block.unwindowed = problem
            # A pipe is read here, as the tasks are drawn, which keeps the reads in order.
            if is_piped(problem.logits) and not labels_only:
                _ = block.scores.stored
            if problem.other and is_piped(problem.other.logits):
                _ = block.other.scores.stored
            yield block

    def run(block: Block) -> tuple[int, list[Any], Result]:
        result = work(block)
        return prod(extents(block.box)), [metric.measure(block) for metric in metrics], result

    for metric in metrics:
        metric.begin(problem)
    regions, done = _regions(problem, plan, names), 0
    threads = _threads(plan, regions, is_light=is_light and has_a_plain_loss(problem))
    try:
        summary = summarize(problem, plan) if by_summary and gains_by_summary(problem) else None
        for region in regions:
            for count, parts, result in ordered_map(run, blocks(region), threads):
                for metric, part in zip(metrics, parts, strict=True):
                    metric.add(part)
                done += count
                progress("Computing", done, problem.size)
                yield result
    except BadLabel:
        raise explain_labels(problem, plan) from None


def gains_by_summary(problem: Problem) -> bool:
    """Return whether a summary can serve, and even a window would be filled by short reads."""
    plan = Plan.of(problem.layout, problem.logits)
    if plan.is_one_block or not can_be_summarized(problem):
        return False
    region = problem.with_classes(_regions(problem, plan, ("logits",))[0])
    return is_scattered(problem.logits, extents(region), LONG_RUN)


def _threads(plan: Plan, regions: list[Box], *, is_light: bool) -> int:
    """Return how many may work. Light work holds a block only as it is stored."""
    if plan.is_one_block:
        return 1
    if len(regions) > 1:  # the window takes the other threads' share of memory
        return 2
    if plan.layout.classes < 8:  # a block has many positions, and metrics keep arrays of those
        return 4
    most = sizes.current().threads if is_light else USUAL_THREADS
    return max(1, min(most, most * sizes.current().block_values // plan.layout.classes))


def _windowed(problem: Problem, plan: Plan, names: Sequence[str], region: Box) -> Problem:
    own_plan = plan._replace(layout=problem.layout)
    windows: dict[str, Any] = {
        name: Window(array, box, own_plan.walked_axes(with_classes=box != region))
        for name, array, box in _scattered(problem, plan, names, region)
    }
    return replace(problem, **windows) if windows else problem


def _scattered(
    problem: Problem, plan: Plan, names: Sequence[str], region: Box
) -> Iterator[tuple[str, Array, Box]]:
    """Yield the arrays whose blocks lie scattered in their file, and the region's box in each."""
    if not plan.is_one_block:
        for name in names:
            if (array := getattr(problem, name)) is not None:
                block, box = whole(plan.steps()), region
                if len(array.shape) > len(region):
                    block, box = problem.with_classes(block), problem.with_classes(box)
                if is_scattered(array, extents(block), LONG_RUN):
                    yield name, array, box


def _regions(problem: Problem, plan: Plan, names: Sequence[str]) -> list[Box]:
    """Return stretches of positions over which the scattered arrays fit in memory."""
    everything, room = whole(problem.layout.positions), sizes.current().window_bytes
    scattered = [*_scattered(problem, plan, names, everything)]
    if problem.other and "logits" in names:
        scattered += _scattered(problem.other, plan, ("logits",), everything)
    size = sum(prod(extents(box)) * array.dtype.itemsize for _, array, box in scattered)
    if size <= room:
        return [everything]
    return list(plan.boxes(steps=plan.steps(max(1, room * problem.size // size))))
