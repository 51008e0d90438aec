"""Each image's values, averaged over a coarse grid of cells."""

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.scratch import scratch
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.rows import Statistic
from sce_cli.problem.layout import Layout

MOST_ROWS = 12


class HeatMaps(Metric):
    def __init__(self, statistic: Statistic, layout: Layout, most_columns: int) -> None:
        """Choose the grid of a map.

        The grid keeps the image's proportions on a screen, where a character is 1 by 2.
        """
        height, width = image = layout.sample_shape
        pixels_across = max(width / most_columns, height / (2 * MOST_ROWS))
        rows, columns = round(height / pixels_across / 2), round(width / pixels_across)
        self.statistic, self.grid = (
            statistic,
            (max(1, min(height, rows)), max(1, min(width, columns))),
        )
        self._cell_of = [
            np.arange(n) * cells // n for n, cells in zip(image, self.grid, strict=True)
        ]
        self._sums, self._counts = (scratch((layout.samples, *self.grid)) for _ in range(2))

    def measure(self, block: Block) -> tuple[Box, core.Floats, core.Floats]:
        rows, columns = (
            cells[part] for cells, part in zip(self._cell_of, block.box[-2:], strict=True)
        )
        row_starts, column_starts = (
            np.searchsorted(cells, np.arange(cells[0], cells[-1] + 1)) for cells in (rows, columns)
        )

        def coarse(values: core.Floats) -> core.Floats:
            images = block.boxed(values).reshape(-1, len(rows), len(columns))
            return np.add.reduceat(np.add.reduceat(images, column_starts, 2), row_starts, 1)

        box = (block.samples, slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
        return box, coarse(self.statistic.values(block)), coarse(block.scored.astype(np.float64))

    def add(self, part: tuple[Box, core.Floats, core.Floats]) -> None:
        box, sums, counts = part
        self._sums[box] += sums
        self._counts[box] += counts

    def of(self, sample: int) -> core.Floats:
        """Means; NaN where most of a cell is ignored."""
        box = (slice(sample, sample + 1), slice(0, self.grid[0]), slice(0, self.grid[1]))
        sums, counts = self._sums[box][0], self._counts[box][0]
        pixels = np.outer(*(np.bincount(cells) for cells in self._cell_of))
        return np.where(2 * counts >= pixels, sums / np.maximum(counts, 1), np.nan)
