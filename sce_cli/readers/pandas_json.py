"""The forms in which pandas saves a table as one JSON object."""

from typing import Any

from sce_cli.base import names
from sce_cli.base.notices import warn

INDEX = "index"


def records(content: dict[str, Any], source: str) -> list[Any] | None:
    """One object per row; None if the content is no table."""
    match content:
        case {"schema": {"fields": list()}, "data": list(rows)}:
            return rows
        case {"columns": list(titles), "data": list(rows)} if all(
            isinstance(row, list) and len(row) == len(titles) for row in rows
        ):
            found = [dict(zip(map(str, titles), row, strict=True)) for row in rows]
            index = content.get(INDEX)
            if (
                isinstance(index, list)
                and len(index) == len(rows)
                and type(index[0] if index else None) in (int, str)
            ):
                return [{INDEX: name} | row for name, row in zip(index, found, strict=True)]
            return found
    inner = list(content.values())
    if inner[2:] and all(isinstance(c, list) and len(c) == len(inner[0]) > 1 for c in inner):
        is_flat = not any(isinstance(column[0], list) for column in inner)  # to_dict("list")
        has_scores = any(names.key(name) in (*names.SCORES, *names.CLASS_NAMES) for name in content)
        if is_flat and not has_scores:
            return [dict(zip(content, row, strict=True)) for row in zip(*inner, strict=True)]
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
    """The default form is {column: {row: value}}, and orient="index" the reverse."""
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
    warn(
        "json-orientation",
        f"Taking {keys} of {source} as its {meaning}. If they are not, save it with "
        "orient='records'.",
    )
