"""Logits whose classes lie far apart in the file give what classes-last logits give."""

import numpy as np
import pytest
from pytest import approx
from support import assert_refused, json_of, loss_of, npy_of, one_hot, saved, sce

from sce_cli.arrays.window import Window

LOAD = Window._loaded


@pytest.fixture
def batch(with_sizes, monkeypatch):
    """N×C×T logits with masked slabs and a padded position. Collecting a row fails the test."""
    with_sizes(block_values=600, window_bytes=8000, memory_bytes=16)
    monkeypatch.setattr(Window, "_loaded", lambda self: pytest.fail("the rows were collected"))
    rng = np.random.default_rng(0)
    logits, labels = 5 * rng.standard_normal((2, 1500, 7)), rng.integers(600, size=(2, 7))
    logits[0, 600:, 3] = -np.inf
    logits[1, labels[1, 2], 2] = 60.0  # a tiny loss
    logits[1, :, 6], labels[1, 6] = np.nan, -100
    return logits, labels


def exact_logs(logits):
    logits = np.where(np.isnan(logits), 0, logits).astype(np.longdouble)
    return logits - np.log(np.exp(logits).sum(1, keepdims=True))


@pytest.mark.parametrize("order", ["C", "F"])
def test_losses_keep_every_digit(batch, order):
    logits, labels = batch
    files = saved("z.npy", np.asarray(logits, order=order)), saved("y.npy", labels)
    options = "--axis", "1", "--ignore-label", "-100"
    logs = np.take_along_axis(exact_logs(logits), labels.clip(0)[:, None], 1)[:, 0]
    losses = npy_of("loss", *files, *options, "--per", "position")
    ordinary = (labels >= 0) & (logs < -0.1)
    assert losses[ordinary] == approx(-logs[ordinary].astype(float), rel=1e-15)
    others = np.exp(np.delete(logits[1, :, 2], labels[1, 2]) - 60).sum()
    assert losses[1, 2] == approx(others, rel=1e-14, abs=0)
    hits = (logits.argmax(1) == labels)[labels >= 0].mean()
    assert json_of("loss", *files, *options)["accuracy"] == approx(hits)
    assert "Worst samples" in sce("loss", *files, *options).stdout


def test_the_gradient_is_written_in_order(batch):
    logits, labels = batch
    weights = np.linspace(0.5, 2, 1500)
    options = "--ignore-label", "-100", "--class-weights", saved("w.npy", weights), "--axis", "1"
    sce("grad", saved("z.npy", logits), saved("y.npy", labels), *options, "-o", "g.npy")
    shares = np.where(labels >= 0, weights[labels], 0)[:, None]
    slopes = (np.exp(exact_logs(logits)) - one_hot(labels.clip(0), 1500, 1)) * shares / shares.sum()
    assert np.load("g.npy") == approx(slopes.astype(float), rel=1e-13, abs=1e-18)


def test_probabilities_are_written_in_order(batch):
    logits = batch[0][:, :, :6]
    sce("softmax", saved("z.npy", logits.copy()), "--axis", "1", "-o", "p.npy")
    assert np.load("p.npy") == approx(np.exp(exact_logs(logits)).astype(float), rel=1e-14, abs=0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_among_masked_classes_is_found(batch, monkeypatch, bad):
    logits, labels = batch
    files = saved("z.npy", logits), saved("y.npy", labels), "--axis", "1", "--ignore-label", "-100"
    assert np.isfinite(loss_of(*files))
    monkeypatch.setattr(Window, "_loaded", LOAD)
    logits[0, 1400, 3] = bad
    assert_refused(r"\[0, 1400, 3\]", "loss", saved("z.npy", logits), *files[1:])
