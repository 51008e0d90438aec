"""Which of a binary model's two labels means yes."""

from collections.abc import Sequence
from typing import NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import listed, quoted
from sce_cli.problem.reading import Decision

PLAIN_PAIRS = {"1": "-1", "yes": "no", "true": "false"}  # which need no --positive


class Answers(NamedTuple):
    """The spellings of yes and of no among some labels. Either may be absent."""

    yes: Sequence[str]
    no: Sequence[str]

    @property
    def meaning(self) -> tuple[tuple[str, str], ...]:
        sides = (("yes", self.yes), ("no", self.no))
        return tuple((side, f"{words[0].casefold()} for {side}") for side, words in sides if words)

    @property
    def spellings(self) -> tuple[str, str]:
        """Return the words for no and for yes, of which the labels may lack one."""
        no, yes = (words[0] if words else "" for words in (self.no, self.yes))
        return no or f"not {yes}", yes or f"not {no}"

    def decision(self, source: str, *, is_stated: bool) -> Decision:
        text = " and ".join(text for _, text in self.meaning)
        is_obvious = all(text == f"{side} for {side}" for side, text in self.meaning)
        if not is_stated and not is_obvious:
            note("positive-label", f"Reading the labels of {source} with {text}.")
        return Decision("classes", text, is_plain=is_obvious)


def answers_among(labels: Sequence[str], positive: str | None, source: str) -> Answers:
    """Return which of these distinct labels mean yes and no, by --positive or by their words."""
    keys = {label.casefold() for label in labels}
    if positive is None:
        positive = next((yes for yes, no in PLAIN_PAIRS.items() if keys <= {yes, no}), None)
    spelt = listed(map(quoted, labels), 6)
    if positive is None and len(keys) <= 2:
        raise InputError(f"{source} holds the labels {spelt}. Name that of yes with --positive.")
    yes = (positive or "").casefold().removesuffix(".0")
    if len(keys - {yes}) > 1:
        raise InputError(
            f"{source} holds the labels {spelt}, but a binary model has two"
            + (f", of which --positive names one, not {positive!r}." if len(keys) == 2 else ".")
        )
    return Answers(
        *([w for w in labels if (w.casefold() == yes) == side] for side in (True, False))
    )
