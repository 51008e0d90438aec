"""Text whose rows come in equal blocks with blank lines between, as images are often typed."""

from math import prod

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.base.questions import Edit, Question
from sce_cli.formats.data import Data
from sce_cli.reading.edits import on_axis


def shape_in_blocks(logits: Data, labels: Data | None) -> Shape | None:
    """Return samples × classes × positions, if there is a label for each column of each block.

    Without labels, ask.
    """
    if not (shape := _equal_blocks(logits)):
        return None
    blocks, height, width = shape
    if labels is None and logits.header:  # the columns are named, so they are the classes
        return None
    if labels is None:
        meaning = "each block is a sample, with a row for each class"
        raise Question(
            f"{logits.source} has {blocks} blocks of {height} rows, with blank lines between.",
            [Edit(meaning, {"shape": shape, "axis": 1}), on_axis(logits.values.shape, 1)],
        )
    if height == width:  # with as many labels as rows, only the labels' own shape shows that
        return shape if labels.values.shape == (blocks, width) else None
    return shape if prod(labels.values.shape) == blocks * width else None


def _equal_blocks(logits: Data) -> Shape | None:
    if len(logits.values.shape) != 2 or len(logits.lines) != logits.values.shape[0]:
        return None
    rows, width = logits.values.shape
    starts = np.flatnonzero(np.diff(logits.lines) > 1) + 1
    height = int(starts[0]) if len(starts) else 1
    are_equal = rows % height == 0 and np.array_equal(starts, np.arange(height, rows, height))
    return (rows // height, height, width) if height > 1 and are_equal else None
