"""HDF5, through h5py, a box at a time. A data set in a group is named group/name."""

from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box
from sce_cli.arrays.files import File
from sce_cli.arrays.views import Computed
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.readers.contents import Arrays, Hints
from sce_cli.readers.library import imported, reading

_LEAST_CACHE_BYTES, _MOST_CACHE_BYTES = 2**25, 2**30


def read(file: File, hints: Hints) -> Arrays:
    h5py, found = imported("h5py", "h5py", file.name), dict[str, Any]()
    with reading(file.name, "HDF5 file"):
        with h5py.File(file.handle, "r") as opened:
            opened.visititems(found.__setitem__)
            needs = {
                name: _cache_bytes(d) for name, d in found.items() if isinstance(d, h5py.Dataset)
            }
        opened = h5py.File(file.handle, "r", rdcc_nbytes=max(needs.values(), default=0))
        return Arrays({name: partial(_load, file, name, opened[name]) for name in needs})


def _cache_bytes(dataset: Any) -> int:
    """Return the room for two bands of compressed chunks, so that none is unpacked twice.

    A band spans all axes but the first, and threads may be at work in two of them.
    """
    if not dataset.chunks or not dataset.id.get_create_plist().get_nfilters():
        return _LEAST_CACHE_BYTES
    counts = (
        -(-length // step) for length, step in zip(dataset.shape, dataset.chunks, strict=True)
    )
    band = prod(list(counts)[1:]) * prod(dataset.chunks) * dataset.dtype.itemsize
    return int(min(max(2 * band, _LEAST_CACHE_BYTES), _MOST_CACHE_BYTES))


def _load(file: File, name: str, dataset: Any) -> Array:
    """Return a data set as an array that is read on demand, or stop if it holds no plain values."""
    source = f"{file.name}:{name}"

    def read_box(box: Box) -> NDArray[Any]:
        with reading(source, "HDF5 file"):
            values: NDArray[Any] = dataset[box]
        file.check_unchanged()
        return values

    with reading(source, "HDF5 file"):
        limits.check_shape((0,) if dataset.shape is None else dataset.shape, source)
        if dataset.external or dataset.is_virtual:
            raise InputError(f"{source} keeps its values in other files. Give those files.")
        if {"scale_factor", "add_offset"} & set(dataset.attrs):
            raise InputError(f"{source} is packed with a scale_factor. Save the real values.")
        if dataset.dtype.kind in "OS" and dataset.nbytes <= limits.TEXT_BYTES:
            return np.atleast_1d(np.array(dataset.asstr("utf-8")[()], object))
        if dataset.dtype.kind not in "biuf":
            raise InputError(f"{source} holds values of type {dataset.dtype}, not real numbers.")
        return (
            Computed(dataset.shape, dataset.dtype, read_box)
            if dataset.shape
            else np.atleast_1d(dataset[()])
        )
