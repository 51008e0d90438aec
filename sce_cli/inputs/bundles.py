"""A file of named arrays as a source, and the candidates among them for each role."""

import re
from collections.abc import Iterator
from functools import cached_property
from math import prod

import numpy as np

from sce_cli.arrays import Array, Shape
from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory, is_piped, rereadable
from sce_cli.arrays.uneven import row_count
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced
from sce_cli.base.words import shape_text
from sce_cli.inputs.classes import as_words
from sce_cli.inputs.columns import Column
from sce_cli.inputs.settle import Candidate, each_alone
from sce_cli.inputs.source import Picked, with_name, with_usual_name
from sce_cli.problem.data import Data
from sce_cli.problem.roles import LABELS, Role
from sce_cli.readers import cells
from sce_cli.readers.contents import UNNAMED, Arrays, Hints

_ASIDE = (*names.ALL_WEIGHTS, *names.MASKS, *names.CLASS_NAMES, "fold")
_NO_KEYS = (*names.SCORES, *names.LABELS, *names.ALL_WEIGHTS, *names.MASKS, "input_ids")


class Stored:
    """One named array. `kind` is NumPy's letter for its type, or ? if it cannot be loaded."""

    def __init__(self, title: str, arrays: Arrays) -> None:
        self.title, self.key, self._arrays = title, names.last_key(title), arrays

    @cached_property
    def glimpse(self) -> Array | None:
        try:
            with silenced():
                return self._arrays.loaders[self.title]()
        except InputError:
            return None

    @property
    def shape(self) -> Shape:
        return () if self.glimpse is None else self.glimpse.shape

    @property
    def kind(self) -> str:
        return "?" if self.glimpse is None else self.glimpse.dtype.kind

    def stream(self) -> Array:
        array = self._arrays.loaders[self.title]()
        if self._arrays.verify:
            self._arrays.verify(self.title)
        return array

    @cached_property
    def kept(self) -> Array:
        return rereadable(self.stream())

    def words(self) -> list[str]:
        return as_words(in_memory(self.kept))

    def equals(self, other: "Stored") -> bool:
        """Return whether both hold the same labels. Scores are too large to be compared."""
        if self.shape != other.shape or not {self.kind, other.kind} <= set("iuO"):
            return False
        return all(np.array_equal(part, other.kept[box]) for box, part in pieces(self.kept))


class Bundle:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self.arrays, self.name = arrays, name
        self._every = [Stored(title, arrays) for title in arrays.loaders]
        self.parts = [part for part in self._every if part.title not in arrays.only_by_name]

    def named(self, wanted: str) -> list[Stored]:
        exact = [part for part in self._every if part.title == wanted]
        found = (exact, with_name(self.parts, wanted), with_name(self._every, wanted))
        return next((parts for parts in found if len(parts) == 1), [])

    def take(self, parts: list[Stored], source: str, *, streams: bool = False) -> Picked:
        (part,) = parts
        values = part.stream() if streams and "kept" not in vars(part) else part.kept
        batches = self.arrays.batches.get(part.title, ())
        data = Data(
            values,
            self.describe(parts),
            lines=self.arrays.lines,
            batches=batches,
            titles=(part.title,),
        )
        keys = [
            Column(other.title.rpartition("/")[2], -1, other.words)
            for other in self.parts
            if other is not part and other.key not in (*_NO_KEYS, *names.CLASS_NAMES)
            if other.shape == (row_count(values),) and (other.kind in "Oiu" or _names_rows(other))
        ]
        return Picked(data, keys, self._class_list())

    def _class_list(self) -> tuple[str, ...]:
        for part in with_usual_name(self.parts, names.CLASS_NAMES)[-1:]:
            words = part.words() if part.shape and prod(part.shape) == part.shape[0] else []
            return tuple(words) if len(set(words)) == len(words) or part.kind == "O" else ()
        return ()

    def pick(self, parts: list[Stored]) -> str:
        return parts[0].title

    def spell(self, parts: list[Stored]) -> str:
        return f"the array {parts[0].title}"

    def describe(self, parts: list[Stored]) -> str:
        return self.name if parts[0].title == UNNAMED else f"{self.name}:{parts[0].title}"

    def listing(self) -> list[str]:
        return [
            f"{part.title} ({shape_text(part.shape) if part.shape else 'not an array of numbers'})"
            for part in self.parts[:21]
            if part.title
        ]

    def hints(self, wanted: str | None) -> Hints:
        likely = (wanted and self.named(wanted)) or with_usual_name(self.parts, names.SCORES)
        shape = max((part.shape for part in likely or self.parts), key=prod, default=()) or (1,)
        class_names = self._class_list()
        rows = 1 if class_names and not shape[1:] else shape[0]
        return Hints(
            None, rows, class_names, bool(class_names) and all(map(cells.is_whole, class_names))
        )


def _names_rows(part: Stored) -> bool:
    return part.title != UNNAMED and names.names_rows(part.title)


def _holds_predicted_classes(part: Stored, bundle: Bundle) -> bool:
    """Return whether it is named as predictions, holds whole numbers, and is not the largest."""
    if not names.is_prediction(part.title) or (array := part.glimpse) is None:
        return False
    if sum(prod(other.shape) >= prod(part.shape) for other in bundle.parts) < 2:
        return False
    return part.kind != "f" or not (is_piped(array) or any((x % 1).any() for _, x in pieces(array)))


def free_arrays(bundle: Bundle, taken: set[Stored]) -> list[Stored]:
    """Return the arrays that nothing else claims."""
    return [
        part
        for part in bundle.parts
        if part not in taken and part.key not in _ASIDE and not _names_rows(part)
        if not _holds_predicted_classes(part, bundle)
    ]


def score_tiers(bundle: Bundle, free: list[Stored], kind: str) -> Iterator[list[Candidate]]:
    """Yield the arrays named as scores, then those that are not named as labels."""
    yield each_alone(with_usual_name(free, names.OF_KIND[kind], names.SCORES))
    rest = [part for part in free if not names.is_label(part.title)]
    yield each_alone(part for part in rest if len(rest) == 1 or part.kind == "f")
    yield _the_only_array(bundle)


def own_label_tiers(
    free: list[Stored], logits: Stored, usual_names: tuple[tuple[str, ...], ...]
) -> Iterator[list[Candidate]]:
    """Yield the arrays named as labels, first those with the logits' prefix, as val_ or val/."""
    prefix = re.sub(r"[^/_]*$", "", logits.title)
    for usual in usual_names:
        yield each_alone(
            p for p in free if names.key(p.title) in {names.key(prefix) + n for n in usual}
        )
    # Labels in another group belong to that group's own logits, if it has any.
    claimed = {_group(part) for part in with_usual_name(free, names.SCORES)} - {_group(logits)}
    yield each_alone(with_usual_name([p for p in free if _group(p) not in claimed], *usual_names))
    if len(free) == 1 and free[0].kind in "iu" and logits.kind == "f":
        yield each_alone(free)


def partner_tiers(
    bundle: Bundle, free: list[Stored], role: Role, keys: frozenset[str]
) -> Iterator[list[Candidate]]:
    """Yield the arrays named for this role, then what is left beside the logits' `keys`."""
    yield each_alone(with_usual_name(bundle.parts, *role.usual_names))
    rest = [part for part in free if part.key not in keys or not part.title]
    is_labels = role.name == LABELS.name
    if len(rest) == 2 and is_labels:
        rest = [part for part in rest if part.kind in "iu"]
    elif len(bundle.parts) > 1 and (not is_labels or with_usual_name(rest, names.SCORES)):
        rest = [p for p in rest if not with_usual_name([p], names.SCORES, *names.LABEL_TIERS)]
    yield each_alone(rest)
    yield _the_only_array(bundle)


def other_labels(labels: Stored, free: list[Stored]) -> list[Stored]:
    """Return the arrays that could be the labels too. Ids and masks have their shape by design."""
    return [
        part
        for part in free
        if _group(part) == _group(labels) and not part.key.endswith(("_ids", "mask"))
        if part.shape == labels.shape and part.kind in "iuO"
    ]


def _the_only_array(bundle: Bundle) -> list[Candidate]:
    return each_alone(bundle.parts) if len(bundle.parts) == 1 else []


def _group(part: Stored) -> str:
    return part.title.rpartition("/")[0]
