"""The text of `sce check`."""

from rich.text import Text

from sce_cli.base.words import counted, printable
from sce_cli.diagnose.check import Check
from sce_cli.diagnose.check.probes import PROBES
from sce_cli.render.page import Cell, Page


def show(page: Page, report: Check) -> None:
    """Show each probe's verdict, and then each failure with its input and its fix."""
    page.say(f"Called with {report.arrays} arrays of {report.dtype}", style="dim")
    rows = [_row(probe.code, report) for probe in PROBES]
    page.table(["Probe", "Verdict", "Largest error"], rows, left=(0, 1))
    for failure in report.findings:
        page.line()
        page.say(failure.code, style="bold red")
        page.say(printable(failure.message), indent="  ")
        for title, text in failure.lines(report.dtype):
            page.say(text, indent=f"    {title + ':':<10}")
        page.say(failure.fix, indent="  Fix: ")
    page.line()
    if report.is_clear:
        page.conclude(f"Passed {counted(len(report.passed), 'probe')}.", style="bold green")
    else:
        page.conclude(f"Failed {counted(len(report.findings), 'probe')}.", style="bold red")


def _row(code: str, report: Check) -> list[Cell]:
    if code in report.skipped:
        return [code, Text(f"not run: {report.skipped[code]}", "dim"), ""]
    verdict = Text("pass", "green") if code in report.passed else Text("FAIL", "bold red")
    return [code, verdict, f"{report.errors[code]:.1e}" if code in report.errors else ""]
