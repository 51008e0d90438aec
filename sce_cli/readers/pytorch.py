"""PyTorch's .pt files, through its own restricted loader."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.base.messages import InputError
from sce_cli.readers.contents import UNNAMED, Arrays

LEGACY_MAGIC = b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"
_CONVERT = (
    "np.save('logits.npy', torch.load(PATH).detach().float().cpu().numpy()); "
    "in a dict, pick the tensor with torch.load(PATH)['logits']"
)


def read(file: File) -> Arrays:
    try:
        import torch
    except ImportError:
        raise InputError(
            f"{file.name} is a PyTorch file, and torch is not installed beside sce. "
            f"Convert each tensor where it is: {_CONVERT}"
        ) from None
    file.handle.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(file.handle, map_location="cpu", weights_only=True)
    except Exception:  # torch raises many kinds, with pages of advice to turn the guard off
        raise InputError(
            f"{file.name} is a PyTorch file that is damaged or holds more than tensors, so it "
            f"cannot be loaded safely. If you trust it, convert each tensor: {_CONVERT}"
        ) from None
    tensors = dict(_tensors(saved, torch.Tensor, UNNAMED, 2))
    if not tensors:
        raise InputError(f"{file.name} is a PyTorch file with no tensor in it.")
    return Arrays({name: partial(_array, tensor, file.name) for name, tensor in tensors.items()})


def _tensors(saved: Any, tensor_type: type, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(saved, tensor_type):
        yield name, saved
    elif depth and isinstance(saved, dict | list | tuple):
        for key, item in saved.items() if isinstance(saved, dict) else enumerate(saved):
            yield from _tensors(item, tensor_type, f"{name}/{key}" if name else str(key), depth - 1)


def _array(tensor: Any, source: str) -> Array:
    limits.check_shape(tuple(tensor.shape), source)
    if tensor.is_floating_point() and str(tensor.dtype)[6:] not in ("float16", "float64"):
        tensor = tensor.float()  # NumPy has no bfloat16 or float8
    try:
        array: Array = np.atleast_1d(tensor.detach().numpy())
    except (TypeError, RuntimeError):
        raise InputError(f"{source} holds a sparse or quantized tensor. Save it dense.") from None
    if array.dtype.kind == "c":
        raise InputError(f"{source} holds complex numbers, not real ones.")
    return array
