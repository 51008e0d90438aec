"""The standard error of a loss, its baseline and its skill."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    DIGITS,
    EXAMPLE,
    ROOT,
    assert_refused,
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


@pytest.mark.parametrize(("key", "decimals"), [("class 8", 15), ("class 8, rounded to tenths", 1)])
def test_the_bins_of_one_class_are_scikit_learns(key, decimals):
    args = (P[:, 8].round(decimals), Y == 8, "--binary", "--from", "probabilities", "--bins", 10)
    report = json_of("calibrate", *args, "--class", 1)
    bins = pd.DataFrame(report["bins"]).query("count > 0").astype(float)
    shares, means = SKLEARN[f"calibration_curve of {key}"]
    assert [*bins.accuracy, *bins.confidence] == approx([*shares, *means])
    assert report["ece"] == approx(bins["count"] @ abs(bins.accuracy - bins.confidence) / 450)


def test_a_class_goes_by_its_name_and_apply_fits_nothing():
    names = ("--names", ",".join("abcdefghij"))
    by_name = json_of("calibrate", *DIGITS, *names, "--class", "i", "--apply", 2)
    assert (
        by_name["ece_after"]
        == json_of("calibrate", *DIGITS, "--class", 8, "--temperature", 2)["ece"]
    )
    assert (by_name["temperature"], by_name["loss_after"]) == (
        2,
        approx(position_losses(Z / 2, Y).mean()),
    )
    assert sce_cli.calibrate(Z, Y, class_=8, apply=2).ece_after == by_name["ece_after"]
    assert_refused("classes are 0 to 9", "calibrate", *DIGITS, "--class", 10)


def test_the_note_on_a_bias_says_what_the_temperature_leaves_of_it():
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 1, 4000)
    labels = rng.random(4000) < 1 / (1 + np.exp(-logits))
    (notice,) = json_of("calibrate", logits / 4, labels, "--binary")["notices"]
    before, after = map(float, re.findall(r"(-?[\d.]+) points", notice["message"]))
    assert before > 20 and abs(after) < 1


@pytest.mark.parametrize(("suffix", "mark"), [("png", b"PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")])
def test_the_diagram_in_each_format(suffix, mark):
    sce(
        "calibrate",
        *DIGITS,
        "--names",
        "$_{a$,b,c,d,e,f,g,h,i,猫",
        "--class",
        0,
        "-o",
        f"d.{suffix}",
    )
    assert mark in Path(f"d.{suffix}").read_bytes()[:400]
