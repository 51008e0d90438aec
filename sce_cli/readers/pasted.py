"""Printed lists, arrays and tensors, and values typed in brackets."""

import re
from typing import Any

from sce_cli.base import limits
from sce_cli.base.messages import InputError, quoted
from sce_cli.readers import cells, nested
from sce_cli.readers.contents import Arrays, single

# What may stand before the values: `x =`, `Parameter containing:`, `<tf.Tensor: ... numpy=`.
_LEAD = r"\s*+(?:<tf\.[^\n]{0,200}?numpy=|[A-Za-z][\w .]{0,40}[=:](?=\s*+[\w.]{0,40}[(\[]))?"
_CALL = (
    r"(?:\w{1,20}\.){0,3}(?:[tT]ensor|[aA]rray|DeviceArray|matrix|(?:b?float|u?int)\d\d?|str_)\("
)
_VALUE = rf"{cells.NUMBER}|True|False|true|false|['\"\]]|\.\.\."

_lead = re.compile(_LEAD).match
_start = re.compile(rf"{_LEAD}\s*+(?:(?:{_CALL}|[\[(])\s*)++(?:{_VALUE}|\Z)").match
_tokens = re.compile(
    r"\s*+(?:(?P<numbers>[-+.\d][-+.\deE,\s]*(?<=[.\d])(?=[\s,\])]|\Z))"
    rf"|(?P<call>{_CALL})|(?P<open>[\[(])|(?P<close>[\])]>?)|(?P<comma>,)"
    r"|(?P<tail>[a-z_]{1,20}=(?:\([^()]{0,200}\)|<[^<>]{0,200}>|'[^']{0,200}'|[\w.]+))"
    r"|(?P<text>'[^'\n]*'|\"[^\"\n]*\")|(?P<word>[^\s,\[\]()]+))"
).finditer
_CLOSERS = {"[": "]", "(": ")", "call": ")"}


def recognises(text: str) -> bool:
    return bool(_start(text))


def read(text: str, source: str) -> Arrays:
    def line(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    def unexpected(found: str, offset: int, why: str = "where a number belongs") -> InputError:
        if found in cells.ELLIPSES:
            return cells.shortened(source, f"line {line(offset)}")
        return InputError(f"{source} has {quoted(found)} on line {line(offset)}, {why}.")

    top: list[Any] = []
    stack: list[tuple[str, list[Any]]] = [("", top)]
    after_value = False
    lead = _lead(text)
    for token in _tokens(text.rstrip(), lead.end() if lead else 0):
        kind = str(token.lastgroup)
        word, offset, (opener, items) = token[kind], token.start(kind), stack[-1]
        if kind in ("call", "open"):
            stack.append((word if kind == "open" else kind, []))
            if len(stack) > limits.AXES + 2:
                raise limits.too_deep(source)
        elif kind == "close":
            if _CLOSERS.get(opener) != word[0]:
                raise unexpected(word, offset, "which closes no bracket")
            if opener == "call" and len(items) != 1:
                raise unexpected(word, offset, "which closes a call without one array in it")
            stack.pop()
            stack[-1][1].append(items[0] if opener == "call" else items)
        elif kind == "comma":
            if not after_value:
                raise unexpected(word, offset)
        elif kind == "tail":
            if opener != "call":
                raise unexpected(word, offset)
        elif not opener:
            raise unexpected(word.split()[0], offset, "outside the brackets")
        elif kind == "text":
            items.append(word[1:-1])
        elif word.casefold() in cells.TRUTH:
            items.append(cells.TRUTH[word.casefold()])
        else:
            parts = word.split("," if "," in word else None)
            try:
                if "_" in word:
                    raise ValueError
                items.extend(map(float, parts))
            except ValueError:
                bad = next(part for part in parts if not cells.is_plain_number(part.strip()))
                raise unexpected(bad.strip(), offset + word.find(bad)) from None
        after_value = kind not in ("call", "open", "comma")
    if len(stack) > 1:
        raise InputError(f"{source} ends before its brackets are closed. Copy all of it.")
    return single(nested.to_array(top if len(top) != 1 else top[0], source))
