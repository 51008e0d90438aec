import shlex
from typing import Any

import click

from sce_cli.base.messages import InputError
from sce_cli.commands.options import THE_NUMBER, Command, output, shared

FORMATS = ("table", "json")


@click.command(cls=Command, short_help="What is wrong with the inputs, or with your number.")
@shared("logits?", "labels?")
@click.option(
    "--reported", metavar="X", help="The loss that your code gave; - reads it from standard input."
)
@shared(*THE_NUMBER)
@output(*FORMATS)
def doctor(**options: Any) -> None:
    """Look for the usual mistakes in LOGITS and LABELS, and explain a reported loss.

    Exits with 1 if there is a problem, or if the reported loss is not the loss as given.

    \b
    Examples:
      sce doctor logits.npy labels.npy
      sce doctor logits.npy labels.npy --reported 1.97086
      sce doctor --reported 87.3365
    """
    from sce_cli.commands.request import Request
    from sce_cli.diagnose.doctor import diagnose, recognise
    from sce_cli.diagnose.doctor.reported import parse

    request = Request(options, *FORMATS)
    reported = None if options["reported"] is None else parse(request.number_text("reported"))
    with request.destination() as destination:
        if options["logits"] is not None:
            diagnosis = diagnose(request.job("optional", one_pass=False), reported)
        elif reported:
            diagnosis = recognise(reported, request.settings().nats_per_unit)
        else:
            raise InputError("Give logits and labels to examine, or a number with --reported X.")

        if request.form == "table":
            from sce_cli.render.doctor import show

            with request.page(destination) as page:
                show(page, diagnosis, _loss_command(options))
        else:
            from sce_cli.export.reports import write_diagnosis

            write_diagnosis(diagnosis, _loss_command(options), destination)
    if not diagnosis.is_clear:
        raise SystemExit(1)


def _loss_command(options: dict[str, Any]) -> str:
    """`sce loss` with the same inputs and options, for a repair to add to."""
    words = ["sce", "loss", *(options[name] for name in ("logits", "labels") if options[name])]
    for name in THE_NUMBER:
        flag, value = "--" + name.rstrip("_").replace("_", "-"), options[name]
        if isinstance(value, bool):
            words += [flag] if value else ["--no-header"] if name == "header" else []
        elif name == "ignore_label":
            words += [word for label in value for word in (flag, str(label))]
        elif value is not None:
            words += [flag, ",".join(map(str, value)) if name == "shape" else str(value)]
    return shlex.join(words)
