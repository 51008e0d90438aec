"""What an argument points at: a file, a part of one, or typed values."""

import os.path
from typing import NamedTuple

from sce_cli import readers
from sce_cli.base.messages import InputError
from sce_cli.inputs import classes
from sce_cli.inputs.from_arrays import FromArrays
from sce_cli.inputs.from_table import FromTable
from sce_cli.readers import cells, nested
from sce_cli.readers.contents import Arrays, Hints, Table, single


class Argument(NamedTuple):
    text: str
    path: str | None = None  # None: typed values
    name: str | None = None

    @property
    def real_path(self) -> str | None:
        return self.path and os.path.realpath(self.path)


def parse(argument: str) -> Argument:
    """A path that exists wins over PATH:NAME, and both over typed values."""
    path = argument
    while path and path != "-" and not os.path.exists(path):
        path = path.rpartition(":")[0]
    if not path:
        return Argument(argument)
    return Argument(argument, path, argument[len(path) + 1 :] or None)


class Files:
    """Reads each file once, however many arguments name it."""

    def __init__(self, arguments: dict[str, Argument]) -> None:
        self.arguments = arguments
        self._opened: dict[str, FromArrays | FromTable] = {}

    def open(self, role: str, hints: Hints) -> FromArrays | FromTable:
        argument = self.arguments[role]
        key = argument.real_path or role
        if key not in self._opened:
            if argument.path:
                source = readers.source_name(argument.path)
                contents = readers.read_path(argument.path, hints)
            else:
                source = f"the {role.replace('_', ' ')} argument"
                contents = _typed(argument.text, source, hints)
            # What another argument picks from this file is not part of the logits.
            taken = [a.name for a in self.arguments.values() if a.name and a.real_path == key]
            if isinstance(contents, Table):
                self._opened[key] = FromTable(contents, source, taken)
            else:
                self._opened[key] = FromArrays(contents, source, taken)
        return self._opened[key]

    def unused(self) -> list[str]:
        opened = self._opened.values()
        return [name for file in opened if isinstance(file, FromArrays) for name in file.unused()]


def _typed(text: str, source: str, hints: Hints) -> Arrays | Table:
    if not text.strip():
        raise InputError(f"There are no values in {source}: it is empty.")
    words = [word.strip() for word in text.split(",")]
    if not any(map(cells.is_number, words)) and classes.are_class_names(words, hints.class_names):
        return single(nested.words(words))
    if contents := readers.read_typed(text, source):
        return contents
    raise InputError(
        f"There is no file {text[:300]!r}, and it does not read as typed values such as "
        "3.2,1.3,0.2. Check the path."
    )
