"""Opening the inputs of a call, each once however many arguments name it."""

import os
import re
from collections.abc import Collection

from sce_cli.arrays.pipes import Consumed
from sce_cli.base.errors import InputError
from sce_cli.base.roles import GROUPS, LABELS, OTHER
from sce_cli.base.vocabulary import SeenTokens
from sce_cli.formats import readers
from sce_cli.formats.arguments import Argument
from sce_cli.formats.bundles import Bundle
from sce_cli.formats.class_finder import are_class_names
from sce_cli.formats.readers import cells, nested
from sce_cli.formats.readers.contents import UNNAMED, Arrays, Contents, Hints, single
from sce_cli.formats.source import Source


class Opener:
    """Opens an argument, and remembers what it has opened."""

    def __init__(self, shared: "Opener | None" = None, own: Collection[Argument] = ()) -> None:
        """For one file of a data set: all but its `own` arguments stay open in `shared`."""
        self._shared, self._own = shared, set(map(_key_of, own))
        self._opened: dict[object, Source] = {}
        self._tried: set[object] = set()
        self.tokens: SeenTokens = shared.tokens if shared else SeenTokens()

    def __call__(self, argument: Argument, hints: Hints) -> Source:
        place = _key_of(argument)
        if self._shared and place not in self._own:
            return self._shared(argument, hints)
        key = place, hints.header, hints.sheet  # an answer may state either
        if key not in self._opened:
            if place in self._tried and argument.path and not os.path.isfile(argument.path):
                raise Consumed(argument.path)
            self._tried.add(place)
            self._opened[key] = _opened(argument, hints._replace(tokens=self.tokens))
        return self._opened[key]


def _key_of(argument: Argument) -> object:
    if argument.value is not None:
        return id(argument.value)
    return argument.real_path or (argument.role, argument.text)


def _opened(argument: Argument, hints: Hints) -> Source:
    """Read a file, a Python object or typed values, as a table or as named arrays."""
    if argument.path:
        name = readers.source_name(argument.path)
        contents = readers.read(*readers.open_path(argument.path), hints)
    elif argument.value is not None:
        from sce_cli.formats.readers import objects

        name, contents = argument.text, objects.read(argument.value, argument.text, hints)
    else:
        name = f"the {'B' if argument.role is OTHER else argument.role.noun} argument"
        is_words = argument.role is GROUPS and "," in argument.text and "[" not in argument.text
        is_words = is_words or (argument.role is LABELS and _are_plain_words(argument.text))
        contents = (
            single(nested.words([word.strip() for word in argument.text.split(",")]))
            if is_words
            else _typed(argument.text, name, hints)
        )
    if isinstance(contents, Arrays):
        return Bundle(contents, name)
    if not contents.names and not contents.texts and len(numbers := contents.numbers) < 3:
        # A flat list, whose millions of cells are no columns to choose from.
        values = numbers.ravel() if 1 in numbers.shape else numbers
        return Bundle(Arrays({UNNAMED: lambda: values}, contents.lines), name)
    from sce_cli.formats.sheets import Sheet

    return Sheet(contents, name, nested.converter(hints))


def _typed(text: str, source: str, hints: Hints) -> Contents:
    from sce_cli.formats.readers.text import read_typed

    if not text.strip():
        raise InputError(f"There are no values in {source}: it is empty.")
    words = [word.strip() for word in text.split(",")]
    are_truths = all(word.casefold() in cells.TRUTH for word in words)
    are_words = are_truths or any(are_class_names([w], hints.class_names) for w in set(words[:100]))
    if are_words and not any(map(cells.is_number, words)):
        return single(nested.words(words))
    if contents := read_typed(text, source, hints):
        return contents
    what = "No file matches" if "*" in text else "There is no file"
    raise InputError(
        f"{what} {text[:300]!r}, and it does not read as typed values such as 3.2,1.3,0.2. "
        "Check the path."
    )


def _are_plain_words(text: str) -> bool:
    """Return whether this is a typed list of names, and no path or numbers."""
    words = [word.strip() for word in text.split(",")]
    are_words = all(re.fullmatch(r"[^\W\d][\w -]*", word) for word in words)
    return len(words) > 1 and are_words and not any(map(cells.is_number, words))
