"""Times whole processes and prints tables, as in docs/performance.md. Needs GNU time."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import inputs
import numpy as np
from peers import PEERS

HERE = Path(__file__).parent
SCE = str(Path(sys.executable).with_name("sce"))
PEER = [sys.executable, HERE / "peers.py"]
WORK = {
    "Segmentation": (16, 19, 512, 1024),
    "Language model": (4096, 50257),
    "Classifier": (200_000, 1000),
    "Two classes": (50_000_000, 2),
}
LAYOUTS = {  # shape, class axis, Fortran order
    "Segmentation, channels last": ((16, 512, 1024, 19), 3, False),
    "Segmentation, Fortran order": (WORK["Segmentation"], 1, True),
    "Language model, Fortran order": (WORK["Language model"], 1, True),
    "Language model, N×C×T": ((4, 50257, 1024), 1, False),
}
# ONNX Runtime has no such switch, which can only favour it.
WITHOUT_AVX512 = {
    "SCE_KERNEL": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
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
    os.sync()  # or the last command's output is written to disk during this one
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


def _times(first: Timing, second: Timing) -> str:
    return f"{first.seconds / second.seconds:.1f}×"


def peers(folder: Path, repeats: int) -> Rows:
    yield ["Work", "`sce loss -q`", *PEERS, "Lead", "Lead in a warm process"]
    for name, shape in WORK.items():
        files = inputs.pair(folder, shape)
        theirs: list[Command] = [[*PEER, peer, *files] for peer in PEERS]
        ours, *others = in_turn([[SCE, "loss", *files, "-q"], *theirs], repeats)
        errors = sorted(abs(float(other.output) / float(ours.output) - 1) for other in others)
        if errors[1] > 1e-6 or errors[2] > 0.02:  # one peer's float32 mean may drift
            sys.exit(f"The losses disagree on {name}: {ours.output} and {others}")
        own, torch = map(float, run_once([sys.executable, HERE / "warm.py", *files]).output.split())
        yield [name, *map(str, (ours, *others)), _times(min(others), ours), f"{torch / own:.1f}×"]


def commands(folder: Path, repeats: int) -> Rows:
    """Times as multiples of `loss -q`."""
    titles = ["Half `-inf`", "`softmax -o`", "`grad -o`", "`calibrate`", "`doctor`", "`--reported`"]
    yield ["Work", "`loss -q`", *titles]
    for name, shape in WORK.items():
        inputs.labels_of_a_model(*(files := inputs.pair(folder, shape)))
        # Timed apart, so that both files are read equally often and stay equally warm.
        both = files[0], inputs.changed_copy(*files, masked=True)
        plain, masked = in_turn([[SCE, "loss", each, files[1], "-q"] for each in both], repeats)
        lines: list[Command] = [
            ["loss", *files, "-q"],
            ["softmax", files[0], "-o", folder / "out.npy"],
            ["grad", *files, "-o", folder / "out.npy"],
            ["calibrate", *files],
            ["doctor", *files],
            ["doctor", *files, "--reported", "12.3456"],
        ]
        loss, *others = in_turn([[SCE, *line] for line in lines], repeats)
        cells = (f"{_times(each, loss)}, {each.megabytes:,.0f} MB" for each in others)
        yield [name, str(loss), _times(masked, plain), *cells]


def layouts(folder: Path, repeats: int) -> Rows:
    yield ["Input", "`loss -q`", "`grad -o`", "`doctor`"]

    def row(name: str, *words: str | Path, before: Command = []) -> list[str]:  # noqa: B006
        lines = (["loss", "-q"], ["grad", "-o", folder / "out.npy"], ["doctor"])
        return [
            name,
            *map(str, in_turn([[*before, SCE, *line, *words] for line in lines], repeats)),
        ]

    for name, (shape, axis, fortran) in LAYOUTS.items():
        yield row(name, *inputs.pair(folder, shape, axis, fortran), "--axis", str(axis))
    logits, labels = inputs.pair(folder, shape := WORK["Language model"])
    yield row("Language model, bfloat16", inputs.bfloat16(folder, shape), labels)
    yield row("Language model, piped", "-", labels, before=["sh", "-c", 'cat "$0" | "$@"', logits])


def jobs(folder: Path, repeats: int) -> Rows:
    yield ["Job", "`sce`", "Beside", "Its time and memory", "Ratio"]

    def beside(name: str, ours: Command, title: str, theirs: Command) -> list[str]:
        own, other = in_turn([[SCE, *ours, "-q"], theirs], repeats)
        ratio = (
            f"{_times(other, own)} as fast"
            if SCE not in theirs
            else f"{_times(own, other)} the time"
        )
        return [name, str(own), title, str(other), ratio]

    table = inputs.table(folder, 10**6)
    yield beside("A CSV of 1,000,000×12", ["loss", table], "pandas", [*PEER, "pandas", table])
    files = inputs.pair(folder, WORK["Language model"])
    both = files[0], inputs.changed_copy(*files, masked=False)
    yield beside(
        "`compare`, language model", ["compare", *both], "PyTorch's `kl_div`", [*PEER, "KL", *both]
    )
    yield beside(
        "`--soft-cap --z-loss`, language model",
        ["loss", *files, "--soft-cap", "30", "--z-loss", "1e-4"],
        "PyTorch",
        [*PEER, "capped", *files],
    )
    responses = inputs.token_logprobs(folder, 10**6)
    yield beside(
        "Responses with 1,000,000 tokens",
        ["loss", responses, "--from", "token-logprobs"],
        "`json.loads`",
        [*PEER, "json", responses],
    )
    np.save(mask := folder / "mask.npy", np.arange(4096) % 512 < 400)
    shifted: Command = ["loss", *files, "--shift", "--mask", mask]
    yield beside(
        "`--shift --mask`, language model", shifted, "Neither", [SCE, "loss", *files, "-q"]
    )

    np.save(
        small := folder / "small.npy",
        np.random.default_rng(0).standard_normal((19, 256, 512), np.float32),
    )
    np.save(mask, np.random.default_rng(0).integers(19, size=(1024, 2048), dtype=np.uint8))
    (resizing,) = in_turn([[SCE, "loss", small, mask, "--resize", "-q"]], repeats)
    yield ["`--resize` of 19 classes to 1024×2048", str(resizing), "", "", ""]


def saving(folder: Path, repeats: int) -> Rows:
    yield ["Work", "`softmax -o`", "PyTorch", "Lead", "`grad -o`", "PyTorch", "Lead"]
    for name, shape in WORK.items():
        files, output, cells = inputs.pair(folder, shape), folder / "out.npy", [name]
        for command, given in (("softmax", files[:1]), ("grad", files)):
            both: list[Command] = [
                [SCE, command, *given, "-o", output],
                [*PEER, command, output, *given],
            ]
            own, other = in_turn(both, repeats)
            cells += [str(own), str(other), _times(other, own)]
        yield cells


def scaling(folder: Path, repeats: int) -> Rows:
    """Awkward inputs, each against an ordinary one."""
    yield ["Input", "Time", "Against", "Time", "Ratio"]

    def row(name: str, awkward: Command, title: str, ordinary: Command) -> list[str]:
        own, other = in_turn([[SCE, *awkward], [SCE, *ordinary]], repeats)
        return [name, str(own), title, str(other), _times(own, other)]

    (other := folder / "other").mkdir()
    by_tokens = [*inputs.pair(other, LAYOUTS["Language model, N×C×T"][0]), "--axis", "1"]
    by_rows = inputs.pair(folder, WORK["Language model"])
    for title, line in (("loss -q", []), ("grad -o", [folder / "out.npy"])):
        words: Command = [*title.split(), *line]
        yield row(f"N×C×T, `{title}`", [*words, *by_tokens], "Classes last", [*words, *by_rows])
    pairs = {
        ("HDF5, chunks of 50 MB", "1 MB"): [inputs.hdf5(folder, n) for n in (12_500, 250)],
        ("A CSV of 20,000 named columns", "2,000"): [
            inputs.wide_table(folder, n) for n in (20_000, 2000)
        ],
        ("A workbook with a blank in row 100,000", "Without"): [
            inputs.workbook(folder, with_blank=has) for has in (True, False)
        ],
    }
    for (name, title), (awkward, ordinary) in pairs.items():
        yield row(name, ["loss", awkward, "-q"], title, ["loss", ordinary, "-q"])
    *files, groups = inputs.grouped(folder, 10**7, 10**5)
    yield row(
        "10,000,000 rows `--by` 100,000 groups",
        ["loss", *files, "--by", groups],
        "`--per class`",
        ["loss", *files, "--per", "class"],
    )


def overheads(folder: Path, repeats: int) -> Rows:
    yield ["Work", "Time", "Against", "Time", "Ratio"]

    def row(name: str, ours: Command, title: str, theirs: Command, rounds: int = 1) -> list[str]:
        own, other = in_turn([[SCE, *ours], theirs], rounds * repeats)
        times = [f"{each.seconds:.3f} s" for each in (own, other)]
        return [name, times[0], title, times[1], f"{own.seconds / other.seconds:.2f}"]

    numpy: Command = [sys.executable, "-c", "import numpy"]
    yield row("`sce loss 1,2 0 -q`", ["loss", "1,2", "0", "-q"], "`import numpy`", numpy, 8)
    inputs.labels_of_a_model(*(files := inputs.pair(folder, WORK["Classifier"])))
    loss: Command = ["loss", *files, "-q"]
    yield row("`loss -q`, classifier", loss, "The floor", [*PEER, "floor", files[0]], 3)
    yield row("`calibrate`", ["calibrate", *files], "`loss -q`", [SCE, *loss])
    doctor: Command = ["doctor", *files, "--reported", "12.3456"]
    yield row("`doctor --reported`", doctor, "`loss -q`", [SCE, *loss])
    plain, same, new = (inputs.shards(folder, 2000, groups) for groups in ("", "same", "new"))
    loop: Command = [*PEER, "loop", plain]
    yield row("2,000 npz files of 32×10", ["loss", plain, "-q"], "A NumPy loop", loop, 2)
    by: Command = ["loss", "--by", "site", "--top", "5"]
    yield row("`--by`, new groups in each", [*by, new], "The same groups", [SCE, *by, same])
    wide, narrow = (inputs.whole_numbers(folder, columns) for columns in (20_000, 2000))
    yield row("20,000 columns of integers", ["loss", wide], "2,000", [SCE, "loss", narrow])


def without_logits(folder: Path, repeats: int) -> Rows:
    yield ["Work", "`sce`", "Against", "Its time"]
    hidden, labels = inputs.hidden_states(folder, 4096, 50_257, 768)
    weight = inputs.pair(folder, (50_257, 768))[0]
    lines: list[Command] = [
        [SCE, "loss", hidden, labels, "--head", weight, "-q"],
        [*PEER, "product", hidden, weight],
        [*PEER, "linear", hidden, weight, labels],
    ]
    own, product, torch = map(str, in_turn(lines, repeats))
    yield ["4,096 tokens, a head of 50,257×768", own, "NumPy's bare float64 product", product]
    yield ["", "", "PyTorch's chunked `linear_cross_entropy`, float32", torch]
    large = inputs.bfloat16(folder, (128_256, 4096), "lm_head.weight")
    files = inputs.hidden_states(folder, 1024, 128_256, 4096)
    own = str(run_once([SCE, "loss", *files, "--head", large, "-q"]))
    yield ["1,024 tokens, a bfloat16 head of 128,256×4,096", own, "", ""]
    for rows, classes in ((32, 10), (1024, 50_257)):
        output = run_once([sys.executable, HERE / "meter.py", str(rows), str(classes)]).output
        own, torch = (f"{1000 * float(seconds):.3g} ms" for seconds in output.split())
        yield [f"`Meter.update`, {rows:,}×{classes:,}", own, "`cross_entropy` in float64", torch]


def main() -> None:
    parts = {
        part.__name__: part
        for part in (peers, overheads, without_logits, commands, saving, jobs, layouts, scaling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="peers")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--without-avx512", action="store_true")
    options = parser.parse_args()
    os.environ.update(WITHOUT_AVX512 if options.without_avx512 else {})
    # As pip does for all but an editable install, which may otherwise compile on every run.
    compileall.compile_dir(HERE.parent / "sce_cli", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        for index, row in enumerate(parts[options.part](Path(folder), options.repeats)):
            print("|", " | ".join(row), "|", flush=True)
            if not index:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
