"""The right number, or a question: what the values settle, and what the user has to say."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from sce_cli.asking import sequences
from sce_cli.asking.conventions import ConventionCheck
from sce_cli.asking.kinds import KindSettler
from sce_cli.asking.needed import without_unneeded_products
from sce_cli.asking.sorted_rows import ask_if_only_the_scores_are_sorted
from sce_cli.asking.table_logits import ask_if_the_columns_are_no_classes
from sce_cli.base.questions import Question
from sce_cli.inputs import datasets
from sce_cli.inputs.call import Call
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem
from sce_cli.sources.opener import Opener


class Looks:
    """Settles what the values of each file show, or asks. It learns from the earlier files."""

    def __init__(self, files: int) -> None:
        self._kinds, self._conventions = KindSettler(files), ConventionCheck()

    def __copy__(self) -> "Looks":
        twin = Looks(0)
        twin._kinds, twin._conventions = copy(self._kinds), self._conventions.copy()
        return twin

    def __call__(self, problem: Problem) -> Problem:
        problem = sequences.with_the_inputs_own_settings(problem)
        problem = self._kinds(sequences.without_an_unused_mask(problem))
        sequences.ask_about_padding(problem)
        ask_if_the_columns_are_no_classes(problem)
        problem = self._conventions(problem)
        ask_if_only_the_scores_are_sorted(problem)
        return without_unneeded_products(problem)


class Inquiry:
    """One call's inputs, each opened once however many readings are tried."""

    def __init__(self, call: Call) -> None:
        self.call, self._open, self._one_pass = call, Opener(), False

    def dataset(self, *, one_pass: bool = False) -> Dataset:
        """Return the data set. Only with `one_pass` may logits stay in their pipe."""
        self._one_pass = one_pass
        return self._dataset_of(self.call)

    def _dataset_of(self, call: Call) -> Dataset:
        dataset = datasets.opened(call, self._open, one_pass=self._one_pass)
        if call.command == "doctor":
            return dataset  # it examines what the user's own code was given
        return dataset.seen_through(Looks(len(dataset.files)))

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Give any question that is raised inside the calls that answer it."""
        try:
            yield
        except Question as question:
            from sce_cli.asking.answers import with_answers

            raise with_answers(question, self.call, self._dataset_of) from None
