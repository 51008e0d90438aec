from typing import TYPE_CHECKING

from sce_cli.commands.options import Option, command, steps

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy")
_LOG = Option("--log", is_flag=True, help="Give log-probabilities.")


@command("softmax", "LOGITS", "Probabilities from logits.", FORMATS, _LOG, steps())
def softmax(request: "Request") -> object:
    """The probabilities that LOGITS give to each class; with --binary, their sigmoid.

    \b
    Examples:
      sce softmax 3.2,1.3,0.2 --steps
      sce softmax 3.2,1.3,0.2 --temperature 2 --digits 3
      sce softmax logits.npy --axis -1 --log -o log_probabilities.npy
    """
    from sce_cli.metrics import values

    return request.shown(values.softmax(request.single("unused").first, log=request.given["log"]))
