"""The labels and weights of binary and multi-label models."""

import os

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import assert_refused, codes_of, json_of, loss_of, npy_of, offered_losses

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
