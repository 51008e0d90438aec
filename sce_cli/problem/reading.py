"""The reading: what the inputs were taken to mean, as a list of decisions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sce_cli.base.notices import Notice, note, tell
from sce_cli.base.questions import Edit
from sce_cli.base.report import unpublished
from sce_cli.maths import core


@dataclass(frozen=True)
class Decision:
    """One thing that the inputs were taken to mean. A default may have rivals and be no guess."""

    role: str
    text: str
    guessed: bool = False
    stated: Edit = unpublished(Edit())  # how the user would ask for this decision
    rivals: tuple[Edit, ...] = unpublished(())
    notices: tuple[Notice, ...] = unpublished(())
    is_plain: bool = unpublished(False)  # there was nothing to decide, so tables leave it out


def announce(reading: Iterable[Decision]) -> None:
    """Raise each decision's notices, and one note for the guesses that have none of their own."""
    guesses = []
    for decision in reading:
        for notice in decision.notices:
            tell(notice)
        if decision.guessed and all(n.code == "columns-left-out" for n in decision.notices):
            guesses.append(f"the {decision.role.replace('-', ' ')} ({decision.text})")
    if guesses:
        note("guessed", f"Guessed: {'; '.join(guesses)}.")


class Alternative(NamedTuple):
    """Another reading than a convention's, which the result is checked against.

    One of the last four fields says how it differs.
    """

    code: str  # of the doctor's finding
    in_use: Edit
    other: Edit
    classes: core.Ints | None = None  # the class that each label would mean
    rows: core.Ints | None = None  # the row whose label each row would have
    step: int = 0  # how many tokens on the label would be
    axis: int | None = None

    @property
    def is_of_the_file(self) -> bool:
        """Return whether it could hold for one file of a data set, and not for the first."""
        return self.classes is not None or self.rows is not None
