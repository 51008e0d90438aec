"""An input picked out of a file, and what all kinds of file share in picking it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed, quoted
from sce_cli.problem.data import Data

INDEX = ""  # the key of pandas' row index
_OPTIONS = {
    "class weights": "--class-weights ",
    "sample weights": "--sample-weights ",
    "mask": "--mask ",
}


@dataclass(frozen=True, eq=False, repr=False)
class Picked:
    data: Data
    # What may identify the rows, by name. Loaded only for a join or a list.
    keys: dict[str, Callable[[], Sequence[str]]] = field(default_factory=dict)
    class_list: tuple[str, ...] = ()  # from a key such as `classes`
    is_a_guess: bool = False  # columns that nothing showed to be the classes


class Source(Protocol):
    """A file's arrays or columns, with the rules that say which is what."""

    def by_name(self, wanted: str) -> Picked: ...

    def logits(self, wanted: str | None, kind: str, binary: bool) -> Picked: ...

    def own_labels(self, logits: Data) -> Picked | None:
        """The labels that lie beside the logits, if there are any."""

    def missing_labels(self) -> InputError | None: ...

    def partner(self, what: str, *tiers: Sequence[str], keys: Sequence[str] = ()) -> Picked:
        """Labels, a mask or weights, from a file given for them. `keys` name the logits' rows."""

    def having(self, usual_names: Sequence[str]) -> list[str]: ...


def named(wanted: str, available: Sequence[str]) -> list[int]:
    """Where `PATH:NAME` points: the exact name, else in another letter case, else in a group."""
    for spelling in (str, names.key, names.last_key):
        if found := [i for i, name in enumerate(available) if spelling(name) == spelling(wanted)]:
            return found if spelling is not names.last_key or "/" not in wanted else []
    return []


def usual(available: Sequence[str], *tiers: Sequence[str]) -> list[int]:
    """The matches in the first tier of names that has any."""
    keys = [names.last_key(name) for name in available]
    for tier in tiers:
        if found := [index for index, key in enumerate(keys) if key in tier]:
            return found
    return []


def unclear(source: str, path: str, what: str, options: Sequence[str]) -> InputError:
    pick = f"{path}:NAME"
    if what == "labels":
        advice = f"Give them after the logits, as an argument of their own: {pick}, or a file."
    else:
        advice = f"Pick with {_OPTIONS.get(what, '')}{pick}."
    holds = listed(filter(None, options), 20) or "nothing"
    return InputError(f"Cannot tell which are the {what} in {source}. It holds {holds}. {advice}")


def not_there(source: str, wanted: str, options: Sequence[str]) -> InputError:
    held = listed(filter(None, options), 20)
    holds = f"It holds {held}." if held else "It has no names."
    return InputError(f"{source} has nothing, or several things, named {quoted(wanted)}. {holds}")


def either(conflict: str, *readings: Sequence[str]) -> InputError:
    """A stop, with a command for each reading."""
    return InputError(conflict + "".join(f"\n  sce loss {shlex.join(words)}" for words in readings))
