"""A small input whole: a value for every class at every position."""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from sce_cli.problem.problem import Problem
from sce_cli.render.page import Cell, Page, class_name, place, position_word, shortened

MOST_LINES = 40


def sample_columns(problem: Problem, count: int) -> Iterator[tuple[int | None, list[Cell], range]]:
    """Yield each sample's number, header and rows, for the first `count` positions.

    Samples of one position share a table, whose number is None.
    """
    layout, each = problem.layout, prod(problem.layout.sample_shape)
    if each == 1:
        yield None, [position_word(problem).capitalize(), *map(str, range(count))], range(count)
        return
    titles = [
        place(index)
        for index, _ in zip(np.ndindex(layout.sample_shape), range(count), strict=False)
    ]
    for sample, start in enumerate(range(0, count, each)):
        yield sample, [f"Sample {sample}", *titles], range(start, min(start + each, count))


def show(
    page: Page,
    problem: Problem,
    cells: Sequence[Sequence[Cell]],
    losses: Sequence[Cell] = (),
    after_sample: Callable[[int], None] | None = None,
    ids: Sequence[str] = (),
) -> bool:
    """Show `cells`, positions × classes, if they fit a screen. Return whether they did."""
    classes = range(problem.layout.classes)[-len(cells[0]) :]  # --binary may give class 1 alone
    titles = [class_name(problem, index, "class") for index in classes]
    if losses:
        titles, cells = (
            [*titles, "loss"],
            [[*row, loss] for row, loss in zip(cells, losses, strict=True)],
        )
    if problem.size == problem.layout.samples:
        header, rows = (
            [position_word(problem).capitalize(), *titles],
            [[shortened(ids[i], 24) if ids else str(i), *row] for i, row in enumerate(cells)],
        )
        if page.fits(header, rows) and len(rows) <= MOST_LINES:
            page.table(header, rows)
            return True

    tables = [
        (sample, top, [[title, *(cells[row][c] for row in span)] for c, title in enumerate(titles)])
        for sample, top, span in sample_columns(problem, problem.size)
    ]
    if (
        sum(len(page.column_groups(top, body)) * (len(body) + 4) for _, top, body in tables)
        > MOST_LINES
    ):
        return False
    for sample, top, body in tables:
        page.wide_table(top, body, ruled_before=[len(classes)])
        if sample is not None and after_sample:
            after_sample(sample)
    return True
