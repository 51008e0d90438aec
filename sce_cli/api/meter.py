"""The loss of an evaluation loop, a batch at a time."""

import copy
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from sce_cli.api.call import call_of, listed_in, listened_to
from sce_cli.api.keywords import LIST_HELP, documented
from sce_cli.api.option_types import Input, ListOptions
from sce_cli.api.reports import with_its_list
from sce_cli.asking import Looks
from sce_cli.asking.answers import with_answers
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, allow, now_at_file
from sce_cli.base.questions import Question
from sce_cli.engine.block import Block
from sce_cli.engine.walk import walk
from sce_cli.inputs import datasets, repeats
from sce_cli.inputs.call import Call
from sce_cli.inputs.reader import Files
from sce_cli.metrics.breakdown import Wanted
from sce_cli.metrics.checks import Check, KindCheck
from sce_cli.metrics.loss import LossReport, LossTally
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.dataset import (
    Dataset,
    Meanings,
    Repeats,
    check_that_yes_was_seen,
    meanings_with,
)
from sce_cli.problem.problem import Problem
from sce_cli.problem.settings import Settings
from sce_cli.sources.opener import Opener


class Meter:
    """Scores batches as they come, and keeps none of them.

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
        self._shared: tuple[Files, Settings] | None = None  # the names and the head, read once
        self.reset()

    def reset(self) -> None:
        """Start again, with the same options."""
        self._first: Problem | None = None
        self._tally: LossTally | None = None
        self._looks, self._count = Looks(1), 0
        self._meanings: Meanings = {}
        self._repeats = Repeats()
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
        batch = {"logits": logits, "labels": labels, "mask": mask, "by": by}
        batch["sample_weights"] = sample_weights
        given = self._options | {name: value for name, value in batch.items() if value is not None}

        def run() -> None:
            now_at_file(self._count, self._count + 1)
            try:
                self._add(given)
            except Question as question:
                call = call_of("Meter", given, self._list)
                raise with_answers(question, call, self._as_the_only_batch) from None

        listened_to(run, given.get("strict", False), earlier=self._notices)

    def report(self) -> LossReport:
        """Return what `sce_cli.report` gives for all the batches so far as one data set."""
        first, tally = self._first, self._tally
        if first is None or tally is None:
            raise InputError("The meter has no batch yet. Call update first.")

        def run() -> LossReport:
            allow(first.settings.options.allow)
            check_that_yes_was_seen(first, self._meanings)
            files = tuple(f"batch {index}" for index in range(self._count))
            report = tally.report(first)
            return with_its_list(replace(report, breakdown=replace(report.breakdown, files=files)))

        return listened_to(run, self._options.get("strict", False), earlier=dict(self._notices))

    def _read(self, given: dict[str, Any]) -> tuple[Inputs, Settings]:
        first = self._first.inputs if self._first else None
        is_a_pair = given.keys() - self._options.keys() == {"logits", "labels"}
        if first and self._shared and is_a_pair:
            inputs = repeats.of_arrays(given["logits"], given["labels"], first)
            if inputs:
                allow(self._shared[1].options.allow)
                return inputs, self._shared[1]
        call = call_of("Meter", given, self._list)
        if self._shared is None or self._shared[0].call.options.names is not call.options.names:
            files, settings = datasets.files_of(call, Opener())
            self._shared = files._replace(call=call._replace(arguments=()), arguments=()), settings
        shared, settings = self._shared
        if call.options.given("loss").keys() != settings.options.given("loss").keys():
            settings = datasets.settings_of(call.options)
        allow(call.options.allow)
        opener = Opener(shared.open, call.arguments)
        files = shared._replace(call=call, arguments=call.arguments, open=opener)
        return files.read(settings, first), settings

    def _as_the_only_batch(self, call: Call) -> Dataset:
        """Return the data set on which the answers to a question are tried."""
        return datasets.opened(call, Opener()).seen_through(Looks(1))

    def _add(self, given: dict[str, Any]) -> None:
        first, looks = self._first, copy.copy(self._looks)
        inputs, settings = self._read(given)
        dataset = Dataset(
            ["batch 0"],
            lambda file, first: inputs,
            settings,
            lambda edit: "",
            is_many=True,
            view=looks,
            repeats=self._repeats,
        )
        problem = dataset.prepared(self._count, inputs, first)
        meanings = meanings_with(problem, self._meanings)
        if first and _outline(problem) != _outline(first):
            raise InputError("A batch must have the axes of the first, and `by` only if that had.")
        blocks = _checked_blocks(problem)
        tally = self._tally or LossTally(dataset, problem, Wanted(listed_in(dataset, **self._list)))
        # Whatever a batch can raise has been raised by now.
        for metric in tally.metrics:
            metric.begin(problem)
        for block in blocks:
            for metric in tally.metrics:
                metric.add(metric.measure(block))
        self._first, self._tally = first or _without_values(problem), tally
        self._looks, self._meanings, self._count = looks, meanings, self._count + 1


def _outline(problem: Problem) -> tuple[int, bool]:
    return len(problem.layout.index_titles), problem.groups is None


def _checked_blocks(problem: Problem) -> list[Block]:
    """Return the blocks with their losses worked out, but without a value for every class."""

    def worked_out(block: Block) -> Block:
        _ = block.losses, block.exact_losses, block.plain_losses, block.hits
        if block.settings.options.z_loss:
            _ = block.scores.log_sums
        return block

    blocks, kinds = [], KindCheck()
    for block in walk(problem, [Check(by_losses=True), kinds], worked_out):
        block.scores.forget_the_classes()
        blocks.append(block)
    kinds.raise_any()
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
        replace(inputs, settled=read.settled, outline=read.outline),
        problem.settings,
        problem.layout,
        inputs.logits.values,
        problem.class_names,
        None if problem.labels is None else np.broadcast_to(0, problem.labels.shape),
        groups=None if problem.groups is None else np.zeros(0),
        sequence_length=problem.sequence_length,
        reading=problem.reading,
    )
