from typing import Any

import click

from sce_cli.commands.options import READING, Command, output, shared

FORMATS = ("table", "json", "csv", "npy")


@click.command(cls=Command, short_help="Probabilities from logits.")
@shared("logits")
@click.option("--log", is_flag=True, help="Give log-probabilities.")
@shared(*READING)
@output(*FORMATS)
def softmax(log: bool, **options: Any) -> None:
    """The probabilities that LOGITS give to each class.

    \b
    Examples:
      sce softmax 3.2,1.3,0.2
      sce softmax 3.2,1.3,0.2 --temperature 2 --digits 3
      sce softmax logits.npy --axis -1 --log -o log_probabilities.npy
    """
    from sce_cli.commands.request import Request
    from sce_cli.metrics import evaluate

    request = Request(options, *FORMATS)
    with request.destination() as destination:
        job = request.job("unused", one_pass=True)
        blocks = evaluate.softmax(job, log=log)
        if request.form == "table":
            from sce_cli.metrics.preview import preview
            from sce_cli.render.values import show_softmax

            with request.page(destination) as page:
                show_softmax(page, job, preview(job, blocks), log)
        else:
            from sce_cli.export.arrays import write_values

            write_values(job, blocks, request.form, destination)
