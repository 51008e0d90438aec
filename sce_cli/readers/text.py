"""Bytes to text, and text to the reader that it is for."""

import re
from typing import IO

from sce_cli.messages import InputError, quoted
from sce_cli.readers import cells, json_text, pasted, table
from sce_cli.readers.contents import Arrays, Hints, Table

_PLAIN = {"\r\n": "\n", "\r": "\n", "\u00a0": " ", "\u202f": " ", "\u2212": "-", "\ufeff": ""}
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_opening_comments = re.compile(r"(?:\s*+(?:#|//)[^\n]*+)*+\s*+").match
_starts_json = re.compile(r"\{|\[\s*(?:[\[\s]*+(?:\{|null))").match
_starts_with_number = re.compile(rf"\s*{cells.NUMBER}(?:[\s,;]|\Z)").match


def decode(handle: IO[bytes], source: str, size: int | None, most: int, head: bytes = b"") -> str:
    """UTF-8, with plain line ends, spaces and minus signs."""
    data = bytearray(head)
    while max(size or 0, len(data)) <= most and (more := handle.read(2**24)):
        data += more
    if max(size or 0, len(data)) > most:
        raise InputError(
            f"{source} is over the limit of {most // 10**6:,} MB for this kind of text. "
            "Arrays of any size can be given as npy."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_text(source, data.count(b"\n", 0, error.start) + 1) from None
    return tidied(text)


def not_text(source: str, line: int) -> InputError:
    return InputError(
        f"{source} is not UTF-8 text (see line {line}), nor npy, npz, safetensors, PNG or a "
        "PyTorch file. If it is text, save it as UTF-8: in Excel, 'CSV UTF-8'."
    )


def tidied(text: str) -> str:
    for fancy, plain in _PLAIN.items():
        text = text.replace(fancy, plain)
    return _FENCE.sub("", text) if "```" in text else text


def looks_typed(argument: str) -> bool:
    text = tidied(argument)
    return bool(_starts_with_number(text) or pasted.recognises(text) or _starts_json(text))


def read_typed(argument: str, source: str) -> Arrays | Table:
    if ";" in argument and "," in argument:
        raise InputError(
            f"{quoted(argument)} may be decimal commas or several rows. Type points and commas, "
            "with each row in brackets: '[[1.5,2],[3,4]]'."
        )
    return read(tidied(argument), source, Hints(header=False))


def read(text: str, source: str, hints: Hints) -> Arrays | Table:
    comments = _opening_comments(text)
    start = comments.end() if comments else 0
    body = "\n" * text.count("\n", 0, start) + text[start:] if start else text
    if _starts_json(text, start):
        return json_text.read(body, source)
    if not pasted.recognises(body):
        return table.read(text, source, hints)
    try:
        return json_text.read(body, source)  # most bracketed text is JSON, which parses fastest
    except json_text.NotJson:
        return pasted.read(body, source)
