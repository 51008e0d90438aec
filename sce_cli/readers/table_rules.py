"""All guessing about the rows of a table. docs/inputs.md states these rules."""

import re

from sce_cli.base.messages import InputError, counted, listed, note, quoted
from sce_cli.readers import cells, names
from sce_cli.readers.contents import Hints

Row = tuple[int, list[str]]  # a line number and its cells

OPENING_ROWS = 24  # titles and the header lie within these
_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_SEPARATORS = {"\t": r"(?<![,;])\t", ";": ";", ",": ","}


def separator(middle_line: str, last_line: str) -> str:
    """A tab, semicolon or comma if both lines have it outside quotes; else spaces."""
    bare = [re.sub(r'"[^"]*"', '""', line) for line in (middle_line, last_line)]
    for agree in (all, any):  # `any` lets a short last line be reported as such
        for mark, pattern in _SEPARATORS.items():
            if agree(re.search(pattern, line.rstrip() if mark == "\t" else line) for line in bare):
                return mark
    # A column of class names such as "golden retriever" is not cut at its spaces.
    has_values = any(cells.is_value(word.strip('"')) for word in last_line.split()[:50])
    return " " if has_values else _ONE_COLUMN


def header(
    opening: list[Row], comment: list[str], count: int, source: str, hints: Hints
) -> tuple[tuple[str, ...], int]:
    """The column names, if any, and the index of the first row of values."""
    start = _title_rows(opening)
    (line, first), body = opening[start], [row for _, row in opening[start + 1 :]]
    first = [cell.strip() for cell in first]
    has_header = _holds_names(first, body, count - start, f"line {line} of {source}", hints)
    if start and not has_header and (len(first) < 3 or _filled(opening[start - 1][1]) > 1):
        # More likely a header with a name missing than a title.
        raise ragged(f"line {line} of {source}", len(first), _filled(opening[start - 1][1]))
    if start:
        note(f"Skipping {counted(start, 'title line')} at the top of {source}.")
    if has_header:
        if len(first) == 1 and hints == Hints() and names.key(first[0]) not in names.LOGITS:
            note(f"Taking {quoted(first[0])} on line {line} of {source} as a header.")
        return tuple(map(_unescaped, first)), start + 1

    comment = [cell.strip() for cell in comment]  # np.savetxt writes its header as a comment
    names_columns = len(comment) == len(first) > 1 and not any(map(cells.is_number, comment))
    if names_columns and hints.header is not False and not start:
        note(f"Taking the comment above {source} as its header: {listed(comment)}.")
        return tuple(comment), 0
    if hints.header is None and _starts_with_row_numbers([first, *body]):
        raise InputError(
            f"The first column of {source} counts {listed(row[0] for row in [first, *body][:3])}, "
            "so it may be row numbers or values. Add a header that names it id, or give "
            "--no-header to take it as values."
        )
    return (), start


def text_columns(header: tuple[str, ...], first_row: list[str]) -> list[int]:
    """Columns kept as text: ids, and those that do not start with a number."""
    return [
        column
        for column in range(len(header) or len(first_row))
        if column >= len(first_row)
        or not cells.is_number(first_row[column])
        or (header and (names.is_id(header[column]) or names.is_index(header[column])))
    ]


def ragged(place: str, found: int, expected: int) -> InputError:
    return InputError(
        f"There are {counted(found, 'cell')} on {place}, but {expected:,} on the line before. "
        "Give every row one cell for each column; decimal commas need semicolons between them."
    )


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _title_rows(opening: list[Row]) -> int:
    """A title starts with a word, and is not as wide as the table."""
    last = opening[-1][1]
    for index, (_, row) in enumerate(opening[:-1]):
        wide_enough = _filled(row) + (not row[0].strip()) >= _filled(last)
        fits = wide_enough and (len(last) > 1 or len(row) == 1)
        numbers = sum(map(cells.is_number, row))
        if fits or cells.is_number(row[0]) or 2 * numbers > _filled(row):
            return index
    return len(opening) - 1 if any(map(cells.is_number, last)) else 0


def _holds_names(
    first: list[str], body: list[list[str]], rows: int, place: str, hints: Hints
) -> bool:
    filled = [cell for cell in first if cell]
    all_values = all(map(cells.is_value, filled))
    if (
        all_values
        and first[0]
        and hints.rows is not None
        and hints.rows in (rows, len(filled) * rows)
    ):
        return False  # the logits need every row of these labels
    if hints.header or (hints.header is False and (all_values or hints.rows != rows - 1)):
        return hints.header

    numbers = [cell for cell in first if cells.is_number(cell)]
    named = any(names.is_label(cell) or names.is_id(cell) for cell in first)
    if not numbers:
        if all_values or all(cells.is_missing(c) or cells.is_garbled_number(c) for c in first):
            return False
        if body and not any(map(cells.is_value, body[0])):  # a table of class names
            return not set(filled) & set(hints.class_names) and (named or hints.rows != rows)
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
            note(f"Taking {listed(numbers)} on {place} as values; --header says it is a header.")
    if is_header:
        note(f"Taking {listed(numbers)} on {place} as a header; --no-header says it holds values.")
    return is_header


def _starts_with_row_numbers(rows: list[list[str]]) -> bool:
    column = [row[0].strip() for row in rows]
    others = [cell for row in rows for cell in row[1:9] if cells.is_number(cell)]
    counts_up = any(column == [str(n + start) for n in range(len(rows))] for start in (0, 1))
    decimals = sum(not cells.is_whole(cell) for cell in others)
    return len(rows) >= 4 and counts_up and 2 * decimals > len(others)


def _unescaped(name: str) -> str:
    """Undo the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return name[1:] if re.match(r"'[-=+@]", name) else name
