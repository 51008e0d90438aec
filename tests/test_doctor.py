"""Each rule has an input that trips it, and a healthy neighbour that does not."""

import json
import math
import re
import shlex

import numpy as np
import pytest
from healthy import false_alarms
from pytest import approx
from support import (
    DIGITS,
    EXAMPLE,
    SAMPLES,
    answers_to,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    position_losses,
    sce,
    shell,
)

from sce_cli.diagnose.doctor.label_rules import surprise

RNG = np.random.default_rng(0)
X, Y = (np.load(path) for path in DIGITS)
UNTRAINED = np.load(SAMPLES / "digits_untrained.npy")
TOKENS = RNG.integers(50, size=(2, 20))
NEXT = 8 * np.eye(50)[np.roll(TOKENS, -1, 1)] + RNG.standard_normal((2, 20, 50))
MOSTLY_BACKGROUND = (RNG.random(2000) < 0.05).astype(int)
HALF = RNG.standard_normal((70_000, 2)).astype("f2")
QUANTIZED = (256 * np.exp(log_softmax(X))).round().clip(0, 255) - 128
NOISY = np.where(np.arange(450) % 9, Y, np.roll(Y, 1))


def changed(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


RULES = {
    "probabilities-as-logits": ((np.exp(log_softmax(X)), Y), (RNG.random((450, 10)), Y)),
    "log-probabilities": ((log_softmax(X), Y), (X - 100, Y)),
    "wrong-axis": (
        (np.exp(log_softmax(X, 0)), Y),
        (np.exp(log_softmax(X)), Y, "--from", "probabilities"),
    ),
    "wrong-axis, no axis": ((np.exp(X) / np.exp(X).sum(), Y), (X, Y)),
    "wrong-axis, logarithms": ((log_softmax(X, 0), Y), (X - 100, Y)),
    "not-probabilities": (
        (X, Y, "--from", "probabilities"),
        (np.exp(log_softmax(X)), Y, "--like", "sklearn"),
    ),
    "non-finite": (
        (changed(X, (3, 4), np.nan), Y),
        (changed(X, (3, 4), np.nan), Y, "--ignore-label", Y[3]),
    ),
    "non-finite, on the label": (
        (changed(X, (0, Y[0]), -np.inf), Y),
        (changed(X, (0, 9), -np.inf), Y),
    ),
    "non-finite, behind a clip": (
        ("1,-inf", "1", "--like", "caffe"),
        ("1,-200", "1", "--like", "caffe"),
    ),
    "not-probabilities, logarithms": (
        (X, Y, "--from", "log-probabilities"),
        (log_softmax(X), Y, "--from", "log-probabilities"),
    ),
    "constant-logits": ((np.tile(X[0], (450, 1)), Y), (UNTRAINED / 1000, Y)),
    "labels-one-based": ((X, Y + 1), (X[Y > 0], Y[Y > 0])),
    "labels-offset": ((X[Y < 9], Y[Y < 9] + 1), (UNTRAINED, Y)),
    "labels-offset, down": ((X[Y > 0], Y[Y > 0] - 1), (UNTRAINED[Y > 0], Y[Y > 0] - 1)),
    "void-label": ((X, changed(Y, 5, 255)), (X, changed(Y, 5, 255), "--ignore-label", 255)),
    "labels-damaged": ((X, Y / 255), (X, Y.astype("f4"))),
    "labels-damaged, greys": ((X, Y * 19), (X, Y)),
    "labels-unshifted": ((NEXT, TOKENS), (RNG.standard_normal(NEXT.shape), TOKENS)),
    "labels-shifted-twice": ((NEXT, np.roll(TOKENS, -1, 1), "--shift"), (NEXT, TOKENS, "--shift")),
    "all-ignored": (("1,2", "1", "--ignore-label", 1), ("1,2", "1", "--ignore-label", 0)),
    "confidently-wrong": (
        (X, RNG.permutation(Y)),
        ([3, 0] + 0.1 * RNG.standard_normal((2000, 2)), MOSTLY_BACKGROUND),
    ),
    "confidently-wrong, at the start": (
        (SAMPLES / "digits_untrained_unscaled.npy", Y),
        (X[:4], Y[4:8]),
    ),
    "classes-permuted": ((X[:, [1, 0, *range(2, 10)]], Y), (3 * UNTRAINED[:60], Y[:60])),
    "classes-permuted, one-hot": ((np.roll(X, 1, 1), np.eye(10)[Y]), (X, np.eye(10)[Y])),
    "classes-permuted, all": (
        (X[:, RNG.permutation(10)], Y),
        (X, np.where(Y == 3, 8, Y), "--temperature", 3),
    ),
    "classes-permuted, binary": (
        (-X[:, 0], Y == 0, "--binary"),
        (X[:, 0] - X[:, 1:].max(1), Y == 0, "--binary"),
    ),
    "rectified-logits": ((np.maximum(X, 0), Y), (np.maximum(X, 0).round(), Y)),
    "quantized": ((QUANTIZED.astype("i1"), Y), (X.round().astype("i1"), Y)),
    "quantized, unsigned": (
        ((QUANTIZED + 128).astype("u1"), Y),
        ((X + 20).round().astype("u1"), Y),
    ),
    "bounded-logits": ((1 / (1 + np.exp(-X)), Y), (X / 100, Y)),
    "overconfident": ((3 * X, NOISY), (X, Y)),
    "uneven-samples": (
        (NEXT, changed(TOKENS, (0, 3), -100), "--like", "torch", "--shift"),
        EXAMPLE,
    ),
    "float16-overflow": ((HALF, np.zeros(70_000)), (HALF[:1000], np.zeros(1000))),
}
NOTES = {
    "bounded-logits",
    "overconfident",
    "log-probabilities",
    "uneven-samples",
    "float16-overflow",
}


@pytest.mark.parametrize("name", RULES)
def test_the_rule_trips(name):
    code = name.split(",")[0]
    findings = json_of("doctor", *RULES[name][0], code=int(code not in NOTES))["findings"]
    assert [finding["code"] for finding in findings] == [code]
    assert findings[0]["message"] and findings[0]["fix"]


@pytest.mark.parametrize("name", RULES)
def test_the_healthy_neighbour_does_not(name):
    assert json_of("doctor", *RULES[name][1])["findings"] == []


@pytest.mark.parametrize(
    "name",
    [
        *("probabilities-as-logits", "void-label", "labels-unshifted", "labels-shifted-twice"),
        *("not-probabilities", "labels-one-based", "labels-offset", "labels-offset, down"),
    ],
)
def test_the_repair_runs_and_gives_the_promised_loss(name):
    fix = json_of("doctor", *RULES[name][0], "--base", 2, code=1)["findings"][0]["fix"]
    command, promised = re.search(r"`sce (.*)` gives (.*)\.$", fix).groups()
    assert float(sce(*shlex.split(command), "-q").stdout) == approx(float(promised), rel=1e-6)


def test_a_repair_includes_that_of_the_labels():
    fix = json_of("doctor", NEXT, changed(TOKENS, (0, 3), 255), code=1)["findings"][1]["fix"]
    assert "--ignore-label 255 --shift`" in fix


def test_non_finite_values_are_counted_and_placed(small_blocks):
    small_blocks(100)
    text = json_of("doctor", changed(X, ([30, 400], 4), np.inf), code=1)["findings"][0]["message"]
    assert "inf at index [30, 4]" in text and "2 of 450" in text


def test_a_black_and_white_mask_gets_both_readings():
    text = json_of("doctor", X[:4, :2], "0,255,0,255", code=1)["findings"][0]["fix"]
    assert "--ignore-label 255" in text and "foreground" in text


def test_zero_logits_are_only_a_note():
    assert json_of("doctor", 0 * X, Y)["findings"][0]["severity"] == "note"


def test_the_all_clear_says_what_was_checked():
    text = sce("doctor", *DIGITS).stdout
    assert text.startswith("No problems found.") and "\n\nChecked for" in text


def test_under_1_percent_of_healthy_batches_get_a_problem():
    assert false_alarms(1000).total() < 10


@pytest.mark.parametrize(("hits", "count", "rate"), [(30, 100, 0.1), (9, 10, 0.5), (10, 10, 0.3)])
def test_the_binomial_tail_is_a_close_upper_bound(hits, count, rate):
    terms = (
        math.comb(count, k) * rate**k * (1 - rate) ** (count - k) for k in range(hits, count + 1)
    )
    assert 0.999 <= surprise(hits, count, rate) / sum(terms) < 1.05


def test_a_broken_position_does_not_hide_the_other_findings():
    findings = json_of("doctor", changed(np.exp(log_softmax(X)), (3, 4), np.nan), Y, code=1)
    assert [one["code"] for one in findings["findings"]] == [
        "non-finite",
        "probabilities-as-logits",
    ]


def follow(text):
    """Runs the command in a fix. Gives its result, and what the fix promised."""
    command, promised = re.search(r"`sce (.*)`(?: gives (\S*)\.)?", text).groups()
    return float(sce(*shlex.split(command), "-q").stdout), promised and float(promised)


def test_scored_padding_in_a_data_set_is_mended_with_the_mask(tmp_path):
    (tmp_path / "my shards").mkdir()
    mask = np.arange(20) < [[20], [11]]
    for row in range(2):
        arrays = {"logits": NEXT, "labels": TOKENS, "attention_mask": mask}
        np.savez(f"my shards/{row}.npz", **{name: a[row : row + 1] for name, a in arrays.items()})
    expected = position_losses(NEXT[:, :-1], TOKENS[:, 1:])[mask[:, 1:]].mean()
    (finding,) = json_of("doctor", "my shards", "--shift", code=1)["findings"]
    assert finding["code"] == "padding-scored" and follow(finding["fix"]) == approx(
        (expected, expected)
    )
    both = json_of("doctor", "my shards", "--reported", expected, code=1)
    assert [match["code"] for match in both["matches"]] == ["as-repaired"]


def test_overconfidence_points_to_calibrate():
    fix = json_of("doctor", 3 * X, NOISY, "--label-smoothing", 0.1)["findings"][0]["fix"]
    assert follow(fix)[0] == json_of("calibrate", 3 * X, NOISY)["temperature"]


def test_a_binary_model_is_examined_as_one_and_other_sizes_get_the_command():
    assert json_of("doctor", X[:, 0], Y == 0, code=None)["loss"] == loss_of(X[:, 0], Y == 0)
    arrays = X[:4].reshape(10, 2, 2), Y[:30].reshape(5, 6)
    assert "Loss as given" in sce(*answers_to("doctor", *arrays)[0], code=None).stdout


def test_the_order_that_it_gives_mends_the_logits():
    logits = X[:, [3, 1, 2, 7, 4, 5, 6, 0, 8, 9]]
    fix = json_of("doctor", logits, Y, code=1)["findings"][0]["fix"]
    assert np.array_equal(logits[:, json.loads(re.search(r"\[.*\]", fix)[0])], X)


def test_the_floor_of_a_double_softmax_follows_the_temperature():
    message = json_of("doctor", "0.1,0.9", "1", "--temperature", 0.5, code=1)["findings"][0][
        "message"
    ]
    assert f"below {np.log1p(np.exp(-2)):.4g}" in message


def test_the_loss_in_the_right_order_is_the_repaired_one():
    reported = f"{mean_loss(X, Y):.4f}"
    report = json_of("doctor", *RULES["classes-permuted"][0], "--reported", reported, code=1)
    assert [match["code"] for match in report["matches"]] == ["as-repaired"]


def test_two_classes_are_never_offset():
    is_zero, logits = (Y == 0).astype(int), np.stack([X[:, 0], X[:, 1:].max(1)], 1)
    findings = json_of("doctor", 30 * logits, is_zero, code=1)["findings"]
    assert [finding["code"] for finding in findings] == ["classes-permuted"]


def test_two_faults_get_one_command_and_together_explain_a_number():
    keep = np.arange(TOKENS.shape[1]) < [[TOKENS.shape[1] - row] for row in range(len(TOKENS))]
    np.savez("batch.npz", logits=NEXT, labels=TOKENS, attention_mask=keep)
    command, result = sce("doctor", "batch.npz", code=1).stdout.splitlines()[-2:]
    expected = position_losses(NEXT[:, :-1], TOKENS[:, 1:])[keep[:, 1:]].mean()
    assert float(shell(f"{command} -q").stdout) == approx(expected)
    assert float(result.split()[-1]) == approx(expected, abs=1e-7)
    report = json_of("doctor", *command.split()[2:], "--reported", mean_loss(NEXT, TOKENS), code=1)
    assert [match["code"] for match in report["matches"]] == ["unshifted", "padding-scored"]


def test_labels_from_minus_one_lose_no_class():
    fix = json_of("doctor", X, Y - 1, code=1)["findings"][-1]["fix"]
    assert "--first-label -1" in fix and f"gives {mean_loss(X, Y):.7g}" in fix


def test_binary_logits_that_start_at_zero_are_no_probabilities():
    findings = json_of("doctor", np.zeros(len(Y)), Y == 0, "--binary")["findings"]
    assert [finding["code"] for finding in findings] == ["constant-logits"]
