"""The lengths of sequences that are padded at their end, as a mask."""

import numpy as np

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import squeezed
from sce_cli.arrays.scratch import in_memory
from sce_cli.arrays.views import Computed
from sce_cli.maths import core


def mask_of_lengths(lengths: Array, positions: Shape) -> Array | None:
    """Return the mask for N×T positions, or else T×N; None unless these are N such lengths."""
    if len(positions) != 2 or len(squeezed(lengths.shape)) > 1:
        return None
    counts = in_memory(lengths).ravel()
    if len(counts) not in positions:
        return None
    sequence_axis = positions.index(len(counts))
    token_axis = 1 - sequence_axis
    # Only 0 and 1 would more likely say which sequences count.
    if (counts % 1).any() or counts.min() < 0 or not 1 < counts.max() <= positions[token_axis]:
        return None

    def is_within(box: Box) -> core.Bools:
        indices = np.ogrid[box]
        return np.asarray(indices[token_axis] < counts[indices[sequence_axis]])

    return Computed(positions, np.dtype(bool), is_within)
