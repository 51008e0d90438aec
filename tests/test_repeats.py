"""Files and batches that repeat the first one's shapes share its reading, but no check is lost."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from support import assert_refused, json_of, log_softmax, loss_of, mean_loss

import sce_cli

RNG = np.random.default_rng(28)
LOGITS, LABELS = RNG.normal(0, 2, (6, 8, 4)), RNG.integers(4, size=(6, 8))


def shards(all_labels=LABELS, **of_the_last):
    Path("shards").mkdir()
    for index, (z, y) in enumerate(zip(LOGITS, all_labels, strict=True)):
        arrays = {"logits": z, "labels": y} | (of_the_last if index == 5 else {})
        np.savez(f"shards/{index}.npz", **arrays)
    return "shards"


@pytest.mark.parametrize(
    "options",
    [(), ("--first-label", 1), ("--vocab-size", 4), ("--shift",), ("--ignore-label", 2)],
    ids=str,
)
def test_each_file_gives_what_it_gives_alone(options):
    folder = shards(LABELS + ("--first-label" in options))
    alone = [loss_of(f"{folder}/{index}.npz", *options) for index in range(6)]
    assert json_of("loss", folder, "--per", "file", *options)["losses"] == approx(alone)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"logits": np.exp(log_softmax(LOGITS[5]))}, "5.npz.* holds probabilities"),
        ({"logits": LOGITS[5] * np.nan}, "5.npz.*nan"),
        ({"labels": LABELS[5] + 9}, "5.npz"),
        ({"mask": np.arange(8) > 2}, "holds mask"),
    ],
)
def test_a_fault_of_the_last_file_is_found(last, message):
    assert_refused(message, "loss", shards(**last))


def test_the_meter_checks_and_keeps_no_repeated_batch():
    meter, kept = sce_cli.Meter(), []
    for z, y in zip(LOGITS, LABELS, strict=True):
        meter.update(batch := z.copy(), y)
        kept.append(weakref.ref(batch))
    del batch
    gc.collect()
    assert not any(each() is not None for each in kept)
    with pytest.raises(sce_cli.InputError, match="probabilities"):
        meter.update(np.exp(log_softmax(LOGITS[0])), LABELS[0])
    with pytest.raises(sce_cli.InputError):
        meter.update(LOGITS[0], LABELS[0] + 9)
    meter.update(LOGITS[0], LABELS[0], mask=np.zeros(8, bool))
    assert meter.report().loss == approx(mean_loss(LOGITS.reshape(48, 4), LABELS.ravel()))
