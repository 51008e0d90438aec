"""The text of `sce calibrate`."""

import math

from rich.text import Text

from sce_cli.diagnose.calibrate import Calibration
from sce_cli.metrics.reliability import Bin
from sce_cli.render import facts
from sce_cli.render.page import Cell, Page, percent


def show(page: Page, report: Calibration) -> None:
    """Show the verdict, the reliability diagram, and the figures before and after the fit."""
    facts.verdict(page, report.verdict)
    page.line()
    facts.state(page, report.problem, report.counts, divides=False)
    if not report.counts.scored:
        return
    _diagram(page, report)
    has_fit = not math.isnan(report.temperature)
    rows = [
        ["", "as given", f"at temperature {report.temperature:.4g}"],
        ["Loss", page.number(report.loss), page.number(report.loss_after)],
        ["ECE", page.number(report.ece), page.number(report.ece_after)],
        ["Mean confidence", percent(report.confidence), percent(report.confidence_after)],
        ["Accuracy", percent(report.accuracy), percent(report.accuracy)],
        [
            "Brier score, both classes" if report.classes == 2 else "Brier score",
            page.number(report.brier),
            "",
        ],
    ]
    header, *body = (row[: 3 if has_fit else 2] for row in rows)
    page.wide_table(header, body)
    if has_fit and report.is_fitted:
        page.line()
        page.say("To apply the fit: ", (f"--temperature {report.temperature:.9g}", "bold cyan"))
        page.say(
            "It was fitted and judged on the same rows, which flatters it a little. Check it "
            f"on others with --apply {report.temperature:.4g}.",
            style="dim",
        )


def _diagram(page: Page, report: Calibration) -> None:
    """Show each bin's confidence against its accuracy, drawn if there is room."""
    header = ["Confidence", "count", "mean", "accuracy"]
    if report.class_name:
        header = ["Probability", "count", "mean", "is label"]
    first = next(index for index, each in enumerate(report.bins) if each.count)
    bins, decimals = report.bins[first:], int(len(report.bins) > 50)
    rows: list[list[Cell]] = [
        [
            f"{100 * each.low:.{decimals}f}-{100 * each.high:.{decimals}f}%",
            f"{each.count:,}",
            percent(each.confidence),
            percent(each.accuracy),
        ]
        for each in bins
    ]
    if (room := min(40, page.room_beside(header, rows))) < 8:
        page.wide_table(header, rows)
        return
    rows = [[*row, _bar(each, room)] for row, each in zip(rows, bins, strict=True)]
    page.table([*header, "0%".ljust(room - 4) + "100%"], rows, left=(0, 4))
    page.say(
        ("█", "cyan"), " right, as claimed   ", ("░", "red"), " claimed, but wrong   ",
        ("▒", "green"), " right, beyond the claim",
    )  # fmt: skip


def _bar(each: Bin, room: int) -> Text:
    if not each.count:
        return Text()
    claimed, earned = (round(room * min(1.0, share)) for share in (each.confidence, each.accuracy))
    return Text.assemble(
        ("█" * min(claimed, earned), "cyan"),
        ("░" * (claimed - earned), "red"),
        ("▒" * (earned - claimed), "green"),
    )
