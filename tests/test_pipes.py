"""A pipe keeps what is looked at before the pass, and streams the rest."""

import io

import numpy as np
import pytest

from sce_cli.arrays.pipes import Pipe, peeking
from sce_cli.arrays.scratch import in_memory, is_piped, rereadable
from sce_cli.base.notices import Listener, listening
from sce_cli.formats.readers import npy

VALUES = np.arange(6000.0).reshape(2000, 3)


@pytest.fixture(params=[16, 2**20], ids=["on disk", "in memory"])
def piped(request, with_sizes):
    with_sizes(memory_bytes=request.param)
    np.save(stream := io.BytesIO(), VALUES)
    stream.seek(0)
    with listening(Listener()):
        yield npy.read_array(Pipe(stream, "a pipe"))


def test_what_was_peeked_at_is_still_there(piped):
    with peeking():
        for rows in (slice(100, 200), slice(0, 10)):
            assert (piped[rows, slice(1, 2)] == VALUES[rows, 1:2]).all()
    assert is_piped(piped) and piped.file.kept < 200 * 24 + 200
    assert (in_memory(piped) == VALUES).all()


def test_a_pipe_that_is_kept_whole_reads_twice(piped):
    assert not is_piped(rereadable(piped))
    assert (in_memory(piped) == VALUES).all() and (in_memory(piped) == VALUES).all()
