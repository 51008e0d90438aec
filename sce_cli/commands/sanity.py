from typing import Any

import click

from sce_cli.base.messages import InputError, quoted, warn
from sce_cli.commands.options import LABELLING, READING, Command, output, shared

FORMATS = ("table", "json")


@click.command(cls=Command, short_help="The loss to expect before training.")
@shared("logits?", "labels?")
@click.option("--classes", type=click.IntRange(min=1), metavar="C", help="The number of classes.")
@click.option(
    "--loss", metavar="X", help="The first loss that you saw; - reads it from standard input."
)
@shared(*READING, *LABELLING, "quiet")
@output(*FORMATS)
def sanity(classes: int | None, **options: Any) -> None:
    """The loss of an untrained model, ln C, and a verdict on a first loss or on first LOGITS.

    Exits with 1 unless the verdict is ok.

    \b
    Examples:
      sce sanity --classes 10
      sce sanity --classes 1000 --loss 9.2
      sce sanity first_logits.npy labels.npy
    """
    from sce_cli.commands.request import Request
    from sce_cli.diagnose.sanity import of_logits, of_number

    request = Request(options, *FORMATS)
    observed = None if options["loss"] is None else _number(request.number_text("loss"))
    if observed is not None and options["labels"] is not None:
        raise InputError("LOGITS and LABELS give a loss, which contradicts --loss. Give only one.")

    with request.destination() as destination:
        job = None
        if options["logits"] is not None:
            job = request.job("optional", one_pass=True)
            result = of_logits(job, classes, observed)
        elif classes is None:
            raise InputError("Give the number of classes, as in --classes 10, or a file of logits.")
        else:
            if classes == 1:
                warn("With one class every loss is 0. A binary model has two: --classes 2.")
            result = of_number(classes, observed, request.settings().nats_per_unit)

        if request.form == "table":
            from sce_cli.render.sanity import show

            with request.page(destination) as page:
                show(page, result, options["base"] or "e", job)
        elif request.form == "json":
            from sce_cli.export.reports import write_sanity

            write_sanity(result, destination)
        request.print_bare(result.verdict or repr(result.expected), destination)
    if result.verdict not in (None, "ok"):
        raise SystemExit(1)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--loss needs one number, such as 2.3, not {quoted(text)}.") from None
