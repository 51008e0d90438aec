"""NumPy's .npy."""

import io
import sys
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from sce_cli.arrays import Array, Shape
from sce_cli.arrays.files import File, FileArray
from sce_cli.arrays.pipes import Pipe
from sce_cli.arrays.scratch import fortran, in_memory
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.formats.readers import narrow_floats, pickled
from sce_cli.formats.readers.contents import Arrays, Hints, single

_MAGIC = b"\x93NUMPY"


def read(file: File, hints: Hints) -> Arrays:
    return single(read_array(file))


def read_array(file: File, start: int = 0, end: int | None = None) -> Array:
    """Return the array that lies between two offsets of the file."""
    prefix = file.read(start, 8)
    if not prefix.startswith(_MAGIC) or prefix[6] not in (1, 2, 3):
        raise InputError(f"{file.name} is not an npy file of version 1, 2 or 3. Save it again.")
    length_field = file.read(start + 8, 2 if prefix[6] == 1 else 4)
    length = int.from_bytes(length_field, "little")
    if length > limits.NPY_HEADER_BYTES:
        raise InputError(
            f"{file.name} claims a header of {length:,} bytes; the limit is "
            f"{limits.NPY_HEADER_BYTES:,}."
        )
    offset = start + 8 + len(length_field)
    header = length_field + file.read(offset, length)
    try:
        shape, is_fortran, dtype = _parsed(header, version=prefix[6])
    except Exception:  # NumPy lets the errors of Python's tokenizer and parser through
        raise InputError(f"{file.name} has a damaged npy header. Save it again.") from None

    if dtype.hasobject:
        what = f"{file.name} holds pickled Python objects, which could run code when loaded."
        if end is None:
            load = "numpy.load(sys.argv[1], allow_pickle=True).tolist()"
            raise pickled.refusal(what, file.name, "numpy", load)
        raise InputError(f"{what} Save each array of numbers under a name of its own.")
    decode = None
    if dtype == np.dtype("V2"):
        note("bfloat16", f"Taking the 2-byte values of {file.name} as bfloat16, as JAX saves it.")
        dtype, decode = np.dtype("<u2"), narrow_floats.bfloat16
    if dtype.kind not in "biufU" or not 0 < dtype.itemsize <= 4096:
        raise InputError(
            f"{file.name} holds values of type {dtype}, not real numbers. "
            "Save it with x.astype('float32')."
        )
    limits.check_shape(shape, file.name)
    shape = shape or (1,)
    array = FileArray(file, offset + length, shape[::-1] if is_fortran else shape, dtype, decode)
    file.require(array.end, end)
    if end is None or isinstance(file, Pipe):
        file.must_end_at(array.end)
    values = _words(array) if dtype.kind == "U" else array
    return fortran(values) if is_fortran else values


@lru_cache(maxsize=64)  # the shards of a data set repeat a few headers, and parsing is slow
def _parsed(header: bytes, version: int) -> tuple[Shape, bool, np.dtype[Any]]:
    """Return a header's shape, whether it is in Fortran order, and its type."""
    parse = npy_format.read_array_header_1_0 if version == 1 else npy_format.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):
        return parse(io.BytesIO(header))


def _words(array: FileArray) -> Array:
    """Return class names as Python's strings."""
    if array.end - array.offset > limits.TEXT_BYTES:
        raise InputError(f"{array.file.name} holds too much text. Save class indices instead.")
    strings = np.ascontiguousarray(in_memory(array), array.dtype.newbyteorder("="))
    if strings.view(np.uint32).max() > sys.maxunicode:
        raise InputError(f"{array.file.name} holds damaged text. Save it again.")
    return strings.astype(object)
