"""Real processes: pipes, signals, full disks, memory and imports."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from support import COMMAND, ENV, EXAMPLE, mean_loss, random_batch, saved, shell

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full or /proc")
LOGITS, LABELS = random_batch(np.random.default_rng(0), (3000, 500), 1)


@pytest.fixture
def big():
    saved("y.npy", LABELS)
    return Path(saved("x.npy", LOGITS)).read_bytes()


def half_fed(data, *args, **streams):
    """A process that has started its work, and waits for the rest of its input."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENV} | streams
    child = subprocess.Popen([*COMMAND, *args], stdin=subprocess.PIPE, **streams)
    child.stdin.write(data[: len(data) // 2])
    child.stdin.flush()
    return child


def test_rows_stream_through_pipes_without_a_temporary_file(big):
    line = "ulimit -f 0; cat x.npy | sce softmax - --log -f npy | sce loss - y.npy -f json | cat"
    assert f'"loss": {mean_loss(LOGITS, LABELS):.8f}'[:-1] in shell(line).stdout


@pytest.mark.parametrize(
    "command",
    ["loss - y.npy", "loss - y.npy --steps", "grad - y.npy", "doctor - y.npy", "sanity -"],
)
def test_a_pipe_gives_what_a_file_gives(command, big):
    piped, direct = shell(f"cat x.npy | sce {command}"), shell(f"sce {command} < x.npy")
    assert piped.stdout == direct.stdout != ""


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_quietly_and_leaves_nothing(stop, code, big):
    saved("p.npy", "old")
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    with half_fed(big, "softmax", "-", "-o", "p.npy", preexec_fn=heed) as child:
        child.send_signal(stop)
        try:
            assert (child.wait(30), child.stderr.read()) == (code, b"")
        finally:
            child.kill()
    assert (
        sorted(os.listdir()) == ["p.npy", "x.npy", "y.npy"] and Path("p.npy").read_text() == "old"
    )


SIGNALLED = """
import multiprocessing, os, signal, threading, time, weakref

def wait_for_ever():
    os.read(os.pipe()[0], 1)

def unnoticed(logits, labels):
    "A signal that does not end the main thread's wait, like one that comes just before it."
    threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()
    wait_for_ever()

def in_a_finalizer(logits, labels):
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    wait_for_ever()

def not_for_us(logits, labels):
    forking = multiprocessing.get_context("fork")
    child = forking.Process(target=signal.raise_signal, args=[signal.SIGTERM])
    child.start()
    child.join()
    signal.signal(signal.SIGUSR1, lambda *_: print("heard", flush=True))
    signal.raise_signal(signal.SIGUSR1)
    time.sleep(0.4)
    os._exit(7)
"""


@pytest.mark.parametrize(
    ("function", "code", "times_heard"),
    [("unnoticed", 143, 0), ("in_a_finalizer", 143, 0), ("not_for_us", 7, 1)],
)
def test_no_signal_is_lost_and_none_is_made_up(function, code, times_heard):
    saved("signalled.py", SIGNALLED)
    command = [*COMMAND, "check", f"signalled.py:{function}"]
    result = subprocess.run(command, capture_output=True, text=True, env=ENV, timeout=30)
    assert (result.returncode, result.stderr.split()) == (code, ["heard"] * times_heard)


@pytest.mark.parametrize(
    "args", ["softmax x.npy -f csv", "loss x.npy y.npy", "loss 1,2 0 -q", "--help"]
)
def test_a_closed_pipe_ends_quietly(args, big):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*COMMAND, *args.split()], stdout=writer, stderr=subprocess.PIPE, env=ENV
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@linux_only
@pytest.mark.parametrize(
    "line",
    [
        "sce loss 1,2 0 > /dev/full",
        "sce softmax x.npy -f npy -o /dev/full",
        "ulimit -f 100; sce softmax x.npy -o p.npy",
        "ulimit -f 100; cat x.npy | TMPDIR=. sce doctor - y.npy",
    ],
)
def test_a_full_disk_is_an_error_that_leaves_nothing(line, big):
    result = shell(line)
    assert result.returncode == 2 and result.stderr.startswith("Error: Cannot write")
    assert len(result.stderr.splitlines()) == 1 and sorted(os.listdir()) == ["x.npy", "y.npy"]


def test_a_pipe_cut_short(big):
    result = shell("head -c 9000000 x.npy | sce grad - y.npy -o g.npy")
    assert result.returncode == 2 and "standard input is cut short" in result.stderr
    assert sorted(os.listdir()) == ["x.npy", "y.npy"]


def test_a_file_cut_short_during_the_run(big):
    saved("x.npy", np.zeros((20_000, 500), "f2"))
    command = [*COMMAND, "softmax", "x.npy", "-f", "npy"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=ENV
    ) as child:
        child.stdout.read(1)
        os.truncate("x.npy", 1000)
        _, errors = child.communicate(timeout=30)
    assert child.returncode == 2 and b"x.npy changed while it was read" in errors


def test_long_work_shows_progress_on_a_terminal(big):
    master, terminal = pty.openpty()
    with half_fed(
        big, "loss", "-", "y.npy", "-q", stderr=terminal, env=ENV | {"TERM": "xterm"}
    ) as child:
        time.sleep(1.1)
        output, _ = child.communicate(big[len(big) // 2 :], timeout=30)
    assert select.select([master], [], [], 5)[0] and b"Computing" in os.read(master, 9999)
    assert float(output) == approx(mean_loss(LOGITS, LABELS))
    os.close(master), os.close(terminal)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal(no_color):
    master, terminal = pty.openpty()
    env = ENV | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*COMMAND, "loss", "0.7,0.3", "0"], stdout=terminal, stderr=terminal, env=env)
    assert (b"\x1b[" in os.read(master, 9999)) == (not no_color)
    os.close(master), os.close(terminal)


@linux_only
@pytest.mark.parametrize(
    ("shape", "fortran", "args"),
    [
        ((30_000_000, 2), False, "loss x.npy y.npy --per sample -o out.npy"),
        ((1, 19, 2000, 1500), False, "loss x.npy y.npy"),
        ((50_000, 1000), False, "loss x.npy y.npy -q"),
        ((1200, 50_000), True, "loss x.npy y.npy -q"),
        ((50_000, 1000), True, "grad x.npy y.npy -o out.npy"),
        ((600, 50_000), False, "grad x.npy y.npy -f npy -o /dev/null"),
        ((2, 19, 1000, 800), False, "doctor x.npy y.npy --reported 1.2345"),
    ],
)
def test_memory_stays_under_150_mb_with_every_thread_at_work(shape, fortran, args):
    np.lib.format.open_memmap("x.npy", "w+", "f4", shape, fortran)  # sparse files of zeros
    np.lib.format.open_memmap("y.npy", "w+", "i8", (shape[0], *shape[2:]))
    script = (
        "import sys; from sce_cli import commands; from sce_cli.base import sizes\n"
        "(many := sizes.using(sizes.Sizes(threads=16))).__enter__()\n"
        "try: commands.cli(sys.argv[1:])\n"
        "finally: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    result = subprocess.run([sys.executable, "-c", script, *args.split()], capture_output=True)
    assert result.returncode in (0, 1) and not result.stderr
    assert int(result.stdout.split()[-1]) * 1024 < 150e6


def modules_after(code):
    script = f"import sys\ntry: {code}\nfinally: print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True
        ).stdout.split()
    )


def test_imports_stay_light():
    run = "from sce_cli.commands import cli; cli({})".format
    assert {"click", "numpy", "rich"} & modules_after(run(["loss", "--help"])) == {"click"}
    loaded = modules_after(run(["loss", *map(str, EXAMPLE), "-q"]))
    assert {"numpy", "rich", "PIL", "google.protobuf", "pyarrow", "h5py", "torch"} & loaded == {
        "numpy"
    }
    loaded = modules_after("import sce_cli; sce_cli.loss([1, 2], 0)")
    assert {"click", "numpy", "rich"} & loaded == {"numpy"}


def test_shell_completion():
    words = "COMP_WORDS='sce loss --like ke' COMP_CWORD=3 _SCE_COMPLETE=bash_complete sce"
    assert shell(words).stdout == "plain,keras\n"
