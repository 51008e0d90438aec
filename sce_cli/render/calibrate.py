"""The text of `sce calibrate`."""

import math

from rich.text import Text

from sce_cli.base.words import listed
from sce_cli.diagnose.calibrate import Calibration
from sce_cli.metrics.reliability import Bin
from sce_cli.render import facts
from sce_cli.render.page import Cell, Page, class_name, is_a_table, percent, shortened


def show(page: Page, report: Calibration) -> None:
    """Show the verdict, the figures before and after the fit, and the reliability diagram."""
    facts.verdict(page, report.verdict)
    if report.counts.scored:
        _figures(page, report)
        _diagram(page, report)
    page.line()
    facts.state(page, report.problem, report.counts, divides=False)


def _figures(page: Page, report: Calibration) -> None:
    has_fit = not math.isnan(report.temperature)
    with_the_bias = "" if report.bias is None else ", with the bias"
    rows = [
        ["", "as given", f"at temperature {report.temperature:.4g}{with_the_bias}"],
        [
            "Log loss" if is_a_table(report.problem) else "Loss",
            page.number(report.loss),
            page.number(report.loss_after),
        ],
        ["ECE", page.number(report.ece), page.number(report.ece_after)],
        ["Mean confidence", percent(report.confidence), percent(report.confidence_after)],
        ["Accuracy", percent(report.accuracy), percent(report.accuracy_after)],
        [
            "Brier score, both classes" if report.classes == 2 else "Brier score",
            page.number(report.brier),
            "",
        ],
    ]
    header, *body = (row[: 3 if has_fit else 2] for row in rows)
    page.wide_table(header, body)
    if has_fit and report.bias is not None:
        page.line()
        page.say(f"Bias: {_bias_in_words(report, report.bias)}")
        page.say("To apply the fit to other rows, add ", ("--rewrite FILE", "bold cyan"))
    elif has_fit and report.is_fitted:
        page.line()
        option = f"--temperature {report.temperature:.9g}"
        page.say("To apply the fit, add ", ("--rewrite FILE", "bold cyan"), ".")
        page.say("In other commands: ", (option, "bold cyan"))
        page.say(
            "It was fitted and judged on the same rows, which flatters it a little. Check it "
            f"on others with --apply {report.temperature:.4g}.",
            style="dim",
        )


def _bias_in_words(report: Calibration, bias: float | tuple[float, ...]) -> str:
    if isinstance(bias, float):
        return f"{bias:+.4g} on the logit of yes"
    return listed(f"{class_name(report.problem, c, 'class')} {b:+.4g}" for c, b in enumerate(bias))


def _diagram(page: Page, report: Calibration) -> None:
    """Show each bin's confidence against its accuracy, drawn if there is room."""
    header, bins = ["Confidence", "count", "mean", "accuracy", "95% range"], report.drawn[0]
    legend = (" right, as claimed   ", " claimed, but wrong   ", " right, beyond the claim")
    if report.drawn_class:
        header = [
            f"p of {shortened(report.drawn_class, 12)}",
            "count",
            "mean",
            "is so",
            "95% range",
        ]
        legend = (" as predicted   ", " rarer than predicted   ", " more common")
    else:
        bins = bins[next(index for index, each in enumerate(bins) if each.count) :]
    decimals = 1 if len(report.bins) > 50 else 0
    rows: list[list[Cell]] = [
        [
            f"{100 * each.low:.{decimals}f}-{100 * each.high:.{decimals}f}%",
            f"{each.count:,}",
            percent(each.confidence),
            percent(each.accuracy),
            "-".join(f"{100 * end:.0f}" for end in each.interval()) + "%" if each.count else "-",
        ]
        for each in bins
    ]
    if (room := min(40, page.room_beside(header, rows))) < 8:
        page.wide_table(header, rows)
        return
    rows = [[*row, _bar(each, room)] for row, each in zip(rows, bins, strict=True)]
    page.table([*header, "0%".ljust(room - 4) + "100%"], rows, left=(0, 5))
    page.say(("█", "cyan"), legend[0], ("░", "red"), legend[1], ("▒", "green"), legend[2])


def _bar(each: Bin, room: int) -> Text:
    if not each.count:
        return Text()
    claimed, earned = (round(room * min(1.0, share)) for share in (each.confidence, each.accuracy))
    return Text.assemble(
        ("█" * min(claimed, earned), "cyan"),
        ("░" * (claimed - earned), "red"),
        ("▒" * (earned - claimed), "green"),
    )
