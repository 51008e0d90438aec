from typing import TYPE_CHECKING

from sce_cli.base.errors import InputError
from sce_cli.commands.options import Option, command

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json",)


@command(
    "doctor",
    "[LOGITS [LABELS]]",
    "What is wrong with the inputs, or with your number.",
    FORMATS,
    Option(
        "--reported", metavar="X", help="The loss as your code printed it; - reads standard input."
    ),
)
def doctor(request: "Request") -> object:
    """Look for the usual mistakes in LOGITS and LABELS, and explain a reported loss.

    Exits with 1 if there is a problem, or if the reported loss is not the loss as given.

    \b
    Examples:
      sce doctor logits.npy labels.npy
      sce doctor logits.npy labels.npy --reported 1.97086
      sce doctor batch.npz --like torch --reported 'tensor(1.3449)'
      sce doctor --reported 87.3365
    """
    from sce_cli.diagnose.doctor import diagnose, recognise
    from sce_cli.diagnose.doctor.reported import Reported
    from sce_cli.problem.batches import settings_of

    given = request.given
    reported = None if given["reported"] is None else Reported.of(request.number_text("reported"))
    if given["inputs"]:
        return diagnose(request.dataset(), reported)
    if not reported:
        raise InputError("Give logits and labels to examine, or a number with --reported X.")
    return recognise(reported, settings_of(request.options).nats_per_unit)
