"""Separated text to a table, a piece at a time.

`table_rows` and `table_header` hold the rules. A piece that needs none of them goes to a library,
and any piece that the library refuses comes back here, so a file's size never changes its reading.
"""

import re
from array import array
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from sce_cli.base import limits, names, sizes
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, progress, silenced, stop
from sce_cli.base.words import listed
from sce_cli.formats.readers import cells, table_header, table_rows
from sce_cli.formats.readers.contents import Hints, Table
from sce_cli.formats.readers.table_pieces import Piece, parse_plain
from sce_cli.formats.readers.table_rows import CutInQuotes, Row, Splitter

Read = Callable[[int, int], bytes]  # from an offset, so many bytes

_OPENING_BYTES = 2**16
_EXACT_DIGITS = 15  # of a whole number in float64
_BETWEEN = "\0"  # a column's words are kept joined: as objects they take ten times the room


def read_string(text: str, source: str, hints: Hints, separator: str | None = None) -> Table:
    data = text.encode(errors="replace")
    return read(
        lambda offset, count: data[offset : offset + count], len(data), source, hints, separator
    )


def read(
    read_bytes: Read, size: int, source: str, hints: Hints, separator: str | None = None
) -> Table:
    attempt = partial(_Reading, read_bytes, size, source, hints, separator)
    reading = attempt(hash_rows=True)
    if reading.hash_rows_are_comments():
        reading = attempt(hash_rows=False)
    else:
        reading.doubt_hash_rows()
    if reading.late_texts:  # their earlier cells were not kept as words
        with silenced():
            reading = attempt(hash_rows=reading.splitter.hash_rows, texts=set(reading.words))
    return reading.table()


class _Reading:
    """One pass over the text."""

    def __init__(
        self,
        read_bytes: Read,
        size: int,
        source: str,
        hints: Hints,
        separator: str | None,
        *,
        hash_rows: bool,
        texts: set[int] | None = None,
    ) -> None:
        """Read all the text. The columns in `texts` are kept as words from the start."""
        self.source, self.line, self.lines, self.marks = source, 1, array("q"), set[str]()
        self.late_texts, self.hash_lines = False, set[int]()
        most_rows = 1 + sum(map(_line_ends, _pieces(read_bytes, size)))
        self._pieces = _pieces(read_bytes, size)
        opening, end = self._opening(hints, separator, hash_rows)
        self._top_line = opening[0].line
        count = cache(lambda: len(opening) + self._count_rows(read_bytes(end, size - end)))
        self.header, body = table_header.split(opening, self.splitter, count, hints)
        self.width = self.splitter.width = len(self.header) or len(body[0].cells)
        self.splitter.rows_have_numbers = any(map(cells.is_number, body[0].cells[1:100]))
        height = min(most_rows, size // self.width + 1)
        limits.check_cells(height * self.width, source)
        self.numbers = np.zeros((height, self.width), order="F")
        known = {
            c for c, name in enumerate(self.header) if _is_an_id(name, body[0].cells[c : c + 1])
        }
        wanted = set(hints.keep_as_text)
        self._groups = {
            c for c, n in enumerate(self.header) if {"*", names.key(n)} & wanted
        } - known
        known |= self._groups
        self.words: dict[int, list[str]] = {column: [] for column in known | (texts or set())}
        self._add_rows(body)
        for piece in self._pieces:
            self._add_piece(piece, size)
            progress("Reading", len(self.lines), most_rows)
        progress("Reading", 1, 1)

    def _opening(
        self, hints: Hints, separator: str | None, hash_rows: bool
    ) -> tuple[list[Row], int]:
        """Enough rows to find the header in, and the offset at which they end."""
        data = b""
        for piece in self._pieces:
            text = cells.decoded(data := data + piece, self.source)
            found, width = table_rows.find_separator(text)
            self.splitter = Splitter(
                self.source, separator or found, width, hints.class_names, hash_rows
            )
            self.splitter.rows_have_numbers = table_header.has_numbers(text, self.splitter)
            try:
                rows, error = table_header.without_opening_comments(self.splitter, text), None
            except CutInQuotes as cut:
                rows, error = [], cut
            if len(rows) >= table_header.OPENING_ROWS:
                break
        if not data or not rows:
            raise (data and error) or InputError(f"{self.source} is empty: it holds no values.")
        self.line += _line_ends(data)
        return rows, len(data)

    def _count_rows(self, rest: bytes) -> int:
        text = cells.decoded(rest, self.source, self.line).rstrip()
        if not re.search(r'["#\[]|\n[ \t,;]*\n', f"\n{text}\n"):  # then every line is a row
            return text.count("\n") + 1
        return sum(1 for _ in copy(self.splitter).rows(text, self.line))

    def _add_piece(self, piece: bytes, size: int) -> None:
        count = _line_ends(piece)
        separator, plain = self.splitter.separator, None
        if not _has_a_hash_line(piece):  # the libraries would take any such line for a row
            plain = parse_plain(piece, count, separator, self.width, self.words, self.marks, size)
        if plain:
            self._add(plain, np.arange(self.line, self.line + count))
        else:
            while True:
                try:
                    text = cells.decoded(piece, self.source, self.line)
                    self._add_rows(list(self.splitter.rows(text, self.line)))
                    break
                except CutInQuotes:
                    if not (more := next(self._pieces, b"")):
                        raise
                    piece += more
        self.line += _line_ends(piece) if not plain else count

    def _add_rows(self, rows: list[Row]) -> None:
        """Add rows that were split in Python. A column with a word in it becomes text."""
        width, is_first = self.width, not self.lines
        for row in rows:
            if len(row.cells) != width:
                self._fit(row)
        self.hash_lines.update(row.line for row in rows if table_rows.has_hash(row.text))
        flat, texts = list(chain.from_iterable(row.cells for row in rows)), {}

        def take_as_text(column: int) -> None:
            texts[column] = [word.strip() for word in flat[column::width]]
            flat[column::width] = ["0"] * len(rows)

        for column in self.words:
            take_as_text(column)
        if (numbers := self._floats(flat)) is None:
            for column in range(width):
                if all(map(cells.is_a_percentage, flat[column::width])):
                    flat[column::width] = [f"{word.strip(' %')}e-2" for word in flat[column::width]]
                if self._floats(flat[column::width]) is None:
                    take_as_text(column)
                    self.words[column], self.late_texts = [], self.late_texts or not is_first
            numbers = self._floats(flat)
        assert numbers is not None
        if self.splitter.separator != ",":
            self._check_marks(flat, rows)
        self._add(Piece(numbers.reshape(-1, width).T, texts), np.array([row.line for row in rows]))

    def _add(self, piece: Piece, lines: NDArray[np.int64]) -> None:
        if not len(lines):
            return
        rows = self.numbers[len(self.lines) : len(self.lines) + len(lines)]
        if isinstance(piece.numbers, dict):
            for column, values in piece.numbers.items():
                rows[:, column] = values
        else:
            rows[:] = piece.numbers.T
        for column, words in piece.words.items():
            if (joined := _BETWEEN.join(words)).count(_BETWEEN) >= len(words):
                raise cells.not_text(
                    self.source, int(lines[[_BETWEEN in w for w in words].index(True)])
                )
            self.words[column].append(joined)
        self.lines.frombytes(lines.astype(np.int64).tobytes())

    def _fit(self, row: Row) -> None:
        """Bring a row to the table's width. It may differ only by empty cells at its end."""
        found, header = row.cells, self.header
        if len(found) > self.width and not "".join(found[self.width :]).strip():
            del found[self.width :]
        elif len(found) < self.width and header and not "".join(header[len(found) :]):
            found.extend([""] * (self.width - len(found)))
        else:
            raise table_header.ragged(row, self.splitter, len(found), self.width)

    def _floats(self, words: list[str]) -> NDArray[np.float64] | None:
        joined = _BETWEEN.join(words)
        if "_" in joined:  # float() would read 1_0 as 10
            return None
        if self.splitter.separator != "," and "," in joined:
            words = [word.replace(",", ".") for word in words]
        try:
            return np.fromiter(map(float, words), np.float64, len(words))
        except ValueError:
            return None

    def _check_marks(self, flat: list[str], rows: list[Row]) -> None:
        joined, earlier = "".join(flat), set(self.marks)
        self.marks.update(mark for mark in ".," if mark in joined)
        if len(self.marks) > 1:
            firsts = [
                next(i for i, word in enumerate(flat) if mark in word)
                for mark in self.marks - earlier
            ]
            raise InputError(
                f"{self.source} mixes points and commas in its numbers (see line "
                f"{rows[max(firsts) // self.width].line}). Save it with one decimal mark and no "
                "thousands separator."
            )

    def _words_of(self, column: int) -> list[str]:
        return _BETWEEN.join(self.words[column]).split(_BETWEEN)

    def hash_rows_are_comments(self) -> bool:
        """Return whether the rows that start with # were commented out.

        They were if the rest of the first column is numbers, or if each starts with # and a space
        in a column that has no other spaces.
        """
        if not 0 < len(self.hash_lines) < len(self.lines) or self.width == 1:
            return False
        hashed, others = self._first_cells()
        if all(word.startswith("# ") for word in hashed) and not any(" " in w for w in others):
            return True
        name = self.header[0] if self.header else "x"
        is_text = names.names_rows(name) or names.is_text(name)
        return not is_text and all(map(cells.is_number, others))

    def doubt_hash_rows(self) -> None:
        """Stop at a line that starts with #, and could be a row as well as a comment."""
        for row in self.splitter.misfits:
            if row.line > self._top_line or self.hash_lines:
                raise table_header.ragged(row, self.splitter, len(row.cells), self.width)
        hashed = self._first_cells()[0] if self.hash_lines and self.width > 1 else []
        if hashed and all(word.startswith("# ") for word in hashed):
            stop(
                "doubtful-row",
                f"Line {listed(sorted(self.hash_lines), 5)} of {self.source} starts with #, and is "
                "scored as a row. If it is a comment, remove it; if not, put its text in quotes.",
            )

    def _first_cells(self) -> tuple[list[str], list[str]]:
        """Return the first cell of the rows that start with #, and of the others."""
        rows = list(zip(self._words_of(0), self.lines, strict=True))
        hashed = [word for word, line in rows if line in self.hash_lines]
        return hashed, [word for word, _ in rows if not word.startswith("#")]

    def _groups_as_numbers(self) -> None:
        """Turn the columns of groups back into numbers, unless that would merge two groups."""
        for column in self._groups:
            words = self._words_of(column)
            if not cells.spells_a_number_twice(set(words)) and (
                (numbers := self._floats(words)) is not None
            ):
                self.numbers[: len(words), column] = numbers
                del self.words[column]

    def table(self) -> Table:
        self._groups_as_numbers()
        inner = [line for line in self.splitter.blank if self.lines[0] < line < self.lines[-1]]
        inner += self.splitter.commented_out
        if inner:
            note(
                "lines-skipped",
                f"Skipping line {listed(sorted(set(inner)), 5)} of {self.source}: only separators, "
                "or a comment.",
            )
        texts = {column: partial(self._words_of, column) for column in self.words}
        return Table(self.header, self.numbers[: len(self.lines)], dict(texts), self.lines)


def _is_an_id(name: str, first_cell: list[str]) -> bool:
    """Return whether a column is kept as text, with all its digits. A class may be called "id"."""
    cell = "".join(first_cell).strip()
    if cells.is_number(cell) and not cells.is_whole(cell):
        return False
    return names.names_rows(name) or (cell.isdigit() and len(cell) > _EXACT_DIGITS)


def _has_a_hash_line(data: bytes) -> bool:
    return b"#" in data and bool(re.search(rb"[\r\n][ \t]*#", b"\n" + data))


def _line_ends(data: bytes) -> int:
    count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
    return count + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else count


def _pieces(read_bytes: Read, size: int) -> Iterator[bytes]:
    """Whole lines. The first piece is small, since it goes through Python."""
    start, step = 0, _OPENING_BYTES
    while start < size:
        data = read_bytes(start, min(step, size - start))
        end = (
            size - start
            if start + step >= size
            else 1 + max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1))
        )
        if end:
            yield data[:end]
        start, step = start + end, sizes.current().text_bytes if end else 4 * step
