"""Lists the generated inputs that the release read right with no doubt, and the checkout does not.

    python tests/releases.py [COUNT]

It installs the release from the git history, and exits with 1 if one of them has another number.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from made_up import GENERATORS
from support import ROOT

RELEASE = "6c83bbb"
# Forks for each case: a new interpreter would take twenty times as long.
RUNNER = """
import json, os, pkgutil, sys
import numpy, sce_cli
for module in pkgutil.walk_packages(sce_cli.__path__, "sce_cli."):
    __import__(module.name)
from sce_cli.__main__ import main
for arguments in json.load(open("cases.json")):
    if not os.fork():
        sys.argv = ["sce", "loss", *arguments, "-f", "json"]
        try:
            main()
        finally:
            sys.stdout.flush()
            os._exit(0)
    os.wait()
    print("end", flush=True)
"""


def cases(count):
    for case in (generator(seed) for seed in range(count) for generator in GENERATORS):
        yield case.files, case.loss
        yield [*case.files, "--from", case.kind], case.loss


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


def reports(package):
    env = os.environ | {"PYTHONPATH": str(package)}
    done = subprocess.run([sys.executable, "-c", RUNNER], env=env, capture_output=True, text=True)
    return [json.loads(text or "{}") for text in done.stdout.split("end\n")[:-1]]


def is_right(report, loss):
    return np.isclose(float(report.get("loss", "nan")), loss, 1e-9)


def has_doubts(report):
    has_a_warning = any(notice["severity"] == "warning" for notice in report["notices"])
    return has_a_warning or any(decision["guessed"] for decision in report["reading"])


def main(count):
    arguments, losses = zip(*cases(count), strict=True)
    Path("cases.json").write_text(json.dumps(arguments))
    sure = stopped = changed = 0
    for words, loss, then, now in zip(
        arguments, losses, reports(installed(RELEASE)), reports(ROOT), strict=True
    ):
        if is_right(then, loss) and not has_doubts(then):
            sure += 1
            if not is_right(now, loss):
                top = Path(words[0]).read_text("utf-8").splitlines()[0]
                print("sce loss", *words, "  #", top)
                changed += bool(now)
                stopped += not now
    print(f"Of {len(losses):,} inputs, {RELEASE} read {sure:,} right with no doubt.")
    print(f"The checkout stops at {stopped} of those, and gives {changed} another number.")
    return int(changed > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500))
