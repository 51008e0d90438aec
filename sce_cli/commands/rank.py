from typing import TYPE_CHECKING

from sce_cli.commands.options import command, quiet

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

FORMATS = ("json", "csv", "npy")
_SUMMARY = "Several models, from best to worst."


@command("rank", "MODEL... LABELS", _SUMMARY, FORMATS, quiet("the best model's name"))
def rank(request: "Request") -> object:
    """The MODELs from best to worst by their loss on the same rows.

    Each is compared with the best row by row, which shows a smaller gap than their own errors
    could. For the columns of one table, give --pred once for each model.

    \b
    Examples:
      sce rank linear.csv trees.csv net.csv answers.csv
      sce rank oof.csv --pred linear --pred trees --label target
      sce rank oof.csv --pred 'linear_*' --pred 'trees_*' -f markdown
      sce rank epoch_1.npy epoch_2.npy epoch_3.npy labels.npy -q
    """
    from sce_cli.diagnose.rank import rank

    return rank(request.inquiry)
