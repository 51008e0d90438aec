"""The process around the commands: start-up, signals and exit."""

import gc
import os
import sys
from contextlib import suppress

from sce_cli.signals import exit_on_signals


def main() -> None:
    """Run the command, and exit with its code without waiting for threads."""
    # Our own threads share out a head's product, and BLAS's idle ones would spin on our cores.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # The usual rate of collections slows the imports, and the reading of large text.
    gc.set_threshold(200_000)
    exit_on_signals()
    code = 0
    try:
        from sce_cli.commands import cli

        cli(prog_name="sce", windows_expand_args=False)  # [0,2] is no pattern
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else 0
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.flush()
    # Output is flushed by now. A normal exit would wait for a thread that waits for a pipe.
    os._exit(code)


if __name__ == "__main__":
    main()
