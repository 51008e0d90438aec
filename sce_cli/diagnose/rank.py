"""The report of `sce rank`: the models from best to worst, each paired with the best."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard, silenced
from sce_cli.base.questions import Edit, Question
from sce_cli.base.report import brief, unpublished
from sce_cli.base.roles import LABELS, LOGITS, OTHER, Role
from sce_cli.base.words import counted, listed
from sce_cli.diagnose.compare import FEWEST_SAMPLES, against_the_labels, is_within_the_noise
from sce_cli.engine.walk import evaluate
from sce_cli.formats.arguments import Argument
from sce_cli.metrics.divergence import PairedLosses
from sce_cli.metrics.loss import checked_loss
from sce_cli.metrics.rows import LOSS_DIFFERENCES
from sce_cli.metrics.sample_error import SampleError
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.bind import parts_of
from sce_cli.problem.call import Call
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.models import of_each_model
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision
from sce_cli.reading.inquiry import Inquiry


@dataclass(frozen=True)
class Ranking:
    """The models from best to worst. The attributes are the JSON keys."""

    verdict: str
    models: tuple[str, ...]
    losses: tuple[float, ...]
    differences: tuple[float, ...]  # from the best
    difference_errors: tuple[float, ...]
    within_noise: tuple[bool, ...]  # of the best
    positions: int
    ignored: int
    classes: int
    files: int
    reading: tuple[Decision, ...]
    notices: tuple[Notice, ...]
    problem: Problem = unpublished()  # of the best
    counts: Divisor = unpublished()

    __repr__ = brief

    @property
    def bare(self) -> str:
        return self.models[0]


class _Model(NamedTuple):
    name: str
    dataset: Dataset
    loss: float
    counts: Divisor


class _Gap(NamedTuple):
    """A model's loss minus the best one's."""

    difference: float = 0.0
    error: float = 0.0
    samples: int = 0

    @property
    def is_noise(self) -> bool:
        are_few = self.samples < FEWEST_SAMPLES and math.isfinite(self.difference)
        return are_few or is_within_the_noise(self.difference, self.error)


def rank(inquiry: Inquiry) -> Ranking:
    """Return the report. Each model is read and scored as `sce loss` would do it alone."""
    models = [_scored(name, inquiry.about(call)) for name, call in of_each_model(inquiry.call)]
    _check_alike(models)
    models.sort(key=lambda model: (math.isnan(model.loss), model.loss))  # NaN last
    best, *others = models
    gaps = [_Gap(), *(_paired(best, other, inquiry) for other in others)]
    names, counts = tuple(model.name for model in models), best.counts
    decisions = (decision for model in models for decision in model.dataset.first.reading)
    return Ranking(
        verdict=_verdict(best, names, gaps),
        models=names,
        losses=tuple(model.loss for model in models),
        differences=tuple(gap.difference for gap in gaps),
        difference_errors=tuple(gap.error for gap in gaps),
        within_noise=tuple(gap.is_noise for gap in gaps),
        positions=counts.positions,
        ignored=counts.positions - counts.scored,
        classes=best.dataset.first.layout.classes,
        files=counts.files,
        reading=tuple(dict.fromkeys(decisions)),
        notices=heard(),
        problem=best.dataset.first,
        counts=counts,
    )


def _scored(name: str, inquiry: Inquiry) -> _Model:
    def work() -> _Model:
        loss = checked_loss(dataset := inquiry.dataset())
        return _Model(name, dataset, loss.value, loss.divisor)

    try:
        return inquiry.settled(work)
    except Question as question:
        raise Question(str(question), list(map(_for_every_model, question.edits))) from None


def _for_every_model(edit: Edit) -> Edit:
    is_shared = "from_" in edit.options or "logits" in edit.picks
    return edit._replace(meaning=f"{edit.meaning} in every model") if is_shared else edit


def _check_alike(models: list[_Model]) -> None:
    fullest = max(models, key=lambda model: model.counts.positions)
    for model in models:
        if model.dataset.settings.binary != fullest.dataset.settings.binary:
            raise InputError(
                f"Of {model.name} and {fullest.name}, only one has a score for each class. Pick "
                "its column for yes, as in FILE:NAME."
            )
        if model.counts.positions < fullest.counts.positions:
            raise InputError(
                f"{model.name} has {counted(model.counts.positions, 'position')}, but "
                f"{fullest.name} has {fullest.counts.positions:,}. Models are ranked on the same "
                "rows, so add those that it lacks."
            )


def _paired(best: _Model, other: _Model, inquiry: Inquiry) -> _Gap:
    """Return the difference that `sce compare` gives, with each model read as it was alone."""
    call, settings = best.dataset.batches.call, best.dataset.settings
    scores = _as_read(best, LOGITS), _as_read(other, LOGITS)._replace(role=OTHER)
    named = [each for each in call.arguments if each.role.option]
    kind_of_b = other.dataset.settings.kind
    options = replace(call.options, binary=settings.binary, from_=settings.kind, from_b=kind_of_b)
    both = Call("compare", (*scores, _as_read(best, LABELS), *named), options, call.names)
    losses, spread, counts = PairedLosses(), SampleError(LOSS_DIFFERENCES), Divisor()
    with silenced():  # each model has had its notes
        evaluate(inquiry.about(both).dataset(), [losses, spread, counts])
    found = against_the_labels(losses, spread, counts)
    if not math.isclose(found["loss_b"], other.loss, rel_tol=1e-9) and counts.scored:
        raise InputError(
            f"{other.name} and {best.name} do not pair with the labels alike. Give all of them the "
            "same ids, classes and shape."
        )
    difference = 0.0 if other.loss == best.loss else other.loss - best.loss
    return _Gap(difference, found["loss_difference_sample_error"], found["samples"])


def _as_read(model: _Model, role: Role) -> Argument:
    """Return the argument that picks what played this role."""
    dataset, call = model.dataset, model.dataset.batches.call
    pick, argument = dataset.reading.pick_of(role), call.argument(role) or call.arguments[0]
    assert pick is not None
    name = pick.name
    if pick.handles and not name:
        source = dataset.batches.opened(0, dataset.settings)[pick.source].source
        name = source.pick(parts_of(source, pick))
    return argument._replace(name=name, role=role)


def _verdict(best: _Model, names: tuple[str, ...], gaps: list[_Gap]) -> str:
    if not best.counts.scored:
        return "There is nothing to rank: no position is scored."
    if math.isinf(best.loss):
        return "Every model's loss is infinite: each gives some label the probability 0."
    close = [name for name, gap in zip(names[1:], gaps[1:], strict=True) if gap.is_noise]
    if not close:
        return f"{best.name} is the best. Its lead over every other model is beyond the noise."
    verb = "is" if len(close) == 1 else "are"
    return f"{best.name} has the lowest loss. {listed(close, 5)} {verb} within the noise of it."
