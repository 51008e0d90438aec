"""Values that were taken out of a source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sce_cli.arrays import Array


@dataclass(eq=False, repr=False)
class Data:
    """One array, with what its file says about its rows and columns."""

    values: Array
    source: str  # what messages call it; for a file, an argument that names it
    class_names: tuple[str, ...] = ()
    lines: Sequence[int] = ()  # the line of the file that each row came from
    ids: Callable[[], dict[str, list[str]]] = dict  # the columns that name its rows, by title
    batches: tuple[int, ...] = ()  # the lengths of the batches that it was joined from
    header: tuple[str, ...] = ()  # of its table, if someone named the columns
    titles: tuple[str, ...] = ()  # of its own columns, or of its array
    is_named_column: bool = False  # one column of a table, under a header
    stored_order: tuple[int, ...] = ()  # of its columns, where they were put in class order
    may_be_of_another_layer: bool = False  # logits from a model's head, without a witness
    were_names: bool = False  # labels that were class names, and are now indices from 0
    answers: tuple[str, ...] = ()  # how a binary model's labels spell no and yes, unless as 0 and 1
    # Pairs such as yes and its label. The files of a data set must agree in them.
    meaning: tuple[tuple[str, str], ...] = ()

    def place(self, index: Sequence[int]) -> str:
        text = f"index [{', '.join(str(int(part)) for part in index)}]"
        if len(self.lines) == self.values.shape[0] and len(self.lines) > 1:
            text += f" (line {self.lines[index[0]]})"
        return text
