"""Label masks in PNG: palette indices or grey levels."""

import struct

import numpy as np

from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.base.messages import InputError, needs_formats
from sce_cli.readers.contents import Arrays, single

MAGIC = b"\x89PNG\r\n\x1a\n"
_GREY, _PALETTE, _GREY_AND_ALPHA = 0, 3, 4


def read(file: File) -> Arrays:
    width, height, bits, colour_type = struct.unpack(">IIBB", file.read(16, 10))
    if width * height > limits.PNG_PIXELS:
        raise InputError(
            f"{file.name} claims {width:,}×{height:,} pixels; the limit for a PNG is "
            f"{limits.PNG_PIXELS:,}. Save the mask as npy."
        )
    if colour_type not in (_GREY, _PALETTE, _GREY_AND_ALPHA):
        raise InputError(
            f"{file.name} is a colour image, and colours do not say which class a pixel has. "
            "Save the mask with palette indices or grey levels (Pillow's mode P or L)."
        )
    if colour_type == _GREY_AND_ALPHA:
        raise InputError(
            f"{file.name} has two values a pixel, grey and alpha. Save it with grey levels alone."
        )
    try:
        from PIL import Image
    except ImportError:
        raise needs_formats(f"Reading the PNG {file.name}", "pillow") from None
    try:
        with Image.open(file.handle, formats=["PNG"]) as image:
            mask = np.asarray(image)
    except Exception as error:  # Pillow raises OSError, SyntaxError, ValueError and more
        raise InputError(f"{file.name} is a damaged PNG ({error}). Save it again.") from None
    if mask.dtype == np.bool_:
        mask = mask.astype(np.uint8)
    elif colour_type == _GREY and bits < 8:  # Pillow stretches these levels to 0..255
        mask = mask // (255 // (2**bits - 1))
    return single(mask)
