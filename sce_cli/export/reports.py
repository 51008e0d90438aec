"""Any report for a program: as strict JSON, its list as CSV or npy, or its picture."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sce_cli.export import arrays, lists, png
from sce_cli.export.destination import Destination
from sce_cli.export.text import cell_of, strict_json
from sce_cli.metrics.values import Values, padded

if TYPE_CHECKING:
    from sce_cli.diagnose.rank import Ranking


def write(report: Any, form: str, to: Destination) -> None:
    """Write any report in a format that is meant for files or programs."""
    breakdown: Any = getattr(report, "breakdown", None)
    if isinstance(report, Values):
        arrays.write_values(padded(report), form, to)
    elif form in ("csv", "npy") and not breakdown:
        _write_ranking(report, form, to)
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


def _write_ranking(report: "Ranking", form: str, to: Destination) -> None:
    if form == "npy":
        arrays.write_npy((len(report.losses),), iter([np.array(report.losses)]), to)
        return
    to.write("model,loss,difference,difference_error,within_noise\n")
    figures = (report.losses, report.differences, report.difference_errors, report.within_noise)
    for name, *numbers in zip(report.models, *figures, strict=True):
        to.write(",".join([cell_of(name), *map(repr, numbers)]) + "\n")
