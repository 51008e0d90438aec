"""A large region of a file in memory, for when its small boxes lie scattered over the file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box
from sce_cli.arrays.boxes import boxes, extents, tile
from sce_cli.arrays.threads import ordered_map
from sce_cli.arrays.views import Transposed, permuted, stored_axes

_PIECE_VALUES = 2**17  # transposed while it is still in the cache


class Window:
    """Reads the region in long runs, and keeps it with its axes in the order `wanted_axes`."""

    def __init__(self, base: Array, region: Box, wanted_axes: tuple[int, ...]) -> None:
        self.shape, self.dtype, self._region = base.shape, base.dtype, region
        memory = np.empty(permuted(extents(region), wanted_axes), base.dtype)
        self._values = Transposed(memory, wanted_axes)
        axes = stored_axes(base)
        steps = tile(permuted(extents(region), axes), _PIECE_VALUES)

        def load(piece: Box) -> None:
            box = permuted(piece, tuple(np.argsort(axes)))
            self._values[self._local(box)] = base[box]

        for _ in ordered_map(load, boxes(permuted(region, axes), steps), most=2):
            pass

    def __getitem__(self, box: Box) -> NDArray[Any]:
        return self._values[self._local(box)]

    def _local(self, box: Box) -> Box:
        pairs = zip(box, self._region, strict=True)
        return tuple(slice(part.start - at.start, part.stop - at.start) for part, at in pairs)
