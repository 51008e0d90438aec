"""Running `sce`, and a plain reference to check it against."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from sce_cli.commands import cli

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
EXAMPLE = (SAMPLES / "logits.npy", SAMPLES / "labels.npy")
EXAMPLE_LOSS = 0.49271501942696405  # mpmath
DIGITS = (SAMPLES / "digits_trained.npy", SAMPLES / "digits_labels.npy")

COMMAND = [sys.executable, "-m", "sce_cli"]
# Unbuffered output would hide faults that users meet in pipes.
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
ENV |= {"COLUMNS": "80", "PATH": f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"}


def saved(name, content):
    if isinstance(content, str | bytes):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        np.save(name, content)
    return name


def sce(*args, code=0):
    """Run in this process. An array among the arguments is saved and passed as a file."""
    words = [
        saved(f"arg{index}.npy", arg) if isinstance(arg, np.ndarray) else str(arg)
        for index, arg in enumerate(args)
    ]
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert "bug in sce" not in result.stderr, result.stderr
    assert code is None or result.exit_code == code, result.stderr
    return result


def loss_of(*args):
    return float(sce("loss", *args, "-q").stdout)


def json_of(*args, code=0):
    def refuse(word):
        raise AssertionError(f"bare {word} in JSON")

    return json.loads(sce(*args, "-f", "json", code=code).stdout, parse_constant=refuse)


def npy_of(*args):
    return np.load(io.BytesIO(sce(*args, "-f", "npy").stdout_bytes))


def assert_refused(pattern, *args):
    result = sce(*args, code=2)
    assert re.search(pattern, result.stderr, re.DOTALL), result.stderr
    assert not result.stdout


def shell(line, **options):
    """Run a real command line."""
    options = {"env": ENV, "capture_output": True, "text": True, "timeout": 120} | options
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], **options)


def log_softmax(logits, axis=-1):
    logits = np.asarray(logits, np.float64)
    return logits - np.logaddexp.reduce(logits, axis=axis, keepdims=True)


def position_losses(logits, labels, axis=-1):
    picked = np.take_along_axis(log_softmax(logits, axis), np.expand_dims(labels, axis), axis)
    return -picked.squeeze(axis)


def mean_loss(logits, labels, axis=-1):
    return position_losses(logits, np.asarray(labels), axis).mean()


def random_batch(rng, shape, axis):
    labels = rng.integers(shape[axis], size=np.delete(shape, axis))
    return 3 * rng.standard_normal(shape), labels


def random_shape(rng):
    shape = tuple(rng.integers(2, 6, size=rng.integers(2, 5)).tolist())
    return shape, int(rng.integers(len(shape)))


def one_hot(labels, classes, axis):
    return np.moveaxis(np.eye(classes)[labels], -1, axis)


def codes_of(*args):
    return [notice["code"] for notice in json_of(*args)["notices"]]


def past_the_stop(code, *args):
    """Expects a stop, and gives the JSON of its last answer, which has the code as a note."""
    *_, words = answers_to(*args)
    assert f"--allow {code}" in shlex.join(words)
    report = json_of(*words, "--strict")
    assert code in [notice["code"] for notice in report["notices"]]
    return report


def answers_to(*args):
    """Expects a question. Gives the arguments of each command that it offers."""
    result = sce(*args, code=2)
    commands = re.findall(r"^ +sce (.*)$", result.stderr, re.MULTILINE)
    assert 1 <= len(commands) <= 6 and not result.stdout, result.stderr
    return [shlex.split(command) for command in commands]


def offered_losses(*args):
    """Expects `sce loss` to ask, and runs each of the commands as it is printed."""
    return [float(sce(*words).stdout) for words in answers_to("loss", *args, "-q")]
