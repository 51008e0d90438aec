"""Parquet and Feather, through pyarrow."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.base.errors import NoRows
from sce_cli.formats.readers.contents import Hints, Table, loses_digits
from sce_cli.formats.readers.library import imported, reading


def read(file: File, hints: Hints) -> Table:
    """Read a Parquet or Feather file as a table, with any index that pandas stored."""
    arrow = imported("pyarrow", "pyarrow", file.name)
    with reading(file.name, "Parquet or Feather file"):
        table = _load(file)
        table.validate(full=True)  # a damaged offset would crash the process in a conversion
        table = _with_plain_lists(arrow, table).flatten()
        pandas_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        ranges = _range_indexes(pandas_index, table.num_rows)
    if not table.num_rows:
        raise NoRows(f"{file.name} is empty: it has no rows.")
    limits.check_shape(table.shape, file.name)
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    numbers, texts, lists = np.zeros(table.shape, order="F"), {}, {}
    for index, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        values = _numbers(arrow, column) if name and name not in pandas_index else None
        if values is None or loses_digits(values):
            texts[index] = partial(_words, arrow, column)
        elif values.ndim > 1:
            lists[index] = values
        else:
            numbers[:, index] = values
    types = {"float": "float32", "halffloat": "float16"}
    narrow = {
        at: types[str(each.type)] for at, each in enumerate(table.schema) if str(each.type) in types
    }
    return Table(tuple(names), numbers, dict(texts), (), lists, narrow, ranges)


def _with_plain_lists(arrow: Any, table: Any) -> Any:
    """Return the table with its tensors and Spark's vectors as lists."""
    for index, column in enumerate(table.columns):
        if isinstance(column.type, arrow.FixedShapeTensorType):
            values = column.combine_chunks().to_numpy_ndarray()
        elif _is_a_vector_of_scores(arrow, table.schema.field(index)):
            values = np.array(list(map(_dense, column.to_pylist())))
        else:
            continue
        lists = arrow.array(values.ravel())
        for length in values.shape[:0:-1]:
            lists = arrow.FixedSizeListArray.from_arrays(lists, length)
        table = table.set_column(index, table.column_names[index], lists)
    return table


def _is_a_vector_of_scores(arrow: Any, field: Any) -> bool:
    """Return whether Spark wrote it. Its sparse `features` may be too wide to be made dense."""
    parts = [part.name for part in field.type] if arrow.types.is_struct(field.type) else []
    return parts == ["type", "size", "indices", "values"] and "feature" not in field.name.lower()


def _dense(vector: dict[str, Any]) -> NDArray[np.float64]:
    if vector["indices"] is None:
        return np.array(vector["values"], np.float64)
    limits.check_shape((vector["size"],), "a sparse vector")
    values = np.zeros(vector["size"])
    values[vector["indices"]] = vector["values"]
    return values


def _range_indexes(levels: list[Any], rows: int) -> tuple[tuple[str, NDArray[Any]], ...]:
    """Return the row indexes that pandas saves in the metadata, and not as a column."""
    ranges = [level for level in levels if isinstance(level, dict)]
    return tuple(
        (str(level["name"] or ""), np.arange(level["start"], level["stop"], level["step"]))
        for level in ranges
        if len(range(level["start"], level["stop"], level["step"])) == rows
    )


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
    """Return the column's values, if each cell is a number or an equally long list of them."""
    kinds, inner = arrow.types, column.type
    while hasattr(inner, "value_type"):
        inner = inner.value_type
    is_number = kinds.is_integer(inner) or kinds.is_floating(inner) or kinds.is_decimal(inner)
    if not (is_number or (inner == "bool" and column.type != inner)):
        return None
    values, shape = column.combine_chunks(), [len(column)]
    if kinds.is_dictionary(values.type):
        values = values.dictionary_decode()
    while hasattr(values, "value_lengths") and not values.null_count:
        lengths = np.unique(values.value_lengths().to_numpy())
        if len(lengths) != 1 or not lengths[0]:
            return None
        values, shape = values.flatten(), [*shape, int(lengths[0])]
    if values.null_count:
        return None
    array: NDArray[Any] = values.to_numpy(zero_copy_only=False).reshape(shape)
    return array.astype(np.float64) if array.dtype.kind == "O" else array


def _words(arrow: Any, column: Any) -> list[str]:
    """Return the cells as text. Repeated texts are converted once, and share their memory."""
    words: list[str] = []
    for chunk in column.chunks:
        if chunk.type in ("string", "large_string"):
            chunk = chunk.dictionary_encode()
        if arrow.types.is_dictionary(chunk.type):
            distinct = np.array([*_as_text(arrow, chunk.dictionary), ""], object)
            words += distinct[chunk.indices.cast("int64").fill_null(-1).to_numpy()].tolist()
        else:
            words += _as_text(arrow, chunk)
    return words


def _as_text(arrow: Any, cells: Any) -> list[str]:
    """Return the cells as Python spells them, else as Arrow does, else as the name of their type.

    Python has no value for some sound cells, such as a time in nanoseconds.
    """
    for as_type in (cells.type, "string"):
        with suppress(arrow.ArrowException, ValueError, OverflowError, KeyError):
            return ["" if cell is None else str(cell) for cell in cells.cast(as_type).to_pylist()]
    return [str(cells.type)] * len(cells)
