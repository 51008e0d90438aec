from typing import Any

import click

from sce_cli.commands.options import THE_NUMBER, Command, output, shared

FORMATS = ("table", "json", "csv", "npy")


@click.command(cls=Command, short_help="The gradient of the loss by the logits.")
@shared("logits", "labels?", *THE_NUMBER)
@output(*FORMATS)
def grad(**options: Any) -> None:
    """The gradient of `sce loss` with respect to LOGITS, under the same options.

    \b
    Examples:
      sce grad 3.2,1.3,0.2 0
      sce grad logits.npy labels.npy --like caffe -o gradient.npy
    """
    from sce_cli.commands.request import Request
    from sce_cli.metrics import evaluate

    request = Request(options, *FORMATS)
    with request.destination() as destination:
        divisor = evaluate.find_divisor(job := request.job("needed", one_pass=True))
        blocks = evaluate.gradient(divisor)
        if request.form == "table":
            from sce_cli.metrics.preview import preview
            from sce_cli.render.values import show_gradient

            with request.page(destination) as page:
                show_gradient(page, divisor, preview(job, blocks, extremes=True))
        else:
            from sce_cli.export.arrays import write_values

            write_values(job, blocks, request.form, destination)
