"""Opening the inputs of a call, each once however many arguments name it."""

from collections.abc import Callable

from sce_cli import readers
from sce_cli.base.errors import InputError
from sce_cli.inputs.arguments import Argument
from sce_cli.inputs.bundles import Bundle
from sce_cli.inputs.classes import are_class_names
from sce_cli.inputs.source import Source
from sce_cli.problem.roles import GROUPS, OTHER
from sce_cli.readers import cells, nested
from sce_cli.readers.contents import UNNAMED, Arrays, Contents, Hints, single

Opener = Callable[[Argument, Hints], Source]


def opener() -> Opener:
    """Return a function that opens an argument, and remembers what it has opened."""
    opened: dict[object, Source] = {}

    def open_once(argument: Argument, hints: Hints) -> Source:
        is_object = argument.value is not None
        key = argument.real_path or (
            id(argument.value) if is_object else (argument.role, argument.text)
        )
        if key not in opened:
            opened[key] = _opened(argument, hints)
        return opened[key]

    return open_once


def _opened(argument: Argument, hints: Hints) -> Source:
    """Read a file, a Python object or typed values, as a table or as named arrays."""
    if argument.path:
        name = readers.source_name(argument.path)
        contents = readers.read(*readers.open_path(argument.path), hints)
    elif argument.value is not None:
        from sce_cli.readers import objects

        name, contents = argument.text, objects.read(argument.value, argument.text, hints)
    else:
        name = f"the {'B' if argument.role is OTHER else argument.role.noun} argument"
        is_words = argument.role is GROUPS and "," in argument.text and "[" not in argument.text
        contents = (
            single(nested.words(argument.text.split(",")))
            if is_words
            else _typed(argument.text, name, hints)
        )
    if isinstance(contents, Arrays):
        return Bundle(contents, name)
    if not contents.names and not contents.texts and len(numbers := contents.numbers) < 3:
        # A flat list, whose millions of cells are no columns to choose from.
        values = numbers.ravel() if 1 in numbers.shape else numbers
        return Bundle(Arrays({UNNAMED: lambda: values}, contents.lines), name)
    from sce_cli.inputs.sheets import Sheet

    return Sheet(contents, name, nested.converter(hints))


def _typed(text: str, source: str, hints: Hints) -> Contents:
    from sce_cli.readers.text import read_typed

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
