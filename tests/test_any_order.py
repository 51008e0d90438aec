"""The same rows in another order, in other files or in other batches never give another number."""

import os
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import answers_to, log_softmax, loss_of, mean_loss, position_losses, saved, sce, shell

import sce_cli

ROWS = 120


class Sound(NamedTuple):
    """Arrays by name, with a row for each sample, and how their owner would call `sce`."""

    arrays: dict
    loss: float
    options: dict = {}  # noqa: RUF012
    is_a_table: bool = False


def model(rng, shape, classes):
    logits = 2.5 * rng.standard_normal((*shape, classes))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=-1)


def of_logits(rng):
    logits, labels = model(rng, (ROWS,), 4)
    return Sound({"logits": logits, "labels": labels}, mean_loss(logits, labels))


def of_probabilities(rng):
    logits, labels = model(rng, (ROWS,), 3)
    return Sound(
        {"scores": np.exp(log_softmax(logits)), "labels": labels}, mean_loss(logits, labels)
    )


def of_padded_probabilities(rng):
    arrays, _, *_ = of_probabilities(rng)
    arrays["scores"][:40], arrays["labels"][:40] = 0, -100
    return Sound(arrays, mean_loss(np.log(arrays["scores"][40:]), arrays["labels"][40:]))


def of_a_table(rng):
    logits, labels = model(rng, (ROWS,), 3)
    names = np.array([["oak", "elm", "ash"], ["3", "5", "7"], ["1", "2", "3"]][rng.integers(3)])
    values = np.exp(log_softmax(logits)) if rng.random() < 0.5 else logits
    columns = dict(zip(names, values.T, strict=True)) | {"label": names[labels]}
    return Sound(columns, mean_loss(logits, labels), is_a_table=True)


def binary(rng, shape):
    margins = 3 * rng.standard_normal(shape) - 2
    labels = (rng.logistic(size=shape) < margins).astype(int)
    return margins, labels, (np.logaddexp(0, margins) - labels * margins).mean()


def of_binary_logits(rng):
    margins, labels, loss = binary(rng, ROWS)
    return Sound({"scores": margins, "labels": labels}, loss)


def of_a_fraud_table(rng):
    margins, labels, _ = binary(rng, ROWS)
    chances = np.where((margins < -2) & (labels == 0), 0, 1 / (1 + np.exp(-margins)))
    loss = -np.log(np.where(labels, chances, 1 - chances)).mean()
    return Sound({"score": chances, "label": labels}, loss, is_a_table=True)


def of_masks(rng):
    margins, labels, _ = binary(rng, (ROWS, 2, 3))
    margins[:30], labels[:30] = -6, 0
    loss = (np.logaddexp(0, margins) - labels * margins).mean()
    return Sound({"logits": margins, "labels": (255 * labels).astype("u1")}, loss, {"binary": True})


def of_images(rng):
    logits, labels = model(rng, (ROWS, 3), 3)
    arrays = {"logits": logits.transpose(0, 2, 1), "labels": labels}
    return Sound(arrays, mean_loss(logits, labels))


def of_sequences(rng):
    logits, following = model(rng, (ROWS, 6), 9)
    tokens, is_real = np.roll(following, 1, axis=1), np.arange(6) < rng.integers(7, size=(ROWS, 1))
    loss = position_losses(logits, following)[:, :-1][is_real[:, 1:]].mean()
    labels = np.where(is_real, tokens, -100)
    return Sound({"logits": logits, "input_ids": tokens, "labels": labels}, loss)


def of_unshifted_tokens(rng):
    """Only the fit shows that these need a shift, so the one right outcome is a question."""
    arrays, loss, *_ = of_sequences(rng)
    return Sound({name: arrays[name] for name in ("logits", "labels")}, loss)


KINDS = (
    *(of_logits, of_probabilities, of_padded_probabilities, of_a_table, of_binary_logits),
    *(of_a_fraud_table, of_masks, of_images, of_sequences, of_unshifted_tokens),
)


def orders(sound, rng):
    """Yields a shuffle, the stored order, and the rows by label, by score and by its size."""
    scores, *_, labels = (x.reshape(ROWS, -1) for x in sound.arrays.values())
    yield rng.permutation(ROWS)
    yield np.arange(ROWS)
    yield np.argsort(labels[:, -1], kind="stable")
    yield np.argsort(scores[:, 0], kind="stable")
    yield np.argsort(np.abs(scores[:, 0] - 0.5), kind="stable")


def cut(sound, order, rng):
    """Gives the rows in parts, of which the first are tiny."""
    ends = np.cumsum(rng.choice([1, 2, 3, 7], 4).tolist() + rng.integers(10, 25, 4).tolist())
    return [
        {k: x[rows] for k, x in sound.arrays.items()} for rows in np.split(order, ends[ends < ROWS])
    ]


def outcome(work):
    with warnings.catch_warnings(action="ignore"):
        try:
            return work()
        except sce_cli.InputError:
            return None


def from_files(sound, parts, folder):
    os.mkdir(folder)
    for number, part in enumerate(parts):
        if sound.is_a_table:
            pd.DataFrame(part).to_csv(f"{folder}/{number}.csv", index=False)
        else:
            np.savez(f"{folder}/{number}", **part)
    path = folder if len(parts) > 1 else f"{folder}/{os.listdir(folder)[0]}"
    return outcome(lambda: sce_cli.loss(path, **sound.options))


def from_a_meter(sound, parts):
    def work():
        meter = sce_cli.Meter(**sound.options)
        for part in parts:
            if sound.is_a_table:
                meter.update(pd.DataFrame(part))
            else:
                meter.update(*part.values()) if len(part) == 2 else meter.update(part)
        return meter.report().loss

    return outcome(work)


@pytest.mark.parametrize("kind", KINDS)
def test_no_order_and_no_cut_gives_another_number(kind, small_blocks):
    small_blocks(60)
    counts = Counter()
    for seed in range(4):
        rng = np.random.default_rng(seed)
        sound, wholes = kind(rng), []
        for number, order in enumerate(orders(sound, rng)):
            parts = cut(sound, order, rng)
            whole = {name: array[order] for name, array in sound.arrays.items()}
            wholes.append(from_files(sound, [whole], f"whole{seed}{number}"))
            found = [wholes[-1], from_files(sound, parts, f"parts{seed}{number}")]
            counts["new questions"] += found.count(None) * (wholes[0] is not None)
            for loss in (*found, from_a_meter(sound, parts)):
                assert loss in (None, approx(sound.loss)), (seed, number)
                counts["numbers"] += loss is not None
    assert counts["new questions"] <= 2
    assert counts["numbers"] >= 38 or kind is of_unshifted_tokens


def test_scores_that_start_like_probabilities_are_read_again(small_blocks):
    small_blocks(20)
    margins, labels, loss = binary(np.random.default_rng(0), 400)
    order = np.argsort(np.abs(margins - 0.5))
    table = pd.DataFrame({"score": margins[order], "label": labels[order]})
    table.to_csv("t.csv", index=False)
    assert loss_of("t.csv") == approx(loss)
    chances = np.loadtxt(sce("softmax", "t.csv", "-q").stdout.splitlines())
    assert chances == approx(1 / (1 + np.exp(-margins[order])))
    meter = sce_cli.Meter()
    meter.update(table[:10])
    with pytest.raises(sce_cli.InputError, match=r"another kind(.|\n)*Meter\(from_='logits'\)"):
        meter.update(table[10:])


def test_a_pipe_that_cannot_be_read_again_asks():
    logits, labels = model(np.random.default_rng(0), (600_000,), 3)
    logits[:100_000] = np.exp(log_softmax(logits[:100_000]))
    saved("z.npy", logits), saved("y.npy", labels)
    assert loss_of("z.npy", "y.npy") == approx(mean_loss(logits, labels))
    asked = shell("cat z.npy | sce loss - y.npy -q")
    command = asked.stderr.splitlines()[2].strip()
    assert not asked.stdout and "--from logits" in command
    assert float(shell(f"cat z.npy | {command}").stdout) == approx(mean_loss(logits, labels))


def test_one_bad_value_late_among_probabilities_is_an_error(small_blocks):
    small_blocks(30)
    arrays = of_probabilities(np.random.default_rng(0)).arrays
    arrays["scores"][100, 1] = -3
    assert "-3 at index [100, 1]" in sce("loss", *arrays.values(), code=2).stderr


def test_an_axis_that_nothing_shows_is_asked_about():
    rng = np.random.default_rng(0)
    logits, labels = rng.standard_normal((40, 9, 9)), rng.integers(9, size=(40, 9))
    assert [words[-1] for words in answers_to("loss", logits, labels)] == ["1", "2"]


def test_a_later_shard_can_show_the_axis_by_its_shape():
    os.mkdir("d")
    batches = [model(np.random.default_rng(length), (4, length), 9) for length in (9, 5)]
    for number, (logits, labels) in enumerate(batches):
        np.savez(f"d/{number}", logits=logits, labels=labels)
    every = np.concatenate([position_losses(*batch).ravel() for batch in batches])
    assert loss_of("d") == approx(every.mean())


def test_labels_that_stop_being_the_input_are_asked_about():
    os.mkdir("d")
    arrays = of_sequences(np.random.default_rng(0)).arrays
    np.savez("d/0", **arrays)
    np.savez("d/1", **arrays | {"input_ids": arrays["input_ids"][::-1]})
    assert "d/1.npz:labels differs from" in sce("loss", "d", code=2).stderr


def test_a_column_that_gets_fractions_in_a_later_shard_is_not_left_out():
    os.mkdir("d")
    logits, labels = model(np.random.default_rng(0), (ROWS,), 2)
    table = pd.DataFrame(logits, columns=["oak", "elm"]).assign(ash=np.arange(ROWS), label=labels)
    table.to_csv("d/0.csv", index=False)
    table.assign(ash=logits[:, 0] / 2).to_csv("d/1.csv", index=False)
    assert "'ash' of d/1.csv holds fractions" in sce("loss", "d", code=2).stderr
