"""Labels that are no class index, and the one best explanation of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.questions import Edit
from sce_cli.base.words import counted, listed
from sce_cli.maths import core
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem

VOID_LABELS = (255, -1, -100)
_DISTINCT_KEPT = 8
_MOST_NAMES = 100


def invalid_labels(labels: NDArray[Any], classes: int) -> core.Bools:
    valid: core.Bools = (labels >= 0) & (labels < classes)
    if labels.dtype.kind == "f":
        valid &= labels == np.floor(labels)
    return ~valid


@dataclass(eq=False, repr=False)
class BadLabels:
    """The labels that are no class index, over a whole input, as they are stored."""

    first_label: int
    count: int
    distinct: tuple[float, ...]  # the smallest few
    fraction: float | None
    good_range: tuple[float, float]
    every: tuple[float, ...]  # the distinct labels, good and bad, if they are few

    @property
    def void(self) -> int | None:
        is_void = len(self.distinct) == 1 and self.distinct[0] in VOID_LABELS
        return int(self.distinct[0]) if is_void else None

    def are_one_based(self, classes: int) -> bool:
        return (
            self.distinct == (self.first_label + classes,) and self.good_range[0] > self.first_label
        )


def survey_labels(batches: Iterable[NDArray[Any]], classes: int, first: int) -> BadLabels:
    count, distinct, fraction = 0, np.zeros(0), None
    low, high, every = np.inf, -np.inf, np.zeros(0)
    for labels in batches:
        invalid = invalid_labels(labels, classes)
        good, bad = labels[~invalid], labels[invalid].astype(np.float64) + first
        if len(good):
            low, high = min(low, float(good.min())), max(high, float(good.max()))
        count += len(bad)
        if len(every) <= _MOST_NAMES:
            every = np.union1d(every, labels)
        distinct = np.union1d(distinct, bad)[:_DISTINCT_KEPT]
        fractions = bad[bad > np.floor(bad)]
        if fraction is None and len(fractions):
            fraction = float(fractions[0])
    few = tuple((every + first).tolist()) if len(every) <= _MOST_NAMES else ()
    good_range = low + first, high + first
    return BadLabels(first, count, tuple(distinct.tolist()), fraction, good_range, few)


def readings(bad: BadLabels, problem: Problem) -> list[Edit]:
    """Return the ways in which such labels make sense, the likeliest first."""
    first, classes, edits = bad.first_label, problem.layout.classes, []
    from_next = Edit(f"the labels count from {first + 1}", {"first_label": first + 1})
    if bad.are_one_based(classes):
        return [from_next]
    if bad.void is not None:
        ignored = (*problem.labels_to_keep_ignoring(), bad.void)
        edits.append(Edit(f"{bad.void} marks what to leave out", {"ignore_label": ignored}))
    elif bad.distinct == (first + classes,):
        options = {**from_next.options, "ignore_label": (*problem.labels_to_keep_ignoring(), first)}
        edits.append(Edit(f"{from_next.meaning}, and {first} means no label", options))
    is_named = problem.settings.options.names is not None
    if len(bad.every) == classes and bad.fraction is None and not is_named:
        names = [f"{label:.0f}" for label in bad.every]
        edits.append(Edit(f"the classes are {listed(names, 6)}, in that order", {"names": names}))
    return edits


def label_fault(bad: BadLabels, source: str, value: float, place: str, problem: Problem) -> Finding:
    """Return the one best explanation of labels that are no class index."""
    first, classes = bad.first_label, problem.layout.classes
    seen = (
        f"{source} holds the label {value:.9g} at {place}, but with {counted(classes, 'class')} "
        f"a label is a whole number from {first} to {first + classes - 1}"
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
            f"{seen} No label is {first} and the largest is {first + classes}, so they seem to "
            f"count from {first + 1}.",
            f"Add --first-label {first + 1}.",
        )
    if bad.void is not None:
        repeated = set(problem.labels_to_keep_ignoring()) - {*problem.settings.options.ignore_label}
        options = " ".join(f"--ignore-label {label}" for label in (*repeated, bad.void))
        fix = f"If it marks positions to leave out, add {options}."
        if bad.void == 255 and bad.good_range == (0, 0):
            fix += (
                " If 255 is the foreground of a black-and-white mask, change it to 1 instead, or "
                "give one logit per pixel with --binary."
            )
        if bad.void == -1 and bad.good_range == (1, 1):
            fix += " If -1 is the negative class, change it to 0 instead."
        return Finding("void-label", f"{seen} {bad.void} is a usual mark for 'no label'.", fix)
    return Finding(
        "labels-damaged",
        f"{seen} Out of range: {listed((f'{label:.9g}' for label in bad.distinct), 6)}.",
        "Check that the model has an output for every class, and that a mask's palette was not "
        "converted to greys. --ignore-label N leaves a value out.",
    )
