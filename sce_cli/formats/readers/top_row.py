"""Whether a table's top row holds names or values. Each rule answers, or passes with None."""

from collections.abc import Callable

from sce_cli.base import names
from sce_cli.base.notices import note
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import listed
from sce_cli.formats.readers import cells
from sce_cli.formats.readers.contents import Hints
from sce_cli.formats.readers.table_rows import Row


class TopRow:
    """The first row under any title. `count` gives the number of rows from this one on."""

    def __init__(
        self, row: Row, below: list[Row], source: str, count: Callable[[], int], hints: Hints
    ) -> None:
        self.row, self.below, self.source, self.count, self.hints = row, below, source, count, hints
        self.place = f"line {row.line} of {source}"
        self.cells = [cell.strip() for cell in row.cells]
        self.filled = [cell for cell in self.cells if cell]
        self.numbers = [cell for cell in self.cells if cells.is_number(cell)]
        self.has_only_values = all(map(cells.is_value, self.filled))
        self.counts_up = self.numbers == [str(index) for index in range(len(self.numbers))]

    def decimals_below(self) -> list[bool]:
        """Return, for each number of this row, whether the cell under it has a decimal point."""
        pairs = zip(self.cells, self.below[0].cells, strict=False)
        return [not cells.is_whole(under) for cell, under in pairs if cells.is_number(cell)]


def holds_names(top: TopRow) -> bool:
    """Return the answer of the first rule that has one. Without any, the row holds values."""
    answers = (rule(top) for rule in _RULES)
    return next((answer for answer in answers if answer is not None), False)


def _alone_in_quotes(top: TopRow) -> bool | None:
    """Take a row for a header if it alone is in quotes.

    Quotes around each cell, above rows without any, are how sce writes a header of numbers.
    """
    text = top.row.text
    is_quoted = text.startswith('"') and text.count('"') >= 2 * len(top.cells) > 2
    is_alone = top.below and not any('"' in row.text for row in top.below)
    return True if is_quoted and is_alone and top.hints.header is None else None


def _needed_as_values(top: TopRow) -> bool | None:
    """Take the labels' first row for values, if the logits need every one of their rows."""
    if not top.has_only_values or not top.cells[0] or top.hints.rows is None:
        return None
    return False if top.hints.rows in (top.count(), len(top.filled) * top.count()) else None


def _as_the_option_says(top: TopRow) -> bool | None:
    """Follow --header, or --no-header unless labels have one row of words to spare."""
    header, rows = top.hints.header, top.hints.rows
    has_spare_words = header is False and not top.has_only_values and rows == top.count() - 1
    return None if has_spare_words else header


def _only_words(top: TopRow) -> bool | None:
    """Take words for names, unless they are damaged values or begin a column of class names."""
    if top.numbers:
        return None
    if top.has_only_values or all(
        cells.is_missing(cell) or cells.is_garbled_number(cell) for cell in top.cells
    ):
        return False
    has_usual_name = any(names.is_label(cell) or names.is_id(cell) for cell in top.cells)
    rows_with_values = sum(any(map(cells.is_value, row.cells)) for row in top.below)
    if 2 * rows_with_values < len(top.below):
        names_a_class = set(top.filled) & set(top.hints.class_names)
        return not names_a_class and (has_usual_name or top.hints.rows != top.count())
    is_a_lone_header = len(top.cells) > 1 and top.hints.rows is None
    return bool(top.below) or has_usual_name or is_a_lone_header


def _words_above_numbers(top: TopRow) -> bool | None:
    """Take a few digits for names too, among words of which several stand above fractions."""
    pairs = zip(top.cells, top.below[0].cells if top.below else (), strict=False)
    above_fractions = [cell for cell, under in pairs if cells.is_fraction(under)]
    words = [cell for cell in above_fractions if cell[:1].isalpha() and not cells.is_number(cell)]
    is_mostly_words = len(words) > 1 and 2 * len(top.numbers) < len(top.filled)
    return True if is_mostly_words and all(map(cells.is_whole, top.numbers)) else None


def _fractions_or_nothing_below(top: TopRow) -> bool | None:
    """Take fractions or a lone row for values: only whole numbers above rows can name classes."""
    return None if top.below and all(map(cells.is_whole, top.numbers)) else False


def _numbers_beside_a_name(top: TopRow) -> bool | None:
    """Whole numbers name classes beside `id` or `label`, or after the blank above an index."""
    if any(names.is_id(cell) or names.key(cell) in names.LABELS for cell in top.filled):
        return True
    return True if not top.cells[0] and (top.counts_up or all(top.decimals_below())) else None


def _pandas_numbers(top: TopRow) -> bool | None:
    """Take 0,1,2 for pandas' header above decimals, or in the labels of logits that had one."""
    if not top.counts_up:
        return None
    row, decimals = f"{listed(top.numbers)} on {top.place}", top.decimals_below()
    if len(top.numbers) == 1 or top.hints.logits_had_numeric_header:
        is_header = top.hints.logits_had_numeric_header and top.has_only_values
    elif not (is_header := all(decimals)) and (any(decimals) or top.hints.rows is None):
        raise Question(
            f"The row {row} may be pandas' header or a row of values.",
            [Edit("it holds values", {"header": False}), Edit("it is a header", {"header": True})],
        )
    if is_header:
        note("header", f"Taking {row} as a header; --no-header says it holds values.")
    return is_header


_RULES = (
    _alone_in_quotes,
    _needed_as_values,
    _as_the_option_says,
    _only_words,
    _words_above_numbers,
    _fractions_or_nothing_below,
    _numbers_beside_a_name,
    _pandas_numbers,
)
