"""Notices, errors and progress, on standard error."""

import os
import re
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from sce_cli.base.notices import Listener, Notice
from sce_cli.base.words import printable

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 1.0  # seconds before a progress bar appears
_COLOURS = {"note": 36, "warning": 33, "error": 31, "failed": 31}


def allows_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") not in ("dumb", "unknown")


class StandardError(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = bool(sys.stderr and sys.stderr.isatty())
        self.shows_progress = self._is_terminal and os.environ.get("TERM") != "dumb"
        self.shows_guesses = True
        self._started = time.monotonic()
        self._bar: Progress | None = None

    def show(self, notice: Notice) -> None:
        if self.shows_guesses or notice.code != "guessed":
            self.say(notice.severity, notice.message)

    def say(self, level: str, message: str) -> None:
        """Print a message to standard error.

        Lines after the first are commands to paste, and are never wrapped.
        """
        self.clear()
        label = f"{level.capitalize()}:"
        sentences, *commands = re.split(r"\n(?=  \S)", message)
        # Typed values are called "the ... argument".
        text = f"{label} {printable(re.sub('^the ', 'The ', sentences))}"
        if self._is_terminal:
            import textwrap

            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
            if allows_colour():
                text = text.replace(label, f"\x1b[1;{_COLOURS[level]}m{label}\x1b[0m", 1)
        if sys.stderr:
            with suppress(OSError):
                print(text, *map(printable, commands), sep="\n", file=sys.stderr, flush=True)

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
