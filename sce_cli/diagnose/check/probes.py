"""The inputs that find faults in a loss function. A probe yields cases, or raises `Skip`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sce_cli.diagnose.check.cases import Case, Maker

_VOCABULARY, _LARGE_VOCABULARY = 50_257, 131_101  # odd, so that no size of block divides them
_LONG = (4099, 4219)  # primes that leave a short last chunk, and a nearly full one
_MOST_VALUES = 2**22  # in one case


class Skip(Exception):
    """The reason why a probe does not apply."""


def ordinary(make: Maker) -> Iterator[Case]:
    yield make.batch(13)
    yield make.batch(13)
    yield make.batch(min(37, max(3, _MOST_VALUES // (make.classes or 1))), 101)


def shapes(make: Maker) -> Iterator[Case]:
    yield make.batch(1)
    if make.sequences:
        yield replace(make.batch(5), sequences=1)
    yield make.batch(3, 2)
    if (make.classes or 10) ** 2 <= _MOST_VALUES:
        yield make.batch(make.classes or 10)
    yield _with_the_last_class_on_top(make.batch(3, 1031))
    yield _with_the_last_class_on_top(make.batch(3, _VOCABULARY))
    advice = (
        "Fewer classes are right, so a label or an offset may be kept in too few bits.",
        "Keep labels and offsets in 64 bits, and loop over all blocks of classes.",
    )
    yield replace(_with_the_last_class_on_top(make.batch(2, _LARGE_VOCABULARY)), advice=advice)


def _with_the_last_class_on_top(case: Case) -> Case:
    logits = case.logits.copy()
    logits[:, -1] = logits.max(axis=1) + 2
    return replace(case.with_logits(logits), labels=np.full(len(logits), logits.shape[1] - 1))


def long_batch(make: Maker) -> Iterator[Case]:
    """Yield batches whose labels get less likely from row to row, so that each row counts."""
    # Fused kernels cut a batch into chunks only if there are more classes than hidden values.
    classes = make.classes or (33 if len(make.inputs) == 1 else 257)
    if _LONG[-1] * classes > 2 * _MOST_VALUES:
        raise Skip("too large with so many classes")
    for rows in _LONG:
        case = make.batch(rows, classes)
        ranks = (np.linspace(0, 1, rows) ** 2 * (classes - 1)).round().astype(int)
        labels = np.argsort(-case.logits)[np.arange(rows), ranks]
        for label in make.ignored[:1]:
            labels[make.rng.integers(1, rows // 3, rows // 6)] = label
            labels[2000:2600] = label  # so that a whole chunk has none to score
        yield replace(case, labels=labels)


def large_logits(make: Maker) -> Iterator[Case]:
    case = make.batch(3)
    yield case.plus(1000)
    advice = (
        "Large positive logits are right, so exp underflows here, as if the maximum starts at 0.",
        "Start each row's maximum at -inf, and fill any padding with -inf.",
    )
    yield replace(case.plus(-1000), advice=advice)
    advice = (
        "Rows that are moved alike are right, so one maximum seems to serve the whole batch, "
        "and the lower rows underflow.",
        "Subtract each row's own largest logit.",
    )
    yield replace(case.with_logits(case.logits + np.array([[1000], [0], [-1000]])), advice=advice)


def _with_the_label_at(gap: float, make: Maker) -> Case:
    """Return a batch in which each label's logit lies so far above the largest."""
    case = make.batch(3)
    logits = case.logits.copy()
    logits[np.arange(3), case.labels] = logits.max(axis=1) + gap
    return case.with_logits(logits)


def very_wrong(make: Maker) -> Iterator[Case]:
    for gap in (-30, -120, -800):  # under any usual ε; past float32's exp; past float64's
        yield _with_the_label_at(gap, make)


def confident(make: Maker) -> Iterator[Case]:
    for gap in (10, 20, 40):
        yield _with_the_label_at(gap, make)


def masked_classes(make: Maker) -> Iterator[Case]:
    if len(make.inputs) == 2:
        raise Skip("only --linear-bias can give -inf")
    advice = (
        "A few masked classes are right, so a whole block of them may give -inf - -inf.",
        "In the running maximum, treat a block of only -inf as empty.",
    )
    for count, classes in ((1, 10), (8, 10), (40_000, _VOCABULARY)):
        case = make.batch(3, classes)
        classes = case.shape[1]
        masked = min(count, classes - 1)
        case = case.plus(np.where(np.arange(classes) < masked, -np.inf, 0))
        labels = make.rng.integers(masked, classes, 3)
        yield replace(case, labels=labels, advice=advice if count > 8 else None)


def ignored_labels(make: Maker) -> Iterator[Case]:
    if not make.ignored:
        raise Skip("needs --ignore-label, no --one-hot")
    for label in make.ignored:
        case = make.batch(13)
        case.labels[[0, 4, 5, 12]] = label
        yield case


def strided(make: Maker) -> Iterator[Case]:
    yield replace(make.batch(13), passing="strided")


def no_gradient(make: Maker) -> Iterator[Case]:
    yield replace(make.batch(13), passing="untracked")
    yield replace(make.batch(13), passing="under no_grad")
    if len(make.inputs) > 1:
        yield replace(make.batch(13), passing="frozen weight")


def upstream_gradient(make: Maker) -> Iterator[Case]:
    factors = np.r_[2.5, make.rng.integers(1, 16, 12) / 8]  # exact in every type
    yield replace(make.batch(13), upstream=factors)
    if make.ignored:
        for case in ignored_labels(make):
            yield replace(case, upstream=factors)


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
IGNORED_LABELS = Probe(
    "ignored-labels",
    ignored_labels,
    "some labels are ignored",
    "Ignored rows may be scored, or counted in the divisor.",
    "Leave those rows out of both the sum and the count.",
)
LONG_BATCH = Probe(
    "long-batch",
    long_batch,
    "the batch has many rows",
    "A loop over chunks may lose one or average their means, or a sum may be kept in 16 bits.",
    "Add up every chunk's sum and count in float32, the last one too, and divide once.",
)
STRIDED = Probe(
    "strided",
    strided,
    "the input is a view into a wider array",
    "Its rows are read as if they lay end to end.",
    "Use the row stride, or make the input contiguous first.",
)
NO_GRADIENT = Probe(
    "no-gradient",
    no_gradient,
    "an input does not require a gradient",
    "The loss may be computed only on the path that computes the gradient.",
    "Compute the loss whether or not a gradient is needed.",
)
OF_THE_LOSS = (
    ORDINARY,
    SHAPES,
    Probe(
        "large-logits",
        large_logits,
        "the logits are moved by 1,000, which changes no probability",
        "They may be clamped, rounded to a narrower type, or go into exp as they are.",
        "Subtract each row's largest logit before exp, or use log_softmax.",
    ),
    Probe(
        "very-wrong",
        very_wrong,
        "the label's probability is tiny",
        "The logarithm may be taken of a probability that underflows, or that an ε raises.",
        "Stay with logarithms: logsumexp(z) - z[y], and no ε.",
    ),
    Probe(
        "confident",
        confident,
        "the label is all but certain",
        "A probability may round to 1, so that 1 - p is 0, or be clipped below 1.",
        "Use log_softmax, and neither clip p nor take ln(1 - p).",
    ),
    Probe(
        "masked-classes",
        masked_classes,
        "other classes are masked with -inf",
        "0 × inf or inf - inf gives NaN.",
        "Index the label and do not multiply by zeros. In a kernel, guard a maximum of -inf.",
    ),
    IGNORED_LABELS,
    LONG_BATCH,
    STRIDED,
    NO_GRADIENT,
)
GRADIENT = Probe(
    "gradient",
    lambda make: iter(()),  # it takes the cases whose loss was right
    "",
    "The backward pass may be at fault, or an ε or a clip that barely moves the loss.",
    "By the logits, the gradient of the mean is (softmax(z) - target) / N, and 0 in ignored rows.",
)
UPSTREAM = Probe(
    "upstream-gradient",
    upstream_gradient,
    "the incoming gradient is not 1",
    "The backward pass ignores it, or does not give each row its own.",
    "Multiply each row's gradient by its own incoming value, before any sum over rows.",
)
PROBES = (*OF_THE_LOSS, GRADIENT, UPSTREAM)
