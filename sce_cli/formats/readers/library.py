"""Calling a format's own library: its import, and its errors."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any

from sce_cli.base.errors import InputError, needs_formats


def imported(module: str, package: str, source: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise needs_formats(f"Reading {source}", package) from None


@contextmanager
def reading(source: str, what: str) -> Iterator[None]:
    """Turn any error of a format's library into a message. The libraries share no error class."""
    try:
        yield
    except (InputError, MemoryError, Warning):  # warnings are raised under `-W error`
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{source} is a damaged or cut-short {what} ({reason}). Save or copy it again."
        ) from None


class Unpacking(io.BufferedIOBase):
    """A decompressor whose errors name the file."""

    def __init__(
        self, handle: IO[bytes] | io.BufferedIOBase, source: str, what: str, owner: object
    ) -> None:
        self._handle, self._source, self._what = handle, source, what
        self._owner = owner  # keeps the packed file open

    def read(self, size: int | None = -1) -> bytes:
        with reading(self._source, self._what):
            return self._handle.read(-1 if size is None else size)

    read1 = read
