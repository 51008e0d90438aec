"""safetensors: a JSON header, then raw arrays."""

import json
from functools import partial
from typing import Any

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.files import File, FileArray
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.words import quoted
from sce_cli.formats.readers import narrow_floats
from sce_cli.formats.readers.contents import Arrays, Hints

_TYPES = {"BOOL": "?", "BF16": "<u2", "F8_E5M2": "u1", "F8_E4M3": "u1"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind, sizes in (("f", (2, 4, 8)), ("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)))
    for size in sizes
}


def read(file: File, hints: Hints) -> Arrays:
    length = int.from_bytes(file.read(0, 8), "little")
    if length > limits.SAFETENSORS_HEADER_BYTES:
        raise InputError(
            f"{file.name} claims a safetensors header of {length:,} bytes; the limit is "
            f"{limits.SAFETENSORS_HEADER_BYTES:,}."
        )
    text = file.read(8, length)
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        raise _damaged(file.name) from None
    if not isinstance(header, dict):
        raise _damaged(file.name)
    header.pop("__metadata__", None)
    return Arrays({name: partial(_load, file, 8 + length, name, header[name]) for name in header})


def _load(file: File, start: int, name: str, entry: Any) -> Array:
    source = f"{file.name}:{name}"
    match entry:
        case {"dtype": str(kind), "shape": [*shape], "data_offsets": [int(begin), int(end)]}:
            if kind not in _TYPES:
                raise InputError(f"{source} has the type {quoted(kind)}. Save it as float32.")
            limits.check_shape(shape, source)
            dtype = np.dtype(_TYPES[kind])
            array = FileArray(
                file, start + begin, tuple(shape) or (1,), dtype, narrow_floats.BY_NAME.get(kind)
            )
            if begin >= 0 and array.end == start + end:
                file.require(array.end)
                return array
    raise _damaged(source)


def _damaged(source: str) -> InputError:
    return InputError(f"{source} has a damaged safetensors header. Save it again.")
