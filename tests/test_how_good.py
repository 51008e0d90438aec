"""The standard error of a loss, its baseline and its skill."""

import json

import numpy as np
import pytest
from pytest import approx
from support import (
    DIGITS,
    EXAMPLE,
    ROOT,
    json_of,
    log_softmax,
    loss_of,
    position_losses,
    random_batch,
    sce,
)

import sce_cli

SKLEARN = json.loads((ROOT / "tests/recorded/sklearn.json").read_text())
Z, Y = (np.load(path) for path in DIGITS)
P = np.exp(log_softmax(Z.astype(float) / 2))


def test_skill_is_scikit_learns_d2():
    assert json_of("loss", *DIGITS, "--temperature", 2)["skill"] == approx(
        SKLEARN["d2_log_loss_score"]
    )
    binary = json_of("loss", P[:, 8], Y == 8, "--binary", "--from", "probabilities")
    assert binary["skill"] == approx(SKLEARN["d2_log_loss_score of class 8"])
    assert json_of("loss", Z, 0 * Y)["skill"] == "nan"


def test_each_label_of_a_multi_label_model_has_its_own_base_rate():
    answers = np.c_[Y == 1, Y > 4]
    rates = answers.mean(0)
    entropies = -rates * np.log(rates) - (1 - rates) * np.log1p(-rates)
    assert json_of("loss", Z[:, :2], answers, "--binary")["baseline"] == approx(entropies.mean())


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("block", [9, 10**5])
def test_the_error_is_over_samples(order, block, small_blocks):
    small_blocks(block)
    rng = np.random.default_rng(0)
    logits, labels = random_batch(rng, (12, 3, 5, 2), 1)
    weights = rng.random(labels.shape) * (np.arange(12) > 0)[:, None, None]
    sums, divisors = (
        (x * weights).sum((1, 2))[1:] for x in (position_losses(logits, labels, 1), 1)
    )
    gaps = sums - sums.sum() / divisors.sum() * divisors
    args = (np.asarray(logits, order=order), labels, "--sample-weights", weights)
    expected = 3 * np.sqrt(11 / 10 * gaps @ gaps) / divisors.sum()
    assert json_of("loss", *args, "--loss-weight", -3)["loss_error"] == approx(expected)
    assert json_of("loss", *args, "--reduction", "sum")["loss_error"] == "nan"


def test_the_error_does_not_cancel(small_blocks):
    small_blocks(8)
    logits = np.c_[np.zeros(100), 1e9 + np.arange(100) % 2]
    expected = np.std(np.arange(100) % 2, ddof=1) / 10
    assert json_of("loss", logits, np.zeros(100, int))["loss_error"] == approx(expected)


@pytest.mark.parametrize("positions", [1, 30])
def test_two_errors_cover_the_true_mean_95_times_in_100(positions):
    rng = np.random.default_rng(0)

    def draw(samples):  # a sample's positions share most of their margin
        margins = rng.normal(0.5, 1, (samples, 1)) + rng.normal(0, 0.3, (samples, positions))
        return margins, np.arange(positions) < rng.integers(1, positions + 1, (samples, 1))

    margins, kept = draw(200_000)
    truth, covered = np.logaddexp(0, -margins[kept]).mean(), 0
    for margins, kept in (draw(150) for _ in range(500)):
        found = sce_cli.report(margins, np.ones_like(margins), binary=True, mask=kept)
        covered += abs(found.loss - truth) <= 2 * found.loss_error
    assert 0.92 <= covered / 500 <= 0.98


def test_the_table_says_it_only_of_enough_samples_and_gates_see_it():
    assert "better than predicting the base rates (2.302)" in sce("loss", *DIGITS).stdout
    assert "base rates" not in sce("loss", *EXAMPLE).stdout
    assert "skill is 0.96" in sce("loss", *DIGITS, "--min", "skill=0.99", "-q", code=1).stderr


def test_keras_sums_the_means_of_a_binary_models_rows():
    answers = np.eye(10)[Y]
    expected = (np.logaddexp(0, Z.astype(float)) - answers * Z).mean(1).sum()
    assert loss_of(Z, answers, "--binary", "--like", "keras", "--reduction", "sum") == approx(
        expected
    )
