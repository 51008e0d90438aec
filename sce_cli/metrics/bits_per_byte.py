"""A language model's loss per byte of text, which is comparable across tokenizers."""

import math

import numpy as np

from sce_cli.base.vocabulary import Names
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric
from sce_cli.metrics.sums import Sum, share
from sce_cli.problem.problem import Problem


class BitsPerByte(Metric):
    """Special tokens are left out of both the bits and the bytes."""

    def __init__(self, names: Names) -> None:
        self.names, self._nats, self._bytes = names, Sum(), 0
        self._lengths = np.zeros(1, np.intp)  # by token, and a last 0 for those without a name

    def begin(self, problem: Problem) -> None:
        new = (self.names.spellings or ())[len(self._lengths) - 1 :]  # responses bring more
        self._lengths = np.r_[self._lengths[:-1], [len(each or b"") for each in new], 0].astype(
            np.intp
        )

    def measure(self, block: Block) -> tuple[float, int]:
        lengths = self._lengths.take(block.token_ids, mode="clip") * block.scored
        return float(block.plain_losses[lengths > 0].sum()), int(lengths.sum())

    def add(self, part: tuple[float, int]) -> None:
        self._nats.add(part[0])
        self._bytes += part[1]

    @property
    def value(self) -> float | None:
        is_known = self.names.spellings is not None
        return share(float(self._nats) / math.log(2), self._bytes) if is_known else None
