"""A small input whole: a value for every class at every position."""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from sce_cli.problem.job import Job
from sce_cli.render.page import Cell, Page, class_name, place

MOST_POSITIONS = 64
MOST_CLASSES = 30
MOST_LINES = 40


def could_fit(job: Job) -> bool:
    return job.size <= MOST_POSITIONS and job.layout.classes <= MOST_CLASSES


def sample_columns(job: Job, count: int) -> Iterator[tuple[int | None, list[Cell], range]]:
    """For the first `count` positions: a sample's number, its header and its rows in the block.

    Samples of one position share a table, whose number is None.
    """
    layout, each = job.layout, prod(job.layout.sample_shape)
    if each == 1:
        yield None, ["Sample", *map(str, range(count))], range(count)
        return
    titles = [
        place(index)
        for index, _ in zip(np.ndindex(layout.sample_shape), range(count), strict=False)
    ]
    for sample, start in enumerate(range(0, count, each)):
        yield sample, [f"Sample {sample}", *titles], range(start, min(start + each, count))


def show(
    page: Page,
    job: Job,
    cells: Sequence[Sequence[Cell]],
    losses: Sequence[Cell] = (),
    after_sample: Callable[[int], None] | None = None,
) -> bool:
    """`cells` is positions × classes. Shows nothing, and says so, if it would not fit a screen."""
    titles = [class_name(job, index, "class") for index in range(job.layout.classes)]
    if losses:
        titles, cells = (
            [*titles, "loss"],
            [[*row, loss] for row, loss in zip(cells, losses, strict=True)],
        )
    if job.size == job.layout.samples:
        header, rows = ["Sample", *titles], [[str(index), *row] for index, row in enumerate(cells)]
        if page.fits(header, rows) and len(rows) <= MOST_LINES:
            page.table(header, rows)
            return True

    tables = [
        (sample, top, [[title, *(cells[row][c] for row in span)] for c, title in enumerate(titles)])
        for sample, top, span in sample_columns(job, job.size)
    ]
    if (
        sum(len(page.column_groups(top, body)) * (len(body) + 4) for _, top, body in tables)
        > MOST_LINES
    ):
        return False
    for sample, top, body in tables:
        page.wide_table(top, body, ruled_before=[job.layout.classes])
        if sample is not None and after_sample:
            after_sample(sample)
    return True
