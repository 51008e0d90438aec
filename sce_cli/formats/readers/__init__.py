"""Bytes to arrays or a table. The content decides the format, through the table below."""

import os
import stat
import sys
from importlib import import_module
from typing import IO, NamedTuple

from sce_cli.arrays.files import File, ScratchFile
from sce_cli.arrays.pipes import Pipe, read_available
from sce_cli.base import limits
from sce_cli.base.errors import InputError, NoRows, unreadable
from sce_cli.base.notices import silenced
from sce_cli.formats.readers.cells import not_text
from sce_cli.formats.readers.contents import Contents, Hints


class Format(NamedTuple):
    """`module`, which is imported only when needed, has `read(file, hints)`."""

    module: str
    magic: bytes | tuple[bytes, ...]
    offset: int = 0
    streams: bool = False  # else a pipe is first copied to a temporary file


_HDF5 = b"\x89HDF"
FORMATS = (
    Format("npy", b"\x93NUMPY", streams=True),
    Format("gzipped", b"\x1f\x8b", streams=True),
    Format("zipped", b"PK\x03\x04"),  # npz, PyTorch, xlsx and ods
    Format("png", b"\x89PNG\r\n\x1a\n"),
    Format("pytorch", b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"),
    Format("safetensors", b"\0{", offset=7),
    Format("hdf5", _HDF5),
    Format("arrow", (b"PAR1\x15", b"ARROW1\0", b"FEA1\0", b"\xff\xff\xff\xff")),
    Format("spreadsheet", b"\xd0\xcf\x11\xe0"),
    Format("pickled", (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"), streams=True),
)
_FROM_MATLAB = "Export it with writematrix(x, 'x.csv')"
_FROM_R = "Export it with write.csv(x, 'x.csv', row.names = FALSE)"
_UNREAD: dict[bytes | tuple[bytes, ...], str] = {
    b"\x28\xb5\x2f\xfd": "compressed. Give it as <(zstdcat {})",
    b"\xfd7zXZ": "compressed. Give it as <(xzcat {})",
    b"BZh9": "compressed. Give it as <(bzcat {})",
    b"\xff\xd8\xff": "a JPEG, whose compression changes labels. Save masks as PNG or npy",
    (b"II*\0", b"MM\0*", b"GIF87a", b"GIF89a"): "a TIFF or GIF image. Save masks as PNG or npy",
    (b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"): f"a MATLAB file. {_FROM_MATLAB}",
    (b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"): f"an R data file. {_FROM_R}",
    b"SQLite format 3\0": "an SQLite database. Export a table with sqlite3 -csv -header",
    (b"<stata_dta>", b"$FL2@(#)"): "a Stata or SPSS file. Export it as CSV",
}


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def open_path(path: str) -> tuple[File, bytes]:
    """Open a file, a pipe or, for `-`, standard input, and return it with its first bytes."""
    if path == "-" and sys.stdin is None:
        raise InputError("Standard input is closed, so there is no data to read.")
    try:
        handle: IO[bytes] = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        is_file = stat.S_ISREG(os.fstat(handle.fileno()).st_mode) and handle.tell() == 0
        head = handle.read(512)
    except OSError as error:
        raise unreadable(source_name(path), error) from None
    if is_file:
        return File(handle, source_name(path)).watched(), head
    return Pipe(handle, source_name(path), head), head


def read(file: File, head: bytes, hints: Hints) -> Contents:
    """Read a file in the format that its contents show. Arrays may keep the file open."""
    found = next((f for f in FORMATS if head.startswith(f.magic, f.offset)), None)
    if found is None and _is_hdf5_after_a_user_block(file, head):
        found = Format("hdf5", _HDF5)
    if found is None:
        _refuse_what_is_no_text(file.name, head)
        may_be_replies = head.lstrip().startswith(b"{")  # which stream, at any size
        file = seekable(file, head, None if may_be_replies else limits.TEXT_BYTES)
    elif not found.streams:
        file = seekable(file, head)
    module = import_module(f"{__name__}.{found.module if found else 'text'}")
    contents: Contents = module.read(file, hints)
    file.check_unchanged()
    return contents


def _is_hdf5_after_a_user_block(file: File, head: bytes) -> bool:
    """MATLAB's files are such too, but hold their matrices transposed."""
    size = 0 if isinstance(file, Pipe) or head.startswith(b"MATLAB") else file.size() or 0
    offsets = (2**power for power in range(9, 21) if 2**power + len(_HDF5) <= size)
    return any(file.read(offset, len(_HDF5)) == _HDF5 for offset in offsets)


def has_no_rows(path: str) -> bool:
    """Return whether a small file is a table without rows, as Spark writes for an empty part."""
    try:
        size = os.path.getsize(path) if os.path.isfile(path) else None
        if size == 0:  # otherwise it is more likely cut short
            return os.path.exists(os.path.join(os.path.dirname(path), "_SUCCESS"))
        if size and size < 2**16 and not path.endswith((".npy", ".npz", ".png", ".pt")):
            with silenced():
                read(*open_path(path), Hints())
    except (InputError, OSError) as error:
        return isinstance(error, NoRows)
    return False


def _refuse_what_is_no_text(name: str, head: bytes) -> None:
    for magic, what in _UNREAD.items():
        if head.startswith(magic):
            raise InputError(f"{name} is {what.format(name)}")
    if b"\0\0" in head or head.count(0) > len(head) // 4:
        raise not_text(name, 1)


def seekable(file: File, head: bytes, most_text: int | None = None) -> File:
    if isinstance(file, Pipe):
        pipe, file, size, data = file, ScratchFile(file.name), 0, head
        while data and size <= (most_text or size):
            file.write(memoryview(data), [size])
            size, data = size + len(data), read_available(pipe.handle, 2**20)
    if most_text and (file.size() or 0) > most_text:
        raise limits.too_much_text(file.name, most_text)
    return file
