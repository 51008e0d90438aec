import os
from typing import TYPE_CHECKING

import click

from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.commands.options import Option, command, quiet

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json",)


@command(
    "sanity",
    "[LOGITS [LABELS]]",
    "The loss to expect before training.",
    FORMATS,
    Option("--classes", type=click.IntRange(min=1), metavar="C", help="The number of classes."),
    Option("--loss", metavar="X", help="The first loss that you saw; - reads standard input."),
    quiet("the verdict, or else ln C,"),
)
def sanity(request: "Request") -> object:
    """The loss of an untrained model, ln C, and a verdict on a first loss or on first LOGITS.

    Exits with 1 unless the verdict is ok.

    \b
    Examples:
      sce sanity --classes 10
      sce sanity --classes 1000 --loss 9.2
      sce sanity first_logits.npy labels.npy
    """
    from sce_cli.diagnose.sanity import of_logits, of_number
    from sce_cli.formats.readers.number import read_number
    from sce_cli.problem.batches import settings_of

    inputs, classes, observed = request.given["inputs"], request.given["classes"], None
    if request.given["loss"] is not None:
        observed = float(read_number(request.number_text("loss"), "--loss"))
    if observed is not None and len(inputs) > 1:
        raise InputError("LOGITS and LABELS give a loss, which contradicts --loss. Give only one.")
    if len(inputs) == 1 and classes is None and _is_a_count(inputs[0]):
        classes = int(inputs[0])  # one logit would be no model
    elif inputs:
        return of_logits(request.single(), classes, observed)
    if classes is None and not request.options.binary:
        raise InputError("Give the number of classes, as in --classes 10, or a file of logits.")
    base = settings_of(request.options).options.base
    if classes == 1:
        stop("one-class", "With one class every loss is 0. A binary model has --classes 2.")
    count = 2 if request.options.binary or classes is None else classes
    return of_number(count, observed, base)


def _is_a_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and int(text) > 1 and not os.path.isfile(text)
