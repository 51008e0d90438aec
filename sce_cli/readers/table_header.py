"""Where a table's values begin: under its comments, its title and its header."""

import re
from collections.abc import Callable

from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import counted, listed, quoted
from sce_cli.readers import cells, names
from sce_cli.readers.contents import Hints
from sce_cli.readers.table_rows import Row, Splitter, has_hash, is_blank

OPENING_ROWS = 24  # titles and the header lie within these
_JUDGED_CELLS = 2000  # of a row that may hold millions


def has_numbers(text: str, splitter: Splitter) -> bool:
    """Whether the last of these lines does, beyond its first cell."""
    lines = (line for line in reversed(text.split("\n")) if not is_blank(line) and line[:2] != "# ")
    return any(map(cells.is_number, splitter.plain_cells(next(lines, "")[:10_000])[1:]))


def without_opening_comments(splitter: Splitter, text: str) -> list[Row]:
    """The rows of the text. Above a header, a line that starts with # is never one."""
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
    """The column names, if any, and the rows of values.

    `count` gives the number of all rows. It reads the whole file, so it is asked last.
    """
    source = splitter.source
    if _lacks_the_index_name(rows[:OPENING_ROWS], splitter):
        rows[0].cells.insert(0, "")
    opening = [row._replace(cells=row.cells[:_JUDGED_CELLS]) for row in rows[:OPENING_ROWS]]
    start = _title_rows([row.cells for row in opening])
    top, body = opening[start], [row.cells for row in opening[start + 1 :]]
    first, place = [cell.strip() for cell in top.cells], f"line {top.line} of {source}"
    # Quotes around numbers, above rows without any, are how sce writes such a header.
    is_quoted = (
        top.text.startswith('"') and body and not any('"' in r.text for r in opening[start + 1 :])
    )
    has_header = (
        is_quoted and top.text.count('"') >= 2 * len(first) > 2 and hints.header is None
    ) or _holds_names(first, body, lambda: count() - start, place, hints)
    if start and not has_header and (len(first) < 3 or _filled(opening[start - 1].cells) > 1):
        # More likely a header with a name missing than a title.
        raise ragged(top, splitter, len(first), _filled(opening[start - 1].cells))
    if start:
        note("title", f"Skipping {counted(start, 'title line')} at the top of {source}.")
    if has_header:
        if len(first) == 1 and hints == Hints() and names.key(first[0]) not in names.SCORES:
            note("header", f"Taking {quoted(first[0])} on {place} as a header.")
        if not body:
            raise InputError(f"{source} has a header but no values under it.")
        return tuple(_unescaped(cell.strip()) for cell in rows[start].cells), rows[start + 1 :]

    comment = splitter.comment_above.get(top.line)  # np.savetxt writes its header as a comment
    words = [cell.strip() for cell in splitter.plain_cells(comment or "")]
    names_columns = len(words) == len(rows[start].cells) > 1 and not any(
        map(cells.is_number, words)
    )
    if names_columns and hints.header is not False and not start:
        note("header", f"Taking the comment above {source} as its header: {listed(words)}.")
        return tuple(words), rows
    if hints.header is None and _starts_with_row_numbers([first, *body]):
        raise InputError(
            f"The first column of {source} counts {listed(row[0] for row in [first, *body][:3])}, "
            "so it may be row numbers or values. Add a header that names it id, or give "
            "--no-header to take it as values."
        )
    return (), rows[start:]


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
    """pandas and R print no name above the rows' names, and indent or quote the header instead."""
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
    """A title starts with a word, and is not as wide as the table."""
    last = opening[-1]
    for index, row in enumerate(opening[:-1]):
        wide_enough = _filled(row) + (not row[0].strip()) >= _filled(last)
        fits = wide_enough and (len(last) > 1 or len(row) == 1)
        numbers = sum(map(cells.is_number, row))
        if fits or cells.is_number(row[0]) or 2 * numbers > _filled(row):
            return index
    return len(opening) - 1 if any(map(cells.is_number, last)) else 0


def _holds_names(
    first: list[str], body: list[list[str]], rows: Callable[[], int], place: str, hints: Hints
) -> bool:
    filled = [cell for cell in first if cell]
    all_values = all(map(cells.is_value, filled))
    if (
        all_values
        and first[0]
        and hints.rows is not None
        and hints.rows in (rows(), len(filled) * rows())
    ):
        return False  # the logits need every row of these labels
    if hints.header or (hints.header is False and (all_values or hints.rows != rows() - 1)):
        return hints.header

    numbers = [cell for cell in first if cells.is_number(cell)]
    named = any(names.is_label(cell) or names.is_id(cell) for cell in first)
    if not numbers:
        if all_values or all(cells.is_missing(c) or cells.is_garbled_number(c) for c in first):
            return False
        if body and not any(map(cells.is_value, body[0])):  # a table of class names
            return not set(filled) & set(hints.class_names) and (named or hints.rows != rows())
        return bool(body) or named
    if not body or not all(map(cells.is_whole, numbers)):
        return False

    # Numbers as names: pandas' 0,1,2 or a classifier's own labels.
    counts_up = numbers == [str(index) for index in range(len(numbers))]
    under = [cell for name, cell in zip(first, body[0], strict=False) if cells.is_number(name)]
    decimals = [not cells.is_whole(cell) for cell in under]
    if any(cell and (names.is_id(cell) or names.key(cell) in names.LABELS) for cell in first):
        return True
    if not first[0] and (counts_up or all(decimals)):
        return True
    if not counts_up:
        return False
    if len(numbers) == 1 or hints.logits_had_numeric_header:
        is_header = hints.logits_had_numeric_header and all_values
    elif any(decimals) and not all(decimals):
        raise InputError(
            f"The row {listed(numbers)} on {place} may be pandas' header or a row of values. "
            "Say which with --header or --no-header."
        )
    else:
        is_header = all(decimals)
        if not is_header and hints.rows is None:
            note(
                "header",
                f"Taking {listed(numbers)} on {place} as values; --header says it is a header.",
            )
    if is_header:
        note(
            "header",
            f"Taking {listed(numbers)} on {place} as a header; --no-header says it holds values.",
        )
    return is_header


def _starts_with_row_numbers(rows: list[list[str]]) -> bool:
    column = [row[0].strip() for row in rows]
    others = [cell for row in rows for cell in row[1:9] if cells.is_number(cell)]
    counts_up = any(column == [str(n + start) for n in range(len(rows))] for start in (0, 1))
    decimals = sum(not cells.is_whole(cell) for cell in others)
    return len(rows) >= 3 and counts_up and 2 * decimals > len(others)


def _unescaped(name: str) -> str:
    """Undo the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return name[1:] if re.match(r"'+\s*[-=+@]", name) else name
