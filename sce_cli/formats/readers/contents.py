"""What a reader returns: named arrays, or a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sce_cli.arrays import Array
from sce_cli.base.vocabulary import SeenTokens

UNNAMED = ""  # the name of the array in a format that holds just one


@dataclass(eq=False, repr=False)
class Arrays:
    """Each array loads on demand, so that one which nobody asks for cannot fail the file."""

    loaders: dict[str, Callable[[], Array]]
    lines: Sequence[int] = ()
    verify: Callable[[str], None] | None = None  # a costly check, for the arrays that are used
    only_by_name: frozenset[str] = frozenset()  # parts of other arrays
    batches: dict[str, tuple[int, ...]] = field(default_factory=dict)  # their parts' lengths
    uneven_batches: Sequence[dict[str, Any]] = ()  # a list of dicts whose arrays cannot be joined
    is_a_reply: bool = False  # of a language model's server


def single(array: Array) -> Arrays:
    return Arrays({UNNAMED: lambda: array})


@dataclass(eq=False, repr=False)
class Table:
    """Columns by their index. One in `texts` or `lists` has no meaning in `numbers`."""

    names: tuple[str, ...]  # empty without a header
    numbers: NDArray[Any]  # rows × columns
    texts: dict[int, Callable[[], list[str]]] = field(default_factory=dict)
    lines: Sequence[int] = ()
    lists: dict[int, NDArray[Any]] = field(default_factory=dict)  # rows × a list's shape
    narrow: dict[int, str] = field(default_factory=dict)  # scikit-learn clips by the stored type
    index: tuple[tuple[str, NDArray[Any]], ...] = ()  # the levels that pandas keeps out of sight
    keeps_axes: bool = False  # a DataFrame's one row or column is a matrix, not a vector
    subscripts: tuple[Any, ...] = ()  # a DataFrame's own names of its columns, which may be numbers


Contents = Arrays | Table


def loses_digits(column: NDArray[Any]) -> bool:
    """Return whether a column holds integers too long for float64. Such ids are kept as text."""
    is_integer = column.ndim == 1 and column.dtype.kind in "iu"
    return is_integer and max(int(column.max()), -int(column.min())) >= 2**53


class Hints(NamedTuple):
    """What is known of a table before it is read. Only `header` is set for the logits."""

    header: bool | None = None
    rows: int | None = None
    class_names: tuple[str, ...] = ()
    logits_had_numeric_header: bool = False
    are_tokens: bool = False  # token log-probabilities, whose lists may be uneven
    tokens: SeenTokens | None = None  # those of the servers' replies so far
    keep_as_text: tuple[str, ...] = ()  # columns of groups, where 3.1 is not 3.10; * for all
    sheet: str | None = None  # of a workbook
