"""Nested lists to an array."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array
from sce_cli.arrays.uneven import Uneven
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.words import counted, quoted
from sce_cli.formats.readers.cells import is_plain_number
from sce_cli.formats.readers.contents import Hints


def to_array(nested: Any, source: str) -> NDArray[Any]:
    """Numbers, or objects if every item is a word, such as a class name."""
    if isinstance(nested, np.ndarray):
        return nested
    shape: list[int] = []
    level = [nested]

    def place(flat: int) -> str:
        return str([int(index) for index in np.unravel_index(flat, shape)])

    while level and list in (types := set(map(type, level))):
        lengths = [len(item) if type(item) is list else None for item in level]
        if len(set(lengths)) > 1:
            odd = next(index for index, length in enumerate(lengths) if length != lengths[0])
            raise InputError(
                f"{source} is ragged: item {place(odd)} is {_sized(lengths[odd])}, but item "
                f"{place(0)} is {_sized(lengths[0])}. Make the rows equally long, or for a "
                "language model's log-probabilities add --from token-logprobs."
            )
        shape.append(len(level[0]))
        limits.check_shape(shape, source)
        level = list(chain.from_iterable(level))
    shape = shape or [1]

    if types == {str} and not any(map(is_plain_number, level)):
        return words(level).reshape(shape)
    if not types <= {int, float, bool}:
        for index, item in enumerate(level):
            if type(item) is str and is_plain_number(item):  # as strict JSON spells nan and inf
                level[index] = float(item)
            elif type(item) not in (int, float, bool):
                found = "null" if item is None else quoted(item)
                raise InputError(
                    f"{source} holds {found} at index {place(index)}, where a number belongs. "
                    "A masked class is -Infinity."
                )
    try:
        return np.array(level, np.int64 if types <= {int, bool} else np.float64).reshape(shape)
    except OverflowError:
        return np.array([float(str(item + 0)) for item in level]).reshape(shape)


def to_sequences(nested: Any, source: str) -> Array:
    """Return lists of numbers as an array, or end to end if they are uneven or hold a null."""
    if not isinstance(nested, list) or not nested:
        return to_array(nested, source)
    rows = nested if all(type(row) is list for row in nested) else [nested]
    flat = list(chain.from_iterable(rows))
    missing, lengths = (
        np.array([item is None for item in flat], bool),
        np.array(list(map(len, rows))),
    )
    if not (missing.any() or np.ptp(lengths)) or list in set(map(type, flat)):
        return to_array(nested, source)
    return Uneven(
        to_array([0 if item is None else item for item in flat], source), lengths, missing
    )


def converter(hints: Hints) -> Callable[[Any, str], Array]:
    return to_sequences if hints.are_tokens else to_array


def words(texts: list[str]) -> NDArray[np.object_]:
    """Return words as objects: NumPy's own strings would each take the room of the longest."""
    return np.array(texts, object)


def _sized(length: int | None) -> str:
    return "a single value" if length is None else f"a list of {counted(length, 'item')}"
