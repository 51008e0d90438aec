"""The sizes past which input is refused. docs/inputs.md states them."""

from collections.abc import Sequence
from math import prod

from sce_cli.base.errors import InputError
from sce_cli.base.words import shape_text

AXES = 32  # also the deepest nesting of brackets
VALUES = 10**12
CLASSES = 2**24
TEXT_BYTES = 10**9
TABLE_CELLS = 5 * 10**8
PROTOTXT_BYTES = 10**7
NPY_HEADER_BYTES = 10_000
SAFETENSORS_HEADER_BYTES = 10**7
PNG_PIXELS = 80_000_000


def check_shape(shape: Sequence[int], source: str) -> None:
    if len(shape) > AXES:
        raise too_deep(source)
    if any(type(length) is not int or length < 0 for length in shape):
        raise InputError(f"{source} claims the impossible shape {shape}. Save it again.")
    if 0 in shape:
        raise InputError(f"{source} is empty: its shape is {shape_text(shape)}, with no values.")
    if prod(shape) > VALUES:
        raise InputError(
            f"{source} claims the shape {shape_text(shape)}, past the limit of {VALUES:,} values."
        )


def check_cells(count: int, source: str) -> None:
    if count > TABLE_CELLS:
        raise InputError(f"{source} is past the limit of {TABLE_CELLS:,} cells.")


def too_deep(source: str) -> InputError:
    return InputError(f"{source} is nested too deeply: the limit is {AXES} levels or axes.")


def too_much_text(source: str, most: int) -> InputError:
    return InputError(
        f"{source} is over the limit of {most // 10**6:,} MB for this kind of text. "
        "Arrays of any size can be given as npy."
    )
