"""Which explanations give the reported number, and are the work of the cause that they name."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from sce_cli.diagnose.doctor import explanations
from sce_cli.diagnose.doctor.bounds import COSTLY
from sce_cli.diagnose.doctor.explanations import Match
from sce_cli.diagnose.doctor.formulas import OtherSums
from sce_cli.diagnose.doctor.reported import Noise, Reported, noise_of
from sce_cli.diagnose.doctor.survey import Survey
from sce_cli.engine.walk import evaluate
from sce_cli.problem.faults import Finding

_SIGNIFICAND_BITS = {"bfloat16": 8, "float16": 11}
_FLOAT32_EXP_RANGE = (-103.97, 88.72)
_FLOAT16_EXP_RANGE = (-17.33, 11.09)
_FLOAT32_ALONE = Noise()


def equal_to(
    reported: Reported,
    candidates: Iterable[Match],
    noise: Noise = _FLOAT32_ALONE,
    gain: float = 1.0,
) -> list[Match]:
    """Return the candidates that equal the reported number, within its noise.

    `gain` is the change of the loss per nat of its mean: 1, unless it is a sum or weighted.
    """

    def is_equal(match: Match) -> bool:
        if not (math.isfinite(reported.value) and math.isfinite(match.loss)):
            return str(reported.value) == str(match.loss)
        allowed = noise.relative * abs(match.loss) + noise.nats * abs(
            gain if match.gain is None else match.gain
        )
        return abs(match.loss - reported.value) <= reported.half_unit + allowed

    return [match for match in candidates if is_equal(match)]


def explain(
    reported: Reported,
    survey: Survey,
    baseline: Match,
    repaired: list[Match],
    findings: list[Finding],
) -> list[Match]:
    """Return the causes of the reported number.

    The simplest tier that gives the number speaks alone: the others would only echo it.
    """
    assert survey.loss is not None
    noise, gain = noise_of(survey), survey.loss.divisor.apply(survey.loss.divisor.scored)
    if found := equal_to(reported, [baseline], noise, gain):
        return found
    if not math.isfinite(reported.value):
        return list(_causes_of_nan(reported.value, survey, findings))
    if reported.value == 0:
        noise = Noise(0, 0)  # or it would match whatever is small
    if found := equal_to(reported, repaired, noise, gain):
        return found[:1]
    _add_costly_formulas(reported, survey, noise, gain)
    for match in equal_to(reported, explanations.candidates(survey), noise, gain):
        # A factor that the input's own counts explain needs no accumulation, and the other
        # formulas leave out a z-loss too.
        twins = [baseline]
        twins += (e for e in found if match.code in (e.code, "accumulation") or e.code == "z-loss")
        is_another_size = match.code == "mean-of-means" and any(e.code == match.code for e in found)
        is_a_twin = any(math.isclose(match.loss, twin.loss, rel_tol=1e-6) for twin in twins)
        if not is_another_size and not is_a_twin:
            found.append(match)
    return found or equal_to(reported, _low_precision(baseline.loss), Noise(0, 1e-12))[:1]


def _add_costly_formulas(reported: Reported, survey: Survey, noise: Noise, gain: float) -> None:
    """Work out, in a second pass, those that their bounds do not rule out."""
    assert survey.loss and survey.sums and survey.bounds
    names = []
    for name in COSTLY:
        ends = np.array([survey.loss.divisor.apply(total) for total in survey.bounds[name]])
        # The sigmoids are also averaged over the classes.
        divisors = (1, survey.first.layout.classes) if name == "sigmoids" else (1,)
        nearest = [float(np.clip(reported.value, *np.sort(ends / each))) for each in divisors]
        could_match = equal_to(reported, [Match(name, each, "") for each in nearest], noise, gain)
        if could_match or not np.isfinite(ends).all():
            names.append(name)
    if names:
        evaluate(survey.dataset, [costly := OtherSums(names)])
        survey.sums.take_in(costly)


def _low_precision(loss: float) -> Iterator[Match]:
    """Yield the numbers of a 16-bit type that lie within two of its steps of the loss."""
    if not math.isfinite(loss) or loss == 0:
        return
    for name, bits in _SIGNIFICAND_BITS.items():
        step = 2.0 ** (math.frexp(loss)[1] - bits)
        for count in range(math.ceil(loss / step - 2), math.floor(loss / step + 2) + 1):
            explanation = (
                f"The loss as {name} computes it, whose numbers are {step:.2g} apart here. Cast "
                "the logits to float32 before the loss."
            )
            yield Match("low-precision", count * step, explanation)


def _causes_of_nan(value: float, survey: Survey, findings: list[Finding]) -> Iterator[Match]:
    """Yield what in these inputs could make a framework's loss NaN or infinite."""
    extent, sums, settings = survey.extent, survey.sums, survey.first.settings
    for finding in findings:
        if finding.code in ("float16-overflow", "non-finite", "all-ignored"):
            yield Match(finding.code, value, f"See {finding.code} above.")
        elif finding.code in ("labels-one-based", "void-label", "labels-damaged") and math.isnan(
            value
        ):
            yield Match(finding.code, value, "TensorFlow gives NaN for a label out of range.")
    if not extent or not sums:
        return
    is_half = survey.first.inputs.logits.values.dtype == np.float16
    low, high = _FLOAT16_EXP_RANGE if is_half else _FLOAT32_EXP_RANGE
    advice = "Give the logits to the framework's own loss, which takes no such exp."
    if settings.kind == "logits" and extent.high / settings.options.temperature > high:
        explanation = f"exp overflows past {high}, and a logit is {extent.high:.4g}. {advice}"
        yield Match("exp-overflow", value, explanation)
    elif settings.kind == "logits" and (
        extent.lowest_peak < low or -low < sums.largest_loss < math.inf
    ):
        explanation = (
            f"exp is 0 below {low}, so a softmax and then a logarithm gives ln 0. {advice}"
        )
        yield Match("exp-overflow", value, explanation)
    if math.isnan(value) and extent.low == (0 if settings.kind == "probabilities" else -math.inf):
        explanation = (
            "A class of probability 0 under a target of 0 gives 0 × inf. Give class indices, or "
            "mask with a large finite number."
        )
        yield Match("zero-times-infinity", value, explanation)
