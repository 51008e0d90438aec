"""Where a table's values begin: under its comments, its title and its header."""

import re
from collections.abc import Callable

from sce_cli.base import names
from sce_cli.base.errors import InputError, NoRows
from sce_cli.base.notices import note
from sce_cli.base.words import counted, listed, quoted
from sce_cli.formats.readers import cells
from sce_cli.formats.readers.contents import Hints
from sce_cli.formats.readers.table_rows import Row, Splitter, has_hash, is_blank
from sce_cli.formats.readers.top_row import TopRow, holds_names

OPENING_ROWS = 24  # titles and the header lie within these
_JUDGED_CELLS = 2000  # of a row that may hold millions


def has_numbers(text: str, splitter: Splitter) -> bool:
    """Return whether the last of these lines holds a number beyond its first cell."""
    lines = (line for line in reversed(text.split("\n")) if not is_blank(line) and line[:2] != "# ")
    return any(map(cells.is_number, splitter.plain_cells(next(lines, "")[:10_000])[1:]))


def without_opening_comments(splitter: Splitter, text: str) -> list[Row]:
    """Return the rows of the text. Above a header, a line that starts with # is never one."""
    splitter.has_brackets = bool(re.search(r"[\[{]|\w\(", text[:1000]))
    rows, above = list[Row](), dict[int, str]()
    for row in splitter.rows(text, 1):
        above = above if rows else splitter.comment_above
        rows.append(row)
    splitter.comment_above = above
    first = next((index for index, row in enumerate(rows) if not has_hash(row.text)), 0)
    is_header = first and splitter.width > 1 and not any(map(cells.is_value, rows[first].cells))
    return rows[first:] if is_header and splitter.rows_have_numbers else rows


def split(
    rows: list[Row], splitter: Splitter, count: Callable[[], int], hints: Hints
) -> tuple[tuple[str, ...], list[Row]]:
    """Return the column names, if there are any, and the rows of values.

    `count` gives the number of all rows. It reads the whole file, so it is asked last.
    """
    source = splitter.source
    if _lacks_the_index_name(rows[:OPENING_ROWS], splitter):
        rows[0].cells.insert(0, "")
    opening = [row._replace(cells=row.cells[:_JUDGED_CELLS]) for row in rows[:OPENING_ROWS]]
    start = _title_rows([row.cells for row in opening])
    top = TopRow(opening[start], opening[start + 1 :], source, lambda: count() - start, hints)
    has_header = holds_names(top)
    if start:
        title_width = _filled(opening[start - 1].cells)
        if not has_header and (len(top.cells) < 3 or title_width > 1):
            # More likely a header with a name missing than a title.
            raise ragged(top.row, splitter, len(top.cells), title_width)
        note("title", f"Skipping {counted(start, 'title line')} at the top of {source}.")
    if has_header:
        _check_header(top)
        return tuple(_unescaped(cell.strip()) for cell in rows[start].cells), rows[start + 1 :]
    if not start and hints.header is not False and (header := _comment_header(rows[0], splitter)):
        return header, rows
    if hints.header is None:
        _refuse_row_numbers([top.cells, *(row.cells for row in top.below)], source)
    return (), rows[start:]


def _check_header(top: TopRow) -> None:
    """Refuse a header without values, and note a lone word, which may be a damaged value."""
    word = top.cells[0]
    if (
        len(top.cells) == 1
        and top.hints._replace(tokens=None, are_tokens=False, sheet=None) == Hints()
        and names.key(word) not in names.SCORES
    ):
        note("header", f"Taking {quoted(word)} on {top.place} as a header.")
    if not top.below:
        raise NoRows(f"{top.source} has a header but no values under it.")


def _comment_header(first: Row, splitter: Splitter) -> tuple[str, ...]:
    """Return the names in the comment above the first row, where np.savetxt writes its header."""
    comment = splitter.comment_above.get(first.line, "")
    words = tuple(cell.strip() for cell in splitter.plain_cells(comment))
    if len(words) < 2 or len(words) != len(first.cells) or any(map(cells.is_number, words)):
        return ()
    note("header", f"Taking the comment above {splitter.source} as its header: {listed(words)}.")
    return words


def ragged(row: Row, splitter: Splitter, found: int, expected: int) -> InputError:
    if any(cell.strip() in cells.ELLIPSES for cell in row.cells[:_JUDGED_CELLS]):
        return cells.shortened(splitter.source, f"line {row.line}")
    advice = "Give every row one cell for each column; decimal commas need semicolons between them."
    if splitter.separator == " " or splitter.has_brackets:
        advice = (
            "Give every row one cell for each column. If this is pasted output, paste the array "
            "alone with each row on one line, or save it to a file."
        )
    return InputError(
        f"There are {counted(found, 'cell')} on line {row.line} of {splitter.source}, but "
        f"{expected:,} on the line before. {advice}"
    )


def _lacks_the_index_name(rows: list[Row], splitter: Splitter) -> bool:
    """Return whether the header has no cell for the rows' names.

    pandas and R print no name above the rows' names, and indent or quote the header instead.
    """
    header, body = rows[0], [row.cells for row in rows[1:]]
    if splitter.separator == "," or header.text[0] not in ' "' or not body:
        return False
    is_short = all(len(row) == len(header.cells) + 1 for row in body)
    return is_short and not any(
        cells.is_fraction(c) for c in (*header.cells, *(row[0] for row in body))
    )


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _title_rows(opening: list[list[str]]) -> int:
    """Count the rows of a title above the table.

    A title starts with a word, and is not as wide as the table.
    """
    last = opening[-1]
    for index, row in enumerate(opening[:-1]):
        wide_enough = _filled(row) + (not row[0].strip()) >= _filled(last)
        fits = wide_enough and (len(last) > 1 or len(row) == 1)
        numbers = sum(map(cells.is_number, row))
        if fits or cells.is_number(row[0]) or 2 * numbers > _filled(row):
            return index
    return len(opening) - 1 if any(map(cells.is_number, last)) else 0


def _refuse_row_numbers(rows: list[list[str]], source: str) -> None:
    """Stop at a nameless first column that counts up beside fractions."""
    column = [row[0].strip() for row in rows]
    others = [cell for row in rows for cell in row[1:9] if cells.is_number(cell)]
    counts_up = any(column == [str(n + start) for n in range(len(rows))] for start in (0, 1))
    decimals = sum(not cells.is_whole(cell) for cell in others)
    if len(rows) >= 3 and counts_up and 2 * decimals > len(others):
        raise InputError(
            f"The first column of {source} counts {listed(column[:3])}, so it may be row numbers "
            "or values. Add a header that names it id, or give --no-header to take it as values."
        )


def _unescaped(name: str) -> str:
    """Undo the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return name[1:] if re.match(r"'+\s*[-=+@]", name) else name
