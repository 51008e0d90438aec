"""What can be wrong with the logits themselves.

A false alarm costs more than a miss, so each rule asks for more than its obvious sign.
"""

import math
from dataclasses import replace

import numpy as np

from sce_cli.arrays.boxes import squeezed
from sce_cli.arrays.reductions import sums_to_one, total_is_one
from sce_cli.diagnose.doctor.experiments import Advice, with_options
from sce_cli.diagnose.doctor.label_rules import is_near_chance
from sce_cli.diagnose.doctor.survey import Survey
from sce_cli.problem import faults
from sce_cli.problem.faults import Finding

FLOAT16_MAX = 65_504
MANY_EQUAL_ROWS = 5


def non_finite(survey: Survey) -> Advice | None:
    if first := survey.refused.first_broken:
        total = "" if survey.dataset.is_many else f" of {survey.first.size:,}"
        count = f"Positions affected: {survey.refused.broken:,}{total}."
        return Advice(replace(first, message=f"{first.message} {count}"))
    finding = survey.loss and survey.loss.infinite.finding(faults.infinite_loss)
    return Advice(finding) if finding else None


def probabilities_as_logits(survey: Survey) -> Advice | None:
    problem = survey.look.probabilities
    if not problem or (survey.extent and survey.extent.high == 0):  # a last layer starts at zero
        return None
    finding = faults.probabilities_as_logits(problem.source, binary=problem.settings.binary)
    if not problem.settings.binary:
        others = (problem.layout.classes - 1) * math.exp(-1 / problem.settings.options.temperature)
        floor = math.log1p(others) / problem.settings.nats_per_unit
        finding = replace(
            finding,
            message=f"{finding.message} No unweighted loss of theirs can fall below {floor:.4g}.",
        )
    return Advice(finding, with_options(from_="probabilities"))


def integers_as_logits(survey: Survey) -> Advice | None:
    problem = survey.look.token_ids
    return Advice(faults.token_ids_as_logits(problem.source)) if problem else None


def wrong_axis(survey: Survey) -> Advice | None:
    """Return advice if the values are a distribution along another axis than the classes'."""
    problem, layout, extent = survey.first, survey.first.layout, survey.extent
    if not extent or layout.repeats_logits or extent.normalized_logs or problem.settings.binary:
        return None
    are_logs = extent.low < 0
    if extent.high > (0 if are_logs else 1) or extent.low == extent.high:
        return None
    through, kind = (np.exp, "log-probabilities") if are_logs else (np.asarray, "probabilities")
    if len(squeezed(layout.shape)) < 2 or sums_to_one(problem.logits, layout.axis, through):
        return None
    what = "exponentials of the values" if are_logs else "values"
    subject = f"The {what} in {problem.source} sum to 1"
    fix = f"Take the model's softmax along axis {layout.axis}, or give its raw logits."
    for axis, length in enumerate(layout.shape):
        if axis != layout.axis and length > 1 and sums_to_one(problem.logits, axis, through):
            message = f"{subject} along axis {axis}, but the classes are on axis {layout.axis}."
            could_be_classes = length == layout.classes
            fix += f" Or, if the classes are on axis {axis}, say so." * could_be_classes
            repair = with_options(axis=axis, from_=kind) if could_be_classes else None
            return Advice(Finding("wrong-axis", message, fix), repair)
    if total_is_one(problem.logits, through):
        message = f"{subject} over the whole array, as when a softmax is given no axis."
        return Advice(Finding("wrong-axis", message, fix))
    return None


def not_probabilities(survey: Survey) -> Advice | None:
    kind, finding = survey.first.settings.kind, survey.refused.impossible or survey.kinds.finding()
    if kind == "logits" or not finding:
        return None
    are_scores = survey.refused.impossible or kind == "log-probabilities"
    if kind == "log-probabilities" and survey.extent and survey.extent.normalized_logs:
        return None
    return Advice(finding, with_options(from_="logits") if are_scores else None)


def quantized(survey: Survey) -> Advice | None:
    extent, classes = survey.extent, survey.first.layout.classes
    if not extent or extent.positions < MANY_EQUAL_ROWS or extent.common_row is not None:
        return None
    zero_point = 0 if extent.low >= 0 else -128
    low, high = (total - zero_point * classes for total in extent.row_sums)
    rounding = 2 + min(classes / 2, 96)  # half a step per class, of which most round down to 0
    if not 256 - rounding <= low <= high <= 256 + rounding:
        return None
    return Advice(
        Finding(
            "quantized",
            f"{survey.first.source} holds 8-bit integers whose rows all have about one sum: the "
            "output of a quantised softmax, not logits.",
            f"Save (q - zero_point) × scale, which here seems to be (q + {-zero_point}) / 256, and "
            "add --from probabilities. Better, save the logits before that softmax.",
        )
    )


def rectified_logits(survey: Survey) -> Advice | None:
    problem, extent = survey.first, survey.extent
    if not extent or problem.settings.kind != "logits" or extent.low != 0 or extent.fractions < 100:
        return None
    zeros = (
        extent.zeros / extent.positions / (1 if problem.settings.binary else problem.layout.classes)
    )
    if zeros <= 0.2:
        return None
    return Advice(
        Finding(
            "rectified-logits",
            f"No value of {problem.source} is negative, and {zeros:.0%} are exactly 0, as after a "
            "ReLU. A class at 0 gets no gradient, so the model cannot learn it.",
            "Remove the activation after the last layer.",
        )
    )


def bounded_logits(survey: Survey) -> Advice | None:
    """Return a note on logits that keep to a narrow range.

    Only a note, and only for a model that has learned: the range alone proves nothing.
    """
    problem, extent = survey.first, survey.extent
    if (
        not extent
        or not survey.agreement
        or problem.settings.kind != "logits"
        or problem.settings.binary
    ):
        return None
    count = extent.positions * problem.layout.classes
    if count < 100 or not 0 <= extent.low < extent.high <= 1 or is_near_chance(survey.agreement):
        return None
    message = f"All {count:,} values of {problem.source} lie between 0 and 1, as after a sigmoid."
    fix = (
        "If the model ends in one, remove it; or, if it answers yes-or-no questions, use --binary."
    )
    return Advice(Finding("bounded-logits", message, fix, "note"))


def constant_logits(survey: Survey) -> Advice | None:
    problem, extent = survey.first, survey.extent
    if not extent or extent.common_row is None or extent.positions < MANY_EQUAL_ROWS:
        return None
    if problem.layout.repeats_logits or problem.layout.classes == 1:
        return None
    if extent.low == extent.high and (extent.high == 0 or problem.settings.kind != "logits"):
        message = f"All classes are equally likely at {extent.positions:,} positions."
        fix = "That is right for a last layer that starts at zero. Later on, check that it learns."
        return Advice(Finding("constant-logits", message, fix, "note"))
    return Advice(
        Finding(
            "constant-logits",
            f"All {extent.positions:,} positions have the same logits: the output does not depend "
            "on the input, as in a dead network.",
            "Look for dead ReLUs after too high a learning rate, or for inputs that are all equal.",
        )
    )


def log_probabilities(survey: Survey) -> Advice | None:
    settings, extent = survey.first.settings, survey.extent
    if settings.kind != "logits" or not (extent and extent.normalized_logs):
        return None
    message = f"The values in {survey.first.source} are already log-probabilities."
    fix = "Nothing to do: a second log-softmax changes nothing."
    return Advice(Finding("log-probabilities", message, fix, "note"))


def float16_overflow(survey: Survey) -> Advice | None:
    loss, dtype = survey.loss, survey.first.inputs.logits.values.dtype
    if not loss or (dtype.kind, dtype.itemsize) != ("f", 2):
        return None
    if not (FLOAT16_MAX < float(loss.total) < math.inf or loss.divisor.scored > FLOAT16_MAX):
        return None
    return Advice(
        Finding(
            "float16-overflow",
            f"The logits are float16, whose largest number is {FLOAT16_MAX:,}, but the losses add "
            f"up to {float(loss.total):,.0f} over {loss.divisor.scored:,} positions. A framework "
            "that sums in float16 gives inf or NaN.",
            "Cast the logits to float32 before the loss.",
            "note",
        )
    )
