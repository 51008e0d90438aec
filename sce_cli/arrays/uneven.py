"""Sequences of uneven length, kept end to end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape


@dataclass(eq=False, repr=False)
class Uneven:
    """It is indexed as the flat array of its values."""

    values: NDArray[Any]
    lengths: NDArray[np.intp]
    missing: NDArray[np.bool_]  # where the value was null, and is now 0
    tokens: NDArray[np.int32] | None = None
    prompt_lengths: NDArray[np.intp] | None = None  # of a server's replies
    gaps: Mapping[str, str] = field(default_factory=dict)  # what they lack, by --tokens

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def __getitem__(self, box: Box) -> NDArray[Any]:
        return self.values[box]

    def in_order(self, rows: NDArray[np.intp]) -> "Uneven":
        """Return these sequences, in this order."""
        lengths, ends = self.lengths[rows], np.cumsum(self.lengths)[rows]
        flat = np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths)
        tokens = None if self.tokens is None else self.tokens[flat]
        prompts = None if self.prompt_lengths is None else self.prompt_lengths[rows]
        return Uneven(self.values[flat], lengths, self.missing[flat], tokens, prompts, self.gaps)

    def are_of_the_prompt(self) -> NDArray[np.bool_]:
        assert self.prompt_lengths is not None
        both = np.c_[self.prompt_lengths, self.lengths - self.prompt_lengths].ravel()
        return np.repeat(np.arange(len(both)) % 2 == 0, both)

    def part(self, *, of_the_prompt: bool) -> "Uneven":
        """Return each sequence's prompt, or what follows it."""
        assert self.prompt_lengths is not None and self.tokens is not None
        kept = self.are_of_the_prompt() == of_the_prompt
        lengths = self.prompt_lengths if of_the_prompt else self.lengths - self.prompt_lengths
        return Uneven(self.values[kept], lengths, self.missing[kept], self.tokens[kept])


def row_count(array: Array) -> int:
    return len(array.lengths) if isinstance(array, Uneven) else array.shape[0]
