"""Bytes to text, and text to the reader that it is for."""

import re
from typing import IO

from sce_cli.arrays.files import read_available
from sce_cli.base.messages import InputError, quoted
from sce_cli.readers import cells, json_text, pasted, table
from sce_cli.readers.contents import Arrays, Hints, Table

_opening_comments = re.compile(r"(?:\s*+(?:#|//)[^\n]*+)*+\s*+").match
_starts_json = re.compile(r"\{|\[\s*(?:[\[\s]*+(?:\{|null))").match
_starts_with_number = re.compile(rf"\s*{cells.NUMBER}(?:[\s,;]|\Z)").match


def decode(handle: IO[bytes], source: str, size: int | None, most: int, head: bytes = b"") -> str:
    """UTF-8, with plain line ends, spaces and minus signs."""
    data = bytearray(head)
    while max(size or 0, len(data)) <= most and (more := read_available(handle, most)):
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
    return cells.tidied(text)


def not_text(source: str, line: int) -> InputError:
    return InputError(
        f"{source} is not UTF-8 text (see line {line}), nor npy, npz, safetensors, PNG or a "
        "PyTorch file. If it is text, save it as UTF-8: in Excel, 'CSV UTF-8'."
    )


def read_typed(argument: str, source: str) -> Arrays | Table | None:
    text = cells.tidied(argument)
    if not (_starts_with_number(text) or pasted.recognises(text) or _starts_json(text)):
        return None
    if ";" in argument and "," in argument:
        raise InputError(
            f"{quoted(argument)} may be decimal commas or several rows. Type points and commas, "
            "with each row in brackets: '[[1.5,2],[3,4]]'."
        )
    return read(text, source, Hints(header=False))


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
