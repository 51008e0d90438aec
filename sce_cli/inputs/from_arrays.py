"""Which of a file's named arrays are the logits, the labels or the weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.messages import InputError, note, shape_text
from sce_cli.inputs.picked import INDEX, Picked, named, not_there, unclear, usual
from sce_cli.problem.data import Data
from sce_cli.readers import names
from sce_cli.readers.contents import UNNAMED, Arrays


def _names_rows(name: str) -> bool:
    return name != UNNAMED and (names.is_id(name) or names.is_index(name))


class FromArrays:
    def __init__(self, arrays: Arrays, source: str, taken: Sequence[str]) -> None:
        self.arrays, self.source = arrays, source
        self.all = list(arrays.loaders)
        used = {self.all[index] for name in taken for index in named(name, self.all)}
        self.free = [
            name
            for name in self.all
            if name not in used and not _names_rows(name) and names.key(name) not in names.ASIDE
        ]

    def by_name(self, wanted: str) -> Picked:
        found = named(wanted, self.all)
        if len(found) != 1:
            raise not_there(self.source, wanted, self._listing())
        return self._picked(self.all[found[0]])

    def logits(self, wanted: str | None, kind: str) -> Picked:
        picked = self.by_name(wanted) if wanted else self._picked(self._logits_name(kind))
        return replace(picked, data=replace(picked.data, class_names=picked.class_list))

    def _logits_name(self, kind: str) -> str:
        found = usual(self.free, names.OF_KIND[kind], names.LOGITS)
        options = [self.free[index] for index in found]
        options = options or [name for name in self.free if not names.is_label(name)]
        if len(options) > 1 and not found:
            options = [name for name in options if self._kind(name) == "f"]
        options = options or (self.all if len(self.all) == 1 else [])
        if len(options) != 1:
            raise unclear(self.source, "which are the logits", self._listing())
        return options[0]

    def own_labels(self, logits: Data) -> Picked | None:
        """The labels that lie beside the logits, if there are any."""
        others = [name for name in self.free if self._source_of(name) != logits.source]
        if found := usual(others, names.LABELS, names.MAYBE_LABELS):
            return self._only([others[index] for index in found], "labels")
        if len(others) == 1 and self._kind(others[0]) in "iu" and logits.values.dtype.kind == "f":
            note(f"Taking {self._source_of(others[0])}, the array of integers, as the labels.")
            return self._picked(others[0])
        return None

    def unused(self) -> list[str]:
        """Weights and masks that lie in the file. They apply only when an option names them."""
        return [
            self._source_of(self.all[index]) for index in usual(self.all, names.WEIGHTS_AND_MASKS)
        ]

    def missing_labels(self) -> InputError | None:
        return (
            unclear(self.source, "which are the labels", self._listing()) if self.all[1:] else None
        )

    def partner(self, what: str, *tiers: Sequence[str], keys: Sequence[str] = ()) -> Picked:
        """Labels or weights, from a file given for them. `keys` name the logits' rows."""
        others = [name for name in self.free if names.key(name) not in keys or not name]
        options = [self.all[index] for index in usual(self.all, *tiers)] or others or self.all
        if len(options) == 2 and what == "labels" and not usual(self.all, *tiers):
            options = [name for name in options if self._kind(name) in "iu"]
        return self._only(options, what)

    def _only(self, options: list[str], what: str) -> Picked:
        if len(options) != 1:
            raise unclear(self.source, f"which are the {what}", self._listing())
        return self._picked(options[0])

    def _source_of(self, name: str) -> str:
        return self.source if name == UNNAMED else f"{self.source}:{name}"

    def _picked(self, name: str) -> Picked:
        data = Data(self.arrays.loaders[name](), self._source_of(name), lines=self.arrays.lines)
        keys: dict[str, Callable[[], Sequence[str]]] = {}
        class_list: tuple[str, ...] = ()
        for other in self.all:
            if (
                other == name
                or names.key(other) in names.LOGITS
                or (kind := self._kind(other)) == "?"
            ):
                continue
            if names.key(other) in names.CLASS_NAMES:
                class_list = tuple(self._words(other)) if kind == "O" else ()
            elif (kind == "O" or _names_rows(other)) and (
                self.arrays.loaders[other]().shape == data.values.shape[:1]
            ):
                keys[INDEX if names.is_index(other) else names.key(other)] = partial(
                    self._words, other
                )
        return Picked(data, keys, class_list)

    def _words(self, name: str) -> list[str]:
        return [str(item) for item in in_memory(self.arrays.loaders[name]()).ravel().tolist()]

    def _kind(self, name: str) -> str:
        try:
            return self.arrays.loaders[name]().dtype.kind
        except InputError:
            return "?"

    def _listing(self) -> list[str]:
        def described(name: str) -> str:
            if self._kind(name) == "?":
                return f"{name} (not an array of numbers)"
            return f"{name} ({shape_text(self.arrays.loaders[name]().shape)})"

        return [name and described(name) for name in self.all[:21]]
