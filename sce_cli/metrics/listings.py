"""A statistic listed by sample, position, class or file, in bounded memory at any length."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import flat_start, pieces
from sce_cli.arrays.scratch import Assembly, Spool, scratch
from sce_cli.base.errors import InputError
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.rows import (
    CONTEXT_TOKENS,
    FIELDS,
    OF_ONE_POSITION,
    Rows,
    Statistic,
    as_records,
    worst_of,
)
from sce_cli.metrics.sums import Sum
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.layout import Layout
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

Columns = dict[str, NDArray[Any]]


class FileFacts(NamedTuple):
    """What it takes to name the rows of a file that is closed."""

    layout: Layout
    ids: Sequence[str] | dict[int, str]  # by sample; empty if there are none


class Listing(Metric):
    """Rows in the order of the input or, with `top`, only that many, worst first."""

    per: str

    def __init__(self, statistic: Statistic, top: int | None = None, details: bool = False) -> None:
        self.statistic, self.top, self.details = statistic, top, details
        self.fields: tuple[str, ...] = (
            ("value", "scored", "hits") if details else ("value", "scored")
        )
        self.files: list[FileFacts] = []
        self._earlier = Spool()  # the rows of the files before the last
        self._worst: Rows | None = None

    def begin(self, problem: Problem) -> None:
        if self.files:
            self._put_away()
        is_named = self.details and self.per in ("sample", "sequence", "position")
        self.files.append(FileFacts(problem.layout, problem.ids() if is_named else ()))

    def _of_last_file(self) -> Iterator[Rows]:
        raise NotImplementedError

    def _put_away(self) -> None:
        for rows in self._of_last_file():
            if self.top:
                self._keep_worst(rows)
            else:
                self._earlier.append(rows)
        if self._worst is not None and (last := self.files[-1]).ids:  # keep only those still needed
            samples = self.indices(self._worst[self._worst["file"] == len(self.files) - 1])[:, 0]
            self.files[-1] = last._replace(
                ids={sample: last.ids[sample] for sample in samples.tolist()}
            )

    def _keep_worst(self, rows: Rows) -> None:
        self._worst = self._worst_of(self._worst, rows)

    def _worst_of(self, earlier: Rows | None, rows: Rows) -> Rows:
        assert self.top is not None
        rows = rows[rows["scored"] > 0]
        return worst_of(rows if earlier is None else np.append(earlier, rows), self.top)

    def finish(self) -> "Listing":
        """Make the rows ready to be read. More files may follow."""
        if self.top:
            self._worst_so_far = self._worst
            for rows in self._of_last_file():
                self._worst_so_far = self._worst_of(self._worst_so_far, rows)
        return self

    def batches(self) -> Iterator[Rows]:
        if self.top:
            assert self._worst_so_far is not None
            yield self._worst_so_far
        else:
            yield from self._earlier
            yield from self._of_last_file()

    def rows(self) -> Rows:
        return np.concatenate(list(self.batches()))

    def file_shape(self, file: int) -> Shape:
        """Return the shape of one file's rows."""
        raise NotImplementedError

    def shape(self, *, flat: bool) -> Shape:
        if self.top:
            return (len(self.rows()),)
        shapes = [self.file_shape(file) for file in range(len(self.files))]
        return (sum(map(prod, shapes)),) if flat else shapes[0]

    def indices(self, rows: Rows) -> core.Ints:
        """Return each row's index within its file, as rows × axes."""
        return rows["index"].reshape(-1, 1)

    def ids(self, rows: Rows) -> list[str | None]:
        places = zip(rows["file"].tolist(), self.indices(rows)[:, 0].tolist(), strict=True)
        return [ids[sample] if (ids := self.files[file].ids) else None for file, sample in places]

    def _records(self, start: int, columns: Columns) -> Rows:
        indices = np.arange(start, start + len(columns["value"]))
        return as_records({"file": len(self.files) - 1, "index": indices, **columns})


class ByPosition(Listing):
    per = "position"

    def begin(self, problem: Problem) -> None:
        super().begin(problem)
        if self.details and not problem.file:
            self.fields += OF_ONE_POSITION
        if len(problem.layout.index_titles) != len(self.files[0].layout.index_titles):
            raise InputError(
                f"{problem.source} has another number of axes than the first file, so their "
                "positions cannot be listed together. Use -q, or -f json."
            )
        self._assembly: Assembly | None = None
        if not self.top:
            plan = Plan.of(problem.layout, problem.logits)
            dtype = [(name, np.bool_ if name == "scored" else FIELDS[name]) for name in self.fields]
            stored = scratch(problem.layout.positions, dtype)
            self._assembly = Assembly(stored, plan.steps(), plan.walked_axes())

    def file_shape(self, file: int) -> Shape:
        return self.files[file].layout.positions

    def indices(self, rows: Rows) -> core.Ints:
        indices = np.empty((len(rows), len(self.files[0].layout.index_titles)), np.intp)
        for file in np.unique(rows["file"]).tolist():
            own, layout = rows["file"] == file, self.files[file].layout
            if layout.starts is None:
                indices[own] = np.transpose(np.unravel_index(rows["index"][own], layout.positions))
            else:
                samples = layout.samples_at(rows["index"][own])
                indices[own] = np.c_[samples, rows["index"][own] - layout.starts[samples]]
        return indices

    def measure(self, block: Block) -> tuple[Box, Rows] | None:
        if self._assembly is None:
            return self._worst_in(block)
        rows = np.empty(len(block.scored), self._assembly.target.dtype)
        for name, column in self.statistic.columns(block, self.fields).items():
            rows[name] = column
        return block.box, block.boxed(rows)

    def _worst_in(self, block: Block) -> tuple[Box, Rows] | None:
        """Return a block's positions that could be among the worst; None if it has none."""
        assert self.top is not None
        values, known = block.targets.masked(self.statistic.values(block), -np.inf), self._worst
        # The bar comes from earlier blocks only, so timing never changes the result.
        bar = known["value"][-1] if known is not None and len(known) == self.top else -np.inf
        highest = values.max()
        if known is not None and (highest < bar or (highest == bar and block.plan.order == "C")):
            return None
        if len(values) > self.top:
            bar = max(bar, np.partition(values, -self.top)[-self.top])
        chosen = np.flatnonzero((values >= bar) & block.scored)
        positions = block.problem.layout.positions
        flat = np.ravel_multi_index(np.ogrid[block.box], positions).ravel(block.plan.order)[chosen]
        columns = {
            name: c[chosen] for name, c in self.statistic.columns(block, self.fields).items()
        }
        context = np.full((len(flat), CONTEXT_TOKENS), -1)
        rows = as_records(
            {"file": block.problem.file, "index": flat, **columns, "context": context}
        )
        rows = worst_of(rows, self.top)
        if self.details:
            for row in rows:
                row["context"] = _tokens_before(block.problem, int(row["index"]))
        return block.box, rows

    def add(self, part: tuple[Box, Rows] | None) -> None:
        if part and self._assembly:
            self._assembly.put(*part)
        elif part:
            self._keep_worst(part[1])

    def array(self) -> Array:
        """Return the last file's rows, in the shape of its positions."""
        assert self._assembly is not None
        return self._assembly.finish()

    def _of_last_file(self) -> Iterator[Rows]:
        if self._assembly:
            for box, rows in pieces(self.array()):
                columns = {name: rows[name].ravel() for name in self.fields}
                yield self._records(flat_start(box, self.file_shape(-1)), columns)


def _tokens_before(problem: Problem, flat: int) -> list[int]:
    """Return what a language model had read when it predicted this position's label."""
    names, positions = problem.inputs.names, problem.layout.positions
    is_as_labelled = problem.settings.has_classes and not problem.sequence_length
    tokens = problem.labels if is_as_labelled else problem.tokens
    is_text = names and (names.is_vocabulary or problem.sequence_length)
    if tokens is None or problem.layout.soft or not is_text:
        return [-1] * CONTEXT_TOKENS
    *sample, step = (int(part) for part in np.unravel_index(flat, positions))
    stop = step + bool(problem.sequence_length)
    sequence_start = step - flat % (problem.sequence_length or positions[-1])
    if problem.layout.starts is not None:
        sequence_start = int(problem.layout.starts[problem.layout.samples_at(flat)])
    start = max(0, sequence_start, stop - CONTEXT_TOKENS)
    box = (*(slice(at, at + 1) for at in sample), slice(start, stop))
    before = tokens[box].ravel().tolist() if start < stop else []
    known = [int(token) if 0 <= token < len(problem.class_names) else -1 for token in before]
    return [-1] * (CONTEXT_TOKENS - len(known)) + known


class BySample(Listing):
    per = "sample"

    def begin(self, problem: Problem) -> None:
        super().begin(problem)
        if self.details and not problem.file and problem.size == problem.layout.samples:
            self.fields += OF_ONE_POSITION
        self.unit = problem.settings.nats_per_unit
        self._sums = {name: scratch((problem.layout.samples,)) for name in self.fields}

    def file_shape(self, file: int) -> Shape:
        return (self.files[file].layout.samples,)

    def measure(self, block: Block) -> tuple[Box, Columns]:
        columns = self.statistic.columns(block, self.fields) | {"value": self.statistic.nats(block)}
        return (block.samples,), {name: block.sample_sums(c) for name, c in columns.items()}

    def add(self, part: tuple[Box, Columns]) -> None:
        for name, sums in part[1].items():
            self._sums[name][part[0]] += sums

    def _of_last_file(self) -> Iterator[Rows]:
        layout = self.files[-1].layout
        for box, counts in pieces(self._sums["scored"]):
            columns = {name: sums[box] for name, sums in self._sums.items()}
            columns["value"] = columns["value"] / self.unit
            if self.per == "sample":
                columns["value"] /= np.maximum(counts, 1)
            if (
                "label" in columns and prod(layout.positions) != layout.samples
            ):  # longer samples than the first file's
                columns |= {
                    name: np.where(counts == 1, columns[name], -1) for name in OF_ONE_POSITION
                }
            yield self._records(box[0].start, columns)


class BySequence(BySample):
    """Each sample's sum, which for a loss is minus its log-likelihood."""

    per = "sequence"


class ByClass(Listing):
    """By the label or, without labels, the top class. A class that never occurs has NaN.

    Each class's sum is divided by its count, or by its total sample weight.
    """

    per = "class"

    def begin(self, problem: Problem) -> None:
        if not problem.settings.has_classes:
            raise InputError("Token log-probabilities have no classes. Try --per sequence.")
        if not problem.file:
            super().begin(problem)
            self._sums = np.zeros((len(self.fields) + 1, problem.layout.classes))

    def file_shape(self, file: int) -> Shape:
        return self._sums.shape[1:]

    def measure(self, block: Block) -> tuple[NDArray[Any], Columns]:
        has_labels = block.problem.labels is not None
        classes = block.targets.labels if has_labels else block.scores.predictions
        columns, weights = self.statistic.columns(block, self.fields), block.targets.sample_weights
        columns["divisor"] = block.scored if weights is None else block.targets.masked(weights)
        if len(classes) < block.problem.layout.classes:  # a few tokens of a large vocabulary
            present, classes = np.unique(classes, return_inverse=True)
        else:
            present = np.arange(classes.max() + 1)
        return present, {name: np.bincount(classes, column) for name, column in columns.items()}

    def add(self, part: tuple[NDArray[Any], Columns]) -> None:
        self._sums[:, part[0]] += list(part[1].values())

    def _of_last_file(self) -> Iterator[Rows]:
        *sums, divisors = self._sums
        columns = dict(zip(self.fields, sums, strict=True))
        yield self._records(0, columns | {"value": sums[0] / divisors, "total": sums[0]})


class ByFile(Listing):
    """Each file's own result: its sum over its own divisor."""

    per = "file"

    def begin(self, problem: Problem) -> None:
        super().begin(problem)
        self._divisor, self._total, self._hits = Divisor(), Sum(), 0.0
        self._divisor.begin(problem)

    def file_shape(self, file: int) -> Shape:
        return (1,)

    def measure(self, block: Block) -> tuple[tuple[int, float], float, float]:
        hits = float(self.statistic.columns(block, ("hits",))["hits"].sum()) if self.details else 0
        return self._divisor.measure(block), float(self.statistic.nats(block).sum()), hits

    def add(self, part: tuple[tuple[int, float], float, float]) -> None:
        self._divisor.add(part[0])
        self._total.add(part[1])
        self._hits += part[2]

    def _of_last_file(self) -> Iterator[Rows]:
        value = self._divisor.apply(float(self._total), self.statistic.normalization)
        values = value, self._divisor.scored, self._hits
        yield self._records(
            0, {name: np.array([v]) for name, v in zip(self.fields, values, strict=False)}
        )
