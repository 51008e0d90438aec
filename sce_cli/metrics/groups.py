"""A statistic listed by group, or by the labels of a multi-label model."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Shape
from sce_cli.base.errors import InputError
from sce_cli.engine.block import Block
from sce_cli.formats.readers import cells
from sce_cli.maths import core
from sce_cli.metrics.listings import Listing
from sce_cli.metrics.rows import LOSSES, Rows
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.problem import Problem

MISSING = "(missing)"
_MISSING_WORDS = ("", "null", "nan", "NaN", "<NA>", "#N/A")  # NA may be North America
# The last four are over samples with the sum s and the divisor d: their count, Σs², Σsd and Σd².
_SUMS = ("positions", "scored", "divisor", "value", "hits", "samples", "ss", "sd", "dd")
_is_a_whole_float = re.compile(r"(-?\d+)\.0").fullmatch


class Tally(NamedTuple):
    """Sorted keys, and for each of `_SUMS` a row with a number for each key."""

    keys: NDArray[Any]
    sums: core.Floats


def _merged(tallies: list[Tally]) -> Tally:
    keys, codes = np.unique(np.concatenate([each.keys for each in tallies]), return_inverse=True)
    rows = np.hstack([each.sums for each in tallies])
    return Tally(keys, np.array([np.bincount(codes, row, len(keys)) for row in rows]))


class Tallies:
    """Merges the waiting tallies once they outgrow the merged one, so that the time is linear."""

    def __init__(self) -> None:
        self._parts: list[Tally] = []
        self._waiting = 0  # keys

    def add(self, tally: Tally) -> None:
        if self._parts and np.array_equal(self._parts[-1].keys, tally.keys):
            np.add(self._parts[-1].sums, tally.sums, out=self._parts[-1].sums)
            return
        self._parts.append(tally)
        self._waiting += len(tally.keys)
        if self._waiting > 4096 + 2 * len(self._parts[0].keys):
            self.total()

    def total(self) -> Tally:
        self._parts, self._waiting = [_merged(self._parts)], 0
        return self._parts[0]


def _moments(codes: core.Ints, sums: core.Floats, shares: core.Floats, count: int) -> core.Floats:
    """Return the last four of `_SUMS`, from each sample's group, sum and divisor."""
    columns = (shares > 0, sums * sums, sums * shares, shares * shares)
    return np.array([np.bincount(codes, column, count) for column in columns])


class SampleParts(NamedTuple):
    """The sum and the divisor of each group within each sample."""

    samples: core.Ints
    keys: NDArray[Any]
    sums: core.Floats
    shares: core.Floats

    def combined(self) -> "SampleParts":
        keys, codes = _coded(self.keys)
        pairs, places = np.unique(self.samples * len(keys) + codes, return_inverse=True)
        sums = np.bincount(places, self.sums).astype(np.float64, copy=False)
        shares = np.bincount(places, self.shares).astype(np.float64, copy=False)
        return SampleParts(pairs // len(keys), keys[pairs % len(keys)], sums, shares)


def _coded(values: NDArray[Any]) -> tuple[NDArray[Any], core.Ints]:
    """Return sorted keys that cover the values, and each value's place among them."""
    if values.dtype.kind == "f" and not ((whole := values.astype(np.int64)) == values).all():
        return np.unique(values, return_inverse=True)
    values = whole if values.dtype.kind == "f" else values.astype(np.int64, copy=False)
    if values.min() >= 0 and values.max() < 4 * len(values):  # no sort, and alike in most blocks
        return np.arange(1 << int(values.max()).bit_length()), values
    return np.unique(values, return_inverse=True)


def _group_name(word: str) -> str:
    """Return a value's group. One gap makes pandas write a column of integers as 2.0."""
    if whole := _is_a_whole_float(word):
        return whole[1]
    return MISSING if word in _MISSING_WORDS else word


def _standard_errors(sums: dict[str, core.Floats]) -> core.Floats:
    """Return each group's error in nats, by the formula of the whole loss's."""
    mean, count = sums["value"] / sums["divisor"], sums["samples"]
    squares = (sums["ss"] - 2 * mean * sums["sd"] + mean**2 * sums["dd"]).clip(min=0)
    return np.where(count > 1, np.sqrt(count / (count - 1) * squares) / sums["divisor"], np.nan)


def _sort_key(name: str) -> tuple[bool, float, str]:
    return name == MISSING, float(name) if cells.is_plain_number(name) else math.inf, name


class ByGroup(Listing):
    """Each group's own result: its sum over its own divisor."""

    per = "group"

    def begin(self, problem: Problem) -> None:
        if not problem.file:
            super().begin(problem)
            self._divisor, self._code_of = Divisor(), dict[str, int]()
            # By the keys' type, so that none is rounded.
            self._tallies: dict[str, Tallies] = defaultdict(Tallies)
            self._of_samples: dict[str, list[SampleParts]] = defaultdict(list)  # of this file
            if self.details and self.statistic is LOSSES:
                self.fields += ("error",)
        self._finish_the_file()
        self._divisor.begin(problem)
        codes = (self._code_of.setdefault(name, len(self._code_of)) for name in problem.group_names)
        self._codes = np.fromiter(codes, np.int64)

    def _values(self, block: Block) -> NDArray[Any]:
        assert block.problem.groups is not None
        values = block.problem.groups[block.box].ravel(block.plan.order)
        return self._codes[values] if len(self._codes) else values

    def measure(self, block: Block) -> tuple[str, Tally, SampleParts | None]:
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
        kind, parts = "text" if len(self._codes) else keys.dtype.str, None
        if "error" in self.fields and shares is not None:
            amounts = self.statistic.nats(block), shares.astype(np.float64)
            if block.problem.layout.samples == block.problem.size:
                sums[5:] = _moments(codes, *amounts, len(keys))
            else:  # a sample may go on in another block
                parts = SampleParts(block.sample_indices(), keys[codes], *amounts).combined()
        return kind, Tally(keys, sums), parts

    def add(self, part: tuple[str, Tally, SampleParts | None]) -> None:
        kind, tally, parts = part
        self._tallies[kind].add(tally)
        if parts:
            self._of_samples[kind].append(parts)

    def _finish_the_file(self) -> None:
        for kind, parts in self._of_samples.items():
            whole = SampleParts(*map(np.concatenate, zip(*parts, strict=True))).combined()
            keys, codes = np.unique(whole.keys, return_inverse=True)
            sums = np.zeros((len(_SUMS), len(keys)))
            sums[5:] = _moments(codes, whole.sums, whole.shares, len(keys))
            self._tallies[kind].add(Tally(keys, sums))
        self._of_samples.clear()

    def finish(self) -> Listing:
        """Name the groups, and sort them: numbers as numbers, then text, and the missing last."""
        self._finish_the_file()
        words, names, parts = list(self._code_of), list[str](), []
        for kind, tallies in self._tallies.items():
            keys, sums = tallies.total()
            present = keys[sums[0] > 0]
            if kind == "text":
                names += (_group_name(words[key]) for key in present)
            elif present.dtype.kind == "i":
                names += map(str, present.tolist())
            else:
                names += (_group_name(str(key)) for key in present)
            parts.append(sums[:, sums[0] > 0])
        self.names: Sequence[str] = names
        self._sums = parts[0]
        if len(parts) > 1 or "text" in self._tallies:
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
        scale = abs(settings.loss_weight) / settings.nats_per_unit
        columns["error"] = scale * _standard_errors(columns)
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
