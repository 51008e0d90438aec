"""Lists the generated inputs that a released commit read right, and that the checkout does not.

    python tests/releases.py [COUNT]

It installs each release from the git history, and exits with 1 unless the list is empty.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from made_up import saved_pair
from support import ROOT, log_softmax, mean_loss
from test_generated_tables import generated

RELEASES = ("2003ff6", "77d5cc2")
HEADERS = [
    "p1,p2,p3,other", "background,p1,p2", "logit_0,logit_1,logit_bg", "P,N", "c1,c2,other",
    "p,q,r", "V1,V2,V3", "score_a,score_b,tie", "0,1,2,unknown", "neg,neu,pos", "x,y,z",
]  # fmt: skip
# Forks for each case: a new interpreter would take twenty times as long.
RUNNER = """
import json, os, pkgutil, sys
import numpy, sce_cli
for module in pkgutil.walk_packages(sce_cli.__path__, "sce_cli."):
    __import__(module.name)
from sce_cli.__main__ import main
for arguments in json.load(open("cases.json")):
    if not os.fork():
        sys.argv = ["sce", "loss", *arguments, "-q"]
        try:
            main()
        finally:
            sys.stdout.flush()
            os._exit(0)
    os.wait()
    print("end", flush=True)
"""


def with_awkward_header(seed):
    """Writes one table with such a header, and now and then a row commented out."""
    rng, numbers, path = random.Random(seed), np.random.default_rng(seed), f"header{seed}.csv"
    header, rows = rng.choice(HEADERS).split(","), rng.choice([3, 8, 40])
    labels = numbers.integers(len(header), size=rows)
    logits = numbers.standard_normal((rows, len(header))) + 3 * np.eye(len(header))[labels]
    kind = rng.choice(["logits", "probabilities"])
    frame = pd.DataFrame(logits if kind == "logits" else np.exp(log_softmax(logits)), None, header)
    frame["label"] = np.array(header)[labels] if rng.random() < 0.3 else labels
    if rng.random() < 0.5:
        frame.insert(0, rng.choice(["id", "file"]), [f"x{row}" for row in range(rows)])
    text = frame.to_csv(index=False)
    Path(path).write_text(text + f"# {text.splitlines()[1]}\n" * (rng.random() < 0.3))
    return [path, "--from", kind], mean_loss(logits, labels)


def cases(count):
    for seed in range(count):
        made, arguments = saved_pair(seed)
        yield arguments, made.loss
        options, loss = generated(seed, f"table{seed}.csv")
        yield [f"table{seed}.csv", *options], loss
        yield with_awkward_header(seed)


def installed(commit):
    source = Path(f"source-{commit}")
    source.mkdir()
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", commit], capture_output=True, check=True
    )
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--target", commit]
    subprocess.run([*pip, source.resolve()], check=True)
    return Path(commit).resolve()


def read_right(package, losses):
    env = os.environ | {"PYTHONPATH": str(package)}
    done = subprocess.run([sys.executable, "-c", RUNNER], env=env, capture_output=True, text=True)
    printed = done.stdout.split("end\n")[:-1]
    return np.array(
        [np.isclose(float(t or "nan"), x, 1e-9) for t, x in zip(printed, losses, strict=True)]
    )


def main(count):
    arguments, losses = zip(*cases(count), strict=True)
    Path("cases.json").write_text(json.dumps(arguments))
    today, lost = read_right(ROOT, losses), 0
    print(f"The checkout reads {today.sum():,} of {len(losses):,} right.")
    for commit in RELEASES:
        then = read_right(installed(commit), losses)
        print(f"{commit} reads {then.sum():,} right, of which {(then & ~today).sum()} are lost.")
        for case in np.flatnonzero(then & ~today):
            top = Path(arguments[case][0]).read_text("utf-8").splitlines()[0]
            print("  sce loss", *arguments[case], "  #", top)
            lost += 1
    return int(bool(lost))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500))
