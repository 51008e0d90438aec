from typing import TYPE_CHECKING

from sce_cli.commands.options import command, gates, lists, quiet, steps

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy", "png")
_SUMMARY = "Probabilities, per-sample losses and the batch mean."


@command(
    "loss", "LOGITS [LABELS]", _SUMMARY, FORMATS, *lists(), *gates(), steps(), quiet("the loss")
)
def loss(request: "Request") -> object:
    """The cross-entropy of LOGITS against LABELS: class indices, or one-hot or soft targets.

    LABELS may be left out if the first file holds them too. A folder or a quoted pattern is
    scored as one data set.

    \b
    Examples:
      sce loss 3.2,1.3,0.2 0 --steps
      sce loss logits.npy labels.npy --like torch -q
      sce loss predictions.csv --per class
      sce loss scores.csv:p_yes truth.csv --max loss=0.5
      sce loss shards/ --shift --mask shards/:attention_mask --top 20
      sce loss preds/ 'masks/*.png' --resize --ignore-label 255 --per class
      sce loss logits.npy mask.png --ignore-label 255 -o map.png
    """
    from sce_cli.metrics.loss import LossReport, report_loss

    asked, has_gates = request.listed(), request.read_gates(LossReport)
    dataset = request.dataset(one_pass=not request.wants_steps())
    loss_alone = not has_gates and request.form in ("bare", "csv", "npy", "png")
    return report_loss(dataset, request.wanted(asked, dataset), loss_alone=loss_alone)
