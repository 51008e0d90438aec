"""The forms in which pandas saves a table as one JSON object."""

from typing import Any

from sce_cli.base import names
from sce_cli.base.notices import stop

INDEX = "index"


def records(content: dict[str, Any], source: str) -> list[Any] | None:
    """Return one object for each row; None if the content is no table."""
    match content:
        case {"schema": {"fields": list()}, "data": list(rows)}:
            return rows
        case {"columns": list(titles), "data": list(rows)} if all(
            isinstance(row, list) and len(row) == len(titles) for row in rows
        ):
            return _of_split(titles, rows, content.get(INDEX))
    return _of_lists(content) or _of_objects(content, source)


def _of_split(titles: list[Any], rows: list[Any], index: Any) -> list[Any]:
    """Return the rows of orient="split", with their index if it is a plain one."""
    found = [dict(zip(map(str, titles), row, strict=True)) for row in rows]
    has_index = isinstance(index, list) and len(rows) > 0 and len(index) == len(rows)
    if has_index and type(index[0]) in (int, str):
        return [{INDEX: name} | row for name, row in zip(index, found, strict=True)]
    return found


def _of_lists(content: dict[str, Any]) -> list[Any] | None:
    """Return the rows of to_dict("list"); None if the lists are named arrays instead."""
    columns = list(content.values())
    if len(columns) < 3 or not all(
        isinstance(column, list) and len(column) > 1 and len(column) == len(columns[0])
        for column in columns
    ):
        return None
    is_flat = not any(isinstance(column[0], list) for column in columns)
    has_scores = any(names.key(name) in (*names.SCORES, *names.CLASS_NAMES) for name in content)
    if not is_flat or has_scores:
        return None
    return [dict(zip(content, row, strict=True)) for row in zip(*columns, strict=True)]


def _of_objects(content: dict[str, Any], source: str) -> list[Any] | None:
    """Return the rows of an object of objects that share their keys, in either orientation."""
    inner = list(content.values())
    if not inner or not all(
        isinstance(each, dict) and each and each.keys() == inner[0].keys() for each in inner
    ):
        return None
    by_column = _is_by_column(content, source)
    if by_column is None:
        return None
    if by_column:
        return [
            {INDEX: row} | {name: cells[row] for name, cells in content.items()} for row in inner[0]
        ]
    return [{INDEX: row} | cells for row, cells in content.items()]


def _is_by_column(content: dict[str, Any], source: str) -> bool | None:
    """Return whether the outer keys are the columns; None if this is no table.

    The default form is {column: {row: value}}, and orient="index" the reverse.
    """
    first = next(iter(content.values()))
    outer_counts, inner_counts = (all(key.isdigit() for key in keys) for keys in (content, first))
    outer_labels, inner_labels = (any(map(names.is_label, keys)) for keys in (content, first))
    if outer_counts != inner_counts:
        # Numbers usually count the rows, but a few of them may count the classes.
        rows, columns = (first, content) if inner_counts else (content, first)
        if len(rows) <= len(columns) and not (outer_labels or inner_labels):
            _doubt(source, "the numbered keys", "rows")
        return inner_counts
    if any(isinstance(value, list | dict) for value in first.values()) and not outer_counts:
        return True if any(map(names.is_label, content)) else None  # else: groups of arrays
    if outer_labels == inner_labels:
        _doubt(source, "the outer keys", "columns")
    return outer_labels or not inner_labels


def _doubt(source: str, keys: str, meaning: str) -> None:
    stop(
        "json-orientation",
        f"Taking {keys} of {source} as its {meaning}. If they are not, save it with "
        "orient='records'.",
    )
