"""A question: what is open about the inputs, with each answer as a change to the user's call."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sce_cli.base.errors import InputError

MOST_ANSWERS = 6


class Edit(NamedTuple):
    """The options and picks that state one reading."""

    meaning: str = ""  # in a few words, as an answer: "they are probabilities"
    options: Mapping[str, Any] = {}
    picks: Mapping[str, str] = {}  # by role: what follows the colon in PATH:NAME
    inputs: tuple[str, ...] = ()  # the roles whose inputs stay, in their new order; empty for all
    command: str | None = None


class Question(InputError):
    """The inputs can be read in several ways, of which the likeliest comes first.

    `reading.answers` turns the edits into commands before the user sees it.
    """

    def __init__(self, text: str, edits: Sequence[Edit] = ()) -> None:
        super().__init__(text)
        self.edits = edits


class Answer(NamedTuple):
    meaning: str
    call: str  # a command, or a line of Python


class Asked(InputError):
    """A question as the user gets it."""

    def __init__(self, text: str, answers: Sequence[Answer] = ()) -> None:
        super().__init__(text)
        self.text, self.answers = text, answers

    def __str__(self) -> str:
        lines = [self.text]
        for answer in self.answers:
            lines += [f"  {answer.meaning}", f"    {answer.call}"]
        return "\n".join(lines)
