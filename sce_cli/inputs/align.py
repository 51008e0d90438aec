"""Lining labels and weights up with the logits: rows by id, classes by name."""

import os.path
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.data import Data
from sce_cli.inputs.picked import INDEX, Picked
from sce_cli.messages import InputError, counted, listed, note, quoted
from sce_cli.readers import cells, names


def joined(partner: Picked, logits: Picked) -> Data:
    """The partner's rows in the order of the logits' ids."""
    data, shared = (
        partner.data,
        [key for key in logits.keys if key in partner.keys and not names.is_label(key)],
    )
    if not shared:
        return data
    key = min(shared, key=lambda name: (name != "id", not names.is_id(name), name == INDEX))
    if logits.keys[key] == partner.keys[key]:
        return data
    wanted, given = ([_id(text) for text in side.keys[key]] for side in (logits, partner))
    if wanted == given:
        return data
    if key == INDEX:
        if sorted(wanted) == sorted(given):
            raise InputError(
                f"{logits.data.source} and {data.source} have the same row index in different "
                "orders. Name that column id to join on it, or drop it to pair the rows in order."
            )
        return data
    for side, ids in ((logits, wanted), (partner, given)):
        repeat, count = Counter(ids).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"The {key} {quoted(repeat)} occurs {count} times in {side.data.source}, so the "
                "two files cannot be joined on it. Make it unique, or put the rows in one order."
            )
    row_of = {name: row for row, name in enumerate(given)}
    if missing := [name for name in wanted if name not in row_of]:
        raise InputError(
            f"{data.source} has no row for the {key} {listed(map(quoted, missing), 5)} of "
            f"{logits.data.source}. Add the missing rows."
        )
    spare = (
        f"; {counted(len(given) - len(wanted), 'row')} left over" if given[len(wanted) :] else ""
    )
    note(f"Joining {data.source} to {logits.data.source} on {key}{spare}.")
    rows = [row_of[name] for name in wanted]
    lines = [data.lines[row] for row in rows] if data.lines else []
    return replace(data, values=in_memory(data.values)[rows], lines=lines)


def _id(text: str) -> str:
    return unicodedata.normalize("NFC", text).removesuffix(".0")


class _Classes:
    """Finds a class by its name: as written, else in any letter case, else without a prefix."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self.exact = self._unique(class_names)
        self.loose = self._unique([name.casefold() for name in _without_prefix(class_names)])
        self.loose |= self._unique([name.casefold() for name in class_names])

    @staticmethod
    def _unique(class_names: Sequence[str]) -> dict[str, int]:
        counts = Counter(normal := [unicodedata.normalize("NFC", name) for name in class_names])
        return {name: index for index, name in enumerate(normal) if counts[name] == 1}

    def find(self, name: str) -> int | None:
        name = unicodedata.normalize("NFC", name.strip())
        return self.exact.get(name, self.loose.get(name.casefold()))


def _without_prefix(class_names: Sequence[str]) -> list[str]:
    """prob_cat, prob_dog: cat, dog."""
    prefix = os.path.commonprefix(list(class_names))  # noqa: RUF071 (these are not paths)
    return [name[prefix.rfind("_") + 1 :] for name in class_names]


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
            return replace(data, values=in_memory(data.values)[..., np.argsort(found)])
    note(f"{data.source} and {logits.source} name their columns differently; pairing in order.")
    return data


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
    values = np.array([number_of[word] for word in words], np.float64)
    return replace(data, values=values.reshape(data.values.shape))


def _expected(logits: Data | None) -> str:
    if logits is None:
        return "where a number belongs."
    if logits.class_names:
        return f"which is not one of the classes of {logits.source}: {listed(logits.class_names)}."
    return (
        f"which is no class index, and {logits.source} does not name its classes. "
        "Give indices from 0, or logits with a header."
    )


def by_numeric_names(labels: Data, logits: Data, ignored: Sequence[int]) -> Data:
    """Where the header calls the classes 1,2,3 or 10,20, labels among those are names."""
    class_names = logits.class_names
    if not class_names or not all(map(cells.is_whole, class_names)):
        return labels
    numbers, values = np.array([float(name) for name in class_names]), in_memory(labels.values)
    kept = ~np.isin(values, ignored)
    if (numbers == np.arange(len(numbers))).all() or not np.isin(values[kept], numbers).all():
        return labels
    if any(0 <= label < len(numbers) for label in ignored):
        raise InputError(
            f"The classes of {logits.source} are named {listed(class_names)}, so --ignore-label "
            "could mean a name or an index. Mark ignored rows with -1 instead."
        )
    note(f"Taking the labels as the column names of {logits.source}: {listed(class_names)}.")
    order = np.argsort(numbers)
    indices = order[np.searchsorted(numbers[order], np.where(kept, values, numbers[0]))]
    return replace(labels, values=np.where(kept, indices, values))


def by_class(weights: Picked, logits: Data) -> Data:
    """Class weights in a column, beside a column that names the classes."""
    for words in weights.keys.values():
        if logits.class_names and are_class_names(words, logits.class_names):
            return replace(weights.data, class_names=tuple(words))
    return weights.data
