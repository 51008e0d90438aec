"""The report of `sce doctor`: what is wrong with the inputs, and how a number came about."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from sce_cli.base.notices import Notice, heard
from sce_cli.base.report import optional, unpublished
from sce_cli.base.words import counted, listed
from sce_cli.diagnose.doctor import experiments, label_rules, matches, value_rules
from sce_cli.diagnose.doctor.experiments import Advice, attempt
from sce_cli.diagnose.doctor.explanations import USUAL_CLASSES, Match, constants
from sce_cli.diagnose.doctor.lines import with_its_lines
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.diagnose.doctor.survey import Survey, survey
from sce_cli.engine.targets import LabelError
from sce_cli.engine.walk import evaluate
from sce_cli.metrics.checks import UnusedMasks
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

Rule = Callable[[Survey], Advice | None]

# Each row is one fault that shows in several ways. Its first rule that applies speaks for all.
_OF_THE_VALUES: tuple[tuple[Rule, ...], ...] = (
    (value_rules.non_finite,),
    (
        value_rules.probabilities_as_logits,
        value_rules.integers_as_logits,
        value_rules.wrong_axis,
        value_rules.quantized,
        value_rules.not_probabilities,
        value_rules.rectified_logits,
        value_rules.bounded_logits,
    ),
    (value_rules.constant_logits,),
    (label_rules.padding_scored,),
    (label_rules.all_ignored,),
    (value_rules.log_probabilities,),
    (label_rules.uneven_samples,),
    (value_rules.float16_overflow,),
)
_OF_THE_FIT: tuple[Rule, ...] = (
    label_rules.breaks_a_convention,
    label_rules.classes_permuted,
    label_rules.labels_offset,
    label_rules.confidently_wrong,
    label_rules.overconfident,
)
# With these, the logits say nothing about how well the labels fit.
_NO_FIT = ("constant-logits", "quantized", "wrong-axis", "not-probabilities")


class Prescription(NamedTuple):
    """A finding with the command that mends it, and the loss that the command gives."""

    finding: Finding
    command: str = ""
    loss: float | None = None

    def as_finding(self) -> Finding:
        result = "" if self.loss is None else f" gives {self.loss:.7g}."
        command = f" `{self.command}`{result}" if self.command else ""
        return replace(self.finding, fix=self.finding.fix + command)


@dataclass(frozen=True)
class Diagnosis:
    """What the doctor found. The attributes are the JSON keys."""

    verdict: str
    findings: tuple[Finding, ...]
    notices: tuple[Notice, ...]
    loss: float | None = optional()  # None without labels, or where `sce loss` would refuse
    matches: tuple[Match, ...] | None = optional()  # with a reported number
    files: int | None = optional()
    reading: tuple[Decision, ...] | None = optional()
    problem: Problem | None = unpublished()
    prescriptions: tuple[Prescription, ...] = unpublished(())
    together: tuple[str, float] | None = unpublished()  # the command with every fix, and its loss
    reported: Reported | None = unpublished()

    @property
    def is_clear(self) -> bool:
        is_as_given = self.matches is None or any(m.code == "as-given" for m in self.matches)
        return is_as_given and all(finding.severity != "problem" for finding in self.findings)


def recognise(reported: Reported, nats_per_unit: float) -> Diagnosis:
    """Return the known constants, such as ln C, that a number without inputs equals."""
    found = tuple(matches.equal_to(reported, constants(USUAL_CLASSES, nats_per_unit)))
    return Diagnosis(_on_the_number(reported, found), (), heard(), matches=found, reported=reported)


def diagnose(given: Dataset, reported: Reported | None) -> Diagnosis:
    """Return what is wrong with the inputs, each fix with its loss, and the number's causes."""
    first = given.first
    seen, of_labels = _survey_with_usable_labels(given, explains=reported is not None)
    # A repair builds on those of the labels.
    is_sayable = all(advice.repair for advice in of_labels)
    advice = [*of_labels, *filter(None, (_first_advice(rules, seen) for rules in _OF_THE_VALUES))]
    if is_sayable and not any(each.finding.code in _NO_FIT for each in advice):
        advice += filter(None, [_first_advice(_OF_THE_FIT, seen)])
    advice.sort(key=lambda each: each.finding.severity != "problem")

    as_given = seen.dataset.changed(**seen.look.as_given)

    def prescribe(each: Advice) -> Prescription:
        if not each.repair or not is_sayable or seen.loss is None:
            return Prescription(each.finding)
        mended = as_given if each in of_labels else each.repair(as_given)
        command = mended.command(each.command) if each.command else ""
        if each.command == "calibrate":
            return Prescription(each.finding, command)
        if loss := attempt(mended):
            return Prescription(each.finding, command, loss.value)
        return Prescription(each.finding)

    prescriptions = tuple(map(prescribe, advice))
    findings = tuple(each.as_finding() for each in prescriptions)
    others = [each for each in advice if each not in of_labels and is_sayable]
    together = _all_repairs(as_given, others)
    found = None
    if reported:
        causes = _explain(reported, seen, prescriptions, together, bool(of_labels))
        found = tuple(map(with_its_lines, causes))
    loss = seen.loss.value if seen.loss and not seen.has_refused and not of_labels else None
    return Diagnosis(
        verdict=_verdict(findings, reported, found or ()),
        findings=findings,
        notices=heard(),
        loss=loss,
        matches=found,
        files=len(given.files),
        reading=first.reading,
        problem=first,
        prescriptions=prescriptions,
        together=together,
        reported=reported,
    )


def _all_repairs(dataset: Dataset, advice: list[Advice]) -> tuple[str, float] | None:
    repairs = [each.repair for each in advice if each.repair and each.command == "loss"]
    for repair in repairs:
        dataset = repair(dataset)
    loss = attempt(dataset) if len(repairs) > 1 else None
    return (dataset.command("loss"), loss.value) if loss else None


def _survey_with_usable_labels(dataset: Dataset, *, explains: bool) -> tuple[Survey, list[Advice]]:
    """Return the survey, and the advice on its labels.

    After labels out of range, go on with their likeliest reading.
    """
    advice: list[Advice] = []
    while True:
        try:
            return survey(_without_a_disregarded_mask(dataset), explains=explains), advice
        except LabelError as error:
            new = label_rules.bad_labels(error)
            if any(each.finding.code == new.finding.code for each in advice):
                new = Advice(new.finding)
            advice.append(new)
            dataset = (
                new.repair(dataset)
                if new.repair
                else dataset.seen_through(experiments.without_bad_labels)
            )


def _without_a_disregarded_mask(dataset: Dataset) -> Dataset:
    """If the labels disregard the batch's mask, which is a finding, no part of it is applied."""
    if not dataset.first.unused_masks or dataset.first.inputs.mask:
        return dataset
    evaluate(dataset, [unused := UnusedMasks()], labels_only=True)
    return dataset.changed(mask=("none",)) if unused.counts else dataset


def _first_advice(rules: tuple[Rule, ...], seen: Survey) -> Advice | None:
    return next(filter(None, (rule(seen) for rule in rules)), None)


def _explain(
    reported: Reported,
    seen: Survey,
    prescriptions: tuple[Prescription, ...],
    together: tuple[str, float] | None,
    labels_were_mended: bool,
) -> list[Match]:
    """Return the ways to the reported number, among them the loss after each fix."""
    findings = [each.finding for each in prescriptions]
    repaired = [
        Match("as-repaired", each.loss, f"The loss after the fix for {each.finding.code}.")
        for each in prescriptions
        if each.loss is not None
    ]
    if together:
        repaired.append(Match("as-repaired", together[1], "The loss after all the fixes together."))
    if seen.loss is None or seen.has_refused:
        known = [
            *repaired,
            *constants([seen.first.layout.classes], seen.first.settings.nats_per_unit),
        ]
        if seen.refused.broken:
            known.append(Match("as-given", math.nan, "The logits are not finite, nor is the loss."))
            known.append(Match("non-finite", math.inf, "See non-finite above."))
        if seen.refused.impossible:
            known.append(
                Match("not-probabilities", math.nan, "The logarithm of a negative number.")
            )
        return matches.equal_to(reported, known)
    baseline = Match("as-given", seen.loss.value, "The loss under the options given.")
    if labels_were_mended:
        explanation = "The loss once the labels are repaired, or the bad ones left out."
        baseline = replace(baseline, code="as-repaired", explanation=explanation)
    return matches.explain(reported, seen, baseline, repaired, findings)


def _verdict(
    findings: tuple[Finding, ...],
    reported: Reported | None,
    found: tuple[Match, ...],
) -> str:
    problems = [finding.code for finding in findings if finding.severity == "problem"]
    fault = problems and f"Found {counted(len(problems), 'problem')}: {listed(problems)}."
    if not reported:
        return fault or "No problems found."
    number = _on_the_number(reported, found)
    if fault or any(match.code == "as-given" for match in found):
        return f"{fault or 'No problems found.'} {number}"
    return f"{number} The inputs look sound."


def _on_the_number(reported: Reported, found: tuple[Match, ...]) -> str:
    codes = list(dict.fromkeys(match.code for match in found))
    if not codes:
        return f"Nothing known gives the reported {reported.text}."
    if codes == ["as-given"]:
        return f"The reported {reported.text} is the loss as given."
    return f"The reported {reported.text} matches {' and '.join(codes)}."
