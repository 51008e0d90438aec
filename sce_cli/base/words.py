"""Shapes, counts, lists and users' text, as messages spell them."""

from collections.abc import Iterable, Sequence
from itertools import islice


def shape_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "1"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in islice(items, most + 1)]
    return ", ".join(words[:most]) + (" and more" if len(words) > most else "")


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 44 else f"{text[:40]}..."


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer the terminal.

    The two joiners stay: Persian words and emoji are spelt with them.
    """
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else repr(c)[1:-1] for c in text)
