"""Small states that merge, from which the metrics are built."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sce_cli.engine.block import Block
from sce_cli.maths import core
from sce_cli.problem.faults import Finding


class Sum:
    """Blocks' sums, added without rounding."""

    def __init__(self) -> None:
        self._parts: list[float] = []

    def add(self, part: float) -> None:
        self._parts.append(part)
        if len(self._parts) > 4096:  # the sum and what it rounds away carry 106 bits
            total = float(self)
            lost = math.fsum([*self._parts, -total]) if math.isfinite(total) else 0.0
            self._parts = [total, lost]

    def __float__(self) -> float:
        try:
            return math.fsum(self._parts)
        except (OverflowError, ValueError):  # fsum refuses what plain addition makes inf or NaN
            return sum(self._parts)


class Spread(NamedTuple):
    """A mean with its standard error. Squares are taken about the mean, where nothing cancels."""

    size: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: core.Floats) -> "Spread":
        total = float(values.sum())
        return cls(len(values), total, float(np.square(values - total / max(1, len(values))).sum()))

    def merged(self, other: "Spread") -> "Spread":
        size, gap = self.size + other.size, self.mean - other.mean
        between = gap * gap * self.size * other.size / size if self.size and other.size else 0.0
        return Spread(size, self.total + other.total, self.squares + other.squares + between)

    @property
    def mean(self) -> float:
        return share(self.total, self.size)

    @property
    def error(self) -> float:
        return math.sqrt(share(self.squares, self.size * (self.size - 1)))


def share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


class Marked(NamedTuple):
    """How many positions show some fault, and the first of them."""

    size: int = 0
    source: str = ""
    place: str = ""
    value: float = 0.0

    @classmethod
    def of(cls, block: Block, rows: core.Bools, values: core.Floats) -> "Marked":
        if not rows.any():
            return cls()
        row, problem = int(rows.argmax()), block.problem
        place = problem.position_place(block.position(row))
        return cls(int(np.count_nonzero(rows)), problem.source, place, float(values[row]))

    def merged(self, later: "Marked") -> "Marked":
        return self._replace(size=self.size + later.size) if self.size else later

    def finding(self, describe: Callable[[int, str, str, float], Finding]) -> Finding | None:
        return describe(*self) if self.size else None
