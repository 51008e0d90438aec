"""NumPy's .npz: a zip of npy files."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from sce_cli.arrays import Array
from sce_cli.arrays.files import File, Pipe
from sce_cli.base.messages import InputError
from sce_cli.readers import npy
from sce_cli.readers.contents import Arrays


@contextmanager
def _unzipping(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile and its decompressors share no error class
        raise InputError(
            f"{name} is a damaged or cut-short zip archive ({error}). Save or copy it again."
        ) from None


class _Member(Pipe):
    """A compressed member, unpacked as it is read."""

    def __init__(self, handle: IO[bytes], name: str, archive: File) -> None:
        super().__init__(handle, name)
        self._archive = archive  # keeps it open

    def read_some(self, buffer: memoryview, offset: int) -> int:
        with _unzipping(self.name):
            return super().read_some(buffer, offset)


def open_archive(file: File) -> zipfile.ZipFile:
    with _unzipping(file.name):
        return zipfile.ZipFile(file.handle)


def read(file: File, archive: zipfile.ZipFile) -> Arrays:
    members = [info for info in archive.infolist() if info.filename.endswith(".npy")]
    if not members:
        raise InputError(f"{file.name} is a zip archive with no npy file in it. Unpack it first.")
    return Arrays({info.filename[:-4]: partial(_load, file, archive, info) for info in members})


def _load(file: File, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Array:
    name = f"{file.name}:{info.filename[:-4]}"
    with _unzipping(name):
        handle = archive.open(info)
    if info.compress_type != zipfile.ZIP_STORED:
        return npy.read_array(_Member(handle, name, file), end=info.file_size)
    # Uncompressed members are read in place, past the local header and its two fields.
    lengths = struct.unpack("<HH", file.read(info.header_offset + 26, 4))
    start = info.header_offset + 30 + sum(lengths)
    return npy.read_array(file.renamed(name), start, start + info.file_size)
