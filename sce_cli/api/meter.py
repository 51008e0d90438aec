"""The loss of an evaluation loop, a batch at a time."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple, Unpack

import numpy as np

from sce_cli.api.call import call_of, listed_in, listened_to
from sce_cli.api.keywords import LIST_HELP, documented
from sce_cli.api.option_types import Input, ListOptions
from sce_cli.api.reports import with_its_list
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, allow, now_at_file, silenced
from sce_cli.base.questions import Question
from sce_cli.engine.block import Block
from sce_cli.engine.needed import without_unneeded_products
from sce_cli.engine.walk import walk
from sce_cli.formats.data import Data
from sce_cli.formats.opener import Opener
from sce_cli.formats.readers.objects import detached, from_a_models_tuple
from sce_cli.metrics.breakdown import Wanted
from sce_cli.metrics.checks import Check, Checks, Proof
from sce_cli.metrics.loss import LossReport, LossTally
from sce_cli.problem.batches import Arguments, Batches, Shared
from sce_cli.problem.bind import bind
from sce_cli.problem.call import Call
from sce_cli.problem.dataset import (
    Dataset,
    Meanings,
    check_alike,
    check_that_yes_was_seen,
    meanings_with,
)
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FEWEST, Reading
from sce_cli.reading.answers import with_answers
from sce_cli.reading.decide import decide
from sce_cli.reading.inquiry import first_signs, under_proof

_MOST_HELD_VALUES = 2**22
_SETTLED_OPTIONS = ("from_", "binary", "axis", "shape", "shift", "first_label")


class _Settled(NamedTuple):
    """A meter that has its reading. Only the tally is ever changed in place."""

    readings: dict[tuple[str, ...], Reading]  # by the arguments that a batch comes with
    first: Problem  # without its values
    proof: Proof | None
    meanings: Meanings
    tally: LossTally
    batches: int


class Meter:
    """Scores batches as they come. It keeps them only until five positions show what they are.

    >>> meter = Meter()
    >>> meter.update([[3.2, 1.3, 0.2]], [0])
    >>> meter.update([[0.0, 0.0, 0.0], [0.0, 1.5, 0.0]], [1, -100])
    >>> round(meter.report().loss, 4)
    0.6402
    """

    @documented(**LIST_HELP)
    def __init__(
        self,
        *,
        per: str | None = None,
        top: int | None = None,
        details: bool = False,
        **options: Unpack[ListOptions],
    ) -> None:
        """Take the keywords of `report`."""
        self._options: dict[str, Any] = dict(options)
        self._list: dict[str, Any] = {"per": per, "top": top, "details": details}
        self.reset()

    def reset(self) -> None:
        """Start again, with the same options. A head is read again, as training changes it."""
        self._shared: Shared | None = None
        self._held: list[Call] = []
        self._held_positions = self._held_values = 0
        self._settled: _Settled | None = None
        self._notices: dict[str, Notice] = {}

    def update(
        self,
        logits: Input,
        labels: Input = None,
        *,
        mask: Input = None,
        sample_weights: Input = None,
        by: Input = None,
    ) -> None:
        """Add a batch, in any form that `loss` takes. If it raises, the meter stays as it was."""
        logits = from_a_models_tuple(logits, wants_states=self._options.get("head") is not None)
        batch = {"logits": logits, "labels": labels, "mask": mask, "by": by}
        batch["sample_weights"] = sample_weights
        given = self._options | {name: value for name, value in batch.items() if value is not None}

        def run() -> None:
            call = call_of("Meter", given, self._list).with_picks()
            self._shared = self._shared or Shared(call, Opener())
            allow(call.options.allow)
            try:
                if self._settled:
                    self._settled = self._with_a_batch(self._settled, call)
                elif not self._holds_back(call):
                    self._settled, self._held = self._settled_by([*self._held, call]), []
            except Question as question:
                raise _answered(question, [*self._held, call]) from None

        listened_to(run, given.get("strict", False), earlier=self._notices)

    def report(self) -> LossReport:
        """Return what `sce_cli.report` gives for all the batches so far as one data set."""
        if not self._settled and not self._held:
            raise InputError("The meter has no batch yet. Call update first.")

        def run() -> LossReport:
            try:
                settled = self._settled or self._settled_by(self._held)
                allow(settled.first.settings.options.allow)
                check_that_yes_was_seen(settled.first, settled.meanings)
            except Question as question:
                raise _answered(question, self._held) from None
            files = tuple(f"batch {index}" for index in range(settled.batches))
            report = settled.tally.report(settled.first)
            return with_its_list(replace(report, breakdown=replace(report.breakdown, files=files)))

        return listened_to(run, self._options.get("strict", False), earlier=dict(self._notices))

    def _batches(self, calls: list[Call]) -> Batches:
        assert self._shared is not None
        return Batches(calls[0], self._shared, [call.arguments for call in calls])

    def _holds_back(self, call: Call) -> bool:
        """Keep a copy of the batch, if with it too few positions have shown what they are."""
        positions, values = self._size_of(call)
        positions, values = self._held_positions + positions, self._held_values + values
        if positions >= FEWEST or values > _MOST_HELD_VALUES:
            return False
        copies = (each._replace(value=detached(each.value)) for each in call.arguments)
        self._held.append(call._replace(arguments=tuple(copies)))
        self._held_positions, self._held_values = positions, values
        return True

    def _size_of(self, call: Call) -> tuple[int, int]:
        """Return how many of a batch's positions tell, and how many values it has."""
        with silenced():
            try:
                dataset = decide(self._batches([call]))
            except Question:  # which more rows may settle, if it is about a short vector
                shape = np.shape(detached(call.arguments[0].value))
                is_a_vector = len(shape) in (1, 2) and prod(shape) == shape[0]
                return (shape[0] if is_a_vector else FEWEST), prod(shape)
            problem = dataset.first
            if self._held:
                check_alike(decide(self._batches(self._held[:1])).first, problem)
            if not dataset.reading.kind_is_open:
                count = sum(block.targets.count for block in walk(problem, [], lambda block: block))
            else:
                count = first_signs(dataset).signs[0].telling
            if count < FEWEST:  # a bad value is an error now, and not with a later batch
                list(walk(problem, [Check(by_losses=False)], lambda block: None))
        return count, prod(problem.layout.shape)

    def _settled_by(self, calls: list[Call]) -> _Settled:
        """Return the meter after its first batches, which are decided and proved together."""
        alike = [call for call in calls if _roles_in(call) == _roles_in(calls[0])]
        dataset = under_proof(decide(self._batches(alike)))
        first = _without_values(dataset.first)
        tally = LossTally(dataset, dataset.first, Wanted(listed_in(dataset, **self._list)))
        readings = {_roles_in(calls[0]): dataset.reading}
        settled = _Settled(readings, first, dataset.proof, {}, tally, 0)
        for call in calls:
            settled = self._with_a_batch(settled, call, concludes=call is calls[-1])
        return settled

    def _with_a_batch(self, settled: _Settled, call: Call, *, concludes: bool = True) -> _Settled:
        now_at_file(settled.batches, settled.batches + 1)
        batches = self._batches([call])
        reading = settled.readings.get(_roles_in(call)) or self._reading_like(settled, call)
        batch = batches.opened(0, reading.settings)
        inputs = bind(batch, reading, batches.shared.heads, streams=False)
        dataset = Dataset(batches, reading, inputs, proof=settled.proof)
        problem = without_unneeded_products(replace(dataset.first, file=settled.batches))
        now_at_file(settled.batches, settled.batches + 1)
        check_alike(settled.first, problem)
        meanings = meanings_with(problem, settled.meanings)
        if _outline(problem) != _outline(settled.first):
            raise InputError("A batch must have the axes of the first, and `by` only if that had.")
        checks = Checks(dataset, by_losses=True)  # with a copy of the evidence so far
        blocks = _worked_out(problem, checks)
        checks.conclude(with_the_proof=concludes)
        # Whatever a batch can raise has been raised by now.
        for metric in settled.tally.metrics:
            metric.begin(problem)
        for block in blocks:
            for metric in settled.tally.metrics:
                metric.add(metric.measure(block))
        readings = settled.readings | {_roles_in(call): reading}
        return _Settled(
            readings, settled.first, checks.proof, meanings, settled.tally, settled.batches + 1
        )

    def _reading_like(self, settled: _Settled, call: Call) -> Reading:
        """Return the reading of a batch with other arguments, under all that is settled."""
        first = next(iter(settled.readings.values()))
        kept = {name: getattr(first.settings.options, name) for name in _SETTLED_OPTIONS}
        stated = call._replace(options=replace(call.options, **kept))
        reading = decide(self._batches([stated])).reading
        return replace(reading, names=first.names, digits_are_names=first.digits_are_names)


def _answered(question: Question, calls: list[Call]) -> InputError:
    if not calls:
        return InputError(f"{question} To go on, make the meter with --allow positive-unseen.")
    earlier: tuple[Arguments, ...] = tuple(call.arguments for call in calls[:-1])
    return with_answers(question, calls[-1], Opener(), earlier)


def _roles_in(call: Call) -> tuple[str, ...]:
    """Return the arguments of a batch, each with its keys if it is a dict."""
    return tuple(
        f"{each.role.name} {list(each.value) if isinstance(each.value, Mapping) else ''}"
        for each in call.arguments
    )


def _outline(problem: Problem) -> tuple[int, bool]:
    return len(problem.layout.index_titles), problem.groups is None


def _worked_out(problem: Problem, checks: Checks) -> list[Block]:
    """Return the blocks with their losses worked out, but without a value for every class."""

    def work(block: Block) -> Block:
        _ = block.losses, block.exact_losses, block.plain_losses, block.hits
        if block.settings.options.z_loss:
            _ = block.scores.log_sums
        return block

    blocks = []
    for block in walk(problem, checks.metrics, work):
        block.scores.forget_the_classes()
        blocks.append(block)
    return blocks


def _without_values(problem: Problem) -> Problem:
    """Return what later batches are held to, with zeros that take no room in place of arrays."""

    def hollow(data: Data) -> Data:
        zero = np.zeros((), data.values.dtype)
        return replace(data, values=np.broadcast_to(zero, data.values.shape), ids=dict)

    read = problem.as_read or problem.inputs
    labels = read.labels and hollow(read.labels)
    inputs = Inputs(hollow(read.logits), labels, names=read.names, reading=read.reading)
    return Problem(
        inputs,
        problem.settings,
        problem.layout,
        inputs.logits.values,
        problem.class_names,
        None if problem.labels is None else np.broadcast_to(0, problem.labels.shape),
        groups=None if problem.groups is None else np.zeros(0),
        sequence_length=problem.sequence_length,
        reading=problem.reading,
    )
