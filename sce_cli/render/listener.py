"""Notes, warnings, errors and progress, on standard error."""

import os
import re
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from sce_cli.base.messages import Listener, printable

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 1.0  # seconds before a progress bar appears
_COLOURS = {"note": 36, "warning": 33, "error": 31}


class StandardError(Listener):
    def __init__(self) -> None:
        self._is_terminal = bool(sys.stderr and sys.stderr.isatty())
        self.shows_progress = self._is_terminal
        self._started = time.monotonic()
        self._bar: Progress | None = None

    def say(self, level: str, text: str) -> None:
        self.clear()
        text = re.sub("^the ", "The ", text)  # typed values are called "the ... argument"
        label = f"{level.capitalize()}:"
        if self._is_terminal and not os.environ.get("NO_COLOR"):
            label = f"\x1b[1;{_COLOURS[level]}m{label}\x1b[0m"
        if sys.stderr:
            with suppress(OSError):
                print(label, printable(text), file=sys.stderr, flush=True)

    def progress(self, work: str, done: int, total: int) -> None:
        if done >= total:
            self.clear()
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], description=work, completed=done, total=total)
        elif self.shows_progress and time.monotonic() - self._started > PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task(work, completed=done, total=total)
            self._bar.start()

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
