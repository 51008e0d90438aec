"""Characters and single values in text."""

import re
from collections.abc import Collection

from sce_cli.base.errors import InputError
from sce_cli.base.words import quoted

NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?ai:inf(?:inity)?|nan)\b)"
TRUTH = {"true": 1, "false": 0}
_GARBLED = r"[-+(\[$€£'\s]*(?:[\d.,;\s_]*\d[\d.,\s]*[-%)\]$€£]*|\d*\.\d+[a-zA-Z])"
ELLIPSES = ("...", "…", "..")
_PLAIN = {"\r\n": "\n", "\r": "\n", "\u00a0": " ", "\u202f": " ", "\u2212": "-", "\ufeff": ""}

is_plain_number = re.compile(NUMBER).fullmatch
is_a_percentage = re.compile(r" *[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+) ?% *").fullmatch
_whole = re.compile(r"[-+]?\d+").fullmatch


def tidied(text: str) -> str:
    """Return the text with plain line ends, spaces and minus signs, and without code fences."""
    for fancy, plain in _PLAIN.items():
        text = text.replace(fancy, plain)
    return re.sub(r"(?m)^```\w*[ \t]*$", "", text) if "```" in text else text


def decoded(data: bytes, source: str, first_line: int = 1) -> str:
    try:
        return tidied(data.decode())
    except UnicodeDecodeError as error:
        raise not_text(source, first_line + data.count(b"\n", 0, error.start)) from None


def not_text(source: str, line: int) -> InputError:
    return InputError(
        f"{source} is not UTF-8 text (see line {line}), nor a format that sce reads. If it is "
        "text, save it as UTF-8: in Excel, 'CSV UTF-8'."
    )


def is_number(cell: str) -> bool:
    """Return whether this is a number, with a decimal point or a decimal comma."""
    return bool(is_plain_number(cell.strip().replace(",", ".")))


def is_garbled_number(cell: str) -> bool:
    """Meant as a number, but not one: 1.5-, (2), 12%, 3.2f, 1 000."""
    return len(cell) < 100 and bool(re.fullmatch(_GARBLED, cell.strip()))


def is_whole(cell: str) -> bool:
    """Written without a point."""
    return bool(_whole(cell.strip()))


def is_fraction(cell: str) -> bool:
    return is_number(cell) and float(cell.replace(",", ".")) % 1 > 0


def is_value(cell: str) -> bool:
    return is_number(cell) or cell.strip().casefold() in TRUTH


def is_missing(cell: str) -> bool:
    word = cell.strip().casefold()
    return word in ("", "na", "n/a", "<na>", "null", "none", "-", "?") or word.startswith("#")


def shortened(source: str, row: str) -> InputError:
    return InputError(
        f"{source} was shortened with '...' on {row}, so values are missing. Save the array "
        "whole: np.save('logits.npy', x), for a tensor with x.detach().float().cpu().numpy()."
    )


def bad_cell(source: str, row: str, column: int, header: tuple[str, ...], cell: str) -> InputError:
    if cell.strip() in ELLIPSES:
        return shortened(source, row)
    name = f" ({quoted(header[column])})" if header and header[column] else ""
    found = quoted(cell.strip()) if cell.strip() else "an empty cell"
    advice = "Correct it or remove the row"
    if is_number(cell):
        advice = "With decimal commas, separate the columns with semicolons"
    elif not header:
        advice += "; if the first row holds names, add --header"
    return InputError(
        f"{source} has {found} at {row}, column {column + 1}{name}, where a number belongs. "
        f"{advice}."
    )


def spells_a_number_twice(words: Collection[str]) -> bool:
    """Return whether these distinct words are all numbers, and two of them are the same one."""
    return all(map(is_plain_number, words)) and len(set(map(float, words))) < len(words)
