"""The evidence for a reading, which adds up over the pass, and the verdict on it."""

import math
from operator import add
from typing import NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop
from sce_cli.base.questions import Edit, Question
from sce_cli.base.roles import OTHER
from sce_cli.base.words import shape_text
from sce_cli.engine.block import Block
from sce_cli.metrics.checks import Proof
from sce_cli.problem.call import Call
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FEWEST, Proviso, Reading, Rival
from sce_cli.reading import kinds, rivals, sequences
from sce_cli.reading.edits import IN_ORDER
from sce_cli.reading.fit import Agreement
from sce_cli.reading.kind_signs import Signs, signs_of
from sce_cli.reading.rivals import Fits

_SPARSEST = 128  # at least one block in so many is scored under the rivals
_FEWEST_ROWS = 20  # of a table whose fit is tested; a shorter one may have been made up


class Overturned(Question):
    """Later values are of another kind. Where they can be read again, `kinds` is the answer."""

    def __init__(self, source: str, earlier: dict[str, str], kinds: dict[str, str]) -> None:
        ways = [
            Edit(f"they are {' and '.join(dict.fromkeys(each.values()))}", each)
            for each in (kinds, earlier)
        ]
        super().__init__(
            f"The first values of {source} look like another kind than the rest.", ways
        )
        self.kinds = kinds


class Part(NamedTuple):
    """What one block shows."""

    signs: tuple[Signs, ...]
    fits: Fits | None = None
    is_due: bool = False
    scored: int = 0
    agreement: Agreement | None = None
    head_losses: tuple[float, ...] = ()  # summed, of A and of any B; 0 where nothing is in doubt


class Evidence(Proof):
    """Its fields are only ever replaced, so a copy keeps the evidence so far."""

    def __init__(self, call: Call, reading: Reading, *, is_final: bool = False) -> None:
        """A kind that `is_final` has come from all the values, so no block overturns it."""
        self.command, self.stated = call.command, call.options
        self.reading, self.is_final = reading, is_final
        sides = 2 if call.argument(OTHER) else 1
        self.signs: tuple[Signs, ...] = (Signs(),) * sides
        self.fits, self.rivals = Fits(), tuple[Rival, ...]()
        self.problem: Problem | None = None  # the latest
        self._signs_before = self.signs  # the latest file
        self._file_of_probabilities: tuple[str | None, ...] = (None,) * sides
        self._agreement = Agreement()
        self._head_losses, self._scored = (0.0,) * sides, 0
        self._ends: sequences.Ends = ()
        self._blocks = self._blocks_before = self._rows_wanted = 0
        self._unseen = 0  # positions that were taken for logits without a look
        self._passed_over, self.has_enough_rows = 0, False  # positions since the last scored rows
        self._turned: dict[int, Problem] = {}
        self._judged_fits: Fits | None = None
        self._needs_every_row = rivals.needs_every_row(reading)
        self._doubts_the_labels = any(
            proviso.test == "labels-are-no-predictions" for proviso in reading.provisos
        )
        self._doubts_the_layer = False

    def begin(self, problem: Problem) -> None:
        self._end_the_file()
        self.prepare_for(problem)
        sequences.ask_about_a_batch(problem)
        if not problem.settings.imitates and (question := self.about_padding(problem)):
            raise question  # a framework would score it too

    def prepare_for(self, problem: Problem) -> None:
        if not self._blocks and problem.settings.has_classes:
            self.rivals = tuple(rivals.rivals_of(problem, self.reading, self.stated))
            self._rows_wanted = rivals.rows_wanted(problem)
        self.problem, self._blocks_before = problem, self._blocks
        self._turned = rivals.turned(problem, self.rivals)
        sides = filter(None, (problem, problem.other))
        self._doubts_the_layer = any(side.inputs.logits.may_be_of_another_layer for side in sides)

    def about_padding(self, problem: Problem) -> Question | None:
        """Return the question about padding. A lone sequence waits for the next."""
        ends = (*self._ends, *sequences.ends_of(problem))
        self._ends = ends if len(ends) == 1 else ()
        return sequences.about_padding(ends, problem) if len(ends) > 1 else None

    def measure(self, block: Block) -> Part:
        is_due = _is_due(self._blocks_before + block.number) or self._needs_every_row
        count, fits, signs = block.targets.count, None, tuple[Signs, ...]()
        # Once only logits are left, the blocks that are due watch for errors.
        if is_due or not block.number or not all(signs.are_plain for signs in self.signs):
            signs = self.signs_in(block, spares_reads=block.summary is not None)
        has_work = self.rivals or self.reading.provisos
        if has_work and count and (is_due or not self.has_enough_rows):
            fits = rivals.fits_of(block, self.rivals, self._turned, self.reading)
        agreement, head_losses = None, tuple[float, ...]()
        if self._doubts_the_labels and self._agreement.is_total:
            agreement = Agreement.of(block)
        if self._doubts_the_layer:
            sides = [block, block.other] if len(self.signs) > 1 else [block]
            head_losses = tuple(map(_loss_of_a_head, sides))
        return Part(signs, fits, is_due, count, agreement, head_losses)

    def signs_in(self, block: Block, *, spares_reads: bool) -> tuple[Signs, ...]:
        if not self.reading.kind_is_open:
            return ()
        sides = [block, block.other] if len(self.signs) > 1 else [block]
        signs = tuple(signs_of(side, spares_reads=spares_reads) for side in sides)
        is_suggested = not self.is_final and kinds.usual_kind(block.settings) == "logits"
        for option, side, found in zip(("from_", "from_b"), sides, signs, strict=False):
            is_open = is_suggested and getattr(self.stated, option) is None
            if is_open and side.scores.kind == "probabilities" and found.inside < found.telling:
                raise Overturned(
                    side.problem.source, self.kinds_in_use, self.kinds_in_use | {option: "logits"}
                )
        return signs

    def add(self, part: Part) -> None:
        self._blocks += 1
        self._passed_over += part.scored
        self._scored += part.scored
        if part.head_losses:
            self._head_losses = tuple(map(add, self._head_losses, part.head_losses))
        if part.agreement:
            self._agreement = self._agreement.merged(part.agreement)
        if part.signs:
            self.signs = tuple(map(Signs.merged, self.signs, part.signs))
        elif self.reading.kind_is_open:  # a merge for each block would slow a large loss by 6%
            self._unseen += part.scored
        # A thread may have scored a block more than was needed, which must change nothing.
        if part.fits and (part.is_due or not self.has_enough_rows):
            self.fits, self._passed_over = self.fits.with_rows_of(part.fits, self._passed_over), 0
            counts = (own.rows for own, _ in self.fits.pairs)
            self.has_enough_rows |= (
                min((self.fits.own.rows, *filter(None, counts))) >= self._rows_wanted
            )

    @property
    def kinds_in_use(self) -> dict[str, str]:
        """Return the kinds that are in use, as options."""
        settings = self.reading.settings
        of_b = {"from_b": settings.options.from_b or settings.kind} if len(self.signs) > 1 else {}
        return {"from_": settings.kind, **of_b}

    def _count_the_unseen(self) -> None:
        logits = Signs(self._unseen, self._unseen, plain=self._unseen)
        self.signs, self._unseen = tuple(signs.merged(logits) for signs in self.signs), 0

    def _end_the_file(self) -> None:
        """Remember a file that holds only distributions."""
        self._count_the_unseen()
        if self.problem is None or self.problem.settings.binary:
            return
        sides, found = (self.problem, self.problem.other), list(self._file_of_probabilities)
        for side, (now, before) in enumerate(zip(self.signs, self._signs_before, strict=True)):
            count = now.distributions - before.distributions
            if count == now.telling - before.telling >= FEWEST and (problem := sides[side]):
                found[side] = found[side] or problem.source
        self._file_of_probabilities, self._signs_before = tuple(found), self.signs

    def judges(self) -> list[kinds.Judge]:
        self._count_the_unseen()
        problem = self.problem
        assert problem is not None
        return [
            kinds.Judge(
                signs,
                side,
                command=self.command,
                is_stated_binary=self.stated.binary or bool(problem.settings.layer),
                has_labels=problem.labels is not None,
                is_typed=self.reading.is_typed,
            )
            for signs, side in zip(self.signs, filter(None, (problem, problem.other)), strict=False)
        ]

    def verdicts(self) -> dict[str, kinds.Verdict]:
        """Return the kind that the values show, or the question, for --from and any --from-b."""
        if not self.reading.kind_is_open:
            return dict(self.kinds_in_use)
        return {
            option: getattr(self.stated, option) or judge.verdict()
            for option, judge in zip(("from_", "from_b"), self.judges(), strict=False)
        }

    def conclude(self) -> None:
        """Ask, unless all that has been added bears the reading out."""
        if self.problem is None:
            return
        self._end_the_file()
        self._confirm_the_kinds(self.problem)
        if self.fits.own.rows and self.fits is not self._judged_fits:
            self._confirm_the_fit(self.problem)
        self._confirm_the_layer(self.problem)
        self.problem, self._turned, self._judged_fits = None, {}, self.fits

    def _confirm_the_kinds(self, problem: Problem) -> None:
        verdicts = self.verdicts()
        found = {option: kind for option, kind in verdicts.items() if isinstance(kind, str)}
        for verdict in verdicts.values():
            if isinstance(verdict, InputError):
                raise kinds.on_both(*verdicts.values()) if len(verdicts) > 1 else verdict
        for kind, source in zip(found.values(), self._file_of_probabilities, strict=True):
            if source and kind == "logits" and self.reading.kind_is_open:
                raise InputError(
                    f"{source} holds probabilities, but the rest of the data set holds logits. "
                    "Save one kind in all of them."
                )
        if found != self.kinds_in_use:
            raise Overturned(problem.source, self.kinds_in_use, found)

    def _confirm_the_fit(self, problem: Problem) -> None:
        fits, classes = self.fits, problem.layout.classes
        if better := rivals.best_rival(fits, self.rivals, problem):
            raise better[1]
        if self.reading.axis_must_fit_best and problem.settings.kind != "probabilities":
            self._confirm_the_axis(problem)
        for proviso in self.reading.provisos:
            if not self._holds(proviso, problem):
                raise Question(proviso.question, proviso.edits)
        sides = zip(fits.trends, (fits.own, fits.of_b), (problem, problem.other), strict=False)
        for trend, fit, side in sides:
            if (
                side
                and trend.is_sorted
                and fit.has_two_labels
                and not fit.beats_the_base_rates(classes)
            ):
                raise Question(
                    f"The rows of {side.source} are sorted by their score, and fit the labels "
                    "worse than a constant does. If the labels were not sorted with them, save "
                    "both in one table, or give both a column of ids.",
                    [IN_ORDER],
                )

    def _confirm_the_layer(self, problem: Problem) -> None:
        uniform = math.log(problem.layout.classes)
        for total, side in zip(self._head_losses, (problem, problem.other), strict=False):
            if side and total > 2 * uniform * self._scored:
                stop(
                    "head-fit",
                    f"The loss of {side.source} is {total / self._scored:.3g}, over twice that "
                    f"of a uniform guess, {uniform:.3g}, so the states are probably not the last. "
                    "Save hidden_states[-1], with the model's own logits[:, -1] as last_logits.",
                )

    def _holds(self, proviso: Proviso, problem: Problem) -> bool:
        fit = self.fits.own
        if proviso.test == "labels-are-no-predictions":
            return not self._agreement.is_total
        if proviso.test == "beats-the-base-rates-if-long" and fit.rows < _FEWEST_ROWS:
            return True
        return fit.beats_the_base_rates(problem.layout.classes)

    def _confirm_the_axis(self, problem: Problem) -> None:
        doubts = [
            rival
            for rival, (own, other) in zip(self.rivals, self.fits.pairs, strict=True)
            if rival.axis is not None and other.rows
            if not own.is_clearly_better_than(other, problem.layout.classes)
        ]
        if doubts:
            edits = [doubts[0].in_use, *(edit for rival in doubts[::-1] for edit in rival.others)]
            raise Question(
                f"The labels fit several axes of {problem.source} "
                f"({shape_text(problem.layout.shape)}), and none clearly best. Language models "
                "and Keras put the classes last, and PyTorch's images second.",
                [edits[1], edits[0], *edits[2:]] if problem.settings.shift else edits,
            )
        where = f"{problem.source} ({shape_text(problem.layout.shape)})"
        note("class-axis", f"Of the axes of {where}, the labels fit 1 best. --axis overrides.")


def _loss_of_a_head(block: Block) -> float:
    is_in_doubt = block.problem.inputs.logits.may_be_of_another_layer
    has_labels = block.targets.problem.labels is not None
    return float(block.exact_plain_losses.sum()) if is_in_doubt and has_labels else 0.0


def _is_due(number: int) -> bool:
    """Return whether a block is scored under the rivals: four in each doubling of the count."""
    return number % min(_SPARSEST, 2 ** max(0, number.bit_length() - 3)) == 0
