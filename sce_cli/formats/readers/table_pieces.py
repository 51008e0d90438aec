"""A plain piece of a table, parsed by a library: pyarrow where it is installed, else NumPy."""

import io
from collections.abc import Collection
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.base import sizes
from sce_cli.formats.readers import cells

_MOST_ARROW_COLUMNS = 2000  # it spends time on each


class Piece(NamedTuple):
    numbers: dict[int, NDArray[Any]] | NDArray[Any]  # by column
    words: dict[int, list[str]]


def parse_plain(
    data: bytes,
    rows: int,
    separator: str,
    width: int,
    texts: Collection[int],
    marks: set[str],
    size: int,
) -> Piece | None:
    """None unless each line is one full row, with a number in every column but `texts`."""
    if len(texts) == width or not data.endswith(b"\n") or not _has_plain_quotes(data, separator):
        return None
    if separator != "," and "." not in marks:
        if not marks or b"." in data or texts:
            return None
        data = data.replace(b",", b".")
    # Importing pyarrow takes as long as NumPy needs for a few pieces.
    is_large = size > 3 * sizes.current().text_bytes and width <= _MOST_ARROW_COLUMNS
    parse = _with_arrow if is_large and separator != " " and find_spec("pyarrow") else _with_numpy
    try:
        found, piece = parse(data, separator, width, texts)
    except ValueError:
        return None
    tidy = str.strip if data.isascii() else lambda word: cells.tidied(word).strip()
    words = {column: list(map(tidy, raw)) for column, raw in piece.words.items()}
    return Piece(piece.numbers, words) if found == rows else None


def _has_plain_quotes(data: bytes, separator: str) -> bool:
    """Return whether each quote opens or closes a cell."""
    if b'"' not in data:
        return True
    mark = separator.encode()
    opening = data.count(mark + b'"') + data.count(b'\n"') + data.startswith(b'"')
    closing = data.count(b'"' + mark) + data.count(b'"\n') + data.count(b'"\r')
    return opening == closing and 2 * opening == data.count(b'"')


def _with_arrow(
    data: bytes, separator: str, width: int, texts: Collection[int]
) -> tuple[int, Piece]:
    """Parse a piece of plain rows with pyarrow."""
    import pyarrow
    from pyarrow import csv

    types = {str(c): pyarrow.string() if c in texts else pyarrow.float64() for c in range(width)}
    table = csv.read_csv(
        pyarrow.py_buffer(data),
        csv.ReadOptions(column_names=list(types), block_size=2**19),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(column_types=types, null_values=[]),
        memory_pool=pyarrow.system_memory_pool(),
    )

    def floats(column: Any) -> NDArray[Any]:  # to_numpy() would import pandas
        parts = (
            np.frombuffer(c.buffers()[1], np.float64, len(c), 8 * c.offset)
            for c in column.chunks
            if len(c)
        )
        return np.concatenate([np.zeros(0), *parts])

    numbers = {c: floats(column) for c, column in enumerate(table.columns) if c not in texts}
    return table.num_rows, Piece(numbers, {c: table.column(c).to_pylist() for c in texts})


def _with_numpy(
    data: bytes, separator: str, width: int, texts: Collection[int]
) -> tuple[int, Piece]:
    if not data.strip():
        raise ValueError
    dtype = (
        [(str(c), object if c in texts else np.float64) for c in range(width)]
        if texts
        else np.float64
    )
    delimiter = None if separator == " " else separator
    rows = np.loadtxt(
        io.StringIO(data.decode()), dtype, None, delimiter, quotechar='"', ndmin=1 if texts else 2
    )
    if not texts:
        return len(rows) * (rows.shape[1] == width), Piece(rows.T, {})
    numbers = {c: rows[str(c)] for c in range(width) if c not in texts}
    return len(rows), Piece(numbers, {c: rows[str(c)].tolist() for c in texts})
