"""The text of `sce rank`."""

import math
from dataclasses import replace

from rich.text import Text

from sce_cli.diagnose.rank import Ranking
from sce_cli.render import facts
from sce_cli.render.page import Cell, Page, is_a_table, shortened

_NAME_WIDTH = 24


def show(page: Page, report: Ranking) -> None:
    facts.verdict(page, report.verdict)
    header = [
        "Model",
        "log loss" if is_a_table(report.problem) else "loss",
        "behind",
        "± error",
        "",
    ]
    rows = [_row(page, report, place) for place in range(len(report.models))]
    if page.fits(header, rows):
        page.table(header, rows, left=(0, 4))
    else:
        page.wide_table(header, rows)
    page.line()
    shared = tuple(each for each in report.problem.reading if each.role not in ("logits", "rows"))
    facts.state(page, replace(report.problem, reading=shared), report.counts)


def _row(page: Page, report: Ranking, place: int) -> list[Cell]:
    name = shortened(report.models[place], _NAME_WIDTH, keep_end=True)
    loss, error = page.number(report.losses[place]), report.difference_errors[place]
    if place == 0:
        return [name, loss, "", "", Text("best", "green")]
    return [
        name,
        loss,
        page.number(report.differences[place]),
        f"{error:.2g}" if math.isfinite(error) else "-",
        Text("within the noise", "green") if report.within_noise[place] else "worse",
    ]
