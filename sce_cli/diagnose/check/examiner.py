"""One case: the exact answer from the engine of `sce loss`, and whether the function gives it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.diagnose import gradient
from sce_cli.diagnose.check.probes import Case
from sce_cli.diagnose.check.subject import Broken, Result, Subject
from sce_cli.diagnose.doctor import diagnose
from sce_cli.diagnose.doctor.explanations import Match
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.engine.block import Block
from sce_cli.engine.walk import first_block
from sce_cli.maths import core, precision
from sce_cli.maths.precision import FEW_STEPS, STEP_OF
from sce_cli.metrics import values
from sce_cli.metrics.totals import Loss, z_squares
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.settings import Settings

_FLOAT16_MAX = 65_504


class Miss(NamedTuple):
    """A case that the function got wrong. `broken` says why it gave no number, if it gave none."""

    case: Case
    logits: core.Floats  # as the function got them
    labels: NDArray[Any]
    expected: core.Floats
    got: core.Floats | None
    broken: str = ""
    matches: tuple[Match, ...] = ()


class Examiner(NamedTuple):
    subject: Subject
    settings: Settings
    class_weights: core.Floats | None
    one_hot: bool

    def _arrays(self, case: Case) -> tuple[core.Floats, NDArray[Any]]:
        """Return the case as the function takes it: of its kind, and rounded to its type."""
        (logits, labels), kind = case, self.settings.kind
        if kind != "logits":
            logits = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
            logits = np.exp(logits) if kind == "probabilities" else logits
        labels = np.roll(labels, 1) if self.settings.shift else labels
        targets = (
            np.equal.outer(labels, np.arange(logits.shape[1])) * 1.0 if self.one_hot else labels
        )
        return precision.rounded(logits, self.subject.dtype), targets

    def _dataset(
        self, logits: core.Floats, labels: NDArray[Any], slopes: Any = None, **options: Any
    ) -> Dataset:
        stored = logits.astype(self.subject.dtype.replace("bfloat16", "float32"))  # clips go by it
        inputs = Inputs(
            Data(stored, "the logits"),
            Data(labels, "the labels"),
            class_weights=None
            if self.class_weights is None
            else Data(self.class_weights, "--class-weights"),
            other=None if slopes is None else Data(slopes, "the gradient"),
        )
        settings = self.settings.changed(axis=1, **options)
        return Dataset(["the case"], lambda file, first: inputs, settings, lambda *_: "")

    def _exact(self, logits: core.Floats, labels: NDArray[Any]) -> tuple[Block, Loss]:
        problem, loss = self._dataset(logits, labels).first, Loss()
        block = first_block(problem, problem.size)
        loss.begin(problem)
        loss.add(loss.measure(block))
        return block, loss

    def has_an_answer(self, case: Case) -> bool:
        """Return whether the right loss is finite, and in float16 every sum on its way too."""
        block, loss = self._exact(*self._arrays(case))
        if not (
            block.targets.count and math.isfinite(loss.value) and np.isfinite(block.losses).all()
        ):
            return False
        largest = float(loss.total) * max(1, abs(self.settings.loss_weight))
        if block.targets.smoothing:
            largest += float(-block.scores.log_probabilities.sum()) * self._largest_weight()
        if self.settings.options.z_loss:
            largest += float(z_squares(block).sum())
        return self.subject.dtype != "float16" or largest < _FLOAT16_MAX

    def _largest_weight(self) -> float:
        return 1.0 if self.class_weights is None else float(self.class_weights.max())

    def _allowed(self, block: Block) -> core.Floats:
        """Return how far each row's loss may be off, in nats."""
        dtype, scores = self.subject.dtype, block.scores
        sizes = precision.largest_finite(scores.values) / scores.temperature + (
            scores.kind != "logits"
        )
        allowed = FEW_STEPS * STEP_OF[dtype] * (np.abs(block.plain_losses) + sizes)
        allowed += precision.lost_in_a_sum(block.problem.layout.classes, dtype)
        allowed = allowed * self._largest_weight() + FEW_STEPS * STEP_OF[dtype] * np.abs(
            block.losses
        )
        if amount := self.settings.options.z_loss:
            allowed += 2 * FEW_STEPS * STEP_OF[dtype] * amount * z_squares(block)
        return block.targets.masked(allowed)

    def loss_miss(self, case: Case) -> Miss | None:
        """Return how the function's loss is wrong, or None if it is within the tolerance."""
        logits, labels = self._arrays(case)
        (block, loss), settings = self._exact(logits, labels), self.settings
        try:
            got = self.subject.call(logits, labels).loss
        except Broken as broken:
            return Miss(case, logits, labels, np.array(loss.value), None, str(broken))
        allowed, scale = self._allowed(block), settings.loss_weight / settings.nats_per_unit
        of_the_sum = STEP_OF[self.subject.dtype] * math.sqrt(len(logits)) * abs(loss.value)
        of_the_mean = abs(loss.divisor.apply(float(allowed.sum()))) + of_the_sum
        answers = [(np.array(loss.value), np.array(of_the_mean))] if got.size == 1 else []
        if got.shape == (len(logits),):
            z_losses = settings.options.z_loss and settings.options.z_loss * z_squares(block)
            answers.append((scale * (block.losses + z_losses), abs(scale) * allowed))
        if any((np.abs(got - expected) <= margin).all() for expected, margin in answers):
            return None
        return Miss(case, logits, labels, answers[-1][0], got.reshape(answers[-1][0].shape))

    def explained(self, miss: Miss) -> tuple[Match, ...]:
        """Return the doctor's explanations of a wrong loss. N losses are judged by their sum."""
        if miss.got is None:
            return ()
        as_sum = {"reduction": "sum", "normalization": None} if miss.got.shape else {}
        dataset = self._dataset(miss.logits, miss.labels, **as_sum)
        number = Reported(repr(total := float(miss.got.sum())), total, 0.0)
        matches = diagnose(dataset, number).matches or ()
        return tuple(match for match in matches if not match.code.startswith("as-"))

    def gradient_of(self, case: Case) -> Result:
        """Return the function's loss with its own gradient, or else that of its framework."""
        logits, labels = self._arrays(case)
        result = self.subject.call(logits, labels)
        if result.gradient is not None:
            return result
        return result._replace(gradient=self.subject.autodiff(logits, labels))

    def gradient_miss(self, case: Case) -> Miss | None:
        """Return how the gradient is wrong. That of N losses may be of their sum or their mean."""
        logits, labels = self._arrays(case)
        broken, got, ways = "", None, [dict[str, Any]()]
        try:
            loss, got = self.gradient_of(case)
            ways[:0] = [{"reduction": "sum", "normalization": None}] * (
                loss.shape == (len(logits),)
            )
            if got is None:
                return None
            if got.shape != logits.shape:
                raise Broken(
                    f"it returns a gradient of the shape {got.shape}{self.subject.place()}"
                )
        except Broken as error:
            broken, got = str(error), None
        datasets = [self._dataset(logits, labels, got, **way) for way in ways]
        verdicts = [] if broken else [gradient.judge(each, self.subject.dtype) for each in datasets]
        if any(verdict.is_clear for verdict in verdicts):
            return None
        expected = values.gathered(values.gradient(self._dataset(logits, labels, **ways[0])))
        return Miss(
            case, logits, labels, expected, got, broken, verdicts[0].matches if verdicts else ()
        )
