import os
from contextlib import ExitStack

import pytest

from sce_cli.base import sizes

# The tests run on every core already, where the libraries' own threads would only wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def with_sizes():
    """Changes some of the sizes, until the test ends."""
    with ExitStack() as stack:
        yield lambda **new: stack.enter_context(sizes.using(sizes.current()._replace(**new)))


@pytest.fixture
def small_blocks(with_sizes):
    """Shrinks every size, so that small arrays take the ways of huge ones."""
    return lambda block_values: with_sizes(
        block_values=block_values,
        memory_bytes=16,
        tile_bytes=256,
        window_bytes=32 * block_values,
        product_values=3 * block_values,
        text_values=5,
        text_bytes=300,
    )
