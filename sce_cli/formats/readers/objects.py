"""Python objects to arrays or a table. pandas and PyTorch are known by their methods alone."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.views import Computed
from sce_cli.base import limits, sizes
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.formats.readers import nested
from sce_cli.formats.readers.contents import (
    UNNAMED,
    Arrays,
    Contents,
    Hints,
    Table,
    loses_digits,
    single,
)
from sce_cli.formats.readers.narrow_floats import from_tensor

_CACHES = ("past_key_values", "attentions")  # in a model's output; large, and never scored


def read(value: Any, source: str, hints: Hints) -> Contents:
    """Read a DataFrame or a Series as a table, a dict as a JSON object, and the rest as arrays."""
    if is_table(value):
        return _table(value, source)
    items = value if isinstance(value, list | tuple) else ()
    first = items[0] if items else value
    _refuse_other_orders(
        items or (list(value.values()) if isinstance(value, Mapping) else ()), source
    )
    if isinstance(first, Mapping) or hasattr(first, "model_dump"):
        from sce_cli.formats.readers import json_text

        return json_text.of_content(_as_json(value), source, [], hints)
    if items and hints.are_tokens:
        return single(nested.to_sequences(_as_json(value), source))
    if items and all(getattr(item, "shape", ()) for item in items):
        return _of_tensors([_array(item, source) for item in items], source)
    return single(_on_its_device(value, source) or _array(value, source))


def _on_its_device(value: Any, source: str) -> Computed | None:
    """Return a large tensor on a GPU as an array that copies only the block that is read."""
    is_elsewhere = getattr(getattr(value, "device", None), "type", "cpu") != "cpu"
    if not is_elsewhere or value.ndim < 2 or value.numel() <= sizes.current().block_values:
        return None
    limits.check_shape(shape := tuple(value.shape), source)
    tensor = value.detach()
    return Computed(shape, from_tensor(tensor[:0]).dtype, lambda box: from_tensor(tensor[box]))


def _refuse_other_orders(parts: Sequence[Any], source: str) -> None:
    """Stop at pandas objects in one list or dict whose rows or columns differ only in order.

    They are read as plain arrays, which would pair them wrongly.
    """
    tables = [part for part in parts[:10_000] if hasattr(part, "iloc")]
    for axis, what in (("index", "rows"), ("columns", "columns")):
        orders: dict[frozenset[Any], list[Any]] = {}
        for order in (list(getattr(table, axis, ())) for table in tables):
            if orders.setdefault(frozenset(order), order) != order:
                raise InputError(
                    f"The pandas objects in {source} have the same {what} in different orders. "
                    "Give logits and labels as separate arguments, and join batches with "
                    "pd.concat: both go by the names."
                )


def is_table(value: Any) -> bool:
    return hasattr(value, "iloc") or hasattr(value, "columns")


def without_torch(value: Any) -> Any:
    """Return a PyTorch tensor as a NumPy array, and anything else as it is."""
    is_tensor = hasattr(value, "detach") and hasattr(value, "is_floating_point")
    return from_tensor(value) if is_tensor else value


def from_a_models_tuple(output: Any, *, wants_states: bool) -> Any:
    """Return the logits or the last hidden states of (any loss, logits, ...), or else the value.

    Tensors that differ at most in their length are no such output, but batches.
    """
    if not isinstance(output, tuple) or not output or not hasattr(output[0], "shape"):
        return output
    items = output[1:] if len(output) > 1 and not output[0].shape else output
    shapes = {tuple(item.shape[1:]) if hasattr(item, "shape") else None for item in output}
    if (len(output) > 1 and len(shapes) == 1) or len(getattr(items[0], "shape", ())) < 2:
        return output
    layers = (item for item in items if isinstance(item, tuple) and item)
    states = [each[-1] for each in layers if len(getattr(each[-1], "shape", ())) == 3]
    return states[0] if wants_states and states else items[0]


def detached(value: Any) -> Any:
    """Return a copy that later changes to the value, or to its tensors, do not reach."""
    if isinstance(value, Mapping):
        return {key: detached(item) for key, item in value.items() if key not in _CACHES}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(detached, value))
    return deepcopy(without_torch(value))


def _array(value: Any, source: str) -> NDArray[Any]:
    if getattr(value, "mask", None) is not None and np.ma.is_masked(value):
        raise InputError(f"{source} is a masked array. Fill it, and give its positions as mask=.")
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = list(map(without_torch, value))
    try:
        array = np.atleast_1d(np.asarray(without_torch(value)))
    except ValueError as error:
        raise InputError(f"{source} is not a rectangular array: {error}") from None
    limits.check_shape(array.shape, source)
    if array.dtype.name.startswith(("bfloat", "float8")):  # JAX's
        return array.astype(np.float32)
    if array.dtype.kind in "UOM":
        return np.array(_words(array.ravel()), object).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} must hold real numbers, not values of type {array.dtype}.")
    return array


def _of_tensors(arrays: list[NDArray[Any]], source: str) -> Arrays:
    """Stack tensors of one shape, and join those that differ only in their length as batches."""
    if len({array.shape for array in arrays}) == 1:
        return single(np.stack(arrays))
    if len({array.shape[1:] for array in arrays}) > 1:
        raise InputError(f"{source} is not rectangular: its tensors differ past their first axis.")
    note("batches-joined", f"Joining the {len(arrays):,} tensors of {source}, in order.")
    joined = np.concatenate(arrays)
    return Arrays({UNNAMED: lambda: joined}, batches={UNNAMED: tuple(map(len, arrays))})


def _as_json(value: Any, as_lists: bool = True) -> Any:
    """Return a copy as the JSON parser would give it. Vectors beside larger arrays stay arrays."""
    if isinstance(value, Mapping):
        value = {key: _last_layer(key, item) for key, item in value.items() if key not in _CACHES}
        is_flat = all(getattr(item, "ndim", 0) < 2 for item in value.values())
        return {str(key): _as_json(item, is_flat) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if hasattr(value, "model_dump"):  # a response of OpenAI's client
        return value.model_dump()
    if not hasattr(value, "ndim"):
        return value
    if not as_lists and (on_its_device := _on_its_device(value, "an array in the dict")):
        return on_its_device
    array = np.asarray(without_torch(value))
    return array.tolist() if as_lists or not array.ndim else _array(array, "an array in the dict")


def _last_layer(key: Any, item: Any) -> Any:
    """Return the last of the hidden states that transformers gives for every layer."""
    return item[-1] if key == "hidden_states" and isinstance(item, tuple) and item else item


def _table(frame: Any, source: str) -> Table:
    """Return a DataFrame or a Series of pandas, Polars or Arrow as a table."""
    limits.check_shape(frame.shape, source)
    is_series = len(frame.shape) == 1
    if is_series:
        titles, columns = ["values" if frame.name is None else str(frame.name)], [frame]
    elif hasattr(frame, "iloc"):
        titles, columns = list(map(str, frame.columns)), [column for _, column in frame.items()]
    else:  # Polars or Arrow
        titles = list(getattr(frame, "column_names", frame.columns))
        columns = [frame[title] for title in titles]
    numbers = np.zeros((frame.shape[0], len(titles)), order="F")
    texts, lists, narrow = {}, {}, {}
    for place, values in enumerate(map(_cells, columns)):
        if values.ndim > 1:
            lists[place] = values
        elif values.dtype.kind not in "iuf" or loses_digits(values):
            texts[place] = partial(_words, values)
        else:
            numbers[:, place] = values
            if values.dtype.kind == "f" and values.itemsize < 8:
                narrow[place] = values.dtype.name
    levels = enumerate(frame.index.names if hasattr(frame, "iloc") else ())
    index = tuple((str(name or ""), _cells(frame.index.get_level_values(n))) for n, name in levels)
    own = tuple(frame.columns) if hasattr(frame, "iloc") and not is_series else ()
    return Table(tuple(titles), numbers, dict(texts), (), lists, narrow, index, not is_series, own)


def _cells(column: Any) -> NDArray[Any]:
    """Return a column's values, as numbers if its objects are numbers or equally long lists."""
    values = np.asarray(column)
    if values.dtype.kind == "O" and (isinstance(values[0], Real) or np.ndim(values[0])):
        try:
            unpacked = np.array([without_torch(cell) for cell in values])
        except ValueError:
            return values
        return unpacked if unpacked.dtype.kind in "biuf" else values
    return values


def _words(values: NDArray[Any]) -> list[str]:
    """Return the cells as text, with nothing for a missing one, as in a CSV file."""
    if values.dtype.kind in "Mm":
        return [word.removesuffix("T00:00:00") for word in _as_dates(values)]
    cells = values.tolist()
    if set(map(type, cells)) == {str}:
        return list(cells)
    words = (str(cell.tolist() if isinstance(cell, np.ndarray) else cell) for cell in cells)
    pairs = zip(cells, words, strict=True)
    return ["" if word in _MISSING and word is not cell else word for cell, word in pairs]


def _as_dates(values: NDArray[Any]) -> list[str]:
    words: list[str] = values.astype(str).tolist()
    return [word.rstrip("0").removesuffix(".") if "." in word else word for word in words]


_MISSING = ("None", "nan", "<NA>", "NaT")
