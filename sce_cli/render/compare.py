"""The text of `sce compare`."""

import math

from sce_cli.diagnose.compare import Comparison
from sce_cli.render import facts
from sce_cli.render.lists import Lists
from sce_cli.render.page import Page, is_a_table, percent

_MOST_DECADES = 7


def show(page: Page, report: Comparison) -> None:
    facts.verdict(page, report.verdict, "bold green" if report.within_rounding else "bold")
    for finding in report.findings:
        facts.finding(page, finding, is_the_answer=True)
    if report.counts.scored:
        _against_the_labels(page, report)
        _figures(page, report)
    page.line()
    facts.state(page, report.problem, report.counts, divides=False)
    if not report.counts.scored:
        return
    if report.kl_max:
        _histogram(page, report)
    if report.kl_max or report.breakdown.asked:
        Lists(page, report.breakdown, report.problem, report.counts).show()


def _figures(page: Page, report: Comparison) -> None:
    """Show the table of divergences, agreement and differences."""

    def with_error(value: float, error: float) -> str:
        return page.number(value) + (f" ± {error:.2g}" if math.isfinite(error) else "")

    rows = [
        ["KL, mean", with_error(report.kl, report.kl_error)],
        ["KL, median", f"{report.kl_median:.3g}"],
        ["KL, 99th percentile", f"{report.kl_p99:.3g}"],
        ["KL, largest", page.number(report.kl_max)],
        ["Same top class", percent(report.agreement, 2)],
        ["Largest difference of probabilities", page.number(report.max_probability_difference)],
    ]
    if not math.isnan(report.max_logit_difference):
        rows.append(
            ["Largest difference of stored values", page.number(report.max_logit_difference)]
        )
    page.table(["B against A", ""], [row for row in rows if row[1] != "-"], left=(0, 1))


def _against_the_labels(page: Page, report: Comparison) -> None:
    if report.loss_a is None or report.loss_b is None:
        return
    title = "Log loss" if is_a_table(report.problem) else "Loss"
    rows = [[title, page.number(report.loss_a), page.number(report.loss_b)]]
    if report.problem.settings.has_classes:
        shares = (percent(share or 0.0, 2) for share in (report.accuracy_a, report.accuracy_b))
        rows.append(["Accuracy", *shares])
        rows.append(["Right where the other is wrong", f"{report.broken:,}", f"{report.fixed:,}"])
    page.table(["Against the labels", "A", "B"], rows)


def _histogram(page: Page, report: Comparison) -> None:
    finite = [int(decade) for decade in report.decades if math.isfinite(decade)]
    counts: dict[str, int] = {}
    if finite:
        lowest = max(min(finite), max(finite) - _MOST_DECADES + 1)
        if below := sum(count for decade, count in report.decades.items() if decade < lowest):
            counts[f"under 1e{lowest}"] = below
        for decade in range(lowest, max(finite) + 1):
            counts[f"1e{decade} to 1e{decade + 1}"] = report.decades.get(decade, 0)
    if math.inf in report.decades:
        counts["inf"] = report.decades[math.inf]
    rows = [[title, f"{count:,}"] for title, count in counts.items()]
    page.bar_table(
        ["KL in nats", "positions"],
        rows,
        [count / max(counts.values()) for count in counts.values()],
    )
