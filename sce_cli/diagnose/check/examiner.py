"""One case: the exact answer from the engine of `sce loss`, and whether the function gives it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.diagnose import gradient
from sce_cli.diagnose.check.cases import Case
from sce_cli.diagnose.check.subject import Broken, Result, Subject
from sce_cli.diagnose.check.tolerance import GRADIENT_ROWS, GRADIENT_SHARE, Tolerance
from sce_cli.diagnose.doctor import diagnose
from sce_cli.diagnose.doctor.explanations import Match
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.engine.walk import first_block
from sce_cli.formats.data import Data
from sce_cli.maths import core, precision
from sce_cli.metrics import values
from sce_cli.metrics.totals import Loss, z_squares
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.settings import Settings

_FLOAT16_MAX = 65_504
_FAULTS_OF_SEQUENCES = ("shifted-across-sequences", "mean-of-means")
_AS_A_SUM: dict[str, Any] = {"reduction": "sum", "normalization": None}


class Outcome(NamedTuple):
    """How the function's loss, or its gradient, compares with the exact one."""

    case: Case  # as it was drawn
    is_right: bool
    error: float  # relative
    expected: core.Floats
    got: core.Floats | None
    broken: str = ""  # why it gave no number
    by: str = ""  # for a gradient, the input
    is_of_rows: bool = False  # the function gives N losses


class Trial(NamedTuple):
    loss: Outcome
    gradient: Outcome | None = None  # if the loss is right, and there is one


class Examiner(NamedTuple):
    subject: Subject
    settings: Settings
    class_weights: core.Floats | None
    one_hot: bool

    def as_given(self, case: Case) -> tuple[Case, NDArray[Any]]:
        """Return the case as the function takes it, rounded to its type, and its labels."""
        if case.sequences:
            case = case.as_sequences(shifts=self.settings.shift)
        arrays, kind = case.arrays, self.settings.kind
        if kind != "logits":
            logs = case.logits - np.logaddexp.reduce(case.logits, axis=1, keepdims=True)
            arrays = (np.exp(logs) if kind == "probabilities" else logs,)
        rounded = tuple(precision.rounded(array, self.subject.dtype) for array in arrays)
        labels: NDArray[Any] = np.roll(case.labels, 1) if self.settings.shift else case.labels
        if case.sequences:
            labels = labels.reshape(case.sequences, -1)
        if self.one_hot:
            labels = np.equal.outer(labels, np.arange(case.shape[1])).astype(float)
        return replace(case, arrays=rounded), labels

    def _dataset(
        self, given: Case, labels: NDArray[Any], slopes: Any = None, **options: Any
    ) -> Dataset:
        logits: NDArray[Any] = given.logits
        if not given.is_linear:  # a framework clips by the type
            logits = logits.astype(self.subject.dtype.replace("bfloat16", "float32"))
        weights, classes = self.class_weights, logits.shape[1]
        shape = (given.sequences, -1, classes) if given.sequences else logits.shape
        inputs = Inputs(
            Data(logits.reshape(shape), "the logits"),
            Data(labels, "the labels"),
            class_weights=None if weights is None else Data(weights, "--class-weights"),
            other=None if slopes is None else Data(slopes.reshape(shape), "the gradient"),
        )
        settings = self.settings.changed(axis=-1, **options)
        return Dataset.of_inputs(inputs, settings)

    def trial(self, case: Case) -> Trial | None:
        """Call the function. Return None if the case has no finite right answer."""
        given, labels = self.as_given(case)
        problem, loss = self._dataset(given, labels).first, Loss()
        block = first_block(problem, problem.size)
        loss.begin(problem)
        loss.add(loss.measure(block))
        largest_weight = 1.0 if self.class_weights is None else float(self.class_weights.max())
        width = case.arrays[0].shape[1] if case.is_linear else 0
        exact = _Exact(
            case, given, loss, Tolerance(block, self.subject.dtype, largest_weight, width)
        )
        if not exact.is_finite():
            return None
        try:
            result = self.subject.run(given, labels)
        except Broken as broken:
            return Trial(Outcome(case, False, math.nan, np.array(loss.value), None, str(broken)))
        of_the_loss = exact.judge_the_loss(result.loss)
        has_a_gradient = self.settings.kind == "logits" and (result.gradients or result.broken)
        if not (of_the_loss.is_right and has_a_gradient):
            return Trial(of_the_loss)
        # A function that returns N losses with a gradient may mean that of their sum or their mean.
        is_of_rows = result.loss.shape == given.labels.shape
        of_the_gradient = exact.judge_the_gradients(result, self.subject, of_rows=is_of_rows)
        if is_of_rows and not of_the_gradient.is_right and not self.subject.has_autodiff:
            of_the_mean = exact.judge_the_gradients(result, self.subject, of_rows=False)
            of_the_gradient = of_the_mean if of_the_mean.is_right else of_the_gradient
        return Trial(of_the_loss, of_the_gradient)

    def explained(self, miss: Outcome) -> tuple[Match, ...]:
        """Return the doctor's explanations of a wrong loss, or the known mistakes of a gradient."""
        if miss.got is None or miss.by not in ("", "logits") or miss.case.upstream is not None:
            return ()
        options = _AS_A_SUM if miss.is_of_rows else {}
        if miss.by:
            dataset = self._dataset(*self.as_given(miss.case), miss.got, **options)
            matches = gradient.judge(dataset, self.subject.dtype).matches
        else:
            total = float(miss.got.sum())
            dataset = self._dataset(*self.as_given(miss.case), **options)
            matches = diagnose(dataset, Reported(repr(total), total, 0.0)).matches or ()
            if not matches and miss.case.sequences:
                # Within a narrow type's rounding many causes fit, so only these two are named.
                rounding = 2 * precision.STEP_OF[self.subject.dtype] * abs(total)
                near = diagnose(dataset, Reported(repr(total), total, rounding)).matches or ()
                matches = tuple(match for match in near if match.code in _FAULTS_OF_SEQUENCES)
        return tuple(match for match in matches if not match.code.startswith("as-"))


class _Exact(NamedTuple):
    """The right results of one case."""

    case: Case
    given: Case
    loss: Loss
    tolerance: Tolerance

    @property
    def _scale(self) -> float:
        settings = self.tolerance.block.settings
        return settings.loss_weight / settings.nats_per_unit

    def is_finite(self) -> bool:
        """Return whether the right loss is finite, and in float16 every sum on its way too."""
        block = self.tolerance.block
        if not (block.targets.count and math.isfinite(self.loss.value)):
            return False
        largest = float(self.loss.total) * max(1, abs(block.settings.loss_weight))
        if block.targets.smoothing:
            largest += float(-block.scores.log_probabilities.sum()) * self.tolerance.largest_weight
        if block.settings.options.z_loss:
            largest += float(z_squares(block).sum())
        fits = self.tolerance.dtype != "float16" or largest < _FLOAT16_MAX
        return fits and bool(np.isfinite(block.losses).all())

    def judge_the_loss(self, got: core.Floats) -> Outcome:
        tolerance, block = self.tolerance, self.tolerance.block
        outcomes = []
        if got.size == 1:
            allowed = abs(self.loss.divisor.apply(tolerance.of_the_total()))
            allowed += tolerance.share_of_a_mean() * abs(self.loss.value)
            is_right = abs(got.item() - self.loss.value) <= allowed
            outcomes.append(self._of_a_loss(np.array(self.loss.value), got.reshape(()), is_right))
        if got.shape == block.losses.shape:
            z_loss = block.settings.options.z_loss
            expected = self._scale * (block.losses + (z_loss * z_squares(block) if z_loss else 0))
            allowed = abs(self._scale) * tolerance.of_the_total()
            allowed += tolerance.share_of_a_mean() * abs(expected.sum())
            is_right = abs((got - expected).sum()) <= allowed
            is_right &= (np.abs(got - expected) <= abs(self._scale) * tolerance.of_rows()).all()
            outcomes.append(self._of_a_loss(expected, got, bool(is_right)))
        return next((each for each in outcomes if each.is_right), outcomes[-1])

    def _of_a_loss(self, expected: core.Floats, got: core.Floats, is_right: bool) -> Outcome:
        error = float(np.max(np.abs(got - expected) / np.maximum(np.abs(expected), 1)))
        return Outcome(self.case, is_right, error, expected, got, is_of_rows=bool(got.shape))

    def judge_the_gradients(self, result: Result, subject: Subject, *, of_rows: bool) -> Outcome:
        """Return the outcome for the first input whose gradient is wrong, or else the worst."""
        block, upstream = self.tolerance.block, self.given.upstream
        scale, z_scale = values.gradient_scales(self.loss.divisor)
        if of_rows:
            scale, z_scale = self._scale, self._scale * block.settings.options.z_loss
        slopes = block.gradient(scale, z_scale)
        margins = self.tolerance.of_the_gradient(scale, z_scale)
        if upstream is not None:
            factors = upstream[:, None] if of_rows else upstream[0]
            slopes, margins = slopes * factors, margins * factors
        if result.broken:
            return Outcome(self.case, False, math.nan, slopes, None, result.broken)
        outcomes = []
        for by, got, expected, allowed in zip(
            subject.inputs,
            result.gradients,
            _by_each_input(slopes, self.given.arrays),
            _by_each_input(margins, self.given.arrays, np.abs),
            strict=False,
        ):
            if got.shape != expected.shape:
                broken = f"it returns a gradient of the shape {got.shape}{subject.place()}"
                return Outcome(self.case, False, math.nan, expected, None, broken, by)
            gaps = got - expected
            np.abs(gaps, out=gaps)  # in place, since a weight's gradient is large
            allowed += self.tolerance.floor
            # Relative to one row's weight, where the gradient is next to nothing.
            size = max(float(np.linalg.norm(expected)), abs(scale), 1e-300)
            error = float(np.linalg.norm(gaps)) / size
            is_right = bool((gaps <= allowed).all())
            if len(slopes) >= GRADIENT_ROWS and error > GRADIENT_SHARE:
                is_right = False
            outcomes.append(Outcome(self.case, is_right, error, expected, got, "", by, of_rows))
            if not is_right:
                return outcomes[-1]
        return max(outcomes, key=lambda outcome: outcome.error)


def _by_each_input(
    slopes: core.Floats,
    arrays: tuple[core.Floats, ...],
    taken: Callable[[core.Floats], core.Floats] = lambda array: array,
) -> Iterator[core.Floats]:
    """Yield a gradient by the logits as those by the hidden states, the weight and the bias."""
    if len(arrays) == 1:
        yield slopes
        return
    yield slopes @ taken(arrays[1])
    yield slopes.T @ taken(arrays[0])
    yield slopes.sum(axis=0)
