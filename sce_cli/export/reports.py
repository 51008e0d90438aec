"""Any report for a program: as strict JSON, its list as CSV or npy, or its picture."""

from collections.abc import Sequence
from typing import Any

from sce_cli.export import arrays, lists, png
from sce_cli.export.destination import Destination
from sce_cli.export.text import strict_json
from sce_cli.metrics.values import Values
from sce_cli.problem.problem import Problem


def write(report: Any, form: str, to: Destination) -> None:
    breakdown: Any = getattr(report, "breakdown", None)
    if isinstance(report, Values):
        arrays.write_values(report, form, to)
    elif form in ("png", "svg", "pdf") and not breakdown:
        from sce_cli.export.diagram import draw

        draw(report, to)
    elif form == "png":
        png.write(breakdown, to)
    elif form == "npy":
        lists.write_npy(breakdown, to)
    elif form == "csv":
        lists.write_csv(breakdown, _class_names(report.problem), to)
    elif breakdown and breakdown.asked:
        to.write(strict_json(report)[:-1])
        lists.write_json_keys(breakdown, _class_names(report.problem), to)
        to.write("}\n")
    else:
        to.write(strict_json(report) + "\n")


def _class_names(problem: Problem) -> Sequence[str | int]:
    """Under --first-label, a class without a name goes by its label."""
    first = problem.settings.first_label
    return problem.class_names or (range(first, first + problem.layout.classes) if first else ())
