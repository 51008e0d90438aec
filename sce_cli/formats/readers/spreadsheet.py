"""xlsx, xls and ods, through python-calamine. A sheet follows the rules of separated text."""

import csv
import io
import re
import warnings
import zipfile
from typing import Any

from sce_cli.arrays.files import File
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.questions import Edit
from sce_cli.base.words import listed, quoted
from sce_cli.formats.readers import table
from sce_cli.formats.readers.contents import Hints, Table
from sce_cli.formats.readers.library import imported, reading

_without_value = re.compile(
    rb' t="e"|value-type="error"|(?<!"str">)<f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
).search


def read(file: File, hints: Hints) -> Table:
    """Read the sheet that --sheet names as a table, or else the visible one with numbers."""
    calamine = imported("python_calamine", "python-calamine", file.name)
    file.handle.seek(0)
    with reading(file.name, "spreadsheet"), warnings.catch_warnings():
        # Either default gives the same cells, and calamine before 0.12 lacks the argument.
        warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
        book = calamine.CalamineWorkbook.from_filelike(file.handle)
        visible = calamine.SheetVisibleEnum.Visible
        shown = [each.name for each in book.sheets_metadata if each.visible == visible]
        sheets = [book.get_sheet_by_name(name) for name in shown]
        filled = {
            sheet.name: (sheet.start[0], sheet.to_python()) for sheet in sheets if sheet.height
        }
    with_numbers = [
        name
        for name, (_, rows) in filled.items()
        if any(type(c) in (int, float) for r in rows for c in r)
    ]
    if not (choices := list(filled) if hints.sheet in filled else with_numbers or list(filled)):
        raise InputError(f"{file.name} is empty: it holds no values.")
    chosen = _chosen_sheet(choices, hints.sheet, file.name)
    if _has_cells_without_value(file):
        stop(
            "unread-cells",
            f"{file.name} has cells with an error such as #N/A, or formulas that were never "
            "calculated. They read as empty, so a row of nothing else is left out.",
        )
    empty_rows, rows = filled[chosen]
    text = io.StringIO()
    text.write("\n" * empty_rows)  # so that a line is the sheet's row
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(_without_blanks(rows))
    return table.read_string(text.getvalue(), file.name, hints, "\t")


def _chosen_sheet(choices: list[str], wanted: str | None, source: str) -> str:
    """Return the sheet to read. A workbook with one is read whichever --sheet names."""
    if wanted in choices or len(choices) == 1:
        return wanted if wanted in choices else choices[0]
    held = listed(map(quoted, choices))
    if wanted is not None:
        raise InputError(f"{source} has no sheet {quoted(wanted)}. It has numbers on {held}.")
    edits = [Edit(f"you mean the sheet {quoted(name)}", {"sheet": name}) for name in choices[1:]]
    stop("other-sheets", f"{source} has numbers on the sheets {held}, and only one is read.", edits)
    return choices[0]


def _without_blanks(rows: list[list[Any]]) -> list[list[str]]:
    """Return the cells as text. One stray space can stretch a sheet over millions of empty ones."""
    lines = [[] if row.count("") == len(row) else list(map(_cell, row)) for row in rows]
    lines = [line if "".join(line).strip() else [] for line in lines]
    filled = [line for line in lines if line]
    width = len(filled[0]) if filled else 0
    while width and not any(line[width - 1].strip() for line in filled):
        width -= 1
    return [line[:width] for line in lines]


def _has_cells_without_value(file: File) -> bool:
    """Return whether any cell holds an error or an uncalculated formula.

    calamine gives them as empty, so only the XML shows them.
    """
    if not zipfile.is_zipfile(file.handle):
        return False
    with reading(file.name, "spreadsheet"), zipfile.ZipFile(file.handle) as book:
        sheets = (
            n for n in book.namelist() if n.startswith(("xl/worksheets/sheet", "content.xml"))
        )
        return any(_without_value(book.read(name)) for name in sheets)


def _cell(value: Any) -> str:
    return (
        repr(value).removesuffix(".0")
        if isinstance(value, float)
        else " ".join(str(value).splitlines())
    )
