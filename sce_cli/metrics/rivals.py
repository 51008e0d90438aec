"""The result checks the guess: a reading's rivals are scored on the first positions."""

from contextlib import suppress
from typing import NamedTuple

from sce_cli.arrays.scratch import is_piped
from sce_cli.base import sizes
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced, warn
from sce_cli.base.questions import Edit
from sce_cli.engine.block import Block
from sce_cli.engine.targets import BadLabel
from sce_cli.engine.walk import Metric, first_block
from sce_cli.metrics.baseline import Baseline
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.prepare import prepare
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision

FEWEST_POSITIONS = 20
CLEARLY_LOWER = 2 / 3
MOST_RIVALS = 20  # of one decision: each is read anew, and a table may have hundreds
_LEAST_BLOCK = 64  # positions, even of a large vocabulary


class Trial(NamedTuple):
    """The plain mean loss of the first positions, and their baseline, in nats."""

    loss: float
    baseline: float
    positions: int


class ReadingCheck(Metric):
    """Collects the reading of a data set, and warns of a rival that fits the labels far better.

    It never switches, since that would flatter the model.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.reading = dataset, tuple[Decision, ...]()

    def begin(self, problem: Problem) -> None:
        """Take all of the first file's decisions, and a later file's guesses if they are new."""
        guessed = {decision.role for decision in self.reading if decision.guessed}
        new = [
            d for d in problem.reading if not self.reading or (d.guessed and d.role not in guessed)
        ]
        self.reading += tuple(new)
        contested = [decision for decision in new if decision.rivals]
        if contested and problem.labels is not None and not is_piped(problem.logits):
            own = _trial(problem)
            for decision in contested if own else ():
                self._check(decision, problem, own)

    def measure(self, block: Block) -> None:
        pass

    def add(self, part: None) -> None:
        pass

    def _check(self, decision: Decision, problem: Problem, own: Trial | None) -> None:
        """Warn if a rival of this guess gives a clearly lower loss."""
        assert own is not None
        ways = decision.rivals[:MOST_RIVALS]
        trials = [(trial, way) for way in ways if (trial := _rival_trial(problem, way))]
        bar = CLEARLY_LOWER * own.loss
        if not (better := [each for each in trials if each[0].loss < min(bar, each[0].baseline)]):
            return
        (best, rival), unit = (
            min(better, key=lambda each: each[0].loss),
            problem.settings.nats_per_unit,
        )
        edits = (way._replace(command="loss") for way in (decision.stated, rival))
        commands = "".join(f"\n  {self.dataset.spell(edit)}" for edit in edits)
        warn(
            "doubtful-reading",
            f"The inputs are read with {decision.text}, for a loss of {own.loss / unit:.4g} on "
            f"the first {own.positions:,} positions. With {rival.meaning} it is "
            f"{best.loss / unit:.4g}. "
            f"Say which you mean:{commands}",
        )


def _trial(problem: Problem) -> Trial | None:
    """Score the first block. Return None if it has too few labels, or bad ones."""
    most = max(_LEAST_BLOCK, sizes.current().block_values // problem.layout.classes)
    block, baseline = first_block(problem, most), Baseline()
    with suppress(BadLabel):
        if (count := block.targets.count) >= FEWEST_POSITIONS:
            baseline.begin(problem)
            baseline.add(baseline.measure(block))
            return Trial(float(block.plain_losses.sum()) / count, baseline.nats, count)
    return None


def _rival_trial(problem: Problem, way: Edit) -> Trial | None:
    """Score the first block as this way reads it. Return None if `sce` would refuse that."""
    inputs = problem.as_read or problem.inputs
    with suppress(InputError), silenced():
        settings = problem.settings.changed(**way.options)
        if inputs.reread and (way.picks or way.options.keys() & {"id", "names"}):
            inputs = inputs.reread(settings, way.picks)
        return _trial(prepare(inputs, settings))
    return None
