"""Any report for a program: as strict JSON, its list as CSV or npy, or its picture."""

from typing import Any

from sce_cli.export import arrays, lists, png
from sce_cli.export.destination import Destination
from sce_cli.export.text import strict_json
from sce_cli.metrics.values import Values, padded


def write(report: Any, form: str, to: Destination) -> None:
    """Write any report in a format that is meant for files or programs."""
    breakdown: Any = getattr(report, "breakdown", None)
    if isinstance(report, Values):
        arrays.write_values(padded(report), form, to)
    elif form in ("png", "svg", "pdf") and not breakdown:
        from sce_cli.export.diagram import draw

        draw(report, form, to)
    elif form == "png":
        png.write(breakdown, to)
    elif form == "npy":
        lists.write_npy(breakdown, to)
    elif form == "csv":
        lists.write_csv(breakdown, report.problem, to)
    elif breakdown and breakdown.asked:
        to.write(strict_json(report)[:-1])
        lists.write_json_keys(breakdown, report.problem, to)
        to.write("}\n")
    else:
        to.write(strict_json(report) + "\n")
