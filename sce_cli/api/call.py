"""From a Python function's arguments to a data set, with its notices as Python warnings."""

import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Assumption, Listener, listening
from sce_cli.inputs import classes, settings_of
from sce_cli.inputs.arguments import parse
from sce_cli.problem.data import Data, Inputs, Names
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import DECLARED, Options
from sce_cli.readers.narrow_floats import from_tensor

Result = TypeVar("Result")
ClassNames = Sequence[str] | Mapping[int, str] | os.PathLike[str]

_ARRAYS = ("labels", "class_weights", "sample_weights", "mask")


def call(
    work: Callable[[Dataset], Result], arguments: dict[str, Any], *, needs_labels: bool = True
) -> Result:
    """`arguments` are those of a public function, which must call this directly."""
    if needs_labels and arguments["labels"] is None:
        raise InputError("labels is None. Give the right class of each position.")
    listener = Listener()
    listener.strict = arguments["strict"]
    try:
        with listening(listener), np.errstate(all="ignore"):
            return work(_dataset(arguments))
    finally:
        for notice in listener.notices.values():
            warnings.warn(notice.message, Assumption, stacklevel=3)


def _dataset(arguments: dict[str, Any]) -> Dataset:
    given = {name: value for name, value in arguments.items() if value is not None}
    ignored = (given.get(name, ()) for name in ("ignore_label", "ignore_index"))
    given["ignore_label"] = tuple(
        label for labels in ignored for label in np.ravel(labels).tolist()
    )
    given["base"] = str(given.get("base", "e"))
    if "shape" in given:
        given["shape"] = tuple(
            _whole(length, "shape") for length in np.ravel(given["shape"]).tolist()
        )
    given["first_label"] = _whole(given.get("first_label", 0), "first_label")
    options = Options(**{name: given[name] for name in DECLARED if name in given})
    settings = settings_of(options, softmax_only="labels" not in arguments)

    names = _names(given["names"]) if "names" in given else None
    logits = (
        _data(arguments["a"], "a") if "a" in arguments else _data(arguments["logits"], "logits")
    )
    named = classes.with_names(logits, names, settings.binary)
    others = {role: _data(given[role], role) for role in _ARRAYS if role in given}
    if "labels" in others and others["labels"].values.dtype.kind == "O":
        others["labels"] = classes.as_labels(others["labels"], logits, named, settings)
    if "labels" in others:
        classes.doubt_yes_first(others["labels"], logits, settings)
    if "b" in arguments:
        others["other"] = _data(arguments["b"], "b")
    others = {role: classes.in_class_order(data, logits) for role, data in others.items()}
    return Dataset.of(Inputs(logits, **others, names=names), settings)


def _whole(number: Any, name: str) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise InputError(f"{name} takes whole numbers, not {number!r}.") from None


def _names(given: Any) -> Names:
    from sce_cli.inputs import class_names

    if isinstance(given, str | os.PathLike):
        return class_names.read(parse(os.fspath(given)))
    if isinstance(given, Mapping):
        return class_names.of_mapping(dict(given), "names")
    return Names(tuple(map(str, given)), "names")


def as_array(values: Any) -> Any:
    """A PyTorch tensor is known by its methods, so that torch is never imported."""
    is_tensor = hasattr(values, "detach") and hasattr(values, "is_floating_point")
    return from_tensor(values) if is_tensor else values


def _data(values: Any, name: str) -> Data:
    if getattr(values, "mask", None) is not None and np.ma.is_masked(values):
        raise InputError(f"{name} is a masked array. Fill it, and give its positions as mask=.")
    try:
        array = np.atleast_1d(np.asarray(as_array(values)))
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    limits.check_shape(array.shape, name)
    if array.dtype.name.startswith(("bfloat", "float8")):  # JAX's
        array = array.astype(np.float32)
    if (
        name == "labels"
        and array.dtype.kind in "UO"
        and all(isinstance(x, str) for x in array.flat)
    ):
        return Data(array.astype(str).astype(object), name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    if name == "class_weights" and hasattr(values, "keys"):  # a Series by the classes' names
        return Data(array, name, tuple(key for key in values.index if isinstance(key, str)))
    return Data(array, name, tuple(map(str, getattr(values, "columns", ()))))  # a DataFrame's


def spell(command: str, options: Options) -> str:
    """A call to paste, for the doctor's fixes."""
    words = ["logits", "labels"]
    for name, value in options.given(command).items():
        is_array = DECLARED[name].type == "input" and not isinstance(value, str)
        words.append(f"{name}={name if is_array else repr(value)}")
    return f"sce_cli.{command}({', '.join(words)})"
