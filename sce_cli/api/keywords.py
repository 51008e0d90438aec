"""The commands' options as Python keywords: in messages, and in the functions' docstrings."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast, get_args

from sce_cli.base.names import MASKS
from sce_cli.maths.conventions import ARRAYS, DTYPES, PER
from sce_cli.problem.options import DECLARED, Options

Function = TypeVar("Function", bound=Callable[..., Any])

# Text in quotes is the user's, and is matched only to be left alone.
_flag = re.compile(
    r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)"""
    r"|(?<![^\s(`])--(no-)?([a-z]+(?:-[a-z]+)*)(?: ([-\w.,:/]*\w))?"
).sub
_is_a_number_or_placeholder = re.compile(r"-?[\d.]+(e-?\d+)?|[A-Z]+").fullmatch
_SWITCHES = {
    *(name for name, declared in DECLARED.items() if not declared.metavar),
    *("strict", "details", "linear", "linear_bias", "one_hot", "log", "bias", "sequences"),
}
_CHOICES = {
    **{name: each.type for name, each in DECLARED.items() if isinstance(each.type, tuple)},
    **{"per": PER, "arrays": ARRAYS, "dtype": DTYPES, "measure": ("kl", "loss")},
    **{"id": ("none",), "mask": ("none", *MASKS)},
}
_SHARED_HELP = {name: declared.help for name, declared in DECLARED.items()} | {
    "logits": "The scores: an array, nested lists, a tensor, a DataFrame, a dict or a path.",
    "labels": "Class indices or names, or targets in the logits' shape, unless those hold them.",
    "names": "Class names: a list, an id2label mapping, a tokenizer, or a file of them.",
    "ignore_index": "The same as ignore_label, as PyTorch calls it.",
    "strict": "Raise InputError where there would be a warning.",
}


LIST_HELP = {
    "per": f"List by {', '.join(PER)}.",
    "top": "List only this many of the worst rows, worst first.",
    "details": "Add names, counts and answers to the list.",
}


def with_keywords(message: str) -> str:
    """Return the message with keywords for flags: --from logits becomes from_='logits'."""

    def as_keyword(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0]
        name, word = match[2].replace("-", "_"), match[3]
        if name in ("from", "class"):
            name += "_"
        rest = f" {word}" if word else ""
        if name in _SWITCHES:
            return f"{name}={not match[1]}{rest}"
        if word and _is_a_number_or_placeholder(word):
            return f"{name}={word}"
        if word and name == "shape" and "," in word:
            return f"shape=({word.replace(',', ', ')})"
        if word in _CHOICES.get(name, ()):
            return f"{name}={word!r}"
        return f"`{name}`{rest}"  # the option is named, and what follows is the sentence's

    return _flag(as_keyword, message)


def documented(**own_help: str) -> Callable[[Function], Function]:
    """Return a decorator that spells out a function's `**options`, for help() and for typos."""

    def decorate(function: Function) -> Function:
        signature = _with_each_option(inspect.signature(function))

        @wraps(function)
        def checked(*inputs: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - signature.parameters.keys():
                raise TypeError(
                    f"{function.__qualname__}() got an unexpected keyword argument {name!r}"
                )
            return function(*inputs, **keywords)

        explained = _SHARED_HELP | own_help
        lines = [
            f"    {name}: {explained[name]}" for name in signature.parameters if name != "self"
        ]
        checked.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Args:", *lines])
        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


def _with_each_option(signature: inspect.Signature) -> inspect.Signature:
    *own, options = signature.parameters.values()
    (keywords,) = get_args(options.annotation)
    defaults = vars(Options()) | {"ignore_index": None, "strict": False}
    each = [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=defaults[name], annotation=hint)
        for name, hint in keywords.__annotations__.items()
    ]
    return signature.replace(parameters=[*own, *each])
