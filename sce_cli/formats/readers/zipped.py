"""Zip archives: NumPy's .npz, and the way to the other formats that are zips."""

import struct
import zipfile
import zlib
from functools import partial
from typing import IO, cast

from sce_cli.arrays import Array
from sce_cli.arrays.files import File
from sce_cli.arrays.pipes import Pipe
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import progress
from sce_cli.formats.readers import npy
from sce_cli.formats.readers.contents import Arrays, Contents, Hints
from sce_cli.formats.readers.library import Unpacking, reading

_PIECE_BYTES = 2**20


def read(file: File, hints: Hints) -> Contents:
    """Read a zip archive as what it is: a PyTorch file, a spreadsheet or npz."""
    with reading(file.name, "zip archive"):
        archive = zipfile.ZipFile(file.handle)
    every = archive.infolist()
    if any(info.filename.endswith("data.pkl") for info in every):
        from sce_cli.formats.readers import pytorch

        with reading(file.name, "PyTorch file"):  # torch.load checks no checksum
            if any(info.CRC for info in every) and (bad := archive.testzip()):
                raise ValueError(f"bad checksum in {bad}")
        return pytorch.read(file, hints)
    if any(info.filename.startswith("xl/") or info.filename == "content.xml" for info in every):
        from sce_cli.formats.readers import spreadsheet

        if sum(info.file_size for info in every) > limits.TEXT_BYTES:
            raise limits.too_much_text(file.name, limits.TEXT_BYTES)
        return spreadsheet.read(file, hints)
    members = {info.filename[:-4]: info for info in every if info.filename.endswith(".npy")}
    if not members:
        raise InputError(f"{file.name} is a zip archive with no npy file in it. Unpack it first.")
    loaders = {name: partial(_load, file, archive, info) for name, info in members.items()}
    return Arrays(dict(loaders), verify=lambda name: _verify(file, members[name]))


def _load(file: File, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Array:
    name = f"{file.name}:{info.filename[:-4]}"
    if info.compress_type == zipfile.ZIP_STORED:
        start = _start_of(file, info)
        return npy.read_array(file.renamed(name), start, start + info.file_size)
    with reading(name, "zip archive"):
        handle = cast(IO[bytes], Unpacking(archive.open(info), name, "zip archive", file))
    return npy.read_array(Pipe(handle, name), end=info.file_size)


def _start_of(file: File, info: zipfile.ZipInfo) -> int:
    """Return where an uncompressed member's data starts, past its local header."""
    with reading(file.name, "zip archive"):
        lengths: tuple[int, int] = struct.unpack("<HH", file.read(info.header_offset + 26, 4))
    return info.header_offset + 30 + sum(lengths)


def _verify(file: File, info: zipfile.ZipInfo) -> None:
    """Check a member's checksum, which zipfile does only for those that it unpacks."""
    if info.compress_type != zipfile.ZIP_STORED:
        return
    start, checksum = _start_of(file, info), 0
    buffer = memoryview(bytearray(min(info.file_size, _PIECE_BYTES)))
    for done in range(0, info.file_size, _PIECE_BYTES):
        file.fill(piece := buffer[: info.file_size - done], [start + done])
        checksum = zlib.crc32(piece, checksum)
        progress("Checking", done + len(piece), info.file_size)
    if checksum != info.CRC:
        raise InputError(
            f"{file.name}:{info.filename[:-4]} is damaged: its checksum (CRC) does not match. "
            "Save or copy it again."
        )
