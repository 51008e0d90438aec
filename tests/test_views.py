"""Masks, first labels, resizing and binary models, against PyTorch and plain NumPy."""

import numpy as np
import pytest
from pytest import approx
from support import (
    assert_refused,
    codes_of,
    json_of,
    loss_of,
    mean_loss,
    npy_of,
    offered_losses,
    random_batch,
    saved,
    sce,
)

import sce_cli

seeds = pytest.mark.parametrize("seed", range(6))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@seeds
@pytest.mark.parametrize("order", "CF")
def test_a_mask_with_every_other_option_equals_torch(seed, order, torch, small_blocks):
    small_blocks(20)
    rng = np.random.default_rng(seed)
    logits, labels = random_batch(rng, (3, 5, 7), 1)
    mask, weights, shift = rng.random(labels.shape) < 0.7, rng.random(5), seed % 2
    z, y = torch.tensor(logits, requires_grad=True), torch.tensor(np.where(mask, labels, -100))
    expected = torch.nn.functional.cross_entropy(
        z[..., : 7 - shift], y[:, shift:], torch.tensor(weights), label_smoothing=0.1
    )
    expected.backward()
    args = [
        np.array(logits, order=order),
        np.where(mask, labels + 1, 77),
        "--first-label",
        1,
        "--like",
        "torch",
    ]
    args += [
        "--mask",
        np.array(mask, order=order),
        "--class-weights",
        weights,
        "--label-smoothing",
        0.1,
    ]
    args += ["--shift"] * shift
    assert loss_of(*args) == approx(expected.item(), rel=1e-13)
    np.testing.assert_allclose(npy_of("grad", *args), z.grad, atol=1e-15)


@seeds
@pytest.mark.parametrize("aligned", [False, True])
def test_resizing_equals_interpolate(seed, aligned, torch, small_blocks):
    small_blocks(40)
    rng = np.random.default_rng(seed)
    logits = rng.standard_normal((2, 4, *rng.integers(1, 9, 2)))
    labels = rng.integers(4, size=(2, *rng.integers(2, 14, 2)))
    functional = torch.nn.functional
    large = functional.interpolate(
        torch.tensor(logits), labels.shape[1:], mode="bilinear", align_corners=aligned
    )
    expected = functional.cross_entropy(large, torch.tensor(labels), reduction="none").numpy()
    options = {"resize": True, "align_corners": aligned, "per": "position"}
    for found in (
        sce_cli.losses(logits, labels, axis=1, **options),
        sce_cli.losses(logits, labels[:, None], axis=1, **options),
        sce_cli.losses(np.moveaxis(logits, 1, -1), labels, axis=-1, **options),
        [sce_cli.losses(z, y, axis=0, **options) for z, y in zip(logits, labels, strict=True)],
        sce_cli.losses(logits, np.moveaxis(np.eye(4)[labels], -1, 1), axis=1, **options),
    ):
        np.testing.assert_allclose(found, expected, 1e-12)
    one = functional.binary_cross_entropy_with_logits(large[:, 0], torch.tensor(labels % 2.0))
    assert loss_of(
        logits[:, :1], labels % 2, "--binary", "--resize", *["--align-corners"] * aligned
    ) == approx(one.item())


def test_resizing_keeps_a_masked_class_masked():
    logits = np.stack([np.zeros((2, 2)), np.zeros((2, 2)), np.full((2, 2), -np.inf)])
    assert loss_of(logits, np.zeros((3, 5)), "--resize") == approx(np.log(2))


@seeds
@pytest.mark.parametrize("shape", [(7,), (4, 3), (2, 1, 3, 5)])
def test_binary_losses_and_gradients_equal_torch(seed, shape, torch, small_blocks):
    small_blocks(8)
    rng = np.random.default_rng(seed)
    logits, weights = 4 * rng.standard_normal(shape), rng.random(shape)
    labels = rng.random(shape) if seed % 2 else rng.integers(2, size=shape) + 0.0
    z, y, w = torch.tensor(logits, requires_grad=True), torch.tensor(labels), torch.tensor(weights)
    expected = torch.nn.BCEWithLogitsLoss(w, pos_weight=torch.tensor(2.5))(z, y)
    expected.backward()
    options = ("--binary", "--like", "torch", "--sample-weights", saved("w.npy", weights))
    assert loss_of(logits, labels, *options, "--class-weights", "1,2.5") == approx(
        expected.item(), rel=1e-13
    )
    np.testing.assert_allclose(
        npy_of("grad", logits, labels, *options, "--class-weights", "1,2.5"), z.grad, 1e-12
    )
    chances = z.detach().sigmoid()
    np.testing.assert_allclose(json_of("softmax", logits, "--binary"), chances, 1e-14)
    chances.view(-1)[:2] = torch.tensor([0.0, 1.0])
    found = loss_of(chances.numpy(), labels, *options, "--from", "probabilities")
    assert found == approx(torch.nn.BCELoss(w)(chances, y).item(), rel=1e-12)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("45 1", 2.8625185805493937e-20),  # mpmath
        ("0,0.5,1 1,0,0 --like sklearn", 24.260151319598084),  # scikit-learn 1.9.1
        ("[[0,0],[0,0],[0,0]] [[0,1],[1,1],[0,0]] --like caffe --from logits", 2 * np.log(2)),
        ("0,0,9 1,0.5,-1 --ignore-label -1 --from logits", np.log(2)),
        ("0,0,9 1,0,7 --mask 1,1,0 --from logits", np.log(2)),
        ("2,-2 2,1 --first-label 1", np.log1p(np.exp(-2))),
        ("2,-2 255,0", np.log1p(np.exp(-2))),
        ("2,-2 255,0 --ignore-label 255", np.log1p(np.exp(-2))),
        ("-0.5,-2 1,0 --from log-probabilities", (0.5 - np.log1p(-np.exp(-2))) / 2),
        ("0.8 1 --from probabilities --temperature 2", np.log(1.5)),
    ],
)
def test_binary_conventions(line, expected):
    assert loss_of(*line.split(), "--binary") == approx(expected, rel=1e-13)


def test_the_caps_of_keras_in_float32():
    options = ("--binary", "--like", "keras", "--from", "probabilities")
    assert npy_of("loss", np.float32([0, 1]), "1,0", *options) == approx([16.118095, 15.942385])


@pytest.mark.parametrize("first", [0.9, 0.5])
def test_sklearn_takes_a_vector_for_a_binary_model(first):
    expected = -np.log([first, 0.65, 0.85]).mean()
    assert loss_of(f"{first},0.35,0.15", "1,0,0", "--like", "sklearn") == approx(expected)


def test_a_sigmoid_layer_implies_binary():
    net = saved(
        "net.prototxt", 'layer { type: "SigmoidCrossEntropyLoss" loss_param { ignore_label: 9 } }'
    )
    assert loss_of(
        "[[0,0,0],[0,0,0]]", "[[0,1,9],[1,1,1]]", "--prototxt", net, "--from", "logits"
    ) == approx(2.5 * np.log(2))


def test_binary_csv_keeps_the_columns_of_the_input():
    text = sce(
        "softmax",
        saved("t.csv", "cat,dog\n0.0,0.0\n0.0,0.0\n"),
        "--binary",
        "--from",
        "logits",
        "-f",
        "csv",
    ).stdout
    assert text == "cat,dog\n0.5,0.5\n0.5,0.5\n"


@pytest.mark.parametrize("name", ["attention_mask", "loss_mask", "assistant_masks"])
def test_an_unused_mask_is_asked_about_only_if_it_would_matter(name):
    logits, labels = random_batch(np.random.default_rng(0), (2, 4, 5), 2)
    mask = np.array([[1, 1, 1, 1], [1, 1, 0, 0]])
    np.savez("a.npz", logits=logits, labels=labels, **{name: mask})
    assert offered_losses("a.npz") == approx(
        [mean_loss(logits[mask == 1], labels[mask == 1]), mean_loss(logits, labels)]
    )
    np.savez("b.npz", logits=logits, labels=np.where(mask, labels, -100), **{name: mask})
    assert codes_of("loss", "b.npz", "--axis", 2, "--ignore-label", -100) == []


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("[[1,2],[3,4]] 0,1 --mask 1,1,1", "one value per position"),
        ("[[1,2],[3,4]] 0,1 --mask 0,-10000", "a mask is 1"),
        ("[[1,2],[3,4]] 0,1 --first-label 1", "label 0 at index .0.*from 1 to 2"),
        ("[[1,2],[3,4]] 0,1 --resize", "needs images"),
        ("1,2 0 --align-corners", "needs --resize"),
        ("1,2,3 0,1,2 --binary", r"label 2 at index \[2\]"),
        ("1,2,3 0,1 --binary", "its own label"),
        ("1,nan 0,1 --binary", r"nan at index \[1\]"),
        ("0.2,1.5 0,1 --binary --from probabilities", r"1.5 at index \[1\]"),
    ],
)
def test_refusals(line, pattern):
    assert_refused(pattern, "loss", *line.split())


@pytest.mark.parametrize("like", [(), ("--like", "torch")])
def test_as_many_tokens_as_classes_are_a_question_under_shift(like):
    logits, labels = random_batch(np.random.default_rng(0), (2, 6, 6), 2)
    assert offered_losses(logits, labels, "--shift", *like)[0] == approx(
        mean_loss(logits[:, :-1], labels[:, 1:])
    )


def test_resizing_with_the_classes_at_either_end_and_masks_of_one_channel():
    rng = np.random.default_rng(0)
    logits, labels = rng.standard_normal((2, 3, 16, 24)), rng.integers(3, size=(2, 32, 48))
    last, expected = np.moveaxis(logits, 1, -1), loss_of(logits, labels, "--resize")
    assert not codes_of("loss", logits, labels, "--resize")
    assert offered_losses(last, labels, "--resize")[0] == approx(expected)
    assert loss_of(logits, labels[..., None], "--resize") == expected
    assert json_of("compare", logits, last, labels, "--resize")["kl"] < 1e-25
    binary = ("--binary", "--resize")
    assert loss_of(last[..., :1], labels[..., None] % 2, *binary) == approx(
        loss_of(logits[:, 0], labels % 2, *binary)
    )


def test_resizing_landscape_and_portrait_images_together():
    rng, losses = np.random.default_rng(0), []
    for number, (height, width) in enumerate([(6, 8), (8, 6)]):
        np.save(f"logits_{number}", rng.standard_normal((4, height, width)))
        np.save(f"labels_{number}", rng.integers(4, size=(2 * height, 2 * width)))
        losses.append(
            loss_of(f"logits_{number}.npy", f"labels_{number}.npy", "--resize", "--axis", 0)
        )
    assert loss_of("logits_*.npy", "labels_*.npy", "--resize") == approx(np.mean(losses))


def test_a_tiny_probability_of_yes_keeps_its_loss():
    assert loss_of("1e-20", "0", "--binary", "--from", "probabilities") == 1e-20
