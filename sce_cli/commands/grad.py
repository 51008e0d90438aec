from typing import TYPE_CHECKING

from sce_cli.base.errors import InputError
from sce_cli.commands.options import command, steps

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy")


@command("grad", "LOGITS [LABELS]", "The gradient of the loss by the logits.", FORMATS, steps())
def grad(request: "Request") -> object:
    """The gradient of `sce loss` with respect to LOGITS, under the same options.

    With --against, exits with 1 unless that is the gradient.

    \b
    Examples:
      sce grad 3.2,1.3,0.2 0 --steps
      sce grad batch.npz --like torch --against my_gradient.npy
      sce grad logits.npy labels.npy --like caffe -o gradient.npy
    """
    from sce_cli.metrics import values

    if request.options.against is not None:
        from sce_cli.diagnose.gradient import judge

        if request.form in ("csv", "npy") or request.wants_steps():
            raise InputError(
                "--against gives a verdict, as a table, Markdown or JSON, without --steps."
            )
        return judge(request.single(one_pass=False))
    return request.shown(values.gradient(request.single()))
