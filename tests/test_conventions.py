"""The conventions are checked against the result, and seldom doubted where they hold."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from support import json_of, loss_of, mean_loss, offered_losses, saved

import sce_cli


def batch(seed, positions, classes, skill=3.0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=positions)
    return rng.standard_normal((*labels.shape, classes)) + skill * np.eye(classes)[labels], labels


def next_token_batch(seed=0):
    """Gives logits that predict the next token, the tokens, and the loss under the shift."""
    logits, following = batch(seed, (4, 15), 30)
    return logits, np.roll(following, 1, axis=1), mean_loss(logits[:, :-1], following[:, :-1])


def test_labels_that_need_a_shift_are_asked_about():
    logits, tokens, loss = next_token_batch()
    assert offered_losses(logits, tokens) == approx([loss, mean_loss(logits, tokens)])
    assert loss_of(logits, tokens, "--like", "transformers") == approx(loss)
    assert loss_of(logits, tokens, "--no-shift") == approx(mean_loss(logits, tokens))


@pytest.mark.parametrize("order", "CF")
def test_a_tagger_is_not_shifted_in_silence(order):
    logits, labels = batch(0, (4, 15), 9)
    losses = offered_losses(np.array(logits, order=order), labels, "--like", "transformers")
    assert losses[0] == approx(mean_loss(logits, labels))


def test_the_first_scored_positions_count_and_not_a_long_prompt():
    logits, labels = batch(0, (1, 700), 5000, skill=9)
    labels[:, :600] = -100
    found = offered_losses(logits.astype("f4"), labels, "--like", "transformers")
    assert found[0] == approx(mean_loss(logits[:, 600:], labels[:, 600:]))


@pytest.mark.parametrize("shape", [(24, 24), (13, 5, 5)])
def test_the_other_axis_is_asked_about(shape):
    logits, labels = batch(0, shape[:-1], shape[-1], skill=5)
    stored = logits.T if len(shape) == 2 else logits
    assert offered_losses(stored, labels)[0] == approx(mean_loss(logits, labels))


def test_the_other_end_is_asked_about_under_resize():
    low = 8 * np.eye(4)[np.arange(16).reshape(1, 4, 4) // 4]
    assert offered_losses(low, np.arange(64).reshape(1, 8, 8) // 16, "--resize")[0] < 0.1


@pytest.mark.parametrize("shape", [(16, 16, 21), (4, 6, 5)])
def test_classes_last_are_offered_when_they_are_about_as_many_as_the_pixels_of_a_side(shape):
    logits, labels = batch(0, (1, *shape[:2]), shape[-1], skill=5)
    mask = labels.repeat(4, axis=1).repeat(4, axis=2)
    expected = loss_of(np.moveaxis(logits, -1, 1), mask, "--resize")
    assert offered_losses(logits, mask, "--resize")[0] == approx(expected)


@pytest.mark.parametrize(("rows", "skill"), [(60, 3.0), (2000, 0.9)])
def test_labels_from_1_are_asked_about_even_for_a_weak_model(rows, skill):
    logits, labels = batch(0, rows, 4, skill)
    logits, labels = logits[labels < 3] * min(skill, 1), labels[labels < 3]
    logits[:, 3] -= 3
    assert offered_losses(logits, labels + 1)[0] == approx(mean_loss(logits, labels))


def test_labels_from_1_beside_an_unlabelled_0():
    logits, labels = batch(0, 200, 20)
    stored = np.where(labels == 19, 0, labels + 1)
    assert offered_losses(logits, stored)[0] == approx(
        mean_loss(logits[stored > 0], labels[stored > 0])
    )


def test_a_pipe_is_checked_too():
    logits, tokens, loss = next_token_batch()
    packed = saved("z.gz", gzip.compress(Path(saved("z.npy", logits)).read_bytes()))
    assert offered_losses(packed, tokens)[0] == approx(loss)


def test_small_files_add_up_their_evidence():
    logits, labels = batch(0, 60, 4)
    os.mkdir("d")
    for row in np.flatnonzero(labels < 3):
        np.savez(f"d/{row}", logits=logits[row : row + 1], labels=labels[row : row + 1] + 1)
    assert offered_losses("d")[0] == approx(mean_loss(logits[labels < 3], labels[labels < 3]))


@pytest.mark.parametrize("start", [0, 4000, 9000])
def test_a_doubt_is_seen_wherever_the_telling_rows_are(start, small_blocks):
    small_blocks(400)
    logits, labels = batch(0, 10_000, 4)
    is_kept = labels < 3
    logits, labels = logits[is_kept], labels[is_kept] + 1
    is_silent = np.roll(np.arange(len(labels)) < 3000, start)
    logits[is_silent] = 0
    assert offered_losses(logits, labels)[0] == approx(mean_loss(logits, labels - 1))


def test_the_doctor_finds_the_same_faults_and_its_command_gives_its_number():
    logits, tokens, loss = next_token_batch()
    (finding,) = json_of("doctor", logits, tokens, code=1)["findings"]
    assert finding["code"] == "labels-unshifted"
    assert f"--shift` gives {loss:.7g}" in finding["fix"]


def sound_input(seed):
    """Gives a model's logits and labels: untrained on clustered data, weak, or overconfident."""
    rng = np.random.default_rng(seed)
    classes, count = int(rng.choice([2, 3, 5, 10, 30])), int(rng.choice([8, 30, 200, 2000]))
    shape = [(count,), (classes,), (count // 8, 8), (4, classes)][rng.integers(4)]
    labels = rng.choice(classes, shape, p=rng.dirichlet(np.ones(classes) * rng.choice([0.5, 9])))
    if rng.random() < 0.2:
        labels = np.sort(labels, axis=-1)
    if rng.random() < 0.5:
        features = rng.standard_normal((classes, 16))[labels] + rng.standard_normal((*shape, 16))
        logits = features @ rng.standard_normal((16, classes)) / 6
    else:
        logits = (
            rng.standard_normal((*shape, classes)) + rng.choice([0.5, 3]) * np.eye(classes)[labels]
        )
    logits *= rng.choice([0.1, 1, 5])
    return (np.moveaxis(logits, -1, 1) if len(shape) == 2 else logits), labels


def questioned(seeds):
    found = []
    for seed in seeds:
        try:
            sce_cli.loss(*sound_input(seed), like="torch")  # whose axis is checked, not asked
        except sce_cli.InputError:
            found.append(seed)
    return found


def test_under_half_a_percent_of_sound_inputs_are_questioned():
    assert len(questioned(range(1000))) < 5


if __name__ == "__main__":
    print(len(questioned(range(10_000, 30_000))), "of 20,000 sound inputs are questioned")


def test_a_small_language_model_without_its_shift_is_asked_about():
    """Its own token is far likelier than chance too, so the shift gains only two nats."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(0, 50_000, (4, 20))
    logits = np.zeros((4, 20, 50_000), np.float32)
    np.put_along_axis(logits, tokens[..., None], 3.0, axis=2)
    np.put_along_axis(logits[:, :-1], tokens[:, 1:, None], 5.0, axis=2)
    with pytest.raises(sce_cli.InputError, match="each token predicts the next label"):
        sce_cli.loss(logits, tokens)
