"""Seeded properties that hold for every shape."""

import numpy as np
import pytest
from support import (
    json_of,
    log_softmax,
    mean_loss,
    npy_of,
    one_hot,
    position_losses,
    random_batch,
    random_shape,
    sce,
)

import sce_cli
from sce_cli.arrays import files

seeds = pytest.mark.parametrize("seed", range(12))


def draw(seed):
    rng = np.random.default_rng(seed)
    shape, axis = random_shape(rng)
    return rng, *random_batch(rng, shape, axis), axis


@seeds
def test_a_constant_added_to_each_position_changes_nothing(seed):
    rng, logits, labels, axis = draw(seed)
    moved = logits + np.expand_dims(1000 * rng.standard_normal(labels.shape), axis)
    assert sce_cli.loss(moved, labels, axis=axis) == pytest.approx(mean_loss(logits, labels, axis))


@seeds
def test_one_hot_targets_equal_indices(seed):
    rng, logits, labels, axis = draw(seed)
    options = {
        "axis": axis,
        "class_weights": rng.random(logits.shape[axis]),
        "sample_weights": rng.random(labels.shape),
        "label_smoothing": rng.choice([0, 0.1]),
        "ignore_label": 1,
        "shift": bool(seed % 2),
    }
    targets = one_hot(labels, logits.shape[axis], axis)
    for function in (sce_cli.loss, sce_cli.gradient):
        expected = function(logits, labels, **options)
        np.testing.assert_allclose(function(logits, targets, **options), expected, 1e-13)


@seeds
def test_any_class_axis_gives_the_same_loss(seed):
    _, logits, labels, axis = draw(seed)
    for other in range(-logits.ndim, logits.ndim):
        found = sce_cli.loss(np.moveaxis(logits, axis, other), labels, axis=other)
        assert found == pytest.approx(mean_loss(logits, labels, axis), rel=1e-13)


@seeds
@pytest.mark.parametrize("block", [1, 13, 60])
@pytest.mark.parametrize("orders", ["CC", "FC", "CF", "FF"])
def test_any_block_size_and_memory_order_gives_the_same_results(seed, block, orders, small_blocks):
    _, logits, labels, axis = draw(seed)
    small_blocks(block)
    x, y = (np.array(a, order=order) for a, order in zip((logits, labels), orders, strict=True))
    losses = np.where(labels == 0, 0, position_losses(logits, labels, axis))
    args = (x, y, "--axis", axis, "--ignore-label", 0)
    rows = 1 if axis == 0 and logits.ndim > 2 else len(labels)
    counts = (labels != 0).reshape(rows, -1).sum(1)

    report = json_of("loss", *args, "--per", "position")
    np.testing.assert_allclose(report["losses"], losses, 1e-9)
    assert report["loss"] == pytest.approx(losses.sum() / counts.sum())
    assert report["accuracy"] == (logits.argmax(axis) == labels)[labels != 0].mean()
    means = losses.reshape(rows, -1).sum(1) / np.maximum(counts, 1)
    np.testing.assert_allclose(npy_of("loss", *args), means, 1e-9)

    chances = np.exp(log_softmax(logits, axis))
    sce("softmax", x, "--axis", axis, "-o", "p.npy")
    np.testing.assert_allclose(np.load("p.npy"), chances)
    np.testing.assert_allclose(json_of("softmax", x, "--axis", axis), chances)
    table = np.loadtxt(sce("softmax", x, "--axis", axis, "-f", "csv").stdout.split(), delimiter=",")
    np.testing.assert_allclose(table, np.moveaxis(chances, axis, -1).reshape(table.shape))
    slopes = (chances - one_hot(labels, logits.shape[axis], axis)) / counts.sum()
    slopes *= np.expand_dims(labels != 0, axis)
    np.testing.assert_allclose(npy_of("grad", *args), slopes, atol=1e-14)


@pytest.mark.parametrize("shape", [(3, 100, 7), (9, 100)])
@pytest.mark.parametrize("order", "CF")
def test_many_classes_in_any_order(shape, order, small_blocks):
    small_blocks(250)
    logits, labels = random_batch(np.random.default_rng(0), shape, 1)
    report = json_of("loss", np.array(logits, order=order), labels)
    assert report["loss"] == pytest.approx(mean_loss(logits, labels, 1), rel=1e-13)
    assert report["accuracy"] == (logits.argmax(1) == labels).mean()


def test_the_number_of_threads_never_changes_a_digit(with_sizes, small_blocks):
    small_blocks(100)
    batch = random_batch(np.random.default_rng(0), (7, 5, 30, 9), 1)
    outputs = set()
    for cores in (1, 2, 3, 16):
        with_sizes(threads=cores)
        outputs.add(sce("loss", *batch, "-f", "json").stdout + sce("loss", *batch).stdout)
    assert len(outputs) == 1


def test_reading_without_preadv(monkeypatch, small_blocks):
    small_blocks(30)
    monkeypatch.setattr(files, "_HAS_PREADV", False)
    logits, labels = random_batch(np.random.default_rng(0), (4, 3, 50), 1)
    assert json_of("loss", logits, labels)["loss"] == pytest.approx(mean_loss(logits, labels, 1))


def test_shards_combine_through_sum_and_divisor():
    logits, labels = random_batch(np.random.default_rng(0), (30, 4), 1)
    options = ("--class-weights", "1,2,3,0.5", "--ignore-label", 0, "--base", 2)
    parts = [json_of("loss", logits[s], labels[s], *options) for s in (slice(7), slice(7, 30))]
    combined = sum(part["sum"] for part in parts) / sum(part["divisor"] for part in parts)
    assert combined == pytest.approx(json_of("loss", logits, labels, *options)["loss"], rel=1e-15)
