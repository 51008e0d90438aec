"""The same page as GitHub Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterable, Sequence

from sce_cli.render.page import Cell, Page

_SMALL_TABLE = 20  # rows
# An underscore inside a word is no markup.
_markup = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]|(?<=^\d)\.(?= )").sub
# GitHub makes links and notices of these even after a backslash, but not in code.
_mention = re.compile(r"((?<!\w)@[\w/-]+|#\d+|:\w[\w+-]*:|(?:https?://|www\.)[^\s`|]+)").split


def escaped(text: str) -> str:
    """Return text that Markdown shows as it is."""
    parts = enumerate(_mention(text))
    return "".join(f"`{part}`" if odd % 2 else _markup(r"\\\g<0>", part) for odd, part in parts)


class MarkdownPage(Page):
    """The answer and one small table, with the rest folded away.

    Sentences become paragraphs, and lines that depend on their spacing become code.
    """

    def __init__(self, digits: int, width: int) -> None:
        super().__init__(digits, width, False)
        self._answer: list[str] = []
        self._first_table: str | None = None
        self._blocks: list[str] = []
        self._code: list[str] = []

    def text(self) -> str:
        self._add("")
        blocks = list(filter(None, self._blocks))
        if self._answer:
            shown = [*self._answer, *filter(None, [self._first_table])]
            if self._first_table:
                blocks.remove(self._first_table)
            folded = ["<details><summary>Details</summary>", *blocks, "</details>"]
            blocks = shown + folded if blocks else shown
        return "\n\n".join(blocks) + "\n"

    def conclude(self, *parts: Cell | tuple[str, str], style: str = "") -> None:
        self.say(*parts, style=style)
        self._answer.append(self._blocks.pop())

    def _add(self, block: str) -> None:
        if code := "\n".join(self._code).strip("\n"):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
            self._blocks.append(f"{fence}\n{code}\n{fence}")
        self._blocks.append(block)
        self._code = []

    def say(self, *parts: Cell | tuple[str, str], style: str = "", indent: str = "") -> None:
        pieces = []
        for part in parts:
            text, own = part if isinstance(part, tuple) else (str(part), "")
            is_bold = "bold" in own + style and text.strip()
            pieces.append(f"**{escaped(text.strip())}**" if is_bold else escaped(text))
        self._add(escaped(indent.lstrip()) + "".join(pieces))

    def line(self, text: Cell = "") -> None:
        self._code.append(str(text))

    def table(
        self,
        header: Sequence[Cell],
        rows: Iterable[Sequence[Cell]],
        left: Sequence[int] = (0,),
        ruled_before: Sequence[int] = (),
    ) -> None:
        def joined(row: Sequence[Cell]) -> str:
            return f"| {' | '.join(_cell(str(cell).strip()) for cell in row)} |"

        rule = "|".join(":---" if column in left else "---:" for column in range(len(header)))
        lines = list(map(joined, rows))
        self._add("\n".join([joined(header), f"|{rule}|", *lines]))
        if self._first_table is None:
            self._first_table = self._blocks[-1] if len(lines) <= _SMALL_TABLE else ""

    def bar_table(
        self, header: Sequence[Cell], rows: Sequence[Sequence[Cell]], shares: Sequence[float]
    ) -> None:
        self.table(header, rows)


def _cell(text: str) -> str:
    """Return a cell's text escaped. Inside a table, a leading minus starts no list."""
    return escaped(text).replace("\\-", "-", text.startswith("-"))
