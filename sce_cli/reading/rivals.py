"""The reading against its rivals: does another shift, axis or meaning of the labels fit better?

Rows from all over the input are scored under each. It never switches, which would flatter a model.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import extents, inserted, replaced, squeezed
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced
from sce_cli.base.questions import Edit, Question
from sce_cli.engine.block import Block
from sce_cli.engine.looks import NOT_SCORED, labels_in
from sce_cli.maths import core, kernel
from sce_cli.problem.options import Options
from sce_cli.problem.prepare import prepared_again
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Reading, Rival
from sce_cli.reading.edits import FROM_0, FROM_1, SHIFTED, UNSHIFTED, means_yes
from sce_cli.reading.fit import Fit, Trend
from sce_cli.reading.sequences import VOCABULARY

_VALUES, _FEWEST_ROWS, _MOST_ROWS = 2**16, 64, 2048  # that are scored of one block
_MOST_SCATTERED_ROWS = 8  # of a block whose logits have to be fetched one by one
_MOST_SORTED_CLASSES = 1000
_MANY_CLASSES = 10  # with fewer, an untrained model may fit all but one class by accident


class Fits(NamedTuple):
    """`pairs` has, for each rival, the fit of the reading in use and its own."""

    own: Fit = Fit()
    pairs: tuple[tuple[Fit, Fit], ...] = ()
    trends: tuple[Trend, ...] = ()  # of A, and of any B
    of_b: Fit = Fit()

    def with_rows_of(self, other: "Fits", positions: int) -> "Fits":
        """Return the fits with the rows of one block, which stand for so many positions."""
        weight = positions / max(1, other.own.rows)
        pairs = zip_longest(self.pairs, other.pairs, fillvalue=(Fit(), Fit()))
        trends = zip_longest(self.trends, other.trends, fillvalue=Trend())
        return Fits(
            self.own.with_rows_of(other.own, weight),
            tuple(
                (a.with_rows_of(c, weight), b.with_rows_of(d, weight)) for (a, b), (c, d) in pairs
            ),
            tuple(own.merged(theirs) for own, theirs in trends),
            self.of_b.with_rows_of(other.of_b, weight),
        )


def rows_wanted(problem: Problem) -> int:
    return min(_MOST_ROWS, max(_FEWEST_ROWS, _VALUES // problem.layout.classes))


def needs_every_row(reading: Reading) -> bool:
    """Return whether the labels themselves rest on their fit, which a few rare ones may decide."""
    return any(proviso.test == "beats-the-base-rates" for proviso in reading.provisos)


def rivals_of(problem: Problem, reading: Reading, stated: Options) -> Iterator[Rival]:
    """Yield the other readings that the user has not ruled out."""
    layout, settings, labels = problem.layout, problem.settings, problem.inputs.labels
    if labels is None:
        return
    for rival in reading.rivals:
        is_stated = rival.axis is not None and stated.axis is not None
        if len(rival.classes) in (0, layout.classes) and not is_stated:
            yield rival
    is_a_table = problem.inputs.logits.header or settings.binary or layout.repeats_logits
    could_be_tokens = (
        not is_a_table and not layout.is_one_sample and len(squeezed(layout.positions)) <= 2
    )
    if stated.shift is None and could_be_tokens and settings.shift:
        yield Rival("labels-shifted-twice", SHIFTED, (UNSHIFTED,), step=-1)
    elif stated.shift is None and could_be_tokens:
        yield Rival("labels-unshifted", UNSHIFTED, (SHIFTED,), step=1)
    are_indices = not (labels.were_names or layout.soft or settings.binary)
    if are_indices and settings.options.first_label is None and layout.classes > 2:
        yield Rival("labels-offset", FROM_0, (FROM_1,))
    if settings.binary and stated.positive is None and not layout.soft:
        yield Rival("classes-permuted", Edit(), (), classes=(1, 0))


def turned(problem: Problem, rivals: tuple[Rival, ...]) -> dict[int, Problem]:
    """Return the problem with its classes on each rival axis that its labels fit."""
    found = {}
    for axis in (rival.axis for rival in rivals if rival.axis is not None):
        with suppress(InputError), silenced():
            other = prepared_again(problem, axis=axis)
            if other.layout.positions == problem.layout.positions:
                found[axis] = other
    return found


class _Sample:
    """Some scored rows from all over one block."""

    def __init__(self, block: Block, rows: core.Ints) -> None:
        self.block, self.rows, self.classes = block, rows, block.problem.layout.classes
        self.labels = block.targets.labels[rows]
        if block.summary:
            self.log_sums = (block.summary.peak + np.log1p(block.summary.rest))[rows]
            return
        scores = block.scores
        self.values = core.rows_of_slab(scores.stored, rows)
        if scores.kind == "probabilities":
            self.values = np.log(self.values)
        self.log_sums = np.zeros(len(rows))
        if scores.kind == "logits":
            self.values = (
                self.values / scores.temperature if scores.temperature != 1 else self.values
            )
            _, peak, rest = kernel.softmax(core.as_slab(self.values, 1))
            self.log_sums = peak + np.log1p(rest)

    @property
    def logs(self) -> core.Floats:
        return np.ascontiguousarray(self.values - self.log_sums[:, None])

    def fit(self, labels: core.Ints, among: core.Bools | None = None) -> Fit:
        kept = np.flatnonzero(labels != NOT_SCORED if among is None else among)
        if self.block.summary:
            pairs = zip(self.rows[kept].tolist(), labels[kept].tolist(), strict=True)
            logits = np.array([self._fetched(row, label) for row, label in pairs])
        else:
            logits = self.values[kept, labels[kept]]
        return Fit.of(self.log_sums[kept] - logits, labels[kept], self.classes)

    def _fetched(self, row: int, label: int) -> float:
        problem = self.block.unwindowed
        index = inserted(self.block.position(row), problem.layout.axis, label)
        return float(problem.logits[tuple(slice(at, at + 1) for at in index)].item())


def fits_of(
    block: Block, rivals: tuple[Rival, ...], on_other_axes: dict[int, Problem], reading: Reading
) -> Fits:
    """Score some rows of a block under the reading, and under each rival."""
    most = _MOST_SCATTERED_ROWS if block.summary else rows_wanted(block.problem)
    most = len(block.scored) if needs_every_row(reading) else most
    rows = np.arange(0, len(block.scored), 1 + (block.targets.count - 1) // most)
    rows = rows[block.scored[rows]]
    rows = rows if len(rows) else np.flatnonzero(block.scored)[:most]
    sample = _Sample(block, rows)
    own = sample.fit(sample.labels)
    fits = Fits(own, tuple(_against(rival, sample, own, on_other_axes) for rival in rivals))
    if block.summary:
        return fits
    is_a_list = len(block.box) == 1 and sample.classes <= _MOST_SORTED_CLASSES
    if reading.is_unkeyed and is_a_list:
        sides = [sample, _Sample(block.other, rows)] if block.problem.other else [sample]
        trends = tuple(Trend.of(side.logs[:: 1 + len(rows) // _FEWEST_ROWS]) for side in sides)
        fits = fits._replace(trends=trends, of_b=sides[-1].fit(sample.labels))
    return fits


def _against(
    rival: Rival, sample: _Sample, own: Fit, on_other_axes: dict[int, Problem]
) -> tuple[Fit, Fit]:
    block, labels = sample.block, sample.labels
    if rival.axis is not None:
        if rival.axis not in on_other_axes:
            return Fit(), Fit()
        problem = on_other_axes[rival.axis]
        other = Block(problem, block.plan._replace(layout=problem.layout), block.box)
        if labels.max() >= problem.layout.classes:
            return own, Fit()
        other.targets = block.targets
        return own, _Sample(other, sample.rows).fit(labels)
    if rival.are_models:
        if block.scores.kind != "logits" or labels.max() > 1:
            return Fit(), Fit()
        losses = np.logaddexp(0, sample.values) - labels[:, None] * sample.values
        return own, Fit.of(losses.max(axis=1), labels, sample.classes)
    if rival.classes:
        return own, sample.fit(np.array(rival.classes)[labels])
    if not rival.step:
        return own, sample.fit(labels - 1)
    moved = _labels_moved(block, rival.step).ravel(block.plan.order)[sample.rows]
    # A run of one token, such as padding, says nothing about a shift, and would drown the rest.
    # Among few classes, leaving out equal neighbours would favour the shift.
    if sample.classes < VOCABULARY:
        return own, sample.fit(moved)
    tells = moved != labels
    return sample.fit(labels, tells), sample.fit(moved, tells & (moved != NOT_SCORED))


def _labels_moved(block: Block, step: int) -> core.Ints:
    """Return the label so many tokens on from each position of the block."""
    box, positions = block.box, block.problem.layout.positions
    axis = max((axis for axis, length in enumerate(positions) if length > 1), default=0)
    first = box[axis].start + step
    start, stop = max(0, first), min(positions[axis], box[axis].stop + step)
    moved = np.full(extents(box), NOT_SCORED)
    if start < stop:
        inside: Box = replaced((slice(None),) * len(box), axis, slice(start - first, stop - first))
        moved[inside] = labels_in(
            block.unwindowed, block.plan, replaced(box, axis, slice(start, stop))
        )
    return moved


def best_rival(
    fits: Fits, rivals: tuple[Rival, ...], problem: Problem
) -> tuple[Rival, Question] | None:
    """Return the rival that fits best, with its question, if any fits clearly better."""
    classes, has_label_0 = problem.layout.classes, bool(fits.own.labels[0])
    better = [
        (other.loss, _with_its_answers(rival, problem, has_label_0), own)
        for rival, (own, other) in zip(rivals, fits.pairs, strict=False)
        if other.is_clearly_better_than(own, classes)
        if rival.code != "labels-offset" or classes >= _MANY_CLASSES or not has_label_0
    ]
    better = [each for each in better if each[1].others]
    if not better:
        return None
    loss, rival, own = min(better, key=lambda each: each[0])
    unit = problem.settings.nats_per_unit
    meaning = "each column is a binary model" if rival.are_models else rival.others[0].meaning
    text = (
        f"The labels fit {problem.source} far better if {meaning}: the loss of {own.rows:,} "
        f"positions falls from {own.loss / unit:.3g} to {loss / unit:.3g}."
    )
    return rival, Question(text, [*rival.others, rival.in_use])


def _with_its_answers(rival: Rival, problem: Problem, has_label_0: bool) -> Rival:
    """Return the rival with the answers that depend on which labels occur."""
    if rival.code == "labels-offset" and has_label_0:
        options = {"first_label": 1, "ignore_label": (*problem.labels_to_keep_ignoring(), 0)}
        return rival._replace(others=(Edit(f"{FROM_1.meaning}, and 0 means no label", options),))
    if not rival.others:
        words = {"yes": "1", "no": "0"}
        words |= {side: text.rpartition(" for ")[0] for side, text in problem.label_meaning}
        return rival._replace(in_use=means_yes(words["yes"]), others=(means_yes(words["no"]),))
    return rival
