"""A number that the user's code printed, and how far it may honestly be from the exact one."""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from sce_cli.diagnose.doctor.survey import Survey
from sce_cli.engine.walk import first_block
from sce_cli.formats.readers.number import read_number
from sce_cli.maths import core

FLOAT32_STEP = 2.0**-23
MOST_PRINTED_VALUES = 10**5


class Reported(NamedTuple):
    text: str
    value: float
    half_unit: float  # of the last digit typed

    @classmethod
    def of(cls, pasted: str) -> "Reported":
        text = read_number(pasted, "--reported")
        exponent = Decimal(text).as_tuple().exponent
        # Any small number rounds to 0, so that would match by chance.
        is_rounded = isinstance(exponent, int) and float(text) != 0
        return cls(text, float(text), float(f"5e{int(exponent) - 1}") if is_rounded else 0.0)

    @property
    def has_few_digits(self) -> bool:
        return self.half_unit > 1e-4 * max(1.0, abs(self.value))


class Noise(NamedTuple):
    """What float32 and rounded inputs can add to a mean loss."""

    relative: float = 3e-6
    nats: float = FLOAT32_STEP


def noise_of(survey: Survey) -> Noise:
    assert survey.loss is not None
    problem, count = survey.first, survey.loss.divisor.scored
    # Caffe adds its positions one by one, so its rounding drifts; the others' mostly cancels.
    is_caffe = problem.settings.convention.title == "Caffe"
    drift = count * FLOAT32_STEP / 8 if is_caffe else math.sqrt(count) * FLOAT32_STEP / 4
    # A sum over classes drops the terms that are under half a step of what it has so far.
    over_classes = FLOAT32_STEP * (2 + problem.layout.classes / 8)
    extent = survey.extent
    size = min(1e3, max(abs(extent.high), abs(extent.lowest_peak))) if extent else 0.0
    by_size = FLOAT32_STEP * size / problem.settings.options.temperature / math.sqrt(max(1, count))
    return Noise(
        Noise().relative + drift, over_classes + by_size + _from_printing(survey) / max(1, count)
    )


def _from_printing(survey: Survey) -> float:
    """Return how far the sum of the losses may be off, if the values were rounded for printing."""
    problem = survey.first
    if survey.dataset.is_many or problem.size * problem.layout.classes > MOST_PRINTED_VALUES:
        return 0.0
    block = first_block(problem, problem.size)
    scores, given = block.scores, slice(1 if problem.settings.binary else 0, None)
    if not (half_units := _half_units(scores.values[:, given], scores.stored.dtype)).any():
        return 0.0
    if scores.kind == "logits":
        slopes = block.gradient(1.0)
    else:
        slopes = block.targets.distribution() * block.scored[:, None]
        slopes /= scores.values if scores.kind == "probabilities" else 1
    errors = np.nan_to_num(np.abs(slopes) * half_units, posinf=0.0)
    return float(min(errors.sum(), 3.5 * np.sqrt(np.square(errors).sum())))  # six deviations


def _half_units(values: core.Floats, dtype: np.dtype) -> core.Floats:
    """Return half of each value's last digit. Typed values and binary fractions count as exact."""
    values = np.where(np.abs(values) < 1e9, values, 0.0)  # masks are not rounded

    def fit(units: core.Floats | float) -> bool:
        error = np.abs(np.round(values / units) * units - values)
        return bool((error <= np.finfo(dtype).eps * np.abs(values)).all())

    units = np.zeros_like(values)
    if fit(2.0**-10):
        return units
    decimals = next((count for count in range(7) if fit(10.0**-count)), 0)
    if decimals >= 3:
        units += 10.0**-decimals
    fifth_digit = 10.0 ** (np.floor(np.log10(np.abs(values) + 1e-300)) - 4)  # as in 1.2345e+02
    if fit(fifth_digit) and not fit(10 * fifth_digit):
        units = np.maximum(units, fifth_digit)
    return units / 2
