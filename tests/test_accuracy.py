"""Digits, against mpmath."""

import mpmath
import numpy as np
import pytest

import sce_cli

mpmath.mp.dps = 400  # enough to hold 1 + 1e-300


def exact_log_probabilities(logits, temperature=1):
    logits = [mpmath.mpf(float(z)) / temperature for z in logits]
    top = max(logits)
    return [z - top - mpmath.log(mpmath.fsum(mpmath.exp(x - top) for x in logits)) for z in logits]


@pytest.mark.parametrize("offset", [0, -300, 700, -740, 1e4, 2.0**40])
@pytest.mark.parametrize("spread", [0.01, 3, 30, 120])
def test_loss_probabilities_and_gradient_keep_their_digits(offset, spread):
    rng = np.random.default_rng(0)
    for classes in (2, 5):
        logits = (spread * rng.standard_normal(classes)).astype("f4").astype("f8") + offset
        logs = exact_log_probabilities(logits)
        chances = [mpmath.exp(value) for value in logs]
        close = {"rtol": 1e-14, "atol": 1e-305}
        np.testing.assert_allclose(sce_cli.softmax(logits, log=True), np.float64(logs), **close)
        np.testing.assert_allclose(sce_cli.softmax(logits), np.float64(chances), **close)
        for label in range(classes):
            slopes = [p - (index == label) for index, p in enumerate(chances)]
            np.testing.assert_allclose(sce_cli.loss(logits, label), -float(logs[label]), 1e-15)
            np.testing.assert_allclose(sce_cli.gradient(logits, label), np.float64(slopes), **close)


def test_a_large_offset_survives_a_temperature():
    logits = [1e12 + 1, 1e12, 1e12 - 2]
    expected = -float(exact_log_probabilities(logits, 3)[1])
    assert sce_cli.loss(logits, 1, temperature=3) == pytest.approx(expected, rel=1e-15, abs=0)


def test_a_confident_row_of_many_classes():
    logits = np.zeros(128_000)
    logits[7] = 30
    expected = float(mpmath.log1p(127_999 * mpmath.exp(-30)))
    assert sce_cli.loss(logits, 7) == pytest.approx(expected, rel=1e-15, abs=0)


def test_a_long_mean_does_not_drift():
    logits, labels = np.zeros((1_000_000, 10), "f4"), np.zeros(1_000_000, int)
    assert sce_cli.loss(logits, labels) == pytest.approx(float(mpmath.log(10)), rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("logits", "label", "expected"),
    [
        ([1e308, -1e308], 0, 0),
        ([1e308, -1e308], 1, np.inf),
        ([710, 709], 0, 0.31326168751822286),
        ([0, -np.inf], 0, 0),
        ([0, -np.inf], 1, np.inf),
    ],
)
def test_the_ends_of_float64(logits, label, expected):
    assert sce_cli.loss(logits, label) == pytest.approx(expected, rel=1e-15, abs=0)


def test_small_losses_are_not_lost_beside_a_huge_one(small_blocks):
    small_blocks(2)
    logits = np.array([[0, 2.0**53], *[[0, 0]] * 100])
    assert sce_cli.loss(logits, np.zeros(101), reduction="sum") == 2.0**53 + 70  # 100 ln 2 = 69.3
