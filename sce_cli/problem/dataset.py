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

Meanings = dict[str, tuple[str, str]]  # by question: the answer, and the first file that gave it


class Repeats:
    """Files that repeat the first one's arrays have one problem, but for the values."""

    def __init__(self) -> None:
        self._settings: Settings | None = None
        self._problem: Problem | None = None

    def prepared(self, inputs: Inputs, settings: Settings, first: Problem) -> Problem:
        """Return what `prepare` gives for a later file."""
        if not inputs.outline or inputs.labels is None:
            return prepare(inputs, settings, _axis_to_follow(first, inputs))
        logits, labels = inputs.logits.values, inputs.labels.values
        if self._problem and self._settings is settings:
            return replace(self._problem, inputs=inputs, logits=logits, labels=labels)
        problem = prepare(inputs, settings, _axis_to_follow(first, inputs))
        has_no_view = problem.logits is logits and problem.labels is labels and problem.keep is None
        if has_no_view and problem.as_read is None:
            # With the first file's arrays, so that this one's are not kept.
            self._problem = replace(problem, inputs=first.inputs, logits=first.logits, labels=None)
            self._settings = settings
        return problem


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
    repeats: Repeats = field(default_factory=Repeats)

    @cached_property
    def first(self) -> Problem:
        now_at_file(0, len(self.files))
        return self.prepared(0, self.load(0, None), None)

    def __iter__(self) -> Iterator[Problem]:
        """Yield each file's problem, and stop at one that does not agree with the first."""
        first = self.first
        now_at_file(0, len(self.files))
        yield first
        meanings = meanings_with(first, {})
        for file in range(1, len(self.files)):
            now_at_file(file, len(self.files))
            problem = self.prepared(file, self.load(file, first.as_read or first.inputs), first)
            meanings = meanings_with(problem, meanings)
            yield problem
        check_that_yes_was_seen(first, meanings)

    def prepared(self, file: int, inputs: Inputs, first: Problem | None) -> Problem:
        """Return one file's problem. Labels that all files share must fit each one exactly."""
        advice = (
            "One input of labels serves a data set only if each file has exactly its positions. "
            "For shards, give a folder of labels."
        )
        try:
            if first:
                problem = self.repeats.prepared(inputs, self.settings, first)
            else:
                problem = prepare(inputs, self.settings)
        except Misfit as error:
            raise InputError(f"{error} {advice}") if self.shares_labels else error from None
        if self.shares_labels and problem.layout.repeats_logits:
            raise InputError(f"{problem.source} holds one sample. {advice}")
        problem = self.view(replace(problem, file=file))
        if first:
            _check_alike(first, problem)
        return problem

    def command(self, name: str) -> str:
        """Return the call of this command on these inputs, under this data set's options."""
        return self.spell(Edit(options=self.changes, command=name))

    def changed(self, **options: Any) -> "Dataset":
        changes = {**self.changes, **options}
        return replace(self, settings=self.settings.changed(**options), changes=changes)

    def seen_through(self, view: Callable[[Problem], Problem]) -> "Dataset":
        return replace(self, view=lambda problem: view(self.view(problem)))


def _axis_to_follow(first: Problem, inputs: Inputs) -> int | None:
    layout = first.layout
    is_same_rank = len(inputs.logits.values.shape) == len(first.inputs.logits.values.shape)
    return layout.axis if is_same_rank and not (layout.is_vector or layout.repeats_logits) else None


def _differs(problem: Problem, theirs: object, source: str, own: object) -> InputError:
    return InputError(
        f"{problem.source} has {theirs}, but {source} has {own}. The files of a data set must "
        "agree in that."
    )


def _traits(problem: Problem) -> Iterator[str]:
    yield f"{problem.layout.classes:,} classes"
    yield "no labels" if problem.labels is None else "labels"
    yield "targets" if problem.layout.soft and not problem.settings.binary else "class indices"
    yield "labels that are shifted" if problem.sequence_length else "labels that are not shifted"


def _check_alike(first: Problem, problem: Problem) -> None:
    for theirs, own in zip(_traits(problem), _traits(first), strict=True):
        if theirs != own:
            raise _differs(problem, theirs, first.source, own)
    if problem.class_names != first.class_names:
        theirs, own = (f"the class names [{listed(p.class_names)}]" for p in (problem, first))
        raise _differs(problem, theirs, first.source, own)


def meanings_with(problem: Problem, earlier: Meanings) -> Meanings:
    """Return how the labels have been read so far. Stop if this file reads them otherwise."""
    meanings = dict(earlier)
    for question, answer in problem.label_meaning:
        first_answer, source = meanings.setdefault(question, (answer, problem.source))
        if first_answer != answer:
            raise _differs(problem, answer, source, first_answer)
    return meanings


def check_that_yes_was_seen(first: Problem, meanings: Meanings) -> None:
    if (positive := first.settings.options.positive) and "yes" not in meanings:
        stop(
            "positive-unseen",
            f"No label is {positive!r}, which --positive names, so every answer counts as no. "
            "Check its spelling.",
        )
