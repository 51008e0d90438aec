"""The tables of `sce softmax`."""

import numpy as np

from sce_cli.base.words import counted
from sce_cli.metrics.loss import MOST_CLASSES_WHOLE
from sce_cli.metrics.values import Preview, largest
from sce_cli.problem.problem import Problem
from sce_cli.render import facts, grid, steps
from sce_cli.render.page import Page, class_name, place, position_word

TOP_CLASSES = 10
FIRST_POSITIONS = 10
FOR_ALL = "For all: -f csv, or -o FILE.npy"


def show(page: Page, preview: Preview) -> None:
    problem, log = preview.problem, preview.are_logs
    facts.state(page, problem)
    title = "log-probability" if log else "probability"
    if preview.steps:
        steps.show(page, problem, preview.steps)
    elif problem.size == 1 and not problem.settings.binary:
        _one_prediction(page, problem, preview.rows[0], title, log)
    elif not (
        preview.fits_whole
        and grid.show(
            page, problem, [[page.number(value) for value in row] for row in preview.rows]
        )
    ):
        _top_classes(page, problem, preview, "ln p" if log else "p")


def _one_prediction(
    page: Page, problem: Problem, values: np.ndarray, title: str, log: bool
) -> None:
    is_long = len(values) > MOST_CLASSES_WHOLE
    shown = largest(values, TOP_CLASSES) if is_long else list(range(len(values)))
    chances = np.exp(np.minimum(values[shown], 0)) if log else values[shown]
    rows = [[class_name(problem, index), page.number(values[index])] for index in shown]
    page.bar_table(["Class", title], rows, chances.tolist())
    if is_long:
        page.say(
            f"These are the top {len(shown)} of {len(values):,} classes, with {chances.sum():.1%} "
            f"of the probability. {FOR_ALL}",
            style="dim",
        )


def _top_classes(page: Page, problem: Problem, preview: Preview, title: str) -> None:
    """Show the likeliest classes of the first positions, as many as fit."""
    rows = []
    for position, values in zip(preview.positions[:FIRST_POSITIONS], preview.rows, strict=False):
        rows.append([place(position)])
        for index in np.argsort(-values, kind="stable")[:3]:
            rows[-1] += [
                class_name(problem, index + problem.settings.binary),
                page.number(values[index]),
            ]
    header = [position_word(problem).capitalize(), "first", title, "second", title, "third", title]
    header[1] = "class" if problem.settings.binary else header[1]
    count = len(rows[0])
    while count > 3 and not page.fits(header[:count], (row[:count] for row in rows)):
        count -= 2
    page.table(header[:count], (row[:count] for row in rows))
    page.say(
        f"These are the top classes of {len(rows)} of "
        f"{counted(problem.size, position_word(problem))}. " + FOR_ALL,
        style="dim",
    )
