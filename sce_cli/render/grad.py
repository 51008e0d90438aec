"""The tables of `sce grad`."""

from typing import TYPE_CHECKING

from rich.text import Text

from sce_cli.base.words import counted
from sce_cli.metrics.values import Preview
from sce_cli.render import facts, grid, steps
from sce_cli.render.page import Cell, Page, class_name, place, position_word
from sce_cli.render.softmax import FOR_ALL

if TYPE_CHECKING:
    from sce_cli.diagnose.gradient import GradientVerdict


def show(page: Page, report: "Preview | GradientVerdict") -> None:
    if isinstance(report, Preview):
        _gradient(page, report)
        return
    facts.state(page, report.problem, report.counts)
    page.line()
    page.say(report.verdict, style="bold green" if report.is_clear else "bold red")
    error, largest = report.relative_error, report.max_difference
    page.say(f"Relative error {error:.3g}, largest difference {largest:.3g}.")
    if not report.is_clear:
        for match in report.matches:
            page.line()
            page.say(match.code, style="bold yellow")
            page.say(match.explanation, indent="  ")


def _gradient(page: Page, preview: Preview) -> None:
    """Show the working, or a small gradient whole, or else its largest entries."""
    problem = preview.problem
    facts.state(page, problem, preview.counts)

    def pushed(slope: float) -> Cell:
        arrow, style = "·", "dim"
        if slope < 0:
            arrow, style = "↑", "green"
        elif slope > 0:
            arrow, style = "↓", "red"
        return Text.assemble(page.number(slope), " ", (arrow, style))

    if preview.steps:
        steps.show(page, problem, preview.steps)
        page.say(
            "The factor is 1 over the divisor, times any weights, over any temperature.",
            style="dim",
        )
        return
    if not (
        preview.fits_whole
        and grid.show(page, problem, [[*map(pushed, row)] for row in preview.rows])
    ):
        rows = [
            [place(one.position), class_name(problem, one.class_index), pushed(one.value)]
            for one in preview.extremes
        ]
        page.table([position_word(problem).capitalize(), "class", "gradient"], rows)
        values = counted(problem.size * preview.rows.shape[1], "value")
        page.say(
            f"These are the {len(rows)} largest of {values} that are not 0. {FOR_ALL}", style="dim"
        )
    page.line()
    page.say("Training moves a logit against its gradient: ↑ is pushed up, ↓ down.", style="dim")
