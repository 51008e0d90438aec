"""The map over threads, by itself."""

import threading
from itertools import count, islice

import pytest

from sce_cli.arrays.threads import ordered_map


@pytest.fixture(autouse=True)
def four_cores(with_sizes):
    with_sizes(threads=4)


def test_results_keep_their_order_when_a_later_task_ends_first():
    second_is_done = threading.Event()

    def work(task):
        if task == 0:
            assert second_is_done.wait(30)
        second_is_done.set()
        return task * task

    assert list(ordered_map(work, range(50))) == [task * task for task in range(50)]


def test_an_error_in_a_worker_comes_after_the_results_before_it():
    results = ordered_map(lambda task: 1 / (task - 3), range(100))
    assert list(islice(results, 3)) == [-1 / 3, -1 / 2, -1]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_an_error_in_drawing_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(str, (1 / number for number in (2, 1, 0))))


def test_stopping_early_ends_the_workers_and_draws_little_more():
    before, tasks = set(threading.enumerate()), count()
    results = ordered_map(str, tasks)
    assert next(results) == "0"
    workers = set(threading.enumerate()) - before
    results.close()
    for worker in workers:
        worker.join(30)
    assert workers and not any(worker.is_alive() for worker in workers)
    assert next(tasks) < 10


@pytest.mark.parametrize("kind", [SystemExit, KeyboardInterrupt, GeneratorExit])
def test_an_exit_in_a_worker_reaches_the_caller(kind):
    caller, has_left = threading.current_thread(), threading.Event()

    def work(task):
        if threading.current_thread() is caller:
            return has_left.wait(30)
        has_left.set()
        raise kind

    with pytest.raises(kind):
        list(ordered_map(work, range(100)))
