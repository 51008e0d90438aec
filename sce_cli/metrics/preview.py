"""What a screen can show of a result in the logits' shape."""

from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import extents, index_of, without
from sce_cli.maths import core
from sce_cli.metrics.breakdown import largest
from sce_cli.metrics.evaluate import Blocks
from sce_cli.problem.job import Job

POSITIONS = 64
EXTREMES = 10


class Entry(NamedTuple):
    position: Shape
    class_index: int
    value: float


class Preview(NamedTuple):
    positions: list[Shape]  # the first few
    rows: core.Floats
    extremes: list[Entry]  # the values largest in size


def preview(job: Job, blocks: Blocks, *, extremes: bool = False) -> Preview:
    """Takes every block, so that a fault anywhere is still an error."""
    axis, first, found = job.layout.axis, None, list[Entry]()
    for box, values in blocks:
        if first is None:
            rows = np.moveaxis(values, axis, -1).reshape(-1, job.layout.classes)[:POSITIONS]
            indices = np.unravel_index(range(len(rows)), without(extents(box), axis))
            first = [tuple(index) for index in np.transpose(indices).tolist()], rows
        if extremes:
            bar = abs(found[-1].value) if len(found) == EXTREMES else 0.0
            for flat in largest(np.abs(values).ravel(), EXTREMES, bar):
                index = index_of(box, flat)
                found.append(Entry(without(index, axis), index[axis], float(values.flat[flat])))
            found = sorted(found, key=lambda entry: -abs(entry.value))[:EXTREMES]
    assert first is not None
    return Preview(*first, found)
