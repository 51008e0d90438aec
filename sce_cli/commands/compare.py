from typing import TYPE_CHECKING

import click

from sce_cli.commands.options import Option, command, gates, lists, quiet

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy", "png")
_MEASURE = Option(
    "--measure",
    type=click.Choice(["kl", "loss"]),
    default="kl",
    metavar="WHAT",
    help="List kl (default), or loss: B's minus A's.",
)
_SUMMARY = "How far a port, export or quantised copy is from its model."


@command(
    "compare", "A B [LABELS]", _SUMMARY, FORMATS, _MEASURE, *lists(), *gates(), quiet("the measure")
)
def compare(request: "Request") -> object:
    """How far the logits B are from the reference A, by KL(A‖B) and by their top classes.

    With LABELS, or if A's file holds them, also by their losses and accuracies.

    \b
    Examples:
      sce compare torch.npy onnx.npy --max kl=1e-6
      sce compare float.npy int8.npy labels.npy
      sce compare old.npy new.npy labels.npy --measure loss --top 10
      sce compare model.npy export.npy --axis -1
      sce compare fp16/ q4/ --shift --names tokenizer.json --per position --top 20
    """
    from sce_cli.diagnose.compare import Comparison, compare

    asked = request.listed()
    request.read_gates(Comparison)
    dataset = request.dataset(one_pass=True)
    return compare(dataset, request.wanted(asked, dataset), request.given["measure"])
