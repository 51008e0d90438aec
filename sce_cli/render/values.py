"""The tables of `sce softmax` and `sce grad`."""

import numpy as np
from rich.text import Text

from sce_cli.base.messages import counted
from sce_cli.metrics.breakdown import largest
from sce_cli.metrics.preview import Preview
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.job import Job
from sce_cli.render import facts, grid
from sce_cli.render.page import Cell, Page, class_name, place, position_word

TOP_CLASSES = 10
FIRST_POSITIONS = 10
_FOR_ALL = "For all: -f csv, or -o FILE.npy"


def show_softmax(page: Page, job: Job, preview: Preview, log: bool) -> None:
    facts.state(page, job)
    title = "log-probability" if log else "probability"
    if job.size == 1:
        _one_prediction(page, job, preview.rows[0], title, log)
    elif not (
        grid.could_fit(job)
        and grid.show(page, job, [[page.number(value) for value in row] for row in preview.rows])
    ):
        _top_classes(page, job, preview, "ln p" if log else "p")


def _one_prediction(page: Page, job: Job, values: np.ndarray, title: str, log: bool) -> None:
    is_long = len(values) > grid.MOST_CLASSES
    shown = largest(values, TOP_CLASSES) if is_long else list(range(len(values)))
    chances = np.exp(np.minimum(values[shown], 0)) if log else values[shown]
    rows = [[class_name(job, index), page.number(values[index])] for index in shown]
    page.bar_table(["Class", title], rows, chances.tolist())
    if is_long:
        page.say(
            f"These are the top {len(shown)} of {len(values):,} classes, with {chances.sum():.1%} "
            f"of the probability. {_FOR_ALL}",
            style="dim",
        )


def _top_classes(page: Page, job: Job, preview: Preview, title: str) -> None:
    rows = []
    for position, values in zip(preview.positions[:FIRST_POSITIONS], preview.rows, strict=False):
        rows.append([place(position)])
        for index in np.argsort(-values, kind="stable")[:3]:
            rows[-1] += [class_name(job, index), page.number(values[index])]
    header = [position_word(job).capitalize(), "first", title, "second", title, "third", title]
    count = len(rows[0])
    while count > 3 and not page.fits(header[:count], (row[:count] for row in rows)):
        count -= 2
    page.table(header[:count], (row[:count] for row in rows))
    page.say(
        f"These are the top classes of {len(rows)} of {counted(job.size, position_word(job))}. "
        + _FOR_ALL,
        style="dim",
    )


def show_gradient(page: Page, divisor: Divisor, preview: Preview) -> None:
    job = divisor.job
    facts.state(page, job, divisor)

    def pushed(slope: float) -> Cell:
        arrow, style = ("↑", "green") if slope < 0 else ("↓", "red") if slope > 0 else ("·", "dim")
        return Text.assemble(page.number(slope), " ", (arrow, style))

    if not (
        grid.could_fit(job) and grid.show(page, job, [[*map(pushed, row)] for row in preview.rows])
    ):
        rows = [
            [place(one.position), class_name(job, one.class_index), pushed(one.value)]
            for one in preview.extremes
        ]
        page.table([position_word(job).capitalize(), "class", "gradient"], rows)
        values = counted(job.size * job.layout.classes, "value")
        page.say(
            f"These are the {len(rows)} largest of {values} that are not 0. {_FOR_ALL}", style="dim"
        )
    page.line()
    page.say("Training moves a logit against its gradient: ↑ is pushed up, ↓ down.", style="dim")
