"""The evidence that the other commands would settle or ask by. The doctor reports it."""

from dataclasses import replace
from typing import Any

from sce_cli.base.questions import Question
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FEWEST, Rival
from sce_cli.reading import rivals
from sce_cli.reading.evidence import Evidence


class FirstLook(Metric):
    """Its findings are there once `conclude` has been called."""

    def __init__(self, dataset: Dataset) -> None:
        # The user's code may do other than the options say, so they rule out no shift.
        call = dataset.batches.call
        self._stated = replace(call.options, **dataset.changes)
        call = call._replace(options=replace(self._stated, shift=None, from_=None))
        reading = replace(dataset.reading, kind_is_open=dataset.settings.kind == "logits")
        self._evidence = Evidence(call, reading, is_final=True)
        self.probabilities: Problem | None = None
        self.token_ids: Problem | None = None
        self.doubt: tuple[Rival, Question] | None = None
        self.padding: Question | None = None  # that no mask marks
        # The options under which `sce loss` reads the inputs as literally as the doctor does.
        self.as_given: dict[str, Any] = {}

    def begin(self, problem: Problem) -> None:
        self._evidence.prepare_for(problem)
        self.padding = self.padding or self._evidence.about_padding(problem)
        if problem.unused_masks or self.padding:
            self.as_given["mask"] = tuple(m.titles[0] for m in problem.inputs.mask) or ("none",)

    def measure(self, block: Block) -> Any:
        return self._evidence.measure(block)

    def add(self, part: Any) -> None:
        self._evidence.add(part)

    def conclude(self) -> None:
        evidence = self._evidence
        problem, (judge,) = evidence.problem, evidence.judges()
        assert problem is not None
        if problem.settings.binary:
            are_shares = judge.are_all_inside and judge.signs.scored >= 2 * FEWEST
        else:
            are_shares = judge.are_distributions
        self.probabilities = problem if are_shares else None
        self.token_ids = problem if judge.are_token_ids else None
        if self._stated.from_ is None and judge.verdict() != problem.settings.kind:
            self.as_given["from_"] = problem.settings.kind
        self.doubt = rivals.best_rival(evidence.fits, evidence.rivals, problem)
        if self.doubt:
            self.as_given |= self.doubt[0].in_use.options
