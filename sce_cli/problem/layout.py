"""Where the classes, the samples and the positions lie in the logits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import replaced, without
from sce_cli.maths import core


@dataclass(eq=False, repr=False)
class Layout:
    """How the logits are read. A vector counts as 1×C."""

    shape: Shape
    axis: int
    is_vector: bool = False
    repeats_logits: bool = False
    repeats_labels: bool = False
    soft: bool = False  # the labels are one-hot or soft targets, not indices
    binary_shape: Shape | None = None  # under --binary: the values' own shape
    has_classes: bool = True  # False for token log-probabilities
    padding: int = 0  # stored classes past --vocab-size
    # Where the positions are one flat list of sequences: the start of each, and the end of all.
    starts: core.Ints | None = field(default=None, compare=False)

    @property
    def classes(self) -> int:
        return self.shape[self.axis]

    @property
    def has_classes_last(self) -> bool:
        return prod(self.shape[self.axis + 1 :]) == 1

    @property
    def positions(self) -> Shape:
        return without(self.shape, self.axis)

    @property
    def is_one_sample(self) -> bool:
        """C×H×W has no batch axis."""
        return self.axis == 0 and len(self.shape) >= 3

    @property
    def samples(self) -> int:
        if self.starts is not None:
            return len(self.starts) - 1
        return 1 if self.is_one_sample else self.positions[0]

    @property
    def sample_shape(self) -> Shape:
        return self.positions if self.is_one_sample else self.positions[1:]

    @property
    def index_titles(self) -> list[str]:
        """Return what the indices of a position are called."""
        axes = len(self.sample_shape) + (self.starts is not None)
        usual = {1: ["position"], 2: ["row", "column"]}
        within = usual.get(axes, [f"index_{axis}" for axis in range(axes)])
        return within if self.is_one_sample else ["sample", *within]

    @property
    def user_shape(self) -> Shape:
        if not self.has_classes:
            return self.positions
        shape = replaced(self.shape, self.axis, self.classes + self.padding)
        return self.binary_shape or (shape[1:] if self.is_vector else shape)

    @property
    def user_axis(self) -> int | None:
        if self.binary_shape or not self.has_classes:
            return None
        return 0 if self.is_vector else self.axis

    @property
    def batch_size(self) -> int:
        """Return the batch size as Caffe counts it."""
        return (
            self.samples
            if self.binary_shape or not self.has_classes
            else prod(self.shape[: self.axis])
        )

    @property
    def label_count(self) -> int:
        """L, for a binary model with N×L values; else 0."""
        return self.positions[1] if self.binary_shape and len(self.positions) == 2 else 0

    @property
    def label_shape(self) -> Shape:
        return self.shape if self.soft else self.positions

    def with_lengths(self, lengths: Sequence[int] | core.Ints) -> "Layout":
        return replace(self, starts=np.r_[0, np.cumsum(lengths)])

    def samples_at(self, flat: Any) -> Any:
        """Return the sequence that each of these flat positions lies in."""
        assert self.starts is not None
        return self.starts.searchsorted(flat, "right") - 1


def agree(first: Shape, second: Shape) -> bool:
    """Return whether one shape is the other with neighbouring axes merged."""
    cuts, other_cuts = ({1, *accumulate(shape, mul)} for shape in (first, second))
    return prod(first) == prod(second) and (cuts <= other_cuts or other_cuts <= cuts)
