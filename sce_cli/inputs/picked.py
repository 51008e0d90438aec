"""An input picked out of a file, with what lines it up against another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sce_cli.base.messages import InputError, listed, quoted
from sce_cli.problem.data import Data
from sce_cli.readers import names

INDEX = ""  # the key of pandas' row index


@dataclass(frozen=True)
class Picked:
    data: Data
    # What may identify the rows, by name. Loaded only for a join.
    keys: dict[str, Callable[[], Sequence[str]]] = field(default_factory=dict)
    class_list: tuple[str, ...] = ()  # from a key such as `classes`


def named(wanted: str, available: Sequence[str]) -> list[int]:
    """Where `PATH:NAME` points: the exact name, else the name in another letter case."""
    exact = [index for index, name in enumerate(available) if name == wanted]
    return exact or [i for i, name in enumerate(available) if names.key(name) == names.key(wanted)]


def usual(available: Sequence[str], *tiers: Sequence[str]) -> list[int]:
    """The matches in the first tier of names that has any."""
    for tier in tiers:
        if found := [index for index, name in enumerate(available) if names.key(name) in tier]:
            return found
    return []


def unclear(source: str, what: str, options: Sequence[str]) -> InputError:
    holds = listed(options, 20) or "nothing"
    return InputError(f"Cannot tell {what} in {source}. It holds {holds}. Pick with {source}:NAME.")


def not_there(source: str, wanted: str, options: Sequence[str]) -> InputError:
    holds = f"It holds {listed(options, 20)}." if any(options) else "It has no names."
    return InputError(f"{source} has nothing, or several things, named {quoted(wanted)}. {holds}")
