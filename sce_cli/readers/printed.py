"""Matrices as R, Julia and MATLAB print them: a table, once their decorations are taken off."""

import re
from dataclasses import replace

from sce_cli.base.errors import InputError
from sce_cli.base.words import quoted
from sce_cli.readers import cells, table
from sce_cli.readers.contents import Hints, Table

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
    is_bare = bool(
        re.search(rf"(?m)^ *(?:{_JULIA}|\w+ =|{_R_COLUMNS}|{_R_VECTOR}.*)$", text[:5000])
    )
    lines, scale, has_values = text.split("\n"), 1.0, False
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
        if _is_decoration(line):
            lines[number] = ""
        elif line:
            lines[number], has_values = re.sub(rf"^\s*{_ROW_TAG}", "", lines[number]), True
    text = "\n".join(lines)
    if re.match(rf"\s*{_R_VECTOR}", text):
        text = " ".join(re.sub(rf"(?m)^ *{_R_VECTOR}", "", text).split())
    found = table.read_string(text, source, hints._replace(header=False) if is_bare else hints)
    return replace(found, numbers=found.numbers * scale)
