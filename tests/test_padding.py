"""Padding that no mask marks is asked about, and does not hide a missing shift."""

import numpy as np
import pytest
from pytest import approx
from support import (
    answers_to,
    assert_refused,
    json_of,
    loss_of,
    mean_loss,
    offered_losses,
    position_losses,
)

import sce_cli

PAD = 1999


def padded(lengths=(12, 5), *, on_the_left=False):
    """Gives the logits of a model that knows its text but not the padding, and the tokens."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(PAD, size=(len(lengths), max(lengths)))
    logits = rng.standard_normal((*tokens.shape, PAD + 1))
    for row, length in enumerate(lengths):
        tokens[row, slice(0, -length) if on_the_left else slice(length, None)] = PAD
        logits[row, np.arange(max(lengths) - 1), tokens[row, 1:]] += 5
    logits[..., PAD] = -15
    return logits, tokens


def without_padding(logits, tokens):
    return position_losses(logits[:, :-1], tokens[:, 1:])[tokens[:, 1:] != PAD].mean()


@pytest.mark.parametrize("on_the_left", [False, True])
def test_padding_is_asked_about(on_the_left):
    logits, tokens = padded(on_the_left=on_the_left)
    with_padding = mean_loss(logits[:, :-1], tokens[:, 1:])
    expected = [without_padding(logits, tokens), with_padding]
    assert offered_losses(logits, tokens, "--shift") == approx(expected)
    assert offered_losses(logits, tokens)[0] == approx(expected[0])
    assert loss_of(logits, tokens, "--like", "transformers") == approx(with_padding)


def test_padding_beside_an_ignored_prompt():
    logits, tokens = padded((12, 7))
    losses = position_losses(logits[:, :-1], tokens[:, 1:])[:, 2:]
    expected = losses[tokens[:, 3:] != PAD].mean()
    tokens[:, :3] = -100
    assert offered_losses(logits, tokens, "--shift")[0] == approx(expected)
    report = json_of("doctor", logits, tokens, "--shift", "--reported", f"{expected:.5f}", code=1)
    assert [match["code"] for match in report["matches"]] == ["as-repaired"]


def test_a_run_in_one_of_many_sequences_is_text():
    logits, tokens = padded((12, 12, 12, 12, 8))
    assert loss_of(logits, tokens, "--shift") == approx(mean_loss(logits[:, :-1], tokens[:, 1:]))


def test_a_meter_asks_at_the_first_padded_batch():
    meter = sce_cli.Meter(shift=True)
    meter.update(*padded((12, 12)))
    meter.update(*padded((12, 12)))
    with pytest.raises(sce_cli.InputError, match=f"ignore_label.*{PAD}"):
        meter.update(*padded())


def test_padding_does_not_hide_the_shift():
    logits, tokens = padded((12, 3, 3))
    losses = offered_losses(logits, tokens, "--mask", "none")
    assert losses[0] == approx(mean_loss(logits[:, :-1], tokens[:, 1:]))


def test_the_doctor_reaches_the_right_loss():
    logits, tokens = padded()
    reported = f"{without_padding(logits, tokens):.5f}"
    report = json_of("doctor", logits, tokens, "--reported", reported, code=1)
    assert [each["code"] for each in report["findings"]] == ["padding-scored", "labels-unshifted"]
    assert [match["code"] for match in report["matches"]] == ["as-repaired"]
    np.savez("batch", logits=logits, input_ids=tokens, attention_mask=tokens != PAD)
    report = json_of("doctor", "batch.npz", "--reported", reported)
    assert [match["code"] for match in report["matches"]] == ["as-given"]


@pytest.mark.parametrize(("void", "first"), [(255, 0), (0, 1)])
def test_advice_to_ignore_a_label_keeps_ignoring_minus_100(void, first):
    rng = np.random.default_rng(0)
    classes = rng.integers(11, size=2000)
    logits = rng.standard_normal((2000, 12)) + 5 * np.eye(12)[classes]
    labels = np.r_[[void] * 100, [-100] * 100, classes[200:] + first]
    expected = mean_loss(logits[200:], classes[200:])
    assert offered_losses(logits, labels)[0] == approx(expected)
    report = json_of("doctor", logits, labels, "--reported", f"{expected:.5f}", code=1)
    (finding,) = report["findings"]
    assert "as-repaired" in [match["code"] for match in report["matches"]]
    if void == 255:
        advice = finding["fix"].partition(" add ")[2].partition(".")[0].split()
        assert loss_of(logits, labels, *advice) == approx(expected)


def tagged(lengths=(6, 2, 4, 5)):
    """Gives a tagger's logits, its labels padded with the class 0, and the loss without those."""
    rng = np.random.default_rng(0)
    is_real = np.arange(6) < np.array(lengths)[:, None]
    labels = rng.integers(5, size=is_real.shape) * is_real
    logits = rng.standard_normal((*labels.shape, 5)) + 3 * np.eye(5)[labels] * is_real[..., None]
    return logits, labels, position_losses(logits, labels)[is_real].mean()


@pytest.mark.parametrize("name", ["lengths", "seq_len", "target_lengths"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["batch first", "time first"])
def test_lengths_beside_padded_labels_are_asked_about(name, order):
    logits, labels, expected = tagged()
    arrays = {"logits": logits.transpose(*order, 2), "labels": labels.transpose(order)}
    np.savez("batch", **arrays, **{name: [6, 2, 4, 5]})
    assert offered_losses("batch.npz") == approx([expected, mean_loss(logits, labels)])


def test_lengths_are_asked_about_with_one_hot_targets_and_without_labels():
    logits, labels, expected = tagged()
    np.savez("soft", logits=logits, labels=np.eye(5)[labels], lengths=[6, 2, 4, 5])
    assert offered_losses("soft.npz", "--axis", -1)[0] == approx(expected)
    np.savez("a", logits=logits, lengths=[6, 2, 4, 5])
    first, *_ = answers_to("compare", "a.npz", 2 * logits, "--axis", -1)
    assert json_of(*first)["ignored"] == 7
    np.savez("tokens", token_logprobs=-position_losses(logits, labels), lengths=[6, 2, 4, 5])
    assert offered_losses("tokens.npz", "--from", "token-logprobs")[0] == approx(expected)


def test_lengths_as_a_mask_follow_the_shift():
    logits, labels, _ = tagged()
    is_scored = np.arange(1, 6) < np.array([[6], [2], [4], [5]])
    expected = position_losses(logits[:, :-1], labels[:, 1:])[is_scored].mean()
    assert loss_of(logits, labels, "--shift", "--mask", "6,2,4,5") == approx(expected)
    assert sce_cli.loss(logits, labels, shift=True, mask=[6, 2, 4, 5]) == approx(expected)


@pytest.mark.parametrize("lengths", ["6,2,4,7", "1,0,1,1", "6,2,4,4.5", "6,2,4", "6,2,4,-1"])
def test_what_are_no_lengths_is_no_mask(lengths):
    assert_refused("4 whole numbers up to 6", "loss", *tagged()[:2], "--mask", lengths)


def test_lengths_are_asked_about_only_if_they_would_leave_out_a_label():
    logits, labels, expected = tagged()
    np.savez("of_the_source", logits=logits, labels=labels, lengths=[2, 2, 3, 2])
    assert offered_losses("of_the_source.npz")[1] == approx(mean_loss(logits, labels))
    labels[np.arange(6) >= np.array([[6], [2], [4], [5]])] = -100
    np.savez("ignored", logits=logits, labels=labels, lengths=[6, 2, 4, 5])
    assert loss_of("ignored.npz") == approx(expected)
    np.savez("texts", logits=logits[:, 0], labels=labels[:, 0], lengths=[9, 0, 4, 2])
    assert loss_of("texts.npz") == approx(mean_loss(logits[:, 0], labels[:, 0]))


def test_lengths_are_not_taken_for_the_labels():
    np.savez("x", logits=tagged()[0][:, 0], lengths=[3, 2, 4, 1])
    assert_refused("Cannot tell which are the labels", "loss", "x.npz")
