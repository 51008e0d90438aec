"""Times whole processes and prints the tables of docs/performance.md. Needs GNU time."""

import argparse
import compileall
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import inputs
from peers import PEERS

HERE = Path(__file__).parent
SCE = str(Path(sys.executable).with_name("sce"))
WORK = {
    "Segmentation": (16, 19, 512, 1024),
    "Language model": (4096, 50257),
    "Classifier": (200_000, 1000),
    "Two classes": (50_000_000, 2),
}
LAYOUTS = {  # shape, class axis, Fortran order
    "Segmentation, channels last": ((16, 512, 1024, 19), 3, False),
    "Segmentation, C×H×W": ((19, 8192, 1024), 0, False),
    **{f"{name}, Fortran order": (shape, 1, True) for name, shape in WORK.items()},
    "Language model, N×C×T": ((4, 50257, 1024), 1, False),
}

Command = list[str | Path]
Rows = Iterator[list[str]]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def run_once(command: Command) -> Timing:
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Timing(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout)


def in_turn(commands: list[Command], repeats: int) -> list[Timing]:
    """Median time and highest peak memory, after one round that warms the caches."""
    rounds = [[run_once(command) for command in commands] for _ in range(repeats + 1)][1:]
    return [
        Timing(median(t.seconds for t in runs), max(t.megabytes for t in runs), runs[0].output)
        for runs in zip(*rounds, strict=True)
    ]


def peers(folder: Path, repeats: int) -> Rows:
    yield ["Work", "`sce loss -q`", *PEERS, "Speed-up", "Tables / `-q`", "Peers' largest error"]
    for name, shape in WORK.items():
        files = inputs.pair(folder, shape)
        ours: list[Command] = [[SCE, "loss", *files, "-q"], [SCE, "loss", *files]]
        theirs: list[Command] = [[sys.executable, HERE / "peers.py", p, *files] for p in PEERS]
        quiet, tables, *others = in_turn(ours + theirs, repeats)
        errors = sorted(abs(float(other.output) / float(quiet.output) - 1) for other in others)
        if errors[1] > 1e-6 or errors[2] > 0.02:  # one peer's float32 mean may drift
            sys.exit(f"The losses disagree on {name}: {quiet.output} and {others}")
        speed_up = min(other.seconds for other in others) / quiet.seconds
        ratios = [f"{speed_up:.1f}", f"{tables.seconds / quiet.seconds:.2f}", f"{errors[2]:.0e}"]
        yield [name, *map(str, (quiet, *others)), *ratios]


def _commands(folder: Path, logits: Path, labels: Path, *options: str) -> list[Command]:
    return [
        [SCE, "loss", logits, labels, "-q", *options],
        [SCE, "softmax", logits, "-o", folder / "out.npy", *options],
        [SCE, "grad", logits, labels, "-o", folder / "out.npy", *options],
        [SCE, "doctor", logits, labels, *options],
        [SCE, "doctor", logits, labels, "--reported", "1.2345", *options],
    ]


_COLUMNS = ["Input", "`loss -q`", "`softmax -o`", "`grad -o`", "`doctor`", "`doctor --reported`"]


def commands(folder: Path, repeats: int) -> Rows:
    yield _COLUMNS
    layouts = {name: (shape, 1, False) for name, shape in WORK.items()} | LAYOUTS
    for name, (shape, axis, fortran) in layouts.items():
        files = inputs.pair(folder, shape, axis, fortran)
        yield [name, *map(str, in_turn(_commands(folder, *files, "--axis", str(axis)), repeats))]
    logits, labels = inputs.pair(folder, shape := WORK["Language model"])
    halves = _commands(folder, inputs.bfloat16(folder, shape), labels)
    yield ["Language model, bfloat16", *map(str, in_turn(halves, repeats))]
    piped: list[Command] = [
        ["sh", "-c", 'cat "$0" | "$@"', logits, *command]
        for command in _commands(folder, Path("-"), labels)
    ]
    yield ["Language model, piped", *map(str, in_turn(piped, repeats))]


def tenfold(folder: Path, repeats: int) -> Rows:
    yield _COLUMNS
    for name, (first, *rest) in WORK.items():
        row = [f"{name} × 10"]
        for command in _commands(folder, *inputs.pair(folder, (10 * first, *rest))):
            if command[1] == "loss":
                run_once(command)
            row.append(str(run_once(command)))
            (folder / "out.npy").unlink(missing_ok=True)
        yield row


def text(folder: Path, repeats: int) -> Rows:
    yield ["Format", "10 MB", "100 MB"]
    for suffix in ("csv", "json"):
        paths = (inputs.text(folder, suffix, megabytes) for megabytes in (10, 100))
        yield [suffix.upper(), *(str(in_turn([[SCE, "loss", p, "-q"]], repeats)[0]) for p in paths)]


def start_up(folder: Path, repeats: int) -> Rows:
    yield ["Command", "Time", "Ratio"]
    example = [HERE.parent / "samples" / name for name in ("logits.npy", "labels.npy")]
    named: dict[str, Command] = {
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
        "The worked example, with tables": [SCE, "loss", *example],
        "`sce --help`": [SCE, "--help"],
    }
    timings = in_turn(list(named.values()), 8 * repeats)
    for name, timing in zip(named, timings, strict=True):
        ratio = timing.seconds / timings[0].seconds
        yield [name, f"{math.ceil(1000 * timing.seconds)} ms", f"{ratio:.2f}"]


def main() -> None:
    parts = {part.__name__: part for part in (peers, commands, tenfold, text, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="peers")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    # As pip does for all but an editable install, which may otherwise compile on every run.
    compileall.compile_dir(HERE.parent / "sce_cli", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        for index, row in enumerate(parts[options.part](Path(folder), options.repeats)):
            print("|", " | ".join(row), "|", flush=True)
            if not index:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
