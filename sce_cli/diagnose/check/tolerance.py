"""What sound code loses to rounding. A step is 2⁻²³ in float32 and 2⁻⁷ in bfloat16.

A row's loss may be off by 4 steps of its size plus its largest logit, and by what a float32 sum
over its classes or its product can lose. Rounding averages out, so the rows' allowances add up as
a root sum of squares. A bias does not, so the mean gets only 2 steps more.
"""

import math
from typing import NamedTuple

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.maths import core, precision
from sce_cli.maths.precision import FEW_STEPS, STEP_OF
from sce_cli.metrics.totals import z_squares

# PyTorch's bfloat16 mean of a long batch is up to 1% off, which is 1.3 steps.
_BIAS_STEPS = 2
# Sound gradients are up to 0.4% off in bfloat16. In fewer rows, the share varies too much.
GRADIENT_SHARE, GRADIENT_ROWS = 0.015, 10
_FLOAT16_SMALLEST = 2.0**-24


class Tolerance(NamedTuple):
    """The allowances for one case, in nats and before any divisor."""

    block: Block
    dtype: str
    largest_weight: float
    width: int  # of the hidden states; 0 where the logits are given

    @property
    def step(self) -> float:
        return STEP_OF[self.dtype]

    def _sizes(self) -> core.Floats:
        """Return each row's largest logit, whose rounding every result inherits."""
        scores = self.block.scores
        sizes = precision.largest_finite(scores.values) / scores.temperature
        # A product is rounded at each of its terms, and narrow types add those up in float32.
        sizes *= 1 + math.sqrt(self.width) / 2 * min(1, STEP_OF["float32"] / self.step)
        return sizes if scores.kind == "logits" else sizes + 1

    def _of_the_sum_of_classes(self) -> float:
        return precision.lost_in_a_sum(self.block.problem.layout.classes, self.dtype)

    def _rounding(self) -> core.Floats:
        block = self.block
        amounts = (np.abs(block.plain_losses) + self._sizes()) * self.largest_weight
        amounts += np.abs(block.losses) if block.targets.factors is not None else 0
        if z_loss := block.settings.options.z_loss:
            amounts += 2 * z_loss * z_squares(block)
        return block.targets.masked(FEW_STEPS * self.step * amounts)

    def of_rows(self) -> core.Floats:
        in_the_sum = self._of_the_sum_of_classes() * self.largest_weight
        return self._rounding() + self.block.scored * in_the_sum

    def of_the_total(self) -> float:
        """Return the allowance for the sum of the rows, whose rounding errors partly cancel."""
        in_the_sums = self._of_the_sum_of_classes() * self.largest_weight * self.block.scored.sum()
        return float(np.linalg.norm(self._rounding()) + in_the_sums)

    def share_of_a_mean(self) -> float:
        """Return what adding up the rows and dividing can lose. Narrow types add in float32."""
        rows = len(self.block.scored)
        return _BIAS_STEPS * self.step + min(self.step, STEP_OF["float32"]) * math.sqrt(rows)

    def of_the_gradient(self, scale: float, z_scale: float) -> core.Floats:
        """Return the allowance for each entry of the gradient by the logits."""
        block, scores = self.block, self.block.scores
        steps = FEW_STEPS * self.step * (1 + self._sizes()) + self._of_the_sum_of_classes()
        weights = np.full(len(steps), abs(scale) * self.largest_weight)
        if z_scale:
            weights += np.nan_to_num(np.abs(2 * z_scale * scores.log_sums))
        amounts = scores.probabilities + block.targets.distribution() / self.largest_weight
        # Kernels may skip entries far below a step.
        allowed = steps[:, None] * np.nan_to_num(amounts) + self.step / 16
        allowed *= (weights / scores.temperature)[:, None]
        return np.asarray(allowed + self.floor)

    @property
    def floor(self) -> float:
        return _FLOAT16_SMALLEST if self.dtype == "float16" else 0.0
