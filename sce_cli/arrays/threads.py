"""Work on several cores, with results in a fixed order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from itertools import count
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

import numpy as np

from sce_cli.base import sizes

Task = TypeVar("Task")
Result = TypeVar("Result")

USUAL_THREADS = 6  # for work that holds several float64 copies of a block, to bound memory


def ordered_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int = USUAL_THREADS
) -> Iterator[Result]:
    """Apply `work` to the tasks on threads, drawing them in order and only a little ahead."""
    threads = min(sizes.current().threads, most)
    _keep_freed_memory()
    return _on_threads(work, tasks, threads) if threads > 1 else _alone(work, tasks)


def _alone(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    for task in tasks:
        with np.errstate(all="ignore"):  # NaN and inf are data: callers look for them
            result = work(task)
        yield result


def _on_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """The caller's thread works too.

    Waking it for each result, as an executor does, makes a large loss half as slow again.
    """
    pending, numbers = iter(tasks), count()
    # Only primitives written in C: Ctrl-C can leave a Semaphore or an Event locked for good.
    drawing, stopped = Lock(), False
    tickets: SimpleQueue[None] = SimpleQueue()  # each allows one task
    finished: SimpleQueue[tuple[int, Result | BaseException]] = SimpleQueue()

    def work_once(passed_on: type[BaseException]) -> None:
        try:
            with drawing:
                number = next(numbers)
                task = next(pending)
            with np.errstate(all="ignore"):
                finished.put((number, work(task)))
        except StopIteration:
            # The end takes its turn like a result. A new one has no traceback to pin the work.
            finished.put((number, StopIteration()))
        except passed_on as error:
            finished.put((number, error))

    def keep_working() -> None:
        while tickets.get() is None and not stopped:
            work_once(BaseException)  # or the caller would wait for this result for ever

    def issue(amount: int) -> None:
        for _ in range(amount):
            tickets.put(None)

    issue(threads + 3)
    early: dict[int, Result | BaseException] = {}
    workers = [
        Thread(target=copy_context().run, args=(keep_working,), daemon=True)
        for _ in range(threads - 1)
    ]
    try:
        for worker in workers:
            worker.start()
        for turn in count():
            while turn not in early:
                if finished.empty():
                    with suppress(Empty):
                        tickets.get_nowait()
                        work_once(Exception)  # a Ctrl-C does not wait for its turn
                early.update([finished.get()])
            outcome = early.pop(turn)
            if isinstance(outcome, StopIteration):
                break
            if isinstance(outcome, BaseException):
                raise outcome
            issue(1)
            yield outcome
    finally:
        stopped = True
        issue(threads)
    for worker in workers:  # glibc hands a thread's heap to the next only once it has ended
        worker.join()


@cache
def _keep_freed_memory() -> None:
    """Free one large untouched array, which raises glibc's thresholds for returning memory.

    Each block's arrays then reuse the last block's pages instead of faulting in new ones.
    """
    np.empty(12 * 2**20, np.uint8)
