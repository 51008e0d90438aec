"""The predictions that Weka prints, as plain text or CSV."""

import re

import numpy as np

from sce_cli.base.errors import InputError, NoRows
from sce_cli.formats.readers.contents import Table

find_header = re.compile(r"(?m)^ *inst#[ ,]+actual[ ,]+predicted[ ,]+error[ ,]+(\w+).*$").search
# A class is its number from 1 and its name; a star marks the predicted one's probability.
_row = re.compile(
    r" *\d+[ ,]+(?P<actual>\d+):(?P<name>.*?)[ ,]+(?P<predicted>\d+):(?P<its_name>.*?)[ ,]+"
    r"(?:\+[ ,]+)?(?P<values>\*?\d[\d.E-]*(?:,\*?\d[\d.E-]*)+)(?: +\(.*)? *"
).fullmatch


def read(text: str, source: str) -> Table:
    header = find_header(text)
    assert header is not None
    if header[1] != "distribution":
        raise InputError(
            f"{source} has only the top class's probability, which cannot give a loss. Run Weka "
            "with -distribution."
        )
    rows: list[re.Match[str]] = []
    lines = []
    for number, line in enumerate(
        text[header.end() :].split("\n"), text.count("\n", 0, header.end()) + 1
    ):
        if rows and (line.startswith("===") or not line.strip()):
            break  # the summary follows
        if row := _row(line):
            rows.append(row)
            lines.append(number)
        elif line.strip():
            raise InputError(f"Line {number} of {source} is no prediction of Weka's.")
    if not rows:
        raise NoRows(f"{source} has a header but no values under it.")
    try:
        chances = np.array([row["values"].replace("*", "").split(",") for row in rows], np.float64)
    except ValueError:
        raise InputError(f"The distributions in {source} are not all as many numbers.") from None
    names = {int(row["predicted"]): row["its_name"] for row in rows}
    names |= {int(row["actual"]): row["name"] for row in rows}
    titles = [f"{number}:{names.get(number, '')}" for number in range(1, chances.shape[1] + 1)]
    labels = [f"{row['actual']}:{row['name']}" for row in rows]
    numbers = np.c_[chances, np.zeros(len(rows))]
    return Table((*titles, "actual"), numbers, {len(titles): lambda: labels}, lines)
