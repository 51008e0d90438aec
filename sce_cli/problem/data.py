"""The inputs, as the user gave them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sce_cli.arrays import Array


@dataclass(frozen=True)
class Data:
    values: Array
    source: str  # what messages call it
    class_names: tuple[str, ...] = ()
    lines: Sequence[int] = ()  # the line of the file that each row came from

    def place(self, index: Sequence[int]) -> str:
        text = f"index [{', '.join(str(int(part)) for part in index)}]"
        if len(self.lines) == self.values.shape[0] and len(self.lines) > 1:
            text += f" (line {self.lines[index[0]]})"
        return text


@dataclass(frozen=True)
class Inputs:
    logits: Data
    labels: Data | None = None
    class_weights: Data | None = None
    sample_weights: Data | None = None
