"""--max and --min: bounds on the numbers of a report."""

import math
from typing import Any, NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.report import number_keys
from sce_cli.base.words import listed, quoted

_SHARES = (
    "accuracy",
    "accuracy_a",
    "accuracy_b",
    "agreement",
    "confidence",
    "ece",
    "ece_after",
    "max_probability_difference",
    "skill",
)


class Gate(NamedTuple):
    option: str  # max or min
    key: str
    bound: float

    def failure(self, report: Any) -> str | None:
        value = getattr(report, self.key)
        if value is not None and (
            value <= self.bound if self.option == "max" else value >= self.bound
        ):
            return None
        found = "not in this result" if value is None else repr(value)
        return (
            f"{self.key} is {found}, so --{self.option} {self.key}={self.bound:.15g} does not hold."
        )


def parse(option: str, text: str, report_type: type) -> Gate:
    key, _, number = (part.strip() for part in text.partition("="))
    if key not in (keys := number_keys(report_type)):
        raise InputError(f"--{option} knows no number {quoted(key)}. It knows {listed(keys, 40)}.")
    try:
        if math.isnan(bound := float(number)):
            raise ValueError
    except ValueError:
        raise InputError(f"--{option} needs a bound, as in --{option} {key}=0.5.") from None
    if option == "max" and key in _SHARES and bound > 1:
        raise InputError(
            f"{key} is a share from 0 to 1, so --max {text} could never fail. For a percentage, "
            f"write --max {key}={bound / 100:g}"
        )
    return Gate(option, key, bound)
