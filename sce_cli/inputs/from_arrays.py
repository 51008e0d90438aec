"""Which of a file's named arrays are the logits, the labels, the mask or the weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod

from sce_cli.arrays import Array
from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory, is_piped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, silenced
from sce_cli.base.words import shape_text
from sce_cli.inputs.classes import as_words
from sce_cli.inputs.picked import INDEX, Picked, named, not_there, unclear, usual
from sce_cli.problem.data import Data
from sce_cli.readers.contents import UNNAMED, Arrays

_ASIDE = (*names.ALL_WEIGHTS, *names.MASKS, *names.CLASS_NAMES, "fold")
_NO_KEYS = (*names.SCORES, *names.LABELS, *names.ALL_WEIGHTS, *names.MASKS, "input_ids")


def _names_rows(name: str) -> bool:
    return name != UNNAMED and names.names_rows(name)


def _group(name: str) -> str:
    return name.rpartition("/")[0]


class FromArrays:
    def __init__(self, arrays: Arrays, source: str, path: str, taken: Sequence[str]) -> None:
        self.arrays, self.source, self.path = arrays, source, path
        self.all = [name for name in arrays.loaders if name not in arrays.only_by_name]
        self._peeked: dict[str, Array | None] = {}
        self._verified: set[str] = set()
        used = {self.all[index] for name in taken for index in named(name, self.all)}
        self.free = [
            name
            for name in self.all
            if name not in used
            and not _names_rows(name)
            and names.last_key(name) not in _ASIDE
            and not self._holds_predicted_classes(name)
        ]

    def by_name(self, wanted: str) -> Picked:
        for available in (self.all, list(self.arrays.loaders)):
            if len(found := named(wanted, available)) == 1 and (
                wanted not in self.arrays.only_by_name or available[found[0]] == wanted
            ):
                return self._picked(available[found[0]])
        raise not_there(self.source, wanted, self._listing())

    def logits(self, wanted: str | None, kind: str, binary: bool) -> Picked:
        picked = self.by_name(wanted) if wanted else self._picked(self._logits_name(kind))
        return replace(picked, data=replace(picked.data, class_names=picked.class_list))

    def _logits_name(self, kind: str) -> str:
        found = usual(self.free, names.OF_KIND[kind], names.SCORES)
        options = [self.free[index] for index in found]
        options = options or [name for name in self.free if not names.is_label(name)]
        if len(options) > 1 and not found:
            options = [name for name in options if self._kind(name) == "f"]
        return self._only(options or (self.all if len(self.all) == 1 else []), "logits")

    def own_labels(self, logits: Data) -> Picked | None:
        others = [name for name in self.free if self._source_of(name) != logits.source]
        # Labels in another group belong to that group's own logits, if it has any.
        home = next((_group(n) for n in self.all if self._source_of(n) == logits.source), "")
        elsewhere = {_group(others[index]) for index in usual(others, names.SCORES)} - {home}
        others = [name for name in others if _group(name) not in elsewhere]
        for near in ([name for name in others if _group(name) == home], others):
            if found := usual(near, *names.LABEL_TIERS):
                return self._picked(self._only([near[index] for index in found], "labels"))
        if len(others) == 1 and self._kind(others[0]) in "iu" and logits.values.dtype.kind == "f":
            note(
                "labels-chosen",
                f"Taking {self._source_of(others[0])}, the array of integers, as the labels.",
            )
            return self._picked(others[0])
        return None

    def having(self, usual_names: Sequence[str]) -> list[str]:
        return [self.all[index] for name in usual_names for index in usual(self.all, [name])]

    def missing_labels(self) -> InputError | None:
        return unclear(self.source, self.path, "labels", self._listing()) if self.all[1:] else None

    def partner(self, what: str, *tiers: Sequence[str], keys: Sequence[str] = ()) -> Picked:
        options = [self.all[index] for index in usual(self.all, *tiers)]
        if not options:
            options = [name for name in self.free if names.last_key(name) not in keys or not name]
            if len(options) == 2 and what == "labels":
                options = [name for name in options if self._kind(name) in "iu"]
            elif self.all[1:] and (what != "labels" or usual(options, names.SCORES)):
                options = [
                    name for name in options if not usual([name], names.SCORES, *names.LABEL_TIERS)
                ]
        return self._picked(self._only(options or self.all, what))

    def _only(self, options: list[str], what: str) -> str:
        if len(options) != 1:
            raise unclear(self.source, self.path, what, self._listing())
        return options[0]

    def _holds_predicted_classes(self, name: str) -> bool:
        """They are neither scores nor labels. The largest array may still hold whole scores."""
        if not names.is_prediction(name) or not self.all[1:] or (array := self._peek(name)) is None:
            return False
        if array.dtype.kind == "f" and (
            is_piped(array) or any((part % 1).any() for _, part in pieces(array))
        ):
            return False
        sizes = (prod(other.shape) for each in self.all if (other := self._peek(each)) is not None)
        size = prod(array.shape)
        return sum(other >= size for other in sizes) > 1

    def _source_of(self, name: str) -> str:
        return self.source if name == UNNAMED else f"{self.source}:{name}"

    def _load(self, name: str) -> Array:
        array = self.arrays.loaders[name]()
        if self.arrays.verify and name not in self._verified:
            self.arrays.verify(name)
            self._verified.add(name)
        return array

    def _picked(self, name: str) -> Picked:
        data = Data(
            self._load(name),
            self._source_of(name),
            lines=self.arrays.lines,
            is_joined=name in self.arrays.joined,
        )
        keys: dict[str, Callable[[], Sequence[str]]] = {}
        class_list: tuple[str, ...] = ()
        for other in self.all:
            key = names.last_key(other)
            if other == name or key in _NO_KEYS or (array := self._peek(other)) is None:
                continue
            if key in names.CLASS_NAMES:
                words = self._words(other) if prod(array.shape) == array.shape[0] else []
                class_list = (
                    tuple(words) if len(set(words)) == len(words) or array.dtype.kind == "O" else ()
                )
            elif (
                array.dtype.kind == "O" or _names_rows(other)
            ) and array.shape == data.values.shape[:1]:
                keys[INDEX if names.is_index(other) else key] = partial(self._words, other)
        return Picked(data, keys, class_list)

    def _words(self, name: str) -> list[str]:
        return as_words(in_memory(self._load(name)))

    def _peek(self, name: str) -> Array | None:
        """For its shape and type; None if it cannot be loaded."""
        if name not in self._peeked:
            try:
                with silenced():
                    self._peeked[name] = self.arrays.loaders[name]()
            except InputError:
                self._peeked[name] = None
        return self._peeked[name]

    def _kind(self, name: str) -> str:
        return "?" if (array := self._peek(name)) is None else array.dtype.kind

    def _listing(self) -> list[str]:
        def described(name: str) -> str:
            array = self._peek(name)
            return (
                f"{name} "
                f"({'not an array of numbers' if array is None else shape_text(array.shape)})"
            )

        return [name and described(name) for name in self.all[:21]]
