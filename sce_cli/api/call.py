"""From a Python function's arguments to a data set, with its notices as Python warnings."""

import operator
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sce_cli.api.keywords import with_keywords
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Assumption, Listener, Notice, listening
from sce_cli.base.questions import Asked
from sce_cli.base.roles import LABELS, LOGITS, MASK, OTHER, ROLES, Role
from sce_cli.base.words import as_a_list, listed
from sce_cli.formats.arguments import Argument, parse
from sce_cli.formats.readers.cells import TRUTH
from sce_cli.maths.conventions import PER, framework_named
from sce_cli.metrics.breakdown import Listed
from sce_cli.problem.call import Call
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import DECLARED, Options
from sce_cli.reading.inquiry import Inquiry

Result = TypeVar("Result")

_POSITIONAL = {"logits": LOGITS, "a": LOGITS, "b": OTHER, "labels": LABELS}


_COMMANDS = {"losses": "loss", "report": "loss", "Meter": "loss", "gradient": "grad"}
_LITERALS = (str, int, float)


class Part(NamedTuple):
    """Some columns or one array of a Python object."""

    whole: Any
    name: str


def pick(table: Any, name: str) -> Part:
    """Name columns of a DataFrame, or an array of a dict, as FILE:NAME does for a file.

    The name may be one, several as "a,b,c", a range as "oak..yew" or a pattern as "p_*".
    """
    return Part(table, name)


class _KeywordListener(Listener):
    def hear(self, notice: Notice) -> None:
        super().hear(replace(notice, message=with_keywords(notice.message)))


def listened_to(
    work: Callable[[], Result],
    strict: bool,
    stacklevel: int = 3,
    earlier: dict[str, Notice] | None = None,
) -> Result:
    """Return the work's result. Its notices become warnings, and its messages name keywords.

    The `earlier` notices are not issued again, and gain the new ones if the work succeeds.
    """
    listener, known = _KeywordListener(), set(earlier or ())
    listener.strict = strict
    for notice in (earlier or {}).values():
        listener.remember(notice)
    try:
        with listening(listener), np.errstate(all="ignore"):
            result = work()
        if earlier is not None:
            earlier |= listener.notices
        return result
    except Asked as question:
        question.text = with_keywords(question.text)
        raise
    except InputError as error:
        error.args = (with_keywords(str(error)),)
        raise
    finally:
        for notice in listener.notices.values():
            if notice.code not in known:
                warnings.warn(notice.message, Assumption, stacklevel=stacklevel)


def call(
    function: str, work: Callable[[Dataset], Result], arguments: dict[str, Any], **own: Any
) -> Result:
    """Run the work of a public function, which must call this directly.

    `arguments` are its inputs and options. `own` are its other keywords, for a question to repeat.
    """

    def run() -> Result:
        inquiry = Inquiry(call_of(function, arguments, own))
        return inquiry.answered(lambda: work(inquiry.dataset()))

    return listened_to(run, arguments.get("strict", False), stacklevel=5)


def call_of(function: str, arguments: dict[str, Any], own: dict[str, Any]) -> Call:
    given = {name: value for name, value in arguments.items() if value is not None}
    roles = _POSITIONAL | {role.option: role for role in ROLES if role.option}
    inputs = tuple(
        as_argument(value, name, role)
        for name, role in roles.items()
        if name in given
        for value in (_masks(given[name], given) if role is MASK else [given[name]])
    )
    if not inputs or inputs[0].role is not LOGITS or arguments.get("b", True) is None:
        raise InputError("The logits are None.")
    names = as_argument(given["names"], "names", None) if "names" in given else None
    output = tuple(
        f"{name}={value!r}" if isinstance(value, _LITERALS) else f"{name}={name}"
        for name, value in (own | {"strict": given.get("strict")}).items()
        if value is not None and value is not False
    )
    command = _COMMANDS.get(function, function)
    return Call(command, inputs, options_of(given), names, function, output)


def _masks(value: Any, given: dict[str, Any]) -> Sequence[Any]:
    """Return each mask: a list holds several if they are names, or have the labels' own shape."""
    shape = tuple(getattr(given.get("labels"), "shape", ()))
    items = value if isinstance(value, list | tuple) and value else [None]
    are_several = all(
        (isinstance(item, str) and item.casefold() not in TRUTH)
        or (shape and getattr(item, "shape", None) == shape)
        for item in items
    )
    return items if are_several else [value]


def as_argument(value: Any, name: str, role: Role | None) -> Argument:
    """Return a keyword's value as an argument. Text is what the option would take, or a label."""
    if isinstance(value, Part):
        argument = Argument(name, name=value.name, value=value.whole)
    elif isinstance(value, os.PathLike | str):
        argument = parse(os.fspath(value))
        if role is LABELS and isinstance(value, str) and argument.path in (None, "-"):
            argument = Argument(name, value=value)
    else:
        argument = Argument(name, value=value)
    return argument._replace(role=role) if role else argument


def options_of(arguments: dict[str, Any]) -> Options:
    """Return the options among a function's arguments, in the types that the commands give."""
    given = {name: value for name, value in arguments.items() if value is not None}
    ignored = (given.get(name, ()) for name in ("ignore_label", "ignore_index"))
    given["ignore_label"] = tuple(label for each in ignored for label in np.ravel(each).tolist())
    given["allow"] = tuple(np.ravel(given.get("allow", ())).tolist())
    given["base"] = str(given.get("base", "e"))
    if "shape" in given:
        given["shape"] = tuple(_whole(n, "shape") for n in np.ravel(given["shape"]).tolist())
    if "label" in given:
        given["label"] = str(given["label"])
    if "pred" in given:
        given["pred"] = _picks(given["pred"])
    if "like" in given:
        given["like"] = framework_named(str(given["like"]))
    if "positive" in given:
        given["positive"] = str(given["positive"])
    if "id" in given:
        given["id"] = ",".join(map(str, np.ravel(given["id"]).tolist()))
    for name in (name for name in given.keys() & DECLARED if DECLARED[name].type is int):
        given[name] = given[name] if name == "ignore_label" else _whole(given[name], name)
    return Options(**{name: given[name] for name in DECLARED if name in given})


def _picks(pred: Any) -> tuple[str, ...]:
    """Return `pred` as the option would have it. A list holds the columns of one model."""
    if isinstance(pred, str):
        return (pred,)
    titles = [str(title) for title in np.ravel(np.asarray(pred, object))]
    return (as_a_list(titles),) if titles else ()


def _whole(number: Any, name: str) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise InputError(f"{name} takes whole numbers, not {number!r}.") from None


def listed_in(dataset: Dataset, per: str | None, top: int | None, details: bool) -> Listed:
    """Return the list that these keywords ask for."""
    if per not in (None, *PER):
        raise InputError(f"per must be one of {listed(PER)}, not {per!r}.")
    if top is not None and _whole(top, "top") < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    asked = Listed(per, top, details).by_groups(dataset.settings.options.by is not None)
    return asked.or_by_sample() if any(asked) else asked
