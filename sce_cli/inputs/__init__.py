"""From the command line's arguments to logits, labels and weights."""

import os.path
from typing import Literal, NamedTuple

from sce_cli import readers
from sce_cli.arrays.scratch import is_piped
from sce_cli.data import Data, Inputs
from sce_cli.inputs import align
from sce_cli.inputs.from_arrays import FromArrays
from sce_cli.inputs.from_table import FromTable
from sce_cli.inputs.picked import Picked
from sce_cli.messages import InputError, note
from sce_cli.readers import cells, names, nested, text
from sce_cli.readers.contents import Hints, Table
from sce_cli.settings import Settings


class Argument(NamedTuple):
    text: str
    path: str | None = None  # None: typed values
    name: str | None = None


def parse(argument: str) -> Argument:
    """A path that exists wins over PATH:NAME, and both over typed values."""
    path = argument
    while path and path != "-" and not os.path.exists(path):
        path = path.rpartition(":")[0]
    return (
        Argument(argument, path, argument[len(path) + 1 :] or None) if path else Argument(argument)
    )


def load(
    arguments: dict[str, str | None],
    settings: Settings,
    header: bool | None,
    labels_are: Literal["needed", "optional", "unused"],
) -> Inputs:
    """`arguments` holds logits, and any of labels, class_weights and sample_weights."""
    given = {role: parse(value) for role, value in arguments.items() if value is not None}
    files = _Files(given)
    logits_file = files.open("logits", Hints(header))
    picked = logits_file.logits(given["logits"].name, settings.kind)
    logits = align.as_numbers(picked.data)
    shape = logits.values.shape
    numeric_header = bool(logits.class_names) and all(map(cells.is_whole, logits.class_names))
    rows = shape[0] if len(shape) > 1 or not logits.class_names else 1
    hints = Hints(header, rows, logits.class_names, numeric_header)

    def partner(role: str, *tiers: tuple[str, ...]) -> Picked:
        argument = given[role]
        words = [word.strip() for word in argument.text.split(",")]
        is_words = not argument.path and not text.looks_typed(argument.text)
        if role == "labels" and is_words and align.are_class_names(words, logits):
            return Picked(Data(nested.words(words), "the typed labels"))
        file = files.open(role, hints)
        if argument.name:
            return file.by_name(argument.name)
        return file.partner(role.replace("_", " "), *tiers, keys=list(picked.keys))

    labels = class_weights = sample_weights = None
    if "labels" in given:
        labels = align.joined(partner("labels", names.LABELS, names.MAYBE_LABELS), picked)
        if is_piped(logits.values) and labels.values is logits.values:
            raise InputError(f"{logits.source} holds one array, so it cannot give the labels too.")
    elif labels_are != "unused" and (own := logits_file.own_labels(logits)):
        labels = own.data
    elif labels_are == "needed":
        raise logits_file.missing_labels() or InputError(
            f"There are no labels for {logits.source}. Give them as a second argument, as in: "
            "sce loss 3.2,1.3,0.2 0"
        )
    if labels:
        if labels.values.dtype.kind not in "OU":
            labels = align.by_numeric_names(labels, logits, settings.ignore_labels)
        labels = align.as_numbers(
            align.in_class_order(labels, logits), None if labels.class_names else logits
        )
        if labels.source.endswith(":input_ids") and not settings.shift:
            note("The labels are input_ids. A next-token model needs --shift.")
    if "class_weights" in given:
        weights = partner("class_weights", ("class_weights", "class_weight"), names.WEIGHTS)
        class_weights = align.as_numbers(
            align.in_class_order(align.by_class(weights, logits), logits)
        )
    if "sample_weights" in given:
        weights = partner("sample_weights", ("sample_weights", "sample_weight"), names.WEIGHTS)
        sample_weights = align.as_numbers(align.joined(weights, picked))
    return Inputs(logits, labels, class_weights, sample_weights)


class _Files:
    """Reads each file once, however many arguments name it."""

    def __init__(self, given: dict[str, Argument]) -> None:
        self.given = given
        self._opened: dict[str, FromArrays | FromTable] = {}

    def open(self, role: str, hints: Hints) -> FromArrays | FromTable:
        argument = self.given[role]
        key = _identity(argument) or role
        if key not in self._opened:
            if argument.path:
                source = readers.source_name(argument.path)
                contents = readers.read_path(argument.path, hints)
            elif text.looks_typed(argument.text):
                source = f"the typed {role.replace('_', ' ')}"
                contents = text.read_typed(argument.text, source)
            elif argument.text.strip():
                raise InputError(
                    f"There is no file {argument.text[:300]!r}, and it does not read as typed "
                    "values such as 3.2,1.3,0.2. Check the path."
                )
            else:
                raise InputError(f"The argument for the {role.replace('_', ' ')} is empty.")
            # What another argument picks from this file is not part of the logits.
            taken = [one.name for one in self.given.values() if one.name and _identity(one) == key]
            if isinstance(contents, Table):
                self._opened[key] = FromTable(contents, source, taken)
            else:
                self._opened[key] = FromArrays(contents, source, taken)
        return self._opened[key]


def _identity(argument: Argument) -> str | None:
    return argument.path and os.path.realpath(argument.path)
