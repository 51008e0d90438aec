"""The reading: what the inputs were taken to mean, as a list of decisions."""

from collections.abc import Iterable
from dataclasses import dataclass

from sce_cli.base.notices import Notice, note, tell
from sce_cli.base.questions import Edit
from sce_cli.base.report import unpublished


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
