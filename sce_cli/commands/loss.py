from typing import Any

from sce_cli.commands.options import command, gates, lists, quiet, steps

FORMATS = ("table", "json", "csv", "npy", "png")
_SUMMARY = "Probabilities, per-sample losses and the batch mean."


@command(
    "loss", "LOGITS [LABELS]", _SUMMARY, FORMATS, *lists(), *gates(), steps(), quiet("the loss")
)
def loss(**given: Any) -> None:
    """The cross-entropy of LOGITS against LABELS: class indices, or one-hot or soft targets.

    LABELS may be left out if the first file holds them too. A folder or a quoted pattern is
    scored as one data set.

    \b
    Examples:
      sce loss 3.2,1.3,0.2 0 --steps
      sce loss logits.npy labels.npy --like torch -q
      sce loss predictions.csv --from probabilities --per class
      sce loss scores.csv --binary --from probabilities --max loss=0.5
      sce loss shards/ --shift --mask shards/:attention_mask --top 20
      sce loss preds/ 'masks/*.png' --resize --ignore-label 255 --per class
      sce loss logits.npy mask.png --ignore-label 255 -o map.png
    """
    from sce_cli.commands.request import Request
    from sce_cli.metrics.loss import LossReport, report_loss

    request = Request(given, FORMATS)
    wanted, has_gates = request.wanted(), request.read_gates(LossReport)
    with request.destination() as destination:
        dataset = request.dataset("needed", one_pass=not wanted.steps)
        report = report_loss(
            dataset, wanted, with_accuracy=has_gates or wanted.form in ("table", "json")
        )
        if wanted.form == "table":
            from sce_cli.render.loss import show

            with request.page(destination) as page:
                show(page, report)
        elif wanted.form != "bare":
            from sce_cli.export.reports import write

            write(report, wanted.form, destination)
        request.print_bare(repr(report.loss), destination)
    request.check_gates(report)
