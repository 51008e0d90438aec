"""How well the labels fit the scores, as sums that add up over blocks and files."""

import math
from typing import NamedTuple

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.maths import core

# An unrelated model gains this many nats over the base rates at most once in e^7 = 1,100 tries.
CLEAR_GAIN = 7.0
_WIDE_GAP = 1.0  # nats; a language model without its shift may be only 2 or 3 worse
_WORST_LOSS = 50.0  # nats; a probability of 0 counts as this
_MOST_COUNTED = 2**12  # classes; more share their counts
_FEWEST_LEVELS = 12  # so many values are in order once in 240 million tries
_NOISE = 1e-12  # of a probability


class Fit(NamedTuple):
    """The losses of some rows, and how often each class is their label.

    Each row has a weight: the number of positions that it stands for.
    """

    rows: int = 0
    weight: float = 0.0
    weight_squares: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    labels: core.Floats = np.zeros(1)

    @classmethod
    def of(cls, losses: core.Floats, labels: core.Ints, classes: int) -> "Fit":
        is_known = ~np.isnan(losses)
        losses, labels = losses[is_known].clip(max=_WORST_LOSS), labels[is_known] % _MOST_COUNTED
        counts = np.bincount(labels, minlength=min(classes, _MOST_COUNTED)).astype(np.float64)
        rows = len(losses)
        return cls(rows, rows, rows, float(losses.sum()), float(losses @ losses), counts)

    def with_rows_of(self, other: "Fit", weight: float) -> "Fit":
        """Return the fit with the rows of another, each of this weight."""
        if not other.rows:
            return self
        return Fit(
            self.rows + other.rows,
            self.weight + weight * other.weight,
            self.weight_squares + weight**2 * other.weight_squares,
            self.total + weight * other.total,
            self.squares + weight * other.squares,
            _added(self.labels, weight * other.labels),
        )

    @property
    def size(self) -> float:
        """Return how many rows of equal weight would tell as much."""
        return self.weight**2 / self.weight_squares if self.rows else 0.0

    @property
    def loss(self) -> float:
        return self.total / self.weight

    @property
    def variance(self) -> float:
        return max(0.0, self.squares / self.weight - self.loss**2)

    @property
    def has_two_labels(self) -> bool:
        return bool(np.count_nonzero(self.labels) > 1)

    def base_rate_loss(self, classes: int) -> float:
        """Return the loss of predicting each label from how common it is among the others."""
        shares = self.labels[self.labels > 0] / self.weight
        others_alike = np.maximum(shares * self.size - 1, 0)
        rates = (others_alike + 0.5) / (self.size - 1 + 0.5 * classes)
        return min(math.log(classes), float(-shares @ np.log(rates)))

    def beats_the_base_rates(self, classes: int) -> bool:
        return self.loss < self.base_rate_loss(classes)

    def is_clearly_better_than(self, other: "Fit", classes: int) -> bool:
        """Return whether this reading beats both the base rates and the other one.

        It must do so by many nats in all, by a share that an untrained model seldom finds by
        accident, and at more than a few positions.
        """
        size = min(self.size, other.size)
        if size < 2 or self.loss >= other.loss:
            return False
        baseline = self.base_rate_loss(classes)
        by_chance, by_accident = CLEAR_GAIN / size, baseline * math.log(classes) / 40
        noise = math.sqrt((self.variance + other.variance) / size)
        has_learned = baseline - self.loss > max(by_chance, by_accident)
        least_gain = max(by_chance, min(by_accident, _WIDE_GAP), 2 * noise)
        return has_learned and other.loss - self.loss > least_gain


def _added(own: core.Floats, theirs: core.Floats) -> core.Floats:
    """Add counts of classes. An image's width, as a rival class axis, differs from file to file."""
    total = np.zeros(max(len(own), len(theirs)))
    total[: len(own)] += own
    total[: len(theirs)] += theirs
    return total


class Agreement(NamedTuple):
    """Whether the labels follow from the scores: as their top class, or by a cut between two."""

    misses: int = 0
    highest_no: float = -np.inf  # of the second class's probability, if there are two
    lowest_yes: float = np.inf

    @classmethod
    def of(cls, block: Block) -> "Agreement":
        misses = block.targets.count - int(np.count_nonzero(block.hits))
        if block.problem.layout.classes != 2:
            return cls(misses, np.inf)
        of_yes = block.scores.probabilities[:, 1]
        no, yes = (of_yes[block.scored & (block.targets.labels == label)] for label in (0, 1))
        return cls(misses, no.max(initial=-np.inf), yes.min(initial=np.inf))

    def merged(self, other: "Agreement") -> "Agreement":
        no, yes = max(self.highest_no, other.highest_no), min(self.lowest_yes, other.lowest_yes)
        return Agreement(self.misses + other.misses, no, yes)

    @property
    def is_total(self) -> bool:
        return not self.misses or -np.inf < self.highest_no < self.lowest_yes < np.inf


class Trend(NamedTuple):
    """How often each class's probability, and the highest, rises and falls from row to row."""

    rises: core.Ints = np.zeros(1, np.intp)
    falls: core.Ints = np.zeros(1, np.intp)

    @classmethod
    def of(cls, logs: core.Floats) -> "Trend":
        steps = np.diff(np.exp(np.column_stack([logs, logs.max(axis=1)])), axis=0)
        return cls((steps > _NOISE).sum(axis=0), (steps < -_NOISE).sum(axis=0))

    def merged(self, other: "Trend") -> "Trend":
        return Trend(self.rises + other.rises, self.falls + other.falls)

    @property
    def is_sorted(self) -> bool:
        steps = (self.rises + self.falls)[self.rises * self.falls == 0]
        return bool(steps.max(initial=0) + 1 >= _FEWEST_LEVELS)
