"""From a question's edits to calls that work: each is rehearsed before it is offered."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from sce_cli.arrays.pipes import Consumed, peeking
from sce_cli.base.errors import InputError
from sce_cli.base.notices import current_file, silenced
from sce_cli.base.questions import MOST_ANSWERS, Answer, Asked, Question
from sce_cli.engine.walk import evaluate, first_block
from sce_cli.inputs.call import Call
from sce_cli.metrics.checks import Check, KindCheck
from sce_cli.metrics.totals import Divisor
from sce_cli.metrics.values import require_logits
from sce_cli.problem.dataset import Dataset

_MOST_QUESTIONS = 5  # in a row
_FEWEST_FILES = 20  # of a data set; the rest are rehearsed only up to the one that asked
_VALUES = 2**18  # of each file


class _Working(NamedTuple):
    meanings: tuple[str, ...]  # one for each question that it answers
    call: Call


def with_answers(
    question: Question, call: Call, open_call: Callable[[Call], Dataset]
) -> InputError:
    """Return the question with the calls that answer it, and any that follow it, at once."""
    search = _Search(open_call, max(_FEWEST_FILES, current_file() + 1))
    with silenced():
        found = search.answers(question, _Working((), call))
        if not found:  # an answer that runs into a stop is seldom meant, unless they all do
            search.passes_stops = True
            found = search.answers(question, _Working((), call))
    if not found:
        # If every one of several readings fails, their fault is what has to be mended.
        causes = search.errors[:1] if len(question.edits) > 1 else []
        if causes and len(set(map(str, search.errors))) == 1:
            return causes[0]
        return InputError(" ".join(map(str, [question, *causes])))
    shortest: dict[str, tuple[str, ...]] = {}
    for each in found:
        # A longer way to the same call has an answer that a later one takes back.
        spelt = each.call.spelt()
        shortest[spelt] = min(shortest.get(spelt, each.meanings), each.meanings, key=len)
    answers = [Answer(f"If {', and '.join(way)}:", spelt) for spelt, way in shortest.items()]
    return Asked(str(question), answers)


class _Search:
    def __init__(self, open_call: Callable[[Call], Dataset], files: int) -> None:
        self.open_call, self.files = open_call, files
        self.passes_stops = False
        self.errors: list[InputError] = []  # that answers ran into

    def answers(self, question: Question, so_far: _Working) -> list[_Working]:
        """Return the working calls. Every edit gets one before any gets a second."""
        by_edit: list[list[_Working]] = []
        for edit in question.edits:
            if len(by_edit) == MOST_ANSWERS:
                break
            if so_far.meanings and edit.options.keys() == {"allow"} and not self.passes_stops:
                continue
            try:
                edited = _Working((*so_far.meanings, edit.meaning), so_far.call.edited(edit))
                by_edit += filter(None, [self._completed(edited)])
            except InputError as error:
                self.errors.append(error)
        by_edit[:1] = [found[:1] for found in by_edit[:1]] + [found[1:] for found in by_edit[:1]]
        in_turns: Iterator[_Working] = filter(None, chain(*zip_longest(*by_edit)))
        return list(islice(in_turns, MOST_ANSWERS))

    def _completed(self, edited: _Working) -> list[_Working]:
        try:
            self._rehearse(edited.call)
        except Consumed:
            pass  # the rest of a pipe cannot be tried
        except Question as question:
            return self.answers(question, edited) if len(edited.meanings) < _MOST_QUESTIONS else []
        return [edited]

    def _rehearse(self, call: Call) -> None:
        """Raise what the call would raise, short of reading all its logits."""
        if not call.arguments:
            return
        for problem in islice(self.open_call(call), self.files):
            if call.command == "doctor":
                continue  # it reports what the other commands stop at
            if call.command == "grad":
                require_logits(problem)
            evaluate([problem], [Divisor()], labels_only=True)
            if call.options.head is not None:
                continue  # a product is costly, and is logits
            block = first_block(problem, max(1, _VALUES // problem.layout.classes))
            kinds = KindCheck()
            with peeking():
                Check(by_losses=False).measure(block)
                kinds.begin(problem)
                kinds.add(kinds.measure(block))
            kinds.raise_any()
