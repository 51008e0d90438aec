"""The one procedure that gives a role its parts: one candidate settles it, and several ask."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sce_cli.base.questions import MOST_ANSWERS, Edit, Question
from sce_cli.problem.roles import OTHER, Role
from sce_cli.sources.source import Source


class Candidate(NamedTuple):
    """Some columns, or an array, that could play a role."""

    parts: list[Any]
    doubt: str = ""  # a sentence on why it is not taken without asking
    is_binary: bool = False  # the one score of a binary model
    is_guess: bool = False


Tiers = Iterable[list[Candidate]]  # by falling strength of their evidence, and made on demand


def settle(
    source: Source, role: Role, tiers: Tiers, fits: Callable[[Candidate], bool] = lambda _: True
) -> Candidate | None:
    """Return the one candidate that fits, from the first tier that has any; None if none has.

    Where no candidate fits, they all stay, so that the error can name the cell that is at fault.
    """
    for tier in tiers:
        if len(tier) > 1:
            tier = _distinct([candidate for candidate in tier if fits(candidate)] or tier)
        if len(tier) == 1 and not tier[0].doubt:
            return tier[0]
        if tier:
            raise question(source, role, tier)
    return None


def each_alone(parts: Iterable[Any], doubt: str = "") -> list[Candidate]:
    return [Candidate([part], doubt) for part in parts]


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates that give different values, as far as a question could show them."""
    found: list[Candidate] = []
    for candidate in candidates:
        if not any(_are_alike(candidate.parts, other.parts) for other in found):
            found.append(candidate)
        if len(found) > MOST_ANSWERS:
            break
    return found


def _are_alike(parts: list[Any], others: list[Any]) -> bool:
    return parts == others or (len(parts) == len(others) == 1 and parts[0].equals(others[0]))


def question(source: Source, role: Role, candidates: list[Candidate]) -> Question:
    """Return the question which of these candidates plays the role."""
    noun = "scores" if role.holds_scores else role.noun
    sentences = [f"Cannot tell which are the {noun} in {source.name}."]
    sentences += [candidate.doubt for candidate in candidates if candidate.doubt][:1]
    if len(candidates) > MOST_ANSWERS:
        sentences.append("There are more ways than these: name the right part after the colon.")
    edits = []
    for candidate in candidates:
        spelt = source.spell(candidate.parts)
        if candidate.is_binary:
            meaning = f"{spelt} is the score of a binary model"
        elif role.holds_scores and len(candidate.parts) > 1:
            meaning = f"{'the classes of B' if role is OTHER else 'the classes'} are {spelt}"
        else:
            meaning = f"the {noun} are in {spelt}"
        options = {"binary": True} if candidate.is_binary else {}
        edits.append(Edit(meaning, options, {role.name: source.pick(candidate.parts)}))
    return Question(" ".join(sentences), edits)
