"""Any report as strict JSON, and its list as JSON, CSV, npy or a PNG."""

from typing import Any

from sce_cli.export import lists, png
from sce_cli.export.destination import Destination
from sce_cli.export.text import strict_json


def write(report: Any, form: str, to: Destination) -> None:
    breakdown: Any = getattr(report, "breakdown", None)
    if form == "png":
        png.write(breakdown, to)
    elif form == "npy":
        lists.write_npy(breakdown, to)
    elif form == "csv":
        lists.write_csv(breakdown, report.problem.class_names, to)
    elif breakdown and breakdown.asked:
        to.write(strict_json(report)[:-1])
        lists.write_json_keys(breakdown, report.problem.class_names, to)
        to.write("}\n")
    else:
        to.write(strict_json(report) + "\n")
