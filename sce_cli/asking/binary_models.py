"""A table's logits that are several binary models side by side, and not one model's classes."""

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.asking.conventions import Fit, fits_clearly_better
from sce_cli.asking.sample import NOT_SCORED, labels_in, looking_at
from sce_cli.base.questions import MOST_ANSWERS, Edit, Question
from sce_cli.base.words import listed
from sce_cli.maths import core
from sce_cli.problem.problem import Problem

_MOST_ROWS = 4096  # that are looked at, evenly spread, since rows are often sorted by their label
_MOST_MODELS = 20
_LEAST_CORRELATION = 0.5


def ask_if_each_column_is_a_model(problem: Problem) -> None:
    """Ask if every column predicts the label 1 by itself. The logit of class 0 never does."""
    if not _could_be_models(problem):
        return
    with looking_at(problem) as plan:
        labels = labels_in(problem, plan, (slice(0, problem.size),))
    if labels.max() != 1 or 0 not in labels:
        return
    rows = np.flatnonzero(labels != NOT_SCORED)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    logits, labels = in_memory(problem.logits)[rows].astype(float), labels[rows]
    if not np.isfinite(logits).all():
        return
    of_the_label = logits[np.arange(len(rows)), labels]
    as_classes = Fit(np.logaddexp.reduce(logits, axis=1) - of_the_label, labels)
    as_models = [Fit(np.logaddexp(0, column) - labels * column, labels) for column in logits.T]
    each_fits_better = all(fits_clearly_better(model, as_classes, 2) for model in as_models)
    if each_fits_better and _err_together(logits, labels):
        raise _question(problem)


def _err_together(logits: core.Floats, labels: core.Ints) -> bool:
    """Return whether the same rows are hard for all, which an untrained net's classes are not."""
    means = np.array([logits[labels == label].mean(axis=0) for label in (0, 1)])
    with np.errstate(invalid="ignore"):  # a column may be constant for each label
        correlations = np.corrcoef(logits - means[labels], rowvar=False)
    return bool(correlations.min() > _LEAST_CORRELATION)


def _could_be_models(problem: Problem) -> bool:
    logits, labels, settings = problem.inputs.logits, problem.inputs.labels, problem.settings
    if labels is None or labels.were_names or problem.layout.soft:
        return False
    if settings.kind != "logits" or settings.binary or logits.is_picked or problem.inputs.names:
        return False
    is_a_column_per_class = problem.layout.shape == (problem.size, len(logits.titles))
    return bool(logits.header) and is_a_column_per_class and 2 <= len(logits.titles) <= _MOST_MODELS


def _question(problem: Problem) -> Question:
    titles = problem.inputs.logits.titles
    models = [
        Edit(f"{title} is a binary model's logit", {"binary": True}, picks={"logits": title})
        for title in titles[: MOST_ANSWERS - 1]
    ]
    classes = Edit("the columns are one model's classes", picks={"logits": ",".join(titles)})
    return Question(
        f"In {problem.source}, each of the columns {listed(titles, 4)} predicts the label 1 by "
        "itself, and better than their softmax does. They may be binary models side by side.",
        [*models, classes],
    )
