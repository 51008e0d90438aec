"""Pairing two sets of classes, for `compare` and `doctor`."""

import numpy as np

from sce_cli.base.words import listed
from sce_cli.maths import core


def best_order(likeness: core.Floats) -> core.Ints:
    """For each row a column of its own, taking the likest pairs first. A tie stays in place."""
    count = len(likeness)
    order, free = np.full(count, -1), np.ones(count, np.bool_)
    while len(rows := np.flatnonzero(order < 0)):
        columns = np.flatnonzero(free)
        rest = likeness[np.ix_(rows, columns)]
        at_best = (rest == rest.max(axis=1, keepdims=True)) & (rest == rest.max(axis=0))
        row_at, column_at = np.nonzero(at_best)
        pairs = zip(rows[row_at].tolist(), columns[column_at].tolist(), strict=True)
        for row, column in sorted(pairs, key=lambda pair: pair[0] != pair[1]):
            if order[row] < 0 and free[column]:
                order[row], free[column] = column, False
    return order


def describe_order(order: core.Ints, axis: int) -> str:
    """Code that puts the classes of `logits` in this order."""
    if len(order) <= 30:
        return f"np.take(logits, {order.tolist()}, axis={axis})"
    moved = np.flatnonzero(order != np.arange(len(order)))
    return f"move the classes {listed((f'{order[to]} to {to}' for to in moved), 20)}"
