"""sce check: sound functions pass, and each faulty one fails the probe for its fault."""

import json
import re
import signal
import subprocess
from functools import partial

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from pytest import approx
from support import COMMAND, ENV, SAMPLES, assert_refused, json_of, mean_loss, saved, shell

import sce_cli


def logs(z):
    z = z - z.max(1, keepdims=True)
    return z - np.log(np.exp(z).sum(1, keepdims=True))


def at(values, y):
    return values[np.arange(len(y)), y]


def each(z, y):
    return -at(logs(z), y)


def sound(z, y):
    return each(z, y).mean()


def hot(z, y):
    return (np.arange(z.shape[1]) == y[:, None]).astype(z.dtype)


def slope(z, y):
    return (np.exp(logs(z)) - hot(z, y)) / len(y)


def softmax(z, axis=1):
    return np.exp(z) / np.exp(z).sum(axis, keepdims=True)


def in_blocks(z, y):
    """A running maximum, which a first block of only -inf turns to NaN."""
    top, total = np.full(len(z), -np.inf, z.dtype), 0
    for block in np.array_split(z, -(-z.shape[1] // 4096), 1):
        new = np.maximum(top, block.max(1))
        top, total = new, total * np.exp(top - new) + np.exp(block - new[:, None]).sum(1)
    return np.log(total) + (top - at(z, y))


def chunks(z, y):
    return np.split(each(z, y), range(128, len(y), 128))


def overwriting(z, y):
    loss = sound(z, y)
    z[:], y[:] = slope(z, y), 0
    return loss, z


FAULTS = {
    "a sum": ("ordinary", "sum", lambda z, y: each(z, y).sum()),
    "no minus": ("ordinary", "negated", lambda z, y: -sound(z, y)),
    "bits": ("ordinary", "base-2", lambda z, y: sound(z, y) / np.log(2)),
    "two softmaxes": ("ordinary", "softmax-twice", lambda z, y: sound(softmax(z), y)),
    "the batch's axis": (
        "ordinary",
        "wrong-axis",
        lambda z, y: -np.log(at(softmax(z, 0), y)).mean(),
    ),
    "every element": ("ordinary", "per-element", lambda z, y: -(hot(z, y) * logs(z)).mean()),
    "no logarithm": ("ordinary", "nll-of-probabilities", lambda z, y: -at(softmax(z), y).mean()),
    "half precision": ("ordinary", None, lambda z, y: sound(z.astype("f2"), y)),
    "a squeeze": ("shapes", None, lambda z, y: sound(z.squeeze(), y)),
    "a guessed axis": ("shapes", None, lambda z, y: sound(z.T if z.shape[1] == len(y) else z, y)),
    "labels in 8 bits": ("shapes", None, lambda z, y: sound(z, y.astype("u1"))),
    "two classes as binary": (
        "shapes",
        None,
        lambda z, y: sound(z * [0, 1] if z.shape[1] == 2 else z, y),
    ),
    "the textbook": (
        "large-logits",
        "exp-overflow",
        lambda z, y: -np.log(at(softmax(z), y)).mean(),
    ),
    "one maximum for all": (
        "large-logits",
        None,
        lambda z, y: np.log(np.exp(z - z.max()).sum(1)) - at(z - z.max(), y),
    ),
    "clamped logits": ("large-logits", None, lambda z, y: sound(np.minimum(z, 50), y)),
    "an epsilon": (
        "very-wrong",
        "clipped",
        lambda z, y: -np.log(np.exp(-each(z, y)) + 1e-12).mean(),
    ),
    "a logarithm of 0": ("very-wrong", None, lambda z, y: -np.log(np.exp(-each(z, y))).mean()),
    "the odds": ("confident", None, lambda z, y: each(z, y) + 0 * np.log1p(-np.exp(-each(z, y)))),
    "a ceiling": ("confident", None, lambda z, y: np.maximum(each(z, y), 1e-3).mean()),
    "times one-hot": (
        "masked-classes",
        "zero-times-infinity",
        lambda z, y: -(hot(z, y) * logs(z)).sum(1).mean(),
    ),
    "a masked block": ("masked-classes", None, in_blocks),
    "counted": (
        "ignored-labels",
        "normalization-full",
        lambda z, y: each(z[y >= 0], y[y >= 0]).sum() / len(y),
    ),
    "as class 0": ("ignored-labels", None, lambda z, y: sound(z, y.clip(0))),
    "labels in 16 bits": ("shapes", None, lambda z, y: sound(z, y % 65_536)),
    "labels in 17 bits": ("shapes", None, lambda z, y: sound(z, y % 131_072)),
    "the last chunk": ("long-batch", None, lambda z, y: chunks(z, y)[-1].sum() / len(y)),
    "no tail": ("long-batch", None, lambda z, y: each(z, y)[: len(y) // 128 * 128 or None].mean()),
    "means of chunks": (
        "long-batch",
        "mean-of-means",
        lambda z, y: np.mean([part.mean() for part in chunks(z, y)]),
    ),
    "a stride": (
        "strided",
        None,
        lambda z, y: sound(as_strided(z, strides=(z.shape[1] * z.itemsize, z.itemsize)), y),
    ),
    "2% steep": ("gradient", "scaled", lambda z, y: (sound(z, y), slope(z, y) * 1.02)),
    "undivided": ("gradient", "scaled", lambda z, y: (sound(z, y), slope(z, y) * len(y))),
    "uphill": ("gradient", "negated", lambda z, y: (sound(z, y), -slope(z, y))),
    "no target": ("gradient", "no-target", lambda z, y: (sound(z, y), np.exp(logs(z)) / len(y))),
    "a naive backward": (
        "gradient",
        None,
        lambda z, y: (sound(z, y), (softmax(z) - hot(z, y)) / len(y)),
    ),
}


@pytest.mark.parametrize(("probe", "cause", "function"), FAULTS.values(), ids=FAULTS)
def test_each_fault_fails_its_probe_first_on_every_seed(probe, cause, function):
    ignored = -100 if probe == "ignored-labels" else None
    reports = [sce_cli.check(function, ignore_label=ignored, seed=seed) for seed in range(10)]
    assert [found.findings[0].code for found in reports] == [probe] * 10
    found = reports[0]
    assert cause is None or cause in [match.code for match in found.findings[0].matches]
    assert probe in repr(found) and (probe != "ordinary" or len(found.findings) == 1)
    assert probe != "ignored-labels" or "long-batch" in found.passed


@pytest.mark.parametrize(
    ("fault", "pattern"),
    [
        ("one maximum for all", "one maximum.*underflow"),
        ("the textbook", "exp overflows"),
        ("a masked block", "whole block"),
        ("the last chunk", "right up to 128 rows, and wrong from 129"),
        ("no tail", "right up to 128 rows, and wrong from 129"),
    ],
)
def test_the_cause_is_the_true_one(fault, pattern):
    message = sce_cli.check(FAULTS[fault][2]).findings[0].message
    assert re.search(pattern, message) and ("overflow" in message) == ("overflow" in pattern)


def test_the_errors_are_given_by_probe():
    errors = sce_cli.check(lambda z, y: sound(z, y) * (1 + 1e-3), dtype="float64").errors
    assert errors == {"ordinary": approx(1e-3)}


def fused(hidden, weight, y, bias=0):
    z = hidden @ weight.T + bias
    slopes = slope(z, y)
    return (sound(z, y), slopes @ weight, slopes.T @ hidden, slopes.sum(0))[: 3 + np.ndim(bias)]


@pytest.mark.parametrize("options", [{"linear": True}, {"linear_bias": True}])
def test_a_fused_numpy_loss_passes_and_masks_only_through_its_bias(options):
    found = sce_cli.check(fused, **options)
    assert found.verdict == "pass" and "gradient" in found.passed, found
    assert ("masked-classes" in found.passed) == ("linear_bias" in options)


@pytest.mark.parametrize(("place", "name"), [(1, "hidden"), (2, "weight"), (3, "bias")])
def test_a_finding_names_the_gradient_that_is_wrong(place, name):
    def faulty(*arrays):
        return tuple(x * 1.02 if at == place else x for at, x in enumerate(fused(*arrays)))

    (failure,) = sce_cli.check(faulty, arrays="numpy", linear_bias=True).findings
    assert (failure.code, failure.by) == ("gradient", name) and name in failure.message
    arrays = map(np.array, (failure.hidden, failure.weight, failure.labels, failure.bias))
    assert np.array(failure.expected) == approx(fused(*arrays)[place], abs=1e-12)


def test_three_arguments_get_the_advice_of_linear():
    saved("m.py", "def f(h, w, y):\n    return 0.0")
    assert_refused("add --linear", "check", "m.py:f")
    assert json_of("check", "m.py:f", "--linear", code=1)["findings"][0]["code"] == "ordinary"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("function", [sound, each, overwriting])
def test_sound_functions_pass(function, dtype):
    found = sce_cli.check(function, dtype=dtype)
    assert found.verdict == "pass", found
    assert ("gradient" in found.passed) == (function is overwriting)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda p, y: -np.log(at(p, y)), {"from_": "probabilities"}),
        (lambda z, t: -np.where(t > 0, logs(z), 0).sum(1).mean(), {"one_hot": True}),
        (lambda z, y: sound(z.reshape(-1, 7) / 2, y), {"classes": 7, "temperature": 2}),
        (lambda z, y: 0.9 * each(z, y) - 0.1 * logs(z).mean(1), {"label_smoothing": 0.1}),
        (
            lambda z, y: sound(z[:-1][y[1:] >= 0], y[1:][y[1:] >= 0]),
            {"like": "torch", "shift": True},
        ),
    ],
)
def test_the_options_say_what_is_meant(function, options):
    assert (found := sce_cli.check(function, **options)).verdict == "pass", found


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize("seed", range(2))
def test_pytorch_passes(dtype, seed):
    torch = pytest.importorskip("torch")
    weights = torch.tensor([0.5, 1, 2, 4, 8], dtype=getattr(torch, dtype))
    for module, options in (
        (torch.nn.CrossEntropyLoss(), {}),
        (
            torch.nn.CrossEntropyLoss(weights, label_smoothing=0.1),
            {"class_weights": weights, "label_smoothing": 0.1},
        ),
        (partial(torch.nn.functional.cross_entropy, reduction="none"), {}),
    ):
        found = sce_cli.check(module, like="torch", dtype=dtype, seed=seed, **options)
        assert found.verdict == "pass" and "gradient" in found.passed, found


def test_a_language_models_loss_is_told_the_option_for_sequences():
    def next_token(z, y):
        return sound(z[:, :-1].reshape(-1, z.shape[-1]), y[:, 1:].ravel())

    assert "sequences=True" in sce_cli.check(next_token, shift=True).findings[0].fix
    assert sce_cli.check(next_token, sequences=True, shift=True).verdict == "pass"


def test_the_probe_of_ignored_labels_names_the_option_that_runs_it():
    assert "--ignore-label" in sce_cli.check(sound).skipped["ignored-labels"]
    found = sce_cli.check(lambda z, y: sound(z[y >= 0], y[y >= 0]), ignore_label=-100)
    assert "ignored-labels" in found.passed


def test_a_failure_is_shrunk_and_its_numbers_are_true():
    failure = json_of("check", f"{SAMPLES}/textbook.py:naive", code=1)["findings"][0]
    assert np.size(failure["logits"]) <= 3 and failure["got"] == "nan"
    assert failure["expected"] == approx(mean_loss(failure["logits"], failure["labels"]))


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("import no_such_thing", r"ModuleNotFoundError.*line 1: import no_such_thing"),
        ("import no_such_thing", "Install sce in the Python environment"),
        ("def f(z, y:\n", "SyntaxError.*line 1"),
        ("def ff(z, y): pass", "no 'f'. It has ff"),
        ("\ndef f(z): pass", r"\(logits, labels\).*m.py, line 2"),
        ("f = 3", "not a function"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_what_cannot_be_loaded(code, pattern):
    assert_refused(pattern, "check", f"{saved('m.py', code)}:f")


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        ("return z", r"shape \(.*line 1"),
        ("pass", "NoneType"),
        ("return 1 // 0", "ZeroDiv.*line 2: return 1 // 0"),
    ],
)
def test_what_is_no_loss(body, pattern):
    (failure,) = json_of("check", saved("m.py", f"def f(z, y):\n    {body}") + ":f", code=1)[
        "findings"
    ]
    assert re.search(pattern, failure["message"])


def test_printing_does_not_spoil_the_json():
    saved(
        "m.py", "import os\nprint('a')\ndef f(z, y):\n    print('b'); os.write(1, b'c'); return 0.0"
    )
    assert json.loads(shell("sce check m:f -f json").stdout)["verdict"] == "fail"


def test_ctrl_c_ends_it_quietly():
    saved("m.py", "import time\ndef f(z, y):\n    print('in', flush=True); time.sleep(60)")
    with subprocess.Popen(
        [*COMMAND, "check", "m.py:f"],
        env=ENV,
        stderr=subprocess.PIPE,
        # A shell starts a background job, such as this test run, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        assert child.stderr.readline() == b"in\n"
        child.send_signal(signal.SIGINT)
        assert (child.stderr.read(), child.wait()) == (b"", 130)


def test_a_loss_that_is_cut_off_from_its_logits_fails():
    torch = pytest.importorskip("torch")

    def cut_off(z, y):
        return torch.nn.functional.cross_entropy(z.detach(), y).requires_grad_()

    report = sce_cli.check(cut_off, arrays="torch")
    assert [failure.code for failure in report.findings] == ["gradient"]


def test_a_missing_z_loss_is_named_alone():
    (failure,) = sce_cli.check(sound, arrays="numpy", z_loss=1e-2).findings
    assert [match.code for match in failure.matches] == ["z-loss"]
