"""Sequences of uneven length, kept end to end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape


@dataclass(frozen=True, eq=False, repr=False)
class Uneven:
    """It is indexed as the flat array of its values."""

    values: NDArray[Any]
    lengths: NDArray[np.intp]
    missing: NDArray[np.bool_]  # where the value was null, and is now 0
    tokens: NDArray[np.int32] | None = None

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def __getitem__(self, box: Box) -> NDArray[Any]:
        return self.values[box]

    def in_order(self, rows: NDArray[np.intp]) -> "Uneven":
        """Return these sequences, in this order."""
        lengths, ends = self.lengths[rows], np.cumsum(self.lengths)[rows]
        flat = np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths)
        tokens = None if self.tokens is None else self.tokens[flat]
        return Uneven(self.values[flat], lengths, self.missing[flat], tokens)


def row_count(array: Array) -> int:
    return len(array.lengths) if isinstance(array, Uneven) else array.shape[0]
