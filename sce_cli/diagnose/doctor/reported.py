"""A number that the user's framework printed, and what may equal it."""

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from sce_cli.base.messages import InputError, quoted
from sce_cli.maths.conventions import KNOWN_FLOORS

# What a float32 framework can deliver, however many digits it prints.
FLOAT32_RELATIVE, FLOAT32_ABSOLUTE = 3e-6, 1.2e-7
USUAL_CLASSES = {
    **dict.fromkeys((2, 3, 10, 100, 1000), ""),
    30522: " (BERT's vocabulary)",
    32000: " (Llama 2's vocabulary)",
    50257: " (GPT-2's vocabulary)",
    128256: " (Llama 3's vocabulary)",
    151936: " (Qwen2's vocabulary)",
    256000: " (Gemma's vocabulary)",
}


class Match(NamedTuple):
    code: str
    loss: float
    explanation: str


class Reported(NamedTuple):
    text: str
    value: float
    half_unit: float  # of the last digit typed

    @property
    def has_few_digits(self) -> bool:
        return self.half_unit > 1e-4 * max(1.0, abs(self.value))

    def equals(self, match: Match) -> bool:
        if not (math.isfinite(self.value) and math.isfinite(match.loss)):
            return str(self.value) == str(match.loss)
        noise = FLOAT32_RELATIVE * abs(match.loss) + FLOAT32_ABSOLUTE
        if match.code == "perplexity":  # the loss's error is the exponent's
            noise *= max(1.0, math.log(max(1.0, match.loss)))
        return abs(match.loss - self.value) <= self.half_unit + noise


def parse(text: str) -> Reported:
    try:
        exponent = Decimal(text).as_tuple().exponent
        half_unit = float(f"5e{exponent - 1}") if isinstance(exponent, int) else 0.0
        return Reported(text, float(text), half_unit)
    except (InvalidOperation, ValueError):
        raise InputError(f"--reported needs one number, not {quoted(text)}.") from None


def matching(reported: Reported, candidates: Iterable[Match]) -> list[Match]:
    """The first candidate is the baseline: those that merely equal it explain nothing."""
    baseline, *others = candidates
    found = [baseline] if reported.equals(baseline) else []
    for match in others:
        twins = [baseline, *(earlier for earlier in found if earlier.code == match.code)]
        is_twin = any(math.isclose(match.loss, twin.loss, rel_tol=1e-6) for twin in twins)
        if math.isfinite(match.loss) and not is_twin and reported.equals(match):
            found.append(match)
    return found


def uniform(classes: int, nats_per_unit: float) -> Match:
    return Match(
        "uniform",
        math.log(classes) / nats_per_unit,
        f"ln C for {classes:,} classes{USUAL_CLASSES.get(classes, '')}: the loss of a model that "
        "knows nothing.",
    )


def constants(classes: Iterable[int], nats_per_unit: float) -> Iterator[Match]:
    for floor, whose in KNOWN_FLOORS.items():
        yield Match(
            "clipped",
            -math.log(floor) / nats_per_unit,
            f"The cap that {whose} puts on a loss, by raising probabilities to {floor:.3g}: every "
            "position is hopelessly wrong, usually because training diverged.",
        )
    for count in classes:
        yield uniform(count, nats_per_unit)
