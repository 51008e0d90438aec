"""Printed lists, arrays and tensors, alone or inside other output.

One rule reads them: every bracketed run of numbers is an array, and the word before it is its name.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import quoted
from sce_cli.formats.readers import cells, nested
from sce_cli.formats.readers.contents import UNNAMED, Arrays

_MAKER = r"(?:[A-Z][A-Za-z]{2,6}T|as_t|[tT])ensor|(?:asa|[aA]|DeviceA)rray|constant|matrix"
_CALL = rf"(?:\w{{1,20}}\.){{0,3}}(?:{_MAKER}|(?:b?float|u?int)\d\d?|str_)\("
_OPENERS = rf"(?:(?:{_CALL}|[\[(])\s*){{1,40}}+"
_VALUE = rf"{cells.NUMBER}|True|False|true|false|['\"\]]|\.\.\.|[\[(]"
# Brackets that hold no values: a notebook's prompt, a size, or a function's name.
_NOISE = (
    r"(?:In |Out)\[\d*\]:|(?:torch\.Size|TensorShape)\(\[[\d, ]*\]\)|<\w+Backward\d*>"
    r"|device='[^']*'|\b(?:shape|size)\W{1,3}\([\d, ]*\)"
)
_CONTAINER = r"[\[(]?(?:\{['\"]|[A-Za-z]\w{0,60}\(\w{1,40}=|<tf\.)"

_alone = re.compile(rf"\s*+{_OPENERS}(?:{_VALUE}|\Z)").match
_after_words = re.compile(
    rf"(?:{_NOISE}|(?<=\w)\([A-Za-z][\w.]{{0,40}}\)|(?<=\w)\((?=\[\[|{_CALL})"
    rf"|[^,;\t\"(\[{{]){{0,300}}?(?:(?=\[\s*\[|{_CALL}|\[\s*{cells.NUMBER}[\s,;]+[-+.\d])"
    rf"{_OPENERS}(?:{_VALUE})|(?<=[=:])\s*{_OPENERS}{cells.NUMBER}|{_CONTAINER}(?s:.{{0,2000}}?)(?:{_CALL}|'\s*:\s*\[))"
).match
_next_array = re.compile(rf"(?P<noise>{_NOISE})|(?<![\w.])(?={_OPENERS}(?:{_VALUE}|\Z))").search
_name_at_end = re.compile(r"([A-Za-z_]\w*)['\"]?\s*[=:]?\s*(?:<tf\.\w+:[^<>]*numpy=\s*)?\Z").search
# Code around an array that would change its values, which nothing here can evaluate.
_code_before = re.compile(
    r"[-+*/@^] *\Z|(?m:^) *#.*\Z"
    r"|\b(?!\w*(?:[tT]ensor|[aA]rray|constant|Variable|print|list|from_numpy)\()\w+\(\s*\Z"
).search
_code_after = re.compile(
    r"(?:\)|\.(?:float|double|long|cuda|cpu|to|detach|clone|numpy|tolist|requires_grad_)\([^()]*\))*+"
    r"( *[-+*/@^]|\.[*/^'A-Za-z]\w*|(?<=\))\[|(?<=\]\])\[|\[[^\]]*:|')"
).match
_stray_number = re.compile(rf"(?:\A|[\n,])[\s,]*({cells.NUMBER})").search
_tokens = re.compile(
    r"\s*+(?:(?P<numbers>[-+.\d][-+.\deE,\s]*(?<=[.\d])(?=[\s,\])]|\Z))"
    rf"|(?P<call>{_CALL})|(?P<open>[\[(])|(?P<close>[\])]>?)|(?P<comma>,)"
    r"|(?P<tail>[a-z_]{1,20}=(?:\([^()]{0,200}\)|<[^<>]{0,200}>|'[^']{0,200}'|[\w.]+))"
    r"|(?P<text>'[^'\n]*'|\"[^\"\n]*\")|(?P<word>[^\s,\[\]()]+))"
).finditer
_CLOSERS = {"[": "]", "(": ")", "call": ")"}


def recognises(text: str) -> bool:
    return bool(_alone(text) or _after_words(text))


def read(text: str, source: str) -> Arrays:
    """Return the arrays in brackets that a program printed, by the names before them."""
    text = re.sub(r"\[([^\[\];]*+;[^\[\]]*+)\]", _rows_in_brackets, text) if ";" in text else text
    found: dict[str, list[Any]] = {}
    name, before, end = UNNAMED, "", 0
    lines, counted_to = [1], 0  # of each array, after the first line's number
    while True:
        match = _next_array(text, end)
        between = text[end : match.start() if match else None]
        if not before and (stray := _stray_number(between)):
            raise _unexpected(text, source, stray[1], end + stray.start(1), "outside the brackets")
        if "..." in between:
            raise _unexpected(text, source, "...", end + between.index("..."))
        if match is None:
            break
        if match["noise"]:
            before, end = before + between, match.end()
            continue
        values, end = _array_at(text, match.start(), source)
        _refuse_code(text, match.start(), end, source)
        lines.append(lines[-1] + text.count("\n", counted_to, match.start()))
        counted_to = match.start()
        named = _name_at_end((before + between)[-300:])
        name, before = named[1] if named else name, ""
        if not (
            found.get(name) and text[match.start()] == "(" and _is_shape_of(values, found[name][-1])
        ):
            found.setdefault(name, []).append(values)
    if not found:
        raise InputError(f"{source} looks like pasted output, but holds no array of numbers.")
    shapes = [_shape(item) for item in found.get(UNNAMED, ())]
    if len(found) == 1 and len(shapes) == 2 and len(shapes[0]) > len(shapes[1]):
        note("labels-chosen", f"Taking the second array of {source} as the labels.")
        found = {"logits": found[UNNAMED][:1], "labels": found[UNNAMED][1:]}  # as print gives them
    arrays = {name: items if len(items) > 1 else items[0] for name, items in found.items()}
    load = cache(lambda name: nested.to_array(arrays[name], f"{source}:{name}" if name else source))
    are_rows = len(arrays) == 1 and len(lines) > 2
    return Arrays({name: partial(load, name) for name in arrays}, lines[1:] if are_rows else ())


def _refuse_code(text: str, start: int, end: int, source: str) -> None:
    why = "which may change the array, but sce runs no code"
    if code := _code_before(text, max(0, start - 300), start):
        raise _unexpected(text, source, code[0].strip(), start, why)
    if (code := _code_after(text, end)) and not text[start - 1 : start] == code[1] == "'":
        raise _unexpected(text, source, code[1].strip(), end, why)


def _rows_in_brackets(matrix: re.Match[str]) -> str:
    """Rewrite [1 2; 3 4] as nested lists. [1,5; 2,5] may hold decimal commas, and is left."""
    if "." not in matrix[1] and re.search(r"\d,\d", matrix[1]):
        return matrix[0]
    return "[[" + "], [".join(matrix[1].rstrip("; \n").split(";")) + "]]"


def _shape(values: Any) -> list[int]:
    return [len(values), *_shape(values[0])] if isinstance(values, list) and values else []


def _is_shape_of(lengths: Any, values: Any) -> bool:
    """Return whether this is the array's shape, as print(x, x.shape) adds it."""
    shape = _shape(values)
    return bool(lengths == shape) and len(shape) != shape[0]


def _unexpected(
    text: str, source: str, found: str, offset: int, why: str = "where a number belongs"
) -> InputError:
    line = text.count("\n", 0, offset) + 1
    if found in cells.ELLIPSES:
        return cells.shortened(source, f"line {line}")
    return InputError(
        f"{source} reads as pasted output, but has {quoted(found)} on line {line}, {why}. Paste "
        "the array alone, or save it with np.save."
    )


def _numbers_in(word: str, offset: int, unexpected: Callable[[str, int], Exception]) -> list[Any]:
    if word.casefold() in cells.TRUTH:
        return [cells.TRUTH[word.casefold()]]
    parts = word.split("," if "," in word else None)
    if "_" not in word:  # which float would take
        with suppress(ValueError):
            return list(map(float, parts))
    bad = next(part for part in parts if not cells.is_plain_number(part.strip()))
    raise unexpected(bad.strip(), offset + word.find(bad))


def _array_at(text: str, start: int, source: str) -> tuple[Any, int]:
    """Return the nested lists in the brackets that open here, and where they end."""
    unexpected = partial(_unexpected, text, source)
    top: list[Any] = []
    stack: list[tuple[str, list[Any]]] = [("", top)]
    after_value = False
    for token in _tokens(text, start):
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
            if top:
                return top[0], token.end()
        elif kind in ("comma", "tail"):
            if not (after_value if kind == "comma" else opener == "call"):
                raise unexpected(word, offset)
        elif kind == "text":
            items.append(word[1:-1])
        else:
            items.extend(_numbers_in(word, offset, unexpected))
        after_value = kind not in ("call", "open", "comma")
    raise InputError(f"{source} ends before its brackets are closed. Copy all of it.")
