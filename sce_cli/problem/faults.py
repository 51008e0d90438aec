"""What can be wrong with the values. `loss` raises or warns with these; `doctor` lists them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.messages import counted, listed
from sce_cli.maths import core

VOID_LABELS = (255, -1, -100)
_DISTINCT_KEPT = 8


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    fix: str
    severity: str = "problem"
    options: str = ""  # that repair it
    loss: float | None = None  # with those options

    @property
    def text(self) -> str:
        return f"{self.message} {self.fix}"

    def command(self, given: str) -> str:
        """The user's `sce loss` command with the repair. Of two equal options, the last wins."""
        return f"{given} {self.options}"


def binary_model(source: str) -> Finding:
    return Finding(
        "labels-damaged",
        f"{source} looks like a binary model, with one logit z a sample, but a softmax needs a "
        "logit for each class.",
        "Pass [0, z] for each sample, as in np.stack([0 * z, z], axis=-1).",
    )


def broken_rows(rows: core.Floats) -> core.Bools:
    """Rows that hold NaN or +inf, or nothing but -inf."""
    broken: core.Bools = ~np.isfinite(rows.max(axis=1))
    return broken


def broken_class(row: core.Floats) -> int | None:
    """The first class that breaks a broken row; None if it is all -inf."""
    culprits = np.flatnonzero(~(row < np.inf))
    return int(culprits[0]) if len(culprits) else None


def non_finite(source: str, value: float, place: str) -> Finding:
    what = "only -inf in the row of" if value == -np.inf else f"{value} at"
    return Finding(
        "non-finite",
        f"{source} holds {what} {place}, so that position has no softmax.",
        "Look for an overflow, a division by zero or a mask over a whole row in the model. "
        "If the position is padding, leave it out with --ignore-label.",
    )


def infinite_loss(count: int, place: str) -> Finding:
    return Finding(
        "non-finite",
        f"The exact loss is inf at {counted(count, 'position')}, first at {place}: a class "
        "that the target needs has a probability of 0 (a logit of -inf), or float64 overflows.",
        "Check that the mask spares the label; label smoothing needs every class unmasked.",
    )


def outside_unit_range(rows: core.Floats) -> core.Bools:
    outside: core.Bools = (rows.min(axis=1) < 0) | (rows.max(axis=1) > 1)
    return outside


def impossible_probability(source: str, value: float, place: str) -> Finding:
    return Finding(
        "not-probabilities",
        f"{source} holds {value:.9g} at {place}, but probabilities lie between 0 and 1.",
        "If these are raw scores, use --from logits; if logarithms, --from log-probabilities.",
    )


def unnormalized(source: str, count: int, place: str, total: float) -> Finding:
    return Finding(
        "not-probabilities",
        f"The probabilities in {source} do not sum to 1 at {counted(count, 'position')}: "
        f"at {place} they sum to {total:.4g}.",
        "Check --axis, and that they come from a softmax rather than a sigmoid.",
    )


def are_probabilities(rows: core.Floats) -> bool:
    if rows.shape[1] < 2 or not 0 <= rows[0, 0] <= 1:  # spares most blocks a pass
        return False
    return bool(rows.min() >= 0 and rows.max() <= 1 and core.near_one(rows.sum(axis=1)).all())


def probabilities_as_logits(source: str) -> Finding:
    return Finding(
        "probabilities-as-logits",
        f"The values of {source} lie between 0 and 1 and sum to 1, like probabilities, but are "
        "read as logits, so the softmax is taken twice.",
        "If they are probabilities, add --from probabilities.",
    )


def nothing_scored(positions: int, scored: int) -> Finding:
    if scored:
        return Finding(
            "all-ignored", "The weights of the scored positions add up to 0.", "Check the weights."
        )
    return Finding(
        "all-ignored",
        f"No position is scored: {positions:,} of {positions:,} are ignored.",
        "Check --ignore-label, and whether padding or truncation leaves any real label.",
    )


def invalid_labels(labels: NDArray[Any], classes: int) -> core.Bools:
    valid: core.Bools = (labels >= 0) & (labels < classes)
    if labels.dtype.kind == "f":
        valid &= labels == np.floor(labels)
    return ~valid


@dataclass(frozen=True)
class BadLabels:
    """The labels that are no class index, over a whole input."""

    count: int
    distinct: tuple[float, ...]  # the smallest few
    fraction: float | None
    good_range: tuple[float, float]

    @property
    def void(self) -> int | None:
        is_void = len(self.distinct) == 1 and self.distinct[0] in VOID_LABELS
        return int(self.distinct[0]) if is_void else None

    def are_one_based(self, classes: int) -> bool:
        return self.distinct == (classes,) and self.good_range[0] >= 1


def survey_labels(batches: Iterable[NDArray[Any]], classes: int) -> BadLabels:
    count, distinct, fraction = 0, np.zeros(0), None
    low, high = np.inf, -np.inf
    for labels in batches:
        invalid = invalid_labels(labels, classes)
        good, bad = labels[~invalid], labels[invalid].astype(np.float64)
        if len(good):
            low, high = min(low, float(good.min())), max(high, float(good.max()))
        count += len(bad)
        distinct = np.union1d(distinct, bad)[:_DISTINCT_KEPT]
        fractions = bad[bad > np.floor(bad)]
        if fraction is None and len(fractions):
            fraction = float(fractions[0])
    return BadLabels(count, tuple(distinct.tolist()), fraction, (low, high))


def label_fault(bad: BadLabels, source: str, value: float, place: str, classes: int) -> Finding:
    """The one best explanation of labels that are no class index."""
    seen = (
        f"{source} holds the label {value:.9g} at {place}, but with {counted(classes, 'class')} "
        f"a label is a whole number from 0 to {classes - 1}"
        + (f"; {bad.count:,} labels are not." if bad.count > 1 else ".")
    )
    if bad.fraction is not None:
        return Finding(
            "labels-damaged",
            f"{seen} Fractions such as {bad.fraction:.9g} come from resizing a mask with "
            "interpolation, or dividing it by 255.",
            "Resize with nearest-neighbour and leave the values unscaled. Soft targets need the "
            "logits' own shape.",
        )
    if bad.are_one_based(classes):
        return Finding(
            "labels-one-based",
            f"{seen} None is 0 and the largest is {classes}, so they seem to count from 1.",
            "Subtract 1 from every label.",
        )
    if bad.void is not None:
        fix = f"If it marks positions to leave out, add --ignore-label {bad.void}."
        if bad.void == 255 and bad.good_range == (0, 0):
            fix += " If 255 is the foreground of a black-and-white mask, change it to 1 instead."
        if bad.void == -1 and bad.good_range == (1, 1):
            fix += " If -1 is the negative class, change it to 0 instead."
        return Finding("void-label", f"{seen} {bad.void} is a usual mark for 'no label'.", fix)
    return Finding(
        "labels-damaged",
        f"{seen} Out of range: {listed((f'{label:.9g}' for label in bad.distinct), 6)}.",
        "Check that the model has an output for every class, and that a mask's palette was not "
        "converted to greys. --ignore-label N leaves a value out.",
    )
