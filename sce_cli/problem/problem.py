"""Logits, labels and weights, lined up so that one box of positions indexes them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import inserted, pieces
from sce_cli.formats.data import Data
from sce_cli.maths import core
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.layout import Layout
from sce_cli.problem.reading import Decision
from sce_cli.problem.settings import Settings


@dataclass(eq=False, repr=False)
class Problem:
    """What to score in one file. It is data alone: a `Plan` says how to walk it."""

    inputs: Inputs
    settings: Settings
    layout: Layout
    logits: Array  # in layout.shape
    class_names: Sequence[
        str
    ] = ()  # one per class, or none; for token log-probabilities, the tokens
    labels: Array | None = None  # in layout.label_shape; indices count from 0
    ignored: tuple[int, ...] = ()  # the values of `labels` that are not scored
    keep: Array | None = None  # in layout.positions: 0 where a position is not scored
    unused_masks: Mapping[str, Array] = field(default_factory=dict)  # lined up as `keep` is
    class_weights: core.Floats | None = None
    pos_weight: core.Floats | None = None  # in layout.positions
    sample_weights: Array | None = None  # in layout.positions
    groups: Array | None = None  # in layout.positions: numbers, or indices into `group_names`
    group_names: Sequence[str] = ()
    tokens: Array | None = None  # the labels before --shift, or the tokens of log-probabilities
    sequence_length: int | None = None  # under --shift
    other: "Problem | None" = None  # the logits B of `compare`, at the same positions
    kind_option: str = "--from"  # what tells the kind of these values
    reading: tuple[Decision, ...] = ()
    as_read: Inputs | None = None  # where --resize, --vocab-size or --tokens has changed the inputs
    file: int = 0  # the place in its data set

    @property
    def size(self) -> int:
        return prod(self.layout.positions)

    @property
    def source(self) -> str:
        return self.inputs.logits.source

    @property
    def label_meaning(self) -> tuple[tuple[str, str], ...]:
        return (self.inputs.labels or self.inputs.logits).meaning

    @property
    def shown_names(self) -> Sequence[str]:
        """Return what lists call the classes: their names, or a binary model's own labels."""
        return self.class_names or (self.inputs.labels.answers if self.inputs.labels else ())

    def labels_to_keep_ignoring(self) -> tuple[int, ...]:
        """Return what a further --ignore-label must repeat, since it replaces the default."""
        labels = self.inputs.labels
        if self.settings.told_to_ignore or labels is None:
            return self.settings.told_to_ignore
        return tuple(
            label
            for label in self.settings.ignore_labels
            if any((part == label).any() for _, part in pieces(labels.values))
        )

    def ids(self) -> Sequence[str]:
        """Return the samples' names, if their file gives any."""
        ids = list(map(" ".join, zip(*self.inputs.logits.ids().values(), strict=True)))
        return ids if len(ids) == self.layout.samples else ()

    def with_classes(self, box: Box) -> Box:
        return inserted(box, self.layout.axis, slice(0, self.layout.classes))

    def position_place(self, position: Shape) -> str:
        return f"position [{', '.join(map(str, position))}]"

    def value_place(self, position: Shape, class_index: int) -> str:
        """Return where a logit is in the input as the user gave it."""
        if self.settings.binary:
            return _own_place(self.inputs.logits, position, self.layout.positions)
        index = inserted(position, self.layout.axis, class_index)
        return _own_place(self.inputs.logits, index, self.layout.shape)

    def label_place(self, position: Shape) -> str:
        assert self.inputs.labels is not None
        ahead = int(self.settings.shift)
        return _own_place(self.inputs.labels, position, self.layout.positions, ahead)


def _own_place(data: Data, index: Shape, shape: Shape, ahead: int = 0) -> str:
    flat = (int(np.ravel_multi_index(index, shape)) + ahead) % prod(data.values.shape)
    return data.place([int(part) for part in np.unravel_index(flat, data.values.shape)])
