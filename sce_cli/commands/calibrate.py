from typing import Any

from sce_cli.commands.options import Option, command, gates, quiet

FORMATS = ("table", "json", "png")


@command(
    "calibrate",
    "LOGITS [LABELS]",
    "Whether 90% means 90%, and the temperature that mends it.",
    FORMATS,
    Option("--bins", type=int, default=15, metavar="N", help="Bins of confidence; default 15."),
    *gates(),
    quiet("the temperature"),
)
def calibrate(bins: int, **given: Any) -> None:
    """Whether the confidence of LOGITS is earned, and the temperature that minimises their loss.

    \b
    Examples:
      sce calibrate logits.npy labels.npy
      sce calibrate predictions.csv --from probabilities --max ece=0.05
      sce calibrate validation.npz -q -o diagram.png
    """
    from sce_cli.commands.request import Request
    from sce_cli.diagnose.calibrate import Calibration, calibrate

    request = Request(given, FORMATS)
    request.read_gates(Calibration)
    with request.destination() as destination:
        report = calibrate(request.dataset("needed"), bins)
        if request.form == "table":
            from sce_cli.render.calibrate import show

            with request.page(destination) as page:
                show(page, report)
        elif request.form == "png":
            from sce_cli.export.diagram import draw

            draw(report, destination)
        elif request.form == "json":
            from sce_cli.export.reports import write

            write(report, "json", destination)
        request.print_bare(repr(report.temperature), destination)
    request.check_gates(report)
