"""The saved replies of a language model's server, as token log-probabilities."""

import json
import re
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
from sce_cli.base.notices import note, progress
from sce_cli.base.vocabulary import SeenTokens
from sce_cli.formats.readers.contents import UNNAMED, Arrays, Hints
from sce_cli.language.servers import A_CHUNK, LAYOUTS, Layout, Reply, Tokens, Unreadable

_PIECE_BYTES = 2**20
_could_be_a_reply = re.compile(
    rb'"(?:choices|output|meta_info|candidates|done|logprob|error)"'
).search
_starts_with_an_event = re.compile(r'\s*(?:event: ?[\w.]+\s+)?data: ?\{\s*"').match
_names_logprobs = re.compile(r"log_?prob", re.IGNORECASE).search


def _body_of(document: dict[str, Any]) -> dict[str, Any]:
    """Return a reply without the envelope of a batch job."""
    match document:
        case {"response": {"body": dict(body)}}:
            return body
    return document


def _layout_of(body: dict[str, Any]) -> Layout | None:
    return next((layout for layout in LAYOUTS if layout.recognises(body)), None)


def is_response(document: Any) -> bool:
    """Return whether this is a server's reply or its error."""
    match document:
        case {"response": {"body": dict()}} | {"error": dict()} | {"object": "error"}:
            return True
        case {"type": "response.created"}:  # the start of a stream, which is refused as one
            return True
    return isinstance(document, dict) and _layout_of(document) is not None


def refuse_server_sent_events(opening: str, source: str) -> None:
    if _starts_with_an_event(opening):
        raise InputError(f"{source} is a stream of events. Save whole replies, without streaming.")


def refuse_an_unknown_layout(document: Any, source: str, hints: Hints) -> None:
    """Stop at log-probabilities that stand in objects, where no known server puts them."""

    def holds_them(value: Any, depth: int) -> bool:
        if isinstance(value, list):
            return bool(value) and depth < limits.AXES and holds_them(value[0], depth + 1)
        if not isinstance(value, dict) or depth >= limits.AXES:
            return False
        for key, item in value.items():
            are_objects = isinstance(item, list) and item and isinstance(item[-1], dict)
            if _names_logprobs(key) and (are_objects or (hints.are_tokens and type(item) is dict)):
                return True
        return any(holds_them(item, depth + 1) for item in value.values())

    if holds_them(document, 0):
        raise _unknown_layout(source)


def _unknown_layout(place: str) -> InputError:
    return InputError(
        f"{place} has a layout that sce does not know. It reads a list of log-probabilities for "
        f"each sequence, and the replies of {', '.join(layout.title for layout in LAYOUTS)}."
    )


def read_lines(file: File, hints: Hints) -> Arrays | None:
    """Read JSON Lines as a stream. Return None unless the first line is a whole response."""
    lines = _lines(file)
    first = next(lines)
    try:
        is_ours = _could_be_a_reply(first[0]) and is_response(json.loads(first[0]))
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
        piece = file.read(start, count) if count else b""
        if count < _PIECE_BYTES:  # the last line may have no end
            piece += b"\n"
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
    """Return each choice of these replies as a sequence. Each comes with its line, or with 0."""
    found = _Sequences(hints.tokens or SeenTokens())
    for count, (document, line) in enumerate(documents):
        place = f"Line {line} of {source}" if line else f"Reply {count} of {source}"
        try:
            replies = list(_replies(document, place))
            for index, reply in enumerate(replies):
                found.add(reply, place)
                found.lines.append(line)
                name = document.get("custom_id")
                found.ids.append(f"{name}#{index}" if name and len(replies) > 1 else name)
        except Unreadable as reason:
            raise InputError(f"{place} {reason}.") from None
        except InputError:
            raise
        except (TypeError, LookupError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{place} is no reply with tokens and numbers: {error!r}.") from None
    if not found.values:
        raise InputError(f"{source} holds no log-probabilities of tokens. Ask the server for them.")
    if empty := found.lengths.count(0):
        note(
            "replies-without-values",
            f"{empty:,} of the {len(found.lengths):,} replies in {source} had no "
            "log-probabilities, as with a tool call. The rest are scored.",
        )
    limits.check_shape((len(found.values),), source)
    return found.as_arrays()


def _replies(document: Any, place: str) -> Iterator[Reply]:
    body = _body_of(document)
    error = document.get("error") or body.get("error") or (body.get("object") == "error" and body)
    if error:
        message = error.get("message", error) if isinstance(error, dict) else error
        raise Unreadable(f"holds an error: {str(message)[:200]}. Repeat that request, or remove it")
    if body.get("type") == "response.created":
        raise Unreadable(A_CHUNK)
    layout = _layout_of(body)
    if layout is None:
        raise _unknown_layout(place)
    return layout.replies(body)


class _Sequences:
    """The replies so far, end to end."""

    def __init__(self, seen: SeenTokens) -> None:
        self.seen = seen
        self.values, self.tokens = array("d"), array("i")
        self.nulls: list[int] = []
        self.lengths: list[int] = []
        self.prompt_lengths: list[int] = []
        self.lines: list[int] = []
        self.ids: list[Any] = []
        self.reply_ids: set[str] = set()
        self.gaps: dict[str, str] = {}  # the first, by the value of --tokens that it spoils

    def add(self, reply: Reply, place: str) -> None:
        prompt, generated = reply.prompt, reply.generated
        if reply.id in self.reply_ids:
            raise Unreadable(f"repeats the id of an earlier reply, so it {A_CHUNK}")
        self.reply_ids |= {reply.id} if reply.id else set()
        # Only a sequence's first token has nothing to be predicted from.
        after_the_first = (prompt.values[1:], generated.values[0 if prompt.values else 1 :])
        for values, which in zip(after_the_first, ("prompt", "generated"), strict=True):
            if None in values:
                for spoilt in (which, "all"):
                    self.gaps.setdefault(spoilt, f"{place} has null for a token after its first.")
        for tokens, which in ((prompt, "prompt"), (generated, "generated")):
            if tokens.values:
                self._extend(tokens)
            if tokens.lack:
                self.gaps.setdefault(which, f"{place} {tokens.lack}.")
        if bool(prompt.lack) != bool(generated.lack):
            self.gaps.setdefault("all", f"{place} {prompt.lack or generated.lack}.")
        if prompt.values and reply.generated_count and not generated.values:
            self.gaps.setdefault("all", f"{place} has no values for its generated tokens.")
        if generated.values and reply.prompt_count and not prompt.values:
            self.gaps.setdefault("all", f"{place} has no values for its prompt.")
        self.lengths.append(len(prompt.values) + len(generated.values))
        self.prompt_lengths.append(len(prompt.values))

    def _extend(self, tokens: Tokens) -> None:
        values: Any = tokens.values
        if None in values:
            start = len(self.values)
            self.nulls += (start + at for at, value in enumerate(values) if value is None)
            values = [value or 0.0 for value in values]
        self.values.extend(values)
        numbers = self.seen.numbers(tokens.words, tokens.items)
        self.tokens.extend(numbers)
        if not tokens.are_spelt or (tokens.text and not self.seen.spell(numbers, tokens.text)):
            self.seen.names.spellings = None

    def as_arrays(self) -> Arrays:
        missing = np.zeros(len(self.values), np.bool_)
        missing[self.nulls] = True
        found = Uneven(
            np.frombuffer(self.values),
            np.array(self.lengths),
            missing,
            np.frombuffer(self.tokens, np.int32),
            np.array(self.prompt_lengths),
            self.gaps,
        )
        loaders: dict[str, Callable[[], Array]] = {UNNAMED: lambda: found}
        ids = self.ids
        if None not in ids:  # a batch need not come back in the order of its requests
            loaders["custom_id"] = lambda: np.array(list(map(str, ids)), object)
        return Arrays(loaders, self.lines if any(self.lines) else (), is_a_reply=True)
