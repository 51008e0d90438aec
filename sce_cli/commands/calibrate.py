from typing import TYPE_CHECKING

from sce_cli.commands.options import Option, command, gates, quiet

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "png", "svg", "pdf")


@command(
    "calibrate",
    "LOGITS [LABELS]",
    "Whether 90% means 90%, and the temperature that mends it.",
    FORMATS,
    Option("--bins", type=int, default=15, metavar="N", help="Bins of confidence; default 15."),
    Option(
        "--class", "class_", metavar="NAME", help="Bin this class's probability, not the top one's."
    ),
    Option("--apply", type=float, metavar="T", help="Judge this temperature, and fit none."),
    *gates(),
    quiet("the temperature"),
)
def calibrate(request: "Request") -> object:
    """Whether the confidence of LOGITS is earned, and the temperature that minimises their loss.

    \b
    Examples:
      sce calibrate logits.npy labels.npy
      sce calibrate predictions.csv --max ece=0.05
      sce calibrate validation.npz -q -o diagram.svg
      sce calibrate test.npz --apply 1.7 --class cat
    """
    from sce_cli.diagnose.calibrate import Calibration, calibrate

    request.read_gates(Calibration)
    return calibrate(request.dataset(), *(request.given[n] for n in ("bins", "class_", "apply")))
