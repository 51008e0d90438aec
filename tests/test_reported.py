"""Each explanation, against the mistake made for real in NumPy."""

import numpy as np
import pytest
from support import (
    EXAMPLE,
    assert_refused,
    json_of,
    log_softmax,
    position_losses,
    random_batch,
    sce,
)

Z, Y = random_batch(np.random.default_rng(1), (3, 4, 7), 1)
Z *= 4
KEPT = Y != 0
LOSSES = position_losses(Z, Y, 1) * KEPT
LOSS = LOSSES.sum() / KEPT.sum()


def mean_at_labels(values):
    return -np.take_along_axis(values, Y[:, None], 1)[:, 0][KEPT].mean()


MISTAKES = [
    ("as-given", LOSS),
    ("normalization-full", LOSSES.mean()),
    ("normalization-batch-size", LOSSES.sum() / 3),
    ("sum", LOSSES.sum()),
    ("mean-of-means", (LOSSES.sum(1) / KEPT.sum(1)).mean()),
    ("softmax-twice", mean_at_labels(log_softmax(np.exp(log_softmax(Z, 1)), 1))),
    ("nll-of-probabilities", mean_at_labels(np.exp(log_softmax(Z, 1)))),
    ("nll-of-logits", mean_at_labels(Z)),
    ("wrong-axis", mean_at_labels(log_softmax(Z, 0))),
    ("wrong-axis", mean_at_labels(log_softmax(Z, 2))),
    (
        "reshape-without-transpose",
        position_losses(Z.reshape(-1, 4), Y.ravel())[KEPT.ravel()].mean(),
    ),
    ("shifted", position_losses(Z[..., :-1], Y[:, 1:], 1)[KEPT[:, 1:]].mean()),
    ("base-2", LOSS / np.log(2)),
    ("base-10", LOSS / np.log(10)),
    ("perplexity", np.exp(LOSS)),
    ("label-smoothing", 0.9 * LOSS - 0.1 * log_softmax(Z, 1).mean(1)[KEPT].mean()),
    ("clipped", np.minimum(LOSSES, -np.log(1e-7))[KEPT].mean()),
    ("uniform", np.log(4)),
]


def codes(*args, code=None):
    return [match["code"] for match in json_of("doctor", *args, code=code)["matches"]]


@pytest.mark.parametrize(("code", "number"), MISTAKES)
@pytest.mark.parametrize("order", "CF")
def test_the_mistake_is_named(code, number, order, small_blocks):
    small_blocks(12)
    logits = np.array(Z, order=order)
    assert codes(logits, Y, "--ignore-label", 0, "--reported", f"{number:.5f}") == [code]


def test_the_explanations_of_other_options():
    assert codes(Z, Y, "--ignore-label", 0, "--shift", "--reported", LOSS) == ["unshifted"]
    options = ("--ignore-label", 0, "--reduction", "sum", "--reported", LOSS)
    assert codes(Z, Y, *options) == ["normalization-valid"]


def test_another_class_axis():
    logits, labels = random_batch(np.random.default_rng(0), (4, 5, 5), 2)
    assert "wrong-axis" in codes(
        logits, labels, "--reported", position_losses(logits, labels).mean()
    )


def test_only_as_given_exits_with_0():
    assert codes(*EXAMPLE, "--reported", "0.49271506", code=0) == ["as-given"]  # Caffe's float32
    assert codes(*EXAMPLE, "--reported", "1.97086", code=1) == ["normalization-batch-size"]


def test_the_tolerance_follows_the_digits():
    assert codes(*EXAMPLE, "--reported", "0.49") == ["as-given"]
    assert codes(*EXAMPLE, "--reported", "0.4900") == []
    assert "few digits" in sce("doctor", *EXAMPLE, "--reported", "0.5", code=None).stdout


def test_no_match_gives_the_difference():
    text = sce("doctor", *EXAMPLE, "--reported", "7.123456", code=1).stdout
    assert "6.6307410 above" in text and "decay" in text


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        ("87.3365", ["clipped"]),
        ("16.118", ["clipped"]),
        ("10.8249", ["uniform"]),
        ("5.4321", []),
        ("nan", []),
    ],
)
def test_famous_constants(number, expected):
    assert codes("--reported", number, code=1) == expected


def test_refusals():
    assert_refused("one number", "doctor", "--reported", "high")
    assert_refused("--reported", "doctor")
