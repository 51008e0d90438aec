"""Walking a job's blocks on threads, in bounded memory and a fixed order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod
from typing import Any, Protocol, TypeVar

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import BLOCK_VALUES, extents, whole
from sce_cli.arrays.scratch import is_piped, is_scattered
from sce_cli.arrays.threads import MOST_THREADS, ordered_map
from sce_cli.arrays.window import Window
from sce_cli.base.messages import InputError, progress
from sce_cli.engine.block import Block
from sce_cli.engine.targets import BadLabel, label_fault
from sce_cli.problem.job import Job

Result = TypeVar("Result")

WINDOW_BYTES = 64 * 2**20
LONG_RUN = 4000  # values a read; with fewer, threads mostly wait for the interpreter lock


class Tally(Protocol):
    """Something added up over blocks: measured on any thread, added in order on one."""

    def measure(self, block: Block, /) -> Any: ...

    def add(self, measured: Any, /) -> None: ...


def tally(job: Job, *tallies: Tally, labels_only: bool = False) -> None:
    for _ in walk(job, lambda block: None, *tallies, labels_only=labels_only):
        pass


def walk(
    job: Job, work: Callable[[Block], Result], *tallies: Tally, labels_only: bool = False
) -> Iterator[Result]:
    """Take the tallies, and yield `work` of each block. `labels_only` leaves the logits unread."""
    arrays = ("labels", "sample_weights") if labels_only else ("logits", "labels", "sample_weights")
    piped = is_piped(job.logits) and not labels_only

    def blocks(region: Box) -> Iterator[Block]:
        windows: dict[str, Any] = {
            name: Window(getattr(job, name), box, job.walked_axes(with_classes=box != region))
            for name, box in _scattered(job, arrays, region)
        }
        part = replace(job, **windows)
        for box in job.boxes(region):
            # A pipe is read here, as the tasks are drawn, which keeps the reads in order.
            yield Block(part, box, job.logits[job.with_classes(box)] if piped else None)

    def run(block: Block) -> tuple[int, list[Any], Result]:
        return prod(extents(block.box)), [each.measure(block) for each in tallies], work(block)

    regions = _regions(job, arrays)
    threads = max(1, MOST_THREADS * BLOCK_VALUES // max(BLOCK_VALUES, job.layout.classes))
    if len(regions) > 1:  # the window takes the other threads' share of memory
        threads = min(threads, 2)
    done = 0
    try:
        for region in regions:
            for count, measures, result in ordered_map(run, blocks(region), threads):
                for each, measured in zip(tallies, measures, strict=True):
                    each.add(measured)
                done += count
                progress("Computing", done, job.size)
                yield result
    except BadLabel:
        fault = label_fault(job)
        assert fault is not None
        raise InputError(fault[0].text) from None


def _scattered(job: Job, arrays: tuple[str, ...], region: Box) -> Iterator[tuple[str, Box]]:
    """The arrays whose blocks lie scattered over their file, and the region's box in each."""
    for name in arrays:
        if (array := getattr(job, name)) is not None:
            block, box = whole(job.steps()), region
            if len(array.shape) > len(region):
                block, box = job.with_classes(block), job.with_classes(box)
            if is_scattered(array, extents(block), LONG_RUN):
                yield name, box


def _regions(job: Job, arrays: tuple[str, ...]) -> list[Box]:
    """Stretches of positions over which the scattered arrays fit in memory."""
    everything = whole(job.layout.positions)
    size = sum(
        prod(extents(box)) * getattr(job, name).dtype.itemsize
        for name, box in _scattered(job, arrays, everything)
    )
    if size <= WINDOW_BYTES:
        return [everything]
    return list(job.boxes(steps=job.steps(max(1, WINDOW_BYTES * job.size // size))))
