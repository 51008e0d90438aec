"""The probes in turn: which apply, which pass, and the cause of each failure."""

import numpy as np

from sce_cli.diagnose.check import report
from sce_cli.diagnose.check.cases import Case, Maker
from sce_cli.diagnose.check.examiner import Examiner, Outcome
from sce_cli.diagnose.check.probes import (
    GRADIENT,
    IGNORED_LABELS,
    LONG_BATCH,
    NO_GRADIENT,
    OF_THE_LOSS,
    ORDINARY,
    PROBES,
    SHAPES,
    STRIDED,
    UPSTREAM,
    Probe,
    Skip,
)
from sce_cli.diagnose.check.report import Failure
from sce_cli.diagnose.check.shrinking import shortest_start, shrunk
from sce_cli.diagnose.check.tolerance import GRADIENT_ROWS
from sce_cli.diagnose.doctor.explanations import Match


class Run:
    def __init__(self, examiner: Examiner, make: Maker, *, tries_minus_100: bool) -> None:
        """With `tries_minus_100`, nobody has said that the function ignores that label."""
        self.tries_minus_100 = tries_minus_100
        self.examiner, self.make, self.subject = examiner, make, examiner.subject
        self.passed: list[str] = []
        self.findings: list[Failure] = []
        self.skipped: dict[str, str] = {}
        self.errors: dict[str, float] = {}
        self._wrong_gradient: tuple[Probe, Outcome] | None = None  # the first

    def try_all(self) -> None:
        self.subject.try_autodiff(*self.examiner.as_given(self.make.batch(13)))
        # A label that is out of range can leave a GPU unusable, so that try comes last.
        for probe in sorted(PROBES, key=self._is_a_try):
            if self._is_a_try(probe):
                self.make = self.make._replace(ignored=(-100,))
            try:
                self._skip_unless_it_applies(probe)
                source, miss = self._first_miss(probe)
            except Skip as reason:
                self.skipped[probe.code] = str(reason)
                continue
            if miss:
                self.findings.append(self._failure(probe, source, miss))
                if probe is IGNORED_LABELS:  # so that no later probe is blamed for the same fault
                    self.make = self.make._replace(ignored=())
            else:
                self.passed.append(probe.code)

    def _is_a_try(self, probe: Probe) -> bool:
        return probe is IGNORED_LABELS and self.tries_minus_100

    def _skip_unless_it_applies(self, probe: Probe) -> None:
        failed = [failure.code for failure in self.findings]
        if ORDINARY.code in failed:  # the others would only repeat that
            raise Skip("ordinary must pass first")
        if probe is STRIDED and self.subject.arrays == "jax":
            raise Skip("JAX has no views")
        if probe is GRADIENT and GRADIENT.code not in self.errors:
            raise Skip("the function gives none")
        if probe in (NO_GRADIENT, UPSTREAM) and not self.subject.has_autodiff:
            raise Skip("it needs autodiff")
        if probe is UPSTREAM and GRADIENT.code not in self.passed:
            raise Skip("gradient must pass first")

    def _first_miss(self, probe: Probe) -> tuple[Probe, Outcome | None]:
        """Return the first wrong result, if there is one, and the probe that gave its input."""
        if probe is GRADIENT:
            return self._wrong_gradient or (probe, None)
        was_judged = False
        for case in probe.cases(self.make):
            trial = self.examiner.trial(case)
            if trial is None:
                continue
            if trial.loss.broken and self._is_a_try(probe):
                raise Skip("it refuses the label -100")
            was_judged = True
            gradient = (
                trial.gradient if probe in OF_THE_LOSS and not self._is_a_try(probe) else None
            )
            if gradient and self._counts(GRADIENT, gradient) and not gradient.is_right:
                self._wrong_gradient = self._wrong_gradient or (probe, gradient)
            outcome = trial.gradient if probe is UPSTREAM and trial.gradient else trial.loss
            if self._counts(probe, outcome) and not outcome.is_right:
                return probe, outcome
            del trial, gradient, outcome  # before the next case takes as much memory
        if not was_judged:
            raise Skip("no finite loss is right")
        return probe, None

    def _counts(self, probe: Probe, outcome: Outcome) -> bool:
        """Record the error, unless the function refuses a view, as it may."""
        if outcome.broken and outcome.case.passing == "strided":
            return False
        # On a few extreme rows, a sound gradient can be all rounding.
        is_telling = not outcome.by or len(outcome.case.labels) >= GRADIENT_ROWS
        error = outcome.error if is_telling or not outcome.is_right else 0
        self.errors[probe.code] = float(np.max([self.errors.get(probe.code, 0), error]))
        return True

    def _failure(self, probe: Probe, source: Probe, miss: Outcome) -> Failure:
        """Return the finding, on the smallest input that still fails."""

        def judge(case: Case) -> Outcome | None:
            trial = self.examiner.trial(case)
            return trial and (trial.loss if probe in OF_THE_LOSS else trial.gradient)

        def judge_unless_of_the_shape(case: Case) -> Outcome | None:
            found = judge(case)
            if found and not found.is_right and source not in (ORDINARY, SHAPES):
                usual = judge(self.make._replace(ignored=()).batch(*case.shape))
                return found if usual and usual.is_right else None
            return found

        on_the_length = ""
        if source is LONG_BATCH:
            small, before = shortest_start(miss, judge)
            on_the_length = report.on_the_length(small, before, self._rows_passed)
        else:
            keeps_classes = self.make.classes is not None
            small = shrunk(miss, judge_unless_of_the_shape, keeps_classes=keeps_classes)
        advice = miss.case.advice if probe is source else None
        matches = () if advice else self._causes(miss, small, is_general=source is ORDINARY)
        cause, fix = advice or self._advice(probe, source, small, matches)
        sentences = f"When {source.tries}, {report.what_is_wrong(small)}.", on_the_length, cause
        message = " ".join(filter(None, sentences))
        given = self.examiner.as_given(small.case)
        return report.failure(probe.code, message, fix, small, given, matches)

    def _rows_passed(self, case: Case) -> int:
        return len(self.examiner.as_given(case)[0].labels)

    def _causes(self, miss: Outcome, small: Outcome, *, is_general: bool) -> tuple[Match, ...]:
        """Return the causes that explain both inputs: on a few values, several give one number."""
        on_all, on_few = self.examiner.explained(miss), self.examiner.explained(small)
        texts, codes = {match.explanation for match in on_all}, {match.code for match in on_all}
        if alike := tuple(match for match in on_few if match.explanation in texts):
            return alike
        if is_general:  # then the first input's own words hold for any other
            return on_all
        return tuple(match for match in on_few if match.code in codes)

    def _advice(
        self, probe: Probe, source: Probe, miss: Outcome, matches: tuple[Match, ...]
    ) -> tuple[str, str]:
        """Return the likely cause and the fix."""
        if miss.broken and probe is ORDINARY:
            shape = "one row for each label. For a batch of sequences, add --sequences."
            shape = "as a batch of sequences." if self.make.sequences else shape
            return "", (
                f"It is called with {self.subject.parameters}, {shape} If it expects other arrays, "
                "name them, as with --arrays numpy. See also --one-hot, --classes and --linear."
            )
        if probe is GRADIENT and source in (LONG_BATCH, STRIDED):
            probe = source  # the backward pass has that probe's fault
        if not matches:
            return "" if miss.broken else probe.cause, probe.fix
        cause = " Or: ".join(match.explanation for match in matches[:2])
        if probe not in (ORDINARY, IGNORED_LABELS):
            return cause, probe.fix
        if matches[0].code == "shifted":
            return cause, "If that is meant, as in a causal language model, add --shift."
        how = f", as in `{line}`" if (line := matches[0].mended_line) else ""
        return cause, f"Correct that{how}. If it is meant, --like or an option may state it."
