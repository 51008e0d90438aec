"""The inputs that find faults in a loss function. A probe yields pairs of logits and labels."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sce_cli.maths import core

Case = tuple[core.Floats, core.Ints]
_VOCABULARY = 50_257  # odd, so that no size of block divides it


class Maker(NamedTuple):
    """Draws seeded cases. `classes` is set where the function takes only one count of them."""

    rng: np.random.Generator
    classes: int | None
    ignored: tuple[int, ...]

    def batch(self, rows: int, classes: int = 10) -> Case:
        """Return random logits, with labels that are all scored."""
        classes = self.classes or classes
        allowed = np.setdiff1d(np.arange(classes), self.ignored)
        labels = self.rng.choice(allowed if len(allowed) else np.arange(classes), rows)
        return 2 * self.rng.standard_normal((rows, classes)), labels

    def with_the_label_at(self, gap: float) -> Case:
        """Return a batch in which each label's logit lies so far above the largest."""
        logits, labels = self.batch(3)
        logits[np.arange(3), labels] = logits.max(axis=1) + gap
        return logits, labels


def ordinary(make: Maker) -> Iterator[Case]:
    yield make.batch(13)
    yield make.batch(13)
    yield make.batch(37, 101)


def shapes(make: Maker) -> Iterator[Case]:
    yield make.batch(1)
    yield make.batch(3, 2)
    yield make.batch(min(make.classes or 10, 256))
    for classes in (1031, _VOCABULARY):
        logits, labels = make.batch(3, classes)
        logits[:, -1], labels[:] = logits.max(axis=1) + 2, logits.shape[1] - 1
        yield logits, labels


def large_logits(make: Maker) -> Iterator[Case]:
    logits, labels = make.batch(3)
    yield logits + 1000, labels
    yield logits - 1000, labels
    yield logits + np.array([[1000], [0], [-1000]]), labels  # one largest logit cannot serve all


def very_wrong(make: Maker) -> Iterator[Case]:
    for gap in (-30, -120, -800):  # under any usual ε; past float32's exp; past float64's
        yield make.with_the_label_at(gap)


def confident(make: Maker) -> Iterator[Case]:
    for gap in (10, 20, 40):
        yield make.with_the_label_at(gap)


def masked_classes(make: Maker) -> Iterator[Case]:
    for count, classes in ((1, 10), (8, 10), (40_000, _VOCABULARY)):
        logits, labels = make.batch(3, classes)
        count = min(count, logits.shape[1] - 1)
        logits[:, :count] = -np.inf
        yield logits, make.rng.integers(count, logits.shape[1], len(labels))


def ignored_labels(make: Maker) -> Iterator[Case]:
    for label in make.ignored:
        logits, labels = make.batch(13)
        labels[[0, 4, 5, 12]] = label
        yield logits, labels


class Probe(NamedTuple):
    code: str
    cases: Callable[[Maker], Iterator[Case]]
    tries: str  # a clause after "when"
    cause: str
    fix: str


ORDINARY = Probe(
    "ordinary",
    ordinary,
    "the logits are plain random numbers",
    "It computes something other than these options say.",
    "Correct the formula, or say what it is meant to compute, as with --reduction sum.",
)
SHAPES = Probe(
    "shapes",
    shapes,
    "the batch has this shape",
    "A squeeze or a broadcast may mix up the axes, or a kernel may skip its last block.",
    "Name the axis of every reduction, keep it with keepdims, and handle a partial block.",
)
PROBES = (
    ORDINARY,
    SHAPES,
    Probe(
        "large-logits",
        large_logits,
        "the logits are moved by 1,000, which changes no probability",
        "exp overflows or underflows.",
        "Subtract each row's largest logit before exp, or use log_softmax.",
    ),
    Probe(
        "very-wrong",
        very_wrong,
        "the label's probability is tiny",
        "The logarithm is taken of a probability that underflows, or that an ε or a clip raises.",
        "Stay with logarithms: logsumexp(z) - z[y], and no ε.",
    ),
    Probe(
        "confident",
        confident,
        "the label is all but certain",
        "A probability rounds to 1, so that 1 - p is 0, or it is clipped below 1.",
        "Use log_softmax, and neither clip p nor take ln(1 - p).",
    ),
    Probe(
        "masked-classes",
        masked_classes,
        "other classes are masked with -inf",
        "0 × inf or inf - inf gives NaN.",
        "Index the label and do not multiply by zeros. In a kernel, guard a maximum of -inf.",
    ),
    Probe(
        "ignored-labels",
        ignored_labels,
        "some labels are ignored",
        "Ignored rows are scored, or counted in the divisor.",
        "Leave those rows out of both the sum and the count.",
    ),
)
GRADIENT = Probe(
    "gradient",
    lambda make: iter(()),  # it takes the cases whose loss was right
    "its loss is right",
    "The backward pass is not the derivative of the forward one.",
    "The gradient of the mean is (softmax(z) - target) / N, and 0 in ignored rows.",
)
