"""The conventions, checked against the result: does another reading fit the labels clearly better?

It never switches, since that would flatter the model.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import extents, pieces, replaced, squeezed
from sce_cli.arrays.scratch import is_scattered
from sce_cli.asking.sample import NOT_SCORED, labels_in, looking_at, scored_stretches
from sce_cli.asking.sequences import VOCABULARY
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced
from sce_cli.base.questions import Edit, Question
from sce_cli.engine.block import Block
from sce_cli.engine.walk import LONG_RUN
from sce_cli.maths import core
from sce_cli.problem.layout import axis_edit
from sce_cli.problem.plan import Plan
from sce_cli.problem.prepare import prepared_again
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FROM_0, FROM_1, SHIFTED, UNSHIFTED, Alternative

# An unrelated model gains this many nats over the base rates at most once in e^7 = 1,100 tries.
CLEAR_GAIN = 7.0
_WORST_LOSS = 50.0  # nats; a probability of 0 counts as this
_VALUES, _FEWEST_POSITIONS, _MOST_POSITIONS = 2**18, 64, 4096  # that are looked at
_MOST_STRETCHES = 8  # that are read for them
_MANY_CLASSES = 10  # with fewer, an untrained model may fit all but one class by accident


class Fit(NamedTuple):
    """The losses and the labels of some positions."""

    losses: core.Floats
    labels: core.Ints

    def joined(self, more: "Fit") -> "Fit":
        return Fit(np.r_[self.losses, more.losses], np.r_[self.labels, more.labels])

    def scored(self, among: core.Bools | bool = True) -> "Fit":
        counts = among & (self.labels != NOT_SCORED) & ~np.isnan(self.losses)
        return Fit(self.losses[counts], self.labels[counts])


_NO_FIT = Fit(np.zeros(0), np.zeros(0, np.intp))


class Doubt(NamedTuple):
    alternative: Alternative
    text: str


class ConventionCheck:
    """Checks the files of one data set. Small files add up their evidence."""

    def __init__(self, *, doubts_the_user: bool = False) -> None:
        self._doubts_the_user = doubts_the_user
        self._seen: dict[str, tuple[Fit, Fit]] = {}

    def __call__(self, problem: Problem) -> Problem:
        """Return the problem as it is, or ask."""
        if doubt := self.doubt_in(problem):
            raise Question(doubt.text, [doubt.alternative.other, doubt.alternative.in_use])
        return problem

    def copy(self) -> "ConventionCheck":
        twin = ConventionCheck(doubts_the_user=self._doubts_the_user)
        twin._seen = dict(self._seen)
        return twin

    def doubt_in(self, problem: Problem) -> Doubt | None:
        """Return the alternative that fits best, if any fits clearly better."""
        if problem.labels is None or not problem.settings.has_classes:
            return None
        wanted = min(_MOST_POSITIONS, max(_FEWEST_POSITIONS, _VALUES // problem.layout.classes))
        alternatives = [
            each
            for each in _alternatives(problem, self._doubts_the_user)
            if problem.size >= _FEWEST_POSITIONS or self._count(each) < wanted
            if each.is_of_the_file or self._count(each) < wanted
        ]
        better = []
        for alternative, fits in zip(
            alternatives, _fits(problem, alternatives, wanted), strict=True
        ):
            own, other = self._pooled(alternative, *fits, wanted)
            if fits_clearly_better(other, own, problem.layout.classes):
                better.append((other.losses.mean(), alternative, own))
        if not better:
            return None
        loss, alternative, own = min(better, key=lambda each: each[0])
        unit = problem.settings.nats_per_unit
        return Doubt(
            _completed(alternative, problem),
            f"The labels fit {problem.source} far better if {alternative.other.meaning}: the loss "
            f"of the first {len(own.losses):,} positions falls from "
            f"{own.losses.mean() / unit:.3g} to {loss / unit:.3g}.",
        )

    def _count(self, alternative: Alternative) -> int:
        return len(self._seen.get(alternative.other.meaning, (_NO_FIT,))[0].losses)

    def _pooled(
        self, alternative: Alternative, own: Fit, other: Fit, wanted: int
    ) -> tuple[Fit, Fit]:
        key = alternative.other.meaning
        if key in self._seen and self._count(alternative) < wanted:
            own, other = self._seen[key][0].joined(own), self._seen[key][1].joined(other)
        self._seen[key] = own, other
        return own, other


def fits_clearly_better(other: Fit, own: Fit, classes: int) -> bool:
    """Return whether a reading beats both the base rates and the reading in use.

    It must do so by many nats in all, by a share that an untrained model seldom finds by accident,
    and at more than a few positions.
    """
    count = min(len(own.losses), len(other.losses))
    if count < 2:
        return False
    baseline = base_rate_loss(other.labels, classes)
    least_gain = max(CLEAR_GAIN / count, baseline * math.log(classes) / 40)
    noise = math.sqrt((own.losses.var() + other.losses.var()) / count)
    loss = other.losses.mean()
    return bool(
        baseline - loss > least_gain and own.losses.mean() - loss > max(least_gain, 2 * noise)
    )


def base_rate_loss(labels: core.Ints, classes: int) -> float:
    """Return the loss of predicting each label from how common it is among the others."""
    others_alike = np.bincount(labels)[labels] - 1
    shares = (others_alike + 0.5) / (len(labels) - 1 + 0.5 * classes)
    return min(math.log(classes), float(-np.log(shares).mean()))


def _alternatives(problem: Problem, doubts_the_user: bool) -> Iterator[Alternative]:
    """Yield the other readings that nothing has ruled out."""
    options = problem.settings.options
    for each in problem.inputs.alternatives:
        if each.rows is not None:
            fits_the_layout = len(each.rows) == problem.layout.positions[0]
        else:
            fits_the_layout = (
                each.classes is not None and len(each.classes) == problem.layout.classes
            )
        if fits_the_layout:
            yield each
    is_shift_open = options.shift is None or "shift" in problem.inputs.settled
    if (is_shift_open or doubts_the_user) and _could_be_tokens(problem):
        if problem.settings.shift:
            yield Alternative("labels-shifted-twice", SHIFTED, UNSHIFTED, step=-1)
        else:
            yield Alternative("labels-unshifted", UNSHIFTED, SHIFTED, step=1)
    if options.first_label is None and _could_count_from_1(problem):
        moved = np.arange(problem.layout.classes) - 1
        yield Alternative("labels-offset", FROM_0, FROM_1, classes=moved)
    words = {side: text.rpartition(" for ")[0] for side, text in problem.label_meaning}
    if options.positive is None and words.keys() == {"yes", "no"} and not problem.layout.soft:
        in_use, other = (
            Edit(f"a high score means {words[side]}", {"positive": words[side]})
            for side in ("yes", "no")
        )
        yield Alternative("classes-permuted", in_use, other, classes=np.array([1, 0]))
    if problem.settings.options.head is None:
        for axis in problem.other_axes:
            in_use = axis_edit(problem.layout.shape, problem.layout.axis)
            yield Alternative(
                "wrong-axis", in_use, axis_edit(problem.layout.shape, axis), axis=axis
            )


def _could_be_tokens(problem: Problem) -> bool:
    layout = problem.layout
    if problem.inputs.logits.header or problem.settings.binary or layout.repeats_logits:
        return False
    return 1 <= len(squeezed(layout.positions)) <= 2 and not layout.is_one_sample


def _could_count_from_1(problem: Problem) -> bool:
    labels, layout = problem.inputs.labels, problem.layout
    if labels is None or labels.were_names or layout.soft or problem.settings.binary:
        return False
    return layout.classes >= _MANY_CLASSES or (layout.classes > 2 and not _has_label_0(problem))


def _has_label_0(problem: Problem) -> bool:
    assert problem.labels is not None
    return 0 not in problem.ignored and any((part == 0).any() for _, part in pieces(problem.labels))


def _completed(alternative: Alternative, problem: Problem) -> Alternative:
    """Return the alternative, with the label 0 ignored if the classes count from 1."""
    if alternative.other is not FROM_1 or not _has_label_0(problem):
        return alternative
    options = {"first_label": 1, "ignore_label": (*problem.labels_to_keep_ignoring(), 0)}
    return alternative._replace(other=Edit(f"{FROM_1.meaning}, and 0 means no label", options))


def _fits(
    problem: Problem, alternatives: Sequence[Alternative], wanted: int
) -> list[tuple[Fit, Fit]]:
    """Return, for each alternative, the fit of the reading in use and its own."""
    if not alternatives:
        return []
    relabelled = [each for each in alternatives if each.axis is None]
    own, *others = _sampled(problem, relabelled, wanted)
    found = []
    for alternative in alternatives:
        if alternative.axis is not None:
            found.append((own.scored(), _fit_on_axis(problem, alternative.axis, wanted)))
            continue
        other = others.pop(0)
        # A run of one token, such as padding, says nothing about a shift, and would drown the rest.
        # Among few classes, leaving out equal neighbours would favour the shift.
        drops_runs = alternative.step and problem.layout.classes >= VOCABULARY
        tells = own.labels != other.labels if drops_runs else True
        found.append((own.scored(tells), other.scored(tells)))
    return found


def _fit_on_axis(problem: Problem, axis: int, wanted: int) -> Fit:
    try:
        with silenced():
            turned = prepared_again(problem, axis=axis)
        return _sampled(turned, [], wanted)[0].scored()
    except InputError:
        return _NO_FIT


def _sampled(problem: Problem, alternatives: Sequence[Alternative], wanted: int) -> list[Fit]:
    """Score the first positions against their labels, and against those of each alternative."""
    fits = [_NO_FIT] * (1 + len(alternatives))
    with looking_at(problem) as plan:
        for box, labels in _telling_stretches(problem, plan, wanted):
            every = [
                labels,
                *(_labels_of(each, problem, plan, box, labels) for each in alternatives),
            ]
            for part in _parts(problem, plan, box):
                scores = Block(problem, plan, part).scores
                within = tuple(
                    slice(inner.start - outer.start, inner.stop - outer.start)
                    for inner, outer in zip(part, box, strict=True)
                )
                for place, boxed in enumerate(every):
                    classes = boxed[within].ravel(plan.order)
                    losses = -np.log(scores.probabilities_of(classes.clip(min=0)))
                    fits[place] = fits[place].joined(Fit(losses.clip(max=_WORST_LOSS), classes))
    return fits


def _telling_stretches(
    problem: Problem, plan: Plan, wanted: int
) -> Iterator[tuple[Box, core.Ints]]:
    """Yield the first stretches whose labels vary. Rows are often sorted by their class."""
    count = taken = 0
    for box, labels in scored_stretches(problem, plan, wanted):
        scored = labels[labels != NOT_SCORED]
        if problem.size <= wanted or scored.min() < scored.max():
            yield box, labels
            count, taken = count + len(scored), taken + 1
            if 2 * count >= wanted or taken == _MOST_STRETCHES:
                return


def _parts(problem: Problem, plan: Plan, box: Box) -> list[Box]:
    """Return the stretch in blocks, or whole where each block would take as many short reads."""
    block = extents(problem.with_classes(next(plan.boxes(box))))
    return [box] if is_scattered(problem.logits, block, LONG_RUN) else list(plan.boxes(box))


def _labels_of(
    alternative: Alternative, problem: Problem, plan: Plan, box: Box, labels: core.Ints
) -> core.Ints:
    """Return the class that each position of the box would have under this alternative."""
    if alternative.classes is not None:
        return np.where(labels == NOT_SCORED, NOT_SCORED, alternative.classes[labels])
    positions = problem.layout.positions
    if alternative.rows is not None:
        every = labels_in(problem, plan, tuple(slice(0, length) for length in positions))
        return every[alternative.rows][box]
    axis = max(axis for axis, length in enumerate(positions) if length > 1)
    wanted = np.arange(box[axis].start, box[axis].stop) + alternative.step
    start, stop = max(0, int(wanted[0])), min(positions[axis], int(wanted[-1]) + 1)
    moved = np.full(labels.shape, NOT_SCORED)
    if start < stop:
        inside = slice(start - int(wanted[0]), stop - int(wanted[0]))
        neighbours = labels_in(problem, plan, replaced(box, axis, slice(start, stop)))
        moved[replaced((slice(None),) * len(box), axis, inside)] = neighbours
    return moved
