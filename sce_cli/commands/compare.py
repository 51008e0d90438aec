from typing import Any

from sce_cli.commands.options import command, gates, lists, quiet
from sce_cli.problem.roles import LABELS, LOGITS, OTHER

FORMATS = ("table", "json", "csv", "npy", "png")
_SUMMARY = "How far a port, export or quantised copy is from its model."


@command("compare", "A B [LABELS]", _SUMMARY, FORMATS, *lists(), *gates(), quiet("the KL"))
def compare(**given: Any) -> None:
    """How far the logits B are from the reference A, by KL(A‖B) and by their top classes.

    With LABELS, or if A's file holds them, also by their losses and accuracies.

    \b
    Examples:
      sce compare torch.npy onnx.npy --max kl=1e-6
      sce compare float.npy int8.npy labels.npy
      sce compare model.npy export.npy --from-b probabilities
      sce compare fp16/ q4/ --shift --names tokenizer.json --per position --top 20
    """
    from sce_cli.commands.request import Request
    from sce_cli.diagnose.compare import Comparison, compare

    request = Request(given, FORMATS, (LOGITS, OTHER, LABELS), needed=2)
    wanted = request.wanted()
    request.read_gates(Comparison)
    with request.destination() as destination:
        report = compare(request.dataset("optional", one_pass=True), wanted)
        if wanted.form == "table":
            from sce_cli.render.compare import show

            with request.page(destination) as page:
                show(page, report)
        elif wanted.form != "bare":
            from sce_cli.export.reports import write

            write(report, wanted.form, destination)
        request.print_bare(repr(report.kl), destination)
    request.check_gates(report)
