from typing import TYPE_CHECKING

from sce_cli.base.errors import InputError
from sce_cli.commands.options import Option, command, gates, input_option, quiet

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "png", "svg", "pdf", "csv", "npy")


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
    Option("--bias", is_flag=True, help="Fit a bias for each class too, as Platt scaling does."),
    input_option("--rewrite", "Give the calibrated probabilities of these scores."),
    *gates(),
    quiet("the temperature"),
)
def calibrate(request: "Request") -> object:
    """Whether the confidence of LOGITS is earned, and the temperature that minimises their loss.

    \b
    Examples:
      sce calibrate logits.npy labels.npy
      sce calibrate validation.csv --bias --rewrite test.csv -o calibrated.csv
      sce calibrate predictions.csv --max ece=0.05
      sce calibrate validation.npz -q -o diagram.svg
      sce calibrate test.npz --apply 1.7 --class cat
    """
    from sce_cli.diagnose.calibrate import Calibration, calibrate

    given, has_gates = request.given, request.read_gates(Calibration)
    if request.rewritten and (has_gates or request.form in ("png", "svg", "pdf")):
        raise InputError("--rewrite gives probabilities, so it contradicts gates and diagrams.")
    if not request.rewritten and request.form in ("csv", "npy"):
        raise InputError(f"calibrate writes {request.form} only for --rewrite. Try -f json.")
    dataset = request.dataset()
    fit = calibrate(
        dataset, given["bins"], given["class_"], given["apply"], with_a_bias=given["bias"]
    )
    if not request.rewritten:
        return fit
    from sce_cli.diagnose.rewrite import rewritten

    return request.shown(rewritten(request.rewritten, dataset, fit))
