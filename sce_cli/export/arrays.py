"""Arrays as npy, JSON and CSV. Nothing is written before the first block is computed."""

import csv
import io
import json
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib import format as npy_format

from sce_cli.arrays import Shape, WritableArray
from sce_cli.arrays.boxes import boxes, extents, inserted, pieces, run_axis, tile, whole
from sce_cli.arrays.files import File, FileArray
from sce_cli.arrays.scratch import Assembly, scratch
from sce_cli.base.messages import printable
from sce_cli.export.destination import Destination
from sce_cli.maths import core
from sce_cli.metrics.evaluate import Blocks
from sce_cli.problem.job import Job
from sce_cli.readers import cells

_TEXT_VALUES = 2**15  # formatted at a time: as Python objects they take ten times the room


def write_values(job: Job, blocks: Blocks, form: str, to: Destination) -> None:
    """A result in the logits' shape."""
    shape, user_shape = job.layout.shape, job.layout.user_shape
    if form == "csv":
        write_rows(_rows(job, blocks), job.inputs.logits.class_names, to)
        return
    if not job.blocks_are_in_c_order:
        if form == "npy" and to.is_new_file:
            to.write(header := _npy_header(user_shape))
            file = File(to.handle, "the output", borrowed=True)
            _assemble(job, blocks, FileArray(file, len(header), shape, np.dtype("<f8")))
            return
        blocks = pieces(_assemble(job, blocks, scratch(shape)))
    if job.layout.is_vector:
        blocks = ((box[1:], values[0]) for box, values in blocks)
    if form == "npy":
        write_npy(user_shape, blocks, to)
    else:
        write_json(user_shape, blocks, to)
        to.write("\n")


def _assemble(job: Job, blocks: Blocks, target: WritableArray) -> WritableArray:
    steps = inserted(job.steps(), job.layout.axis, job.layout.classes)
    assembly = Assembly(target, steps, job.walked_axes(with_classes=True))
    for box, values in blocks:
        assembly.put(box, values)
    assembly.finish()
    return target


def _rows(job: Job, blocks: Blocks) -> Iterator[core.Floats]:
    """Positions × classes, with the positions in C order."""
    layout, axis = job.layout, job.layout.axis
    if job.order == "F":
        array = _assemble(job, blocks, scratch(layout.shape))
        in_order = boxes(whole(layout.positions), tile(layout.positions, int(np.prod(job.steps()))))
        blocks = ((box, array[job.with_classes(box)]) for box in in_order)
    return (np.moveaxis(values, axis, -1).reshape(-1, layout.classes) for _, values in blocks)


def _npy_header(shape: Shape) -> bytes:
    header = io.BytesIO()
    npy_format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return header.getvalue()


def write_npy(shape: Shape, blocks: Blocks, to: Destination) -> None:
    header = _npy_header(shape)
    for _, values in blocks:
        to.write(header)
        to.write(np.ascontiguousarray(values, "<f8").data.cast("B"))
        header = b""


def _small(blocks: Blocks) -> Blocks:
    for box, values in blocks:
        for part in boxes(whole(values.shape), tile(values.shape, _TEXT_VALUES)):
            pairs = zip(box, part, strict=True)
            yield tuple(slice(b.start + p.start, b.start + p.stop) for b, p in pairs), values[part]


def write_json(shape: Shape, blocks: Blocks, to: Destination) -> None:
    """One nested array, from boxes that are each a stretch in C order."""
    for box, values in _small(blocks):
        outer = run_axis(shape, extents(box)) + 1
        text = json.dumps(values.reshape(values.shape[outer - 1 :]).tolist())[1:-1]
        if not np.isfinite(values).all():
            text = (
                text.replace("-Infinity", '"-inf"')
                .replace("Infinity", '"inf"')
                .replace("NaN", '"nan"')
            )
        opens = _trailing([part.start == 0 for part in box[:outer]])
        closes = _trailing([part.stop == n for part, n in zip(box[:outer], shape, strict=False)])
        to.write(("" if opens == outer else ", ") + "[" * opens + text + "]" * closes)


def _trailing(flags: list[bool]) -> int:
    return [*reversed(flags), False].index(False)


def write_rows(batches: Iterator[core.Floats], names: Sequence[str], to: Destination) -> None:
    # A header of numbers would be read back as a row of values.
    header = _csv_line(names) if names and not any(map(cells.is_value, names)) else ""
    for rows in batches:
        step = max(1, _TEXT_VALUES // rows.shape[1])
        for start in range(0, len(rows), step):
            lines = (",".join(map(repr, row)) for row in rows[start : start + step].tolist())
            to.write(header + "\n".join(lines) + "\n")
            header = ""


def write_indexed(columns: Sequence[str], blocks: Blocks, to: Destination) -> None:
    """A row for each value: its index, then the value."""
    to.write(_csv_line(columns))
    line = "%d," * (len(columns) - 1) + "%r\n"
    for box, values in _small(blocks):
        indices = (axis.ravel().tolist() for axis in np.mgrid[box])
        to.write("".join(line % row for row in zip(*indices, values.ravel().tolist(), strict=True)))


def _csv_line(words: Sequence[str]) -> str:
    """An apostrophe keeps a spreadsheet from running a user's text as a formula."""
    line = io.StringIO()
    safe = (
        f"'{word}" if word.lstrip().startswith(("=", "+", "-", "@")) else word
        for word in map(printable, words)
    )
    csv.writer(line, lineterminator="\n").writerow(safe)
    return line.getvalue()
