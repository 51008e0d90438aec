"""--head: logits from hidden states, against the product in NumPy."""

import json
import os

import numpy as np
import pytest
from pytest import approx
from safetensors.numpy import save_file
from support import (
    assert_refused,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    npy_of,
    offered_losses,
    past_the_stop,
    saved,
)

import sce_cli
from sce_cli.arrays.product import Head

RNG = np.random.default_rng(0)
H, W, BIAS = (RNG.standard_normal(shape).astype("f4") for shape in ((3, 50, 8), (21, 8), 21))
Z = H.astype(float) @ W.T.astype(float)
Y = np.where(RNG.random((3, 50)) < 0.6, -100, RNG.integers(21, size=(3, 50)))
KEPT = Y != -100
LOSS = mean_loss(Z[KEPT], Y[KEPT])


def loss_with(logits):
    return approx(mean_loss(logits[KEPT], Y[KEPT]), rel=1e-13)


def model(tensors, **config):
    os.makedirs("model", exist_ok=True)
    save_file(tensors | {"layers.0.mlp.weight": W[::-1].copy()}, "model/model.safetensors")
    saved("model/config.json", json.dumps(config))
    return "model"


@pytest.mark.parametrize("block", [21, 150, 2**18])
def test_every_command_gives_what_it_gives_for_the_logits(block, small_blocks):
    small_blocks(block)
    head = ("--head", saved("w.npy", W))
    for command, options in [
        ("loss", ("--per", "position", "--shift", "--vocab-size", 21, "--z-loss", 0.1)),
        ("loss", ("--by", "a,b,a", "--label-smoothing", 0.1)),
        ("calibrate", ()),
        ("doctor", ()),
        ("sanity", ()),
    ]:
        ours = json_of(command, H, Y, *head, *options, code=None)
        theirs = json_of(command, Z, Y, *options, code=None)
        assert ours["loss"] == approx(theirs["loss"], rel=1e-13)
        assert np.allclose(ours.get("losses", 0), theirs.get("losses", 0))
    assert npy_of("softmax", H, *head) == approx(np.exp(log_softmax(Z)))


def test_compare_takes_one_head_or_two():
    coarse = W.round(1)
    expected = sce_cli.compare(Z, H.astype(float) @ coarse.T, Y).kl
    assert sce_cli.compare(H, H, Y, head=W, head_b=coarse).kl == approx(expected, rel=1e-9)
    assert sce_cli.compare(Z, H, Y, head_b=W).kl == approx(0, abs=1e-20)
    assert json_of("compare", H, H, "--head", W)["kl"] == 0


def test_no_product_is_taken_at_ignored_positions(monkeypatch):
    rows, original = [], Head.logits_of
    monkeypatch.setattr(Head, "logits_of", lambda *a: rows.append(len(a[1])) or original(*a))
    labels = np.where(np.arange(6000) % 100, -100, 3)
    sce_cli.loss(np.tile(H[0], (120, 1)), labels, head=W, shift=False, first_label=0)
    assert sum(rows) < 200


@pytest.mark.parametrize(
    ("tensors", "config", "logits"),
    [
        ({"lm_head.weight": W, "model.embed_tokens.weight": -W}, {}, Z),
        ({"transformer.wte.weight": W}, {}, Z),
        ({"lm_head.weight": W, "lm_head.bias": BIAS}, {}, Z + BIAS),
        ({"model.shared.weight": W, "final_logits_bias": BIAS[None]}, {}, Z + BIAS),
        (
            {"lm_head.weight": W},
            {"text_config": {"final_logit_softcapping": 3}},
            3 * np.tanh(Z / 3),
        ),
        ({"lm_head.weight": W}, {"logit_scale": 0.25}, Z / 4),
        ({"lm_head.weight": W}, {"model_type": "granite", "logits_scaling": 4}, Z / 4),
        ({"lm_head.weight": W}, {"model_type": "hyperclovax", "logits_scaling": 4}, Z * 4),
        ({"shared.weight": W}, {"model_type": "t5", "d_model": 8}, Z / 8**0.5),
        (
            {"lm_head.weight": W},
            {"model_type": "t5", "d_model": 8, "tie_word_embeddings": False},
            Z,
        ),
    ],
)
def test_a_models_folder_gives_its_head_bias_scale_and_cap(tensors, config, logits):
    assert loss_of(H, Y, "--head", model(tensors, **config)) == loss_with(logits)


def test_other_forms_of_a_head():
    assert loss_of(H, Y, "--head", W.T, "--head-bias", BIAS) == loss_with(Z + BIAS)
    np.savez("batch", last_hidden_state=H, labels=Y, pooled=H[:, 0])
    assert loss_of("batch.npz", "--head", W) == loss_with(Z)
    assert_refused("hidden states.*--head", "loss", "batch.npz")
    folder = model({"classifier.weight": W, "word_embeddings.weight": -W})
    assert offered_losses(H, Y, "--head", folder) == [loss_with(Z)]


def test_the_states_of_every_layer_are_named():
    layers, head = np.stack([-H, H]), ("--head", saved("w.npy", W))
    assert_refused("head's output.*only the last layer's", "loss", layers, Y, *head)
    assert loss_of(layers[-1], Y, *head) == approx(LOSS)


def test_a_hubs_name_is_not_downloaded():
    assert_refused("save_pretrained", "loss", H, Y, "--head", "distilbert/distilgpt2")


def test_only_the_shard_with_the_head_is_needed():
    save_file({"lm_head.weight": W}, "b.safetensors")
    shards = {"layers.0.weight": "a.safetensors", "lm_head.weight": "b.safetensors"}
    saved("model.safetensors.index.json", json.dumps({"weight_map": shards}))
    assert loss_of(H, Y, "--head", ".") == loss_with(Z)
    os.remove("b.safetensors")
    assert_refused("b.safetensors, which is missing", "loss", H, Y, "--head", ".")


@pytest.mark.parametrize(
    ("tensors", "config", "pattern"),
    [
        ({"lm_head.weight": W[:, :7].copy()}, {}, "8 wide.*21×7"),
        ({"lm_head.weight": W.astype("i1")}, {}, "quantised"),
        ({"lm_head.qweight": W.astype("i4"), "embed_tokens.weight": W}, {}, "quantised"),
        ({"lm_head.weight": W, "lm_head.weight_scale": BIAS}, {}, "quantised"),
        ({"embed_tokens.weight": W}, {"tie_word_embeddings": False}, "no lm_head.weight"),
        ({"lm_head.weight": W, "lm_head.bias": BIAS[:20]}, {}, "20 values"),
    ],
)
def test_a_head_that_cannot_serve_is_named(tensors, config, pattern):
    assert_refused(pattern, "loss", H, Y, "--head", model(tensors, **config))


def test_what_the_checkpoint_does_and_sce_cannot_stops_the_run():
    folder = model({"lm_head.weight": W}, logits_scaling=4)
    past_the_stop("head-scale", "loss", H, Y, "--head", folder)
    folder = model({"word_embeddings.weight": W, "cls.predictions.transform.dense.weight": W})
    past_the_stop("head-transform", "loss", H, Y, "--head", folder)


def test_pytorch_takes_the_product_on_a_device():
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(8, 21)
    layer.load_state_dict({"weight": torch.tensor(W), "bias": torch.tensor(BIAS)})
    assert sce_cli.loss(torch.tensor(H), Y, head=layer, device="cpu") == loss_with(Z + BIAS)
    assert_refused("on 'cuda:99'", "loss", H, Y, "--head", W, "--device", "cuda:99")
    assert_refused("need --head", "loss", Z, Y, "--device", "cpu")
