"""Label masks in PNG: palette indices or grey levels."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.words import listed
from sce_cli.formats.readers.contents import Arrays, Hints, single
from sce_cli.formats.readers.library import imported, reading

_GREY = 0


def read(file: File, hints: Hints) -> Arrays:
    width, height, bits, colour_type = struct.unpack(">IIBB", file.read(16, 10))
    if width * height > limits.PNG_PIXELS:
        raise InputError(
            f"{file.name} claims {width:,}×{height:,} pixels; the limit for a PNG is "
            f"{limits.PNG_PIXELS:,}. Save the mask as npy."
        )
    pillow = imported("PIL.Image", "pillow", file.name)
    with reading(file.name, "PNG"):
        pillow.open(file.handle, formats=["PNG"]).verify()  # loading skips the pixels' checksums
        with pillow.open(file.handle, formats=["PNG"]) as image:
            mask, palette = np.asarray(image), image.getpalette() if image.mode == "P" else None
    if palette:
        _doubt_a_grey_palette(mask, np.reshape(palette, (-1, 3)), file.name)
    if mask.ndim == 3:
        mask = _grey_levels(mask, bits, file.name)
    if mask.dtype == np.bool_:
        mask = mask.astype(np.uint8)
    elif colour_type == _GREY and bits < 8:  # Pillow stretches these levels to 0..255
        mask = mask // (255 // (2**bits - 1))
    return single(mask)


def _doubt_a_grey_palette(indices: NDArray[Any], colours: NDArray[Any], source: str) -> None:
    """Stop if the labels could be the greys: optimisers repack a grey mask with a palette."""
    used = np.flatnonzero(np.bincount(indices.ravel())[: len(colours)])
    levels = colours[used, 0]
    if (colours[used] == levels[:, None]).all() and (levels != used).any():
        stop(
            "grey-palette",
            f"The labels of {source} are taken as its palette indices ({listed(used, 6)}), but "
            f"the palette holds the grey levels {listed(levels, 6)}. If those are the labels, "
            "save the mask again after Pillow's convert('L').",
        )


def _grey_levels(pixels: NDArray[Any], bits: int, source: str) -> NDArray[Any]:
    """Return the levels of a grey mask that was saved as RGB, or with an alpha channel."""
    has_alpha = pixels.shape[2] % 2 == 0
    colours = pixels[..., :-1] if has_alpha else pixels
    # Pillow's convert() would give brightnesses or palette slots, which may pass for classes.
    advice = "Make an array of each pixel's class index, and save that as a PNG or an npy file."
    if bits > 8 or (colours != colours[..., :1]).any():
        raise InputError(
            f"{source} is a colour image, and colours do not say which class a pixel has. {advice}"
        )
    if has_alpha and np.ptp(pixels[..., -1]):
        raise InputError(
            f"{source} has an alpha channel that varies, and may hold the mask. {advice}"
        )
    return np.ascontiguousarray(colours[..., 0])
