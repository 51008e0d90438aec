"""The loss under every other convention and every known mistake."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sce_cli.arrays.reductions import log_sum_exp
from sce_cli.arrays.scratch import reshaped
from sce_cli.arrays.views import cut, repeated
from sce_cli.base.report import optional, unpublished
from sce_cli.diagnose.doctor.bounds import SOFT_CAPS
from sce_cli.diagnose.doctor.experiments import attempt
from sce_cli.diagnose.doctor.formulas import (
    DECIMALS,
    EPSILONS,
    PADDING_STEPS,
    OtherSums,
    loss_if,
    padded_count,
)
from sce_cli.diagnose.doctor.survey import Survey
from sce_cli.engine.walk import first_block, walk
from sce_cli.maths.conventions import KNOWN_FLOORS, UNITS
from sce_cli.metrics.totals import Loss, exp
from sce_cli.problem.problem import Problem
from sce_cli.problem.settings import nats_per_unit

ACCUMULATIONS = (2, 3, 4, 8, 16, 32, 64)
SMOOTHINGS = (0.05, 0.1, 0.2)
# The usual sizes first, since only the first that matches is shown.
BATCH_SIZES = tuple(dict.fromkeys((*(2**power for power in range(11)), *range(3, 64))))
_FIRST_SAMPLES, _FEW_CLASSES = 4, 20  # each that is tried can match by chance
USUAL_CLASSES = {
    **dict.fromkeys((2, 3, 10, 100, 1000), ""),
    30522: " (BERT's vocabulary)",
    32000: " (Llama 2's vocabulary)",
    50257: " (GPT-2's vocabulary)",
    128256: " (Llama 3's vocabulary)",
    151936: " (Qwen2's vocabulary)",
    256000: " (Gemma's vocabulary)",
}
_DIVISORS = {
    "valid": ("normalization-valid", "the positions that are not ignored"),
    "weights": ("normalization-weights", "the total weight"),
    "full": ("normalization-full", "all positions, ignored ones too (Caffe's FULL)"),
    "batch-size": ("normalization-batch-size", "the batch size alone (Caffe's BATCH_SIZE)"),
    "none": ("sum", "nothing"),
}
_AFTER_A_SOFTMAX = "NLLLoss needs a log_softmax first."
_NO_FROM_LOGITS = "Keras took the logits for probabilities. Give its loss from_logits=True."
_SWAPPED = "The targets and the predictions are in each other's place. Swap the two arguments."
# Mistakes that keep the divisor: the formula's name, the code, and the explanation.
_FORMULAS = (
    (
        "softmax-twice",
        "softmax-twice",
        "Probabilities were passed as logits. Remove the softmax before the loss.",
    ),
    (
        "sigmoid-twice",
        "softmax-twice",
        "Probabilities were passed as logits. Remove the sigmoid before the loss.",
    ),
    (
        "probabilities",
        "nll-of-probabilities",
        f"Minus the true class's probability. {_AFTER_A_SOFTMAX}",
    ),
    ("values", "nll-of-logits", f"Minus the true class's logit. {_AFTER_A_SOFTMAX}"),
    ("unsmoothed", "label-smoothing", "The loss without the label smoothing that was given."),
    ("sigmoids", "binary", "The sigmoid loss against one-hot targets, summed over the classes."),
    ("positive-term", "positive-term-only", "The binary loss without its term for the answer no."),
    ("renormalized", "renormalized", "The loss after the probabilities are scaled to sum to 1."),
    ("swapped-and-clipped", "arguments-swapped", _SWAPPED),
    ("swapped-as-logits", "arguments-swapped", _SWAPPED),
    ("clipped-then-scaled", "logits-as-probabilities", _NO_FROM_LOGITS),
    ("scaled-then-clipped", "logits-as-probabilities", _NO_FROM_LOGITS),
)


@dataclass(frozen=True)
class Match:
    """One way to arrive at a number."""

    code: str
    loss: float
    explanation: str
    gain: float | None = unpublished()  # its change per nat of the mean loss, if not the usual
    factor: float | None = optional()  # of a gradient that is scaled
    usual_line: str | None = optional()  # of code that causes it
    mended_line: str | None = optional()


def uniform(classes: int, unit: float) -> Match:
    whose = USUAL_CLASSES.get(classes, "")
    explanation = f"ln C for {classes:,} classes{whose}: the loss of a model that knows nothing."
    return Match("uniform", math.log(classes) / unit, explanation, 0.0)


def constants(classes: Iterable[int], unit: float) -> Iterator[Match]:
    for floor, whose in KNOWN_FLOORS.items():
        yield Match(
            "clipped",
            -math.log(floor) / unit,
            f"The cap that {whose} puts on a loss, by raising probabilities to {floor:.3g}: every "
            "position is hopelessly wrong, usually because training diverged.",
        )
    yield from (uniform(count, unit) for count in classes)


def candidates(survey: Survey) -> Iterator[Match]:
    assert survey.loss is not None and survey.sums is not None
    bare = survey.loss.value - survey.loss.z_loss
    yield Match("z-loss", bare, "The loss without the z-loss that was given.")
    for source in (_divisors, _means_of_means, _units, _arrangements, _images_and_reshapes, _parts):
        yield from source(survey, survey.loss)
    for other_source in (_formulas, _by_hand, _smoothings, _clips, _training_recipes, _axes):
        yield from other_source(survey, survey.loss, survey.sums)
    yield uniform(survey.first.layout.classes, survey.first.settings.nats_per_unit)
    yield from _accumulations(survey.loss.value)


def _accumulations(loss: float) -> Iterator[Match]:
    cause = "accumulation steps or devices"
    for count in ACCUMULATIONS:
        yield Match(
            "accumulation",
            loss * count,
            f"{count} times the loss: the means of {count} {cause} were added up.",
            count,
        )
        yield Match(
            "accumulation",
            loss / count,
            f"The loss over {count}: it was logged after being divided among {cause}.",
        )


def _training_recipes(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    """Yield the loss under what large models are often trained with."""
    finish, classes = loss.divisor.apply, survey.first.layout.classes
    bare = loss.value - loss.z_loss
    z_loss = loss.divisor.apply_to_z(1e-4 * sums["z-squares"])
    yield Match("z-loss", bare + z_loss, "The loss includes a z-loss: --z-loss 0.0001.")
    for cap in SOFT_CAPS:
        yield Match(
            "soft-cap", finish(sums[f"cap {cap}"]), f"The logits were capped: --soft-cap {cap}."
        )
    if not math.isclose(sums["focal"], float(loss.exact)):
        for alpha in (1, 0.25):
            explanation = f"The focal loss, {alpha:g} × (1 - p)² × the cross-entropy."
            yield Match("focal", alpha * finish(sums["focal"]), explanation)
    for step in PADDING_STEPS:
        explanation = (
            f"Logits of 0 pad the classes to {padded_count(classes, step):,}. Pad with -inf."
        )
        yield Match("zero-padded", finish(sums[f"padded {step}"]), explanation)
    if not math.isclose(sums["float32"], float(loss.exact), rel_tol=1e-5):
        explanation = (
            "ln Σ exp(z) - z[y] has lost its digits in float32. Subtract the largest logit from "
            "z first, as log_softmax does."
        )
        yield Match("cancellation", finish(sums["float32"]), explanation, 0.0)


def _divisors(survey: Survey, loss: Loss) -> Iterator[Match]:
    divisor, weight = loss.divisor, survey.first.settings.loss_weight
    is_of_sequences = divisor.value("batch-size") == divisor.positions > divisor.samples
    for normalization, (code, what) in _DIVISORS.items():
        is_another_name = {
            "weights": divisor.value("weights") == divisor.value("valid"),
            "batch-size": is_of_sequences,  # it then counts every position, as full does
        }
        if not is_another_name.get(normalization):
            explanation = f"The same sum divided by {what}: --normalization {normalization}."
            value, gain = (
                divisor.apply(x, normalization) for x in (float(loss.total), divisor.scored)
            )
            yield Match(code, value, explanation, gain)
    if is_of_sequences:
        explanation = "The same sum divided by the number of sequences, which no option gives."
        value = divisor.apply(float(loss.total), "none") / divisor.samples
        yield Match(
            "normalization-batch-size", value, explanation, divisor.scored / divisor.samples
        )
    if survey.first.sequence_length and (places := divisor.positions - divisor.samples):
        explanation = "The same sum divided by all N×(T - 1) shifted places, ignored ones too."
        value = divisor.apply(float(loss.total), "none") / places
        yield Match("normalization-full", value, explanation, divisor.scored / places)
    if weight not in (0, 1):
        explanation = "The loss before its weight, as Caffe's top blob holds it."
        yield Match("without-loss-weight", loss.value / weight, explanation, 1.0)
    yield Match("negated", -loss.value, "The log-likelihood: the loss without its minus sign.")
    if not survey.first.settings.binary:
        explanation = "The mean over every class of every position. Sum over the classes first."
        yield Match("per-element", loss.value / survey.first.layout.classes, explanation)


def _means_of_means(survey: Survey, loss: Loss) -> Iterator[Match]:
    """Yield the results of averaging the means of files, batches or samples."""
    settings, advice = survey.first.settings, "Add up the sums, and divide once."
    if survey.files:
        mean = float(np.nanmean(survey.files.rows()["value"])) if loss.divisor.scored else math.nan
        yield Match("mean-of-means", mean, f"The mean of the files' means. {advice}")
    if not survey.samples or not loss.divisor.scored:
        return
    rows = survey.samples.rows()
    totals = rows["value"] * rows["scored"]
    divisors = {"": rows["scored"]}
    if survey.weights:
        weights = survey.weights.rows()
        divisors[", each over its own weights"] = weights["value"] * settings.nats_per_unit
    for size, (how, divisor) in product(BATCH_SIZES, divisors.items()):
        if size >= len(rows):
            continue
        sums, counts = (
            np.add.reduceat(x, np.arange(0, len(rows), size)) for x in (totals, divisor)
        )
        means = sums[counts > 0] / counts[counts > 0]
        what = f"batches of {size} samples" if size > 1 else "the samples"
        for count in filter(None, (len(means), len(sums))):  # empty ones are skipped, or count
            value = settings.loss_weight * float(means.sum()) / count
            yield Match("mean-of-means", value, f"The mean of the means of {what}{how}. {advice}")
        samples = np.diff(np.r_[0 : len(rows) : size, len(rows)])[counts > 0]
        if len(samples) and np.ptp(samples):
            value = settings.loss_weight * float(np.average(means, weights=samples))
            how += ", weighted by their numbers of samples as transformers' Trainer does"
            yield Match("mean-of-means", value, f"The mean of the means of {what}{how}. {advice}")
    nats = rows["value"][rows["scored"] > 0] * settings.nats_per_unit
    for value, what in (
        (float(np.exp(nats).mean()), "The mean of the samples' perplexities."),
        (exp(float(nats.mean())), "e to the mean of the samples' means."),
    ):
        if survey.first.layout.sample_shape and not math.isclose(value, loss.perplexity):
            yield Match(
                "mean-perplexity", value, f"{what} Take e to the loss of all positions.", value
            )


def _parts(survey: Survey, loss: Loss) -> Iterator[Match]:
    """Yield the loss of one of the first samples alone, or of one position with another label."""
    first = survey.first
    rows = next(survey.samples.batches())[:_FIRST_SAMPLES] if survey.samples else ()
    if loss.divisor.samples > 1:
        for row in rows:
            if row["scored"]:
                explanation = f"The loss of sample {row['index']} alone."
                yield Match("one-sample", float(row["value"]), explanation)
    if loss.divisor.positions == 1 and first.layout.classes <= _FEW_CLASSES:
        block = first_block(first, 1)
        for index, log in enumerate(block.scores.log_probabilities[0].tolist()):
            if block.targets.is_one_class_each and index == block.targets.labels[0]:
                continue
            explanation = f"The loss if the label were {index + first.settings.first_label}."
            yield Match("other-class", -log / first.settings.nats_per_unit, explanation)


def _units(survey: Survey, loss: Loss) -> Iterator[Match]:
    nats = loss.value * survey.first.settings.nats_per_unit
    for base, unit in UNITS.items():
        yield Match(
            f"base-{base}", nats / nats_per_unit(base), f"The loss in {unit}: --base {base}."
        )
    explanation = "The perplexity: e to the power of the loss."
    yield Match(
        "perplexity", loss.perplexity, explanation, loss.perplexity * max(1, loss.plain_mean)
    )
    for power, what in (
        (math.log(2), "2 to the loss in nats"),
        (1 / math.log(2), "e to the loss in bits"),
    ):
        value = exp(power * loss.plain_mean)
        explanation = f"{what}: a perplexity needs one base for the logarithm and the power."
        yield Match("mixed-base", value, explanation, 2 * value * max(1, loss.plain_mean))


def _arrangements(survey: Survey, loss: Loss) -> Iterator[Match]:
    """Yield the loss under a wrong shift or a forgotten mask."""
    explanations = {
        "shifted": "Each token is scored against the next: --shift.",
        "unshifted": "The labels were not moved to the next token.",
        "shifted-twice": "The labels were moved twice: by your code, and again by the model's.",
        "shifted-across-sequences": (
            "The labels were moved after the batch was flattened, so the end of each sequence is "
            "scored against the start of the next."
        ),
        "left-padding": (
            "As in transformers, each first token is predicted from the padding before it."
        ),
        "padding-scored": "The mask was not applied, so the padding was scored.",
    }
    done = survey.experiments or {}
    for codes, other in done.items():
        # Of two mistakes together, each must have done something.
        if all(
            codes == code or (code in done and done[code].value != other.value)
            for code in codes.split()
        ):
            yield from (Match(code, other.value, explanations[code]) for code in codes.split())


def _images_and_reshapes(survey: Survey, loss: Loss) -> Iterator[Match]:
    """Yield the losses that take a pass of their own."""
    layout, settings, dataset = survey.first.layout, survey.first.settings, survey.dataset
    view, explanation = None, ""
    if layout.axis < len(layout.positions):
        view = _viewed_as_rows
        explanation = "The logits were viewed as (-1, C) without first moving the classes last."
    elif layout.sample_shape and not (settings.binary or layout.soft):
        view = _viewed_with_the_classes_second
        explanation = "The logits were reshaped to have the classes second, and not transposed."
    if view and (viewed := attempt(dataset.seen_through(view))):
        value = loss.divisor.apply(float(viewed.total))
        yield Match("reshape-without-transpose", value, explanation)
    aligns = settings.options.align_corners
    if settings.options.resize and (other := attempt(dataset.changed(align_corners=not aligns))):
        how = f"{'without' if aligns else 'with'} --align-corners"
        yield Match("align-corners", other.value, f"The logits were resized the other way: {how}.")


def _viewed_with_the_classes_second(problem: Problem) -> Problem:
    """Under a shift, each sequence's last position is cut off first."""
    samples, *inner = problem.layout.positions
    inner[-1] -= bool(problem.sequence_length and inner[-1] > 1)
    arrays = {
        name: cut(array, len(inner), inner[-1])
        for name in ("logits", "labels", "keep", "sample_weights")
        if (array := getattr(problem, name)) is not None
    }
    layout = replace(problem.layout, shape=(samples, problem.layout.classes, *inner), axis=1)
    arrays["logits"] = reshaped(arrays["logits"], layout.shape)
    return replace(problem, layout=layout, **arrays)  # type: ignore[arg-type]


def _viewed_as_rows(problem: Problem) -> Problem:
    assert problem.labels is not None
    positions = problem.layout.positions
    layout = replace(
        problem.layout, shape=(*positions, problem.layout.classes), axis=len(positions)
    )
    logits, labels = (
        reshaped(problem.logits, layout.shape),
        reshaped(problem.labels, layout.label_shape),
    )
    return replace(problem, layout=layout, logits=logits, labels=labels)


def _formulas(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    finish, classes = loss.divisor.apply, survey.first.layout.classes
    for name, code, explanation in _FORMULAS:
        yield Match(code, finish(sums[name]), explanation)
    explanation = (
        "The sigmoid loss of each class against one-hot targets, as BCEWithLogitsLoss gives."
    )
    yield Match("binary", finish(sums["sigmoids"]) / classes, explanation)
    kl, temperature = (
        finish(float(loss.total) - sums["entropy"]),
        survey.first.settings.options.temperature,
    )
    explanation = "The KL divergence: the loss less the targets' entropy"
    if sums["entropy"]:
        for factor, how in ((1, ""), (temperature**2, ", times T²")):
            yield Match("kl-divergence", kl * factor, f"{explanation}{how}.", factor)
            how += ", with KLDivLoss's reduction='mean'"
            yield Match("kl-divergence", kl * factor / classes, f"{explanation}{how}.", factor)


def _by_hand(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    """Yield the slips of a loss that is written out, or worked out on paper."""
    count, layout = loss.divisor.scored, survey.first.layout
    for decimals in DECIMALS:
        explanation = f"The probabilities were rounded to {decimals} decimals before the logarithm."
        if value := loss.divisor.apply(sums[f"rounded {decimals}"]):  # 0 has likelier causes
            yield Match("rounded-probabilities", value, explanation)
    if count > 1:
        value = sums["perplexities"] / count
        explanation = "The mean of the positions' perplexities. Take e to the mean loss."
        yield Match("mean-perplexity", value, explanation, value * max(1, sums.largest_loss))
    if count > 1 and len(layout.positions) == 1:
        yes = sums["yeses"] / count
        total = yes * sums["against yes"] + (1 - yes) * sums["against no"]
        explanation = "N×1 scores met N labels, so the mean is over all N×N pairs of them."
        yield Match("broadcast", loss.divisor.apply(total), explanation)


def _smoothings(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    classes, own = survey.first.layout.classes, sums["unsmoothed"]
    spread = sums["uniform-targets"]
    over_the_others = (classes * spread - own) / max(1, classes - 1)
    if given := survey.first.settings.options.label_smoothing:
        explanation = "The smoothing's uniform part was summed over the ignored positions too."
        total = float(loss.total) + given * sums["uniform-ignored"]
        yield Match("smoothing-counts-ignored", loss.divisor.apply(total), explanation)
    if not math.isclose(own, spread):
        for amount in SMOOTHINGS:
            explanation = f"The labels were smoothed: --label-smoothing {amount}."
            yield Match(
                "label-smoothing",
                loss.divisor.apply((1 - amount) * own + amount * spread),
                explanation,
            )
            explanation = (
                f"The labels were smoothed by {amount} over the other classes only: "
                f"--label-smoothing {amount * classes / max(1, classes - 1):.9g}."
            )
            total = (1 - amount) * own + amount * over_the_others
            yield Match("label-smoothing", loss.divisor.apply(total), explanation)


def _clips(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    explanation = f"The exact loss, without {survey.first.settings.convention.title}'s clipping."
    yield Match("unclipped", loss.divisor.apply(float(loss.exact)), explanation)
    for floor, whose in KNOWN_FLOORS.items():
        if not math.isclose(sums[floor], float(loss.exact)):
            explanation = (
                f"The loss as {whose} clips it: at most {-math.log(floor):.4f} per position."
            )
            yield Match("clipped", loss.divisor.apply(sums[floor]), explanation)
    for epsilon in EPSILONS:
        explanation = (
            f"-ln(p + {epsilon:g}), which is at most {-math.log(epsilon):.4f} per position."
        )
        yield Match("clipped", loss.divisor.apply(sums[f"epsilon {epsilon}"]), explanation)


def _axes(survey: Survey, loss: Loss, sums: OtherSums) -> Iterator[Match]:
    layout, extent, options = survey.first.layout, survey.extent, survey.first.settings.options
    if math.isnan(sums["values"]) or not extent or options.resize or options.soft_cap:
        return
    temperature = survey.first.settings.options.temperature
    for axis, length in enumerate(layout.shape):
        if axis == layout.axis or length == 1:
            continue
        # The loss is linear in ln p = z - logsumexp, so the two parts are summed apart.
        total = sums["values"] / temperature - sum(
            _of_log_sums(problem, axis, extent.high) for problem in survey.dataset
        )
        explanation = f"The softmax was taken along axis {axis} instead of axis {layout.axis}."
        yield Match("wrong-axis", loss.divisor.apply(total), explanation)
        if length == layout.classes and (other := attempt(survey.dataset.changed(axis=axis))):
            explanation = f"The classes were taken to lie on axis {axis}: --axis {axis}."
            yield Match("wrong-axis", other.value, explanation)


def _of_log_sums(problem: Problem, axis: int, largest: float) -> float:
    if axis >= len(problem.layout.shape):
        return math.nan
    log_sums = log_sum_exp(problem.logits, axis, largest, problem.settings.options.temperature)
    stretched = replace(problem, logits=repeated(log_sums, problem.layout.shape))
    return sum(walk(stretched, [], lambda block: float(loss_if(block, block.scores.stored).sum())))
