"""The one place that decides which parts of a source play a role.

A rule is a function from a source and the clues to candidates. The first rule that proposes any
speaks: one candidate is the decision, a guess if it has rivals, and several are a stop.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import listed, quoted
from sce_cli.inputs.call import Call
from sce_cli.inputs.source import Source
from sce_cli.problem.options import flag
from sce_cli.problem.reading import Decision
from sce_cli.problem.roles import LABELS, Role
from sce_cli.problem.settings import Settings

_MOST_COMMANDS = 6


class LabelsSeen(NamedTuple):
    """What the labels show of the classes, before those are chosen."""

    words: frozenset[str] = frozenset()  # as `names.key` spells them
    indices: frozenset[int] = frozenset()  # from 0
    rows: int = 0


class Clues(NamedTuple):
    """What is known when a role is filled."""

    role: Role
    settings: Settings
    kind: str
    taken: frozenset[Any] = frozenset()  # the parts that play another role
    shared: frozenset[str] = frozenset()  # the names that the other input has too
    labels: LabelsSeen = LabelsSeen()
    logits_parts: Sequence[Any] = ()
    class_names: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()  # of the logits
    groups: frozenset[Any] = frozenset()  # of --by, which may be the labels or the key as well


class Candidate(NamedTuple):
    parts: list[Any]
    rivals: Sequence[list[Any]] = ()
    notices: tuple[Notice, ...] = ()
    options: Mapping[str, Any] = {}  # that it calls for; with "binary" it is never taken unasked


Rule = Callable[[Any, Clues], list[Candidate]]


def decide(source: Source, rules: Sequence[Rule], clues: Clues, call: Call) -> Candidate | None:
    """Return the candidate of the first rule that has one, or None if no rule does."""
    candidates = next(filter(None, (rule(source, clues) for rule in rules)), [])
    if candidates[1:] or any("binary" in each.options for each in candidates):
        raise _ambiguity_error(source, candidates, clues.role, call)
    return candidates[0] if candidates else None


def as_picked(source: Source, wanted: str) -> Candidate:
    """Return the parts that the user named."""
    if parts := source.named(wanted):
        return Candidate(parts)
    held = listed(filter(None, source.listing()), 20)
    holds = f"It holds {held}." if held else "It has no names."
    raise InputError(
        f"{source.name} has nothing, or several things, named {quoted(wanted)}. {holds}"
    )


def decision_of(source: Source, chosen: Candidate, role: Role) -> Decision:
    """Return the record of a choice, with a way to state it and each of its rivals."""
    stated, *rivals = _ways(source, [chosen, *map(Candidate, chosen.rivals)], role)
    is_named_so = not chosen.parts[1:] and chosen.parts[0].key in (role.name, role.name.rstrip("s"))
    is_obvious = is_named_so or len(chosen.parts) == len(source.parts)
    return Decision(
        role.title,
        stated.meaning,
        bool(rivals),
        stated._replace(options={}),
        tuple(rival for rival in rivals if rival.picks),
        chosen.notices,
        is_plain=is_obvious and not rivals,
    )


def _ways(source: Source, candidates: list[Candidate], role: Role) -> list[Edit]:
    contested = [part for each in candidates for part in each.parts]
    picks = [source.pick(each.parts, contested) if candidates[1:] else None for each in candidates]
    return [
        Edit(source.describe(each.parts), each.options, {role.name: pick} if pick else {})
        for each, pick in zip(candidates, picks, strict=True)
    ]


def not_found(source: Source, role: Role, call: Call) -> InputError:
    argument = call.argument(role) or call.arguments[0]
    pick = f"{argument.text}[NAME]" if call.function else f"{argument.path or 'FILE'}:NAME"
    advice = f"Pick with {f'{flag(role.option)} ' if role.option else ''}{pick}."
    if role is LABELS:
        advice = f"Give them after the logits, as an argument of their own: {pick}, or a file."
    holds = listed(filter(None, source.listing()), 20) or "nothing"
    return InputError(
        f"Cannot tell which are the {role.noun} in {source.name}. It holds {holds}. {advice}"
    )


def _ambiguity_error(
    source: Source, candidates: list[Candidate], role: Role, call: Call
) -> InputError:
    """Return a stop with a command for each candidate."""
    shown = candidates[:_MOST_COMMANDS]
    ways = _ways(source, [*shown, shown[0]], role)[:-1]
    argument = call.argument(role) or call.arguments[0]
    if not all(way.picks for way in ways) or not (argument.path or call.function):
        return not_found(source, role, call)
    why = "It can be read in several ways"
    if lone := [way.meaning for way in ways if "binary" in way.options]:
        why = f"The lone score in {lone[0]} is what a binary model gives"
    return Question(f"Cannot tell which are the {role.noun} in {source.name}. {why}.", ways)
