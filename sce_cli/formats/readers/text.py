"""Text, to the reader that it is for."""

import re

import numpy as np

from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.words import quoted
from sce_cli.formats import readers
from sce_cli.formats.readers import cells
from sce_cli.formats.readers.contents import Contents, Hints, single

_OPENING_BYTES = 2**16
_opening_comments = re.compile(r"(?:\s*+(?:#|//)[^\n]*+)*+\s*+").match
_starts_json = re.compile(r"\{|\[\s*(?:[\[\s]*+(?:\{|null))").match
_fractions = re.compile(r"(?<![\w./])(\d+(?:\.\d+)?)/(\d+(?:\.\d+)?)(?![\w./])").sub
_starts_with_number = re.compile(rf"\s*{cells.NUMBER}(?:[\s,;%]|\Z)").match


def read(file: File, hints: Hints) -> Contents:
    """Read text: a table a piece at a time, and all other text whole."""
    from sce_cli.formats.readers import table, weka
    from sce_cli.language import responses

    size = file.size() or 0
    opening = cells.tidied(file.read(0, min(size, _OPENING_BYTES)).decode(errors="ignore"))
    responses.refuse_server_sent_events(opening, file.name)
    if opening.lstrip().startswith("{") and (found := responses.read_lines(file, hints)):
        return found
    if size > limits.TEXT_BYTES:
        raise limits.too_much_text(file.name, limits.TEXT_BYTES)
    if weka.find_header(opening):
        return weka.read(cells.decoded(file.read(0, size), file.name), file.name)
    if _is_table(opening):
        return table.read(file.read, size, file.name, hints)
    return _read_other(cells.decoded(file.read(0, size), file.name), file.name, hints)


def read_file(path: str, most_bytes: int) -> str:
    file = readers.seekable(*readers.open_path(path), most_bytes)
    return cells.decoded(file.read(0, file.size() or 0), file.name)


def read_typed(argument: str, source: str, hints: Hints) -> Contents | None:
    """None if the argument does not look like values."""
    text, hints = (
        cells.tidied(argument),
        Hints(header=False, are_tokens=hints.are_tokens, tokens=hints.tokens),
    )
    if all(map(cells.is_plain_number, words := text.split(","))):  # which needs no other reader
        return single(np.array(words, float))
    from sce_cli.formats.readers import table

    text = _fractions(_as_decimal, text)
    if not _is_table(text):
        return _read_other(text, source, hints)
    if not _starts_with_number(text):
        return None
    if ";" in text and "," in text:
        raise InputError(
            f"{quoted(argument)} may be decimal commas or several rows. Type points and commas, "
            "with each row in brackets: '[[1.5,2],[3,4]]'."
        )
    return table.read_string(text, source, hints)


def _as_decimal(fraction: re.Match[str]) -> str:
    if not float(fraction[2]):
        raise InputError(f"The typed fraction {fraction[0]} divides by zero.")
    return repr(float(fraction[1]) / float(fraction[2]))


def _without_comments(text: str) -> str:
    """Return the text with its comments blanked, so that lines keep their numbers."""
    comments = _opening_comments(text)
    start = comments.end() if comments else 0
    return "\n" * text.count("\n", 0, start) + text[start:] if start else text


def _is_table(opening: str) -> bool:
    from sce_cli.formats.readers import pasted, printed

    body = _without_comments(opening).lstrip()
    return not (_starts_json(body) or printed.recognises(body) or pasted.recognises(body))


def _read_other(text: str, source: str, hints: Hints) -> Contents:
    from sce_cli.formats.readers import json_text, pasted, printed

    body = _without_comments(text)
    opening = body[:_OPENING_BYTES].lstrip()
    if printed.recognises(opening):
        return printed.read(body, source, hints)
    try:
        # Most bracketed text is JSON, which parses fastest.
        return json_text.read(body, source, hints)
    except json_text.NotJson:
        if not pasted.recognises(opening):
            raise
    return pasted.read(body, source)
