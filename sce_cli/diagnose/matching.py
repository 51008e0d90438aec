"""Pairing two sets of classes, for `compare` and `doctor`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.words import listed
from sce_cli.maths import core


def best_order(likeness: NDArray[Any]) -> core.Ints:
    """Return a column for each row, taking the closest pairs first. A tie stays in place."""
    count = len(likeness)
    order, free = np.full(count, -1), np.ones(count, np.bool_)
    while len(rows := np.flatnonzero(order < 0)):
        columns = np.flatnonzero(free)
        rest = likeness[np.ix_(rows, columns)]
        best = rest.argmax(axis=1)
        stays = free[rows] & (likeness[rows, rows] == rest.max(axis=1))
        best[stays] = np.searchsorted(columns, rows[stays])
        is_mutual = rest.max(axis=1) == rest.max(axis=0)[best]
        for at in sorted(np.flatnonzero(is_mutual), key=lambda at: not stays[at]):
            if free[column := columns[best[at]]]:
                order[rows[at]], free[column] = column, False
    return order


def describe_order(order: core.Ints, axis: int) -> str:
    """Code that puts the classes of `logits` in this order."""
    if len(order) <= 30:
        return f"np.take(logits, {order.tolist()}, axis={axis})"
    moved = np.flatnonzero(order != np.arange(len(order)))
    return f"move the classes {listed((f'{order[to]} to {to}' for to in moved), 20)}"
