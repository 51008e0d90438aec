"""The functions that give numbers. Their keywords are the options of the commands."""

from typing import Any, Unpack, cast

from sce_cli.api.call import call, listed_in
from sce_cli.api.keywords import LIST_HELP, documented
from sce_cli.api.option_types import (
    GradientOptions,
    Input,
    ListOptions,
    LossOptions,
    SoftmaxOptions,
)
from sce_cli.base.report import only_published
from sce_cli.export.lists import as_values
from sce_cli.maths.core import Floats
from sce_cli.metrics import values
from sce_cli.metrics.breakdown import Wanted
from sce_cli.metrics.loss import checked_loss, report_loss
from sce_cli.problem.dataset import Dataset


@documented(log="Give ln p.")
def softmax(
    logits: Input,
    *,
    log: bool = False,
    **options: Unpack[SoftmaxOptions],
) -> Floats:
    """p = exp(z) / sum(exp(z)) along the class axis, in the logits' shape.

    >>> softmax([3.2, 1.3, 0.2]).round(3)
    array([0.834, 0.125, 0.042])
    """

    def work(dataset: Dataset) -> Floats:
        return as_given(values.softmax(dataset, log=log))

    return call("softmax", work, {"logits": logits, **options}, log=log or None)


@documented()
def loss(
    logits: Input,
    labels: Input = None,
    **options: Unpack[LossOptions],
) -> float:
    """The mean of -sum(target * ln p) over the scored positions.

    >>> round(loss([3.2, 1.3, 0.2], 0), 7)
    0.1817845
    """
    given = {"logits": logits, "labels": labels, **options}
    return call("loss", lambda dataset: checked_loss(dataset).value, given)


@documented(per=LIST_HELP["per"])
def losses(
    logits: Input,
    labels: Input = None,
    *,
    per: str = "sample",
    **options: Unpack[ListOptions],
) -> Floats:
    """The loss of each sample, position, class, label, or sorted group.

    >>> losses([[3.2, 1.3, 0.2], [0, 0, 0]], [0, 1]).round(3)
    array([0.182, 1.099])
    """
    given = {"logits": logits, "labels": labels, **options}
    return call("losses", lambda dataset: _listed(dataset, per), given, per=per)


@documented()
def gradient(
    logits: Input,
    labels: Input = None,
    **options: Unpack[GradientOptions],
) -> Any:
    """The derivative of `loss` by each logit, (p - target) / divisor, in the logits' shape.

    With `against`, a frozen verdict on that gradient: `relative_error`, `matches` and more.

    >>> gradient([3.2, 1.3, 0.2], 0).round(3)
    array([-0.166,  0.125,  0.042])
    """
    return call("gradient", _gradient, {"logits": logits, "labels": labels, **options})


def _gradient(dataset: Dataset) -> Any:
    if dataset.settings.options.against is None:
        return as_given(values.gradient(dataset))
    from sce_cli.diagnose.gradient import judge

    return only_published(judge(dataset))


def as_given(result: values.Values) -> Floats:
    """Return the result as an array, with a DataFrame's columns back in their own order."""
    array, order = values.gathered(result), result.problem.inputs.logits.stored_order
    return array[..., order] if len(order) == array.shape[-1] else array


def _listed(dataset: Dataset, per: str) -> Floats:
    is_grouped = dataset.settings.options.by is not None and per == "sample"
    wanted = Wanted(listed_in(dataset, None if is_grouped else per, None, False))
    report = report_loss(dataset, wanted, loss_alone=True)
    return cast(Floats, as_values(report.breakdown, report.problem)["losses"])
