"""End the command on Ctrl-C or a request to stop, wherever the signal finds it."""

import os
import signal
import sys
import time
from threading import Thread, main_thread

_REPEAT_SECONDS = 0.1


def exit_on_signals() -> None:
    """Raise `SystemExit` in the main thread for each stop signal that is not ignored."""
    known = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")]
    stops = [number for number in known if number and signal.getsignal(number) != signal.SIG_IGN]
    for number in stops:
        signal.signal(number, _unwind)
    if sys.platform != "win32":
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        # Code under `sce check` may fork workers, and stop them without stopping us.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
        Thread(target=_repeat_first_stop, args=(reader, stops), daemon=True).start()
        sys.unraisablehook = _listen_again


def _unwind(number: int, frame: object) -> None:
    """Remove a half-written output file on the way out, undisturbed by repeats."""
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _repeat_first_stop(caught: int, stops: list[int]) -> None:
    """Keep signalling the main thread.

    Python overlooks a signal that comes just before a wait for a lock or a pipe, until it ends.
    """
    number = 0
    while number not in stops:
        number = os.read(caught, 1)[0]
    while True:
        time.sleep(_REPEAT_SECONDS)
        signal.pthread_kill(main_thread().ident or 0, number)


def _listen_again(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an exit that is raised in a finalizer, so let the next repeat raise another."""
    code = dropped.exc_value.code if isinstance(dropped.exc_value, SystemExit) else None
    if isinstance(code, int) and code > 128:
        signal.signal(code - 128, _unwind)
    else:
        sys.__unraisablehook__(dropped)
