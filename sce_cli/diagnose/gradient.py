"""The report of `sce grad --against`: is a saved gradient the exact one, and if not, what is it?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sce_cli.base.notices import Notice, heard
from sce_cli.base.report import unpublished
from sce_cli.diagnose.doctor.explanations import Match
from sce_cli.engine.block import Block
from sce_cli.engine.walk import walk
from sce_cli.maths import core, precision
from sce_cli.maths.precision import FEW_STEPS, STEP_OF
from sce_cli.metrics import values
from sce_cli.metrics.loss import checked_loss
from sce_cli.metrics.sums import share
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

_MOST_DECIMALS = 8
_EXPLANATIONS = {
    "as-given": "The gradient under the options given.",
    "negated": "The gradient of the log-likelihood: target - p. It should be p - target.",
    "no-target": "The softmax alone. Subtract the target.",
    "ignored-scored": "Ignored positions have a gradient. Set theirs to 0, and do not count them.",
    "softmax-twice": "Probabilities were passed as logits. Remove the softmax before the loss.",
}


@dataclass(frozen=True)
class GradientVerdict:
    """How far a saved gradient is from the exact one. The attributes are the JSON keys."""

    verdict: str
    relative_error: float
    max_difference: float
    matches: tuple[Match, ...]
    reading: tuple[Decision, ...]
    notices: tuple[Notice, ...]
    problem: Problem = unpublished()
    counts: Divisor = unpublished()

    @property
    def is_clear(self) -> bool:
        return any(match.code == "as-given" for match in self.matches)


def judge(dataset: Dataset, computed_in: str | None = None) -> GradientVerdict:
    """Return the verdict on the second input. Unless it is given, its values show its type."""
    problem = dataset.first
    values.require_logits(problem)
    loss = checked_loss(dataset.seen_through(lambda p: replace(p, other=None)))
    judged = _Judge(problem, loss.divisor, computed_in)
    found = judged.explanations(loss.value)
    codes = " and ".join(match.code for match in found)
    verdict = (
        f"The gradient is wrong: it matches {codes}."
        if codes
        else "The gradient is wrong, in no way that sce knows."
    )
    return GradientVerdict(
        "The gradient is right." if codes == "as-given" else verdict,
        judged.relative_error,
        judged.max_difference,
        found,
        dataset.first.reading,
        heard(),
        problem,
        loss.divisor,
    )


class _Judge:
    """One pass takes the norms, the best factor and the precision. A second tries each cause."""

    def __init__(self, problem: Problem, counts: Divisor, computed_in: str | None) -> None:
        self.problem, self.counts, self.scales = problem, counts, values.gradient_scales(counts)
        parts = list(walk(problem, [], self._survey))
        squares, exact_squares, products = (
            math.fsum(part[0][n] for part in parts) for n in range(3)
        )
        self.relative_error = math.sqrt(share(squares, exact_squares)) if squares else 0.0
        self.max_difference = float(np.max([part[1] for part in parts]))
        self.factor = share(products, exact_squares)
        self.dtype = computed_in or min((part[2] for part in parts), key=STEP_OF.__getitem__)
        self.computed_in = computed_in or ("float64" if self.dtype == "float64" else "float32")
        self.decimals = None if computed_in else max(part[3] for part in parts)

    def _both(self, block: Block) -> tuple[core.Floats, core.Floats]:
        """Return the saved and the exact gradient. A binary model's is by its one logit."""
        first = int(block.settings.binary)
        return block.other.scores.values[:, first:], block.gradient(*self.scales)[:, first:]

    def _survey(self, block: Block) -> tuple[list[float], float, str, int]:
        saved, exact = self._both(block)
        sums = [
            float(np.sum(a * b)) for a, b in ((saved - exact,) * 2, (exact, exact), (saved, exact))
        ]
        dtype = next(
            (name for name in STEP_OF if (precision.rounded(saved, name) == saved).all()), "float64"
        )
        printed = (
            n for n in range(2, _MOST_DECIMALS + 1) if np.allclose(saved, saved.round(n), 1e-12, 0)
        )
        decimals = next(printed, _MOST_DECIMALS + 1) if saved.any() else 0
        return sums, float(np.abs(saved - exact).max()), dtype, decimals

    def _allowed(self, block: Block, saved: core.Floats) -> core.Floats:
        """Return how far each entry may be off: a few steps at weight / divisor, or its digits."""
        scores, targets = block.scores, block.targets
        weight = abs(self.scales[0]) * (1.0 if targets.factors is None else targets.factors.max())
        weights = np.full(len(saved), weight) * (
            1 if targets.sample_weights is None else targets.sample_weights
        )
        if self.scales[1]:
            weights += np.nan_to_num(np.abs(2 * self.scales[1] * scores.log_sums))
        # A softmax taken as exp(z - logsumexp) inherits the rounding of the logits' size.
        sizes = precision.largest_finite(scores.values) / scores.temperature
        steps = FEW_STEPS * (
            STEP_OF[self.dtype] + STEP_OF[self.computed_in] * np.minimum(sizes, 2e3)
        )
        steps += precision.lost_in_a_sum(self.problem.layout.classes, self.computed_in)
        smallest = 2.0**-24 if self.dtype == "float16" else 0.0
        allowed: core.Floats = (weights * steps / scores.temperature)[:, None] + smallest
        if self.decimals and self.decimals <= _MOST_DECIMALS:
            allowed = allowed + 0.5 * 10.0**-self.decimals
        units = 10.0 ** (np.floor(np.log10(np.abs(saved) + 1e-300)) - 4)  # as in 1.2345e-02
        is_printed = self.decimals and np.allclose(saved, (saved / units).round() * units, 1e-12, 0)
        return allowed + units / 2 if is_printed else allowed

    def _fitting(self, block: Block) -> set[str]:
        """Return the codes of the causes that give this block."""
        (saved, exact), scored = self._both(block), block.scored
        allowed, first = self._allowed(block, saved), int(block.settings.binary)

        def fits(wrong: core.Floats, rows: slice | core.Bools = slice(None)) -> bool:
            return bool((np.abs(saved - wrong) <= allowed)[rows].all())

        found = {code for code, wrong in self._mistakes(block) if fits(wrong[:, first:])}
        if fits(exact):
            found.add("as-given")
        if fits(-exact):
            found.add("negated")
        if (np.abs(saved - self.factor * exact) <= allowed * max(1, abs(self.factor))).all():
            found.add("scaled")
        diluted = exact * share(self.counts.scored, self.counts.positions)
        if fits(exact, scored) or fits(diluted, scored):
            found.add("ignored-scored")
        return found

    def _mistakes(self, block: Block) -> Iterator[tuple[str, core.Floats]]:
        scores, targets = block.scores, block.targets
        wanted, chances = targets.distribution(), scores.probabilities
        weights = 1.0 if targets.sample_weights is None else targets.sample_weights
        factors = (self.scales[0] / scores.temperature * weights * block.scored)[:, None]
        totals = wanted.sum(axis=1, keepdims=True)
        yield "no-target", np.nan_to_num(factors * chances * totals)
        again = np.exp(chances * [0, 1] if block.settings.binary else chances)
        outer = factors * (core.renormalized(again) * totals - wanted)
        yield "softmax-twice", np.nan_to_num(outer)  # by the probabilities, and then by the logits
        inner = outer * [0, 1] if block.settings.binary else outer
        yield (
            "softmax-twice",
            np.nan_to_num(chances * (inner - (inner * chances).sum(axis=1, keepdims=True))),
        )

    def explanations(self, loss: float) -> tuple[Match, ...]:
        """Return the causes that give every block. The simplest speaks alone."""
        codes = set.intersection(*walk(self.problem, [], self._fitting))
        for code, factor in (("as-given", 1), ("negated", -1)):
            if code in codes:
                return (Match(code, factor * loss, _EXPLANATIONS[code]),)
        if "scaled" in codes and self.factor:
            return (Match("scaled", self.factor * loss, self._on_the_factor(), factor=self.factor),)
        return tuple(
            Match(code, math.nan, _EXPLANATIONS[code]) for code in sorted(codes - {"scaled"})
        )

    def _on_the_factor(self) -> str:
        counts, text = self.counts, f"The gradient times {self.factor:.6g}"
        named = {
            "the divisor": counts.value(),
            "the count of scored positions": counts.scored,
            "the count of all positions": counts.positions,
            "the count of samples": counts.samples,
            "the count of classes": self.problem.layout.classes,
            "the temperature": self.problem.settings.options.temperature,
        }
        for name, count in named.items():
            for value, how in ((count, "which is"), (share(1, count), "which is 1 over")):
                if math.isclose(self.factor, value, rel_tol=0.005):
                    return f"{text}, {how} {name}. Check what it is divided by."
        if math.isclose(self.factor, share(counts.value(), counts.positions), rel_tol=0.005):
            return f"{text}: it was divided by all {counts.positions:,} positions."
        return f"{text}. Look for a loss weight, a loss scale or another divisor."
