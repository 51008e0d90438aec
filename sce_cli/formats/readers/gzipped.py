"""gzip around any other format. It is read as a pipe, so the limits hold for the unpacked size."""

import gzip
import io
from typing import IO, Any, cast

from sce_cli.arrays.files import File
from sce_cli.arrays.pipes import Pipe, peeking
from sce_cli.base.errors import InputError
from sce_cli.formats import readers
from sce_cli.formats.readers.contents import Contents, Hints
from sce_cli.formats.readers.library import Unpacking


class _FromTheStart(io.RawIOBase):
    def __init__(self, file: File) -> None:
        self._file, self._offset = file, 0

    def readinto(self, buffer: Any) -> int:
        with peeking(False):  # the unpacked bytes are kept, so these need not be
            count = self._file.read_some(memoryview(buffer), self._offset)
        self._offset += count
        return count

    def readable(self) -> bool:
        return True


def read(file: File, hints: Hints) -> Contents:
    packed = gzip.GzipFile(fileobj=io.BufferedReader(_FromTheStart(file)), mode="rb")
    handle = cast(IO[bytes], Unpacking(packed, file.name, "gzip file", file))
    if (head := handle.read(512)).startswith(b"\x1f\x8b"):
        raise InputError(f"{file.name} is compressed twice. Unpack it once: <(zcat {file.name})")
    return readers.read(Pipe(handle, file.name, head), head, hints)
