"""sce_cli.Meter, and lists of batches, against one report of all the rows."""

import gc
import re
import weakref

import numpy as np
import pytest
from pytest import approx
from support import log_softmax, loss_of, mean_loss

import sce_cli

RNG = np.random.default_rng(0)
Y = RNG.integers(5, size=90)
Z = RNG.standard_normal((90, 5)) + 2 * np.eye(5)[Y]
GROUPS, PARTS = np.array([*"abc"])[np.arange(90) // 31], (slice(7), slice(7, 50), slice(50, 90))
KEYS = ("loss", "loss_error", "accuracy", "skill", "positions", "ignored", "divisor")


def numbers(report):
    return [getattr(report, key) for key in KEYS]


@pytest.mark.parametrize(
    "options", [{}, {"top": 3}, {"per": "class"}, {"per": "position", "label_smoothing": 0.1}]
)
def test_a_report_at_any_time_is_that_of_all_batches_so_far(options):
    meter = sce_cli.Meter(**options)
    for part in PARTS:
        meter.update(Z[part], Y[part], sample_weights=Y[part] + 1.0)
        rows = slice(part.stop)
        whole = sce_cli.report(Z[rows], Y[rows], sample_weights=Y[rows] + 1.0, **options)
        for report in (meter.report(), meter.report()):
            assert numbers(report) == approx(numbers(whole), rel=1e-13)
            assert not options or report.losses == approx(whole.losses, nan_ok=True)
    meter.reset()
    meter.update(Z[:7], Y[:7])
    assert meter.report().files == 1


def test_groups_and_masks_come_with_each_batch():
    meter = sce_cli.Meter()
    for part in PARTS:
        meter.update(Z[part], Y[part], by=GROUPS[part], mask=Y[part] > 0)
    whole = sce_cli.report(Z, Y, by=GROUPS, mask=Y > 0)
    assert meter.report().groups == whole.groups and meter.report().losses == approx(whole.losses)


@pytest.mark.parametrize(
    "bad",
    [
        (Z[:, :4], Y % 4),
        (np.where(np.arange(90)[:, None] == 80, np.nan, Z), Y),
        (Z, Y + 9),
        (Z, Y[1:]),
    ],
)
def test_a_bad_batch_leaves_the_meter_as_it_was(bad, small_blocks):
    small_blocks(50)
    meter = sce_cli.Meter(top=2)
    meter.update(Z[:50], Y[:50])
    with pytest.raises(sce_cli.InputError):
        meter.update(*bad)
    meter.update(Z[50:], Y[50:])
    assert numbers(meter.report()) == approx(numbers(sce_cli.report(Z, Y)))
    assert meter.report().files == 2


def test_it_keeps_no_batch():
    meter, logits, labels = sce_cli.Meter(top=3, details=True), Z.copy(), Y.copy()
    watched = [weakref.ref(logits), weakref.ref(labels)]
    meter.update(logits, labels)
    del logits, labels
    gc.collect()
    assert [each() for each in watched] == [None, None] and len(meter.report().details) == 3


def test_the_first_batch_that_raises_a_doubt_asks_and_the_answer_works():
    known = {"sce_cli": sce_cli, "logits": Z.reshape(3, 30, 5)}
    known["labels"] = np.roll(Y.reshape(3, 30), 1, axis=1)
    with pytest.raises(sce_cli.InputError) as asked:
        sce_cli.Meter().update(known["logits"], known["labels"])
    calls = re.findall(r"^ +(sce_cli.*)$", str(asked.value), re.MULTILINE)
    assert calls[0] == "sce_cli.Meter(shift=True).update(logits, labels)"
    assert [eval(call, known) for call in calls] == [None, None]


def sequences():
    """Gives padded batches of two lengths, as transformers does, and their loss."""
    batches, logits, labels = [], [], []
    for length in (12, 20):
        ids, kept = RNG.integers(5, size=(2, length)), np.arange(length) < [[length], [6]]
        z = RNG.standard_normal((2, length, 5)) + 3 * np.eye(5)[np.roll(ids, -1, axis=1)]
        batches.append({"logits": z, "input_ids": ids, "attention_mask": kept})
        logits.append(z[:, :-1][kept[:, 1:]])
        labels.append(ids[:, 1:][kept[:, 1:]])
    return batches, mean_loss(np.concatenate(logits), np.concatenate(labels))


def test_a_list_of_dicts_is_a_list_of_batches_and_records_stay_a_table():
    batches, loss = sequences()
    assert (sce_cli.loss(batches), sce_cli.report(batches).files) == (approx(loss), 2)
    records = [{"logits": z, "label": y} for z, y in zip(Z, Y, strict=True)]
    assert sce_cli.report(records).shape == Z.shape


def test_live_tensors_and_a_saved_list_of_them():
    torch = pytest.importorskip("torch")
    batches, loss = sequences()
    batches = [{key: torch.tensor(x) for key, x in batch.items()} for batch in batches]
    torch.save(batches, "batches.pt")
    meter = sce_cli.Meter()
    for batch in batches:
        meter.update(batch.pop("logits").requires_grad_() * 1, batch)
    assert meter.report().loss == approx(loss) == loss_of("batches.pt")


@pytest.mark.parametrize("fault", ["a bad value at its end", "a question"])
def test_it_keeps_no_evidence_from_a_batch_that_raised(fault, small_blocks):
    small_blocks(50)
    tokens = np.tile(Y, 20)
    shifted = np.tile(Z, (20, 1))[np.roll(np.arange(len(tokens)), -1)] * 3
    if fault == "a bad value at its end":
        shifted[-1] = np.nan
    meter = sce_cli.Meter()
    meter.update(Z[:10], Y[:10])
    with pytest.raises(sce_cli.InputError):
        meter.update(shifted, tokens)
    meter.update(Z[10:], Y[10:])  # with that evidence, it would ask about the shift
    assert meter.report().loss == approx(mean_loss(Z, Y))


def test_it_holds_copies_of_the_first_rows_until_five_are_scored():
    chances, meter = np.exp(log_softmax(Z)), sce_cli.Meter()
    meter.update(np.zeros((8, 5)), np.full(8, -100))
    buffer = np.empty((2, 5))
    for start in range(0, 10, 2):
        buffer[:] = chances[start : start + 2]
        meter.update(buffer, Y[start : start + 2])
        if start == 0:
            with pytest.raises(sce_cli.InputError, match="so few could be logits"):
                meter.report()
            with pytest.raises(sce_cli.InputError, match="label 7"):
                meter.update(chances[:1], [7])
    assert (meter.report().loss, meter.report().files) == (approx(mean_loss(Z[:10], Y[:10])), 6)
