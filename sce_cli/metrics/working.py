"""The numbers of a worked example, as a teacher would write them out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.engine.block import Block
from sce_cli.engine.walk import first_block
from sce_cli.maths import core
from sce_cli.maths.conventions import LOGARITHMS
from sce_cli.problem.problem import Problem

WHOLE_UP_TO = 16  # positions; of more, only the first few are worked
FIRST_FEW = 4
MOST_CLASSES = 12
_LARGE_LOGIT = 15  # its exp would be unwieldy


class Line(NamedTuple):
    """A number for each position; integers are classes."""

    title: str
    values: NDArray[Any]
    of_class: int | None = None


class Formula(NamedTuple):
    """The numbers of the first position's loss, to be written into its formula."""

    exponents: list[float]  # none where the probability is given
    label: int
    probability: float
    loss: float  # before any clipping or weight


class Working(NamedTuple):
    sections: list[list[Line]]
    scored: core.Bools
    losses: core.Floats | None = None  # in the user's unit
    formula: Formula | None = None


def of_softmax(problem: Problem, log: bool) -> Working:
    block = _opening(problem)
    if problem.settings.binary:
        sections = _sigmoid(block)
        last = [Line("ln p", block.scores.log_probabilities[:, 1])] if log else []
    else:
        sections = _softmax(block)
        last = _by_class(block, "p = its share", block.scores.probabilities)
        last += _by_class(block, "ln p", block.scores.log_probabilities) if log else []
    return Working([*sections, last], block.scored)


def of_gradient(problem: Problem, scale: float, z_scale: float) -> Working:
    """Return the lines of --steps for the gradient at the first positions."""
    block = _opening(problem)
    targets, slopes = block.targets, block.gradient(scale, z_scale)
    wanted, chances = targets.distribution(), block.scores.probabilities
    totals = wanted.sum(axis=1, keepdims=True)
    term = "p" if np.allclose(totals, 1) else "p × sum of targets"
    weights = 1.0 if targets.sample_weights is None else targets.sample_weights
    factor = Line(
        "factor", np.broadcast_to(weights * scale / block.scores.temperature, len(slopes))
    )
    differences = chances * totals - wanted
    if problem.settings.binary:
        lines = [Line("target", wanted[:, 1]), Line(f"{term} - target", differences[:, 1])]
        return Working(
            [
                *_sigmoid(block),
                lines,
                [factor, *_beyond_the_factor(block, z_scale), Line("gradient", slopes[:, 1])],
            ],
            block.scored,
        )
    sections = [
        _by_class(block, "p = its share", chances),
        _by_class(block, "target", wanted),
        _by_class(block, f"{term} - target", differences),
        [factor, *_beyond_the_factor(block, z_scale), *_by_class(block, "gradient", slopes)],
    ]
    return Working([*_softmax(block), *sections], block.scored)


def _beyond_the_factor(block: Block, z_scale: float) -> list[Line]:
    """Return what a z-loss adds to the gradient, and what a soft cap then multiplies it by."""
    scores, lines = block.scores, []
    if z_scale:
        pull = 2 * z_scale / scores.temperature * scores.log_sums[:, None] * scores.probabilities
        lines += _by_class(block, "+ from the z-loss", pull)
    if scores.cap:
        lines += _by_class(
            block, "× slope of the cap", core.soft_cap_slopes(scores.values, scores.cap)
        )
    return lines


def of_loss(problem: Problem) -> Working:
    """Return the lines of --steps for the loss at the first positions."""
    block = _opening(problem)
    scores, targets, unit = block.scores, block.targets, problem.settings.nats_per_unit
    log, binary = LOGARITHMS[problem.settings.options.base], problem.settings.binary
    if targets.is_one_class_each:
        term = "q" if binary else "p"
        title = "p = its share" if scores.takes_softmax else "its p"
        if binary:
            title = "q = p if 1, else 1 - p"
        lines = [
            Line("label" if binary else "true class", targets.labels),
            Line(title, core.pick(scores.probabilities, targets.labels)),
            Line(f"-{log} {term}", block.exact_plain_losses / unit),
        ]
        if not np.array_equal(block.plain_losses, block.exact_plain_losses):
            lines.append(Line("after clipping", block.plain_losses / unit))
        if targets.factors is not None:
            factors = np.broadcast_to(targets.factors, scores.probabilities.shape)
            lines.append(Line("class weight", factors[np.arange(len(factors)), targets.labels]))
    else:
        name = "target" if targets.factors is None else "weighted target"
        lines = _by_class(block, f"-{log} p", -scores.clipped_log_probabilities / unit)
        lines += _by_class(block, name, targets.distribution())
    if targets.sample_weights is not None:
        lines.append(Line("sample weight", targets.sample_weights))
    if (
        targets.is_one_class_each == (targets.factors is not None)
        or targets.sample_weights is not None
    ):
        lines.append(Line("loss", block.losses / unit))
    elif not targets.is_one_class_each:
        lines.append(Line("sum of products", block.losses / unit))
    if problem.settings.options.z_loss:
        lines.append(Line("(ln their sum)²", np.square(scores.log_sums)))
    start = _sigmoid(block) if binary else _softmax(block)
    return Working([*start, lines], block.scored, block.losses / unit, _formula(block))


def _formula(block: Block) -> Formula | None:
    scores, targets = block.scores, block.targets
    if not targets.is_one_class_each or not block.scored[0]:
        return None
    exponents = _logits(block)[1][0] if scores.takes_softmax else np.zeros(0)
    if len(exponents) > MOST_CLASSES:
        return None
    if len(exponents) and np.abs(exponents.max()) > _LARGE_LOGIT and not block.settings.binary:
        exponents = exponents - exponents.max()
    label = int(targets.labels[0])
    loss = float(block.exact_plain_losses[0]) / block.settings.nats_per_unit
    return Formula(exponents.tolist(), label, float(scores.probabilities[0, label]), loss)


def _opening(problem: Problem) -> Block:
    return first_block(problem, problem.size if problem.size <= WHOLE_UP_TO else FIRST_FEW)


def _by_class(block: Block, title: str, rows: core.Floats) -> list[Line]:
    if rows.shape[1] <= MOST_CLASSES:
        return [Line(title, column, index) for index, column in enumerate(rows.T)]
    if block.problem.labels is None:
        return [Line(f"{title}, top class", core.pick(rows, block.scores.predictions))]
    return [Line(f"{title}, true class", core.pick(rows, block.targets.labels))]


def _logits(block: Block) -> tuple[str, core.Floats]:
    scores = block.scores
    term = "z" if scores.kind == "logits" else "ln p"
    if scores.temperature != 1:
        term += "/T"
    return term, core.as_rows(scores.untempered, 1) / scores.temperature


def _softmax(block: Block) -> list[list[Line]]:
    if not block.scores.takes_softmax:
        title = "p" if block.scores.kind == "probabilities" else "ln p"
        return [_by_class(block, title, block.scores.values)]
    term, logits = _logits(block)
    given, largest = _by_class(block, term, logits), logits.max(axis=1)
    if np.abs(largest[block.scored]).max(initial=0) > _LARGE_LOGIT:
        given.append(Line("largest, m", largest))
        logits, term = logits - largest[:, None], f"{term} - m"
    if block.scores.cap:
        given = [*_by_class(block, "before the cap", block.scores.values), *given]
    powers = np.exp(logits)
    return [
        given,
        [*_by_class(block, f"exp({term})", powers), Line("their sum", powers.sum(axis=1))],
    ]


def _sigmoid(block: Block) -> list[list[Line]]:
    chances = block.scores.probabilities[:, 1]
    if block.scores.kind != "logits":
        return [[Line("p", chances)]]
    term, logits = _logits(block)
    power = f"exp(-{term})"
    lines = [
        (term, logits[:, 1]),
        (power, np.exp(-logits[:, 1])),
        (f"p = 1 / (1 + {power})", chances),
    ]
    return [[Line(*line) for line in lines]]
