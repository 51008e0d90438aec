import numpy as np
import pytest
from pytest import approx
from support import DIGITS, SAMPLES, assert_refused, json_of, log_softmax, sce, shell


def test_the_expected_loss():
    assert json_of("sanity", "--classes", 10) == {
        "classes": 10,
        "expected": np.log(10),
        "notices": [],
    }
    assert sce("sanity", "--classes", 8, "--base", 2, "-q").stdout == "3.0\n"


@pytest.mark.parametrize(
    ("loss", "verdict"),
    [
        (-1, "too-low"),
        (1.38, "too-low"),
        (1.39, "ok"),
        (3.3, "ok"),
        (3.31, "too-high"),
        ("nan", "not-finite"),
    ],
)
def test_verdicts(loss, verdict):
    args = ("sanity", "--classes", 10, "--loss", loss)
    assert sce(*args, "-q", code=int(verdict != "ok")).stdout == f"{verdict}\n"
    assert ("Likely causes" in sce(*args, code=None).stdout) == (verdict != "ok")


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("untrained", "ok"), ("untrained_unscaled", "too-high"), ("trained", "too-low")],
)
def test_real_networks(name, verdict):
    report = json_of("sanity", SAMPLES / f"digits_{name}.npy", DIGITS[1], code=None)
    assert report["verdict"] == verdict


def test_without_labels_the_loss_is_the_mean_over_all_unmasked_classes():
    assert json_of("sanity", "1,2,-inf")["loss"] == approx(-log_softmax([1, 2]).mean())


def test_a_small_batch_is_allowed_its_noise():
    assert json_of("sanity", "[[1,-1],[1,-1]]", "[1,1]")["verdict"] == "ok"
    many = (np.tile([1, -1], (200, 1)), np.ones(200))
    assert json_of("sanity", *many, code=1)["verdict"] == "too-high"


def test_the_loss_from_standard_input():
    assert shell("echo 2.4 | sce sanity --classes 10 --loss - -q").stdout == "ok\n"


@pytest.mark.parametrize(
    ("args", "pattern"),
    [
        ("", "--classes"),
        ("1,2 --classes 3", "has 2"),
        ("--classes 2 --loss x", "'x'"),
        ("1,2 0 --loss 1", "contradicts"),
    ],
)
def test_refusals(args, pattern):
    assert_refused(pattern, "sanity", *args.split())


@pytest.mark.parametrize(("rows", "verdict"), [(8, "ok"), (10, "too-high")])
def test_the_noise_allowed_is_three_standard_errors(rows, verdict):
    # Each loss lies one deviation above the mean over both labels: √rows errors in all.
    found = json_of("sanity", np.tile([1, -1], (rows, 1)), np.ones(rows), code=None)
    assert found["verdict"] == verdict
