"""The saved responses of an OpenAI-style server, as token log-probabilities."""

import json
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.files import File
from sce_cli.arrays.uneven import Uneven
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import progress
from sce_cli.base.vocabulary import SeenTokens
from sce_cli.readers.contents import UNNAMED, Arrays, Hints

_PIECE_BYTES = 2**20


def is_response(document: Any) -> bool:
    """Return whether this is a completion or a server's error, bare or in a batch's envelope."""
    match document:
        case {"response": {"body": dict()}} | {"error": dict()} | {"object": "error"}:
            return True
        case {"choices": [dict(first), *_]}:
            return bool(first.keys() & {"logprobs", "finish_reason", "message", "delta"})
    return False


def read_lines(file: File, hints: Hints) -> Arrays | None:
    """Read JSON Lines as a stream. Return None unless the first line is a whole response."""
    lines = _lines(file)
    first = next(lines)
    try:
        is_ours = b'"choices"' in first[0] and is_response(json.loads(first[0]))
    except (ValueError, RecursionError):
        return None
    return (
        of_documents(_parsed(chain([first], lines), file.name), file.name, hints)
        if is_ours
        else None
    )


def _lines(file: File) -> Iterator[tuple[bytes, int]]:
    """Yield each line that is not blank, with its number."""
    size, parts, number = file.size() or 0, list[bytes](), 0
    for start in range(0, size + 1, _PIECE_BYTES):
        count = min(_PIECE_BYTES, size - start)
        piece = (file.read(start, count) if count else b"") + b"\n" * (count < _PIECE_BYTES)
        *ends, rest = piece.split(b"\n")
        for end in ends:
            line, parts, number = b"".join([*parts, end]), [], number + 1
            if line and not line.isspace():
                yield line, number
        parts.append(rest)
        if len(parts) * _PIECE_BYTES > limits.TEXT_BYTES:
            raise limits.too_much_text(file.name, limits.TEXT_BYTES)
        progress("Reading", start + count, size)


def _parsed(lines: Iterable[tuple[bytes, int]], source: str) -> Iterator[tuple[Any, int]]:
    for line, number in lines:
        try:
            yield json.loads(line), number
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is not UTF-8, or is nested too deeply")
            raise InputError(f"Line {number} of {source} is not valid JSON: {reason}.") from None


def of_documents(documents: Iterable[tuple[Any, int]], source: str, hints: Hints) -> Arrays:
    """Return each choice of these responses as a sequence. Each comes with its line, or with 0."""
    values, tokens, lengths, lines = array("d"), array("i"), list[int](), list[int]()
    nulls, ids, seen = list[int](), list[Any](), hints.tokens or SeenTokens()
    for count, (document, line) in enumerate(documents):
        place = f"Line {line} of {source}" if line else f"Response {count} of {source}"
        try:
            for logprobs, words, items in _choices(document, place):
                if None in logprobs:
                    nulls += (
                        len(values) + at for at, value in enumerate(logprobs) if value is None
                    )
                    logprobs = [value or 0.0 for value in logprobs]
                values.extend(logprobs)
                tokens.extend(seen.numbers(words, items))
                lengths.append(len(logprobs))
                lines.append(line)
                ids.append(document.get("custom_id"))
        except InputError:
            raise
        except (TypeError, KeyError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{place} is no response with tokens and numbers: {error!r}."
            ) from None
    limits.check_shape((len(values),), source)
    missing = np.zeros(len(values), np.bool_)
    missing[nulls] = True
    found = Uneven(
        np.frombuffer(values), np.array(lengths), missing, np.frombuffer(tokens, np.int32)
    )
    loaders: dict[str, Callable[[], Array]] = {UNNAMED: lambda: found}
    if None not in ids:  # a batch need not come back in the order of its requests
        loaders["custom_id"] = lambda: np.array(list(map(str, ids)), object)
    return Arrays(loaders, lines if any(lines) else (), is_a_reply=True)


def _choices(document: Any, place: str) -> Iterator[tuple[list[Any], list[str], Any]]:
    """Yield each choice's log-probabilities and tokens, and for a chat its entries."""
    body = (document.get("response") or {}).get("body") or document
    if (
        error := document.get("error")
        or body.get("error")
        or (body.get("object") == "error" and body)
    ):
        message = error.get("message", error) if isinstance(error, dict) else error
        raise InputError(
            f"{place} holds an error: {str(message)[:200]}. Repeat that request, or remove it."
        )
    for choice in body["choices"]:
        match choice.get("logprobs"):
            case _ if "delta" in choice:
                raise InputError(f"{place} is a chunk of a stream. Save whole responses.")
            case {"content": list(items)}:
                yield [item["logprob"] for item in items], [item["token"] for item in items], items
            case {"token_logprobs": list(logprobs), "tokens": list(words)} if len(words) == len(
                logprobs
            ):
                yield logprobs, words, None
            case _:
                why = "Ask the server for logprobs"
                if choice.get("prompt_logprobs") or body.get("prompt_logprobs"):
                    why += ", with echo for a prompt: prompt_logprobs does not mark the real token"
                raise InputError(f"{place} holds no log-probabilities of tokens. {why}.")
