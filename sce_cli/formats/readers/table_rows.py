"""Lines of separated text to rows of cells. Only a line that cannot be a row is skipped."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.formats.readers import cells

ONE_COLUMN = "\x1f"  # a separator that text does not hold
_SEPARATORS = {"\t": r"(?<![,;])\t", ";": ";", ",": ","}
_SAMPLED_LINES = 40

is_blank = re.compile(r"[\s,;]*+\Z").match
# A spreadsheet's #N/A or #DIV/0! is a cell, and so is the ### of a column that is too narrow.
has_hash = re.compile(r"\s*#(?!N/A|NV\b|[A-Z/0]{3,9}[!?]|#{2,}+\s*[,;])").match


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str  # its first line, as written


class CutInQuotes(InputError):
    """The text ends inside a quoted cell, which the next piece of the file may close."""


def find_separator(text: str) -> tuple[str, int]:
    """Return the separator that splits the header and the rows alike, and their width."""
    bare = re.sub(
        r'(?m)(?<![^,;\s])"(?:[^"]|"")*+"(?![^,;\s])', '""', re.sub(r"(?m)^[^\S\n]*# .*", "", text)
    )
    lines = [line[:100_000] for line in bare.split("\n", 10_000) if not is_blank(line)][
        :_SAMPLED_LINES
    ]
    lines = lines or [""]

    def likeness(mark: str) -> tuple[int, float, int]:
        counts = [
            len(re.findall(_SEPARATORS[mark], line.rstrip() if mark == "\t" else line))
            for line in lines
        ]
        if not counts[-1] and 2 * sum(map(bool, counts)) < len(counts):
            return 0, 0, 0
        usual, alike = Counter(filter(None, reversed(counts))).most_common(1)[0]
        last = lines[-1].split(mark)[:50]
        return alike, sum(map(cells.is_number, last)) / len(last), usual + 1

    scores = {mark: likeness(mark) for mark in _SEPARATORS}
    best = max(scores, key=lambda mark: scores[mark][:2])
    if scores[best][0]:
        return best, scores[best][2]
    # A column of class names such as "golden retriever" is not cut at its spaces.
    words = [line.split() for line in lines if not re.match(r"\[\d+ rows x", line)] or [[]]
    if any(cells.is_value(word.strip('"')) for word in words[-1][:50]):
        return " ", len(words[-1])
    return ONE_COLUMN, 1


class Splitter:
    """`hash_rows`: whether the first column may hold text such as #tag or ##ing."""

    def __init__(
        self, source: str, separator: str, width: int, class_names: tuple[str, ...], hash_rows: bool
    ) -> None:
        self.source, self.separator, self.width = source, separator, width
        self.class_names, self.hash_rows = class_names, hash_rows
        self.has_brackets = False  # near the top, as pasted output has
        self.rows_have_numbers = True  # beyond their first cell
        self.comment_above: dict[int, str] = {}  # the last comment, by the next line's number
        self.blank: list[int] = []  # skipped lines that hold only separators
        self.commented_out: list[int] = []  # skipped comments that a reader might take for rows
        self.misfits: list[Row] = []  # such as #5,1.5 in a table of three columns

    def rows(self, text: str, first_line: int) -> Iterator[Row]:
        lines = enumerate(text.split("\n"), first_line)
        for number, line in lines:
            if len(line) > limits.CLASSES and line.count(self.separator) >= limits.CLASSES:
                raise InputError(
                    f"Line {number} of {self.source} has over {limits.CLASSES:,} cells, the limit "
                    "for a row. Save the array as npy."
                )
            if is_blank(line):
                if line.strip(" ") and self.width > 1:
                    self.blank.append(number)
            elif has_hash(line) and not self._could_be_a_row(line, number):
                self.comment_above = {number + 1: line.strip()[1:]}
            elif '"' in line:
                yield Row(number, self._with_quotes(number, line, lines), line)
            elif not re.fullmatch(r"\[\d+ rows x \d+ columns\]", line):  # under a printed table
                yield Row(number, self.plain_cells(line), line)

    def plain_cells(self, line: str) -> list[str]:
        return line.split(None if self.separator == " " else self.separator)

    def _could_be_a_row(self, line: str, number: int) -> bool:
        found = self.plain_cells(re.sub(r'"[^"]*"', "x", line))
        if self.width == 1:
            return line.strip() in self.class_names
        has_numbers = any(map(cells.is_number, found[1:100]))
        opens_a_cell = '"' in found[-1] and line.lstrip()[1] != " "
        fits = len(found) == self.width and (has_numbers or not self.rows_have_numbers)
        if self.hash_rows and (fits or opens_a_cell):
            return True
        if has_numbers and not fits and not line.lstrip()[1].isspace():
            self.misfits.append(Row(number, found, line))
        if has_numbers and len(found) >= self.width:
            self.commented_out.append(number)
        return False

    def _with_quotes(self, number: int, line: str, rest: Iterator[tuple[int, str]]) -> list[str]:
        """Return the cells of a row with quotes, which may go on over further lines."""
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for each in chain([line], (text for _, text in rest)):
                taken.append(each)
                yield (each.replace("\t", " ").strip() if self.separator == " " else each) + "\n"

        try:
            found = next(
                csv.reader(feed(), delimiter=self.separator, skipinitialspace=True, strict=True)
            )
        except csv.Error as error:
            raise (CutInQuotes if "end of data" in str(error) else InputError)(
                f"{self.source} cannot be split into cells from line {number}: {error}. "
                "Check its quotes and separators."
            ) from None
        if len(taken) > 1 and (numbers := sum(map(cells.is_number, found))):
            alone = (self.plain_cells(each) for each in taken)
            if (
                sum(len(c) == self.width and sum(map(cells.is_number, c)) >= numbers for c in alone)
                > 1
            ):
                raise InputError(
                    f"A quote on line {number} of {self.source} opens a cell that swallows the "
                    'rows below it. Save the table with quoting, which writes a lone quote as """".'
                )
        return found
