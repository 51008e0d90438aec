"""The loss or KL of each pixel as a PNG. It is written row by row, so its size has no bound."""

import struct
import zlib
from math import prod

import numpy as np

from sce_cli.arrays.boxes import pieces, squeezed
from sce_cli.arrays.views import mapped
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import counted, shape_text
from sce_cli.export.destination import Destination
from sce_cli.metrics.breakdown import Breakdown
from sce_cli.metrics.listings import ByPosition
from sce_cli.problem.dataset import Dataset

# Brightness rises all the way, so the map also reads in greys.
_STOPS = ((0, 0, 0), (110, 20, 90), (220, 70, 40), (250, 190, 40), (255, 255, 220))
_IGNORED_COLOUR = (70, 130, 180)
_LEVELS = 255  # the palette's last entry marks ignored pixels


def check_drawable(dataset: Dataset) -> None:
    """Refuse, before the work, an input that is no image or batch of sequences."""
    if dataset.is_many:
        raise InputError("A PNG shows one file. Find the worst with --per file, and draw that one.")
    positions = dataset.first.layout.positions
    if len(positions) < 2 or len(squeezed(positions[:-2])) > 1:
        raise InputError(
            f"A PNG needs images or sequences, but the positions are {shape_text(positions)}. "
            "Give the logits their shape with --shape N,C,H,W, or write CSV."
        )


def write(breakdown: Breakdown, to: Destination) -> None:
    """Write the map as a PNG image. The images of a batch are stacked from top to bottom."""
    assert isinstance(breakdown.asked, ByPosition)
    losses = mapped(
        breakdown.asked.array(), lambda rows: np.where(rows["scored"], rows["value"], np.nan)
    )
    width, height = losses.shape[-1], prod(losses.shape[:-1])
    top = max(float(part.max(where=part < np.inf, initial=0)) for _, part in pieces(losses))
    legend = f"black is 0 and white {top:.4g}, on a square-root scale; blue is ignored"
    what = {"loss": "Cross-entropy", "kl": "KL"}.get(breakdown.statistic.key, "Rise of the loss")

    def chunk(kind: bytes, data: bytes) -> None:
        to.write(
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    levels, stops = np.linspace(0, 1, _LEVELS), np.linspace(0, 1, len(_STOPS))
    ramp = np.transpose(
        [np.interp(levels, stops, channel) for channel in zip(*_STOPS, strict=True)]
    )
    to.write(b"\x89PNG\r\n\x1a\n")
    chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0))
    chunk(b"PLTE", ramp.round().astype(np.uint8).tobytes() + bytes(_IGNORED_COLOUR))
    chunk(b"tEXt", f"Description\0{what} per pixel: {legend}".encode())
    compressor = zlib.compressobj(3)
    for box, part in pieces(losses):
        shades = np.sqrt(np.clip(part / (top or 1), 0, 1)) * (_LEVELS - 1) + 0.5
        rows = np.nan_to_num(shades, nan=_LEVELS).astype(np.uint8).reshape(-1, part.shape[-1])
        filter_bytes = 1 if box[-1].start == 0 else 0  # each row starts with one
        chunk(b"IDAT", compressor.compress(np.pad(rows, ((0, 0), (filter_bytes, 0))).tobytes()))
    chunk(b"IDAT", compressor.flush())
    chunk(b"IEND", b"")
    images = prod(losses.shape[:-2])
    order = ", top to bottom" if images > 1 else ""
    note(
        "map-legend",
        f"The map shows {counted(images, 'image')}{order}: {legend}.",
    )
