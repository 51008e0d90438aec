"""Bytes that come once, and keeping those that must be read again."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BufferedIOBase
from typing import IO, cast

from sce_cli.arrays.files import File, ScratchFile
from sce_cli.base import sizes
from sce_cli.base.notices import progress

_is_peeking = ContextVar("is_peeking", default=False)


class Consumed(Exception):
    """The bytes have gone by, and were not kept."""


@contextmanager
def peeking(keeps: bool = True) -> Iterator[None]:
    """Let pipes keep what is read from them, so that a later pass still finds it."""
    token = _is_peeking.set(keeps)
    try:
        yield
    finally:
        _is_peeking.reset(token)


class Pipe(File):
    """Its first `kept` bytes can be read at will, and the rest once, front to back.

    `head` is what was already taken from the handle.
    """

    def __init__(self, handle: IO[bytes], name: str, head: bytes = b"") -> None:
        super().__init__(handle, name)
        self.kept = self._taken = len(head)
        self._in_memory = bytearray(head)
        self._on_disk: ScratchFile | None = None  # what follows the bytes in memory
        self._end: int | None = None

    def must_end_at(self, end: int) -> None:
        """Expect the end here. Reading up to it checks that, and any decompressor's checksum."""
        self._end = end
        self._check_the_end()

    def size(self) -> None:
        return None

    def keep_up_to(self, end: int) -> None:
        """Read on to this offset, and keep the bytes."""
        while self.kept < end:
            if self.kept < self._taken:
                raise Consumed(self.name)
            data = self._take(end - self.kept)
            if not data:
                raise self.cut_short(self.kept)
            if end <= sizes.current().memory_bytes and not self._on_disk:
                self._in_memory += data
            else:
                self._on_disk = self._on_disk or ScratchFile(self.name)
                self._on_disk.write(memoryview(data), [self.kept - len(self._in_memory)])
            self.kept += len(data)
            progress("Reading", self.kept, end)

    def read_some(self, buffer: memoryview, offset: int) -> int:
        if _is_peeking.get():
            self.keep_up_to(offset + len(buffer))
        if offset < len(self._in_memory):
            data = bytes(self._in_memory[offset : offset + len(buffer)])
        elif self._on_disk and offset < self.kept:
            return self._on_disk.read_some(buffer, offset - len(self._in_memory))
        else:
            if offset != self._taken:
                raise Consumed(self.name)
            data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, offset: int, count: int) -> bytes:
        """Return a header, which is kept since the values after it may be."""
        self.keep_up_to(offset + count)
        return super().read(offset, count)

    def _take(self, most: int) -> bytes:
        data = read_available(self.handle, most)
        self._taken += len(data)
        self._check_the_end()
        return data

    def _check_the_end(self) -> None:
        if self._end is None or self._taken < self._end:
            return
        if self._taken > self._end or read_available(self.handle, 1):
            raise self.goes_on()


def read_available(handle: IO[bytes], most: int) -> bytes:
    """Return the bytes of one read.

    A loop of them in C would miss a Ctrl-C and wait on the pipe.
    """
    return cast(BufferedIOBase, handle).read1(min(most, 2**20))
