"""A file of named arrays as a source, and the rules that say which array is what."""

import re
from functools import cached_property
from math import prod

from sce_cli.arrays import Array, Shape
from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory, is_piped, rereadable
from sce_cli.arrays.uneven import row_count
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, silenced
from sce_cli.base.words import shape_text
from sce_cli.inputs.classes import as_words
from sce_cli.inputs.columns import Column
from sce_cli.inputs.decide import Candidate, Clues
from sce_cli.inputs.source import Picked, with_name, with_usual_name
from sce_cli.problem.data import Data
from sce_cli.problem.roles import LABELS
from sce_cli.readers import cells
from sce_cli.readers.contents import UNNAMED, Arrays, Hints

_ASIDE = (*names.ALL_WEIGHTS, *names.MASKS, *names.CLASS_NAMES, "fold")
_NO_KEYS = (*names.SCORES, *names.LABELS, *names.ALL_WEIGHTS, *names.MASKS, "input_ids")
_split_prefix = re.compile(r"(.*[/_])?([^/_]*)").fullmatch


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
        data = Data(values, self.describe(parts), lines=self.arrays.lines, batches=batches)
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

    def pick(self, parts: list[Stored], rejected: list[Stored]) -> str | None:
        return parts[0].title or None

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


def _free(bundle: Bundle, clues: Clues) -> list[Stored]:
    """Return the arrays that nothing else claims."""
    return [
        part
        for part in bundle.parts
        if part not in clues.taken and part.key not in _ASIDE and not _names_rows(part)
        if not _holds_predicted_classes(part, bundle)
    ]


def _each(parts: list[Stored]) -> list[Candidate]:
    return [Candidate([part]) for part in parts]


def named_scores(bundle: Bundle, clues: Clues) -> list[Candidate]:
    return _each(with_usual_name(_free(bundle, clues), names.OF_KIND[clues.kind], names.SCORES))


def remaining_floats(bundle: Bundle, clues: Clues) -> list[Candidate]:
    """Propose the one array that is not named as labels, or of several, those with floats."""
    rest = [part for part in _free(bundle, clues) if not names.is_label(part.title)]
    return _each([part for part in rest if part.kind == "f"] if rest[1:] else rest)


def the_only_array(bundle: Bundle, clues: Clues) -> list[Candidate]:
    return _each(bundle.parts if len(bundle.parts) == 1 else [])


def labels_near_the_logits(bundle: Bundle, clues: Clues) -> list[Candidate]:
    """Propose arrays named as labels: first those with the logits' prefix, as val_ or val/."""
    free = _free(bundle, clues)
    own = "".join(part.title for part in clues.logits_parts)
    for prefix in (match[1] or "" for match in [_split_prefix(own)] if match):
        near = [Stored(p.title.removeprefix(prefix), bundle.arrays) for p in free]
        pairs = {
            short: part
            for short, part in zip(near, free, strict=True)
            if part.title.startswith(prefix) and "/" not in short.title
        }
        if found := with_usual_name(list(pairs), *names.LABEL_TIERS):
            return _with_rivals([pairs[short] for short in found], [] if prefix else free)
    # Labels in another group belong to that group's own logits, if it has any.
    claimed = {_group(part) for part in with_usual_name(free, names.SCORES)}
    free = [part for part in free if _group(part) not in claimed - {own.rpartition("/")[0]}]
    return _with_rivals(with_usual_name(free, *names.LABEL_TIERS), free)


def _group(part: Stored) -> str:
    return part.title.rpartition("/")[0]


def _with_rivals(found: list[Stored], free: list[Stored]) -> list[Candidate]:
    """Return each array as labels, with the others of its shape, kind and group as its rivals.

    A language model's ids and masks have the labels' shape by design, and are no rivals.
    """
    others = [part for part in free if not part.key.endswith(("_ids", "mask"))]
    return [
        Candidate(
            [part],
            [
                [other]
                for other in others
                if other is not part and _group(other) == _group(part)
                if other.shape == part.shape and other.kind in "iuO"
            ],
        )
        for part in found
    ]


def the_other_integers(bundle: Bundle, clues: Clues) -> list[Candidate]:
    """Propose the only other array, if it holds integers and the logits hold floats."""
    free = _free(bundle, clues)
    if len(free) != 1 or free[0].kind not in "iu" or clues.logits_parts[0].kind != "f":
        return []
    text = f"Taking {bundle.describe(free)}, the array of integers, as the labels."
    return [Candidate(free, notices=(Notice("labels-chosen", "note", text),))]


def named_for_the_role(bundle: Bundle, clues: Clues) -> list[Candidate]:
    found = with_usual_name(bundle.parts, *clues.role.usual_names)
    return _with_rivals(found, _free(bundle, clues) if clues.role is LABELS else [])


def unclaimed(bundle: Bundle, clues: Clues) -> list[Candidate]:
    """Propose what is left beside the keys; of a pair given for labels, the integers."""
    rest = [part for part in _free(bundle, clues) if part.key not in clues.shared or not part.title]
    if len(rest) == 2 and clues.role is LABELS:
        return _each([part for part in rest if part.kind in "iu"])
    if bundle.parts[1:] and (clues.role is not LABELS or with_usual_name(rest, names.SCORES)):
        rest = [p for p in rest if not with_usual_name([p], names.SCORES, *names.LABEL_TIERS)]
    return _each(rest)


FOR_LOGITS = (named_scores, remaining_floats, the_only_array)
FOR_OWN_LABELS = (labels_near_the_logits, the_other_integers)
FOR_PARTNERS = (named_for_the_role, unclaimed, the_only_array)
