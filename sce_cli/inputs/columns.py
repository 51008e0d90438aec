"""What kind of thing each column of a table holds, judged by all its cells and its header."""

import json
import re
from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed, quoted
from sce_cli.readers import cells, nested, pasted
from sce_cli.readers.contents import Table

Kind = Literal["numbers", "lists", "text", "truth", "empty", "damaged"]  # damaged: bad cells

_could_be_a_number = re.compile(r"\W*(?:\d|inf|nan|$)|<?n/?a>?$|null$|none$|#", re.IGNORECASE).match
_starts_a_list = re.compile(r"(?:tensor\(|array\()?\[[\s\[]*(?:[-+.\d]|inf|nan|np\.)").match


class Columns:
    """A table whose columns can be asked what they hold."""

    def __init__(self, table: Table, source: str) -> None:
        self.table, self.source, self.header = table, source, table.names
        self.rows, self.width = table.numbers.shape
        self._kinds: dict[int, Kind] = dict.fromkeys(table.lists, "lists")

    def key(self, column: int) -> str:
        return names.key(self.header[column]) if self.header else f"column {column + 1}"

    def titles(self, columns: list[int]) -> str:
        return listed(f"column {quoted(self.header[c]) if self.header else c + 1}" for c in columns)

    def numbers(self, column: int) -> NDArray[Any]:
        return self.table.numbers[:, column]

    def words(self, column: int) -> list[str]:
        if column in self.table.texts:
            return self.table.texts[column]()
        return list(map(str, self.numbers(column).tolist()))

    def is_whole(self, column: int) -> bool:
        parts = (self.numbers(column)[:100], self.numbers(column))
        return all((part == np.round(part)).all() for part in parts)

    def kind(self, column: int) -> Kind:
        if column not in self._kinds and column in self.table.texts:
            self._kinds[column] = self._kind_of_words(column)
        return self._kinds.get(column, "numbers")

    def _kind_of_words(self, column: int) -> Kind:
        words = self.words(column)
        if not any(words):
            return "empty"
        if _starts_a_list(words[0]):
            return "lists" if all(map(_starts_a_list, filter(None, words))) else "text"
        if (
            words[0].casefold() in cells.TRUTH
            and {w.casefold() for w in set(words)} <= cells.TRUTH.keys()
        ):
            return "truth"
        if self.header and names.is_text(self.header[column]):
            return "text"
        doubtful = Counter(filter(_could_be_a_number, words))
        missing = sum(
            n for word, n in doubtful.items() if word[:1] != "#" and cells.is_missing(word)
        )
        numbers = {
            w: n
            for w, n in doubtful.items()
            if cells.is_number(w) or cells.is_garbled_number(w) or w in cells.ELLIPSES
        }
        count = sum(numbers.values())
        others = len(set(words)) - len(numbers)
        is_mostly_numbers = 2 * count >= len(words) - missing + (others > 1)
        if is_mostly_numbers or (self.rows == 1 and (column > 0 or not self.header)):
            return "damaged"
        # Many rows may say "error", but real text has more kinds of words than fractions.
        fractions = sum(map(cells.is_fraction, numbers))
        return "damaged" if fractions and fractions >= others else "text"

    def lists(self, column: int) -> NDArray[Any]:
        """Rows × the lists' shape."""
        if column in self.table.lists:
            return self.table.lists[column]
        words, source = self.words(column), f"{self.source}:{self.key(column)}"
        if "" in words:
            raise self.bad_cell(column, words.index(""))
        try:
            return nested.to_array(json.loads(text := "[" + ",\n".join(words) + "]"), source)
        except (json.JSONDecodeError, RecursionError):
            return np.asarray(next(iter(pasted.read(text, source).loaders.values()))())

    def bad_cell(self, column: int, row: int | None = None) -> InputError:
        words, lines = self.words(column), self.table.lines
        if row is None:
            odd = (at for at, cell in enumerate(words) if not cells.is_plain_number(cell))
            row = next(
                (at for at, cell in enumerate(words) if not cells.is_number(cell)), next(odd, 0)
            )
        place = f"line {lines[row]}" if lines else f"record {row}"
        return cells.bad_cell(self.source, place, column, self.header, words[row])
