from typing import TYPE_CHECKING

from sce_cli.commands.options import command, steps

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy")


@command("grad", "LOGITS [LABELS]", "The gradient of the loss by the logits.", FORMATS, steps())
def grad(request: "Request") -> object:
    """The gradient of `sce loss` with respect to LOGITS, under the same options.

    \b
    Examples:
      sce grad 3.2,1.3,0.2 0 --steps
      sce grad logits.npy labels.npy --like caffe -o gradient.npy
    """
    from sce_cli.metrics import values

    return request.shown(values.gradient(request.single("needed")))
