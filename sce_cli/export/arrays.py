"""Arrays as npy, JSON and CSV. Nothing is written before the first block is computed."""

import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from math import prod

import numpy as np
from numpy.lib import format as npy_format

from sce_cli.arrays import Array, Shape, WritableArray
from sce_cli.arrays.boxes import boxes, inserted, pieces, tile, whole
from sce_cli.arrays.files import File, FileArray
from sce_cli.arrays.scratch import Assembly, reshaped, scratch
from sce_cli.base import sizes
from sce_cli.export.destination import Destination
from sce_cli.export.text import cell_of, csv_cell
from sce_cli.formats.readers import cells
from sce_cli.maths import core
from sce_cli.metrics.values import Values
from sce_cli.problem.problem import Problem

Stretches = Iterator[core.Floats]  # of any shapes; one after another, the values in C order


def write_values(values: Values, form: str, to: Destination) -> None:
    plan, shape = values.plan, values.plan.layout.user_shape
    if form == "csv" and values.with_predicted:
        _write_details(values, to)
    elif form == "csv" and values.with_ids:
        _write_under_their_own_names(values, to)
    elif form == "csv":
        _write_rows(*_rows(values), to)
    elif form == "bare":
        batches, _names = _rows(values)
        _write_rows(batches, (), to)
    elif form == "npy" and values.in_c_order:
        write_npy(shape, values.in_c_order, to)
    elif form == "npy" and to.is_new_file and not plan.blocks_are_in_c_order:
        to.write(header := _npy_header(shape))
        file = File(to.handle, "the output", borrowed=True)
        _assembled(values, FileArray(file, len(header), plan.layout.shape, np.dtype("<f8")))
    else:
        blocks = values.blocks if plan.blocks_are_in_c_order else pieces(_assembled(values))
        (write_npy if form == "npy" else write_json)(shape, (part for _, part in blocks), to)
        to.write("" if form == "npy" else "\n")


def _assembled(values: Values, target: WritableArray | None = None) -> Array:
    plan, layout = values.plan, values.plan.layout
    steps = inserted(plan.steps(), layout.axis, layout.classes)
    assembly = Assembly(target or scratch(layout.shape), steps, plan.walked_axes(with_classes=True))
    for box, part in values.blocks:
        assembly.put(box, part)
    return assembly.finish()


def _rows(values: Values) -> tuple[Stretches, Sequence[str]]:
    """Return positions × classes in C order, and their names. --binary keeps its own columns."""
    plan, layout, problem = values.plan, values.plan.layout, values.problem
    if problem.settings.binary:
        width, names = (
            layout.positions[-1] if len(layout.positions) > 1 else 1,
            problem.inputs.logits.class_names,
        )
        table = reshaped(_assembled(values), (problem.size // width, width))
        in_order = boxes(whole(table.shape), (max(1, sizes.current().block_values // width), width))
        return (table[box] for box in in_order), names if len(names) == width else ()
    blocks = values.blocks
    if plan.order == "F":
        array = _assembled(values)
        in_order = boxes(whole(layout.positions), tile(layout.positions, prod(plan.steps())))
        blocks = ((box, array[problem.with_classes(box)]) for box in in_order)
    rows = (np.moveaxis(part, layout.axis, -1).reshape(-1, layout.classes) for _, part in blocks)
    return rows, problem.class_names if problem.inputs.names or layout.has_classes_last else ()


def _write_rows(
    batches: Stretches,
    names: Sequence[str],
    to: Destination,
    ids: Mapping[str, Sequence[str]] = {},
    *,
    needs_a_header: bool = False,
) -> None:
    header, id_cells = "", zip(*(map(cell_of, column) for column in ids.values()), strict=True)
    if needs_a_header or any(name != str(index) for index, name in enumerate(names)):
        # Quotes tell a header of numbers from a row of values.
        has_numbers = any(map(cells.is_value, names))
        header = ",".join(csv_cell(name, quote=has_numbers) for name in (*ids, *names)) + "\n"
    for rows in batches:
        step = max(1, sizes.current().text_values // rows.shape[1])
        for start in range(0, len(rows), step):
            lines = (",".join(map(repr, row)) for row in rows[start : start + step].tolist())
            if ids:
                lines = (",".join([*next(id_cells), line]) for line in lines)
            to.write(header + "\n".join(lines) + "\n")
            header = ""


def _ids_of(problem: Problem) -> dict[str, list[str]]:
    has_a_row_for_each = problem.settings.binary or problem.size == problem.layout.samples
    return problem.inputs.logits.ids() if has_a_row_for_each else {}


def _write_under_their_own_names(values: Values, to: Destination) -> None:
    """Write the rows after their ids, under the titles that their columns came with."""
    (batches, names), problem = _rows(values), values.problem
    data, ids = problem.inputs.logits, _ids_of(problem)
    if not names and problem.settings.binary:
        names = data.titles if data.header else ()
    if ids and not names:
        width = problem.layout.classes
        if problem.settings.binary:
            width = problem.size // problem.layout.samples
        names = [str(index) for index in range(width)] if width > 1 else ["probability"]
    _write_rows(batches, names, to, ids, needs_a_header=bool(names))


def _write_details(values: Values, to: Destination) -> None:
    """Write the rows between their ids and their predicted class."""
    (batches, names), problem = _rows(values), values.problem
    binary, first = problem.settings.binary, problem.settings.first_label
    ids = _ids_of(problem)
    half, done = math.log(0.5) if values.are_logs else 0.5, 0
    for rows in batches:
        titles = list(names) or [str(first + index) for index in range(rows.shape[1])]
        if binary and len(titles) <= 1:
            titles, predicted = ["probability"], [str(int(row[0] > half)) for row in rows]
        elif binary:
            predicted = [" ".join(compress(titles, row > half)) for row in rows]
        else:
            predicted = [titles[index] for index in rows.argmax(axis=1).tolist()]
        lines = [] if done else [",".join(map(csv_cell, [*ids, *titles, "predicted"]))]
        for row, (numbers, answer) in enumerate(zip(rows, predicted, strict=True), done):
            before = (cell_of(column[row]) for column in ids.values())
            lines.append(",".join([*before, *map(repr, numbers.tolist()), cell_of(answer)]))
        to.write("\n".join(lines) + "\n")
        done += len(rows)


def _npy_header(shape: Shape) -> bytes:
    header = io.BytesIO()
    npy_format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return header.getvalue()


def write_npy(shape: Shape, stretches: Stretches, to: Destination) -> None:
    header = _npy_header(shape)
    for values in stretches:
        to.write(header)
        to.write(np.ascontiguousarray(values, "<f8").reshape(-1).view(np.uint8).data)
        header = b""


def write_json(shape: Shape, stretches: Stretches, to: Destination) -> None:
    """Write the values as one nested array."""
    if not prod(shape):
        to.write("[]")
    sizes_within = [prod(shape[axis:]) for axis in range(len(shape))]
    done, step = 0, sizes.current().text_values
    for values in stretches:
        for start in range(0, values.size, step):
            part = values.ravel()[start : start + step]
            text = json.dumps(part.tolist())[1:-1]
            if not np.isfinite(part).all():
                text = (
                    text.replace("Infinity", '"inf"')
                    .replace('-"inf"', '"-inf"')
                    .replace("NaN", '"nan"')
                )
            words = text.split(", ")
            for size in sizes_within:  # a bracket opens and closes at each multiple
                for first in range(-done % size, len(words), size):
                    words[first] = "[" + words[first]
                for last in range((-done - 1) % size, len(words), size):
                    words[last] += "]"
            if done:
                to.write(", ")
            to.write(", ".join(words))
            done += len(words)
