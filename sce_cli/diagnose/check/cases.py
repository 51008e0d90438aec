"""One input for the function: its logits, or the hidden states and the weight that give them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from sce_cli.maths import core

WIDTH = 64  # of the hidden states; kernels ask for multiples of 8, 16, 32 or 64
Passing = Literal["plain", "strided", "untracked", "under no_grad", "frozen weight"]


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """`arrays` are the logits alone, or the hidden states, the weight and any bias."""

    arrays: tuple[core.Floats, ...]
    labels: core.Ints
    passing: Passing = "plain"
    upstream: core.Floats | None = None  # a factor for each row; one loss gets the first
    advice: tuple[str, str] | None = None  # the cause and the fix, if the probe's others passed
    sequences: int = 0  # how many the function gets; 0 for plain rows
    padding: int | None = None  # the ignored label with which the sequences' lengths differ
    is_shifted: bool = False  # its sequences end with a row that is not scored

    @property
    def is_linear(self) -> bool:
        return len(self.arrays) > 1

    @property
    def shape(self) -> tuple[int, int]:
        classes = len(self.arrays[1]) if self.is_linear else self.arrays[0].shape[1]
        return len(self.labels), classes

    @cached_property
    def logits(self) -> core.Floats:
        if not self.is_linear:
            return self.arrays[0]
        hidden, weight, *bias = self.arrays
        logits: core.Floats = hidden @ weight.T + sum(bias)
        return logits

    def with_logits(self, logits: core.Floats) -> "Case":
        """Return the case with other logits. Each of its few rows takes a column of the weight."""
        if not self.is_linear:
            return replace(self, arrays=(logits,))
        hidden, weight, *bias = (array.copy() for array in self.arrays)
        rows = len(hidden)
        hidden[:, :rows], weight[:, :rows] = np.eye(rows), 0
        weight[:, :rows] = (logits - hidden @ weight.T - sum(bias)).T
        return replace(self, arrays=(hidden, weight, *bias))

    def plus(self, by_class: core.Floats | float) -> "Case":
        """Return the case with these values added to each row, through the bias if it has one."""
        if len(self.arrays) < 3:
            return self.with_logits(self.logits + by_class)
        return replace(self, arrays=(*self.arrays[:2], self.arrays[2] + by_class))

    def of_rows(self, rows: slice) -> "Case":
        upstream = None if self.upstream is None else self.upstream[rows]
        arrays = (self.arrays[0][rows], *self.arrays[1:])
        return replace(self, arrays=arrays, labels=self.labels[rows], upstream=upstream)

    def as_sequences(self, *, shifts: bool) -> "Case":
        """Return the rows of all its sequences, end to end, each with the label that scores it.

        A second sequence has the worst rows first, and padding after a third of them, so that its
        mean is far from the first's. Under a shift, each ends with a row that has no next label.
        Its label, which becomes the next sequence's first, is the class that it finds least likely.
        """
        count, classes = self.shape
        rows = np.arange(count)
        own = self.logits[rows, self.labels.clip(0, classes - 1)] - self.logits.max(axis=1)
        worst_first = np.argsort(np.where(self.labels == self.padding, np.inf, own), kind="stable")
        order = np.array([rows, worst_first][: self.sequences])
        labels = self.labels[order]
        if self.padding is not None:
            labels[1:, max(1, count // 3) :] = self.padding
        if shifts:
            unlikeliest = np.where(np.isfinite(self.logits[0]), self.logits[0], np.inf).argmin()
            order = np.pad(order, ((0, 0), (0, 1)))
            labels = np.pad(labels, ((0, 0), (0, 1)), constant_values=unlikeliest)
        arrays = (self.arrays[0][order.ravel()], *self.arrays[1:])
        upstream = None if self.upstream is None else self.upstream[order.ravel()]
        return replace(
            self, arrays=arrays, labels=labels.ravel(), upstream=upstream, is_shifted=shifts
        )

    def of_classes(self, kept: core.Ints) -> "Case":
        """Return the case with these classes, which are in order and hold every scored label."""
        is_a_class = (self.labels >= 0) & (self.labels < self.shape[1])
        labels = np.where(is_a_class, kept.searchsorted(self.labels), self.labels)
        if not self.is_linear:
            return replace(self, arrays=(self.logits[:, kept],), labels=labels)
        by_class = (array[kept] for array in self.arrays[1:])
        return replace(self, arrays=(self.arrays[0], *by_class), labels=labels)


class Maker(NamedTuple):
    """Draws seeded cases."""

    rng: np.random.Generator
    classes: int | None  # where the function takes only one count of them
    ignored: tuple[int, ...]
    inputs: tuple[str, ...]  # the names of the function's arrays
    sequences: int = 0

    def batch(self, rows: int, classes: int = 10) -> Case:
        """Return logits with a standard deviation of about 2, and labels that are all scored."""
        classes, normal = self.classes or classes, self.rng.standard_normal
        allowed = np.setdiff1d(np.arange(classes), self.ignored)
        labels = self.rng.choice(allowed if len(allowed) else np.arange(classes), rows)
        empty = Case((), labels, sequences=self.sequences, padding=next(iter(self.ignored), None))
        if len(self.inputs) == 1:
            return replace(empty, arrays=(2 * normal((rows, classes)),))
        weight: Any = 2 / WIDTH**0.5 * normal((classes, WIDTH), np.float32)  # in half the memory
        arrays = normal((rows, WIDTH)), weight, normal(classes)
        return replace(empty, arrays=arrays[: len(self.inputs)])
