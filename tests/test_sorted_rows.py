"""Predictions that were sorted without their labels are asked about, and no others."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import assert_refused, log_softmax, loss_of, mean_loss, offered_losses, saved, shell


def model(rows, classes, seed=0):
    """Gives the logits of a calibrated model, and its labels."""
    rng = np.random.default_rng(seed)
    logits = 3 * rng.standard_normal((rows, classes))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


ORDERS = {
    "rising": lambda logits: np.argsort(log_softmax(logits)[:, 1]),
    "falling": lambda logits: np.argsort(-log_softmax(logits)[:, 1]),
    "by confidence": lambda logits: np.argsort(-log_softmax(logits).max(axis=1)),
}


@pytest.mark.parametrize("order_of", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("shape", [(30, 2), (500, 5), (50_000, 2)])
def test_sorted_scores_are_asked_about_unless_the_labels_went_along(order_of, shape):
    logits, labels = model(*shape)
    order = order_of(logits)
    assert offered_losses(logits[order], labels) == approx([mean_loss(logits[order], labels)])
    assert loss_of(logits[order], labels[order]) == approx(mean_loss(logits, labels))


def test_a_sorted_submission_with_ties_and_the_advice_followed():
    logits, labels = model(300, 2)
    p = np.exp(log_softmax(logits)[:, 1]).round(2).clip(0.01, 0.99)
    table = pd.DataFrame({"id": np.arange(300) + 1000, "prob": p, "label": labels})
    ranked = table.sort_values("prob", ascending=False)
    ranked[["prob"]].to_csv("p.csv", index=False)
    table[["label"]].to_csv("y.csv", index=False)
    assert_refused("sorted by their score", "loss", "p.csv", "y.csv")
    ranked[["id", "prob"]].to_csv("p.csv", index=False)
    table[["id", "label"]].to_csv("y.csv", index=False)
    assert loss_of("p.csv", "y.csv") == approx(-np.log(np.where(labels, p, 1 - p)).mean())


def test_a_column_a_pipe_and_the_second_model_are_seen():
    logits, labels = model(3000, 2)
    margins = logits[:, 1] - logits[:, 0]
    assert_refused("sorted by their score", "loss", np.sort(margins)[:, None], labels)
    saved("b.npy", logits[np.argsort(margins)]), saved("y.npy", labels)
    assert_refused("b.npy are sorted", "compare", logits, "b.npy", "y.npy")
    assert "sorted by their score" in shell("cat b.npy | sce loss - y.npy").stderr


def test_made_up_logits_and_a_bad_model_in_one_file_are_scored():
    logits, labels = model(40, 3)
    counting = np.arange(120.0).reshape(40, 3)
    assert loss_of(counting, labels) == approx(mean_loss(counting, labels))
    logits = logits[ORDERS["rising"](logits)]
    np.savez("both", logits=logits, labels=labels)
    assert loss_of("both.npz") == approx(mean_loss(logits, labels))
