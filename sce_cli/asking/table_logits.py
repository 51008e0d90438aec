"""A table's columns that pass for logits, but are several binary models, or no model's output."""

import math

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.asking.conventions import Fit, fits_clearly_better
from sce_cli.asking.sample import NOT_SCORED, labels_in, looking_at
from sce_cli.base.questions import MOST_ANSWERS, Edit, Question
from sce_cli.base.words import listed
from sce_cli.maths import core
from sce_cli.problem.problem import Problem

_MOST_ROWS = 4096  # that are looked at, evenly spread, since rows are often sorted by their label
_MOST_COLUMNS = 20
_LEAST_CORRELATION = 0.5
_FEWEST_ROWS = 20  # a shorter table may have been made up to show an overflow
_ABSURD_LOSS = 5.0  # nats beyond that of equal logits


def ask_if_the_columns_are_no_classes(problem: Problem) -> None:
    """Ask if the columns are binary models or features."""
    if not _are_unconfirmed_logits(problem):
        return
    with looking_at(problem) as plan:
        labels = labels_in(problem, plan, (slice(0, problem.size),))
    rows = np.flatnonzero(labels != NOT_SCORED)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    logits, labels = in_memory(problem.logits)[rows].astype(float), labels[rows]
    if not len(rows) or not np.isfinite(logits).all():
        return
    of_the_label = logits[np.arange(len(rows)), labels]
    as_classes = Fit(np.logaddexp.reduce(logits, axis=1) - of_the_label, labels)
    if _are_binary_models(logits, as_classes):
        raise _about_binary_models(problem)
    if _seem_to_be_features(problem, as_classes):
        raise _about_features(problem, float(as_classes.losses.mean()))


def _are_binary_models(logits: core.Floats, as_classes: Fit) -> bool:
    """Return whether each column predicts the label 1 by itself, as that of class 0 never does."""
    labels = as_classes.labels
    if set(labels.tolist()) != {0, 1}:
        return False
    as_models = [Fit(np.logaddexp(0, column) - labels * column, labels) for column in logits.T]
    each_fits_better = all(fits_clearly_better(model, as_classes, 2) for model in as_models)
    return each_fits_better and _err_together(logits, labels)


def _seem_to_be_features(problem: Problem, as_classes: Fit) -> bool:
    """Return whether the columns are on scales of their own, as an age and an income are."""
    if problem.settings.options.from_ or problem.inputs.logits.named_kind:
        return False
    excess = as_classes.losses.mean() - math.log(problem.layout.classes)
    return len(as_classes.losses) >= _FEWEST_ROWS and bool(excess > _ABSURD_LOSS)


def _err_together(logits: core.Floats, labels: core.Ints) -> bool:
    """Return whether the same rows are hard for all, which an untrained net's classes are not."""
    means = np.array([logits[labels == label].mean(axis=0) for label in (0, 1)])
    with np.errstate(invalid="ignore"):  # a column may be constant for each label
        correlations = np.corrcoef(logits - means[labels], rowvar=False)
    return bool(correlations.min() > _LEAST_CORRELATION)


def _are_unconfirmed_logits(problem: Problem) -> bool:
    logits, labels, settings = problem.inputs.logits, problem.inputs.labels, problem.settings
    if labels is None or labels.were_names or problem.layout.soft:
        return False
    if settings.kind != "logits" or settings.binary or logits.is_picked or problem.inputs.names:
        return False
    is_a_column_per_class = problem.layout.shape == (problem.size, len(logits.titles))
    return (
        bool(logits.header) and is_a_column_per_class and 2 <= len(logits.titles) <= _MOST_COLUMNS
    )


def _about_binary_models(problem: Problem) -> Question:
    titles = problem.inputs.logits.titles
    models = [
        Edit(f"{title} is a binary model's logit", {"binary": True}, picks={"logits": title})
        for title in titles[: MOST_ANSWERS - 1]
    ]
    return Question(
        f"In {problem.source}, each of the columns {listed(titles, 4)} predicts the label 1 by "
        "itself, and better than their softmax does. They may be binary models side by side.",
        [*models, _as_classes(titles)],
    )


def _about_features(problem: Problem, loss: float) -> Question:
    titles, unit = problem.inputs.logits.titles, problem.settings.nats_per_unit
    guessing = math.log(len(titles))
    return Question(
        f"The columns {listed(titles, 4)} of {problem.source} may be a model's inputs, and not its "
        f"predictions: as logits, their loss is about {loss / unit:,.0f}, where equal ones give "
        f"{guessing / unit:.2g}. If so, save what the model predicts, such as its predict_proba.",
        [_as_classes(titles)],
    )


def _as_classes(titles: tuple[str, ...]) -> Edit:
    return Edit("the columns are one model's classes", picks={"logits": ",".join(titles)})
