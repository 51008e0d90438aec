"""The gradient, by central differences and against PyTorch."""

import numpy as np
import pytest
from support import assert_refused, random_batch, random_shape

import sce_cli
from sce_cli.maths.conventions import CONVENTIONS, NORMALIZATIONS


def central_differences(function, point, step=1e-5):
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + nudge) - function(point - nudge)) / (2 * step) for nudge in nudges]
    return np.reshape(slopes, point.shape)


def soft_targets(rng, shape, axis):
    targets = rng.random(shape)
    return targets / targets.sum(axis, keepdims=True)


@pytest.mark.parametrize("seed", range(60))
def test_central_differences_across_the_options(seed):
    rng = np.random.default_rng(seed)
    shape, axis = (2, 3, 4), int(rng.integers(3))
    logits, labels = random_batch(rng, shape, axis)
    offered = {
        "like": str(rng.choice(list(CONVENTIONS))),
        "normalization": str(rng.choice(NORMALIZATIONS)),
        "class_weights": rng.random(shape[axis]),
        "sample_weights": rng.random(labels.shape),
        "label_smoothing": 0.2,
        "loss_weight": -0.7,
        "temperature": 2.5,
        "base": 2,
        "shift": True,
        "ignore_label": 1,
    }
    options = {name: value for name, value in offered.items() if rng.random() < 0.5}
    options |= {"axis": axis, "from_": "logits"}
    if seed % 3 == 0:
        labels = soft_targets(rng, shape, axis)
    expected = central_differences(lambda z: sce_cli.loss(z, labels, **options), logits)
    np.testing.assert_allclose(sce_cli.gradient(logits, labels, **options), expected, atol=1e-7)


def test_an_ignored_position_has_no_gradient_whatever_it_holds():
    slopes = sce_cli.gradient([[np.nan, np.inf], [0, 0]], [9, 0], ignore_label=9)
    assert slopes.tolist() == [[0, 0], [-0.5, 0.5]]


def test_clipping_leaves_the_gradient_alone():
    assert sce_cli.gradient([1000, 0], 1, like="caffe").tolist() == [1, -1]


def test_only_logits_have_a_gradient():
    assert_refused("--from logits", "grad", "0.5,0.5", "0", "--from", "probabilities")


def test_500_random_combinations_agree_with_pytorch():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    for _ in range(500):
        shape, _ = random_shape(rng)
        logits, labels = random_batch(rng, shape, 1)
        options = {
            "reduction": str(rng.choice(["mean", "sum"])),
            "label_smoothing": float(rng.choice([0, 0, 0.1, 1])),
        }
        if rng.random() < 0.3:
            labels = soft_targets(rng, shape, 1) * rng.choice([1, 1.7])
        else:
            ignored = int(rng.choice([-100, 255, 0]))
            labels[rng.random(labels.shape) < 0.2] = ignored
            options |= {} if ignored == -100 else {"ignore_index": ignored}
        weights = rng.random(shape[1]) if rng.random() < 0.5 else None

        tensor = torch.tensor(logits, requires_grad=True)
        weight = None if weights is None else torch.tensor(weights)
        expected = torch.nn.functional.cross_entropy(
            tensor, torch.tensor(labels), weight, **options
        )
        expected.backward()
        options |= {"like": "torch", "class_weights": weights}
        np.testing.assert_allclose(sce_cli.loss(logits, labels, **options), expected.item(), 1e-10)
        if expected.isfinite():
            slopes = sce_cli.gradient(logits, labels, **options)
            np.testing.assert_allclose(slopes, tensor.grad.numpy(), 1e-10, 1e-13)
