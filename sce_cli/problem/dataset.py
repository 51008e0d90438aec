"""Many problems that are scored as one. A single file is a data set of one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sce_cli.base.errors import InputError
from sce_cli.base.notices import now_at_file, stop
from sce_cli.base.questions import Edit
from sce_cli.base.words import listed
from sce_cli.problem.data import Inputs
from sce_cli.problem.layout import Misfit
from sce_cli.problem.prepare import prepare
from sce_cli.problem.problem import Problem
from sce_cli.problem.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Each file is opened when its turn comes, so memory and open files stay few."""

    files: Sequence[str]
    load: Callable[[int, Inputs | None], Inputs]  # a file, given the first
    settings: Settings
    spell: Callable[[Edit], str]  # the user's call, with changes
    is_many: bool = False  # a folder or a pattern, even if it holds one file
    shares_labels: bool = False  # one input of labels serves every file
    view: Callable[[Problem], Problem] = lambda problem: problem
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the options that the user gave

    @cached_property
    def first(self) -> Problem:
        now_at_file(0, len(self.files))
        return self._prepared(0, self.load(0, None), None)

    def __iter__(self) -> Iterator[Problem]:
        """Yield each file's problem, and stop at one that does not agree with the first."""
        first = self.first
        now_at_file(0, len(self.files))
        yield first
        layout = first.layout
        meanings = {question: (answer, first.source) for question, answer in first.label_meaning}
        keeps_its_axes = not (layout.is_vector or layout.repeats_logits)
        for file in range(1, len(self.files)):
            now_at_file(file, len(self.files))
            inputs = self.load(file, first.as_read or first.inputs)
            same_rank = len(inputs.logits.values.shape) == len(first.inputs.logits.values.shape)
            axis = layout.axis if same_rank and keeps_its_axes else None
            problem = self._prepared(file, inputs, axis)
            _check_alike(first, problem, meanings)
            yield problem
        if (positive := first.settings.options.positive) and "yes" not in meanings:
            stop(
                "positive-unseen",
                f"No label is {positive!r}, which --positive names, so every answer counts as no. "
                "Check its spelling.",
            )

    def _prepared(self, file: int, inputs: Inputs, axis: int | None) -> Problem:
        """Return one file's problem. Labels that all files share must fit each one exactly."""
        advice = (
            "One input of labels serves a data set only if each file has exactly its positions. "
            "For shards, give a folder of labels."
        )
        try:
            problem = prepare(inputs, self.settings, axis)
        except Misfit as error:
            raise InputError(f"{error} {advice}") if self.shares_labels else error from None
        if self.shares_labels and problem.layout.repeats_logits:
            raise InputError(f"{problem.source} holds one sample. {advice}")
        return self.view(replace(problem, file=file))

    def command(self, name: str) -> str:
        """Return the call of this command on these inputs, under this data set's options."""
        return self.spell(Edit(options=self.changes, command=name))

    def changed(self, **options: Any) -> "Dataset":
        changes = {**self.changes, **options}
        return replace(self, settings=self.settings.changed(**options), changes=changes)

    def seen_through(self, view: Callable[[Problem], Problem]) -> "Dataset":
        return replace(self, view=lambda problem: view(self.view(problem)))


def _check_alike(first: Problem, problem: Problem, meanings: dict[str, tuple[str, str]]) -> None:
    """Stop at a file that differs. `meanings` keeps how labels were first read, and in which."""

    def differs(theirs: object, own: object, other: str = first.source) -> InputError:
        return InputError(
            f"{problem.source} has {theirs}, but {other} has {own}. The files of a data set must "
            "agree in that."
        )

    if problem.layout.classes != first.layout.classes:
        raise differs(f"{problem.layout.classes:,} classes", f"{first.layout.classes:,}")
    if problem.class_names != first.class_names:
        raise differs(*(f"the class names [{listed(p.class_names)}]" for p in (problem, first)))
    for question, answer in problem.label_meaning:
        if (earlier := meanings.setdefault(question, (answer, problem.source)))[0] != answer:
            raise differs(answer, *earlier)
    if (problem.labels is None) != (first.labels is None):
        raise differs(*("no labels" if p.labels is None else "labels" for p in (problem, first)))
    if problem.layout.soft != first.layout.soft and not first.settings.binary:
        raise differs(*("targets" if p.layout.soft else "class indices" for p in (problem, first)))
