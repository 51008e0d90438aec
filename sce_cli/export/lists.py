"""A list by sample, position, class or file, for programs."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sce_cli.base import sizes
from sce_cli.export import arrays
from sce_cli.export.destination import Destination
from sce_cli.export.text import cell_of, csv_cell, strict_json
from sce_cli.metrics.breakdown import Breakdown
from sce_cli.metrics.groups import ByGroup
from sce_cli.metrics.listings import Listing
from sce_cli.metrics.rows import Rows
from sce_cli.problem.problem import Problem

_TEXTS = ("file", "name", "label", "predicted", "top_a", "top_b")


def _asked(breakdown: Breakdown) -> Listing:
    assert breakdown.asked is not None
    return breakdown.asked


def write_npy(breakdown: Breakdown, to: Destination) -> None:
    listing = _asked(breakdown)
    arrays.write_npy(
        listing.shape(flat=bool(breakdown.files)), (r["value"] for r in listing.batches()), to
    )


def write_json_keys(breakdown: Breakdown, problem: Problem, to: Destination) -> None:
    """Write the keys of the lists, which follow the report's own."""
    listing = _asked(breakdown)
    if listing.per == "group":
        to.write(f', "groups": {json.dumps(_group_names(listing, listing.rows()))}')
    to.write(f', "{breakdown.statistic.list_key}": ')
    arrays.write_json(
        listing.shape(flat=bool(breakdown.files)), (r["value"] for r in listing.batches()), to
    )
    if breakdown.wanted.listed.details:
        to.write(', "details": [')
        for number, columns in enumerate(_columns(breakdown, problem)):
            if number:
                to.write(", ")
            to.write(strict_json(_objects(columns))[1:-1])
        to.write("]")


def as_values(breakdown: Breakdown, problem: Problem) -> dict[str, Any]:
    """Return the same keys for Python, with the list as an array."""
    if (listing := breakdown.asked) is None:
        return {}
    values = listing.rows()["value"].reshape(listing.shape(flat=bool(breakdown.files)))
    found: dict[str, Any] = {breakdown.statistic.list_key: values.copy()}
    if listing.per == "group":
        found["groups"] = tuple(_group_names(listing, listing.rows()))
    if breakdown.wanted.listed.details:
        found["details"] = tuple(
            row for part in _columns(breakdown, problem) for row in _objects(part)
        )
    return found


def _group_names(listing: Listing, rows: Rows) -> list[str]:
    assert isinstance(listing, ByGroup)
    return [listing.names[index] for index in rows["index"].tolist()]


def _objects(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_csv(breakdown: Breakdown, problem: Problem, to: Destination) -> None:
    listing = _asked(breakdown)
    to.write(",".join(_of_rows(breakdown, next(listing.batches())[:0], problem)) + "\n")
    for columns in _columns(breakdown, problem):
        for name in columns.keys() & {*_TEXTS, "probability"}:
            columns[name] = ["" if c is None else csv_cell(str(c)) for c in columns[name]]
        if "group" in columns:
            columns["group"] = list(map(cell_of, columns["group"]))
        line = ",".join(["%s"] * len(columns)) + "\n"
        to.write("".join(line % row for row in zip(*columns.values(), strict=True)))


def _columns(breakdown: Breakdown, problem: Problem) -> Iterator[dict[str, list[Any]]]:
    step = sizes.current().text_values
    for rows in _asked(breakdown).batches():
        for start in range(0, len(rows), step):
            yield _of_rows(breakdown, rows[start : start + step], problem)


def _of_rows(breakdown: Breakdown, rows: Rows, problem: Problem) -> dict[str, list[Any]]:
    """Return the columns of a list, by their titles."""
    listing, statistic, class_names = _asked(breakdown), breakdown.statistic, _class_names(problem)
    columns: dict[str, list[Any]] = {}
    if listing.per == "file" or (
        breakdown.files and listing.per not in ("class", "group", "label")
    ):
        paths = breakdown.files or (breakdown.source,)
        columns["file"] = [paths[file] for file in rows["file"].tolist()]
    if listing.per == "group":
        columns["group"] = _group_names(listing, rows)
    elif listing.per != "file":
        columns |= dict(zip(_index_titles(listing), listing.indices(rows).T.tolist(), strict=True))
    columns[statistic.key] = rows["value"].tolist()
    if not breakdown.wanted.listed.details:
        return columns

    def named(classes: Rows) -> list[Any]:
        if class_names:
            return [class_names[index] if index >= 0 else None for index in classes.tolist()]
        return [index if index >= 0 else None for index in classes.tolist()]

    if listing.per == "class":
        columns["name"] = named(rows["index"]) if class_names else [None] * len(rows)
    elif listing.per == "label":
        columns["name"] = _group_names(listing, rows)
    else:
        columns["name"] = listing.ids(rows)
    share_title, *answer_titles = statistic.titles
    columns["scored"] = rows["scored"].astype(np.int64).tolist()
    columns[share_title] = (rows["hits"] / rows["scored"]).tolist()
    if "label" in listing.fields:
        columns |= dict(
            zip(answer_titles, (named(rows["label"]), named(rows["predicted"])), strict=True)
        )
        columns["probability"] = [
            None if math.isnan(p) else p for p in rows["label_probability"].tolist()
        ]
    if listing.per == "group" and "error" in listing.fields:
        columns["loss_error"] = rows["error"].tolist()
    return columns


def _index_titles(listing: Listing) -> list[str]:
    return listing.files[0].layout.index_titles if listing.per == "position" else [listing.per]


def _class_names(problem: Problem) -> Sequence[str | int]:
    """Return the classes' names. Under --first-label, one without a name goes by its label."""
    first = problem.settings.first_label
    return problem.shown_names or (range(first, first + problem.layout.classes) if first else ())
