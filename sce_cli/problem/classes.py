"""Finding the classes of the logits by their names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.vocabulary import Names
from sce_cli.base.words import listed, quoted
from sce_cli.formats.class_finder import ClassFinder, without_prefix
from sce_cli.formats.columns import Column
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.problem.reading import Decision
from sce_cli.problem.settings import Settings


def with_names(logits: Data, given: Names | None, binary: bool) -> Data:
    """Return the logits under --names, which must not move a class that their file names."""
    if given is None:
        return logits
    own = ClassFinder(() if binary else logits.class_names)
    places = [own.find(word) for word in given.words] if own.names else []
    # The 1 of "logit_1" proves nothing, unless all the names are there.
    are_all_there = None not in places
    if any(
        place not in (None, index) and (are_all_there or not cells.is_whole(given.words[index]))
        for index, place in enumerate(places)
    ):
        advice = "Put them in one order, or leave --names out."
        raise other_order_error(given.source, given.words, logits, advice)
    return replace(logits, class_names=tuple(given.words))


def in_class_order(data: Data, logits: Data, decisions: list[Decision]) -> Data:
    """Return named columns in the order of the logits' columns, and add how to `decisions`."""
    if len(data.class_names) != len(logits.class_names) or data.class_names == logits.class_names:
        return data
    finder, best = ClassFinder(logits.class_names), list[int | None]()
    for spelling in (data.class_names, without_prefix(data.class_names)):
        found = [finder.find(name) for name in spelling]
        best = max(best, found, key=lambda places: len(set(places) - {None}))
    if None in best or len(set(best)) < len(data.class_names):
        named = zip(best, data.class_names, strict=False)
        if any(
            place not in (None, own) and not name[-1:].isdigit()
            for own, (place, name) in enumerate(named)
        ):
            raise other_order_error(data.source, data.class_names, logits, "Name them alike.")
        if not any(map(_are_numbered, (data.class_names, logits.class_names))):
            advice = "They would pair in order. If that is wrong, name them alike."
            error = other_order_error(data.source, data.class_names, logits, advice)
            stop("paired-in-order", str(error))
        decisions.append(Decision("classes", f"{data.source} taken in order"))
        return data
    order = np.argsort(np.array(best))
    if (np.diff(order) == 1).all():
        return data
    if data.values.shape[-1] != len(order) or len(data.values.shape) > 2:
        raise other_order_error(data.source, data.class_names, logits, "Put them in one order.")
    decisions.append(Decision("classes", f"the columns of {data.source} matched by name"))
    return replace(data, values=in_memory(data.values)[..., order], class_names=logits.class_names)


def _are_numbered(class_names: Sequence[str]) -> bool:
    return all(name[-1:].isdigit() for name in class_names)


def names_of_weights(weights: Data, beside: list[Column], logits: Data) -> list[list[str]]:
    """Return each list of words that could say which class each weight is for."""
    own = weights.class_names
    if own and all(map(cells.is_whole, own)):
        return [list(own)]
    if own and not logits.class_names:
        return [] if _are_numbered(own) else [list(own)]
    keys = [column for column in beside if not column.has_fractions]
    return [key.words for key in keys if not (key.place < 0 and key.counts_up)]


def by_class(
    weights: Data, beside: list[Column], logits: Data, settings: Settings, decisions: list[Decision]
) -> Data:
    """Return one value for each class in class order, by the names or indices beside them."""
    finder = ClassFinder(logits.class_names)
    keys = names_of_weights(weights, beside, logits)
    for words in keys:
        found = [finder.find(word) for word in words]
        if None in found and all(map(cells.is_plain_number, words)):
            found = [int(number) if (number := float(word)) % 1 == 0 else None for word in words]
        firsts = (0, 1, settings.first_label)
        if any(set(found) == set(range(first, first + len(words))) for first in firsts):
            decisions.append(
                Decision("classes", f"{weights.source} matched by its names or indices")
            )
            values = in_memory(weights.values).ravel()[np.argsort(np.array(found))]
            return replace(weights, values=values, lines=())
        if logits.class_names or None not in found or words is keys[-1]:
            raise InputError(
                f"{weights.source} has weights for {listed(words)}, but the classes of "
                f"{logits.source} are {listed(logits.class_names) or 'numbered from 0'}."
            )
    return in_class_order(weights, logits, decisions)


def other_order_error(
    source: str, class_names: Sequence[str], logits: Data, advice: str
) -> InputError:
    return InputError(
        f"{source} lists the classes as {listed(class_names)}, but {logits.source} as "
        f"{listed(logits.class_names)}. {advice}"
    )


def as_numbers(data: Data, *logits: Data) -> Data:
    """True and False as 1 and 0, and, given the logits, class names as their indices."""
    if data.values.dtype.kind != "O":
        return data
    finders = [ClassFinder(each.class_names) for each in logits]
    words = in_memory(data.values).ravel().tolist()
    number_of: dict[str, float] = {}
    for word in dict.fromkeys(words):
        found = [] if cells.is_plain_number(word) else [each.find(word) for each in finders]
        found.append(cells.TRUTH.get(word.casefold()))
        number = next((each for each in found if each is not None), None)
        if number is None and not cells.is_plain_number(word):
            place = data.place(
                [int(i) for i in np.unravel_index(words.index(word), data.values.shape)]
            )
            raise InputError(
                f"{data.source} holds {quoted(word)} at {place}, {_expected(*logits[-1:])}"
            )
        number_of[word] = float(word) if number is None else number
    values = np.fromiter(map(number_of.__getitem__, words), np.float64, len(words))
    return replace(data, values=values.reshape(data.values.shape))


def _expected(logits: Data | None = None) -> str:
    if logits is None:
        return "where a number belongs."
    if logits.class_names:
        return f"which is not one of the classes of {logits.source}: {listed(logits.class_names)}."
    return (
        f"which is no class index, and {logits.source} does not name its classes. "
        "Give indices from 0, or the classes' names with --names."
    )
