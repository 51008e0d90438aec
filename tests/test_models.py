"""What a loop over a model of transformers hands to a meter. The models here are stand-ins."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from support import loss_of, mean_loss

import sce_cli

torch = pytest.importorskip("torch")

RNG = np.random.default_rng(0)
H, W = (torch.tensor(RNG.standard_normal(shape)).float() for shape in ((4, 9, 6), (11, 6)))
Z = H.double() @ W.double().T
Y = (Z + torch.tensor(RNG.gumbel(size=Z.shape))).argmax(-1)
LOSS = mean_loss(Z.numpy(), Y.numpy())


class CohereForCausalLM(torch.nn.Module):
    def __init__(self, **config):
        super().__init__()
        self.lm_head = torch.nn.Linear(6, 11, bias=False)
        self.lm_head.weight.data = W.clone()
        self.config = SimpleNamespace(to_dict=lambda: {"model_type": "cohere", **config})

    def get_output_embeddings(self):
        return self.lm_head


def metered(*batch, **options):
    meter = sce_cli.Meter(**options)
    meter.update(*batch)
    return meter.report()


def test_a_model_is_a_head_by_the_table_or_by_a_witness():
    halved = metered(H, Y, head=CohereForCausalLM(logit_scale=0.5))
    assert halved.loss == approx(mean_loss(Z.numpy() / 2, Y.numpy()))
    unlisted = CohereForCausalLM(model_type="quokka")
    with pytest.raises(sce_cli.InputError, match=r"quokka.*last_logits"):
        metered(H, Y, head=unlisted)
    witnessed = {"hidden_states": H, "last_logits": Z[:, -1]}
    assert metered(witnessed, Y, head=unlisted).loss == approx(LOSS)


def test_a_layer_with_an_adapter_or_scales_is_refused():
    for name, pattern in (("base_layer", "merge"), ("weight_scale", "quantised")):
        model = CohereForCausalLM()
        model.lm_head.register_buffer(name, torch.ones(1))
        with pytest.raises(sce_cli.InputError, match=pattern):
            metered(H, Y, head=model)


def test_reset_reads_the_layer_again():
    layer = torch.nn.Linear(6, 11, bias=False)
    meter = sce_cli.Meter(head=layer)
    meter.update(H, Y)
    layer.weight.data = W
    meter.reset()
    meter.update(H, Y)
    assert meter.report().loss == approx(LOSS)


def test_a_models_output_as_a_tuple():
    loss, cache, layers = torch.tensor(1.0), object(), (-H, H)
    for output in ((Z,), (Z, cache), (loss, Z), (loss, Z, cache, layers)):
        assert metered(output, Y).loss == approx(LOSS)
    for output in ((H, cache), (Z, cache, layers), (loss, Z, layers)):
        assert metered(output, Y, head=W).loss == approx(LOSS)
    assert metered(tuple(Z), Y).loss == approx(LOSS)


def test_a_tokenizer_gives_the_names_and_their_bytes():
    vocabulary = {f"Ġ{letter}": index for index, letter in enumerate("abcdefghijk")}
    document = json.dumps({"model": {"vocab": vocabulary}, "decoder": {"type": "ByteLevel"}})
    slow = SimpleNamespace(get_vocab=lambda: vocabulary)
    fast = SimpleNamespace(**vars(slow), backend_tokenizer=SimpleNamespace(to_str=lambda: document))
    assert metered(Z, Y, names=fast).bits_per_byte == approx(LOSS / np.log(2) / 2)
    assert metered(Z, Y, names=slow, per="class", details=True).details[1]["name"] == "Ġb"
    with pytest.raises(sce_cli.InputError, match="names or a tokenizer"):
        metered(Z, Y, names=object())


def test_a_reports_repr_fits_a_few_lines():
    lines = repr(metered(Z, Y, per="position", details=True)).splitlines()
    assert lines[0].startswith(f"LossReport(loss={LOSS:.7g}, ")
    assert len(lines) <= 4 and max(map(len, lines)) <= 80


@pytest.mark.parametrize("wrapped", [lambda logits: logits, lambda logits: {"logits": logits}])
def test_a_tensor_on_a_device_is_copied_a_block_at_a_time(wrapped, small_blocks):
    copied = []

    class OnADevice(torch.Tensor):
        device = SimpleNamespace(type="cuda")

        def cpu(self):
            copied.append(self.numel())
            return self.as_subclass(torch.Tensor)

    small_blocks(44)
    assert metered(wrapped(Z.as_subclass(OnADevice)), Y).loss == approx(LOSS)
    assert 0 < max(copied) <= 44


@pytest.mark.parametrize("has_labels", [False, True])
def test_the_side_of_the_padding_changes_nothing(has_labels):
    lengths, tokens = (9, 7, 4, 2), np.roll(Y.numpy(), 1, axis=1)
    real = np.arange(9) < np.array(lengths)[:, None]
    expected = mean_loss(Z.numpy()[:, :-1][real[:, 1:]], tokens[:, 1:][real[:, 1:]])
    batch = {"logits": Z.numpy(), "input_ids": tokens * real, "attention_mask": real * 1}
    batch |= {"labels": np.where(real, tokens, -100)} if has_labels else {}
    np.savez("right", **batch)
    moved = {
        name: [np.roll(row, 9 - length, axis=0) for row, length in zip(rows, lengths, strict=True)]
        for name, rows in batch.items()
    }
    np.savez("left", **moved)
    assert [loss_of("right.npz"), loss_of("left.npz")] == approx([expected] * 2)
    assert loss_of("left.npz", "--like", "transformers") != approx(expected)
    assert loss_of("left.npz", "--mask", "attention_mask") != approx(expected)
