"""Several binary models, or features, in one table are not taken for one model's classes."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import log_softmax, loss_of, mean_loss, npy_of, offered_losses

import sce_cli


def models(count):
    """Gives the logits of so many models of one truth, sorted by their label, and the labels."""
    rng = np.random.default_rng(count)
    truth = 2 * rng.standard_normal(6000)
    labels = (rng.logistic(size=6000) < truth).astype(int)
    logits = truth[:, None] + rng.standard_normal((6000, count)) / 2
    return logits[labels.argsort()], np.sort(labels)


@pytest.mark.parametrize("titles", ["logit_0 logit_1", "lr svm", "lr svm gbm", "z0 z1 z2"])
def test_each_model_is_offered(titles):
    logits, labels = models(len(titles.split()))
    pd.DataFrame(logits, columns=titles.split()).assign(label=labels).to_csv("t.csv", index=False)
    offered = offered_losses("t.csv")
    for column in logits.T:
        assert approx((np.logaddexp(0, column) - labels * column).mean()) in offered
    assert approx(mean_loss(logits, labels)) in offered


def test_picked_columns_are_classes():
    logits, labels = models(2)
    pd.DataFrame(logits).add_prefix("z").assign(label=labels).to_csv("t.csv", index=False)
    assert loss_of("t.csv:z0..z1") == approx(mean_loss(logits, labels))


@pytest.mark.parametrize("skill", [0, 0.3, 3])
def test_two_classes_are_seldom_questioned(skill):
    right = 0
    for seed in range(50):
        rng = np.random.default_rng(seed)
        labels = rng.integers(2, size=500)
        features = rng.standard_normal((2, 16))[labels] + rng.standard_normal((500, 16))
        logits = features @ rng.standard_normal((16, 2)) / 20 + skill * np.eye(2)[labels]
        table = pd.DataFrame(logits).add_prefix("logit_")
        with suppress(sce_cli.InputError):
            right += sce_cli.loss(table, labels) == approx(mean_loss(logits, labels))
    assert right >= 48


def test_raw_features_are_asked_about_unless_they_are_called_logits():
    rng = np.random.default_rng(0)
    values, labels = rng.normal([40, 170, 2e4], [10, 9, 3e3], (50, 3)), rng.integers(3, size=50)
    table, loss = pd.DataFrame(values).assign(label=labels), mean_loss(values, labels)
    table.to_csv("t.csv", header=["age", "height", "income", "label"], index=False)
    assert offered_losses("t.csv") == approx([loss])
    assert loss_of("t.csv", "--from", "logits") == approx(loss)
    table.to_csv("t.csv", header=["logit_0", "logit_1", "logit_2", "label"], index=False)
    assert loss_of("t.csv") == approx(loss)


def test_standardised_features_and_a_stray_column_are_asked_about():
    rng = np.random.default_rng(0)
    values, labels = rng.standard_normal((150, 3)), rng.integers(3, size=150)
    table = pd.DataFrame(values).assign(label=labels)
    table.to_csv("t.csv", header=["f0", "f1", "f2", "label"], index=False)
    assert offered_losses("t.csv") == approx([mean_loss(values, labels)])
    table["label"] %= 2
    table.to_csv("t.csv", header=["logit_oak", "logit_elm", "background", "label"], index=False)
    expected = [mean_loss(values[:, :width], labels % 2) for width in (2, 3)]
    assert offered_losses("t.csv")[:2] == approx(expected)


@pytest.mark.parametrize("step", [1, -1])
def test_a_class_that_starts_like_a_result_of_the_others_is_still_a_class(step):
    rng = np.random.default_rng(0)
    labels = np.r_[np.full(300, 2), rng.integers(3, size=300)]
    logits = rng.standard_normal((600, 3)) + 3 * np.eye(3)[labels]
    logits[:300] = -20.5, -8.5, 0.001  # c is also the loss of b against a alone
    pd.DataFrame(logits[::step], columns=["a", "b", "c"]).to_csv("t.csv", index=False)
    assert npy_of("softmax", "t.csv") == approx(np.exp(log_softmax(logits[::step])))


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_whole_numbers_among_nameless_fractions_are_asked_about(place, header):
    rng = np.random.default_rng(0)
    logits, labels = rng.standard_normal((40, 3)), rng.integers(3, size=40)
    columns = np.insert(logits, place, labels, axis=1)
    pd.DataFrame(columns).to_csv("t.csv", header=header, index=False)
    assert approx(mean_loss(logits, labels)) in offered_losses("t.csv", labels)


@pytest.mark.filterwarnings("ignore::sce_cli.Assumption")
@pytest.mark.parametrize("kind", ["one", "share", "lists", "shares"])
def test_features_of_any_form_are_not_taken_for_scores(kind):
    rng = np.random.default_rng(0)
    share, age = rng.random(200), rng.standard_normal(200)
    features = {
        "one": {"age": age},
        "share": {"ratio": share},
        "lists": {"embedding": list(rng.standard_normal((200, 8))), "out": share},
        "shares": {"sand": share, "clay": 1 - share, "out": age},
    }
    frame = pd.DataFrame(features[kind]).assign(label=rng.integers(2, size=200))
    with pytest.raises(sce_cli.InputError, match="no better than their base rates"):
        sce_cli.loss(frame)


def test_a_nameless_class_that_is_masked_in_some_rows_is_still_a_class():
    rng = np.random.default_rng(0)
    logits = np.c_[rng.standard_normal((40, 2)), rng.choice([0, -1e9], 40)]
    np.savetxt("t.csv", logits, delimiter=",")
    labels = rng.integers(2, size=40)
    assert loss_of("t.csv", labels) == approx(mean_loss(logits, labels))
