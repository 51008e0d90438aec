"""How every layer talks to the user: errors, notes, warnings and progress."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice


class InputError(ValueError):
    """Input or settings that cannot be used. The message gives the place and a way out."""


class Assumption(UserWarning):
    """A note or a warning, as the Python functions issue it."""


class Listener:
    """Receives what the user should know. The commands install one that prints."""

    def say(self, level: str, text: str) -> None:
        warnings.warn(text, Assumption, stacklevel=2)

    def progress(self, work: str, done: int, total: int) -> None:
        pass


class _ProgressOnly(Listener):
    def __init__(self, outer: Listener) -> None:
        self.outer = outer

    def say(self, level: str, text: str) -> None:
        pass

    def progress(self, work: str, done: int, total: int) -> None:
        self.outer.progress(work, done, total)


_DEFAULT = Listener()
_listener = ContextVar("listener", default=_DEFAULT)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """For trial runs, whose notes are not about what the user asked for."""
    with listening(_ProgressOnly(_listener.get())):
        yield


def note(text: str) -> None:
    _listener.get().say("note", text)


def warn(text: str) -> None:
    _listener.get().say("warning", text)


def progress(work: str, done: int, total: int) -> None:
    _listener.get().progress(work, done, total)


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"Cannot read {name}: {error.strerror}.")


def needs_formats(what: str, package: str) -> InputError:
    return InputError(
        f"{what} needs {package}. Install sce with its 'formats' extra, or: pip install {package}"
    )


def shape_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "1"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in islice(items, most + 1)]
    return ", ".join(words[:most]) + (" and more" if len(words) > most else "")


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 44 else f"{text[:40]}..."


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
