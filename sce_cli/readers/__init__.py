"""Bytes to arrays. The content decides the format."""

import os
import stat
import sys
from typing import IO

from sce_cli.arrays.files import File, Pipe, read_available
from sce_cli.arrays.scratch import ScratchFile
from sce_cli.base import limits
from sce_cli.base.messages import InputError, unreadable
from sce_cli.readers import npy, png, pytorch, safetensors
from sce_cli.readers.contents import Arrays, Hints, Table

_SPREADSHEET = (
    "a spreadsheet. Save it as 'CSV UTF-8', or convert it: "
    "pandas.read_excel(PATH).to_csv('table.csv', index=False)"
)
_UNREAD = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which could run code when loaded. If you trust it, convert it: "
        "np.save('logits.npy', pickle.load(open(PATH, 'rb')))"
    ),
    (b"\xd0\xcf\x11\xe0",): _SPREADSHEET,
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"): (
        "compressed. Unpack it through a pipe, as in <(zcat PATH)"
    ),
    (b"\x89HDF",): "an HDF5 file. Convert it: np.save('logits.npy', h5py.File(PATH)[NAME])",
    (b"PAR1",): "a Parquet file. Convert it: pandas.read_parquet(PATH).to_csv('table.csv')",
    (b"\xff\xd8\xff",): "a JPEG, whose compression changes labels. Save masks as PNG or npy",
}


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_path(path: str, hints: Hints) -> Arrays | Table:
    """Read a file, a pipe or, for `-`, standard input. Arrays may keep the file open."""
    name = source_name(path)
    if path == "-" and sys.stdin is None:
        raise InputError("Standard input is closed, so there is no data to read.")
    try:
        return _read(sys.stdin.buffer if path == "-" else open(path, "rb"), name, hints)
    except OSError as error:
        raise unreadable(name, error) from None


def read_typed(argument: str, source: str) -> Arrays | Table | None:
    """None if the argument does not look like values."""
    from sce_cli.readers import text

    return text.read_typed(argument, source)


def _read(handle: IO[bytes], name: str, hints: Hints) -> Arrays | Table:
    is_file = stat.S_ISREG(os.fstat(handle.fileno()).st_mode) and handle.tell() == 0
    head = handle.read(512)
    file = File(handle, name) if is_file else Pipe(handle, name, head)
    if head.startswith(npy.MAGIC):
        return npy.read(file)
    if head.startswith(b"PK\x03\x04"):
        return _read_zip(_seekable(file, head))
    if head.startswith(png.MAGIC):
        return png.read(_seekable(file, head))
    if head.startswith(pytorch.LEGACY_MAGIC):
        return pytorch.read(_seekable(file, head))
    if safetensors.recognises(head):
        return safetensors.read(_seekable(file, head))
    for magics, what in _UNREAD.items():
        if head.startswith(magics):
            raise InputError(f"{name} is {what}")
    from sce_cli.readers import text  # only now: compiling its patterns takes a while

    if b"\0\0" in head or head.count(0) > len(head) // 4:
        raise text.not_text(name, 1)
    return text.read(text.decode(handle, name, file.size(), limits.TEXT_BYTES, head), name, hints)


def _read_zip(file: File) -> Arrays:
    from sce_cli.readers import npz  # zipfile is slow to import

    archive = npz.open_archive(file)
    members = archive.namelist()
    if any(member.endswith("data.pkl") for member in members):
        return pytorch.read(file)
    if any(member.startswith("xl/") or member == "content.xml" for member in members):
        raise InputError(f"{file.name} is {_SPREADSHEET}")
    return npz.read(file, archive)


def _seekable(file: File, head: bytes) -> File:
    if not isinstance(file, Pipe):
        return file
    kept, size, data = ScratchFile(file.name), 0, head
    while data:
        kept.write(memoryview(data), [size])
        size, data = size + len(data), read_available(file.handle, 2**20)
    return kept
