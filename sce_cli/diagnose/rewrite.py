"""`calibrate --rewrite`: the probabilities of another input, under the fit of this one."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from sce_cli.base.errors import InputError
from sce_cli.base.questions import Question
from sce_cli.base.roles import LOGITS
from sce_cli.base.words import as_a_list, counted, listed
from sce_cli.diagnose.calibrate import Calibration
from sce_cli.engine.walk import evaluate
from sce_cli.formats.arguments import Argument
from sce_cli.maths import core
from sce_cli.metrics import values
from sce_cli.metrics.checks import Checks
from sce_cli.problem.batches import Batches, Shared
from sce_cli.problem.calibrated import calibrated
from sce_cli.problem.call import Call
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import Options
from sce_cli.problem.problem import Problem
from sce_cli.reading.inquiry import Inquiry


def rewritten(argument: Argument, fitted: Dataset, fit: Calibration) -> values.Values:
    """Return the argument's calibrated probabilities, with its ids and its columns' names."""
    if math.isnan(fit.temperature):
        raise InputError("There is no best fit, so nothing is rewritten. Give one with --apply T.")
    if argument.members:
        raise InputError(f"--rewrite takes one file, such as {argument.members[0]}.")
    inquiry = Inquiry(_read_alike(argument, fitted), fitted.batches.shared.opener)
    try:
        dataset = inquiry.settled(lambda: _proved(inquiry.dataset()))
    except Question as question:
        raise _for_calibrate(question, fitted) from None
    if not argument.name:
        _check_the_column(dataset.first, fitted.first)
    bias = _bias_for(dataset.first, fitted.first, fit)
    view = partial(calibrated, temperature=fit.temperature, bias=bias)
    return replace(values.softmax(dataset.seen_through(view)), with_ids=True)


def _read_alike(argument: Argument, fitted: Dataset) -> Call:
    """Return the call of `softmax` that reads the argument as the fitted scores were read."""
    call, settings = fitted.batches.call, fitted.settings
    options = Options(**call.options.given("softmax"))
    options = replace(options, shape=None, binary=settings.binary, axis=settings.options.axis)
    # Probabilities that are none are an error, but any values would pass for logits.
    if settings.kind != "logits":
        options = replace(options, from_=settings.kind)
    alike = Call("softmax", (argument._replace(role=LOGITS),), options, call.names)
    titles, opener = fitted.first_inputs.logits.titles, fitted.batches.shared.opener
    source = Batches(alike, Shared(alike, opener)).opened(0, settings)[0].source
    held = {part.title for part in source.parts if part.title}
    has_the_fitted_columns = bool(titles) and held.issuperset(titles)
    if argument.name or not has_the_fitted_columns:
        return alike
    return alike._replace(options=replace(options, pred=(as_a_list(titles),)))


def _proved(dataset: Dataset) -> Dataset:
    """Return the data set once all its values have borne its reading out."""
    checks = Checks(dataset, by_losses=False, needs_all=True)
    evaluate(dataset, checks.metrics)
    checks.conclude()
    return replace(dataset, proof=None)


def _for_calibrate(question: Question, fitted: Dataset) -> Question:
    """Return the question with the answers that leave the fitted input as it was read."""
    same_kind = {"from_": fitted.settings.kind}
    edits = [e for e in question.edits if e.options.keys() == {"allow"} or e.options == same_kind]
    advice = "For --rewrite, save it as the fitted scores are saved, or pick them as FILE:NAME."
    return Question(f"{question} {advice}", edits)


def _check_the_column(problem: Problem, fitted: Problem) -> None:
    """Refuse a binary model's column under another name, which may be the probability of no."""
    own, theirs = problem.inputs.logits, fitted.inputs.logits
    if own.is_named_column and theirs.is_named_column and own.titles != theirs.titles:
        raise InputError(
            f"The fit is for the column {theirs.titles[0]}, which {own.source} lacks. If its "
            f"{own.titles[0]} is the same score, pick it: --rewrite {own.source}:{own.titles[0]}"
        )


def _bias_for(problem: Problem, fitted: Problem, fit: Calibration) -> core.Floats:
    """Return the bias of each of the problem's classes."""
    classes = problem.layout.classes
    if classes != fitted.layout.classes:
        raise InputError(
            f"{problem.source} has {counted(classes, 'class')}, but the fit is for the "
            f"{fitted.layout.classes:,} of {fitted.source}."
        )
    if problem.settings.binary and len(problem.layout.shape) != len(fitted.layout.shape):
        raise InputError(
            f"{problem.source} and {fitted.source} must have as many scores in each row. Pick "
            "them: --rewrite FILE:NAME"
        )
    if fit.bias is None:
        return np.zeros(classes)
    if isinstance(fit.bias, float):
        return np.array([0.0, fit.bias])
    own, theirs = problem.class_names, fitted.class_names
    if not own or not theirs:
        return np.array(fit.bias)
    if sorted(own) != sorted(theirs):
        raise InputError(
            f"{problem.source} has the classes {listed(own)}, but the biases are those of "
            f"{listed(theirs)}. Give its columns those names."
        )
    return np.array([fit.bias[theirs.index(name)] for name in own])
