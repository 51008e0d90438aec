"""What the other commands would settle or ask before their pass. The doctor reports it."""

from typing import Any

from sce_cli.asking import kinds, sequences
from sce_cli.asking.conventions import ConventionCheck, Doubt
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import SHIFTED, UNSHIFTED, Alternative

_OWN_INPUT = Doubt(
    Alternative("labels-unshifted", UNSHIFTED, SHIFTED, step=1),
    "The labels are the model's own input, so each token is scored against itself.",
)


class FirstLook(Metric):
    """Keeps the first file in which each doubt shows."""

    def __init__(self) -> None:
        self.probabilities: Problem | None = None
        self.token_ids: Problem | None = None
        self.doubt: Doubt | None = None
        self.padding: tuple[str, Edit] | None = None  # that no mask marks
        # The options under which `sce loss` reads the inputs as literally as the doctor does.
        self.as_given: dict[str, Any] = {}
        self._conventions = ConventionCheck(doubts_the_user=True)

    def begin(self, problem: Problem) -> None:
        if problem.settings.kind == "logits":
            if not self.probabilities and kinds.look_like_probabilities(problem):
                self.probabilities = problem
            if not self.token_ids and kinds.look_like_token_ids(problem):
                self.token_ids = problem
        if problem.settings.options.from_ is None and not _keeps_its_kind(problem):
            self.as_given["from_"] = problem.settings.kind
        if problem.settings.options.shift is None and sequences.labels_are_the_input(problem):
            self.as_given["shift"] = problem.settings.shift
            if not self.doubt and not problem.settings.shift:
                self.doubt = _OWN_INPUT
        self.padding = self.padding or sequences.unmarked_padding(problem)
        if problem.unused_masks or self.padding:
            self.as_given["mask"] = ("none",)
        if not self.doubt and (doubt := self._conventions.doubt_in(problem)):
            self.doubt = doubt
            self.as_given |= doubt.alternative.in_use.options

    def measure(self, block: Block) -> None:
        pass

    def add(self, part: None) -> None:
        pass


def _keeps_its_kind(problem: Problem) -> bool:
    try:
        return kinds.kind_of(problem, problem, 1) == problem.settings.kind
    except InputError:
        return False
