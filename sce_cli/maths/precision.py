"""The floating-point types that other people's numbers come in, and how finely they resolve."""

import numpy as np

from sce_cli.maths.core import Floats

# From 1 to the next number, the coarsest type first.
STEP_OF = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52}
FEW_STEPS = 4


@np.errstate(over="ignore")
def rounded(values: Floats, dtype: str) -> Floats:
    """Return the nearest numbers of this type, as float64."""
    if dtype != "bfloat16":
        return values.astype(dtype).astype(np.float64)
    bits = values.astype(np.float32).view(np.uint32)
    nearest = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000  # a tie goes to the even one
    return nearest.view(np.float32).astype(np.float64)


def lost_in_a_sum(count: int, dtype: str) -> float:
    """Return the share that a sum of so many terms can lose. Narrow types add up in float32."""
    return min(STEP_OF[dtype], STEP_OF["float32"]) * count / 8


def largest_finite(rows: Floats) -> Floats:
    sizes: Floats = np.abs(rows).max(axis=1, where=np.isfinite(rows), initial=0)
    return sizes
