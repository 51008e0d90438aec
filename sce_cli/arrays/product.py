"""Logits as the product of hidden states and a head, made for a stretch of positions at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import extents
from sce_cli.arrays.threads import ordered_map
from sce_cli.base import sizes

Floats = NDArray[np.float64]
_FIRST_LOOK = 64  # positions; what is looked at before the pass costs no whole stretch
_MOST_POSITIONS = 1024  # in a stretch; more make the product no quicker


class Head(NamedTuple):
    """A model's output layer."""

    weight: Array  # C×D
    source: str
    bias: Floats | None = None
    scale: float = 1.0  # on the product
    cap: float | None = None
    on_device: Callable[[Floats], Floats] | None = None  # the product, where NumPy does not take it

    def logits_of(self, hidden: Floats) -> Floats:
        logits = self.on_device(hidden) if self.on_device else self._product(hidden)
        if self.scale != 1:
            logits *= self.scale
        if self.bias is not None:
            logits += self.bias
        if self.cap:
            np.tanh(np.divide(logits, self.cap, out=logits), out=logits)
            logits *= self.cap
        return logits

    def slabs(self) -> list[Box]:
        """Return the weight in parts, since it may be too large for memory in float64."""
        classes, width = self.weight.shape
        step = max(1, 4 * sizes.current().block_values // width)
        starts = range(0, classes, step)
        return [(slice(at, min(at + step, classes)), slice(0, width)) for at in starts]

    def _product(self, hidden: Floats) -> Floats:
        logits = np.empty((len(hidden), self.weight.shape[0]))

        def fill(slab: Box) -> None:
            np.matmul(hidden, self.weight[slab].astype(np.float64).T, out=logits[:, slab[0]])

        for _ in ordered_map(fill, self.slabs(), most=sizes.current().threads):
            pass
        return logits


@dataclass(eq=False, repr=False)
class Product:
    """The logits at the positions of `hidden`, which is flat. Where `needed` omits one, it is 0."""

    hidden: Array  # positions × D
    head: Head
    positions: Shape
    needed: NDArray[np.intp] | None = None  # flat positions, in order
    _stretches: dict[int, Floats] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)
    dtype = np.dtype(np.float64)

    @property
    def shape(self) -> Shape:
        return (*self.positions, self.head.weight.shape[0])

    def only_at(self, needed: NDArray[np.intp]) -> "Product":
        return replace(self, needed=needed, _stretches={}, _lock=Lock())

    @property
    def _length(self) -> int:
        return max(1, min(_MOST_POSITIONS, sizes.current().product_values // self.shape[-1]))

    def __getitem__(self, box: Box) -> Floats:
        flat = np.ravel_multi_index(np.ogrid[box[:-1]], self.positions).ravel()
        rows, ranks = np.arange(len(flat)), flat
        if self.needed is not None:
            ranks = self.needed.searchsorted(flat)
            rows = np.flatnonzero(self.needed.take(ranks, mode="clip") == flat)
        # The first stretch is short.
        numbers, places = np.divmod(ranks[rows] + self._offset, self._length)
        places[numbers == 0] -= self._offset
        is_one_run = len(rows) == len(flat) and places[-1] - places[0] == len(flat) - 1
        if is_one_run and numbers[0] == numbers[-1]:  # then no copy is needed
            stretch = self._stretch(int(numbers[0]))
            return stretch[places[0] : places[-1] + 1, box[-1]].reshape(extents(box))
        logits = np.zeros((len(flat), extents(box)[-1]))
        for number in np.unique(numbers).tolist():
            own = numbers == number
            logits[rows[own]] = self._stretch(number)[places[own], box[-1]]
        return logits.reshape(extents(box))

    @property
    def _offset(self) -> int:
        return max(0, self._length - _FIRST_LOOK) if self.needed is None else 0

    def _stretch(self, number: int) -> Floats:
        with self._lock:
            if number not in self._stretches:
                for old in list(self._stretches)[:-1]:  # a slower thread may still need the last
                    del self._stretches[old]
                self._stretches[number] = self.head.logits_of(self._hidden_of(number))
            return self._stretches[number]

    def _hidden_of(self, number: int) -> Floats:
        start = number * self._length - self._offset
        count = prod(self.positions) if self.needed is None else len(self.needed)
        flat: NDArray[Any] = np.arange(max(0, start), min(count, start + self._length))
        flat = flat if self.needed is None else self.needed[flat]
        runs = np.split(flat, np.flatnonzero(np.diff(flat) > 1) + 1)
        width = slice(0, self.hidden.shape[1])
        parts = [self.hidden[slice(int(run[0]), int(run[-1]) + 1), width] for run in runs]
        return np.concatenate(parts, dtype=np.float64)
