"""The floats that NumPy lacks, from their bits to float32."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def bfloat16(bits: NDArray[Any]) -> NDArray[Any]:
    """Decode bfloat16, which is the top half of a float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def float8_e5m2(bits: NDArray[Any]) -> NDArray[Any]:
    """Decode float8 E5M2, which is the top half of a float16."""
    return (bits.astype(np.uint16) << 8).view(np.float16).astype(np.float32)


def float8_e4m3(bits: NDArray[Any]) -> NDArray[Any]:
    """Decode float8 E4M3 by way of float16, whose bias is 8 more. It has no inf, and one NaN."""
    wide = bits.astype(np.uint16)
    halves = ((wide & 0x80) << 8 | (wide & 0x7F) << 7).view(np.float16)
    return np.where(wide & 0x7F == 0x7F, np.nan, halves.astype(np.float32) * 256)


def from_tensor(tensor: Any) -> NDArray[Any]:
    """Return a PyTorch tensor as NumPy holds it: bfloat16 and float8 become float32."""
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and str(tensor.dtype) not in ("torch.float16", "torch.float64"):
        tensor = tensor.float()
    array: NDArray[Any] = tensor.numpy()
    return array


BY_NAME: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "BF16": bfloat16,
    "F8_E5M2": float8_e5m2,
    "F8_E4M3": float8_e4m3,
}
