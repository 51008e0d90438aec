"""calibrate --bias and --rewrite, against SciPy's optimiser."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, logit
from support import assert_refused, codes_of, json_of, log_softmax, mean_loss, npy_of, saved, sce

import sce_cli


def skewed(seed, rows=400, classes=3):
    """A model that was trained as if all classes were equally common."""
    rng = np.random.default_rng(seed)
    shares = 3.0 ** -np.arange(classes) + 0.05
    labels = rng.choice(classes, rows, p=shares / shares.sum())
    return 2 * rng.standard_normal((rows, classes)) + 3 * np.eye(classes)[labels], labels


def optimum(logits, labels):
    def loss(point):
        return mean_loss(point[0] * logits + np.r_[0, point[1:]], labels)

    start = np.r_[1, np.zeros(logits.shape[1] - 1)]
    point = minimize(loss, start, method="BFGS", jac="3-point", options={"gtol": 1e-10}).x
    bias = np.r_[0, point[1:]]
    return 1 / point[0], bias - bias.mean(), loss(point)


Z, Y = skewed(0)
T, BIAS, LOSS_AFTER = optimum(Z, Y)
NEW = skewed(1, 30)[0]
EXPECTED = np.exp(log_softmax(NEW / T + BIAS))
NAMES = ["oak", "elm", "ash"]


def table(name, logits, **more):
    pd.DataFrame(np.exp(log_softmax(logits)), columns=NAMES).assign(**more).to_csv(
        name, index=False
    )
    return name


@pytest.mark.parametrize(("seed", "classes", "scale"), [(0, 2, 1), (1, 3, 40), (2, 7, 0.01)])
def test_the_fit_is_the_optimum(seed, classes, scale, small_blocks):
    small_blocks(64)
    logits, labels = skewed(seed, classes=classes)
    temperature, bias, loss = optimum(logits, labels)
    report = json_of("calibrate", scale * logits, labels, "--bias")
    assert report["temperature"] == approx(scale * temperature, rel=1e-6)
    assert report["bias"] == approx(bias, abs=1e-6)
    assert report["loss_after"] == approx(loss, rel=1e-12)


def test_masked_classes_ignored_rows_and_another_axis():
    logits, labels = Z.copy(), Y.copy()
    logits[np.flatnonzero(Y != 2)[:50], 2] = -np.inf
    labels[-8:] = -100
    temperature, bias, _ = optimum(np.maximum(logits[:-8], -1e4), Y[:-8])
    images = logits.reshape(20, 20, 3).transpose(0, 2, 1)
    report = json_of("calibrate", images, labels.reshape(20, 20), "--bias")
    assert (report["temperature"], *report["bias"]) == approx((temperature, *bias), abs=1e-6)


def test_a_binary_model_gets_platts_two_numbers_and_keeps_its_column():
    logits, labels = skewed(3, classes=2)
    temperature, bias, _ = optimum(logits, labels)
    chances = expit(logits[:, 1] - logits[:, 0])
    pd.DataFrame({"churn": chances, "target": labels}).to_csv("v.csv", index=False)
    saved("new.csv", "id,age,churn\n7,30.5,0.25\n3,41.5,0.9\n")
    assert json_of("calibrate", "v.csv", "--bias")["bias"] == approx(bias[1] - bias[0], abs=1e-6)
    sce("calibrate", "v.csv", "--bias", "--rewrite", "new.csv", "-o", "out.csv")
    expected = expit(logit([0.25, 0.9]) / temperature + bias[1] - bias[0])
    assert pd.read_csv("out.csv").to_dict("list") == {"id": [7, 3], "churn": approx(expected)}
    saved("other.csv", "id,stays\n" + "".join(f"{n},0.{n}\n" for n in range(1, 9)))
    assert_refused(
        "pick it: --rewrite other.csv:stays", "calibrate", "v.csv", "--rewrite", "other.csv"
    )
    sce("calibrate", "v.csv", "--rewrite", "other.csv:stays")
    saved("two.csv", "p_no,p_yes\n0.75,0.25\n0.1,0.9\n")
    assert_refused("as many scores", "calibrate", "v.csv", "--rewrite", "two.csv")


@pytest.mark.parametrize(
    ("scores", "labels"),
    [([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1]), ([1, 2, 3, 3, 5, 6], [0, 0, 0, 1, 1, 1])],
    ids=["wholly", "with a tie"],
)
def test_separable_labels_have_no_best_fit(scores, labels):
    words = ("calibrate", scores, labels, "--binary", "--from", "logits", "--bias")
    assert json_of(*words)["temperature"] == "nan"
    assert "separate the labels" in sce(*words).stderr
    assert_refused("no best fit", *words, "--rewrite", "1,2")


def test_a_class_that_never_occurs_has_no_best_bias():
    words = ("calibrate", Z[Y < 2], Y[Y < 2])
    assert codes_of(*words, "--bias") == ["no-best-bias"]
    assert "--bias" not in sce(*words).stdout


def test_the_verdict_advises_a_bias_only_where_it_helps():
    assert "--bias" in json_of("calibrate", Z, Y)["verdict"]
    assert "--bias" not in json_of("calibrate", Z + T * BIAS, Y)["verdict"]
    with warnings.catch_warnings(action="ignore"):
        assert "bias=True" in sce_cli.calibrate(Z, Y).verdict


def test_a_table_is_rewritten_by_its_names_and_with_its_ids():
    fitted = table("v.csv", Z, label=np.array(NAMES)[Y])
    pd.read_csv(table("new.csv", NEW, id=[f"={n}" for n in range(30)])).iloc[:, ::-1].to_csv(
        "new.csv", index=False
    )
    for new in ("new.csv", "new.csv:ash..oak"):
        text = sce("calibrate", fitted, "--bias", "--rewrite", new, "-f", "csv").stdout
        found = pd.read_csv(io.StringIO(text))
        assert found["id"][1] == "'=1" and found[NAMES].to_numpy() == approx(EXPECTED, abs=1e-6)


def test_a_header_that_numbers_the_classes_is_kept():
    pd.DataFrame(NEW).to_csv("new.csv", index=False)
    sce("calibrate", Z, Y, "--bias", "--rewrite", "new.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").to_numpy() == approx(EXPECTED, abs=1e-6)
    assert json_of("loss", "out.csv", Y[:30])["positions"] == 30


def test_arrays_python_and_a_given_temperature():
    assert npy_of("calibrate", Z, Y, "--bias", "--rewrite", NEW) == approx(EXPECTED, abs=1e-6)
    assert sce_cli.calibrate(Z, Y, bias=True, rewrite=NEW) == approx(EXPECTED, abs=1e-6)
    halved = npy_of("calibrate", Z, Y, "--apply", 2, "--rewrite", NEW)
    assert halved == approx(np.exp(log_softmax(NEW / 2)))


def test_the_other_input_has_its_own_kind_or_that_of_fitted_probabilities():
    shares, new = np.exp(log_softmax(Z)), np.exp(log_softmax(NEW))
    assert npy_of("calibrate", Z, Y, "--bias", "--rewrite", new) == approx(EXPECTED, abs=1e-6)
    few = npy_of("calibrate", shares, Y, "--bias", "--rewrite", new[:2])
    assert few == approx(EXPECTED[:2], abs=1e-6)


@pytest.mark.parametrize(
    ("more", "pattern"),
    [
        (["--rewrite", NEW[:, :2]], "2 classes"),
        (["--bias", "--apply", 2], "contradicts --bias"),
        (["-f", "csv"], "only for --rewrite"),
        (["--rewrite", NEW, "-o", "arg4.npy"], "overwrite an input"),
    ],
)
def test_refusals(more, pattern):
    assert_refused(pattern, "calibrate", Z, Y, *more)


def test_too_many_classes_are_refused():
    assert_refused("up to 1,000", "calibrate", np.zeros((3, 1001)), "0,1,2", "--bias")


def test_a_masked_class_stays_masked_under_a_soft_cap():
    masked = np.c_[NEW[:, :2], np.full(len(NEW), -np.inf)]
    assert not npy_of("calibrate", Z, Y, "--soft-cap", 3, "--rewrite", masked)[:, 2].any()
