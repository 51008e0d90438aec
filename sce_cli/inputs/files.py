"""The files behind one set of arguments, each read once however many arguments name it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sce_cli import readers
from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.inputs import classes
from sce_cli.inputs.arguments import Argument
from sce_cli.inputs.from_arrays import FromArrays
from sce_cli.inputs.picked import Picked, Source
from sce_cli.readers import cells, nested
from sce_cli.readers.contents import Arrays, Contents, Hints, single


class Files:
    """In a data set, `as_typed` are the arguments that these came from."""

    def __init__(
        self,
        arguments: dict[str, Argument],
        as_typed: dict[str, Argument] | None = None,
        shared: dict[str, Source] | None = None,
    ) -> None:
        self.arguments, self._as_typed = arguments, as_typed or arguments
        self._opened: dict[str, tuple[str, Source]] = {}
        self._shared = {} if shared is None else shared  # by role, for all files of a data set

    def open(self, role: str, hints: Hints) -> Source:
        argument = self.arguments[role]
        key = argument.real_path or role
        if role in self._shared:
            return self._shared[role]
        if key not in self._opened:
            if argument.path:
                name = readers.source_name(argument.path)
                contents = readers.read(*readers.open_path(argument.path), hints)
            else:
                name = f"the {role.replace('_', ' ')} argument".replace("other", "B")
                contents = _typed(argument.text, name, hints)
            # What another argument picks from this file is not part of the logits.
            taken = [a.name for a in self.arguments.values() if a.name and a.real_path == key]
            self._opened[key] = role, _source(contents, name, argument.path or "FILE", taken)
        if role == "class_weights" and self._as_typed is not self.arguments:
            self._shared[role] = self._opened[key][1]
        return self._opened[key][1]

    def lying_in(self, usual_names: Sequence[str]) -> Iterator[tuple[str, Callable[[], Picked]]]:
        """The parts with one of these names, each as an argument that picks it."""
        for role, source in self._opened.values():
            for name in source.having(usual_names):
                yield f"{self._as_typed[role].path or 'FILE'}:{name}", partial(source.by_name, name)


def _source(contents: Contents, name: str, path: str, taken: list[str]) -> Source:
    if isinstance(contents, Arrays):
        return FromArrays(contents, name, path, taken)
    from sce_cli.inputs.from_table import FromTable

    return FromTable(contents, name, path, taken)


def words_of(argument: Argument) -> list[str]:
    """One array or column, as text."""
    assert argument.name is not None
    picked = Files({"names": argument}).open("names", Hints()).by_name(argument.name)
    return classes.as_words(in_memory(picked.data.values))


def _typed(text: str, source: str, hints: Hints) -> Contents:
    from sce_cli.readers.text import read_typed

    if not text.strip():
        raise InputError(f"There are no values in {source}: it is empty.")
    words = [word.strip() for word in text.split(",")]
    are_truths = all(word.casefold() in cells.TRUTH for word in words)
    if not any(map(cells.is_number, words)) and (
        are_truths or classes.are_class_names(words, hints.class_names)
    ):
        return single(nested.words(words))
    if contents := read_typed(text, source):
        return contents
    what = "No file matches" if "*" in text else "There is no file"
    raise InputError(
        f"{what} {text[:300]!r}, and it does not read as typed values such as 3.2,1.3,0.2. "
        "Check the path."
    )
