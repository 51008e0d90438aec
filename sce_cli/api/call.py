"""From a Python function's arguments to a data set, with its notices as Python warnings."""

import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sce_cli.api.keywords import with_keywords
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Assumption, Listener, Notice, listening
from sce_cli.base.words import listed
from sce_cli.inputs import datasets
from sce_cli.inputs.arguments import Argument, parse
from sce_cli.inputs.call import Call
from sce_cli.inputs.reader import LabelsAre
from sce_cli.maths.conventions import PER
from sce_cli.metrics.breakdown import Listed
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import DECLARED, Options
from sce_cli.problem.roles import LABELS, LOGITS, MASK, OTHER, ROLES, Role
from sce_cli.readers.cells import TRUTH

Result = TypeVar("Result")
Input = Any  # an array, a tensor, a DataFrame, a Series, a dict, nested lists, or a path
ClassNames = Sequence[str] | Mapping[int, str] | os.PathLike[str]

_POSITIONAL = {"logits": LOGITS, "a": LOGITS, "b": OTHER, "labels": LABELS}


class _KeywordListener(Listener):
    def hear(self, notice: Notice) -> None:
        super().hear(replace(notice, message=with_keywords(notice.message)))


def listened_to(work: Callable[[], Result], strict: bool, stacklevel: int = 3) -> Result:
    """Return the work's result. Its notices become warnings, and its messages name keywords."""
    listener = _KeywordListener()
    listener.strict = strict
    try:
        with listening(listener), np.errstate(all="ignore"):
            return work()
    except InputError as error:
        error.args = (with_keywords(str(error)),)
        raise
    finally:
        for notice in listener.notices.values():
            warnings.warn(notice.message, Assumption, stacklevel=stacklevel)


def call(
    command: str,
    work: Callable[[Dataset], Result],
    arguments: dict[str, Any],
    labels_are: LabelsAre = "needed",
) -> Result:
    """Run the work on the `arguments` of a public function, which must call this directly."""

    def run() -> Result:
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
        return work(
            datasets.opened(Call(command, inputs, options_of(given), True, names), labels_are)
        )

    return listened_to(run, arguments["strict"], stacklevel=4)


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
    """Return a keyword's value as an argument. Text is a label, or what the option would take."""
    is_text = isinstance(value, os.PathLike) or (isinstance(value, str) and role is not LABELS)
    argument = parse(os.fspath(value)) if is_text else Argument(name, value=value)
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
    if "positive" in given:
        given["positive"] = str(given["positive"])
    if "id" in given:
        given["id"] = ",".join(map(str, np.ravel(given["id"]).tolist()))
    for name in (name for name in given.keys() & DECLARED if DECLARED[name].type is int):
        given[name] = given[name] if name == "ignore_label" else _whole(given[name], name)
    return Options(**{name: given[name] for name in DECLARED if name in given})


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
