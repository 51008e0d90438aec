"""Parquet and Feather, through pyarrow."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.readers.contents import Hints, Table
from sce_cli.readers.library import imported, reading
from sce_cli.readers.names import is_id


def read(file: File, hints: Hints) -> Table:
    arrow = imported("pyarrow", "pyarrow", file.name)
    with reading(file.name, "Parquet or Feather file"):
        table = _load(file).flatten()
        limits.check_shape(table.shape, file.name)
        pandas_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
        numbers, texts, lists = np.zeros(table.shape, order="F"), {}, {}
        for index, (name, column) in enumerate(zip(names, table.columns, strict=True)):
            values = _numbers(arrow, column) if name and name not in pandas_index else None
            if values is None or (is_id(name) and values.dtype.kind != "f"):  # ids keep all digits
                texts[index] = partial(_words, column, file.name)
            elif values.ndim > 1:
                lists[index] = values
            else:
                numbers[:, index] = values
    singles = frozenset(index for index, each in enumerate(table.schema) if each.type == "float32")
    return Table(tuple(names), numbers, dict(texts), (), lists, singles)


def _load(file: File) -> Any:
    file.handle.seek(0)
    if file.read(0, 4) == b"PAR1":
        parquet = imported("pyarrow.parquet", "pyarrow", file.name)
        opened = parquet.ParquetFile(file.handle, page_checksum_verification=True)
        limits.check_cells(opened.metadata.num_rows * opened.metadata.num_columns, file.name)
        return opened.read()
    if file.read(0, 1) == b"\xff":  # as Hugging Face's data sets are saved
        return imported("pyarrow.ipc", "pyarrow", file.name).open_stream(file.handle).read_all()
    return imported("pyarrow.feather", "pyarrow", file.name).read_table(file.handle)


def _numbers(arrow: Any, column: Any) -> NDArray[Any] | None:
    """None unless every cell holds a number, or a list of them as long as the others."""
    values, shape = column.combine_chunks(), [len(column)]
    if arrow.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    while hasattr(values, "value_lengths") and not values.null_count:
        lengths = np.unique(values.value_lengths().to_numpy())
        if len(lengths) != 1 or not lengths[0]:
            return None
        values, shape = values.flatten(), [*shape, int(lengths[0])]
    kinds = (arrow.types.is_integer, arrow.types.is_floating, arrow.types.is_decimal)
    is_number = any(is_kind(values.type) for is_kind in kinds) or (
        shape[1:] and values.type == "bool"
    )
    if values.null_count or not is_number:
        return None
    array: NDArray[Any] = values.to_numpy(zero_copy_only=False).reshape(shape)
    return array.astype(np.float64) if array.dtype.kind == "O" else array


def _words(column: Any, source: str) -> list[str]:
    with reading(source, "Parquet or Feather file"):
        return ["" if cell is None else str(cell) for cell in column.to_pylist()]
