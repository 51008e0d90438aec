"""One small function for each thing that goes wrong. docs/debugging.md gives the thresholds.

A false alarm costs more than a miss, so each rule asks for more than its obvious sign.
"""

import math
from dataclasses import replace

import numpy as np

from sce_cli.arrays.boxes import squeezed
from sce_cli.arrays.reductions import sums_to_one, total_is_one
from sce_cli.diagnose.doctor import trials
from sce_cli.diagnose.doctor.survey import LOG_SUM_TOLERANCE, Survey
from sce_cli.metrics.evaluate import Loss
from sce_cli.problem import faults
from sce_cli.problem.faults import Finding
from sce_cli.problem.job import Job

FLOAT16_MAX = 65_504
SIGNIFICANT = 1e-4
MANY_EQUAL_ROWS = 5
FEWEST_TOKENS = 5


def repaired(finding: Finding, options: str, result: Loss | None) -> Finding:
    return replace(finding, options=options, loss=result.value) if result else finding


def surprise(hits: int, count: int, rate: float) -> float:
    """The binomial chance of `hits` or more, at this rate."""
    if hits <= count * rate:
        return 1.0
    if rate <= 0:
        return 0.0
    ways = math.lgamma(count + 1) - math.lgamma(hits + 1) - math.lgamma(count - hits + 1)
    first = math.exp(ways + hits * math.log(rate) + (count - hits) * math.log1p(-rate))
    # Later terms shrink at least as fast as the second does, which bounds their sum.
    return first / (1 - (count - hits) * rate / ((hits + 1) * (1 - rate)))


def non_finite(survey: Survey) -> Finding | None:
    if first := survey.unscorable.first_broken:
        count = f"Positions affected: {survey.unscorable.broken:,} of {survey.job.size:,}."
        return replace(first, message=f"{first.message} {count}")
    return survey.loss.sums.finding() if survey.loss else None


def wrong_axis(survey: Survey) -> Finding | None:
    job, extent = survey.job, survey.extent
    if not extent or job.layout.repeats_logits or extent.normalized_logs:
        return None
    are_logs = extent.low < 0
    if extent.high > (0 if are_logs else 1) or extent.low == extent.high:
        return None
    through, kind = (np.exp, "log-probabilities") if are_logs else (np.asarray, "probabilities")
    if len(squeezed(job.layout.shape)) < 2 or sums_to_one(job.logits, job.layout.axis, through):
        return None
    subject = (
        f"The {'exponentials of the ' * are_logs}values in {job.inputs.logits.source} sum to 1"
    )
    fix = f"Take the model's softmax along axis {job.layout.axis}, or give its raw logits."
    for axis, length in enumerate(job.layout.shape):
        if axis != job.layout.axis and length > 1 and sums_to_one(job.logits, axis, through):
            message = f"{subject} along axis {axis}, but the classes are on axis {job.layout.axis}."
            finding = Finding("wrong-axis", message, fix)
            if not (other := trials.changed(job, axis=axis, kind=kind)):
                return finding
            finding = replace(finding, fix=f"{fix} Or, if the classes are on axis {axis}, say so.")
            return repaired(finding, f"--axis {axis} --from {kind}", other)
    if total_is_one(job.logits, through):
        message = f"{subject} over the whole array, as when a softmax is given no axis."
        return Finding("wrong-axis", message, fix)
    return None


def probabilities_as_logits(survey: Survey) -> Finding | None:
    job = survey.job
    if not survey.suspicions.like_probabilities:
        return None
    finding = faults.probabilities_as_logits(job.inputs.logits.source)
    floor = (math.log(math.e + job.layout.classes - 1) - 1) / job.settings.nats_per_unit
    finding = replace(finding, message=f"{finding.message} The loss cannot fall below {floor:.4g}.")
    result = trials.changed(job, kind="probabilities") if job.settings.temperature == 1 else None
    return repaired(finding, "--from probabilities", result)


def not_probabilities(survey: Survey) -> Finding | None:
    job, extent = survey.job, survey.extent
    if job.settings.kind == "log-probabilities" and extent and extent.high > LOG_SUM_TOLERANCE:
        positive = Finding(
            "not-probabilities",
            f"{job.inputs.logits.source} holds {extent.high:.4g}, but log-probabilities are never "
            "above 0.",
            "If these are raw scores, use --from logits; NLLLoss needs a log_softmax first.",
        )
        return repaired(positive, "--from logits", trials.changed(job, kind="logits"))
    if job.settings.kind != "probabilities":
        return None
    if finding := survey.unscorable.impossible:
        return repaired(finding, "--from logits", trials.changed(job, kind="logits"))
    return survey.suspicions.finding()


def log_probabilities(survey: Survey) -> Finding | None:
    if survey.job.settings.kind != "logits" or not (
        survey.extent and survey.extent.normalized_logs
    ):
        return None
    return Finding(
        "log-probabilities",
        f"The values in {survey.job.inputs.logits.source} are already log-probabilities.",
        "Nothing to do: a second log-softmax changes nothing.",
        "note",
    )


def constant_logits(survey: Survey) -> Finding | None:
    job, extent = survey.job, survey.extent
    if not extent or extent.common_row is None or extent.positions < MANY_EQUAL_ROWS:
        return None
    if job.layout.repeats_logits or job.layout.classes == 1:
        return None
    if extent.low == extent.high and (extent.high == 0 or job.settings.kind != "logits"):
        return Finding(
            "constant-logits",
            f"All classes are equally likely at {extent.positions:,} positions.",
            "That is right for a last layer that starts at zero. Later on, check that it learns.",
            "note",
        )
    return Finding(
        "constant-logits",
        f"All {extent.positions:,} positions have the same logits: the output does not depend "
        "on the input, as in a dead network.",
        "Look for dead ReLUs after too high a learning rate, or for inputs that are all equal.",
    )


def all_ignored(survey: Survey) -> Finding | None:
    if not survey.loss or survey.unscorable.found:
        return None
    return survey.loss.divisor.finding()


def labels_offset(survey: Survey) -> Finding | None:
    agreement, job = survey.agreement, survey.job
    if not agreement or not agreement.count or job.layout.soft:
        return None
    count = agreement.count
    offset = max(1, -1, key=agreement.hits.__getitem__)
    hits, chance = agreement.hits[offset], agreement.chance(offset)
    if hits < 2 * agreement.hits[0] or surprise(hits, count, chance) >= SIGNIFICANT:
        return None
    # Untrained networks also sort clustered data, by accident but without conviction.
    moved = trials.attempt(replace(job, label_offset=job.label_offset + offset, lenient=True))
    assert survey.loss is not None
    if not moved or not moved.plain_mean < survey.loss.plain_mean - 1:
        return None
    if hits / count - chance < 0.2 * (1 - chance):
        return None
    verb = "Adding 1 to" if offset > 0 else "Subtracting 1 from"
    return Finding(
        "labels-offset",
        f"{verb} every label raises the accuracy from {agreement.hits[0] / count:.1%} to "
        f"{hits / count:.1%}, so labels and model number the classes differently.",
        "Check for a background class that only one side counts, or two classes in swapped order. "
        f"Moved, the labels that stay in range give a loss of {moved.value:.7g}.",
    )


def labels_unshifted(survey: Survey) -> Finding | None:
    job, loss = survey.job, survey.loss
    if not loss or not loss.plain_mean > 1 or not (other := survey.other_shift):
        return None
    enough = min(0.75 * loss.plain_mean, loss.plain_mean - 1, 0.75 * math.log(job.layout.classes))
    if other.divisor.scored < FEWEST_TOKENS or not other.plain_mean < enough:
        return None
    drop = f"lowers the loss from {loss.value:.4g} to {other.value:.4g}"
    if job.settings.shift:
        return Finding(
            "labels-shifted-twice",
            f"Leaving out --shift {drop}: these labels are already the next tokens.",
            "Shift once only: leave out --shift, and check that the model does not shift again.",
        )
    finding = Finding(
        "labels-unshifted",
        f"Scoring each position against the next label {drop}: the model predicts the next "
        "token, but the labels are the current ones.",
        "Shift the labels by one.",
    )
    return repaired(finding, "--shift", other)


def confidently_wrong(survey: Survey) -> Finding | None:
    agreement, loss = survey.agreement, survey.loss
    if not agreement or not loss or not agreement.count:
        return None
    count, hits, chance = agreement.count, agreement.hits[0], agreement.chance()
    confidence = min(1.0, agreement.confidence / count)
    near_chance = (
        hits / count - chance < 0.15 * (1 - chance) or surprise(hits, count, chance) > 0.01
    )
    too_many_misses = count >= 16 and surprise(count - hits, count, 1 - confidence) < SIGNIFICANT
    worse_than_guessing = loss.plain_mean > math.log(survey.job.layout.classes) + 0.75
    if not (confidence > 0.7 and near_chance and too_many_misses and worse_than_guessing):
        return None
    return Finding(
        "confidently-wrong",
        f"The model is {confidence:.0%} sure on average but right at {hits / count:.1%} of "
        f"{count:,} positions, where chance gives {chance:.1%}.",
        "Check that logits and labels were not shuffled apart. Before training, the logits are "
        "far too large: scale the inputs, or shrink the last layer's weights.",
    )


def uneven_samples(survey: Survey) -> Finding | None:
    if not survey.samples:
        return None
    ranges = [(counts.min(), counts.max()) for _, _, counts in survey.samples.with_counts()]
    fewest, most = int(np.min(ranges)), int(np.max(ranges))
    if fewest == most:
        return None
    return Finding(
        "uneven-samples",
        f"Samples have from {fewest:,} to {most:,} scored positions, so a mean of their means "
        "differs from the mean.",
        "When accumulating gradients or batches, add up sums and divide once.",
        "note",
    )


def float16_overflow(survey: Survey) -> Finding | None:
    loss, dtype = survey.loss, survey.job.logits.dtype
    if not loss or (dtype.kind, dtype.itemsize) != ("f", 2):
        return None
    if not (FLOAT16_MAX < float(loss.sums.total) < math.inf or loss.divisor.scored > FLOAT16_MAX):
        return None
    return Finding(
        "float16-overflow",
        f"The logits are float16, whose largest number is {FLOAT16_MAX:,}, but the losses add up "
        f"to {float(loss.sums.total):,.0f} over {loss.divisor.scored:,} positions. A framework "
        "that sums in float16 gives inf or NaN.",
        "Cast the logits to float32 before the loss.",
        "note",
    )


def bad_labels(job: Job, finding: Finding, bad: faults.BadLabels) -> tuple[Finding, Job]:
    """The finding with its repair, and the likeliest reading, which the other rules then use."""
    if bad.are_one_based(job.layout.classes):
        job = replace(job, label_offset=-1)
        if result := trials.attempt(job):
            finding = replace(finding, fix=f"{finding.fix} The loss is then {result.value:.7g}.")
        return finding, job
    if bad.void is not None:
        ignored = (*job.settings.ignore_labels, bad.void)
        job = replace(job, settings=replace(job.settings, ignore_labels=ignored))
        options = " ".join(f"--ignore-label {label}" for label in ignored)
        return repaired(finding, options, trials.attempt(job)), job
    return finding, replace(job, lenient=True)
