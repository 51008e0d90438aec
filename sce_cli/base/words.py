"""Shapes, counts, lists and users' text, as messages spell them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

UNBROKEN = "\ue000"  # `printable` keeps it out of users' text
_command = re.compile(
    r"`[^`]*`"  # in backticks
    r"|(?<=: )(?:sce|pip|python3?) .*"  # after a colon, to the end of the line
    r"|--(?:from|from-b|like|per|mask|allow|tokens|reduction) \S+"  # the value is a plain word
    r"|(?<![\w-])--[a-z-]+ (?:[-\dA-Z']\S*|\S+(?=[.,;]?$)|\w+-\S+)"  # an option with its value
).sub


def shape_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "1"


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in islice(items, most + 1)]
    return ", ".join(words[:most]) + (" and more" if len(words) > most else "")


def as_a_list(names: Sequence[str]) -> str:
    """Return names as a pick lists them: like a row of CSV, so that one may hold a comma."""
    if len(names) == 1:
        return names[0]
    return ",".join('"' + n.replace('"', '""') + '"' if {*n} & {*',"'} else n for n in names)


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 44 else f"{text[:40]}..."


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer the terminal.

    The two joiners stay: Persian words and emoji are spelt with them.
    """
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else repr(c)[1:-1] for c in text)


def with_whole_commands(text: str) -> str:
    """Return the text with UNBROKEN for the spaces at which a line must not end."""
    return _command(lambda found: found[0].replace(" ", UNBROKEN), text)
