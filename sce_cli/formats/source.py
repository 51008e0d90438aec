"""What a table and a file of named arrays share: parts that have names, and can be taken out."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed, quoted
from sce_cli.formats.columns import Column
from sce_cli.formats.data import Data
from sce_cli.formats.readers.contents import Hints


class Source(Protocol):
    """An opened input. It remembers nothing of what was asked of it."""

    name: str
    parts: list[Any]  # its columns, or its arrays

    def named(self, wanted: str) -> list[Any]:
        """Return the parts that PATH:NAME picks; none if it is not clear."""

    def take(self, parts: list[Any], source: str, *, streams: bool = False) -> Data:
        """Return the parts' values. Unless it `streams`, a pipe is kept, to be read again."""

    def find(self, handle: str) -> Any:
        """Return the part or the index with this handle, or None."""

    def beside(self, parts: list[Any]) -> list[Column]:
        """Return what else has a cell for each of their rows, and so may name the rows."""

    def class_list(self) -> tuple[str, ...]:
        """Return the names under a key such as `classes`."""

    def pick(self, parts: list[Any]) -> str:
        """Return what follows the colon in PATH:NAME to pick these parts."""

    def spell(self, parts: list[Any]) -> str:
        """Return these parts in a few words."""

    def describe(self, parts: list[Any]) -> str:
        """Return these parts in a few words, with the source's name."""

    def listing(self) -> list[str]: ...

    def hints(self, wanted: str | None) -> Hints:
        """Return what these logits tell of the tables that are read beside them."""


class Titled(Protocol):
    @property
    def title(self) -> str | None: ...


Part = TypeVar("Part", bound=Titled)


def with_name(parts: Sequence[Part], wanted: str) -> list[Part]:
    """Return the parts with this exact name, else in another letter case, else inside a group."""
    spellings: list[Callable[[str], str]] = [str, names.key, names.last_key]
    for spelling in spellings[: 2 if "/" in wanted else 3]:
        spelt = spelling(wanted)
        if found := [p for p in parts if p.title is not None and spelling(p.title) == spelt]:
            return found
    return []


def with_usual_name(parts: Sequence[Part], *tiers: Sequence[str]) -> list[Part]:
    """Return the parts that match the first tier of names that has any."""
    keys = [names.last_key(part.title or "") for part in parts]
    matches = ([p for p, key in zip(parts, keys, strict=True) if key in tier] for tier in tiers)
    return next(filter(None, matches), [])


def picked_parts(source: Source, wanted: str) -> list[Any]:
    """Return the parts that the user named."""
    if parts := source.named(wanted):
        return parts
    held = listed(filter(None, source.listing()), 20)
    holds = f"It holds {held}." if held else "It has no names."
    raise InputError(
        f"{source.name} has nothing, or several things, named {quoted(wanted)}. {holds}"
    )
