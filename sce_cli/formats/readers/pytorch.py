"""PyTorch's .pt files, through its own restricted loader."""

import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.files import File
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.formats.readers import narrow_floats, pickled
from sce_cli.formats.readers.contents import UNNAMED, Arrays, Hints

_LOAD = 'torch.load(sys.argv[1], "cpu", weights_only=False)'


def read(file: File, hints: Hints) -> Arrays:
    """Return the tensors in a PyTorch file, loaded without running any of its code."""
    try:
        import torch
    except ImportError:
        what = f"{file.name} is a PyTorch file, and torch is not installed beside sce."
        raise pickled.refusal(what, file.name, "torch", _LOAD) from None
    file.handle.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(file.handle, map_location="cpu", weights_only=True)
    except Exception:  # torch raises many kinds, with pages of advice to turn the guard off
        what = (
            f"{file.name} is a PyTorch file that is damaged or holds more than tensors, so it "
            "cannot be loaded safely."
        )
        raise pickled.refusal(what, file.name, "torch", _LOAD) from None
    tensors = dict(_tensors(saved, torch.Tensor, UNNAMED, 2))
    if not tensors:
        raise InputError(f"{file.name} is a PyTorch file with no tensor in it.")
    loaders: dict[str, Any] = {name: partial(_array, t, file.name) for name, t in tensors.items()}
    parts, lengths = set[str](), {}
    for name, members in _lists_of_batches(saved, tensors).items():
        if name not in loaders:
            loaders[name] = cache(partial(_joined, [tensors[m] for m in members], file.name))
            parts.update(members)
            lengths[name] = tuple((*tensors[m].shape, 1)[0] for m in members)
    is_uneven = isinstance(saved, list) and len(parts) < len(tensors)
    uneven = saved if is_uneven else ()
    return Arrays(loaders, only_by_name=frozenset(parts), batches=lengths, uneven_batches=uneven)


def _tensors(saved: Any, tensor_type: type, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(saved, tensor_type):
        yield name, saved
    elif depth and isinstance(saved, dict | list | tuple):
        items = saved.items() if isinstance(saved, dict) else enumerate(saved)
        for key, item in items:
            yield from _tensors(item, tensor_type, f"{name}/{key}" if name else str(key), depth - 1)


def _lists_of_batches(saved: Any, tensors: dict[str, Any]) -> dict[str, list[str]]:
    """Return the batches of each array in a list of tensors, pairs or dicts, or a dict of lists."""
    groups: dict[str, list[str]] = {}
    for name in tensors:
        outer, _, inner = name.partition("/")
        if isinstance(saved, list):
            groups.setdefault(inner and (f"*/{inner}" if inner.isdigit() else inner), []).append(
                name
            )
        elif isinstance(saved, dict) and isinstance(saved.get(outer), list):
            groups.setdefault(outer, []).append(name)

    def are_alike(members: list[str]) -> bool:
        return (
            len({(tensors[m].dtype, tensors[m].dim(), tensors[m].shape[1:]) for m in members}) == 1
        )

    return {
        name: members
        for name, members in groups.items()
        if are_alike(members)
        and len(members) >= len(saved if isinstance(saved, list) else saved[name])
    }


def _joined(batches: list[Any], source: str) -> NDArray[Any]:
    arrays = [_array(batch, source) for batch in batches]
    note("batches-joined", f"Joining the {len(arrays):,} tensors of a list in {source}, in order.")
    are_rows = (
        batches[0].dim() == 1 and arrays[0].dtype.kind == "f" and len({*map(len, arrays)}) == 1
    )
    return np.stack(arrays) if are_rows and len(arrays) > 1 else np.concatenate(arrays)


def _array(tensor: Any, source: str) -> NDArray[Any]:
    limits.check_shape(tuple(tensor.shape), source)
    try:
        array: NDArray[Any] = np.atleast_1d(narrow_floats.from_tensor(tensor))
    except (TypeError, RuntimeError):
        raise InputError(f"{source} holds a sparse or quantized tensor. Save it dense.") from None
    if array.dtype.kind == "c":
        raise InputError(f"{source} holds complex numbers, not real ones.")
    return array
