"""From a call to its data set: decide, look at the first values, and read again if need be."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import TypeVar

from sce_cli.arrays.pipes import Consumed
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Question
from sce_cli.engine.looks import first_blocks, peeking_at
from sce_cli.engine.needed import without_unneeded_products
from sce_cli.engine.walk import gains_by_summary
from sce_cli.formats.opener import Opener
from sce_cli.problem.batches import Arguments, Batches, Shared
from sce_cli.problem.call import Call
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FEWEST
from sce_cli.reading import kinds
from sce_cli.reading.decide import decide
from sce_cli.reading.evidence import Evidence, Overturned, Part

Result = TypeVar("Result")


class Inquiry:
    """One call's inputs, each opened once however many readings are tried."""

    def __init__(
        self, call: Call, opener: Opener | None = None, given: Sequence[Arguments] = ()
    ) -> None:
        """`given` are batches that the caller has in memory, in place of the call's arguments."""
        self.call, self.opener, self._given = call, opener or Opener(), given
        self._overturns: list[Overturned] = []

    def about(self, call: Call) -> "Inquiry":
        """Return the inquiry of another call, with the files that this one has opened."""
        return Inquiry(call, self.opener)

    def dataset(self, *, one_pass: bool = False) -> Dataset:
        """Return the data set. Only with `one_pass` may logits stay in their pipe."""
        batches = Batches(self.call.with_picks(), Shared(self.call, self.opener), self._given)
        dataset = decide(batches, one_pass=one_pass)
        if self.call.command == "doctor":
            return _for_the_doctor(dataset)
        if self._overturns:
            dataset = dataset.changed(**self._overturns[-1].kinds)
        dataset = under_proof(dataset, overturns=len(self._overturns))
        if dataset.batches.shared.heads:
            return dataset.seen_through(without_unneeded_products)
        return dataset

    def answered(self, work: Callable[[], Result]) -> Result:
        """Return the work's result, or raise any question with the calls that answer it."""
        try:
            return self.settled(work)
        except Question as question:
            from sce_cli.reading.answers import with_answers

            raise with_answers(question, self.call, self.opener) from None

    def settled(self, work: Callable[[], Result]) -> Result:
        """Return the work's result. It starts again if later values overturn its reading."""
        while True:
            try:
                return work()
            except Overturned as overturn:
                if len(self._overturns) > len(overturn.kinds) + 1:
                    raise
                self._overturns.append(overturn)
            except Consumed:
                if not self._overturns:
                    raise
                raise self._overturns[-1] from None


def under_proof(dataset: Dataset, *, overturns: int = 0) -> Dataset:
    """Return the data set with the kind that its first values suggest, and the proof to come."""
    call = dataset.batches.call
    if dataset.reading.kind_is_open and not overturns:
        dataset = _with_the_suggested_kinds(dataset)
    proof = Evidence(call, dataset.reading, is_final=overturns > 1)
    if call.command in ("softmax", "grad"):
        _prove_ahead(dataset, copy(proof))
    return replace(dataset, proof=proof, changes={})


def _for_the_doctor(dataset: Dataset) -> Dataset:
    """Return the data set unproved, since the doctor reports what the other commands ask about.

    An array is what the user's loss was given, so it stays logits. A table is a model's result.
    """
    if not (dataset.reading.kind_is_open and dataset.first_inputs.logits.header):
        return dataset
    of_the_scores = dataset.seen_through(_without_labels)  # bad labels are a finding
    if first_signs(of_the_scores, enough=math.inf).verdicts()["from_"] != "probabilities":
        return dataset
    return replace(dataset.changed(from_="probabilities"), changes={})


def _without_labels(problem: Problem) -> Problem:
    return replace(problem, labels=None)


def first_signs(dataset: Dataset, enough: float = FEWEST) -> Evidence:
    """Return the signs of the first few positions that are scored, and do not fit every kind."""
    evidence = Evidence(dataset.batches.call, dataset.reading)
    for problem in dataset:
        evidence.problem = problem
        with peeking_at(problem):
            for block in first_blocks(problem):
                evidence.add(Part(evidence.signs_in(block, spares_reads=gains_by_summary(problem))))
                if min(signs.telling for signs in evidence.signs) >= enough:
                    return evidence
    return evidence


def _with_the_suggested_kinds(dataset: Dataset) -> Dataset:
    evidence, usual = first_signs(dataset), kinds.usual_kind(dataset.settings)
    verdicts = evidence.verdicts()
    if usual != "logits" and any(isinstance(each, InputError) for each in verdicts.values()):
        evidence.conclude()  # no later value could mend that
    found = {option: each if isinstance(each, str) else usual for option, each in verdicts.items()}
    return dataset if found == evidence.kinds_in_use else dataset.changed(**found)


def _prove_ahead(dataset: Dataset, evidence: Evidence) -> None:
    """Ask before a result is written as it comes. Plain logits leave no other number open."""
    evidence.begin(problem := dataset.first)
    with peeking_at(problem):
        for block in first_blocks(problem):
            evidence.add(evidence.measure(block))
            is_plain = not dataset.reading.kind_is_open or evidence.signs[0].are_plain
            if is_plain and (evidence.has_enough_rows or not evidence.rivals):
                break
        evidence.conclude()
