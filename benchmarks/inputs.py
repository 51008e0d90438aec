"""Seeded input files for the benchmark, written in bounded memory."""

import json
from collections.abc import Iterator
from math import prod
from pathlib import Path

import numpy as np

Shape = tuple[int, ...]

_CHUNK = 2**22


def _chunks(count: int) -> Iterator[int]:
    return (min(_CHUNK, count - start) for start in range(0, count, _CHUNK))


def _logits(count: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    return (3 * rng.standard_normal(size, np.float32) for size in _chunks(count))


def _npy(path: Path, shape: Shape, descr: str, fortran: bool, data: Iterator[np.ndarray]) -> Path:
    with path.open("wb") as file:
        header = {"descr": descr, "fortran_order": fortran, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(chunk.data for chunk in data)
    return path


def pair(folder: Path, shape: Shape, axis: int = 1, fortran: bool = False) -> tuple[Path, Path]:
    """float32 logits with a spread of 3, and int64 labels."""
    positions, rng = shape[:axis] + shape[axis + 1 :], np.random.default_rng(1)
    labels = (rng.integers(shape[axis], size=size) for size in _chunks(prod(positions)))
    return (
        _npy(folder / "logits.npy", shape, "<f4", fortran, _logits(prod(shape))),
        _npy(folder / "labels.npy", positions, "<i8", False, labels),
    )


def bfloat16(folder: Path, shape: Shape) -> Path:
    entry = {"dtype": "BF16", "shape": shape, "data_offsets": [0, 2 * prod(shape)]}
    header, path = json.dumps({"logits": entry}).encode(), folder / "logits.safetensors"
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines((c.view("u4") >> 16).astype("<u2").data for c in _logits(prod(shape)))
    return path


def text(folder: Path, suffix: str, megabytes: int) -> Path:
    """Ten classes and a label, as a table or as one JSON object."""
    rng, path = np.random.default_rng(0), folder / f"logits.{suffix}"
    rows = megabytes * 10**6 // {"csv": 97, "json": 108}[suffix]
    logits, labels = rng.standard_normal((rows, 10)).round(6), rng.integers(10, size=rows)
    if suffix == "json":
        path.write_text(json.dumps({"logits": logits.tolist(), "labels": labels.tolist()}))
    else:
        header, formats = ",".join([*"abcdefghij", "label"]), ["%.6f"] * 10 + ["%d"]
        np.savetxt(
            path, np.column_stack([logits, labels]), formats, ",", header=header, comments=""
        )
    return path
