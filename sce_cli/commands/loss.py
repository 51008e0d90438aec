from typing import Any

import click

from sce_cli.base.messages import InputError
from sce_cli.commands.options import THE_NUMBER, Command, output, shared
from sce_cli.maths.conventions import PER

FORMATS = ("table", "json", "csv", "npy")


@click.command(cls=Command, short_help="Probabilities, per-sample losses and the batch mean.")
@shared("logits", "labels?")
@click.option("--steps", is_flag=True, help="Show the working.")
@click.option("--per", type=click.Choice(PER), help="Which losses to list.")
@shared(*THE_NUMBER, "quiet")
@output(*FORMATS)
def loss(steps: bool, per: str | None, **options: Any) -> None:
    """The cross-entropy of LOGITS against LABELS: class indices, or one-hot or soft targets.

    LABELS may be left out if the first file holds them too.

    \b
    Examples:
      sce loss 3.2,1.3,0.2 0 --steps
      sce loss logits.npy labels.npy --like torch -q
      sce loss logits.npy mask.png --ignore-label 255 -o map.png
      sce loss batch.safetensors --shift --ignore-label -100
      sce loss predictions.csv --from probabilities --per class
    """
    from sce_cli.commands.request import Request
    from sce_cli.metrics import evaluate

    request = Request(options, *FORMATS, "png")
    if steps and request.form != "table":
        raise InputError("--steps shows tables, so it contradicts -q and the other formats.")
    if per and request.form == "bare":
        raise InputError("-q prints one number, so it contradicts --per. Try -f csv.")
    if per not in (None, "position") and request.form == "png":
        raise InputError(f"A PNG shows the loss of each position, so it contradicts --per {per}.")

    with request.destination() as destination:
        job = request.job("needed", one_pass=not steps)
        if request.form == "bare":
            result = evaluate.loss(job)
        elif request.form == "table":
            from sce_cli.render.loss import LossTables

            with request.page(destination) as page:
                tables = LossTables(page, job, per, steps)
                tables.show(result := evaluate.loss(job, *tables.tallies()))
        else:
            from sce_cli.export.loss import LossExport

            export = LossExport(job, request.form, per)
            export.write(result := evaluate.loss(job, *export.tallies()), destination)
        request.print_bare(repr(result.value), destination)
