"""The task, resolved once: a softmax over classes, a binary model, or token log-probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np

from sce_cli.arrays.boxes import pieces, squeezed
from sce_cli.base import names
from sce_cli.base.questions import Edit, Question
from sce_cli.inputs.parts import Taken
from sce_cli.maths import core
from sce_cli.problem.data import Data
from sce_cli.problem.layout import BINARY
from sce_cli.problem.settings import Settings
from sce_cli.sources.sheets import Sheet

_FEWEST = 5  # samples; fewer values are more likely one prediction
_MANY = 10
_ONE_SAMPLE = Edit("they are the classes of one sample", {"axis": 0})


def has_one_score_for_each_label(scores: Data, labels: Data, settings: Settings) -> bool:
    """Return whether both are vectors of one length, which nothing marks as one sample."""
    options, shape = settings.options, scores.values.shape
    if options.shape or options.axis is not None or settings.layer:
        return False
    if scores.class_names or squeezed(shape) != shape[:1]:
        return False  # one row of a table or a matrix is one sample
    return squeezed(labels.values.shape) == shape[:1] and not labels.class_names


def is_binary(scores: Data, labels: Data, settings: Settings) -> bool:
    """Return whether there is one score for each sample, and the labels have two values."""
    if not has_one_score_for_each_label(scores, labels, settings):
        return False
    shape = scores.values.shape
    distinct = _distinct(labels) - {*settings.ignore_labels}
    are_answers = {str(label).removesuffix(".0") for label in distinct} <= {"0", "1"}
    if not are_answers and (len(distinct) != 2 or any(map(_is_a_fraction, distinct))):
        return False
    is_one_hot = are_answers and labels.values.dtype.kind != "O" and _total(labels) == 1
    if settings.options.like == "sklearn":  # it takes a vector for the probabilities of yes
        return not (is_one_hot and core.near_one(_total(scores)))
    if is_one_hot and shape[0] >= _MANY and (scores.is_named_column or len(shape) > 1):
        raise Question(
            f"{scores.source} is one column, and only one of its labels is 1.",
            [BINARY, _ONE_SAMPLE],
        )
    return shape[0] >= _FEWEST and not is_one_hot


def ask_if_it_has_a_score_for_each_id(scores: Taken, settings: Settings) -> None:
    """Ask about one column without labels, if its rows have ids as samples do."""
    sheet, options = scores.given.source, settings.options
    if not isinstance(sheet, Sheet) or options.shape or options.axis is not None:
        return
    has_ids = any(names.is_id(column.title or "") for column in sheet.ids)
    if has_ids and scores.data.is_named_column and sheet.rows >= _FEWEST and settings.has_classes:
        raise Question(f"{sheet.name} has one score for each id.", [BINARY, _ONE_SAMPLE])


def _distinct(labels: Data) -> set[Any]:
    """Return the labels' values, or the first few of them."""
    found: set[Any] = set()
    for _, part in pieces(labels.values):
        if part.dtype.kind == "O":
            found |= {word.casefold() for word in set(part.ravel().tolist())}
        else:
            found |= set(np.unique(part)[:9].astype(float).tolist())
        if len(found) > 8:
            break
    return found


def _is_a_fraction(label: Any) -> bool:
    return isinstance(label, float) and not label.is_integer()


def _total(data: Data) -> core.Floats:
    return np.array(sum(part.sum(dtype=np.float64) for _, part in pieces(data.values)))


def with_classes_in_the_index(scores: Taken) -> Taken:
    """Return a Series whose index holds words as the scores of one sample, by class."""
    sheet, data = scores.given.source, scores.data
    if not isinstance(sheet, Sheet) or not data.is_named_column or sheet.table.keeps_axes:
        return scores
    if not sheet.index or not sheet.index[0].has_words:
        return scores
    data = replace(data, class_names=tuple(sheet.index[0].words), is_named_column=False)
    return scores._replace(picked=scores.picked._replace(data=data, keys=()))
