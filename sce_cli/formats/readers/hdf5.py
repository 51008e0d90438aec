"""HDF5, through h5py, a box at a time. A data set in a group is named group/name."""

from collections.abc import Iterator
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
from sce_cli.base.notices import stop
from sce_cli.formats.readers.contents import Arrays, Hints
from sce_cli.formats.readers.library import imported, reading

_LEAST_CACHE_BYTES, _MOST_CACHE_BYTES = 2**25, 2**30


def read(file: File, hints: Hints) -> Arrays:
    h5py = imported("h5py", "h5py", file.name)
    with reading(file.name, "HDF5 file"):
        with h5py.File(file.handle, "r") as opened:
            needs = {name: _cache_bytes(each) for name, each in _data_sets(h5py, opened, "", ())}
        opened = h5py.File(file.handle, "r", rdcc_nbytes=max(needs.values(), default=0))
        return Arrays({name: partial(_load, file, name, opened[name]) for name in needs})


def _data_sets(
    h5py: Any, group: Any, path: str, above: tuple[Any, ...]
) -> Iterator[tuple[str, Any]]:
    """Yield each data set under each of its names. `visititems` would pass over the links."""
    for key in group:
        is_external = isinstance(group.get(key, getlink=True), h5py.ExternalLink)
        item = None if is_external else group.get(key)
        if isinstance(item, h5py.Dataset):
            yield path + key, item
        elif isinstance(item, h5py.Group) and item not in (*above, group):
            yield from _data_sets(h5py, item, f"{path}{key}/", (*above, group))


def _is_partly_unwritten(dataset: Any) -> bool:
    if not dataset.chunks:
        return not dataset.id.get_storage_size()
    counts = (
        -(-length // step) for length, step in zip(dataset.shape, dataset.chunks, strict=True)
    )
    return bool(dataset.id.get_num_chunks() < prod(counts))


def _fill_value(dataset: Any) -> Any:
    """Return the mark of a float that was never written, unless it is the default of 0."""
    mark = np.ravel(dataset.attrs.get("_FillValue", dataset.fillvalue))[0]
    return mark if dataset.dtype.kind == "f" and mark and mark != -np.inf else None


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
        if fill is not None and (values == fill).any():
            raise InputError(
                f"{source} holds its fill value {fill:g}, so some of it was never written."
            )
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
        if _is_partly_unwritten(dataset):
            stop(
                "unwritten-values",
                f"Some of {source} was never written, and reads as its fill value.",
            )
        fill = _fill_value(dataset)
        return (
            Computed(dataset.shape, dataset.dtype, read_box)
            if dataset.shape
            else np.atleast_1d(dataset[()])
        )
