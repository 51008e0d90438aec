"""The inputs, as the user gave them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sce_cli.arrays import Array
from sce_cli.base.vocabulary import Names
from sce_cli.problem.reading import Alternative, Decision


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """One array, with what its file says about its rows and columns."""

    values: Array
    source: str  # what messages call it; for a file, an argument that names it
    class_names: tuple[str, ...] = ()
    lines: Sequence[int] = ()  # the line of the file that each row came from
    ids: Callable[[], dict[str, list[str]]] = dict  # the columns that name its rows, by title
    batches: tuple[int, ...] = ()  # the lengths of the batches that it was joined from
    is_typed: bool = False  # as an argument, or as a Python list
    is_picked: bool = False  # the user named its columns or its array
    header: tuple[str, ...] = ()  # of its table, if someone named the columns
    titles: tuple[str, ...] = ()  # of its own columns, or of its array
    named_kind: str | None = None  # what its name says that it holds, such as logits
    is_named_column: bool = False  # one column of a table, under a header
    stored_order: tuple[int, ...] = ()  # of its columns, where they were put in class order
    were_names: bool = False  # labels that were class names, and are now indices from 0
    answers: tuple[str, ...] = ()  # how a binary model's labels spell no and yes, unless as 0 and 1
    # How the labels were read, as pairs of a question and its answer. A data set must agree.
    meaning: tuple[tuple[str, str], ...] = ()

    def place(self, index: Sequence[int]) -> str:
        text = f"index [{', '.join(str(int(part)) for part in index)}]"
        if len(self.lines) == self.values.shape[0] and len(self.lines) > 1:
            text += f" (line {self.lines[index[0]]})"
        return text


@dataclass(frozen=True, eq=False, repr=False)
class Inputs:
    """All that belongs to one file of logits."""

    logits: Data
    labels: Data | None = None
    class_weights: Data | None = None
    sample_weights: Data | None = None
    pos_weight: Data | None = None
    groups: Data | None = None
    mask: tuple[Data, ...] = ()
    unused_masks: tuple[Data, ...] = ()  # that lie in a file, though no option names them
    input_ids: Data | None = None  # that lie beside the labels, or are the labels
    other: Data | None = None  # the logits B of `compare`
    names: Names | None = None
    reading: tuple[Decision, ...] = ()
    settled: Mapping[str, Any] = field(default_factory=dict)  # options that the files settle
    alternatives: tuple[Alternative, ...] = ()
    # The titles of the arrays, if a later file with the same ones needs no reading of its own.
    outline: tuple[tuple[str, ...], ...] = ()
