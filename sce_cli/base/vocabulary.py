"""The names of the classes, and for a language model the bytes of its tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# Byte-level BPE spells a printable byte as itself, and the others as the letters from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + place): byte for place, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}
_SPECIAL = re.compile(r"<[|\uff5c].*?[|\uff5c]>|</?s>|<(eos|bos|end_of_turn)>")
_escaped_bytes = re.compile(r"bytes:((?:\\x[0-9a-f]{2}|[^\\])+)").fullmatch


@dataclass(eq=False, repr=False)
class Names:
    """`spellings` has each token's bytes, or None for a special one; it is None if not known."""

    words: Sequence[str]
    source: str
    is_vocabulary: bool = False
    spellings: Sequence[bytes | None] | None = None

    def text(self, tokens: Sequence[int]) -> str:
        """Return these tokens as a person would read them."""
        words = [self.words[token] if token < len(self.words) else f"<{token}>" for token in tokens]
        if self.spellings is None:
            return " ".join(words)
        known = (self.spellings[token] if token < len(self.spellings) else None for token in tokens)
        parts = (
            own or word.encode(errors="replace") for own, word in zip(known, words, strict=True)
        )
        return b"".join(parts).decode(errors="backslashreplace")


def of_byte_level(token: str) -> bytes:
    try:
        return bytes(map(_BYTE_OF.__getitem__, token))
    except KeyError:
        return token.encode(errors="replace")


def of_sentence_piece(token: str) -> bytes:
    if raw := re.fullmatch(r"<0x([0-9A-F]{2})>", token):
        return bytes.fromhex(raw[1])
    return token.replace("▁", " ").encode(errors="replace")


class SeenTokens:
    """Numbers the tokens of all responses in a run, so that equal tokens have equal numbers."""

    def __init__(self) -> None:
        self._words, self._spellings = list[str](), list[bytes | None]()
        self.names = Names(self._words, "the responses", True, self._spellings)
        self._by_bytes: dict[bytes, int] = {}
        self._by_text: dict[str, int] = {}

    def numbers(self, tokens: Sequence[str], items: Sequence[Any] | None) -> list[Any]:
        """Return the tokens' numbers. `items` are a chat's entries, which hold their bytes."""
        numbers: list[Any] = list(map(self._by_text.get, tokens))
        if None in numbers:
            for place, number in enumerate(numbers):
                if number is None:
                    given = items[place].get("bytes") if items else None
                    numbers[place] = self._number(tokens[place], given)
        if self._spellings[numbers[-1]] == b"":  # no fragment, but an end mark that is not shown
            numbers[-1] = self._number("<|end|>", None)
        return numbers

    def spell(self, numbers: Sequence[int], text: str) -> bool:
        """Return whether these tokens hold this text, which a stop word may have cut short."""
        if self.names.spellings is None:
            return False
        spelt = b"".join(filter(None, map(self._spellings.__getitem__, numbers)))
        shown = _SPECIAL.sub("", text)
        return shown.strip().encode(errors="replace") in spelt

    def _number(self, token: str, given: list[int] | None) -> int:
        own = token.encode(errors="replace")
        if given:
            spelling = bytes(list(given))
        elif escaped := _escaped_bytes(token):
            parts = re.split(r"\\x(..)", escaped[1])
            spelling = b"".join(
                bytes.fromhex(p) if n % 2 else p.encode() for n, p in enumerate(parts)
            )
        else:
            spelling = own
            if "\ufffd" in token or token.startswith("token_id:"):  # its bytes are lost
                self.names.spellings = None
        if (number := self._by_bytes.setdefault(spelling, len(self._words))) == len(self._words):
            self._words.append(token)
            self._spellings.append(None if _SPECIAL.fullmatch(token) else spelling)
        if token and "\ufffd" not in token:  # a part of a character looks like any other
            self._by_text[token] = number
        return number
