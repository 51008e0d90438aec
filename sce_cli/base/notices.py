"""Notes, warnings and progress: any layer raises them, and one listener collects them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from sce_cli.base.errors import InputError


@dataclass(frozen=True)
class Notice:
    """A note says what was assumed; a warning, that the number may be wrong."""

    code: str  # stable, and listed in docs/notices.md
    severity: str
    message: str


class Assumption(UserWarning):
    """A note or a warning, as the Python functions issue it."""


class Listener:
    """Keeps one notice per code. A subclass shows them, and the progress, as they come."""

    def __init__(self) -> None:
        self.strict = False
        self.notices: dict[str, Notice] = {}
        self.file, self.files = 0, 1  # the place in a data set
        self._first_file: dict[str, int] = {}

    def hear(self, notice: Notice) -> None:
        if self.strict and notice.severity == "warning":
            text, line_end, commands = notice.message.partition("\n")
            why = f"(The warning {notice.code}, under --strict.)"
            raise InputError(f"{text} {why}{line_end}{commands}")
        earlier = self.notices.get(notice.code)
        if self._first_file.setdefault(notice.code, self.file) != self.file:
            return
        if earlier is None:
            self.notices[notice.code] = notice
        elif notice.message in earlier.message:
            return
        else:  # the logits and the labels may each have raised it
            both = f"{earlier.message} {notice.message}"
            self.notices[notice.code] = replace(earlier, message=both)
        self.show(notice)

    def show(self, notice: Notice) -> None:
        pass

    def show_progress(self, work: str, share: float) -> None:
        pass


_listener: ContextVar[Listener] = ContextVar("listener")
_is_silenced = ContextVar("is_silenced", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop the notices of an experiment, which are not about what the user asked for."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def tell(notice: Notice) -> None:
    if not _is_silenced.get():
        _listener.get().hear(notice)


def note(code: str, message: str) -> None:
    tell(Notice(code, "note", message))


def warn(code: str, message: str) -> None:
    tell(Notice(code, "warning", message))


def heard() -> tuple[Notice, ...]:
    return tuple(_listener.get().notices.values())


def now_at_file(file: int, files: int) -> None:
    listener = _listener.get()
    listener.file, listener.files = file, files


def progress(work: str, done: int, total: int) -> None:
    """Report how far the work has come. In a data set, one bar covers all the files."""
    listener = _listener.get()
    if listener.files == 1:
        listener.show_progress(work, done / total)
    elif work == "Computing":
        listener.show_progress(work, (listener.file + done / total) / listener.files)
