"""From a question's edits to calls that work: each is rehearsed before it is offered."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from sce_cli.arrays.pipes import Consumed
from sce_cli.base.errors import InputError
from sce_cli.base.notices import current_file, silenced
from sce_cli.base.questions import MOST_ANSWERS, Answer, Asked, Question
from sce_cli.engine.looks import first_blocks, peeking_at
from sce_cli.engine.walk import evaluate
from sce_cli.formats.opener import Opener
from sce_cli.metrics.checks import Checks
from sce_cli.metrics.totals import Divisor
from sce_cli.metrics.values import require_logits
from sce_cli.problem.batches import Arguments
from sce_cli.problem.call import Call
from sce_cli.problem.models import of_each_model
from sce_cli.reading.evidence import Overturned
from sce_cli.reading.inquiry import Inquiry

_MOST_QUESTIONS = 5  # in a row
_FEWEST_FILES = 20  # of a data set; the rest are rehearsed only up to the one that asked
_VALUES = 2**20  # of each file


class _Working(NamedTuple):
    meanings: tuple[str, ...]  # one for each question that it answers
    call: Call
    passes_stops: bool = False  # with --allow, which is seldom meant


def with_answers(
    question: Question, call: Call, opener: Opener, earlier: tuple[Arguments, ...] | None = None
) -> InputError:
    """Return the question with the calls that answer it, and any that follow it, at once.

    For a meter, the call is one batch, which follows the `earlier` ones.
    """
    search = _Search(opener, earlier, max(_FEWEST_FILES, current_file() + 1))
    with silenced():
        found = search.answers(question, _Working((), call))
        found = found or search.answers(question, _Working((), call, passes_stops=True))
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
    def __init__(self, opener: Opener, earlier: tuple[Arguments, ...] | None, files: int) -> None:
        self.opener, self.earlier, self.files = opener, earlier, files
        self.errors: list[InputError] = []  # that answers ran into

    def answers(self, question: Question, so_far: _Working) -> list[_Working]:
        """Return the working calls. The likeliest edit gets two, then each one, then the rest."""
        by_edit: list[list[_Working]] = []
        for edit in question.edits:
            if len(by_edit) == MOST_ANSWERS:
                break
            if so_far.meanings and edit.options.keys() == {"allow"} and not so_far.passes_stops:
                continue
            # The likeliest columns stay so if, say, rounding has spoilt their sums.
            passes_stops = so_far.passes_stops or (edit is question.edits[0] and bool(edit.picks))
            try:
                meanings = (*so_far.meanings, edit.meaning)
                edited = _Working(meanings, so_far.call.edited(edit), passes_stops)
                by_edit += filter(None, [self._completed(edited)])
            except InputError as error:
                self.errors.append(error)
        likeliest = [by_edit[0].pop(0)] if by_edit else []
        in_turns: Iterator[_Working] = filter(None, chain(likeliest, *zip_longest(*by_edit)))
        return list(islice(in_turns, MOST_ANSWERS))

    def _completed(self, edited: _Working) -> list[_Working]:
        try:
            # The rest of a pipe can be neither tried nor read again.
            with suppress(Consumed, Overturned):
                self._rehearse(edited.call)
        except Question as question:
            return self.answers(question, edited) if len(edited.meanings) < _MOST_QUESTIONS else []
        return [edited]

    def _rehearse(self, call: Call) -> None:
        """Raise what the call would raise, short of reading all its logits."""
        if not call.arguments:
            return
        given = () if self.earlier is None else (*self.earlier, call.with_picks().arguments)
        for each in (own for _, own in of_each_model(call)) if call.command == "rank" else [call]:
            inquiry = Inquiry(each, self.opener, given)
            inquiry.settled(partial(self._read_the_first_values, inquiry))

    def _read_the_first_values(self, inquiry: Inquiry) -> None:
        dataset, command = inquiry.dataset(one_pass=True), inquiry.call.command
        if command == "doctor":  # it reports what the other commands stop at
            list(islice(dataset, self.files))
            return
        if command == "grad":
            require_logits(dataset.first)
        checks = Checks(dataset, by_losses=False)
        for problem in islice(dataset, self.files):
            evaluate([problem], [Divisor()], labels_only=True)
            for metric in checks.metrics:
                metric.begin(problem)
            is_costly = (
                dataset.batches.shared.heads and problem.size * problem.layout.classes > _VALUES
            )
            with peeking_at(problem):
                for block in first_blocks(problem, 0 if is_costly else _VALUES):
                    for metric in checks.metrics:
                        metric.add(metric.measure(block))
        with peeking_at(problem):
            checks.conclude()
