"""Finding the classes of the logits by their names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, warn
from sce_cli.base.words import listed, quoted
from sce_cli.inputs.picked import Picked
from sce_cli.problem.data import Data, Names
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells

MANY_ROWS_PER_CLASS = 10
_BY_INDEX, _BY_NAME = "labels that are class indices", "labels that are its classes' numeric names"
_YES_THEN_NO = {
    ("yes", "no"),
    ("pos", "neg"),
    ("positive", "negative"),
    ("true", "false"),
    ("1", "0"),
}


class _Classes:
    """Finds a class by its name: as written, else in any letter case, else without a prefix."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self.names, self.exact = class_names, self._unique(class_names)

    @cached_property
    def loose(self) -> dict[str, int]:
        spellings = (_without_prefix(self.names), self.names)
        return {k: v for s in spellings for k, v in self._unique([n.casefold() for n in s]).items()}

    @staticmethod
    def _unique(class_names: Sequence[str]) -> dict[str, int]:
        counts = Counter(normal := [unicodedata.normalize("NFC", name) for name in class_names])
        return {name: index for index, name in enumerate(normal) if counts[name] == 1}

    def find(self, name: str) -> int | None:
        name = unicodedata.normalize("NFC", name.strip())
        return self.exact[name] if name in self.exact else self.loose.get(name.casefold())


def _without_prefix(class_names: Sequence[str]) -> list[str]:
    """cat and dog, for prob_cat and prob_dog, P(cat) and P(dog), or cat_logit and dog_logit."""
    words = [re.split(r"(?<=[_ .:/(\[-])|(?=[_ )\]])", name) for name in class_names]
    for end in (0, -1):
        while words[1:] and all(each[1:] and each[end] == words[0][end] for each in words):
            words = [each[1:] if end == 0 else each[:-1] for each in words]
    return ["".join(each).strip("_ ") for each in words]


def with_names(logits: Data, given: Names | None, binary: bool) -> Data:
    """The logits under --names, which must not put a class of the file in another place."""
    if given is None:
        return logits
    own = _Classes(() if binary else logits.class_names)
    places = [own.find(word) for word in given.words] if own.names else []
    # The 1 of "logit_1" proves nothing, unless all the names are there.
    are_all_there = None not in places
    if any(
        place not in (None, index) and (are_all_there or not cells.is_whole(given.words[index]))
        for index, place in enumerate(places)
    ):
        advice = "Put them in one order, or leave --names out."
        raise _other_order(given.source, given.words, logits, advice)
    return replace(logits, class_names=given.words)


def as_words(values: NDArray[Any]) -> list[str]:
    return [
        str(item).removesuffix(".0" if type(item) is float else "")
        for item in values.ravel().tolist()
    ]


def are_class_names(words: Sequence[str], class_names: Sequence[str]) -> bool:
    classes = _Classes(class_names)
    return all(classes.find(word) is not None for word in words)


def in_class_order(data: Data, logits: Data) -> Data:
    """Named columns of targets or class weights, in the order of the logits' columns."""
    if len(data.class_names) != len(logits.class_names) or data.class_names == logits.class_names:
        return data
    classes = _Classes(logits.class_names)
    for spelling in (data.class_names, _without_prefix(data.class_names)):
        found = [index for name in spelling if (index := classes.find(name)) is not None]
        if len(set(found)) == len(spelling):
            if found == sorted(found):
                return data
            if data.values.shape[-1] != len(found) or data.values.shape[2:]:
                raise _other_order(data.source, data.class_names, logits, "Put them in one order.")
            return replace(
                data,
                values=in_memory(data.values)[..., np.argsort(found)],
                class_names=logits.class_names,
            )
    note(
        "paired-in-order",
        f"{data.source} and {logits.source} name their columns differently; pairing in order.",
    )
    return data


def _other_order(source: str, class_names: Sequence[str], logits: Data, advice: str) -> InputError:
    return InputError(
        f"{source} lists the classes as {listed(class_names)}, but {logits.source} as "
        f"{listed(logits.class_names)}. {advice}"
    )


def as_labels(words: Data, logits: Data, named: Data, settings: Settings) -> Data:
    """Words by the file's own class names, else by those of `named`.

    Digits alone are names only if every one of them is: else 0 and 1 could both mean logit_1.
    """
    distinct = set(in_memory(words.values).ravel().tolist())
    class_words = [word for word in distinct if not cells.is_plain_number(word)]
    if class_words:
        are_own = are_class_names(class_words, logits.class_names)
        return replace(as_numbers(words, logits if are_own else named), were_names=True)
    digits = [word for word in distinct if float(word) not in settings.ignore_labels]
    for side in () if settings.first_label else (logits, named):
        places = dict(zip(distinct, map(_Classes(side.class_names).find, distinct), strict=True))
        are_names = all(places[word] is not None for word in digits)
        if are_names and any(place not in (None, float(word)) for word, place in places.items()):
            return replace(as_numbers(words, side), were_names=True, reading=_BY_NAME)
    return replace(as_numbers(words), reading=_BY_INDEX)


def as_numbers(data: Data, logits: Data | None = None) -> Data:
    """True and False as 1 and 0, and, given the logits, class names as their indices."""
    if data.values.dtype.kind != "O":
        return data
    classes = _Classes(logits.class_names if logits else ())
    words = in_memory(data.values).ravel().tolist()
    number_of: dict[str, float] = {}
    for word in dict.fromkeys(words):
        number = classes.find(word)
        number = cells.TRUTH.get(word.casefold()) if number is None else number
        if number is None and not cells.is_plain_number(word):
            place = data.place(
                [int(i) for i in np.unravel_index(words.index(word), data.values.shape)]
            )
            raise InputError(f"{data.source} holds {quoted(word)} at {place}, {_expected(logits)}")
        number_of[word] = float(word) if number is None else number
    values = np.fromiter(map(number_of.__getitem__, words), np.float64, len(words))
    return replace(data, values=values.reshape(data.values.shape))


def _expected(logits: Data | None) -> str:
    if logits is None:
        return "where a number belongs."
    if logits.class_names:
        return f"which is not one of the classes of {logits.source}: {listed(logits.class_names)}."
    return (
        f"which is no class index, and {logits.source} does not name its classes. "
        "Give indices from 0, or the classes' names with --names."
    )


def has_numeric_names(logits: Data) -> bool:
    return bool(logits.class_names) and all(map(cells.is_whole, logits.class_names))


def by_numeric_names(labels: Data, logits: Data, ignored: Sequence[int], first_label: int) -> Data:
    """Where the header calls the classes 1,2,3 or 10,20, labels among those are names."""
    class_names = logits.class_names
    if not has_numeric_names(logits) or labels.values.shape == logits.values.shape:
        return labels
    numbers, values = np.array([float(name) for name in class_names]), in_memory(labels.values)
    kept = ~np.isin(values, ignored)
    counts_up = any(
        (numbers == first + np.arange(len(numbers))).all() for first in (0, first_label)
    )
    if counts_up or not kept.any():
        return labels
    if not np.isin(values[kept], numbers).all():
        return replace(labels, reading=_BY_INDEX)
    if any(0 <= label < len(numbers) for label in ignored):
        raise InputError(
            f"The classes of {logits.source} are named {listed(class_names)}, so --ignore-label "
            "could mean a name or an index. Mark ignored rows with -1 instead."
        )
    note(
        "labels-as-names",
        f"Taking the labels as the column names of {logits.source}: {listed(class_names)}.",
    )
    order = np.argsort(numbers)
    indices = order[np.searchsorted(numbers[order], np.where(kept, values, numbers[0]))]
    return replace(
        labels,
        values=np.where(kept, indices, values),
        were_names=True,
        reading=_BY_NAME,
    )


def by_class(weights: Picked, logits: Data, first_label: int) -> Data:
    """Class weights in the order of the classes, where a column beside them says which is which."""
    data, classes = weights.data, _Classes(logits.class_names)
    for load in weights.keys.values():
        words = load()
        found = [classes.find(word) for word in words]
        if None in found and all(map(cells.is_plain_number, words)):
            found = [int(number) if (number := float(word)) % 1 == 0 else None for word in words]
        if any(set(found) == set(range(first, first + len(words))) for first in (0, first_label)):
            return replace(
                data, values=in_memory(data.values)[np.argsort(np.array(found))], lines=()
            )
        if logits.class_names or None not in found:
            raise InputError(
                f"{data.source} has weights for {listed(words)}, but the classes of "
                f"{logits.source} are {listed(logits.class_names) or 'numbered from 0'}."
            )
    if weights.keys:
        note(
            "paired-in-order",
            f"{logits.source} does not name its classes, so {data.source} is taken in order.",
        )
    return in_class_order(data, logits)


def check_same_order(partner: Picked, logits: Data) -> None:
    """Indices mean nothing if their file numbers the classes in another way."""
    own, theirs = partner.class_list, logits.class_names
    if own and theirs and own != theirs and partner.data.values.dtype.kind != "O":
        advice = "Put them in one order, or give the labels as names."
        raise _other_order(partner.data.source, own, logits, advice)


def doubt_yes_first(labels: Data, logits: Data, settings: Settings) -> None:
    """Labels count the columns from 0, but in most data sets 1 means yes."""
    if settings.binary or settings.first_label:
        return
    own = logits.class_names
    if len(own) != 2 or labels.were_names or labels.values.shape == logits.values.shape:
        return
    if tuple(name.casefold() for name in _without_prefix(own)) in _YES_THEN_NO:
        warn(
            "doubtful-order",
            f"In {logits.source}, the label 0 is taken for {quoted(own[0])} and 1 for "
            f"{quoted(own[1])}. If it is the reverse, pick the columns in the order "
            f"{own[1]},{own[0]}.",
        )


def doubt_unlabelled(labels: Data, logits: Data, first_label: int) -> None:
    """Among many rows, a column that is never the label may be a feature."""
    count, shape = len(logits.class_names), labels.values.shape
    if len(shape) > 1 or not 2 < count <= shape[0] / MANY_ROWS_PER_CLASS:
        return
    seen = np.isin(
        np.arange(count) + (0 if labels.were_names else first_label), in_memory(labels.values)
    )
    if unseen := [
        quoted(name) for name, is_seen in zip(logits.class_names, seen, strict=True) if not is_seen
    ]:
        warn(
            "doubtful-column",
            f"In {logits.source}, column {listed(unseen)} is never the label in {shape[0]:,} rows, "
            f"and is taken as a class. If it is none, pick the classes: {logits.source}:a,b,c.",
        )
