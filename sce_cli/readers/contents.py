"""What a reader returns: named arrays, or a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from sce_cli.arrays import Array

UNNAMED = ""  # the name of the array in a format that holds just one


@dataclass(frozen=True)
class Arrays:
    """Each array loads on demand, so that one which nobody asks for cannot fail the file."""

    loaders: dict[str, Callable[[], Array]]
    lines: Sequence[int] = ()


def single(array: Array) -> Arrays:
    return Arrays({UNNAMED: lambda: array})


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]  # empty without a header
    numbers: NDArray[Any]  # rows × columns; 0 in the columns of `texts`
    texts: dict[int, list[str]] = field(default_factory=dict)  # by column
    lines: Sequence[int] = ()


@dataclass(frozen=True)
class Hints:
    """What is known of a table before it is read. Only `header` is set for the logits."""

    header: bool | None = None
    rows: int | None = None
    class_names: tuple[str, ...] = ()
    logits_had_numeric_header: bool = False
