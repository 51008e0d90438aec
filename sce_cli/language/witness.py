"""The witness of a head: the model's own logits at the last position of each sequence."""

from math import prod
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.product import Floats, Head
from sce_cli.arrays.scratch import in_c_order, in_memory, reshaped
from sce_cli.base.errors import InputError
from sce_cli.base.words import shape_text
from sce_cli.formats.data import Data

# How far a logit may be off, as a share of its own size plus its row's root mean square.
# In `benchmarks/witness.py`, three real models use under a quarter of it, and their heads in int8
# miss a float32 witness by over 100 times as much.
TOLERANCES = {"bfloat16": 2.0**-6, "float16": 2.0**-9, "float32": 2.0**-14}


class Testimony(NamedTuple):
    """The witness beside the head's product, at the rows that can show a difference."""

    theirs: Floats
    ours: Floats
    precision: str

    def miss(self, factor: float = 1.0) -> float:
        """Return the largest difference, as a share of the size that rounding goes by."""
        theirs = self.theirs
        sizes = np.abs(theirs) + np.sqrt(np.square(theirs).mean(axis=1, keepdims=True))
        return float(np.nan_to_num(np.abs(factor * self.ours - theirs) / sizes, nan=np.inf).max())

    def agrees(self, factor: float = 1.0) -> bool:
        return self.miss(factor) <= TOLERANCES[self.precision]

    @property
    def factor(self) -> float | None:
        """Return the one factor on the product that gives the witness, if there is one."""
        factor = float(np.sum(self.ours * self.theirs) / np.sum(np.square(self.ours)))
        return factor if factor > 0 and self.agrees(factor) else None


def testimony_of(witness: Data, hidden: Data, head: Head) -> Testimony | None:
    """Return None if the witness shows nothing, as where all its rows are padding."""
    *positions, width = hidden.values.shape
    shape, classes = witness.values.shape, head.weight.shape[0]
    rows, count = prod(shape[:-1]), prod(positions)
    if (
        shape[-1] != classes
        or rows not in (prod(positions[:-1]), count)
        or witness.values.dtype.kind != "f"
    ):
        raise InputError(
            f"{witness.source} is {shape_text(shape)}, but the head's logits at the last positions "
            f"are {shape_text((*positions[:-1], classes))}. Save the model's own logits[:, -1]."
        )
    by_sequence = reshaped(in_c_order(hidden.values), (rows, count // rows, width))
    last = by_sequence[slice(0, rows), slice(count // rows - 1, count // rows), slice(0, width)]
    theirs = in_memory(witness.values).astype(np.float64).reshape(rows, classes)
    tells = np.isfinite(last[:, 0]).all(axis=1) & theirs.any(axis=1)
    if not tells.any():
        return None
    precision = _precision_of(theirs[tells], are_states_halves=last.dtype == np.float16)
    return Testimony(theirs[tells], head.logits_of(last[tells, 0].astype(np.float64)), precision)


def _precision_of(values: Floats, *, are_states_halves: bool) -> str:
    """Return the narrowest type that holds the values, since they are saved as float32."""
    singles = values.astype(np.float32)
    if not (singles.view(np.uint32) & 0xFFFF).any():
        return "bfloat16"
    is_half = are_states_halves or np.array_equal(singles.astype(np.float16), singles)
    return "float16" if is_half else "float32"
