"""What is wrong with the inputs, and how a reported number came about."""

import math
from dataclasses import dataclass, field, replace

from sce_cli.diagnose.doctor import alternatives, rules
from sce_cli.diagnose.doctor.reported import USUAL_CLASSES, Match, Reported, constants, matching
from sce_cli.diagnose.doctor.survey import Survey, survey
from sce_cli.engine.targets import label_fault
from sce_cli.problem.faults import Finding
from sce_cli.problem.job import Job


@dataclass(frozen=True)
class Diagnosis:
    job: Job | None = None
    findings: list[Finding] = field(default_factory=list)
    loss: float | None = None  # None without labels, or where `sce loss` would refuse
    reported: Reported | None = None
    matches: list[Match] = field(default_factory=list)

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "problem"]

    @property
    def is_as_given(self) -> bool:
        return any(match.code == "as-given" for match in self.matches)

    @property
    def is_clear(self) -> bool:
        return not self.problems and (self.reported is None or self.is_as_given)


def recognise(reported: Reported, nats_per_unit: float) -> Diagnosis:
    """A number alone."""
    known = constants(USUAL_CLASSES, nats_per_unit)
    return Diagnosis(reported=reported, matches=list(filter(reported.equals, known)))


def diagnose(given: Job, reported: Reported | None = None) -> Diagnosis:
    job, label_finding = given, None
    if job.labels is not None and not job.layout.soft and (fault := label_fault(job)):
        label_finding, job = rules.bad_labels(job, *fault)
    other_sums = alternatives.OtherSums()
    seen = survey(job, *([other_sums] if reported else []))
    findings = _findings(seen, label_finding)

    unscorable = seen.unscorable.found
    loss = seen.loss.value if seen.loss and not unscorable and not label_finding else None
    if reported is None:
        return Diagnosis(given, findings, loss)
    if seen.loss is None or unscorable:
        known = [*constants([job.layout.classes], job.settings.nats_per_unit)]
        if seen.unscorable.broken:
            known.append(Match("as-given", math.nan, "The logits are not finite, nor is the loss."))
        return Diagnosis(given, findings, loss, reported, list(filter(reported.equals, known)))

    baseline = Match("as-given", seen.loss.value, "The loss under the options given.")
    if label_finding:
        explanation = "The loss once the labels are repaired, or the bad ones left out."
        baseline = Match(label_finding.code, seen.loss.value, explanation)
    matches = matching(reported, [baseline, *alternatives.candidates(seen, other_sums)])
    return Diagnosis(given, findings, loss, reported, matches)


def _after(label_finding: Finding | None, finding: Finding) -> Finding:
    """A repair's loss assumes repaired labels, so its command must repair them too, if it can."""
    if not label_finding or finding is label_finding or not finding.options:
        return finding
    if not label_finding.options:
        return replace(finding, options="", loss=None, fix=f"{finding.fix} Try {finding.options}.")
    return replace(finding, options=f"{label_finding.options} {finding.options}")


def _findings(seen: Survey, label_finding: Finding | None) -> list[Finding]:
    """Where several rules describe one fault, the first that applies speaks for all."""
    labels_unusable = seen.job.lenient
    found = [
        rules.non_finite(seen),
        rules.probabilities_as_logits(seen)
        or rules.wrong_axis(seen)
        or rules.not_probabilities(seen),
        constant := rules.constant_logits(seen),
        label_finding,
    ]
    if not labels_unusable:
        found.append(rules.all_ignored(seen))
    if not labels_unusable and not constant:
        found.append(
            rules.labels_offset(seen)
            or rules.labels_unshifted(seen)
            or rules.confidently_wrong(seen)
        )
    found += [
        rules.log_probabilities(seen),
        rules.uneven_samples(seen),
        rules.float16_overflow(seen),
    ]
    found = [_after(label_finding, finding) for finding in found if finding]
    return sorted(filter(None, found), key=lambda finding: finding.severity != "problem")
