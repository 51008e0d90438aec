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


def bfloat16(folder: Path, shape: Shape, name: str = "logits") -> Path:
    entry = {"dtype": "BF16", "shape": shape, "data_offsets": [0, 2 * prod(shape)]}
    header, path = json.dumps({name: entry}).encode(), folder / f"{name}.safetensors"
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines((c.view("u4") >> 16).astype("<u2").data for c in _logits(prod(shape)))
    return path


def labels_of_a_model(logits: Path, labels: Path) -> None:
    """Redraw the labels from softmax(logits / 1.5), as if the model were a little overconfident."""
    scores, drawn, rng = np.load(logits, "r"), np.load(labels, "r+"), np.random.default_rng(2)
    step = max(1, _CHUNK * len(scores) // scores.size)
    for start in range(0, len(scores), step):
        part = scores[start : start + step]
        gumbel = -np.log(rng.standard_exponential(part.shape, np.float32) + 1e-30)
        drawn[start : start + step] = (part / 1.5 + gumbel).argmax(1)
    drawn.flush()


def changed_copy(logits: Path, labels: Path, *, masked: bool) -> Path:
    """Rows × classes, rounded to float16; or with half the logits, but no label's, at -inf."""
    scores, truth, rng = np.load(logits, "r"), np.load(labels, "r"), np.random.default_rng(3)
    step = max(1, _CHUNK * len(scores) // scores.size)

    def parts() -> Iterator[np.ndarray]:
        for start in range(0, len(scores), step):
            part = scores[start : start + step]
            if masked:
                gone = rng.random(part.shape, np.float32) < 0.5
                np.put_along_axis(gone, truth[start : start + step, None], False, 1)
                yield np.where(gone, -np.inf, part)
            else:
                yield part.astype("f2").astype("f4")

    return _npy(logits.with_name("changed.npy"), scores.shape, "<f4", False, parts())


def table(folder: Path, rows: int) -> Path:
    """An id, ten logits and a label."""
    rng, path = np.random.default_rng(0), folder / "table.csv"
    cells = np.c_[np.arange(rows), rng.standard_normal((rows, 10)), rng.integers(10, size=rows)]
    header = ",".join(["id", *(f"logit_{index}" for index in range(10)), "label"])
    np.savetxt(path, cells, ["%d", *["%.6f"] * 10, "%d"], ",", header=header, comments="")
    return path


def shards(folder: Path, count: int, groups: str = "") -> Path:
    """Files of 32×10 logits. Their `site` has the "same" 32 groups in each file, or "new" ones."""
    rng = np.random.default_rng(0)
    (folder := folder / f"shards{groups}").mkdir()
    for index in range(count):
        arrays = {"logits": rng.standard_normal((32, 10), np.float32)}
        arrays["labels"] = rng.integers(10, size=32)
        if groups:
            arrays["site"] = np.arange(32) + (32 * index if groups == "new" else 0)
        np.savez(folder / f"part{index}.npz", **arrays)
    return folder


def whole_numbers(folder: Path, columns: int) -> Path:
    """100 rows of logits that are whole numbers, and a label."""
    rng, path = np.random.default_rng(0), folder / f"whole{columns}.csv"
    cells = np.c_[rng.integers(-9, 9, (100, columns)), rng.integers(columns, size=100)]
    header = ",".join([*(f"c{index}" for index in range(columns)), "label"])
    np.savetxt(path, cells, "%d", ",", header=header, comments="")
    return path


def hidden_states(folder: Path, tokens: int, classes: int, width: int) -> tuple[Path, Path]:
    """float32 hidden states, and labels."""
    rng = np.random.default_rng(5)
    np.save(folder / "hidden.npy", rng.standard_normal((tokens, width), np.float32) / width**0.5)
    np.save(folder / "tokens.npy", rng.integers(classes, size=tokens))
    return folder / "hidden.npy", folder / "tokens.npy"


def hdf5(folder: Path, chunk_rows: int) -> Path:
    """Compressed logits of 50,000×1,000, and labels. A chunk of 12,500 rows takes 50 MB."""
    import h5py

    rng, path = np.random.default_rng(0), folder / f"chunks{chunk_rows}.h5"
    with h5py.File(path, "w") as file:
        logits = rng.standard_normal((50_000, 1000), np.float32)
        file.create_dataset("logits", data=logits, chunks=(chunk_rows, 1000), compression="lzf")
        file["labels"] = rng.integers(1000, size=50_000)
    return path


def wide_table(folder: Path, columns: int) -> Path:
    """100 rows of logits under class names, and a label that is one of the names."""
    rng, path = np.random.default_rng(0), folder / f"wide{columns}.csv"
    names = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 9)) for _ in range(columns)]
    rows = (
        ",".join([*map("{:.4f}".format, rng.standard_normal(columns)), rng.choice(names)])
        for _ in range(100)
    )
    path.write_text("\n".join([",".join([*names, "label"]), *rows]) + "\n")
    return path


def workbook(folder: Path, *, with_blank: bool) -> Path:
    """A small table, perhaps with a cell that holds a space far below it and to the right."""
    import openpyxl

    book, path = openpyxl.Workbook(), folder / f"book{with_blank:d}.xlsx"
    for row in [["cat", "dog", "label"], *[[1.5, -0.5, "cat"], [0.25, 2.5, "dog"]] * 10]:
        book.active.append(row)
    if with_blank:
        book.active.cell(100_000, 30, " ")
    book.save(path)
    return path


def token_logprobs(folder: Path, count: int) -> Path:
    """JSON Lines of chat responses, each with 500 tokens."""
    rng, path = np.random.default_rng(0), folder / "responses.jsonl"
    with path.open("w") as file:
        for _ in range(count // 500):
            pairs = zip(rng.integers(5000, size=500), rng.exponential(2, 500), strict=True)
            content = [{"token": f" w{word}", "logprob": -loss} for word, loss in pairs]
            file.write(json.dumps({"choices": [{"logprobs": {"content": content}}]}) + "\n")
    return path


def grouped(folder: Path, rows: int, groups: int) -> tuple[Path, Path, Path]:
    """Logits of ten classes, labels, and each row's group."""
    np.save(path := folder / "groups.npy", np.random.default_rng(4).integers(groups, size=rows))
    return *pair(folder, (rows, 10)), path
