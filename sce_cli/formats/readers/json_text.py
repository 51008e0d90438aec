"""JSON and JSON Lines, with Python's bare NaN and Infinity."""

import json
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import repeat
from typing import Any

import numpy as np

from sce_cli.arrays.views import Computed
from sce_cli.base import limits, names
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed, quoted
from sce_cli.formats.readers import nested, pandas_json
from sce_cli.formats.readers.cells import is_plain_number
from sce_cli.formats.readers.contents import UNNAMED, Arrays, Hints, Table
from sce_cli.language import harness, responses, servers

_skip_space = re.compile(r"\s*").match


class NotJson(InputError):
    pass


def read(text: str, source: str, hints: Hints) -> Arrays | Table:
    try:
        documents, lines = _documents(text, source)
    except json.JSONDecodeError as error:
        raise NotJson(
            f"{source} is not valid JSON at line {error.lineno}, column {error.colno}, near "
            f"{quoted(text[error.pos : error.pos + 20])}: {error.msg}."
        ) from None
    except RecursionError:
        raise limits.too_deep(source) from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{source} holds a number with thousands of digits.") from None

    if len(documents) > 1:
        return of_content(documents, source, lines, hints)
    return of_content(documents[0], source, [], hints)


def of_content(content: Any, source: str, lines: list[int], hints: Hints) -> Arrays | Table:
    """Return the arrays or the table in parsed JSON. `lines` are those of a list's items."""
    documents = content if isinstance(content, list) else [content]
    if documents and isinstance(content, list) and servers.are_token_records(content):
        documents = [{servers.RECORDS: content}]
    if documents and responses.is_response(documents[0]):
        return responses.of_documents(
            zip(documents, lines or repeat(0), strict=False), source, hints
        )
    if documents and harness.recognises(documents[0]):
        return harness.read(documents, source)
    responses.refuse_an_unknown_layout(content, source, hints)
    if isinstance(content, dict):
        kinds = set(map(type, content.values()))
        if len(content) > 1 and (
            kinds <= {int, float} or kinds in ({str}, {bool})
        ):  # {"cat": 1, "dog": 2}
            return _records([content], source, [], hints)
        if records := pandas_json.records(content, source):
            return _records(records, source, [], hints)
        return _named(dict(_flattened(content, source)), source, [], hints)
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return _records(content, source, lines, hints)
    return _named({UNNAMED: content}, source, lines if hints.are_tokens else [], hints)


def _documents(text: str, source: str) -> tuple[list[Any], list[int]]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            keys = listed(quoted(key) for key, _ in pairs)
            raise InputError(f"{source} has an object that repeats a key: {keys}. Remove one.")
        return found

    decode = json.JSONDecoder(object_pairs_hook=without_repeats).raw_decode
    documents, lines, line, counted_to, end = [], [], 1, 0, 0
    while (space := _skip_space(text, end)) and space.end() < len(text):
        line, counted_to = line + text.count("\n", counted_to, space.end()), space.end()
        document, end = decode(text, space.end())
        documents.append(document)
        lines.append(line)
    return documents, lines


def _flattened(content: dict[str, Any], source: str, depth: int = 1) -> Iterator[tuple[str, Any]]:
    """Yield the values of nested objects by their paths: {"a": {"b": x}} holds x under the name
    a/b.
    """
    if depth > limits.AXES:
        raise limits.too_deep(source)
    for key, value in content.items():
        if isinstance(value, dict):
            for inner, item in _flattened(value, source, depth + 1):
                yield f"{key}/{inner}", item
        else:
            yield key, value


def _named(values: dict[str, Any], source: str, lines: list[int], hints: Hints) -> Arrays:
    def load(name: str) -> Any:
        if isinstance(values[name], Computed):
            return values[name]
        if (
            name and names.names_rows(name) and isinstance(values[name], list)
        ):  # ids keep all their digits
            return nested.words([str(item) for item in values[name]])
        return nested.converter(hints)(values[name], f"{source}:{name}" if name else source)

    return Arrays({name: cache(partial(load, name)) for name in values}, lines)


def _records(records: list[Any], source: str, lines: list[int], hints: Hints) -> Arrays | Table:
    """Return JSON objects as the rows of a table or, if they hold arrays, as batches."""

    def place(index: int) -> str:
        return f"line {lines[index]}" if lines else f"record {index}"

    for index, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f"{source} holds {quoted(record)} at {place(index)}, among objects.")
        records[index] = dict(_flattened(record, source))
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_cells(len(keys) * len(records), source)
    columns = {key: [record.get(key) for record in records] for key in keys}
    if _holds_arrays(records[0]):
        return _named(columns, source, lines, hints)
    if not columns:
        raise InputError(f"{source} is empty: it holds no values.")
    numbers, texts = np.zeros((len(records), len(columns)), order="F"), {}
    for index, (name, items) in enumerate(columns.items()):
        words = partial(_words, items)
        is_id = any(type(item) is int and abs(item) >= 2**53 for item in items) or (
            names.names_rows(name) and float not in map(type, items)
        )
        if set(map(type, items)) <= {float} or (not is_id and all(map(is_plain_number, words()))):
            numbers[:, index] = [float(word) for word in words()]
        else:
            texts[index] = words
    return Table(tuple(columns), numbers, dict(texts), lines)


def _holds_arrays(record: dict[str, Any]) -> bool:
    """Return whether a record keeps its scores in a list. Otherwise it is a row of a table."""
    lists = [key for key, value in record.items() if isinstance(value, list)]
    has_score_columns = sum(type(value) is float for value in record.values()) > 1
    is_named = any(names.last_key(key) in names.SCORES for key in lists)
    return is_named or (bool(lists) and not has_score_columns)


def _words(items: list[Any]) -> list[str]:
    return ["null" if item is None else str(item).strip() for item in items]
