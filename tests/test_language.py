"""The losses of language models: shifts, masks, sequences, caps and bytes."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.special import logsumexp
from support import (
    assert_refused,
    codes_of,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    npy_of,
    position_losses,
    random_batch,
    saved,
    sce,
)

import sce_cli

Z, Y = random_batch(np.random.default_rng(0), (3, 8, 11), 2)
NEXT = position_losses(Z[:, :-1], Y[:, 1:])
LIKE = ("--like", "transformers")


def test_transformers_shifts_and_ignores_minus_100():
    labels = np.where(np.arange(8) < 6, Y, -100)
    assert loss_of(Z, labels, *LIKE) == approx(NEXT[:, :5].mean())
    assert loss_of(Z, labels, *LIKE, "--no-shift") == approx(position_losses(Z, Y)[:, :6].mean())
    assert sce_cli.loss(Z, labels, like="transformers") == approx(NEXT[:, :5].mean())
    assert npy_of("softmax", Z, *LIKE) == approx(np.exp(log_softmax(Z)))


def test_a_classifier_under_transformers_is_not_shifted():
    labels = Y.ravel()
    logits = 9 * np.eye(11)[labels]
    assert loss_of(logits, labels, *LIKE, "--strict") == approx(mean_loss(logits, labels))


def test_per_sequence_is_the_sum():
    assert json_of("loss", Z, Y, *LIKE, "--per", "sequence")["losses"] == approx(NEXT.sum(1))
    assert "Sequence" in sce("loss", Z, Y, *LIKE, "--per", "sequence").stdout


def test_masks_combine_and_no_other_input_is_replaced():
    ids, answer = np.tile([0, 1, 2, 0, 1, 2, 3, 4], (3, 1)), Y > 2
    np.savez("b", logits=Z, labels=Y, position_ids=ids, answer=answer)
    expected = NEXT[((ids > 0) & answer)[:, 1:]].mean()
    assert loss_of("b.npz", *LIKE, "--mask", "answer", "--mask", "position_ids") == approx(expected)
    assert sce_cli.loss(Z, Y, like="transformers", mask=[ids, answer]) == approx(expected)
    for option in ("--names", "--sample-weights", "--class-weights", "--by"):
        assert_refused("given 2 times", "loss", "b.npz", option, "1,2", option, "3,4")


def test_a_list_of_sequences_keeps_them_apart():
    torch = pytest.importorskip("torch")
    lengths = (8, 3, 5)
    lists = [[torch.tensor(x[n, :length]) for n, length in enumerate(lengths)] for x in (Z, Y)]
    torch.save(dict(zip(("logits", "labels"), lists, strict=True)), "b.pt")
    sums = [NEXT[n, : length - 1].sum() for n, length in enumerate(lengths)]
    assert json_of("loss", "b.pt", "--shift", "--per", "sequence")["losses"] == approx(sums)
    assert sce_cli.loss(*lists, shift=True) == approx(sum(sums) / 13)
    assert (
        sce("loss", "b.pt", "--shift", "--per", "position", "-f", "csv").stdout.split()[9][:4]
        == "1,0,"
    )


def test_left_padding_gets_a_note_whose_advice_works():
    mask = np.arange(8) >= np.array([[0], [3], [0]])
    np.savez("b", logits=Z, labels=np.where(mask, Y, -100), attention_mask=mask)
    assert codes_of("loss", "b.npz", *LIKE) == ["left-padding"]
    assert "left out; --like transformers" in sce("loss", "b.npz", "--shift", "-q").stderr
    assert loss_of("b.npz", "--shift") != approx(loss_of("b.npz", *LIKE))
    np.savez("c", logits=Z, labels=np.where(mask & np.roll(mask, 1), Y, -100), attention_mask=mask)
    assert not codes_of("loss", "c.npz", *LIKE)


def test_a_mask_that_may_be_the_encoders_is_asked_about_unless_the_decoder_has_its_own():
    mask, options = np.arange(8) < np.array([[8], [3], [5]]), (*LIKE, "--no-shift")
    np.savez("b", logits=Z, labels=Y, attention_mask=mask, input_ids=Y[::-1] + 1)
    assert_refused("--mask attention_mask.*--mask none", "loss", "b.npz", *options)
    np.savez("d", logits=Z, labels=Y, attention_mask=mask, decoder_attention_mask=mask[::-1])
    assert_refused("--mask decoder_attention_mask", "loss", "d.npz", *options)


def capped_loss(logits, labels, weights):
    """With a vocabulary of 9, a cap of 4, a temperature of 2 and a z-loss of 0.1."""
    z = np.where(np.isinf(logits), logits, 4 * np.tanh(logits / 4))[..., :9][labels >= 0] / 2
    labels = labels[labels >= 0]
    z_loss = 0.1 * np.mean(np.logaddexp.reduce(z, -1) ** 2)
    return np.average(position_losses(z, labels), weights=weights[labels]) + z_loss, z_loss


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [1, 2])
def test_cap_z_loss_and_vocabulary_against_finite_differences(order, axis, small_blocks):
    small_blocks(40)
    logits, labels, weights = Z.copy(), np.where(Y < 8, Y, -100), np.arange(1.0, 10)
    logits[0, :, 8] = -np.inf
    options = "--vocab-size 9 --soft-cap 4 --temperature 2 --z-loss 0.1 --ignore-label -100"
    stored = np.asarray(np.moveaxis(logits, 2, axis), order=order)
    args = (stored, labels, "--class-weights", weights, *options.split())
    report = json_of("loss", *args)
    assert (report["loss"], report["z_loss"]) == approx(capped_loss(logits, labels, weights))
    assert report["sum"] / report["divisor"] == approx(report["loss"] - report["z_loss"])
    assert (report["classes"], report["shape"]) == (9, list(stored.shape))
    steps = 1e-6 * np.eye(Z.size).reshape(-1, *Z.shape)
    slopes = [
        np.subtract(*(capped_loss(logits + s, labels, weights)[0] for s in (step, -step)))
        for step in steps
    ]
    found = np.moveaxis(npy_of("grad", *args), axis, 2)
    assert (
        found == approx(np.reshape(slopes, Z.shape) / 2e-6, abs=1e-8) and not found[..., 9:].any()
    )


def test_a_padded_vocabulary_through_a_pipe_and_in_compare(small_blocks):
    small_blocks(30)
    packed = saved("z.gz", gzip.compress(Path(saved("z.npy", Z)).read_bytes()))
    assert loss_of(packed, Y % 9, "--vocab-size", 9) == approx(
        position_losses(Z[..., :9], Y % 9).mean()
    )
    assert json_of("compare", Z, Z[..., :10], "--axis", 2, "--vocab-size", 9)["kl"] == 0
    assert_refused("label 10", "loss", Z, Y * 0 + 10, "--vocab-size", 9)


def test_the_steps_show_the_cap_and_the_z_loss():
    args, z = ("9,1", "1", "--soft-cap", 3, "--z-loss", 0.5, "--steps"), 3 * np.tanh([3, 1 / 3])
    text = sce("loss", *args).stdout
    assert f"{z[0]:.7f}" in text and f"z-loss: {np.logaddexp(*z) ** 2 / 2:.7f}" in text
    assert f"{np.cosh(3) ** -2:.7f}" in sce("grad", *args).stdout


def mean(logits, labels=Y):
    return position_losses(logits, labels).mean()


EACH, WEIGHTS = position_losses(9 * Z, Y), np.arange(1.0, 12)
FAR = (Z + 3e5).astype("f4")


@pytest.mark.parametrize(
    ("code", "logits", "number", "options"),
    [
        ("accumulation", Z, 16 * mean(Z), ()),
        ("accumulation", Z, mean(Z) / 3, ()),
        ("z-loss", Z, mean(Z) + 1e-4 * np.mean(np.logaddexp.reduce(Z, 2) ** 2), ()),
        ("soft-cap", 9 * Z, mean(50 * np.tanh(9 * Z / 50)), ()),
        ("focal", 9 * Z, np.mean(0.25 * (1 - np.exp(-EACH)) ** 2 * EACH), ()),
        ("zero-padded", Z, mean(np.pad(Z, ((0, 0), (0, 0), (0, 5)))), ()),
        ("clipped", 9 * Z, -np.log(np.exp(-EACH) + 1e-10).mean(), ()),
        (
            "cancellation",
            FAR,
            (logsumexp(FAR, 2) - np.take_along_axis(FAR, Y[..., None], 2)[..., 0]).mean(),
            (),
        ),
        (
            "mean-of-means",
            9 * Z,
            np.average(EACH, 1, WEIGHTS[Y]).mean(),
            ("--class-weights", WEIGHTS),
        ),
    ],
)
def test_the_doctor_knows_the_recipes_of_large_models(code, logits, number, options):
    report = json_of("doctor", logits, Y, "--reported", f"{number:.7f}", *options, code=1)
    assert [match["code"] for match in report["matches"]] == [code]
