"""Text whose rows come in equal blocks with blank lines between, as images are often typed."""

from math import prod

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.formats.data import Data


def shape_in_blocks(logits: Data, labels: Data) -> Shape | None:
    """Return samples × classes × positions, if there is a label for each column of each block."""
    if len(logits.values.shape) != 2:
        return None
    (rows, width), count = logits.values.shape, prod(labels.values.shape)
    blocks, left_over = divmod(count, width)
    if left_over or not 1 < blocks < rows or rows % blocks or len(logits.lines) != rows:
        return None
    starts = np.flatnonzero(np.diff(logits.lines) > 1) + 1
    height = rows // blocks
    if not np.array_equal(starts, np.arange(height, rows, height)):
        return None
    # With as many labels as rows, only the labels' own shape shows that.
    if count == rows and labels.values.shape != (blocks, width):
        return None
    return blocks, height, width
