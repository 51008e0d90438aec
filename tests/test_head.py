"""--head: logits from hidden states, against the product in NumPy."""

import json
import os

import numpy as np
import pytest
from pytest import approx
from safetensors.numpy import save_file
from support import (
    answers_to,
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
Y = np.where(RNG.random((3, 50)) < 0.6, -100, (Z + RNG.gumbel(size=Z.shape)).argmax(-1))
KEPT = Y != -100
LOSS = mean_loss(Z[KEPT], Y[KEPT])


def loss_with(logits):
    return approx(mean_loss(logits[KEPT], Y[KEPT]), rel=1e-13)


def model(tensors, **config):
    os.makedirs("model", exist_ok=True)
    save_file(tensors | {"layers.0.mlp.weight": W[::-1].copy()}, "model/model.safetensors")
    saved("model/config.json", json.dumps({"model_type": "llama"} | config))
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
    (same_head,) = answers_to("compare", H, H, "--head", W)
    assert json_of(*same_head)["kl"] == 0
    with pytest.raises(sce_cli.InputError, match=r"head=head, head_b=head\)"):
        sce_cli.compare(H, H, head=W)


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
        ({"transformer.wte.weight": W}, {"model_type": "gpt2"}, Z),
        ({"model.embed_tokens.weight": W, "lm_head.bias": BIAS}, {"model_type": "phi"}, Z + BIAS),
        (
            {"model.shared.weight": W, "final_logits_bias": BIAS[None]},
            {"model_type": "bart"},
            Z + BIAS,
        ),
        ({"lm_head.weight": W}, {"model_type": "gemma2"}, 30 * np.tanh(Z / 30)),
        (
            {"lm_head.weight": W},
            {"model_type": "paligemma", "text_config": {"final_logit_softcapping": 3}},
            3 * np.tanh(Z / 3),
        ),
        ({"lm_head.weight": W}, {"model_type": "cohere", "logit_scale": 0.25}, Z / 4),
        (
            {"lm_head.weight": W},
            {"model_type": "cohere2_vision", "text_config": {"logit_scale": 2}},
            Z,
        ),
        ({"lm_head.weight": W}, {"model_type": "granite", "logits_scaling": 4}, Z / 4),
        ({"lm_head.weight": W}, {"model_type": "hyperclovax", "logits_scaling": 2}, Z * 2),
        ({"shared.weight": W}, {"model_type": "t5", "d_model": 8}, Z / 8**0.5),
        ({"shared.weight": W}, {"model_type": "mt5", "d_model": 8}, Z),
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
    saved("config.json", '{"model_type": "llama"}')
    assert loss_of(H, Y, "--head", ".") == loss_with(Z)
    os.remove("b.safetensors")
    assert_refused("b.safetensors, which is missing", "loss", H, Y, "--head", ".")


@pytest.mark.parametrize(
    ("tensors", "config", "pattern"),
    [
        ({"lm_head.weight": W[:, :7].copy()}, {}, "8 wide.*21×7"),
        ({"lm_head.weight": W.astype("i1")}, {}, "quantised"),
        ({"lm_head.qweight": W.astype("i4"), "model.embed_tokens.weight": W}, {}, "quantised"),
        ({"lm_head.weight": W, "lm_head.weight_scale": BIAS}, {}, "quantised"),
        ({"lm_head.weight": W}, {"model_type": "granite", "logits_scaling": 0}, "no usable scale"),
        ({"model.embed_tokens.weight": W}, {"tie_word_embeddings": False}, "no lm_head.weight"),
        ({"lm_head.weight": W, "lm_head.bias": BIAS[:20]}, {}, "20 values"),
    ],
)
def test_a_head_that_cannot_serve_is_named(tensors, config, pattern):
    assert_refused(pattern, "loss", H, Y, "--head", model(tensors, **config))


def batch(name="b.npz", witness=Z, states=H):
    np.savez(name, hidden_states=states, labels=Y, last_logits=witness[:, -1].astype("f4"))
    return name


def as_bfloat16(values):
    return ((values.astype("f4").view("u4") + 0x8000) & 0xFFFF0000).view("f4")


@pytest.mark.parametrize(
    "config", [{"model_type": "mpt", "logit_scale": 3}, {"architectures": ["LlamaModel"]}]
)
def test_an_unlisted_model_needs_a_witness(config):
    folder = model({"lm_head.weight": W}, **config)
    assert past_the_stop("head-transform", "loss", H, Y, "--head", folder)["loss"] == loss_with(Z)
    for witness in (Z, Z.astype("f2"), as_bfloat16(Z)):
        assert loss_of(batch(witness=witness), "--head", folder) == loss_with(Z)
    assert loss_of(H, Y, "--head", f"{folder}:lm_head.weight") == loss_with(Z)


def test_a_witness_is_held_against_any_head_in_every_batch():
    steps = np.abs(W).max(axis=1, keepdims=True) / 127
    assert_refused("last_logits differs", "loss", batch(), "--head", (W / steps).round() * steps)
    os.mkdir("shards")
    batch("shards/1.npz"), batch("shards/2.npz", states=H[:, ::-1])
    assert_refused("2.npz:last_logits differs.*head-witness", "loss", "shards", "--head", W)
    assert_refused("logits.:, -1", "loss", batch(witness=Z[..., :5]), "--head", W)


def test_a_factor_that_mends_the_witness_is_offered_as_the_temperature():
    folder = model({"lm_head.weight": W}, model_type="quokka")
    mended, _ = offered_losses(batch(witness=Z / 3), "--head", folder)
    assert mended == approx(mean_loss(Z[KEPT] / 3, Y[KEPT]), rel=1e-6)
    capped = 2 * np.tanh(Z / 2)
    assert loss_of(batch(witness=capped), "--head", folder, "--soft-cap", 2) == loss_with(capped)


def test_the_witness_of_b_shows_whether_it_shares_the_head():
    assert json_of("compare", batch("a.npz"), batch(), "--head", W)["kl"] == 0
    for other in (W.round(1), 2 * W):
        words = ("compare", "a.npz", batch(witness=H @ other.T), "--head", saved("w.npy", W))
        assert_refused("b.npz:last_logits.*--head-b", *words)
        assert json_of(*words, "--head-b", other)["kl"] > 0


def test_states_that_fit_far_worse_than_a_guess_are_doubted_only_without_a_witness():
    folder = model({"lm_head.weight": W})
    found = past_the_stop("head-fit", "loss", -4 * H, Y, "--head", folder)
    assert found["loss"] == loss_with(-4 * Z)
    assert loss_of(batch(witness=-4 * Z, states=-4 * H), "--head", folder) == loss_with(-4 * Z)
    assert loss_of(-4 * H, Y, "--head", W) == loss_with(-4 * Z)


def test_an_adapter_and_a_picked_quantised_tensor_are_refused():
    folder = model({"out.weight": W, "out.weight_scale": BIAS})
    assert_refused("quantised", "loss", H, Y, "--head", f"{folder}:out.weight")
    saved("model/adapter_config.json", "{}")
    for head in (folder, "model/model.safetensors"):
        assert_refused("merge", "loss", H, Y, "--head", head)


def test_the_folder_names_the_tokens_and_none_of_its_files_is_replaced():
    folder, vocabulary = model({"lm_head.weight": W}), {f"t{index}": index for index in range(21)}
    saved("model/tokenizer.json", json.dumps({"model": {"vocab": vocabulary}}))
    listed = json_of("loss", H, Y, "--head", folder, "--per", "class", "--details")
    assert listed["details"][3]["name"] == "t3"
    for head in (folder, "model/model.safetensors"):
        for name in ("config.json", "tokenizer.json", "model.safetensors"):
            words = ("loss", H, Y, "--head", head, "-f", "json", "-o", f"model/{name}")
            assert_refused("overwrite an input", *words)


def test_pytorch_takes_the_product_on_a_device():
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(8, 21)
    layer.load_state_dict({"weight": torch.tensor(W), "bias": torch.tensor(BIAS)})
    assert sce_cli.loss(torch.tensor(H), Y, head=layer, device="cpu") == loss_with(Z + BIAS)
    assert_refused("on 'cuda:99'", "loss", H, Y, "--head", W, "--device", "cuda:99")
    assert_refused("need --head", "loss", Z, Y, "--device", "cpu")


def test_a_factor_of_a_is_not_passed_on_to_b_and_keeps_the_users_temperature():
    head = ("--head", saved("w.npy", W))
    scaled = batch("a.npz", witness=Z / 2)
    same = answers_to("compare", scaled, batch(witness=Z / 2), *head)[0]
    assert json_of(*same)["loss_b"] == approx(mean_loss(Z[KEPT] / 2, Y[KEPT]), rel=1e-6)
    batch(witness=Z)
    assert_refused("b.npz:last_logits differs", *same)
    warmer = offered_losses(scaled, *head, "--temperature", 3)[0]
    assert warmer == approx(mean_loss(Z[KEPT] / 6, Y[KEPT]), rel=1e-6)


def test_a_kernel_has_its_bias_beside_it():
    np.savez("layer", kernel=W.T, bias=BIAS)
    assert loss_of(H, Y, "--head", "layer.npz:kernel") == loss_with(Z + BIAS)
