"""How much is held or done at a time. Tests pass small sizes, to take the ways of huge inputs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Sizes(NamedTuple):
    block_values: int = 2**18  # smaller blocks spend their time waiting for the interpreter lock
    memory_bytes: int = 2**23  # a larger working copy goes to a temporary file
    tile_bytes: int = 2**24  # for a change of memory order
    window_bytes: int = 56 * 2**20  # for blocks that lie scattered over their file
    product_values: int = 2**25  # of logits made at a time; with fewer, the product is slow
    text_values: int = 2**15  # formatted at a time: as Python objects they take ten times the room
    text_bytes: int = 2**22  # of a table, parsed at a time
    threads: int = _usable_cores()


_current = ContextVar("sizes", default=Sizes())  # noqa: B039 (a tuple)
current = _current.get


@contextmanager
def using(sizes: Sizes) -> Iterator[None]:
    token = _current.set(sizes)
    try:
        yield
    finally:
        _current.reset(token)
