"""A language model's loss per byte of text, which is comparable across tokenizers."""

import math

import numpy as np

from sce_cli.base.vocabulary import Names
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.metrics.sums import Sum, share
from sce_cli.problem.problem import Problem

_SPECIAL = -1


class BitsPerByte(Metric):
    """Special tokens are left out. A fragment without bytes of its own keeps its bits."""

    def __init__(self, names: Names) -> None:
        self.names, self._nats, self._bytes = names, Sum(), 0
        self._lengths = np.array([_SPECIAL])  # by token, and a last one for those without a name

    def begin(self, problem: Problem) -> None:
        new = (self.names.spellings or ())[len(self._lengths) - 1 :]  # replies bring more
        lengths = [_SPECIAL if spelling is None else len(spelling) for spelling in new]
        self._lengths = np.r_[self._lengths[:-1], lengths, _SPECIAL].astype(np.intp)

    def measure(self, block: Block) -> tuple[float, int]:
        lengths = self._lengths.take(block.token_ids, mode="clip")
        counts = block.scored & (lengths != _SPECIAL)
        return float(block.plain_losses[counts].sum()), int(lengths[counts].sum())

    def add(self, part: tuple[float, int]) -> None:
        self._nats.add(part[0])
        self._bytes += part[1]

    @property
    def value(self) -> float | None:
        is_known = self.names.spellings is not None
        return share(float(self._nats) / math.log(2), self._bytes) if is_known else None
