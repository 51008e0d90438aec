"""Output for people."""

import re

import numpy as np
import pytest
from support import DIGITS, EXAMPLE, SAMPLES, position_losses, random_batch, saved, sce

RNG = np.random.default_rng(0)
IMAGES = random_batch(RNG, (5, 4, 60, 90), 1)
TOKENS = random_batch(RNG, (2, 9, 5000), 2)


def test_the_example_fits_one_screen():
    text = sce("loss", *EXAMPLE).stdout
    assert len(text.splitlines()) <= 24 and "\x1b" not in text
    assert text.count("*0.") == 8
    for number in ("*0.2447285", "1.4076060", "0.5608498", "0.4245803", "0.4927150"):
        assert number in text


def test_steps_show_the_working():
    text = sce("loss", *EXAMPLE, "--steps").stdout
    for step in ("8103.0839276", "12180.6750730", "2.2433990 / 4"):
        assert step in text
    assert "(0.5608498 + 0.4245803) / 2 = 0.4927150" in text


def test_steps_write_the_formula_with_its_numbers():
    text = sce("loss", "3.2,1.3,0.2", 0, "--steps", "--digits", 3).stdout
    assert "exp(3.2) / (exp(3.2) + exp(1.3) + exp(0.2))" in text
    assert "24.533 / 29.423 = 0.834\nloss = -ln(0.834) = 0.182" in text
    clipped = sce("loss", "200,0", 1, "--like", "caffe", "--steps").stdout
    assert "loss = " not in clipped and "-ln p = " in clipped


@pytest.mark.parametrize(
    ("args", "shown"),
    [
        ("1000,0 1", "exp(z - m)"),
        ("200,0 1 --like caffe", "after clipping"),
        ("1,2 0 --label-smoothing 0.2", "0.9000000"),
        ("0.5,0.5 0 --from probabilities --sample-weights 3 --base 2", "3.0000000 / 3"),
        ("[[1,2],[nan,1]] 0,9 --ignore-label 9", "ignored"),
    ],
)
def test_steps_follow_the_options(args, shown):
    assert shown in sce("loss", *args.split(), "--steps").stdout


@pytest.mark.parametrize("inputs", [EXAMPLE, DIGITS, IMAGES, TOKENS, (TOKENS[0][0, 0], "3")])
@pytest.mark.parametrize(
    "command",
    [
        "loss",
        "loss --steps",
        "loss --per class",
        "loss --per sample",
        "loss --per position",
        "grad",
        "softmax",
        "doctor",
        "sanity",
    ],
)
def test_everything_fits_80_columns_and_a_tall_screen(inputs, command):
    name, *options = command.split()
    if name == "softmax" and inputs is TOKENS:
        options = ["--axis", "-1"]
    lines = sce(
        name, *inputs[: 1 if name == "softmax" else 2], *options, code=None
    ).stdout.splitlines()
    assert 0 < max(map(len, lines)) <= 80 and len(lines) <= 50


def test_a_narrow_terminal_never_cuts_a_number(monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    text = sce("loss", "40,0", "0", "--digits", 15).stdout
    assert "4.248354255291589e-18" in text and "…" not in text


def test_a_tiny_loss_is_not_shown_as_zero():
    assert "Loss: 4.25e-18" in sce("loss", "40,0", "0", "--digits", 2).stdout


def test_users_text_stays_text():
    table = saved("t.csv", "[/INST],[unk],\x1b[31mred,:cat:,label\n1.5,2.5,0.5,0.5,0\n")
    for args in (
        ("loss",),
        ("loss", "--steps"),
        ("loss", "--per", "class"),
        ("softmax",),
        ("grad",),
    ):
        text = sce(*args, table).stdout
        assert all(name in text for name in ("[/INST]", "[unk]", r"\x1b[31mred", ":cat:"))
    assert "\x1b" not in sce("loss", table, saved("y", "fish"), code=2).stderr


@pytest.mark.parametrize("order", "CF")
def test_the_summary_finds_the_worst(order, small_blocks):
    small_blocks(3000)
    losses = position_losses(*IMAGES, 1)
    text = sce("loss", np.array(IMAGES[0], order=order), IMAGES[1]).stdout
    worst = np.transpose(np.unravel_index(np.argsort(-losses, None)[:5], losses.shape))
    assert re.findall(r"\((\d+),(\d+),(\d+)\)", text) == [tuple(map(str, at)) for at in worst]
    assert f"Loss map of sample {losses.mean((1, 2)).argmax()}" in text and "-f csv" in text


@pytest.mark.parametrize("order", "CF")
def test_the_heat_map_reads_without_colour(order, small_blocks):
    small_blocks(500)
    logits, labels = np.zeros((2, 48, 96), order=order), np.zeros((48, 96), int)
    logits[0] = 8
    labels[:24, 48:], labels[24:, :48] = 1, 255
    lines = sce("loss", logits, labels, "--ignore-label", 255).stdout.splitlines()
    top = lines.index("Loss map of sample 0") + 1
    assert lines[top : top + 12] == ["·" * 24 + "█" * 24] * 6 + ["/" * 24 + "·" * 24] * 6
    assert "/ ignored" in lines[top + 12]


def test_softmax_draws_bars_and_lists_the_top_classes():
    assert re.search(r"0\.834 +█{20}", sce("softmax", "3.2,1.3,0.2", "--digits", 3).stdout)
    text = sce("softmax", np.arange(1000.0)).stdout
    assert re.search(r"999 +0\.6321206", text) and "10 of 1,000" in text


def test_grad_shows_the_direction():
    assert "-0.1662190 ↑  0.1247075 ↓" in sce("grad", "3.2,1.3,0.2", "0").stdout
    assert re.search(r"38 +4 +-0\.0021886 ↑", sce("grad", *DIGITS).stdout)


def test_a_language_models_reading_is_one_line_for_each_input():
    rng = np.random.default_rng(0)
    ids, weight = rng.integers(40, size=(3, 9)), rng.standard_normal((40, 4))
    states, mask = rng.standard_normal((3, 9, 4)), np.arange(9) < np.array([[9], [7], [4]])
    np.savez("batch", hidden_states=states, input_ids=ids, attention_mask=mask)
    lines = sce("loss", "batch.npz", "--head", saved("w.npy", weight)).stdout.splitlines()
    assert lines[0].startswith("Batch mean")
    assert lines[3:7] == [
        "Logits: hidden_states times w.npy",
        "Labels: input_ids, shifted by one",
        "Mask: attention_mask",
        "",
    ]


def test_the_loss_of_a_table_comes_first():
    assert sce("loss", SAMPLES / "trees.csv").stdout.startswith("Log loss: 0.5292909")
