"""A large region of a file in memory, for when its small boxes lie scattered over the file."""

from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box
from sce_cli.arrays.boxes import boxes, extents, tile
from sce_cli.arrays.threads import ordered_map
from sce_cli.arrays.views import Transposed, permuted, stored_axes

_PIECE_VALUES = 2**17  # transposed while it is still in the cache


class Window:
    """Reads the region in long runs when first asked, and keeps it in the order `wanted_axes`."""

    def __init__(self, base: Array, region: Box, wanted_axes: tuple[int, ...]) -> None:
        self.shape, self.dtype = base.shape, base.dtype
        self._base, self._region, self._wanted_axes = base, region, wanted_axes
        self._values: Transposed | None = None
        self._loading = Lock()

    def __getitem__(self, box: Box) -> NDArray[Any]:
        with self._loading:
            if self._values is None:
                self._values = self._loaded()
        return self._values[self._local(box)]

    def _loaded(self) -> Transposed:
        lengths, axes = extents(self._region), stored_axes(self._base)
        memory = np.empty(permuted(lengths, self._wanted_axes), self.dtype)
        values = Transposed(memory, self._wanted_axes)
        steps = tile(permuted(lengths, axes), _PIECE_VALUES)

        def load(piece: Box) -> None:
            box = permuted(piece, tuple(np.argsort(axes)))
            values[self._local(box)] = self._base[box]

        for _ in ordered_map(load, boxes(permuted(self._region, axes), steps), most=2):
            pass
        return values

    def _local(self, box: Box) -> Box:
        pairs = zip(box, self._region, strict=True)
        return tuple(slice(part.start - at.start, part.stop - at.start) for part, at in pairs)
