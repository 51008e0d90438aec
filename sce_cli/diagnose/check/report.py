"""What `sce check` found, and the words for a failure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.notices import Notice
from sce_cli.base.report import optional
from sce_cli.base.words import shape_text
from sce_cli.diagnose.check.cases import Case
from sce_cli.diagnose.check.examiner import Outcome
from sce_cli.diagnose.doctor.explanations import Match

_MOST_VALUES = 2**16  # of a weight or its gradient; the seed gives a larger one again
_NAMES = {"logits": "the logits", "hidden": "the hidden states"}


@dataclass(frozen=True)
class Failure:
    """A probe that failed, with the smallest failing input that was found."""

    code: str
    severity: str
    message: str
    fix: str
    logits: list[Any]  # N×C, or B×T×C
    labels: list[Any]
    expected: Any
    got: Any  # None if the function gave no number
    matches: tuple[Match, ...] | None = optional()
    by: str | None = optional()  # the input whose gradient is wrong
    upstream: Any = optional()
    hidden: list[list[float]] | None = optional()
    weight: list[list[float]] | None = optional()
    bias: list[float] | None = optional()

    def lines(self, dtype: str) -> list[tuple[str, str]]:
        """Return the input and both results as short text, each after its title."""
        digits = 7 if dtype in ("float32", "float64") else 4
        titles = ("logits", "labels", "upstream", "expected", "got")
        values = {title: getattr(self, title) for title in titles}
        lines = {title: _short(x, digits) for title, x in values.items() if x is not None}
        if self.got is not None and _is_large(self.expected):
            row = _worst_row(np.array(self.got), np.array(self.expected))
            for title in ("expected", "got"):
                lines[title] = f"in row {row:,}, {_short(values[title][row], digits)}"
        return list(lines.items())


def _is_large(value: Any) -> bool:
    return np.ndim(value) >= 2 and math.prod(np.shape(value)[:-1]) > 4 * (np.ndim(value) - 1)


def _worst_row(got: NDArray[Any], expected: NDArray[Any]) -> int:
    gaps = np.nan_to_num(np.abs(got - expected), nan=np.inf)
    return int(gaps.reshape(len(gaps), -1).max(axis=1).argmax())


def _short(value: Any, digits: int) -> str:
    """Return a number or nested lists, with only the ends of a long list."""
    if not isinstance(value, list):
        return f"{value:.{digits}g}" if isinstance(value, float) else str(value)
    if _is_large(value):
        return f"{shape_text(np.shape(value))} values"
    if len(value) <= 10:
        return f"[{', '.join(_short(item, digits) for item in value)}]"
    first, last = (", ".join(_short(x, digits) for x in part) for part in (value[:2], value[-2:]))
    return f"[{first}, ... {len(value) - 4:,} more ..., {last}]"


@dataclass(frozen=True, repr=False)
class Check:
    """What the probes found. The attributes are the JSON keys."""

    verdict: str  # pass or fail
    passed: tuple[str, ...]
    findings: tuple[Failure, ...]
    skipped: dict[str, str]  # the reason, by probe
    errors: dict[str, float]  # the largest relative one, by probe
    arrays: str
    dtype: str
    notices: tuple[Notice, ...]

    @property
    def is_clear(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        lines = [f"Check({self.verdict}; passed: {', '.join(self.passed) or 'none'})"]
        for failure in self.findings:
            lines.append(f"{failure.code}: {failure.message}")
            lines += (f"  {title}: {text}" for title, text in failure.lines(self.dtype))
            lines.append(f"  Fix: {failure.fix}")
        return "\n".join(lines)


def what_is_wrong(miss: Outcome) -> str:
    """Return a clause on the loss or the gradient."""
    if miss.broken:
        return miss.broken
    if not miss.by:
        return "the loss is wrong"
    amount = f"{miss.error:.2g} of its norm off" if miss.error < 0.001 else f"{miss.error:.1%} off"
    name = _NAMES.get(miss.by, f"the {miss.by}")
    return f"the gradient by {name} is {amount if math.isfinite(miss.error) else 'not finite'}"


def on_the_length(miss: Outcome, before: Outcome | None, rows_in: Callable[[Case], int]) -> str:
    """Return from how many rows on the function is wrong. `before` has one row less."""
    rows = rows_in(miss.case)
    if before is None or not before.is_right:
        return ""
    if miss.error <= 2 * before.error:  # the error was there, but within the tolerance
        return f"From {rows:,} rows on, its error of {miss.error:.2%} is more than rounding."
    return f"It is right up to {rows_in(before.case):,} rows, and wrong from {rows:,}."


def failure(
    code: str,
    message: str,
    fix: str,
    miss: Outcome,
    given: tuple[Case, NDArray[Any]],
    matches: tuple[Match, ...],
) -> Failure:
    """Return the finding. `given` are the case and the labels as the function got them."""
    case, labels = given
    expected, got = miss.expected, miss.got
    if got is not None and miss.by == "weight" and expected.size > _MOST_VALUES:
        row = _worst_row(got, expected)
        expected, got = expected[row], got[row]
        message += f" The results below are its row {row:,}."
    arrays: dict[str, Any] = {}
    if case.is_linear and case.arrays[1].size <= _MOST_VALUES:
        lists = (array.tolist() for array in case.arrays)
        arrays = dict(zip(("hidden", "weight", "bias"), lists, strict=False))
    if case.upstream is not None:
        arrays["upstream"] = (case.upstream if miss.is_of_rows else case.upstream[0]).tolist()
    results = expected.tolist(), None if got is None else got.tolist()
    shape = (case.sequences, -1, case.shape[1]) if case.sequences else case.shape
    inputs = case.logits.reshape(shape).tolist(), labels.tolist()
    return Failure(
        code, "problem", message, fix, *inputs, *results, matches or None, miss.by or None, **arrays
    )
