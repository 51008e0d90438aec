"""How to walk a problem: the size of its blocks, and their order."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import boxes, squeezed, tile, whole
from sce_cli.arrays.scratch import is_fortran
from sce_cli.base import sizes
from sce_cli.problem.layout import Layout


class Plan(NamedTuple):
    layout: Layout
    order: Literal["C", "F"] = "C"

    @classmethod
    def of(cls, layout: Layout, logits: Array) -> "Plan":
        """Return the plan that walks the positions in the order of the logits' file."""
        backwards = is_fortran(logits) and len(squeezed(layout.positions)) > 1
        return cls(layout, "F" if backwards else "C")

    @property
    def _step(self) -> int:
        return -1 if self.order == "F" else 1

    def steps(self, most_positions: int | None = None) -> Shape:
        """Return the extents of a block, over the positions' axes."""
        stored = max(2, self.layout.classes + self.layout.padding)
        most = most_positions or sizes.current().block_values // stored
        return tile(self.layout.positions[:: self._step], most)[:: self._step]

    def boxes(self, region: Box | None = None, steps: Shape | None = None) -> Iterator[Box]:
        region, steps = region or whole(self.layout.positions), steps or self.steps()
        return (box[:: self._step] for box in boxes(region[:: self._step], steps[:: self._step]))

    def walked_axes(self, *, with_classes: bool = False) -> tuple[int, ...]:
        """Return the order of axes in which a block is unbroken, slowest first."""
        axes = tuple(range(len(self.layout.positions)))[:: self._step]
        if not with_classes:
            return axes
        return (*(axis + (axis >= self.layout.axis) for axis in axes), self.layout.axis)

    @property
    def is_one_block(self) -> bool:
        return self.steps() == self.layout.positions

    @property
    def blocks_are_in_c_order(self) -> bool:
        """Return whether the blocks, one after another, are the logits front to back."""
        axis = self.layout.axis
        return self.order == "C" and self.steps()[axis:] == self.layout.positions[axis:]
