"""A file of named arrays as a source."""

from functools import cached_property
from math import prod

import numpy as np

from sce_cli.arrays import Array, Shape
from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory, rereadable
from sce_cli.arrays.uneven import row_count
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced
from sce_cli.base.words import shape_text
from sce_cli.formats.class_finder import as_words
from sce_cli.formats.columns import Column
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.formats.readers.contents import UNNAMED, Arrays, Hints
from sce_cli.formats.source import with_name, with_usual_name

_NO_KEYS = {
    *(*names.SCORES, *names.LABELS, *names.ALL_WEIGHTS),
    *(*names.MASKS, *names.CLASS_NAMES, "input_ids"),
}


class Stored:
    """One named array. `kind` is NumPy's letter for its type, or ? if it cannot be loaded."""

    def __init__(self, title: str, arrays: Arrays) -> None:
        self.title, self.key, self._arrays = title, names.last_key(title), arrays
        self.handle, self._is_verified = title, False

    @cached_property
    def glimpse(self) -> Array | None:
        try:
            with silenced():
                return self._arrays.loaders[self.title]()
        except InputError:
            return None

    @property
    def shape(self) -> Shape:
        return () if self.glimpse is None else self.glimpse.shape

    @property
    def kind(self) -> str:
        return "?" if self.glimpse is None else self.glimpse.dtype.kind

    @property
    def names_rows(self) -> bool:
        return self.title != UNNAMED and names.names_rows(self.title)

    def stream(self) -> Array:
        array = self._arrays.loaders[self.title]()
        if self._arrays.verify and not self._is_verified:
            self._arrays.verify(self.title)
            self._is_verified = True
        return array

    @cached_property
    def kept(self) -> Array:
        return rereadable(self.stream())

    def words(self) -> list[str]:
        return as_words(in_memory(self.kept))

    @cached_property
    def column(self) -> Column:
        column = Column(self.title.rpartition("/")[2], -1, self.words)
        column.handle = self.handle
        return column

    def equals(self, other: "Stored") -> bool:
        """Return whether both hold the same labels. Scores are too large to be compared."""
        if self.shape != other.shape or not {self.kind, other.kind} <= set("iuO"):
            return False
        return all(np.array_equal(part, other.kept[box]) for box, part in pieces(self.kept))


class Bundle:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self.arrays, self.name = arrays, name
        self._every = [Stored(title, arrays) for title in arrays.loaders]
        self.parts = [part for part in self._every if part.title not in arrays.only_by_name]

    def named(self, wanted: str) -> list[Stored]:
        exact = [part for part in self._every if part.title == wanted]
        found = (exact, with_name(self.parts, wanted), with_name(self._every, wanted))
        return next((parts for parts in found if len(parts) == 1), [])

    def take(self, parts: list[Stored], source: str, *, streams: bool = False) -> Data:
        (part,) = parts
        return Data(
            part.stream() if streams and "kept" not in vars(part) else part.kept,
            self.describe(parts),
            lines=self.arrays.lines,
            batches=self.arrays.batches.get(part.title, ()),
            titles=(part.title,),
        )

    def find(self, handle: str) -> Stored | None:
        return next((part for part in self._every if part.handle == handle), None)

    def beside(self, parts: list[Stored]) -> list[Column]:
        others = [p for p in self.parts if p not in parts and p.key not in _NO_KEYS]
        rows = others and parts[0].glimpse is not None and row_count(parts[0].glimpse)
        return [
            other.column
            for other in others
            if other.shape == (rows,) and (other.kind in "Oiu" or other.names_rows)
        ]

    def class_list(self) -> tuple[str, ...]:
        for part in with_usual_name(self.parts, names.CLASS_NAMES)[-1:]:
            words = part.words() if part.shape and prod(part.shape) == part.shape[0] else []
            return tuple(words) if len(set(words)) == len(words) or part.kind == "O" else ()
        return ()

    def pick(self, parts: list[Stored]) -> str:
        return parts[0].title

    def spell(self, parts: list[Stored]) -> str:
        return f"the array {parts[0].title}"

    def describe(self, parts: list[Stored]) -> str:
        return self.name if parts[0].title == UNNAMED else f"{self.name}:{parts[0].title}"

    def listing(self) -> list[str]:
        return [
            f"{part.title} ({shape_text(part.shape) if part.shape else 'not an array of numbers'})"
            for part in self.parts[:21]
            if part.title
        ]

    def hints(self, wanted: str | None) -> Hints:
        likely = (wanted and self.named(wanted)) or with_usual_name(self.parts, names.SCORES)
        shape = max((part.shape for part in likely or self.parts), key=prod, default=()) or (1,)
        class_names = self.class_list()
        rows = 1 if class_names and len(shape) <= 1 else shape[0]
        return Hints(
            None, rows, class_names, bool(class_names) and all(map(cells.is_whole, class_names))
        )
