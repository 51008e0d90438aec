"""Percentiles of any number of values that are not negative, in a few megabytes."""

import math

import numpy as np

from sce_cli.maths import core

# A value's bucket is its exponent and the first 8 bits of its mantissa: 0.4% wide at most.
_DROPPED_BITS = 44
_INFINITY = 0x7FF << 8


def buckets_of(values: core.Floats) -> core.Ints:
    return (np.abs(values).view(np.int64) >> _DROPPED_BITS).astype(np.intp, copy=False)


def _lower_edges(buckets: core.Ints) -> core.Floats:
    return (buckets.astype(np.int64) << _DROPPED_BITS).view(np.float64)


class Quantiles:
    """Counts by bucket, so two of them merge by addition."""

    def __init__(self) -> None:
        self._counts = np.zeros(1 << 19, np.int64)

    def add(self, buckets: core.Ints) -> None:
        np.add.at(self._counts, buckets, 1)

    def percentile(self, percent: float) -> float:
        """Interpolated linearly between two ranks, as NumPy's is."""
        ends = np.cumsum(self._counts)
        if not ends[-1]:
            return math.nan
        rank = (ends[-1] - 1) * percent / 100
        buckets = np.searchsorted(ends, [math.floor(rank), math.ceil(rank)], "right")
        middles = _lower_edges(buckets) / 2 + _lower_edges(np.minimum(buckets + 1, _INFINITY)) / 2
        low, high = np.where(buckets > 0, middles, 0.0).tolist()
        return float(low if low == high else low + (high - low) * (rank % 1))

    def by_decade(self) -> dict[float, int]:
        """Return the count from each power of ten to the next, by exponent; -inf is for zeros."""
        buckets = np.flatnonzero(self._counts)
        with np.errstate(divide="ignore"):
            decades = np.floor(np.log10(_lower_edges(buckets)))
        return {
            float(d): int(self._counts[buckets[decades == d]].sum()) for d in np.unique(decades)
        }
