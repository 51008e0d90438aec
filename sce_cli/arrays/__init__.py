"""Arrays of any size, read a box at a time."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Box = tuple[slice, ...]  # a start and a stop for every axis


class Array(Protocol):
    """A NumPy array, or something on disk that is indexed like one."""

    @property
    def shape(self) -> Shape: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, box: Box, /) -> NDArray[Any]: ...


class WritableArray(Array, Protocol):
    def __setitem__(self, box: Box, values: NDArray[Any], /) -> None: ...
