"""The labels and weights of binary and multi-label models."""

import os

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    answers_to,
    assert_refused,
    codes_of,
    json_of,
    loss_of,
    npy_of,
    offered_losses,
    sce,
)

import sce_cli

RNG = np.random.default_rng(0)
Z, Y = RNG.standard_normal(12), np.arange(12) % 3 == 0
LOSS = (np.logaddexp(0, Z) - Y * Z).mean()


@pytest.mark.parametrize("pair", [(1, -1), ("yes", "no"), ("Yes", "NO"), ("True", "False")])
def test_plain_pairs_need_no_option(pair):
    assert loss_of(Z, np.where(Y, *pair), "--binary") == approx(LOSS)
    notes = [] if pair[0] in ("yes", "Yes") else ["positive-label"]
    assert codes_of("loss", Z, np.where(Y, *pair), "--binary") == notes


def test_a_column_of_two_words_is_offered_as_the_labels():
    table = {"p_churn": 1 / (1 + np.exp(-Z)), "churned": np.where(Y, "yes", "no")}
    pd.DataFrame(table).to_csv("churn.csv", index=False)
    assert offered_losses("churn.csv") == approx([LOSS])


@pytest.mark.parametrize("pair", [("churn", "stay"), (2, 1), (0, 1), (4.0, 2.0), ("no", "yes")])
def test_positive_names_one_of_two(pair):
    labels = np.where(Y, *pair)
    assert loss_of(Z, labels, "--binary", "--positive", pair[0]) == approx(LOSS)
    assert sce_cli.loss(Z, pd.Series(labels), binary=True, positive=pair[0]) == approx(LOSS)
    assert_refused("has two", "loss", Z, labels, "--binary", "--positive", "7")


def test_other_pairs_ask_and_ignored_labels_go_first():
    assert_refused("--positive churn", "loss", Z, np.where(Y, "churn", "stay"), "--binary")
    labels = np.r_[0, np.where(Y, 1, -1)]
    assert loss_of(np.r_[9, Z], labels, "--binary", "--ignore-label", 0) == approx(LOSS)
    assert_refused("label -1", "loss", np.r_[9, Z], labels, "--binary")


def test_a_data_set_is_decided_once():
    os.mkdir("d")
    np.savez("d/a", logits=Z[Y], labels=np.ones(4, int))
    np.savez("d/b", logits=Z[~Y], labels=-np.ones(8, int))
    assert loss_of("d", "--binary") == approx(LOSS)
    np.savez("d/c", logits=Z, labels=Y.astype(int))
    assert_refused("0 for no, but .*b.npz.* -1 for no", "loss", "d", "--binary")


@pytest.mark.parametrize("weights", [[2.5], [0.5, 0, 3, 4]])
@pytest.mark.parametrize("is_soft", [False, True])
def test_pos_weight_is_pytorchs(weights, is_soft):
    torch = pytest.importorskip("torch")
    answers = RNG.random((3, 4)) if is_soft else Y.reshape(3, 4) * 1.0
    logits = torch.tensor(Z.reshape(3, 4), requires_grad=True)
    expected = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(weights))(
        logits, torch.tensor(answers)
    )
    expected.backward()
    args = (Z.reshape(3, 4), answers, "--binary", "--pos-weight", str(weights))
    report = json_of("loss", *args)
    assert (report["loss"], report["divisor"]) == (approx(expected.item()), 12)
    assert npy_of("grad", *args) == approx(logits.grad.numpy())


def test_pos_weight_goes_by_the_labels_names_and_needs_binary():
    frame, answers = (pd.DataFrame(x.reshape(6, 2), columns=["a", "b"]) for x in (Z, Y * 1))
    by_name = sce_cli.loss(frame, answers, binary=True, pos_weight={"b": 3, "a": 1})
    assert by_name == sce_cli.loss(frame, answers, binary=True, pos_weight=[1, 3])
    assert_refused("Add --binary", "loss", "1,2", "0", "--pos-weight", 2)


def test_a_key_with_spare_rows_still_shows_a_binary_model():
    ids = np.arange(12) + 100
    pd.DataFrame({"id": ids, "margin": Z})[2:].to_csv("entry.csv", index=False)
    pd.DataFrame({"id": ids, "label": Y * 1})[::-1].to_csv("key.csv", index=False)
    assert loss_of("entry.csv", "key.csv") == approx((np.logaddexp(0, Z) - Y * Z)[2:].mean())
    assert_refused("12 values.* 11 labels", "loss", Z, Y[1:] * 1)


def test_a_lone_yes_is_asked_about_and_either_reading_can_be_stated():
    lone = (np.arange(12) == 4) * 1
    as_binary, as_one_sample = (np.logaddexp(0, Z) - lone * Z).mean(), np.logaddexp.reduce(Z) - Z[4]
    assert offered_losses(Z, lone) == approx([as_binary, as_one_sample])
    assert loss_of(",".join(map(str, Z)), ",".join(map(str, lone))) == approx(as_one_sample)


def test_typed_values_between_0_and_1_are_asked_about_with_the_likeliest_first():
    assert offered_losses("0.9,0.2", "1,0")[0] == approx(-np.log(0.9 * 0.8) / 2)
    assert offered_losses("0.1,0.8,0.1", "0,1,0")[0] == approx(-np.log(0.8))
    assert offered_losses("0,1,0", "0.1,0.8,0.1")[0] == approx(-np.log(0.8))
    assert loss_of("1", "0", "--like", "sklearn") == approx(52 * np.log(2))


def test_two_vectors_without_labels_are_asked_about():
    a, b = RNG.standard_normal((2, 30))
    p, q = 1 / (1 + np.exp(-a)), 1 / (1 + np.exp(-b))
    kl = (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).mean()
    assert float(sce(*answers_to("compare", a, b, "-q")[0]).stdout) == approx(kl)


def test_labels_that_are_a_cut_of_the_scores_are_asked_about_beside_others():
    table = pd.DataFrame({"prob": 1 / (1 + np.exp(-Z)), "label": (Z > -0.6) * 1, "truth2": Y * 1})
    table.to_csv("t.csv", index=False)
    assert offered_losses("t.csv")[0] == approx(LOSS)


def test_scores_by_their_ids_are_not_taken_for_one_sample():
    scores = pd.Series(np.linspace(-3, 3, 30), [f"user{n}" for n in range(30)])
    for a, b in ((scores, scores + 2), (scores.to_dict(), (scores + 2).to_dict())):
        with pytest.raises(sce_cli.InputError, match=r"(?s)one list of scores.*binary=True"):
            sce_cli.compare(a, b)
        assert sce_cli.compare(a, b, binary=True).kl > 0.1
    with pytest.raises(sce_cli.InputError, match="one list of scores"):
        sce_cli.softmax(scores)
    with pytest.raises(sce_cli.InputError, match="30 values, and labels has 12"):
        sce_cli.loss(scores, Y)
