"""Work on several cores, with results in a fixed order."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from queue import SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import TypeVar

import numpy as np

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_THREADS = 6  # each thread holds a block, and memory has a promised bound


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int = MOST_THREADS
) -> Iterator[Result]:
    """`map` on threads. Tasks are drawn one at a time, in order, and only a little ahead.

    The caller's thread works too. Waking it for each result, as an executor does, makes a
    large loss half as slow again.
    """
    threads = min(usable_cores(), most)
    pending, numbers = iter(tasks), count()
    drawing, room, stopped = Lock(), Semaphore(threads + 3), Event()
    finished: SimpleQueue[tuple[int, Result | Exception]] = SimpleQueue()

    def work_once() -> None:
        try:
            with drawing:
                number = next(numbers)
                task = next(pending)
            with np.errstate(all="ignore"):  # NaN and inf are data: callers look for them
                finished.put((number, work(task)))
        except Exception as error:  # StopIteration too: the end takes its turn like a result
            finished.put((number, error))

    def keep_working() -> None:
        while room.acquire() and not stopped.is_set():
            work_once()

    _keep_freed_memory()
    early: dict[int, Result | Exception] = {}
    try:
        for _ in range(threads - 1):
            Thread(target=keep_working, daemon=True).start()
        for turn in count():
            while turn not in early:
                if finished.empty() and room.acquire(blocking=False):
                    work_once()
                early.update([finished.get()])
            outcome = early.pop(turn)
            if isinstance(outcome, StopIteration):
                return
            if isinstance(outcome, Exception):
                raise outcome
            room.release()
            yield outcome
    finally:
        stopped.set()
        room.release(threads)


def _keep_freed_memory() -> None:
    """Free one large untouched array, which raises glibc's thresholds for returning memory.

    Each block's arrays then reuse the last block's pages instead of faulting in new ones.
    """
    np.empty(12 * 2**20, np.uint8)
