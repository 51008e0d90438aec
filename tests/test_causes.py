"""The doctor on the batches that people have, against each mistake written out in NumPy."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import ROOT, json_of, log_softmax, mean_loss, position_losses, sce

from sce_cli.diagnose.doctor.lines import LINES

RNG = np.random.default_rng(0)
IDS = RNG.integers(1, 40, (11, 9))
REAL = np.arange(9) < RNG.integers(3, 10, (11, 1))
IDS[~REAL] = 0
Z = RNG.standard_normal((11, 9, 40)) + 4 * np.eye(40)[np.roll(IDS, -1, axis=1)]
EACH, SCORED = position_losses(Z[:, :-1], IDS[:, 1:]), REAL[:, 1:]
LOSS = EACH[SCORED].mean()


def causes(number, *words):
    report = json_of("doctor", *words, "--reported", f"{number:.6f}", code=None)
    return [match["code"] for match in report["matches"]]


def batch(**arrays):
    np.savez("batch", **{"logits": Z, "input_ids": IDS, "attention_mask": REAL * 1, **arrays})
    return "batch.npz"


def in_batches_of(size):
    parts = [slice(start, start + size) for start in range(0, 11, size)]
    return np.mean([EACH[part][SCORED[part]].mean() for part in parts])


FLAT = REAL.ravel()[1:]
MISTAKES = [
    ("as-given", LOSS),
    ("unshifted", position_losses(Z, IDS)[REAL].mean()),
    ("padding-scored", EACH.mean()),
    ("normalization-full", (EACH * SCORED).mean()),
    ("normalization-batch-size", EACH[SCORED].sum() / 11),
    ("mean-of-means", in_batches_of(1)),
    ("mean-of-means", in_batches_of(5)),
    ("mixed-base", 2**LOSS),
    ("mixed-base", np.exp(LOSS / np.log(2))),
    ("mean-perplexity", np.exp(EACH[SCORED]).mean()),
    (
        "reshape-without-transpose",
        position_losses(Z[:, :-1].reshape(11, 40, 8), IDS[:, 1:], 1)[SCORED].mean(),
    ),
    ("shifted-across-sequences", mean_loss(Z.reshape(-1, 40)[:-1][FLAT], IDS.ravel()[1:][FLAT])),
]


@pytest.mark.parametrize(("code", "number"), MISTAKES)
def test_a_causal_batch_needs_no_options(code, number):
    assert causes(number, batch()) == [code]


def test_a_healthy_batch_has_no_problem_and_no_shift_is_one():
    for arrays in ({}, {"labels": np.where(REAL, IDS, -100)}):
        assert json_of("doctor", batch(**arrays), "--reported", LOSS)["verdict"].startswith("No p")
    assert "labels-unshifted" in json_of("doctor", batch(), "--no-shift", code=1)["verdict"]


def test_labels_that_disregard_the_mask_are_scored_as_transformers_would():
    report = json_of("doctor", batch(labels=IDS), "--reported", EACH.mean(), code=1)
    assert report["matches"][0]["code"] == "as-given" and "padding-scored" in report["verdict"]


def test_predictions_from_the_padding_on_the_left():
    real = REAL[:, ::-1]
    assert causes(EACH[real[:, 1:]].mean(), batch(attention_mask=real * 1)) == ["left-padding"]


def test_smoothing_that_counts_the_ignored():
    uniform = -log_softmax(Z[:, :-1]).mean(axis=-1)
    number = 0.8 * LOSS + 0.2 * uniform.sum() / SCORED.sum()
    assert causes(number, batch(), "--label-smoothing", 0.2) == ["smoothing-counts-ignored"]


def test_slips_in_a_binary_loss():
    labels = np.arange(40) % 3 // 2
    logits = RNG.standard_normal(40) + 3 * labels - 1.5
    p = expit(logits)[:, None]
    every_pair = -(labels * np.log(p) + (1 - labels) * np.log1p(-p)).mean()
    assert causes(every_pair, logits[:, None], labels) == ["broadcast"]
    assert causes(-(labels * np.log(p[:, 0])).mean(), logits, labels) == ["positive-term-only"]


@pytest.mark.parametrize("rounded", [0.24, 0.242])
def test_probabilities_rounded_by_hand(rounded):
    assert causes(-np.log(rounded), "2,1,0.1", 1) == ["rounded-probabilities"]


def test_the_other_way_to_resize():
    torch = pytest.importorskip("torch")
    logits, labels = RNG.standard_normal((2, 3, 4, 5)), RNG.integers(3, size=(2, 9, 11))
    for aligns, stated in ((True, []), (False, ["--align-corners"])):
        resized = torch.nn.functional.interpolate(
            torch.tensor(logits), (9, 11), mode="bilinear", align_corners=aligns
        )
        number = mean_loss(resized.numpy(), labels, 1)
        assert causes(number, logits, labels, "--resize", *stated) == ["align-corners"]


def test_a_table_of_probabilities_is_healthy_and_an_array_is_not():
    shares, labels = np.exp(log_softmax(Z[:, :-1][SCORED])), IDS[:, 1:][SCORED]
    pd.DataFrame(shares).add_prefix("p_").assign(label=labels).to_csv("t.csv", index=False)
    assert json_of("doctor", "t.csv")["loss"] == pytest.approx(LOSS)
    assert causes(mean_loss(shares, labels), "t.csv") == ["softmax-twice"]
    assert "probabilities-as-logits" in json_of("doctor", shares, labels, code=1)["verdict"]


def test_every_explanation_of_a_mistake_has_its_two_lines():
    page = Path(ROOT / "docs/debugging.md").read_text("utf-8").partition("## Explanations")[2]
    codes = set(re.findall(r"`([a-z0-9-]+)`", "".join(re.findall(r"^\|.*", page, re.MULTILINE))))
    assert codes - LINES.keys() == {"as-given", "as-repaired", "uniform"}
    shown = sce("doctor", batch(), "--reported", 2**LOSS, code=1).stdout
    assert "Usually: 2 ** loss" in shown
    assert max(len(line) for lines in LINES.values() for line in lines) <= 80 - len("  Usually: ")


def test_a_data_set_that_starts_with_images_of_one_pixel():
    rng, losses = np.random.default_rng(0), []
    for number, size in enumerate((1, 3)):
        z, y = rng.standard_normal((2, 5, size, size)), rng.integers(5, size=(2, size, size))
        np.savez(f"part{number}", logits=z, labels=y)
        losses += list(position_losses(np.reshape(z, (-1, 5)), y.ravel()))
    found = json_of("doctor", "part*.npz", "--reported", np.mean(losses), code=None)
    assert "reshape-without-transpose" in [match["code"] for match in found["matches"]]
