"""The columns of numbers that stand beside the classes: counts, weights and results."""

import numpy as np

from sce_cli.base import names
from sce_cli.inputs import evidence
from sce_cli.inputs.evidence import TELLING_ROWS
from sce_cli.inputs.label_set import LabelSet
from sce_cli.sources.columns import GLANCE, Column
from sce_cli.sources.sheets import Sheet

_SHARES = (*names.CONFIDENCES, *names.SCORES)
_RESULTS = (*names.MEASURES, *names.ALL_WEIGHTS, *_SHARES)
_UNLIKELY = 0.05  # a chance


def is_a_named_counter(column: Column) -> bool:
    is_named_so = column.key in (*names.COUNTERS, *names.MASKS) or names.is_prediction(column.key)
    return is_named_so and column.is_whole and column.numbers.min() >= -1


def counts(columns: list[Column], sheet: Sheet, labels: LabelSet, kind: str | None) -> set[Column]:
    """Return the columns of whole numbers or of a positive constant, if others hold fractions.

    A constant of 0 or less may be a reference class or a masked one.
    """
    if sheet.rows < TELLING_ROWS:
        return set()
    varying = [column for column in columns if not _is_constant(column)]
    whole = set(filter(_is_whole_but_for_gaps, varying))
    fractional = len(varying) - len(whole)
    if fractional < (1 if labels.are_binary else 2):
        return whole if fractional else set()
    constant = set(columns) - set(varying)
    return whole | {column for column in constant if 0 < column.numbers[0] < np.inf}


def _is_constant(column: Column) -> bool:
    values = column.numbers
    return bool(values[0] == values[-1] and (values == values[0]).all())


def _is_whole_but_for_gaps(column: Column) -> bool:
    glance = column.numbers[:GLANCE]
    known = glance[~np.isnan(glance)]  # pandas fills a gap among integers with NaN
    if TELLING_ROWS <= len(known) < len(glance):
        return not (known % 1).any()
    return column.is_whole and bool(np.isfinite(column.numbers).all())


def results(columns: list[Column], sheet: Sheet, labels: LabelSet, kind: str | None) -> set[Column]:
    """Return the weights, and what was computed from the scores, such as a loss."""
    signed = [column for column in columns if column.numbers[:GLANCE].min() < 0]
    unnamed = [column for column in columns if labels.name(column) or not _may_be_a_result(column)]
    can_be_told = sheet.rows >= TELLING_ROWS and len(signed) > 1 and len(columns) <= GLANCE

    def is_a_result(column: Column) -> bool:
        if not column.numbers[:GLANCE].min() >= 0:
            return False
        if _may_be_a_result(column):
            return _is_what_its_name_says(column, unnamed, sheet, kind)
        return can_be_told and evidence.follows_from(column, signed, "logits")

    return set(filter(is_a_result, columns))


def _highest(column: Column) -> float:
    return 1 if column.key in _SHARES else np.inf


def _may_be_a_result(column: Column) -> bool:
    """Return whether it has the name of a result or of weights, and their range."""
    if column.key not in _RESULTS:
        return False
    return bool(column.numbers.min() >= 0 and column.numbers.max() <= _highest(column))


def _is_what_its_name_says(
    column: Column, scores: list[Column], sheet: Sheet, kind: str | None
) -> bool:
    if column.key in names.ALL_WEIGHTS:
        return True
    if len(scores) < 2:
        return False
    if evidence.follows_from(column, scores, kind or "logits"):
        return True
    # A class seldom stands behind the labels, or keeps to a range that the others often leave.
    values = np.array([score.numbers[:GLANCE] for score in scores])
    chance_of_that_range = ((values >= 0) & (values <= _highest(column))).mean() ** sheet.rows
    between = sheet.columns[scores[-1].place : column.place]
    between += sheet.columns[column.place : scores[0].place]
    is_apart = any(names.is_label(other.key) for other in between)
    return column.key not in names.SCORES and (is_apart or chance_of_that_range < _UNLIKELY)


def oddity(
    columns: list[Column], missed: list[Column], sheet: Sheet, labels: LabelSet
) -> tuple[list[Column], str] | None:
    """Return the columns that are unlike the other classes, and how. `missed` are no label."""
    for column in columns:
        if column.key in _SHARES and evidence.are_shares([column]) and not labels.name(column):
            return [column], "looks like the confidence of one class, which cannot give a loss"
    if not missed or labels.rows >= 2 * len(columns):
        return None  # the labels have more to say
    for column in columns:
        is_a_measure = column.key in names.MEASURES and column.numbers.min() >= 0
        if (is_a_measure or names.names_rows(column.key)) and not labels.name(column):
            return [column], "may be what its name says, and no class"
    main = set(evidence.main_stretch(columns))
    if 1 < len(main) < len(columns):
        return [column for column in columns if column not in main], "stands apart from the rest"
    whole = [column for column in columns if column.is_whole and np.isfinite(column.numbers[0])]
    if sheet.rows > 2 and 0 < len(whole) < len(columns) - 1:
        return whole, "holds only whole numbers, unlike the rest"
    return None


def is_top_confidence(column: Column, sheet: Sheet) -> bool:
    """Return whether a binary model's column holds the probability of whichever class it chose."""
    if not evidence.are_shares([column]) or column.numbers.min() < 0.5:
        return False
    predictions = [c for c in sheet.parts if names.is_prediction(c.key) and not c.has_fractions]
    return column.key in names.CONFIDENCES or any(each.distinct > 1 for each in predictions)
