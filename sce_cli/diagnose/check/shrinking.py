"""Making a failing case small enough to work out by hand."""

from collections.abc import Callable, Iterator

import numpy as np

from sce_cli.diagnose.check.examiner import Miss
from sce_cli.diagnose.check.probes import Case

_MOST_TRIES = 80


def shrunk(miss: Miss, fails: Callable[[Case], Miss | None], *, keeps_classes: bool) -> Miss:
    """Return the smallest case found on which the function still fails in the same way."""
    tries = _MOST_TRIES
    while tries > 0:
        for case in _smaller(*miss.case, keeps_classes):
            tries -= 1
            if (found := fails(case)) and bool(found.broken) == bool(miss.broken):
                miss = found
                break
        else:
            break
    return miss


def _smaller(logits: np.ndarray, labels: np.ndarray, keeps_classes: bool) -> Iterator[Case]:
    """Yield the case with fewer rows, with fewer classes, and with rounder numbers."""
    rows, classes = logits.shape
    for count in (count for count in dict.fromkeys((1, 2, rows // 2)) if 0 < count < rows):
        for start in sorted({0, rows - count, (rows - count) // 2}):
            yield logits[start : start + count], labels[start : start + count]
    if not keeps_classes:
        is_class = (labels >= 0) & (labels < classes)
        needed = [*labels[is_class], *logits.argmax(axis=1)]
        for count in dict.fromkeys((0, 1, 2, classes // 8, classes // 2)):
            kept = np.union1d(needed, np.arange(count))
            if 1 < len(kept) < classes:
                yield (
                    logits[:, kept.astype(int)],
                    np.where(is_class, kept.searchsorted(labels), labels),
                )
    if (logits != logits.round(1)).any():
        yield logits.round(), labels
        yield logits.round(1), labels
