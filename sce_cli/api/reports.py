"""The functions that give frozen reports, whose attributes are the keys of the JSON."""

from dataclasses import replace
from typing import Any, Unpack, cast

from sce_cli.api.call import as_argument, call, listed_in
from sce_cli.api.keywords import LIST_HELP, documented, with_keywords
from sce_cli.api.numbers import as_given
from sce_cli.api.option_types import (
    CalibrateOptions,
    CompareOptions,
    DoctorOptions,
    Input,
    ListOptions,
)
from sce_cli.base.report import Report, only_published
from sce_cli.diagnose import calibrate as calibration
from sce_cli.diagnose import compare as comparison
from sce_cli.diagnose.doctor import Diagnosis, diagnose
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.diagnose.rewrite import rewritten
from sce_cli.export import lists
from sce_cli.formats.readers.objects import without_torch
from sce_cli.metrics.breakdown import Wanted
from sce_cli.metrics.loss import LossReport, report_loss
from sce_cli.problem.dataset import Dataset


@documented(
    **LIST_HELP,
    measure="What the list holds: kl, or loss for B's minus A's.",
    a="The reference's logits: an array, nested lists or a PyTorch tensor.",
    b="The logits of the port, export or quantised copy.",
)
def compare(
    a: Input,
    b: Input,
    labels: Input = None,
    *,
    measure: str = "kl",
    per: str | None = None,
    top: int | None = None,
    details: bool = False,
    **options: Unpack[CompareOptions],
) -> comparison.Comparison:
    """How far the logits b are from a: `kl`, `agreement`, `findings` and more.

    >>> compare([3.0, 1.0, 0.5], [4.0, 2.0, 1.5]).kl
    0.0
    """

    def work(dataset: Dataset) -> comparison.Comparison:
        wanted = Wanted(listed_in(dataset, per, top, details))
        return with_its_list(comparison.compare(dataset, wanted, measure))

    given = {"a": a, "b": b, "labels": labels, **options}
    own_measure = None if measure == "kl" else measure
    return call("compare", work, given, measure=own_measure, per=per, top=top, details=details)


@documented(
    class_="Bin this class's probability, not the top one's.",
    apply="Judge this temperature, and fit none.",
    bias="Fit a bias for each class too, as Platt scaling does.",
    rewrite="Return the calibrated probabilities of these scores, as an array.",
    bins="The number of equal bins of confidence.",
)
def calibrate(
    logits: Input,
    labels: Input = None,
    *,
    bins: int = 15,
    class_: str | int | None = None,
    apply: float | None = None,
    bias: bool = False,
    rewrite: Input = None,
    **options: Unpack[CalibrateOptions],
) -> Any:
    """Whether the confidence is earned: `temperature`, `ece`, `bins` and more.

    >>> round(calibrate([[2, 0], [2, 0], [2, 0], [2, 0]], [0, 0, 0, 1]).temperature, 4)
    1.8205
    """

    def work(dataset: Dataset) -> Any:
        name = None if class_ is None else str(class_)
        fit = calibration.calibrate(dataset, bins, name, apply, with_a_bias=bias)
        if rewrite is None:
            return only_published(replace(fit, verdict=with_keywords(fit.verdict)))
        return as_given(rewritten(as_argument(rewrite, "rewrite", None), dataset, fit))

    given = {"logits": logits, "labels": labels, **options}
    own = {"bins": None if bins == 15 else bins, "class_": class_, "apply": apply}
    return call("calibrate", work, given, **own, bias=bias, rewrite=rewrite)


@documented(reported="The loss that your code gave: a number, a tensor or its printed text.")
def doctor(
    logits: Input,
    labels: Input = None,
    *,
    reported: object = None,
    **options: Unpack[DoctorOptions],
) -> Diagnosis:
    """What is wrong with the inputs, and how a number came about: `findings` and `matches`.

    >>> doctor([[3.2, 1.3], [0.2, 0.9]], [1, 2]).verdict
    'Found 1 problem: labels-one-based.'
    """
    number = None if reported is None else Reported.of(str(without_torch(reported)))
    given = {"logits": logits, "labels": labels, **options}
    return call(
        "doctor", lambda data: _in_keywords(diagnose(data, number)), given, reported=reported
    )


def _in_keywords(diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis for a caller to keep, with its advice in keywords."""
    findings = (
        replace(each, message=with_keywords(each.message), fix=with_keywords(each.fix))
        for each in diagnosis.findings
    )
    matches = diagnosis.matches and tuple(
        replace(each, explanation=with_keywords(each.explanation)) for each in diagnosis.matches
    )
    return only_published(replace(diagnosis, findings=tuple(findings), matches=matches))


@documented(**LIST_HELP)
def report(
    logits: Input,
    labels: Input = None,
    *,
    per: str | None = None,
    top: int | None = None,
    details: bool = False,
    **options: Unpack[ListOptions],
) -> LossReport:
    """All that `sce loss -f json` gives: `loss`, `loss_error`, `baseline`, `skill` and more.

    >>> report([[2, 0], [0, 1], [1, 0]], [0, 1, 1]).accuracy
    0.6666666666666666
    """

    def work(dataset: Dataset) -> LossReport:
        wanted = Wanted(listed_in(dataset, per, top, details))
        return with_its_list(report_loss(dataset, wanted))

    given = {"logits": logits, "labels": labels, **options}
    return call("report", work, given, per=per, top=top, details=details)


def with_its_list(found: Report) -> Report:
    """Return the report for a caller to keep, with the list that the JSON would have."""
    whole: Any = found
    whole = replace(whole, **lists.as_values(whole.breakdown, whole.problem))
    return cast(Report, only_published(whole))
