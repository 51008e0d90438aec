"""Notices, errors and progress, on standard error."""

import os
import re
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from sce_cli.base.notices import Listener, Notice
from sce_cli.base.questions import Asked
from sce_cli.base.words import UNBROKEN, printable, with_whole_commands

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 1.0  # seconds before a progress bar appears
_STYLES = {"note": "1;36", "warning": "1;33", "question": "1;33", "error": "1;31", "failed": "1;31"}
_BOLD = "1"


def allows_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") not in ("dumb", "unknown")


class StandardError(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = bool(sys.stderr and sys.stderr.isatty())
        self.shows_progress = self._is_terminal and os.environ.get("TERM") != "dumb"
        self._started = time.monotonic()
        self._bar: Progress | None = None

    def show(self, notice: Notice) -> None:
        self.say(notice.severity, notice.message)

    def say(self, level: str, message: str) -> None:
        """Print a message to standard error. An indented line is for pasting, and stays whole."""
        self.clear()
        message, *commands = re.split(r"\n(?=  \S)", message)
        label = f"{level.capitalize()}:"
        # Typed values are called "the ... argument".
        text = self._wrapped(f"{label} {re.sub('^the ', 'The ', message)}")
        self._print(text.replace(label, self._styled(label, _STYLES[level]), 1))
        for command in commands:
            self._print(printable(command))

    def ask(self, question: Asked) -> None:
        """Print a question. Its commands are for pasting, and so are never wrapped."""
        self.say("question", question.text)
        for answer in question.answers:
            self._print(self._wrapped(answer.meaning, indent="  "))
            self._print(f"    {self._styled(printable(answer.call), _BOLD)}")

    def _wrapped(self, text: str, indent: str = "") -> str:
        if not self._is_terminal:
            return indent + printable(text)
        import textwrap

        wrapped = textwrap.fill(
            with_whole_commands(printable(text)),
            os.get_terminal_size(sys.stderr.fileno()).columns or 80,
            initial_indent=indent,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return wrapped.replace(UNBROKEN, " ")

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._is_terminal and allows_colour() else text

    def _print(self, text: str) -> None:
        if sys.stderr:
            with suppress(OSError):
                print(text, file=sys.stderr, flush=True)

    def show_progress(self, work: str, share: float) -> None:
        if share >= 1:
            self.clear()
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], description=work, completed=share)
        elif self.shows_progress and time.monotonic() - self._started > PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._bar = Progress(
                console=console, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._bar.update(self._bar.add_task(work, total=1), completed=share)
            self._bar.start()

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
