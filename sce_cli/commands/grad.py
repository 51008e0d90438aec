from typing import Any

from sce_cli.commands.options import command, steps

FORMATS = ("table", "json", "csv", "npy")


@command("grad", "LOGITS [LABELS]", "The gradient of the loss by the logits.", FORMATS, steps())
def grad(**given: Any) -> None:
    """The gradient of `sce loss` with respect to LOGITS, under the same options.

    \b
    Examples:
      sce grad 3.2,1.3,0.2 0 --steps
      sce grad logits.npy labels.npy --like caffe -o gradient.npy
    """
    from sce_cli.commands.request import Request
    from sce_cli.metrics import values

    request = Request(given, FORMATS)
    with request.destination() as destination:
        result = values.gradient(request.single("needed"))
        if request.form == "table":
            from sce_cli.render.values import show_gradient

            with request.page(destination) as page:
                show_gradient(page, values.preview(result, steps=request.wants_steps()))
        else:
            from sce_cli.export.arrays import write_values

            write_values(result, request.form, destination)
