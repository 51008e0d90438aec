from typing import TYPE_CHECKING

import click

from sce_cli.commands.options import Option, command
from sce_cli.maths.conventions import ARRAYS, DTYPES

if TYPE_CHECKING:
    from sce_cli.commands.request import Request


@command(
    "check",
    "FILE.py:FUNCTION",
    "Test your own loss function. This runs its code.",
    ("json",),
    Option(
        "--arrays",
        type=click.Choice(ARRAYS),
        metavar="KIND",
        help="numpy, torch or jax; default: what it imports.",
    ),
    Option(
        "--dtype",
        type=click.Choice(DTYPES),
        default="float32",
        metavar="TYPE",
        help="float32 (default), float64, float16 or bfloat16.",
    ),
    Option("--sequences", is_flag=True, help="Pass B×T×C logits and B×T labels."),
    Option("--linear", is_flag=True, help="Call FUNCTION(hidden, weight, labels), a fused loss."),
    Option("--linear-bias", is_flag=True, help="The same, with a bias as the fourth argument."),
    Option("--device", metavar="NAME", help="Where the arrays go, such as cuda."),
    Option("--classes", type=int, metavar="C", help="The only number of classes that it takes."),
    Option("--one-hot", is_flag=True, help="Pass N×C targets in place of indices."),
    Option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Draw other inputs."),
)
def check(request: "Request") -> object:
    """Test FUNCTION(logits, labels) against the exact loss. MODULE:FUNCTION works too.

    This imports and runs that code, as no other command does. The function gets N×C logits and N
    class indices, and returns the loss, the N losses, or (loss, gradient). The options of the
    formula say what it is meant to compute. Exits with 1 if a probe fails.

    \b
    Examples:
      sce check samples/textbook.py:naive
      sce check model.py:causal_loss --sequences --shift
      sce check kernel.py:fused --like torch --dtype bfloat16 --device cuda
      sce check torch.nn.functional:linear_cross_entropy --linear --like torch
    """
    from sce_cli.diagnose.check import check, loading
    from sce_cli.diagnose.check.arrays_used import likely_arrays
    from sce_cli.diagnose.check.subject import Subject, inputs_of

    given = request.given
    with loading.printing_to_standard_error():
        function, imported = loading.load(given["inputs"][0])
        arrays = given["arrays"] or likely_arrays(function, imported)
        inputs = inputs_of(linear=given["linear"], linear_bias=given["linear_bias"])
        subject = Subject(function, inputs, arrays, given["dtype"], given["device"])
        own = {name: given[name] for name in ("classes", "one_hot", "sequences", "seed")}
        return check(subject, request.call, **own)
