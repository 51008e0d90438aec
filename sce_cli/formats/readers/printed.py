"""Matrices as R, Julia and MATLAB print them: a table, once their decorations are taken off."""

import re
from dataclasses import replace

from sce_cli.base.errors import InputError
from sce_cli.base.words import quoted
from sce_cli.formats.readers import cells, table
from sce_cli.formats.readers.contents import Hints, Table

_PROMPT = r"(?:julia>|>>?|(?:In |Out)\[\d*\]:).*"
_JULIA = r"\d+(?:(?:×\d+)*|-element) [A-Za-z].*:"
_HEADING = rf"{_PROMPT}|{_JULIA}|\w+ ="
_SCALE = r"(\d\.\d+e[-+]\d{1,3}) \*"
_ROW_TAG = r"\[\d+,\]"
_R_COLUMNS = r"(?:\[,\d+\] *)+"
_R_VECTOR = r"\[\d+\] +(?=[-\d.I])"
_WRAPPED = r"Columns? \d+.*|\[:, :.*|\(:,:,.*|, , \d.*"

_is_decoration = re.compile(rf"{_HEADING}|{_SCALE}|{_R_COLUMNS}").fullmatch


def recognises(text: str) -> bool:
    lines = [line.strip() for line in text[:5000].split("\n") if line.strip()][:8]
    body = [line for line in lines if not _is_decoration(line)]
    if any(re.match(_ROW_TAG, line) for line in body[:2]) or (
        body and re.match(r"\[1\] +[-\d.I]", body[0])
    ):
        return True
    has_heading = bool(lines) and bool(_is_decoration(lines[0]))
    return (
        has_heading
        and bool(body)
        and (not re.search(r"[\[(]", body[0]) or bool(re.fullmatch(_WRAPPED, body[0])))
    )


def read(text: str, source: str, hints: Hints) -> Table:
    """Return a matrix that R, MATLAB or Julia printed as a table."""
    is_bare = bool(
        re.search(rf"(?m)^ *(?:{_JULIA}|\w+ =|{_R_COLUMNS}|{_R_VECTOR}.*)$", text[:5000])
    )
    if (
        re.search(rf"(?m)\A(?:\s*(?:{_HEADING})$)*\s*[^\s\[].*\n *\[1,\]", text[:5000])
        and not is_bare
    ):
        hints = hints._replace(header=True, rows=None)  # R's column names, above its tagged rows
    lines, scale, has_values = text.split("\n"), 1.0, False
    width = None  # that R's [,1] [,2] show
    for number, line in enumerate(map(str.strip, lines)):
        if re.search("[⋮…⋱]", line):
            raise cells.shortened(source, f"line {number + 1}")
        is_prompt = re.fullmatch(_PROMPT, line) and not "".join(lines[number + 1 :]).strip()
        if re.fullmatch(_WRAPPED, line) or (has_values and _is_decoration(line) and not is_prompt):
            raise InputError(
                f"{source} is pasted output in several parts (see {quoted(line)} on line "
                f"{number + 1}). Paste one matrix with each row on one line, or save it as CSV."
            )
        if factor := re.fullmatch(_SCALE, line):
            scale = float(factor[1])
        if re.fullmatch(_R_COLUMNS, line):
            width = line.count("[")
        if _is_decoration(line):
            lines[number] = ""
        elif line and width:  # without the row's tag or name
            lines[number], has_values = " ".join(line.split()[1:][-width:]), True
        elif line:
            lines[number], has_values = re.sub(rf"^\s*{_ROW_TAG}", "", lines[number]), True
    text = "\n".join(lines)
    if re.match(rf"\s*{_R_VECTOR}", text):
        text = _vector(text, source)
    found = table.read_string(text, source, hints._replace(header=False) if is_bare else hints)
    return replace(found, numbers=found.numbers * scale)


def _vector(text: str, source: str) -> str:
    """R starts each line of a vector with the place of its first value."""
    values: list[str] = []
    for word in text.split():
        if not re.fullmatch(r"\[\d+\]", word):
            values.append(word)
        elif word != f"[{len(values) + 1}]":
            raise InputError(
                f"{source} is pasted output in several parts: {word} follows {len(values):,} "
                "values. Paste one whole vector or matrix."
            )
    return " ".join(values)
