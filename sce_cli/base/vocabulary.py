"""The names of the classes, and for a language model the bytes of its tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Byte-level BPE spells a printable byte as itself, and the others as the letters from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + place): byte for place, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}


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
