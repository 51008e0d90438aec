"""A statistic listed by group, or by the labels of a multi-label model."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Shape
from sce_cli.base.errors import InputError
from sce_cli.engine.block import Block
from sce_cli.maths import core
from sce_cli.metrics.listings import Listing
from sce_cli.metrics.rows import Rows
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.problem import Problem
from sce_cli.readers import cells

MISSING = "(missing)"
_MISSING_WORDS = ("", "null", "nan", "NaN", "<NA>", "#N/A")  # NA may be North America
_SUMS = ("positions", "scored", "divisor", "value", "hits")


class Tally(NamedTuple):
    """Sorted keys, and for each of `_SUMS` a row with a number for each key."""

    keys: NDArray[Any]
    sums: core.Floats

    def merged(self, other: "Tally") -> "Tally":
        if np.array_equal(self.keys, other.keys):
            return Tally(self.keys, np.add(self.sums, other.sums, out=self.sums))
        at = np.searchsorted(self.keys, other.keys).clip(max=len(self.keys) - 1)
        if not np.array_equal(self.keys[at], other.keys, equal_nan=True):
            keys = np.unique(np.r_[self.keys, other.keys])
            return Tally(keys, np.zeros((len(_SUMS), len(keys)))).merged(self).merged(other)
        for own, more in zip(self.sums, other.sums, strict=True):
            own[at] += more
        return self


def _coded(values: NDArray[Any]) -> tuple[NDArray[Any], core.Ints]:
    """Return sorted keys that cover the values, and each value's place among them."""
    if values.dtype.kind == "f" and not ((whole := values.astype(np.int64)) == values).all():
        return np.unique(values, return_inverse=True)
    values = whole if values.dtype.kind == "f" else values.astype(np.int64, copy=False)
    if values.min() >= 0 and values.max() < 4 * len(values):  # no sort, and alike in most blocks
        return np.arange(1 << int(values.max()).bit_length()), values
    return np.unique(values, return_inverse=True)


def _sort_key(name: str) -> tuple[bool, float, str]:
    return name == MISSING, float(name) if cells.is_plain_number(name) else math.inf, name


class ByGroup(Listing):
    """Each group's own result: its sum over its own divisor."""

    per = "group"

    def begin(self, problem: Problem) -> None:
        if not problem.file:
            super().begin(problem)
            self._divisor, self._code_of = Divisor(), dict[str, int]()
            self._tallies: dict[str, Tally] = {}  # by the keys' type, so that none is rounded
        self._divisor.begin(problem)
        codes = (self._code_of.setdefault(name, len(self._code_of)) for name in problem.group_names)
        self._codes = np.fromiter(codes, np.int64)

    def _values(self, block: Block) -> NDArray[Any]:
        assert block.problem.groups is not None
        values = block.problem.groups[block.box].ravel(block.plan.order)
        return self._codes[values] if len(self._codes) else values

    def measure(self, block: Block) -> tuple[str, Tally]:
        keys, codes = _coded(self._values(block))
        sums = np.zeros((len(_SUMS), len(keys)))

        def total(column: NDArray[Any] | None) -> NDArray[Any]:
            return np.bincount(codes, column, len(keys))

        shares = self._divisor.shares(block, self.statistic.normalization)
        sums[0] = total(None)
        sums[1] = sums[0] if block.targets.count == len(codes) else total(block.scored)
        sums[2] = sums[1] if shares is block.scored or shares is None else total(shares)
        sums[3] = total(self.statistic.nats(block))
        if self.details:
            sums[4] = total(self.statistic.columns(block, ("hits",))["hits"])
        return "text" if len(self._codes) else keys.dtype.str, Tally(keys, sums)

    def add(self, part: tuple[str, Tally]) -> None:
        kind, tally = part
        self._tallies[kind] = self._tallies[kind].merged(tally) if kind in self._tallies else tally

    def finish(self) -> Listing:
        """Name the groups, and sort them: numbers as numbers, then text, and the missing last."""
        words, names, parts = list(self._code_of), list[str](), []
        for kind, (keys, sums) in self._tallies.items():
            present = keys[sums[0] > 0]
            if kind == "text":
                names += [MISSING if words[k] in _MISSING_WORDS else words[k] for k in present]
            else:
                spelt = map(str, present.tolist() if present.dtype.kind == "i" else present)
                names += [MISSING if name == "nan" else name.removesuffix(".0") for name in spelt]
            parts.append(sums[:, sums[0] > 0])
        self.names: Sequence[str] = names
        self._sums = parts[0]
        if parts[1:] or "text" in self._tallies:
            self.names = sorted(set(names), key=_sort_key)
            place_of = {name: place for place, name in enumerate(self.names)}
            places = [place_of[name] for name in names]
            self._sums = np.array([np.bincount(places, row) for row in np.hstack(parts)])
        return super().finish()

    def file_shape(self, file: int) -> Shape:
        return (len(self.names),)

    def _of_last_file(self) -> Iterator[Rows]:
        columns, divisor = dict(zip(_SUMS, self._sums, strict=True)), self._divisor
        settings, divisors = divisor.settings, columns["divisor"]
        if (self.statistic.normalization or divisor.normalization) == "none":
            divisors = np.full(len(divisors), divisor.value())
        means = (
            core.weighted(np.array(settings.loss_weight), columns["value"])
            / settings.nats_per_unit
            / divisors
        )
        columns["value"] = np.where(divisors > 0, means, settings.convention.empty_mean)
        yield self._records(0, {name: columns[name] for name in self.fields})


class ByLabel(ByGroup):
    """Each of a multi-label model's L labels is a group."""

    per = "label"

    def begin(self, problem: Problem) -> None:
        if not problem.layout.label_count:
            raise InputError("--per label needs --binary and N×L values. Try --per class.")
        super().begin(problem)
        self._titles = problem.inputs.logits.class_names

    def _values(self, block: Block) -> NDArray[Any]:
        return block.label_indices()

    def finish(self) -> Listing:
        super().finish()
        self.names = self._titles if len(self._titles) == len(self.names) else self.names
        return self
