"""Making a failing case small enough to work out by hand."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from sce_cli.diagnose.check.cases import Case
from sce_cli.diagnose.check.examiner import Outcome

Judge = Callable[[Case], Outcome | None]  # None where a case cannot be judged
_MOST_TRIES = 80


def shrunk(miss: Outcome, judge: Judge, *, keeps_classes: bool) -> Outcome:
    """Return the smallest case found on which the function still fails in the same way."""
    tries = _MOST_TRIES
    while tries > 0:
        for case in _smaller(miss.case, keeps_classes):
            tries -= 1
            found = judge(case)
            if found and _fails_alike(found, miss):
                miss = found
                break
        else:
            break
    return miss


def _fails_alike(found: Outcome, miss: Outcome) -> bool:
    return not found.is_right and found.by == miss.by and bool(found.broken) == bool(miss.broken)


def _smaller(case: Case, keeps_classes: bool) -> Iterator[Case]:
    """Yield the case with fewer rows, with fewer classes, and with rounder numbers."""
    rows, classes = case.shape
    for count in dict.fromkeys((1, 2, rows // 2)):
        if 0 < count < rows:
            for start in sorted({0, rows - count, (rows - count) // 2}):
                yield case.of_rows(slice(start, start + count))
    needed = [*case.labels[(case.labels >= 0) & (case.labels < classes)], *case.logits.argmax(1)]
    for count in dict.fromkeys((0, 1, 2, classes // 8, classes // 2)):
        kept = np.union1d(needed, np.arange(count)).astype(int)
        if 1 < len(kept) < classes and not keeps_classes:
            yield case.of_classes(kept)
    if not case.is_linear and (case.logits != case.logits.round(1)).any():
        yield replace(case, arrays=(case.logits.round(),))
        yield replace(case, arrays=(case.logits.round(1),))


def shortest_start(miss: Outcome, judge: Judge) -> tuple[Outcome, Outcome | None]:
    """Return the outcomes on the fewest first rows that fail, and on one row less.

    It first tries one row more than each power of 2, since whole chunks are often right.
    """
    passing: Outcome | None = None
    low, high = 0, len(miss.case.labels)
    while high - low > 1:
        is_climbing = 2 * low < high - 1
        count = max(low + 1, 2 * low - 1) if is_climbing else (low + high) // 2
        found = judge(miss.case.of_rows(slice(count)))
        if found and _fails_alike(found, miss):
            miss, high = found, count
        else:
            passing, low = found, count
    return miss, passing
