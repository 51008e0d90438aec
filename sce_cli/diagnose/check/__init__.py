"""The report of `sce check`: someone's own loss function against the exact one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, heard, silenced
from sce_cli.base.report import optional
from sce_cli.diagnose.check.examiner import Examiner, Miss
from sce_cli.diagnose.check.probes import GRADIENT, ORDINARY, PROBES, SHAPES, Case, Maker, Probe
from sce_cli.diagnose.check.shrinking import shrunk
from sce_cli.diagnose.check.subject import Broken, Subject
from sce_cli.diagnose.doctor.explanations import Match
from sce_cli.inputs import datasets
from sce_cli.inputs.arguments import Argument
from sce_cli.inputs.call import Call
from sce_cli.inputs.sources import Opener
from sce_cli.maths import core

_MOST_CLASSES = 2**20


@dataclass(frozen=True)
class Failure:
    """A probe that failed, with the smallest failing input that was found."""

    code: str
    severity: str
    message: str
    fix: str
    logits: list[list[float]]
    labels: list[Any]
    expected: Any
    got: Any  # None if the function gave no number
    matches: tuple[Match, ...] | None = optional()

    def lines(self, dtype: str) -> list[tuple[str, str]]:
        """Return the input and both results as short text, each after its title."""
        shown = {
            "logits": self.logits,
            "labels": self.labels,
            "expected": self.expected,
            "got": self.got,
        }
        digits = 7 if dtype in ("float32", "float64") else 4
        return [
            (title, _short(value, digits)) for title, value in shown.items() if value is not None
        ]


def _short(value: Any, digits: int) -> str:
    if not isinstance(value, list):
        return f"{value:.{digits}g}"
    items = [
        _short(item, digits) for item in (value if len(value) <= 10 else value[:3] + value[-3:])
    ]
    items[3:3] = [f"... {len(value) - 6:,} more ..."] * (len(value) > 10)
    return f"[{', '.join(items)}]"


@dataclass(frozen=True, repr=False)
class Check:
    """What the probes found. The attributes are the JSON keys."""

    verdict: str  # pass or fail
    passed: tuple[str, ...]
    findings: tuple[Failure, ...]
    skipped: dict[str, str]  # the reason, by probe
    arrays: str
    dtype: str
    notices: tuple[Notice, ...]

    @property
    def is_clear(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        lines = [f"Check({self.verdict}; passed: {', '.join(self.passed) or 'none'})"]
        for failure in self.findings:
            lines.append(f"{failure.code}: {failure.message}")
            lines += (f"  {title}: {text}" for title, text in failure.lines(self.dtype))
            lines.append(f"  Fix: {failure.fix}")
        return "\n".join(lines)


def check(subject: Subject, call: Call, *, classes: int | None, one_hot: bool, seed: int) -> Check:
    """Run each probe, and then the gradient on every case whose loss was right."""
    settings, weights = datasets.settings_of(call.options), _class_weights(call)
    settings = settings.changed(shift=bool(call.options.shift))  # N×C logits are a classifier's
    if not settings.has_classes:
        raise InputError("sce check calls the function with a value for every class and a label.")
    if weights is not None and classes not in (None, len(weights)):
        raise InputError(f"--classes is {classes}, but there are {len(weights)} class weights.")
    classes = classes if weights is None else len(weights)
    if classes is not None and not 2 <= classes <= _MOST_CLASSES:
        raise InputError(f"--classes must lie between 2 and {_MOST_CLASSES:,}, not {classes}.")
    ignored = tuple(label for label in settings.told_to_ignore if not one_hot)
    run = _Run(
        Examiner(subject, settings, weights, one_hot),
        Maker(np.random.default_rng(seed), classes, ignored),
    )
    with silenced():
        for probe in PROBES:
            run.try_losses(probe)
        run.try_gradients()
    if not run.passed and not run.findings:
        raise InputError("Under these options no input has a finite loss, so nothing was checked.")
    verdict = "fail" if run.findings else "pass"
    return Check(
        verdict,
        tuple(run.passed),
        tuple(run.findings),
        run.skipped,
        subject.arrays,
        subject.dtype,
        heard(),
    )


def _class_weights(call: Call) -> core.Floats | None:
    """Return the class weights, read as for logits that do not name their classes."""
    if not call.arguments:
        return None
    unnamed = Argument("the function's input", value=np.zeros(1))
    dataset = datasets.opened(call._replace(arguments=(unnamed, *call.arguments)), Opener())
    weights = dataset.load(0, None).class_weights
    assert weights is not None
    return in_memory(weights.values).astype(np.float64).ravel()


class _Run:
    """The outcome of each probe so far, and the cases whose loss was right."""

    def __init__(self, examiner: Examiner, make: Maker) -> None:
        self.examiner, self.make, self._right = examiner, make, list[Case]()
        self.passed, self.findings, self.skipped = list[str](), list[Failure](), dict[str, str]()

    def _is_blocked(self, probe: Probe) -> bool:
        """Once `ordinary` has failed, the other probes would only repeat that."""
        if is_blocked := any(failure.code == ORDINARY.code for failure in self.findings):
            self.skipped[probe.code] = "ordinary must pass first"
        return is_blocked

    def try_losses(self, probe: Probe) -> None:
        if self._is_blocked(probe):
            return
        cases = list(probe.cases(self.make))
        if not (answerable := list(filter(self.examiner.has_an_answer, cases))):
            self.skipped[probe.code] = "no finite loss is right" if cases else "no label is ignored"
            return
        misses = [self.examiner.loss_miss(case) for case in answerable]
        self._right += [case for case, miss in zip(answerable, misses, strict=True) if not miss]
        self._record(probe, next(filter(None, misses), None), self.examiner.loss_miss)

    def try_gradients(self) -> None:
        if self._is_blocked(GRADIENT):
            return
        has_gradient = bool(self._right) and self.examiner.settings.kind == "logits"
        with suppress(Broken):  # the first case then fails with it
            has_gradient = (
                has_gradient and self.examiner.gradient_of(self._right[0]).gradient is not None
            )
        if has_gradient:
            misses = map(self.examiner.gradient_miss, self._right)
            self._record(GRADIENT, next(filter(None, misses), None), self.examiner.gradient_miss)
        else:
            self.skipped[GRADIENT.code] = "the function gives none by the logits"

    def _record(
        self, probe: Probe, miss: Miss | None, miss_of: Callable[[Case], Miss | None]
    ) -> None:
        """Record a probe as passed, or else its failure on the smallest input that still fails."""
        if miss is None:
            self.passed.append(probe.code)
            return
        examiner = self.examiner

        def fails(case: Case) -> Miss | None:
            if not examiner.has_an_answer(case) or not (found := miss_of(case)):
                return None
            # A fault of the smaller shape itself belongs to `shapes`.
            is_of_the_shape = probe not in (ORDINARY, SHAPES) and examiner.loss_miss(
                self.make.batch(*case[0].shape)
            )
            return None if is_of_the_shape else found

        def causes(of: Miss) -> tuple[Match, ...]:
            return of.matches if probe is GRADIENT else examiner.explained(of)

        small = shrunk(miss, fails, keeps_classes=self.make.classes is not None)
        # On a few values, several causes give the same number.
        on_all, on_few = causes(miss), causes(small)
        texts, codes = {m.explanation for m in on_all}, {m.code for m in on_all}
        matches = tuple(match for match in on_few if match.explanation in texts)
        is_general = probe is ORDINARY  # then the first input's own words hold for any other
        matches = matches or (() if is_general else tuple(m for m in on_few if m.code in codes))
        matches = matches or on_all
        self.findings.append(_failure(probe, small, matches))


def _failure(probe: Probe, miss: Miss, matches: tuple[Match, ...]) -> Failure:
    what = "the gradient is wrong" if probe is GRADIENT else "the loss is wrong"
    cause = " Or: ".join(match.explanation for match in matches[:2]) or probe.cause
    message = f"When {probe.tries}, {miss.broken or what}."
    is_unusable, fix = miss.broken and probe is ORDINARY, probe.fix
    if is_unusable:
        fix = (
            "It gets N×C logits and N labels. If it expects other arrays, name them, as with "
            "--arrays numpy. See also --one-hot and --classes."
        )
    elif probe is ORDINARY and matches:
        fix = "Take that out of the function or, if it is meant, give any option that is named."
    return Failure(
        probe.code,
        "problem",
        message if is_unusable else f"{message} {cause}",
        fix,
        miss.logits.tolist(),
        miss.labels.tolist(),
        miss.expected.tolist(),
        None if miss.got is None else miss.got.tolist(),
        matches or None,
    )
