"""Values and users' text, as JSON and CSV spell them."""

import json
import math
import re
from dataclasses import is_dataclass
from typing import Any

from sce_cli.base.report import published
from sce_cli.formats.readers import cells

_looks_like_a_formula = re.compile(r"'*(?:\s*[-=+@]|[\t\r])").match
_needs_quotes = re.compile(r'[",;\t\r\n]|^[\s#]|\s$').search


def _strict(value: Any) -> Any:
    if is_dataclass(value):
        value = published(value)
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def strict_json(value: Any) -> str:
    """Non-finite numbers become the strings "nan", "inf" and "-inf"."""
    return json.dumps(_strict(value), allow_nan=False)


def csv_cell(text: str, *, quote: bool = False) -> str:
    """Return the text as a cell of a CSV file.

    An apostrophe keeps a spreadsheet from running a user's text as a formula.
    """
    if _looks_like_a_formula(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if quote or _needs_quotes(text) else text


def cell_of(name: str) -> str:
    """Return a name for CSV. One that is a number, such as -1, needs no apostrophe."""
    return name if cells.is_plain_number(name) and name[-1].isdigit() else csv_cell(name)
