"""One block of positions: its scores, its targets, and the losses between them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box, Shape
from sce_cli.arrays.boxes import extents, index_of
from sce_cli.engine.scores import Scores, lazy
from sce_cli.engine.summary import Summary
from sce_cli.engine.targets import Targets
from sce_cli.maths import core, kernel
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem


class Block:
    """What every metric measures. Arrays have one row per position, and are computed on demand.

    Losses are in nats, and 0 where a position is not scored. "Plain" is without weights or
    smoothing, and "exact" without a framework's clipping.
    """

    def __init__(
        self,
        problem: Problem,
        plan: Plan,
        box: Box,
        summary: Summary | None = None,
        number: int = 0,
    ) -> None:
        self.problem, self.plan, self.box, self.settings = problem, plan, box, problem.settings
        self.scores, self.number = Scores(problem, plan, box), number  # its place in the walk
        self._shares_scores = False
        self.unwindowed = problem  # for a few values from anywhere, which a window would not hold
        self.summary = summary and summary.within(box, plan)
        if known := self.summary:
            self.scores.softmax = core.Softmax(known.top, known.peak, known.rest)
            self.scores.predictions = known.top
            self.scores.known_logits = (
                (known.top, known.peak),
                (self.targets.labels, known.label_logit),
            )

    def under(self, problem: Problem) -> "Block":
        """Return the same logits against another problem's labels and masks, at little cost."""
        twin = Block(problem, self.plan, self.box)
        twin.scores, twin._shares_scores = self.scores, True
        return twin

    @lazy
    def other(self) -> "Block":
        """Return the logits B of `compare`, against the same targets."""
        assert self.problem.other is not None
        twin = Block(self.problem.other, self.plan, self.box)
        twin.targets = self.targets
        return twin

    @lazy
    def targets(self) -> Targets:
        return Targets(self.problem, self.plan, self.box)

    @property
    def scored(self) -> core.Bools:
        return self.targets.scored

    def position(self, row: int) -> Shape:
        return index_of(self.box, row, self.plan.order)

    @property
    def samples(self) -> slice:
        layout, part = self.problem.layout, self.box[0]
        if layout.starts is not None:
            return slice(
                int(layout.samples_at(part.start)), int(layout.samples_at(part.stop - 1)) + 1
            )
        return slice(0, 1) if layout.is_one_sample else part

    def sample_indices(self) -> core.Ints:
        """Return the sample that each position belongs to."""
        layout, first_axis = self.problem.layout, np.arange(self.box[0].start, self.box[0].stop)
        if layout.starts is not None:
            return np.asarray(layout.samples_at(first_axis))
        indices = np.zeros_like(first_axis) if layout.is_one_sample else first_axis
        return np.broadcast_to(indices, extents(self.box)[::-1]).T.ravel(self.plan.order)

    def sample_sums(self, per_position: NDArray[Any]) -> NDArray[Any]:
        """Return the sum over each of `samples`, of the positions that lie in this block."""
        count, layout = self.samples.stop - self.samples.start, self.problem.layout
        if layout.starts is not None:
            samples = layout.samples_at(np.arange(self.box[0].start, self.box[0].stop))
            return np.bincount(samples - samples[0], per_position, count)
        sums: NDArray[Any] = per_position.reshape(count, -1, order=self.plan.order).sum(axis=1)
        return sums

    @lazy
    def token_ids(self) -> core.Ints:
        """Return each position's token, as an index into the names; -1 if that is not known."""
        if self.settings.has_classes:
            return self.targets.labels
        tokens = self.problem.tokens
        return (
            np.full(len(self.scored), -1)
            if tokens is None
            else tokens[self.box].ravel(self.plan.order)
        )

    def label_indices(self) -> core.Ints:
        """Return which of a multi-label model's L labels each position answers."""
        indices = np.arange(self.box[1].start, self.box[1].stop)
        return np.broadcast_to(indices, extents(self.box)).ravel(self.plan.order)

    def boxed(self, per_position: NDArray[Any]) -> NDArray[Any]:
        return per_position.reshape(extents(self.box), order=self.plan.order)

    def boxed_rows(self, rows: core.Floats) -> core.Floats:
        shape, axis = extents(self.problem.with_classes(self.box)), self.problem.layout.axis
        if self.plan.order == "F":
            return core.from_rows(rows, shape[::-1], len(shape) - 1 - axis).T
        return core.from_rows(rows, shape, axis)

    @property
    def needs_only_the_label(self) -> bool:
        """Return whether a loss needs only its label's logarithm, and not every class's."""
        return self.targets.is_one_class_each and self.scores.kind == "logits"

    @lazy
    def exact_plain_losses(self) -> core.Floats:
        scores, targets = self.scores, self.targets
        if not self.needs_only_the_label:
            return targets.plain_losses(scores.log_probabilities)
        if self.summary:
            losses = kernel.log1p(self.summary.rest) - (
                self.summary.label_logit - self.summary.peak
            )
        elif self._shares_scores or self.settings.options.z_loss:  # the softmax is needed anyway
            losses = kernel.losses_by_softmax(scores.logits, scores.softmax, targets.labels)
        else:
            losses = kernel.label_losses(scores.logits, targets.labels)
        return targets.masked(losses)

    @lazy
    def exact_losses(self) -> core.Floats:
        if self.needs_only_the_label:
            return self.targets.weigh(self.exact_plain_losses)
        return self.targets.losses(self.scores.log_probabilities)

    @lazy
    def plain_losses(self) -> core.Floats:
        if not self.needs_only_the_label:
            return self.targets.plain_losses(self.scores.clipped_log_probabilities)
        if floor := self.settings.convention.softmax_floor:
            return np.minimum(self.exact_plain_losses, -math.log(floor))
        return self.exact_plain_losses

    @lazy
    def losses(self) -> core.Floats:
        if self.targets.is_one_class_each and (
            self.needs_only_the_label or self.targets.factors is None
        ):
            return self.targets.weigh(self.plain_losses)
        return self.targets.losses(self.scores.clipped_log_probabilities)

    @lazy
    def hits(self) -> core.Bools:
        correct: core.Bools = self.scores.predictions == self.targets.labels
        return correct & self.scored

    @lazy
    def divergences(self) -> tuple[core.Floats, core.Floats, core.Floats]:
        """KL(A‖B), and the largest differences of probabilities and of logits."""
        a, b = self.scores, self.other.scores
        if not self.settings.has_classes:
            gaps = self.targets.masked(
                np.where(a.values == b.values, 0.0, b.values - a.values)[:, 0]
            )
            chances = self.targets.masked(np.abs(a.probabilities - b.probabilities)[:, 0])
            return core.sampled_divergence(gaps), chances, np.abs(gaps)
        kl, *largest = kernel.divergences(a.logits, a.softmax, b.logits, b.softmax)
        return (
            self.targets.masked(kl),
            self.targets.masked(largest[0]),
            self.targets.masked(largest[1]),
        )

    def gradient_parts(self, scale: float, own: core.Floats) -> tuple[core.Floats, core.Floats]:
        """Return each position's factor on exp(logit - peak), and its slope at the label.

        Each position has one class, and `own` is that exponential at the label.
        """
        top, _, rest = self.scores.softmax
        weights = self.targets.weigh(np.ones(len(rest))) * (scale / self.scores.temperature)
        # For the top class, p - 1 would cancel; the other classes' share does not.
        missing = np.where(top == self.targets.labels, -rest / (1 + rest), own / (1 + rest) - 1)
        return weights / (1 + rest), weights * missing

    def gradient(self, scale: float, z_scale: float = 0.0) -> core.Floats:
        """Return the derivative of scale × Σ exact losses + z_scale × Σ (ln Σ exp z)²."""
        scores, targets = self.scores, self.targets
        if targets.is_one_class_each:
            exponentials = scores.exponentials
            factors, at_labels = self.gradient_parts(scale, core.pick(exponentials, targets.labels))
            slopes: core.Floats = exponentials * factors[:, None]
            core.put(slopes, targets.labels, at_labels)
        else:
            slopes = core.gradient(scores.exponentials, scores.softmax, targets.distribution())
            if targets.sample_weights is not None:
                slopes *= targets.sample_weights[:, None]
            slopes *= scale / scores.temperature
        if z_scale:
            slopes += (
                scores.probabilities * (2 * z_scale / scores.temperature * scores.log_sums)[:, None]
            )
        if scores.cap:
            slopes *= core.soft_cap_slopes(scores.values, scores.cap)
        if targets.count < len(slopes):
            slopes[~targets.scored] = 0.0
        slopes += 0.0  # turns -0.0 into 0.0
        return slopes
