from typing import Any

from sce_cli.base.errors import InputError
from sce_cli.commands.options import Option, command

FORMATS = ("table", "json")


@command(
    "doctor",
    "[LOGITS [LABELS]]",
    "What is wrong with the inputs, or with your number.",
    FORMATS,
    Option(
        "--reported", metavar="X", help="The loss as your code printed it; - reads standard input."
    ),
)
def doctor(**given: Any) -> None:
    """Look for the usual mistakes in LOGITS and LABELS, and explain a reported loss.

    Exits with 1 if there is a problem, or if the reported loss is not the loss as given.

    \b
    Examples:
      sce doctor logits.npy labels.npy
      sce doctor logits.npy labels.npy --reported 1.97086
      sce doctor batch.npz --like torch --reported 'tensor(1.3449)'
      sce doctor --reported 87.3365
    """
    from sce_cli.commands.request import Request
    from sce_cli.diagnose.doctor import diagnose, recognise
    from sce_cli.diagnose.doctor.reported import Reported
    from sce_cli.inputs.datasets import settings_of

    request = Request(given, FORMATS, needed=0)
    reported = None if given["reported"] is None else Reported.of(request.number_text("reported"))
    with request.destination() as destination:
        if given["inputs"]:
            report = diagnose(request.dataset("optional"), reported)
        elif reported:
            report = recognise(reported, settings_of(request.options).nats_per_unit)
        else:
            raise InputError("Give logits and labels to examine, or a number with --reported X.")

        if request.form == "table":
            from sce_cli.render.doctor import show

            with request.page(destination) as page:
                show(page, report)
        else:
            from sce_cli.export.reports import write

            write(report, "json", destination)
    if not report.is_clear:
        raise SystemExit(1)
