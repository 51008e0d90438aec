"""Arrays that stay in their file or pipe.

They use plain reads: mapped pages count as memory, and a mapped file that shrinks is a crash.
"""

import copy
import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from math import prod
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Box, Shape
from sce_cli.arrays.boxes import extents, flat_start, run_axis
from sce_cli.base.errors import InputError, unreadable

_HAS_PREADV = hasattr(os, "preadv")  # Windows has none
_MANY_RUNS = 64


def stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def changed_while_read(name: str) -> InputError:
    return InputError(f"{name} changed while it was read. Run again once it is written whole.")


class _Closer:
    """Closes a handle once no array needs it."""

    def __init__(self, handle: IO[bytes]) -> None:
        weakref.finalize(self, handle.close)


class File:
    """Bytes that any thread may read at any offset."""

    def __init__(self, handle: IO[bytes], name: str, *, borrowed: bool = False) -> None:
        self.handle, self.name = handle, name
        self._lock = threading.Lock()
        self._closer = None if borrowed else _Closer(handle)
        self._stamp: tuple[int, int] | None = None

    def watched(self) -> "File":
        """Return this file, whose reads from now on fail if it was written to."""
        self._stamp = stamp(os.fstat(self.handle.fileno()))
        return self

    def check_unchanged(self) -> None:
        if self._stamp and self._stamp != stamp(os.fstat(self.handle.fileno())):
            raise changed_while_read(self.name)

    def size(self) -> int | None:
        return os.fstat(self.handle.fileno()).st_size

    def read_some(self, buffer: memoryview, offset: int) -> int:
        if _HAS_PREADV:
            return os.preadv(self.handle.fileno(), [buffer], offset)
        with self._lock:
            self.handle.seek(offset)
            data = self.handle.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def fill(self, buffer: memoryview, offsets: list[int]) -> None:
        """Read an equal share of the buffer from each offset."""
        try:
            self._fill(buffer, offsets)
        finally:  # a file that was cut short while it was read says so too
            self.check_unchanged()

    def _fill(self, buffer: memoryview, offsets: list[int]) -> None:
        run = len(buffer) // len(offsets)
        try:
            if _HAS_PREADV and len(offsets) > _MANY_RUNS and self.size() is not None:
                # No Python runs between these reads, so two threads seldom wait for each other.
                data = b"".join(map(os.pread, repeat(self.handle.fileno()), repeat(run), offsets))
                if len(data) == len(buffer):
                    buffer[:] = data
                    return
            for index, offset in enumerate(offsets):
                self._fill_run(buffer[index * run : (index + 1) * run], offset)
        except OSError as error:
            raise unreadable(self.name, error) from None

    def _fill_run(self, buffer: memoryview, offset: int) -> None:
        while buffer:
            count = self.read_some(buffer, offset)
            if not count:
                raise self.cut_short(self.size() or offset)
            buffer, offset = buffer[count:], offset + count

    def read(self, offset: int, count: int) -> bytes:
        if (
            self._stamp
            and _HAS_PREADV
            and len(data := os.pread(self.handle.fileno(), count, offset)) == count
        ):
            return data  # spares a copy; whoever goes on to read values checks the stamp
        buffer = bytearray(count)
        self.fill(memoryview(buffer), [offset])
        return bytes(buffer)

    def write(self, buffer: memoryview, offsets: list[int]) -> None:
        """Write an equal share of the buffer at each offset."""
        run = len(buffer) // len(offsets)
        with self._lock:
            for index, offset in enumerate(offsets):
                self.handle.seek(offset)
                rest = buffer[index * run : (index + 1) * run]
                while rest:
                    rest = rest[self.handle.write(rest) :]
            self.handle.flush()

    def require(self, end: int, known_size: int | None = None) -> None:
        """Refuse at once a header that claims more data than the file, or its part, has."""
        for size in (self.size(), known_size):
            if size is not None and size < end:
                raise self.cut_short(size, f" of {end:,}")

    def must_end_at(self, end: int) -> None:
        if (size := self.size()) is not None and size > end:
            raise self.goes_on(f"for {size - end:,} bytes ")

    def goes_on(self, how_far: str = "") -> InputError:
        return InputError(
            f"{self.name} goes on {how_far}after its array, as when np.save is called several "
            "times on one file. Concatenate the batches and save them once, or give a folder "
            "of them."
        )

    def renamed(self, name: str) -> "File":
        twin = copy.copy(self)
        twin.name = name
        return twin

    def cut_short(self, size: int, promised: str = "") -> InputError:
        return InputError(
            f"{self.name} is cut short: it ends at byte {size:,}{promised}, before the data that "
            "its header promises. Save or copy it again."
        )


class ScratchFile(File):
    """A temporary file that has no name, so that no crash can leave it behind."""

    def __init__(self, name: str = "a temporary file") -> None:
        import tempfile  # seldom needed, and slow to import

        self._folder = tempfile.gettempdir()
        super().__init__(tempfile.TemporaryFile(buffering=0), name)  # noqa: SIM115

    def write(self, buffer: memoryview, offsets: list[int]) -> None:
        try:
            super().write(buffer, offsets)
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file in {self._folder}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from None


@dataclass(eq=False, repr=False)
class FileArray:
    """Values in C order, starting at `offset`."""

    file: File
    offset: int
    shape: Shape
    stored: np.dtype[Any]
    decode: Callable[[NDArray[Any]], NDArray[Any]] | None = None  # from stored bits to float32

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32) if self.decode else self.stored

    @property
    def end(self) -> int:
        return self.offset + prod(self.shape) * self.stored.itemsize

    def __getitem__(self, box: Box) -> NDArray[Any]:
        values = np.empty(extents(box), self.stored)
        self.file.fill(_bytes_of(values), self._run_offsets(box))
        return self.decode(values) if self.decode else values

    def __setitem__(self, box: Box, values: NDArray[Any]) -> None:
        buffer = _bytes_of(np.ascontiguousarray(values, self.stored))
        self.file.write(buffer, self._run_offsets(box))

    def _run_offsets(self, box: Box) -> list[int]:
        """Return where each unbroken stretch of the box starts in the file."""
        steps, size = extents(box), self.stored.itemsize
        offsets = [self.offset + flat_start(box, self.shape) * size]
        for axis in range(run_axis(self.shape, steps)):
            stride = prod(self.shape[axis + 1 :]) * size
            span = steps[axis] * stride
            offsets = [at for start in offsets for at in range(start, start + span, stride)]
        return offsets


def _bytes_of(values: NDArray[Any]) -> memoryview:
    return values.reshape(-1).view(np.uint8).data
