"""Separated text to a table. What has to be guessed is guessed in `table_rules`."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.messages import InputError, progress
from sce_cli.readers import cells, table_rules
from sce_cli.readers.contents import Hints, Table
from sce_cli.readers.table_rules import Row

_BATCH_CELLS = 2**13
# A blank row, or a comment. A spreadsheet's #N/A or #DIV/0! is a cell.
_is_blank = re.compile(r"[\s,;]*+\Z").match
_is_comment = re.compile(r"\s*#(?!N/A|NV\b|[A-Z/0]{3,9}[!?]|#{2,}+\s*[,;])").match


def read(text: str, source: str, hints: Hints) -> Table:
    every_line = text.split("\n")
    kept = [n for n, line in enumerate(every_line) if not (_is_blank(line) or _is_comment(line))]
    if not kept:
        raise InputError(f"{source} is empty: it holds no values.")
    separator = table_rules.separator(every_line[kept[len(kept) // 2]], every_line[kept[-1]])

    def rows(indices: list[int]) -> Iterator[Row]:
        lines: Iterable[str] = map(every_line.__getitem__, indices)
        if separator == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        start = 0
        try:
            for row in reader:
                yield indices[start] + 1, row
                start = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{source} cannot be split into cells from line {indices[start] + 1}: {error}. "
                "Check its quotes and separators."
            ) from None

    body = rows(kept)
    opening = list(islice(body, table_rules.OPENING_ROWS))
    comment = every_line[kept[0] - 1].strip() if kept[0] else ""
    comment_cells = comment[1:].split(None if separator == " " else separator) if comment else []
    header, start = table_rules.header(opening, comment_cells, len(kept), source, hints)
    if start == len(opening):
        raise InputError(f"{source} has a header but no values under it.")
    return _convert(header, chain(opening[start:], body), len(kept), source, separator)


def from_records(
    header: tuple[str, ...], rows: Iterable[list[str]], lines: list[int], source: str
) -> Table:
    listed = list(rows)
    numbered = zip(lines or range(len(listed)), listed, strict=True)
    table = _convert(header, numbered, len(listed), source, ",", "line" if lines else "record")
    return Table(table.names, table.numbers, table.texts, lines)


def _convert(
    header: tuple[str, ...],
    rows: Iterator[Row],
    most_rows: int,
    source: str,
    separator: str,
    row_word: str = "line",
) -> Table:
    first = next(rows)
    width = len(header) or len(first[1])
    texts: dict[int, list[str]] = {c: [] for c in table_rules.text_columns(header, first[1])}
    numeric = [column for column in range(width) if column not in texts]
    batches, lines, marks = [], array("q"), set[str]()
    rows = chain([first], rows)
    while batch := list(islice(rows, max(1, _BATCH_CELLS // width))):
        for line, row in batch:
            if len(row) != width:
                _fit(row, width, f"{row_word} {line} of {source}", header)
        words = list(chain.from_iterable(row for _, row in batch))
        for column, kept in texts.items():
            kept.extend(map(str.strip, words[column::width]))
            words[column::width] = ["0"] * len(batch)
        try:
            numbers = _floats(words, marks, separator != ",").reshape(-1, width)
        except ValueError:
            raise _bad_cell(batch, numeric, header, source, separator, row_word) from None
        if len(marks) > 1:
            line = next((n for n, row in batch if any("," in row[c] for c in numeric)), batch[0][0])
            raise InputError(
                f"{source} mixes points and commas in its numbers (see line {line}). Save it with "
                "one decimal mark and no thousands separator."
            )
        batches.append(numbers)
        lines.extend(line for line, _ in batch)
        progress("Reading", len(lines), most_rows)
    progress("Reading", most_rows, most_rows)
    return Table(header, np.concatenate(batches), texts, lines)


def _fit(row: list[str], width: int, place: str, header: tuple[str, ...]) -> None:
    """A row may differ from the others only by empty cells at its end."""
    if len(row) > width and not "".join(row[width:]).strip():
        del row[width:]
    elif len(row) < width and header and not "".join(header[len(row) :]):
        row.extend([""] * (width - len(row)))
    else:
        raise table_rules.ragged(place, len(row), width)


def _floats(words: list[str], marks: set[str], comma_allowed: bool) -> NDArray[np.float64]:
    joined = "\0".join(words)
    if "_" in joined:  # float() would read 1_0 as 10
        raise ValueError
    if comma_allowed:
        marks.update(mark for mark in ".," if mark in joined)
        if "," in joined:
            words = [word.replace(",", ".") for word in words]
    return np.fromiter(map(float, words), np.float64, len(words))


def _bad_cell(
    batch: list[Row],
    numeric: list[int],
    header: tuple[str, ...],
    source: str,
    separator: str,
    row_word: str,
) -> InputError:
    for line, row in batch:
        for column in numeric:
            try:
                _floats([row[column]], set(), separator != ",")
            except ValueError:
                return cells.bad_cell(source, f"{row_word} {line}", column, header, row[column])
    raise AssertionError("a batch fails only if one of its cells does")
