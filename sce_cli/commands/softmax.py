from typing import Any

from sce_cli.commands.options import Option, command, steps
from sce_cli.problem.roles import LOGITS

FORMATS = ("table", "json", "csv", "npy")
_LOG = Option("--log", is_flag=True, help="Give log-probabilities.")


@command("softmax", "LOGITS", "Probabilities from logits.", FORMATS, _LOG, steps())
def softmax(log: bool, **given: Any) -> None:
    """The probabilities that LOGITS give to each class; with --binary, their sigmoid.

    \b
    Examples:
      sce softmax 3.2,1.3,0.2 --steps
      sce softmax 3.2,1.3,0.2 --temperature 2 --digits 3
      sce softmax logits.npy --axis -1 --log -o log_probabilities.npy
    """
    from sce_cli.commands.request import Request
    from sce_cli.metrics import values

    request = Request(given, FORMATS, (LOGITS,))
    with request.destination() as destination:
        result = values.softmax(request.problem("unused"), log=log)
        if request.form == "table":
            from sce_cli.render.values import show_softmax

            with request.page(destination) as page:
                show_softmax(page, values.preview(result, steps=request.wants_steps()), log)
        else:
            from sce_cli.export.arrays import write_values

            write_values(result, request.form, destination)
