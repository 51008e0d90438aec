"""A page of tables and sentences. Numbers are never cut, and users' text stays text."""

import io
import math
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from sce_cli.base.words import UNBROKEN, printable, with_whole_commands
from sce_cli.problem.problem import Problem
from sce_cli.render.listener import allows_colour

Cell = str | Text

GAP = 2
_NAME_WIDTH = 18
_EIGHTHS = " ▏▎▍▌▋▊▉"


class Page:
    def __init__(self, digits: int, width: int, is_terminal: bool) -> None:
        self.digits, self.width = digits, width
        self._buffer = io.StringIO()
        coloured = is_terminal and allows_colour()
        self._console = Console(
            file=self._buffer,
            force_terminal=coloured,
            color_system="auto" if coloured else None,
            width=10_000,  # tables are fitted by their authors; rich would cut their numbers
            height=25,
            markup=False,
            highlight=False,
            emoji=False,
        )

    def text(self) -> str:
        lines = self._buffer.getvalue().replace(UNBROKEN, " ").splitlines()
        return "".join(line.rstrip() + "\n" for line in lines)

    def number(self, value: float) -> str:
        size = abs(value)
        if math.isfinite(value) and (0 < size < 10.0 ** -min(self.digits, 4) or size >= 1e9):
            return f"{value:.{self.digits}e}"
        return f"{value + 0.0:.{self.digits}f}"

    def say(self, *parts: Cell | tuple[str, str], style: str = "", indent: str = "") -> None:
        """Print a paragraph, wrapped at spaces. `indent` leads its first line."""
        text = Text.assemble(*parts, style=style)
        text.plain = with_whole_commands(text.plain)
        for line in text.wrap(self._console, self.width - len(indent), overflow="fold"):
            self._console.print(Text.assemble(indent, line))
            indent = " " * len(indent)

    def conclude(self, *parts: Cell | tuple[str, str], style: str = "") -> None:
        """Print the answer, which Markdown puts first and never folds away."""
        self.say(*parts, style=style)

    def line(self, text: Cell = "") -> None:
        """Print one line as it is."""
        self._console.print(text)

    def fits(self, header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> bool:
        return sum(column_widths(header, rows)) + GAP * (len(header) - 1) <= self.width

    def room_beside(self, header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> int:
        return self.width - sum(column_widths(header, rows)) - GAP * len(header)

    def table(
        self,
        header: Sequence[Cell],
        rows: Iterable[Sequence[Cell]],
        left: Sequence[int] = (0,),
        ruled_before: Sequence[int] = (),
    ) -> None:
        """Laid out here: rich's Table would take a tenth of a small run's time."""
        widths = column_widths(header, rows := list(rows))
        rule = Text("─" * (sum(widths) + GAP * (len(widths) - 1)), "dim")

        def joined(row: Sequence[Cell], style: str = "") -> Text:
            parts: list[Cell] = []
            for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
                padding = " " * (width - cell_len(str(cell)))
                parts += [" " * GAP, *((cell, padding) if index in left else (padding, cell))]
            return Text.assemble(*parts[1:], style=style)

        lines = [Text(), joined(header, "bold"), rule]
        for index, row in enumerate(rows):
            if index > 0 and index in ruled_before:
                lines.append(rule)
            lines.append(joined(row))
        self.line(Text("\n").join(lines))

    def column_groups(
        self, header: Sequence[Cell], rows: Sequence[Sequence[Cell]]
    ) -> list[list[int]]:
        """Return the columns of a wide table, in groups that fit. Each repeats the first column."""
        if self.fits(header, rows):
            return [list(range(len(header)))]
        first, *rest = column_widths(header, rows)
        count = max(1, (self.width - first) // (max(rest) + GAP))
        count = math.ceil(len(rest) / math.ceil(len(rest) / count))
        return [
            [0, *range(start, min(start + count, len(header)))]
            for start in range(1, len(header), count)
        ]

    def wide_table(
        self,
        header: Sequence[Cell],
        rows: Sequence[Sequence[Cell]],
        ruled_before: Sequence[int] = (),
    ) -> None:
        for columns in self.column_groups(header, rows):
            cut = [[row[column] for column in columns] for row in (header, *rows)]
            self.table(cut[0], cut[1:], ruled_before=ruled_before)

    def bar_table(
        self, header: Sequence[Cell], rows: Sequence[Sequence[Cell]], shares: Sequence[float]
    ) -> None:
        """Print a table with a bar beside each row, in the room that is left."""
        room = min(30, self.room_beside(header, rows))
        if room < 4:
            self.wide_table(header, rows)
            return
        bars = (Text(_bar(share, room).ljust(room), "cyan") for share in shares)
        self.table(
            [*header, ""],
            [[*row, bar] for row, bar in zip(rows, bars, strict=True)],
            (0, len(header)),
        )


def column_widths(header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> list[int]:
    return [
        max(cell_len(str(cell)) for cell in column) for column in zip(header, *rows, strict=True)
    ]


def _bar(share: float, room: int) -> str:
    eighths = round(8 * room * min(share, 1)) if share > 0 else 0
    return "█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()


def class_name(problem: Problem, index: int, word: str = "") -> str:
    """Return the class's name if it has one, else its label after `word`."""
    names = problem.shown_names
    if index < 0:
        return "-"
    if not names or names[index] == str(index):
        return f"{word} {index + problem.settings.first_label}".strip()
    if (tokens := problem.inputs.names) and tokens.spellings:  # quotes show a leading space
        return f"'{shortened(tokens.text([index]), _NAME_WIDTH - 2)}'"
    return shortened(names[index], _NAME_WIDTH)


def shortened(text: str, width: int, *, keep_end: bool = False) -> str:
    """Users' text, safe for the screen and no wider than this."""
    if cell_len(text := printable(text)) <= width:
        return text
    if keep_end:
        return "…" + set_cell_size(text[::-1], width - 1).rstrip()[::-1]
    return set_cell_size(text, width - 1) + "…"


def place(index: Sequence[int]) -> str:
    return str(index[0]) if len(index) == 1 else f"({','.join(map(str, index))})"


def position_word(problem: Problem) -> str:
    """Return what a position is called. The columns of one C×HW matrix are no samples."""
    if problem.size != problem.layout.samples or (problem.layout.axis == 0 and problem.size > 1):
        return "position"
    return "row" if is_a_table(problem) else "sample"


def percent(share: float, decimals: int = 1) -> str:
    return "-" if math.isnan(share) else f"{share:.{decimals}%}"


def is_a_table(problem: Problem) -> bool:
    """Return whether the input is a table, whose owner speaks of rows and log loss."""
    is_one_column = problem.settings.binary and len(problem.layout.positions) == 1
    has_rows = problem.settings.has_classes and problem.size == problem.layout.samples
    return has_rows and (bool(problem.inputs.logits.header) or (is_one_column and problem.size > 1))
