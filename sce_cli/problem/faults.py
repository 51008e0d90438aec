"""What can be wrong with the values. `loss` raises or warns with these; `doctor` lists them."""

from dataclasses import dataclass

import numpy as np

from sce_cli.base.words import counted
from sce_cli.maths import core


@dataclass(frozen=True)
class Finding:
    """Something wrong or worth knowing, and what to do about it."""

    code: str
    message: str
    fix: str
    severity: str = "problem"

    @property
    def text(self) -> str:
        return f"{self.message} {self.fix}"


def broken_rows(rows: core.Floats) -> core.Bools:
    """Return which rows hold NaN or +inf, or nothing but -inf."""
    broken: core.Bools = ~np.isfinite(rows.max(axis=1))
    return broken


def broken_class(row: core.Floats) -> int | None:
    """Return the first class that breaks a broken row; None if it is all -inf."""
    culprits = np.flatnonzero(~(row < np.inf))
    return int(culprits[0]) if len(culprits) else None


def non_finite(source: str, value: float, place: str) -> Finding:
    what = "only -inf in the row of" if value == -np.inf else f"{value} at"
    return Finding(
        "non-finite",
        f"{source} holds {what} {place}, so that position has no softmax.",
        "Look for an overflow, a division by zero or a mask over a whole row in the model. "
        "If the position is padding, leave it out with --mask or --ignore-label.",
    )


def infinite_loss(count: int, source: str, place: str, value: float) -> Finding:
    return Finding(
        "non-finite",
        f"The exact loss is inf at {counted(count, 'position')}, first at {place} of {source}: "
        "a class that the target needs has a probability of 0 (a logit of -inf), or float64 "
        "overflows.",
        "If probabilities were rounded to 0, --like sklearn or --like keras clips them. If you "
        "mask classes, never mask the true one, and use no label smoothing.",
    )


def outside_unit_range(rows: core.Floats) -> core.Bools:
    outside: core.Bools = (rows.min(axis=1) < 0) | (rows.max(axis=1) > 1)
    return outside


def impossible_probability(source: str, value: float, place: str, option: str) -> Finding:
    return Finding(
        "not-probabilities",
        f"{source} holds {value:.9g} at {place}, but probabilities lie between 0 and 1.",
        f"If these are raw scores, use {option} logits; if logarithms, {option} log-probabilities."
        + (" Divide percentages by 100." if 1 < value <= 100 else ""),
    )


def unnormalized(count: int, source: str, place: str, total: float) -> Finding:
    return Finding(
        "not-probabilities",
        f"The probabilities in {source} do not sum to 1 at {counted(count, 'position')}: "
        f"at {place} they sum to {total:.4g}.",
        "Unless they were rounded, check --axis, and give a flat list its --shape. If they come "
        "from a sigmoid, add --binary.",
    )


def positive_logs(option: str, count: int, source: str, place: str, value: float) -> Finding:
    return Finding(
        "not-probabilities",
        f"{source} holds {value:.4g} at {place}, but log-probabilities are never above 0.",
        f"If these are raw scores, use {option} logits; NLLLoss needs a log_softmax first.",
    )


def partial_distribution(count: int, source: str, place: str, total: float) -> Finding:
    return Finding(
        "not-probabilities",
        f"The log-probabilities in {source} are no whole distribution at "
        f"{counted(count, 'position')}: at {place}, their exponentials sum to {total:.4g}.",
        "The top k alone give a wrong result here. Save every class, or each token's own value "
        "for --from token-logprobs.",
    )


def probabilities_as_logits(source: str, *, binary: bool) -> Finding:
    sign, function = ("", "sigmoid") if binary else (" and sum to 1", "softmax")
    return Finding(
        "probabilities-as-logits",
        f"The values of {source} lie between 0 and 1{sign}, like probabilities, but are "
        f"read as logits, so the {function} is taken twice.",
        "If they are probabilities, add --from probabilities.",
    )


def token_ids_as_logits(source: str) -> Finding:
    return Finding(
        "integers-as-logits",
        f"{source} holds whole numbers in the thousands, like token ids, but is read as logits.",
        "Give the model's output first and the labels second. Scale quantised logits to floats.",
    )


def nothing_scored(positions: int, scored: int) -> Finding:
    if scored:
        return Finding(
            "all-ignored", "The weights of the scored positions add up to 0.", "Check the weights."
        )
    return Finding(
        "all-ignored",
        f"No position is scored: {positions:,} of {positions:,} are ignored.",
        "Check --ignore-label and --mask, and whether padding or truncation leaves any real label.",
    )
