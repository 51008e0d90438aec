from dataclasses import replace
from typing import TYPE_CHECKING

from sce_cli.base.errors import InputError
from sce_cli.commands.options import Option, command, quiet, steps

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy")
_DETAILS = Option("--details", is_flag=True, help="In CSV, keep the ids and add the top class.")
_LOG = Option("--log", is_flag=True, help="Give log-probabilities.")


@command(
    "softmax",
    "LOGITS",
    "Probabilities from logits.",
    FORMATS,
    _LOG,
    _DETAILS,
    steps(),
    quiet("the probabilities"),
)
def softmax(request: "Request") -> object:
    """The probabilities that LOGITS give to each class; with --binary, their sigmoid.

    \b
    Examples:
      sce softmax 3.2 1.3 0.2 --steps
      sce softmax 3.2,1.3,0.2 --temperature 2 --digits 3
      sce softmax logits.npy --axis -1 --log -o log_probabilities.npy
    """
    from sce_cli.metrics import values

    if (details := request.given["details"]) and request.form != "csv":
        raise InputError("--details adds columns to CSV. Add -f csv, or -o FILE.csv.")
    result = values.softmax(request.single(), log=request.given["log"])
    return request.shown(replace(result, with_ids=details, with_predicted=details))
