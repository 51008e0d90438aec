"""HDF5, through h5py, a box at a time. A data set in a group is named group/name."""

from functools import partial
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

_CHUNK_CACHE_BYTES = 2**25  # a compressed chunk serves many boxes


def read(file: File, hints: Hints) -> Arrays:
    h5py, found = imported("h5py", "h5py", file.name), dict[str, Any]()
    with reading(file.name, "HDF5 file"):
        h5py.File(file.handle, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES).visititems(found.__setitem__)
    datasets = {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}
    return Arrays({name: partial(_load, file, name, item) for name, item in datasets.items()})


def _load(file: File, name: str, dataset: Any) -> Array:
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
