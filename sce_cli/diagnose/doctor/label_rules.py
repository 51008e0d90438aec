"""What can be wrong between the logits and the labels.

Untrained networks also sort clustered data, by accident but without conviction. So a rule that
would move the labels asks for a much lower loss, and not only for more hits. Chance
follows from how common each label and prediction is, so a large background raises no alarm.
"""

import math
from operator import methodcaller

import numpy as np

from sce_cli.base.words import counted
from sce_cli.diagnose.doctor import experiments
from sce_cli.diagnose.doctor.experiments import Advice, attempt, with_options
from sce_cli.diagnose.doctor.survey import Agreement, Survey
from sce_cli.diagnose.matching import best_order, describe_order
from sce_cli.engine.targets import LabelError
from sce_cli.maths import core
from sce_cli.problem.faults import Finding

SIGNIFICANT = 1e-4
_FIXES = {
    "labels-unshifted": "Shift the labels by one: the model predicts the next token.",
    "labels-shifted-twice": "Shift once only, and check that the model does not shift again.",
    "labels-offset": "Check for a background class that only one side counts.",
    "classes-permuted": "Check which index the training code gave to which class.",
    "wrong-axis": "Move the classes to the axis that your loss takes.",
}


def surprise(hits: int, count: int, rate: float) -> float:
    """Return the binomial chance of `hits` or more, at this rate."""
    if hits <= count * rate:
        return 1.0
    if rate <= 0:
        return 0.0
    ways = math.lgamma(count + 1) - math.lgamma(hits + 1) - math.lgamma(count - hits + 1)
    first = math.exp(ways + hits * math.log(rate) + (count - hits) * math.log1p(-rate))
    # Later terms shrink at least as fast as the second does, which bounds their sum.
    return first / (1 - (count - hits) * rate / ((hits + 1) * (1 - rate)))


def bad_labels(error: LabelError) -> Advice:
    if error.finding.code == "labels-damaged":
        return Advice(error.finding)
    return Advice(error.finding, with_options(**error.edits[0].options))


def padding_scored(survey: Survey) -> Advice | None:
    if survey.loss and survey.look.padding:
        text, ignoring = str(survey.look.padding), survey.look.padding.edits[0]
        finding = Finding("padding-scored", text, "Give the padding the label -100, or ignore it.")
        return Advice(finding, with_options(**ignoring.options, mask=()))
    if not survey.loss or not survey.unused_masks.counts:
        return None
    name, count = next(iter(survey.unused_masks.counts.items()))
    text = (
        f"{name} is not applied, so {counted(count, 'position')} that it masks "
        f"{'is' if count == 1 else 'are'} scored."
    )
    finding = Finding("padding-scored", text, "Apply the mask.")
    return Advice(finding, experiments.with_the_unused_mask(name))


def all_ignored(survey: Survey) -> Advice | None:
    finding = survey.loss.divisor.finding() if survey.loss and not survey.has_refused else None
    return Advice(finding) if finding else None


def labels_offset(survey: Survey) -> Advice | None:
    """Return advice if the predictions clearly fit the labels plus or minus one."""
    agreement, layout = survey.agreement, survey.first.layout
    if not agreement or not survey.loss or not agreement.count or layout.soft:
        return None
    if layout.classes == 2:  # an offset would only drop one of the two
        return None
    count, offset = agreement.count, max(1, -1, key=agreement.hits.__getitem__)
    hits, chance = agreement.hits[offset], agreement.chance(offset)
    if hits < 2 * agreement.hits[0] or surprise(hits, count, chance) >= SIGNIFICANT:
        return None
    if hits / count - chance < 0.2 * (1 - chance):
        return None
    first, ignored = survey.dataset.settings.first_label, survey.first.labels_to_keep_ignoring()
    edge = 0 if offset < 0 else layout.classes - 1  # the label that would leave the range
    if agreement.labels[edge]:
        ignored = (*ignored, first + edge)
    repair = with_options(first_label=first - offset, ignore_label=ignored)
    moved = attempt(repair(survey.dataset))
    if not moved or not moved.plain_mean < survey.loss.plain_mean - 1:
        return None
    if first - 1 in ignored and offset > 0:  # what looked like a void label may be the first class
        whole = with_options(
            first_label=first - 1, ignore_label=tuple(x for x in ignored if x != first - 1)
        )
        if (loss := attempt(whole(survey.dataset))) and loss.plain_mean < moved.plain_mean + 0.2:
            repair = whole
    verb = "Adding 1 to" if offset > 0 else "Subtracting 1 from"
    message = (
        f"{verb} every label raises the accuracy from {agreement.hits[0] / count:.1%} to "
        f"{hits / count:.1%}, so labels and model number the classes differently."
    )
    fix = "Check for a background class that only one side counts."
    return Advice(Finding("labels-offset", message, fix), repair)


def _better_order(agreement: Agreement) -> tuple[core.Ints, int] | None:
    """Return an order of the classes that gains far more hits than chance could, and its gain."""
    if agreement.confusion is None:
        return None
    confusion, classes = agreement.confusion, np.arange(len(agreement.labels))
    # Only a class that is mostly taken for one other is moved: lesser confusions are the model's.
    usual = np.where(2 * confusion >= agreement.labels[:, None], confusion, 0)
    if usual.sum() == usual.trace():
        return None
    order = best_order(usual.astype(np.float32))
    moved = order != classes
    count = int(agreement.labels[moved].sum())
    before, after = (int(confusion[classes, to][moved].sum()) for to in (classes, order))
    if not count or after < 0.5 * count or after < 3 * before:
        return None
    # In a true swap both classes gain. A model that mistakes one object for another does not pass.
    gains = np.count_nonzero(confusion[classes, order] > confusion[classes, classes])
    if gains < 2 or (gains < 0.7 * moved.sum() and after - before < 0.2 * agreement.count):
        return None
    chance = (
        float((agreement.labels * agreement.predictions[order])[moved].sum())
        / count
        / agreement.count
    )
    orders = int(moved.sum()) * math.log(len(classes))  # ln of how many it was picked from
    if (odds := surprise(after, count, chance)) and math.log(odds / SIGNIFICANT) + orders >= 0:
        return None
    return order, after - before


def classes_permuted(survey: Survey) -> Advice | None:
    """Return advice if the predictions clearly fit the labels with classes swapped."""
    agreement, loss, layout = survey.agreement, survey.loss, survey.first.layout
    if not agreement or not loss or not (better := _better_order(agreement)):
        return None
    order, gain = better
    moved = order != np.arange(layout.classes)
    count, hits = int(agreement.labels[moved].sum()), agreement.hits[0] + gain
    if (
        layout.classes > 2
        and not layout.soft
        and max(agreement.hits[1], agreement.hits[-1]) > 0.8 * hits
    ):
        return None  # an offset says it more simply
    repair = methodcaller("seen_through", experiments.relabelled(order))
    mended = attempt(repair(survey.dataset))
    if not mended or not mended.plain_mean < 0.6 * math.log(layout.classes):
        return None
    if not (loss.plain_mean - mended.plain_mean) * agreement.count > 1.5 * count:
        return None
    how = (
        "swap the labels 0 and 1"
        if survey.first.settings.binary
        else describe_order(order, layout.user_axis or 0)
    )
    return Advice(
        Finding(
            "classes-permuted",
            f"With {int(moved.sum())} classes in another order, the accuracy rises from "
            f"{agreement.hits[0] / agreement.count:.1%} to {hits / agreement.count:.1%}, and the "
            f"loss is {mended.value:.7g}: labels and model number the classes differently.",
            f"Use one label map for training and for scoring. To mend these logits: {how}",
        ),
        repair,
        command=None,
    )


def breaks_a_convention(survey: Survey) -> Advice | None:
    """Return advice if another reading fits clearly better, where `sce loss` would ask."""
    if not survey.look.doubt:
        return None
    rival, question = survey.look.doubt
    code, edit, text = rival.code, rival.others[0], str(question)
    if code == "classes-permuted":  # the files must be read again
        command = survey.dataset.spell(edit._replace(command="loss"))
        return Advice(Finding(code, text, f"{_FIXES[code]} `{command}`"))
    return Advice(Finding(code, text, _FIXES[code]), with_options(**edit.options)) if code else None


def is_near_chance(agreement: Agreement) -> bool:
    count, hits, chance = agreement.count, agreement.hits[0], agreement.chance()
    return hits / count - chance < 0.15 * (1 - chance) or surprise(hits, count, chance) > 0.01


def confidently_wrong(survey: Survey) -> Advice | None:
    """Return advice if the model is sure of itself, and yet right only by chance."""
    agreement, loss = survey.agreement, survey.loss
    if not agreement or not loss or agreement.count < 16 or not is_near_chance(agreement):
        return None
    count, hits = agreement.count, agreement.hits[0]
    confidence = min(1.0, agreement.confidence / count)
    too_many_misses = surprise(count - hits, count, 1 - confidence) < SIGNIFICANT
    worse_than_guessing = loss.plain_mean > math.log(survey.first.layout.classes) + 0.75
    if not (confidence > 0.7 and too_many_misses and worse_than_guessing):
        return None
    return Advice(
        Finding(
            "confidently-wrong",
            f"The model is {confidence:.0%} sure on average but right at {hits / count:.1%} of "
            f"{count:,} positions, where chance gives {agreement.chance():.1%}.",
            "Check that logits and labels were not shuffled apart, and that both use one order of "
            "the classes. Before training, the logits are far too large: scale the inputs, or "
            "shrink the last layer's weights.",
        )
    )


def overconfident(survey: Survey) -> Advice | None:
    """Return advice if a model that has learned is clearly surer than it is right."""
    agreement = survey.agreement
    if (
        not agreement
        or not agreement.count
        or survey.first.layout.soft
        or is_near_chance(agreement)
    ):
        return None
    accuracy, confidence = (
        part / agreement.count for part in (agreement.hits[0], agreement.confidence)
    )
    if confidence - accuracy <= max(
        0.03, 3 * math.sqrt(accuracy * (1 - accuracy) / agreement.count)
    ):
        return None
    message = (
        f"The model is {confidence:.1%} sure on average, but right at {accuracy:.1%}. That raises "
        "the loss, though the accuracy may be fine."
    )
    finding = Finding("overconfident", message, "Fit a temperature.", "note")
    return Advice(finding, with_options(), "calibrate")


def uneven_samples(survey: Survey) -> Advice | None:
    if not survey.samples or survey.has_refused or not survey.first.layout.sample_shape:
        return None
    counts = survey.samples.rows()["scored"]
    if counts.min() == counts.max():
        return None
    message = (
        f"Samples have from {counts.min():,.0f} to {counts.max():,.0f} scored positions, so a mean "
        "of their means differs from the mean."
    )
    fix = "When accumulating gradients or batches, add up sums and divide once."
    return Advice(Finding("uneven-samples", message, fix, "note"))
