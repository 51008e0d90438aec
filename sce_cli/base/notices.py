"""Notes, warnings and progress: any layer raises them, and one listener collects them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question

# The stops that --allow turns into notes, each with what the user would mean by that.
ALLOWABLE = {
    "arguments-swapped": "the labels are soft targets",
    "doubtful-order": "the names are misleading",
    "doubtful-row": "it is a row",
    "grey-palette": "the indices are the labels",
    "head-fit": "the model is that poor",
    "head-scale": "the logits need no other scale",
    "head-transform": "the head is all that is left to apply",
    "head-witness": "you mean the product, and not the model's own logits",
    "json-orientation": "they are",
    "labels-as-names": "the labels are the classes' names",
    "labels-differ": "the labels in use are the right ones",
    "logprob-missing": "you mean the loss of the tokens that are there",
    "not-probabilities": "you mean the values as they are",
    "one-class": "you mean one class",
    "other-sheets": "you mean the first sheet",
    "paired-in-order": "they are the same classes in the same order",
    "positive-unseen": "every answer is no",
    "skipped-field": "it does not change the loss",
    "unkeyed-rows": "that is its order",
    "unlabelled-rows": "you mean the other rows",
    "unpaired-files": "you mean to leave them out",
    "unread-cells": "you mean the other rows",
    "unwritten-values": "you mean the fill value",
}


@dataclass(frozen=True)
class Notice:
    """A note says what one would not expect; a warning, what to know of a number that is right."""

    code: str  # stable, and listed in docs/notices.md
    severity: str
    message: str


class Assumption(UserWarning):
    """A note or a warning, as the Python functions issue it."""


class Listener:
    """Keeps one notice per code. A subclass shows them, and the progress, as they come."""

    def __init__(self) -> None:
        self.strict = False
        self.allowed: Collection[str] = ()
        self.notices: dict[str, Notice] = {}
        self.file, self.files = 0, 1  # the place in a data set
        self._first_file: dict[str, int] = {}

    def hear(self, notice: Notice) -> None:
        if self.strict and notice.severity == "warning":
            raise InputError(f"{notice.message} (The warning {notice.code}, under --strict.)")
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

    def remember(self, notice: Notice) -> None:
        """Keep a notice of an earlier file, so that it is not shown again."""
        self.notices[notice.code], self._first_file[notice.code] = notice, -1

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


def allow(codes: Collection[str]) -> None:
    _listener.get().allowed = codes


def stop(code: str, message: str, edits: Sequence[Edit] = ()) -> None:
    """Ask about a doubt, unless the user has allowed it. The last answer is to go on."""
    if code not in _listener.get().allowed:
        raise Question(message, [*edits, Edit(ALLOWABLE[code], {"allow": (code,)})])
    note(code, message)


def heard() -> tuple[Notice, ...]:
    return tuple(_listener.get().notices.values())


def now_at_file(file: int, files: int) -> None:
    listener = _listener.get()
    listener.file, listener.files = file, files


def current_file() -> int:
    return _listener.get().file


def progress(work: str, done: int, total: int) -> None:
    """Report how far the work has come. In a data set, one bar covers all the files."""
    listener = _listener.get()
    if listener.files == 1:
        listener.show_progress(work, done / total)
    elif work == "Computing":
        listener.show_progress(work, (listener.file + done / total) / listener.files)
