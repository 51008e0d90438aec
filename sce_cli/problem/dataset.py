"""Many problems that are scored as one. A single file is a data set of one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sce_cli.base.errors import InputError
from sce_cli.base.notices import now_at_file, stop
from sce_cli.base.questions import Edit
from sce_cli.base.words import listed
from sce_cli.formats.arguments import Argument
from sce_cli.formats.opener import Opener
from sce_cli.problem.batches import Batches, Shared
from sce_cli.problem.bind import bind
from sce_cli.problem.call import Call
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.prepare import prepare
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Reading
from sce_cli.problem.settings import Settings
from sce_cli.problem.shapes import Misfit

if TYPE_CHECKING:
    from sce_cli.metrics.checks import Proof

Meanings = dict[str, tuple[str, str]]  # by question: the answer, and the first file that gave it
SHARED_LABELS = (
    "One input of labels serves a data set only if each file has exactly its positions. For "
    "shards, give a folder of labels."
)


@dataclass(eq=False, repr=False)
class Dataset:
    """Batches under one reading."""

    batches: Batches
    reading: Reading
    first_inputs: Inputs  # which every pass starts with, so they are bound once
    streams: bool = False  # logits may stay in their pipe, for one pass
    proof: "Proof | None" = None  # what the first pass has to bear out
    views: tuple[Callable[[Problem], Problem], ...] = ()
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the options that the user gave

    @classmethod
    def of_inputs(cls, inputs: Inputs, settings: Settings) -> "Dataset":
        """Return the data set of arrays that the program has made itself."""
        call = Call("loss", (Argument(inputs.logits.source),), settings.options)
        return cls(Batches(call, Shared(call, Opener())), Reading(settings), inputs)

    @property
    def settings(self) -> Settings:
        return self.reading.settings

    @property
    def is_many(self) -> bool:
        return self.batches.is_many

    @cached_property
    def files(self) -> Sequence[str]:
        return self.batches.titles if self.is_many else [self.first_inputs.logits.source]

    @cached_property
    def first(self) -> Problem:
        now_at_file(0, len(self.batches))
        return self._prepared(0, self.first_inputs)

    def __iter__(self) -> Iterator[Problem]:
        """Yield each file's problem, and stop at one that does not agree with the first."""
        first, batches = self.first, self.batches
        now_at_file(0, len(batches))
        yield first
        meanings = meanings_with(first, {})
        for file in range(1, len(batches)):
            now_at_file(file, len(batches))
            batch = batches.opened(file, self.settings)
            inputs = bind(batch, self.reading, batches.shared.heads, streams=self.streams)
            problem = self._prepared(file, inputs)
            check_alike(first, problem)
            meanings = meanings_with(problem, meanings)
            yield problem
        check_that_yes_was_seen(first, meanings)

    def _prepared(self, file: int, inputs: Inputs) -> Problem:
        """Return one file's problem. Labels that all files share must fit each one exactly."""
        try:
            problem = prepare(inputs, self.settings)
        except Misfit as error:
            raise (
                Misfit(f"{error} {SHARED_LABELS}") if self.batches.shares_labels else error
            ) from None
        if self.batches.shares_labels and problem.layout.repeats_logits:
            raise InputError(f"{problem.source} holds one sample. {SHARED_LABELS}")
        problem = replace(problem, file=file) if file else problem
        for view in self.views:
            problem = view(problem)
        return problem

    def spell(self, edit: Edit) -> str:
        """Return the user's call, with changes."""
        return self.batches.call.edited(edit).spelt()

    def command(self, name: str) -> str:
        """Return the call of this command on these inputs, under this data set's options."""
        return self.spell(Edit(options=self.changes, command=name))

    def changed(self, **options: Any) -> "Dataset":
        changes = {**self.changes, **options}
        return replace(self, reading=self.reading.changed(**options), proof=None, changes=changes)

    def seen_through(self, view: Callable[[Problem], Problem]) -> "Dataset":
        return replace(self, views=(*self.views, view))


def _differs(problem: Problem, theirs: object, source: str, own: object) -> InputError:
    return InputError(
        f"{problem.source} has {theirs}, but {source} has {own}. The files of a data set must "
        "agree in that."
    )


def _traits(problem: Problem) -> Iterator[str]:
    yield f"{problem.layout.classes:,} classes"
    yield "no labels" if problem.labels is None else "labels"
    yield "targets" if problem.layout.soft and not problem.settings.binary else "class indices"


def check_alike(first: Problem, problem: Problem) -> None:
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
