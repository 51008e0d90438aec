"""Where the loss comes from: tallies by sample, position and class, in the user's unit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import Assembly, scratch
from sce_cli.engine.block import Block
from sce_cli.maths import core
from sce_cli.metrics.evaluate import Blocks, Loss
from sce_cli.problem.job import Job

WORST = 5


def largest(values: core.Floats, count: int, above: float = -np.inf) -> list[int]:
    """The indices of the largest values, largest first; a tie goes to the first."""
    rest, found = values.copy(), list[int]()
    while len(found) < count and rest[index := int(rest.argmax())] > above:
        found.append(index)
        rest[index] = -np.inf
    return found


def hits(block: Block) -> core.Bools:
    correct: core.Bools = block.predictions == block.targets.labels
    return correct & block.targets.scored


class Hits:
    def __init__(self) -> None:
        self.count = 0

    def measure(self, block: Block) -> int:
        return int(np.count_nonzero(hits(block)))

    def add(self, count: int) -> None:
        self.count += count

    def accuracy(self, loss: Loss) -> float:
        return self.count / loss.divisor.scored if loss.divisor.scored else np.nan


class PositionLosses:
    def __init__(self, job: Job, ignored: float = 0.0) -> None:
        self.shape, self.ignored = job.layout.positions, ignored
        self._assembly = Assembly(scratch(self.shape), job.steps(), job.walked_axes())

    def measure(self, block: Block) -> tuple[Box, core.Floats]:
        losses = block.targets.masked(block.losses, self.ignored) / block.settings.nats_per_unit
        return block.box, block.boxed(losses)

    def add(self, measured: tuple[Box, core.Floats]) -> None:
        self._assembly.put(*measured)

    def array(self) -> Array:
        return self._assembly.finish()

    def blocks(self) -> Blocks:
        return pieces(self.array())


class Sample(NamedTuple):
    number: int
    loss: float
    scored: int


class SampleLosses:
    def __init__(self, job: Job) -> None:
        self.job, self.shape = job, (job.layout.samples,)
        self._sums, self._counts = scratch(self.shape), scratch(self.shape)

    def measure(self, block: Block) -> tuple[Box, core.Floats, core.Floats]:
        samples = block.samples
        rows, order, targets = samples.stop - samples.start, self.job.order, block.targets
        sums = block.losses.reshape(rows, -1, order=order).sum(axis=1)
        if targets.count == len(targets.scored):
            return (samples,), sums, np.full(rows, float(targets.count // rows))
        return (samples,), sums, targets.scored.reshape(rows, -1, order=order).sum(axis=1)

    def add(self, measured: tuple[Box, core.Floats, core.Floats]) -> None:
        box, sums, counts = measured
        self._sums[box] += sums
        self._counts[box] += counts

    def with_counts(self) -> Iterator[tuple[Box, core.Floats, core.Floats]]:
        for box, sums in pieces(self._sums):
            counts = self._counts[box]
            yield box, sums / self.job.settings.nats_per_unit / np.maximum(counts, 1), counts

    def blocks(self) -> Blocks:
        return ((box, means) for box, means, _ in self.with_counts())

    def worst(self) -> list[Sample]:
        found = [
            Sample(box[0].start + row, float(means[row]), int(counts[row]))
            for box, means, counts in self.with_counts()
            for row in largest(means, WORST)
        ]
        return sorted(found, key=lambda sample: -sample.loss)[:WORST]


class ClassLosses:
    def __init__(self, job: Job) -> None:
        self.shape = (job.layout.classes,)
        self.counts, self.sums, self.hits = self._totals = np.zeros((3, job.layout.classes))

    def measure(self, block: Block) -> core.Floats:
        targets, losses = block.targets, block.losses / block.settings.nats_per_unit
        amounts = (targets.scored, losses, hits(block))
        return np.array([np.bincount(targets.labels, amount) for amount in amounts], np.float64)

    def add(self, measured: core.Floats) -> None:
        self._totals[:, : measured.shape[1]] += measured

    @np.errstate(invalid="ignore")
    def means(self) -> core.Floats:
        means: core.Floats = self.sums / self.counts
        return means

    def blocks(self) -> Blocks:
        return pieces(self.means())


Listing = SampleLosses | PositionLosses | ClassLosses
LISTINGS: dict[str, type[Listing]] = {
    "sample": SampleLosses,
    "position": PositionLosses,
    "class": ClassLosses,
}


class Position(NamedTuple):
    place: Shape
    loss: float
    label: int
    label_probability: float
    prediction: int
    prediction_probability: float


class WorstPositions:
    def __init__(self) -> None:
        self.found: list[Position] = []
        self._bar = -np.inf  # set by earlier blocks only, so timing never changes the result

    def measure(self, block: Block) -> list[Position]:
        if block.losses.max() / block.settings.nats_per_unit <= self._bar:
            return []
        losses = block.targets.masked(block.losses, -np.inf) / block.settings.nats_per_unit
        rows = largest(losses, WORST, self._bar)
        if not rows:
            return []
        found = []
        for row, chances in zip(rows, block.probabilities_of(rows), strict=True):
            label, top = int(block.targets.labels[row]), int(block.values[row].argmax())
            found.append(
                Position(block.position(row), losses[row], label, chances[label], top, chances[top])
            )
        return found

    def add(self, measured: list[Position]) -> None:
        self.found = sorted(self.found + measured, key=lambda position: -position.loss)[:WORST]
        if len(self.found) == WORST:
            self._bar = self.found[-1].loss


class HeatMaps:
    """Each image's losses, averaged over a coarse grid of cells."""

    def __init__(self, job: Job, grid: tuple[int, int]) -> None:
        self.job, self.grid = job, grid
        image = job.layout.sample_shape
        self._cell_of = [np.arange(n) * cells // n for n, cells in zip(image, grid, strict=True)]
        self._sums, self._counts = (scratch((job.layout.samples, *grid)) for _ in range(2))

    def measure(self, block: Block) -> tuple[Box, core.Floats, core.Floats]:
        rows, columns = (
            cells[part] for cells, part in zip(self._cell_of, block.box[-2:], strict=True)
        )
        row_starts, column_starts = (
            np.searchsorted(cells, np.arange(cells[0], cells[-1] + 1)) for cells in (rows, columns)
        )

        def coarse(values: core.Floats) -> core.Floats:
            images = block.boxed(values).reshape(-1, len(rows), len(columns))
            return np.add.reduceat(np.add.reduceat(images, column_starts, 2), row_starts, 1)

        box = (block.samples, slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
        return box, coarse(block.losses), coarse(block.targets.scored.astype(np.float64))

    def add(self, measured: tuple[Box, core.Floats, core.Floats]) -> None:
        box, sums, counts = measured
        self._sums[box] += sums
        self._counts[box] += counts

    def of(self, sample: int) -> core.Floats:
        """Mean losses; NaN where most of a cell is ignored."""
        box = (slice(sample, sample + 1), slice(0, self.grid[0]), slice(0, self.grid[1]))
        sums, counts = self._sums[box][0], self._counts[box][0]
        pixels = np.outer(*(np.bincount(cells) for cells in self._cell_of))
        means = sums / self.job.settings.nats_per_unit / np.maximum(counts, 1)
        return np.where(2 * counts >= pixels, means, np.nan)
