"""Where a result goes: standard output, or a file that appears whole or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from sce_cli.base.errors import InputError


class Destination(NamedTuple):
    handle: IO[bytes]
    is_new_file: bool = False  # ours alone, so it may be written in any order

    def write(self, data: bytes | memoryview | str) -> None:
        rest = memoryview(data.encode(errors="replace") if isinstance(data, str) else data)
        while rest:  # an unbuffered stream may take only a part
            rest = rest[self.handle.write(rest) :]


@contextmanager
def opened(path: str | None) -> Iterator[Destination]:
    """Open standard output or the path, and turn a failure to write into a message."""
    if path is not None and (not os.path.basename(path) or os.path.isdir(path)):
        raise InputError(
            f"-o {path} names a folder. Name a file in it, as in "
            f"{os.path.join(path, 'result.json')}."
        )
    try:
        if path is None:
            if sys.stdout is None:
                raise InputError("Standard output is closed. Name a file with -o.")
            yield Destination(sys.stdout.buffer)
            sys.stdout.flush()
        elif _is_device_or_pipe(path):
            with open(path, "ab") as handle:
                yield Destination(handle)
        else:
            with _replacing(os.path.realpath(path)) as handle:
                yield Destination(handle, is_new_file=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno == errno.EINVAL and path is None and sys.platform == "win32":
            raise BrokenPipeError from None  # what Windows calls a closed pipe
        raise InputError(
            f"Cannot write {path or 'to standard output'}: {error.strerror}. "
            "Check the folder and its free space, or name another place with -o."
        ) from None


def _is_device_or_pipe(path: str) -> bool:
    """Return whether the path must be written in place.

    /dev/stdout counts even where it leads to a file, which the shell has open.
    """
    return path.startswith(("/dev/std", "/dev/fd/")) or (
        os.path.exists(path) and not os.path.isfile(path)
    )


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    partial = os.path.join(os.path.dirname(path), f".sce-{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as handle:
            if os.path.exists(path):
                os.close(os.open(path, os.O_WRONLY))  # a file that is read-only stays
                os.chmod(partial, stat.S_IMODE(os.stat(path).st_mode))
            yield handle
        os.replace(partial, path)
    finally:
        with suppress(OSError):
            os.unlink(partial)
