"""Each command starts with what was asked, and its lists hold the user's own values."""

import csv
import io
import textwrap

import numpy as np
import pandas as pd
from pytest import approx
from support import DIGITS, SAMPLES, json_of, log_softmax, loss_of, sce

from sce_cli.base.words import UNBROKEN, with_whole_commands

RNG = np.random.default_rng(27)
LOGITS = RNG.normal(0, 2, (60, 3))
LABELS = (LOGITS + RNG.gumbel(size=(60, 3))).argmax(1)
LOSSES = -log_softmax(LOGITS)[range(60), LABELS]


def predictions(**columns):
    frame = pd.DataFrame(LOGITS, columns=["logit_0", "logit_1", "logit_2"])
    return frame.assign(label=LABELS, **columns)


def explanations(*args):
    return [match["code"] for match in json_of("doctor", *args, code=1)["matches"]]


def test_a_table_is_answered_in_its_owners_words():
    text = sce("loss", SAMPLES / "birds.csv").stdout
    assert text.startswith("Log loss: ") and "Probabilities: columns" in text
    assert "divisor" not in text and "perplexity" not in text


def test_a_comparison_starts_with_the_lower_loss_even_at_an_infinite_kl():
    good = np.exp(log_softmax(LOGITS))
    bad = np.full_like(good, 1 / 3)
    bad[0] = np.eye(3)[LABELS[0]]
    result = json_of("compare", good, bad, LABELS, "--from", "probabilities")
    assert result["verdict"].startswith("B is worse") and result["kl"] == "inf"


def test_markdown_is_a_verdict_and_one_table_with_the_rest_folded():
    text = sce(
        "compare", DIGITS[0], SAMPLES / "digits_int8.npy", DIGITS[1], "-f", "markdown"
    ).stdout
    shown, folded = text.split("<details>")
    assert "loss" in shown.splitlines()[0] and shown.count("\n\n|") == 1
    assert "KL" in folded and folded.rstrip().endswith("</details>")


def test_top_passes_over_a_group_without_weight():
    sites = np.repeat(["a", "b", "c"], 20)
    predictions(site=sites, share=(sites != "a") * 1.0).to_csv("t.csv", index=False)
    found = json_of("loss", "t.csv", "--by", "site", "--sample-weights", "share", "--top", 1)
    assert found["losses"] == approx([max(LOSSES[20:40].mean(), LOSSES[40:].mean())])


def test_a_group_is_one_whether_written_as_integer_or_float(tmp_path):
    (tmp_path / "parts").mkdir()
    frame = predictions(site=np.arange(60) % 2 + 1)
    frame[:30].to_csv(tmp_path / "parts/0.csv", index=False)
    frame[30:].astype({"site": float}).to_csv(tmp_path / "parts/1.csv", index=False)
    found = json_of("loss", tmp_path / "parts", "--by", "site", "--details")
    groups = LOSSES[::2], LOSSES[1::2]
    assert found["losses"] == approx([group.mean() for group in groups])
    errors = [group.std(ddof=1) / np.sqrt(30) for group in groups]
    assert [row["loss_error"] for row in found["details"]] == approx(errors)


def test_compare_lists_the_probability_of_the_label():
    (row,) = json_of("compare", "[3,1,0]", "2,1,0", 2, "--details")["details"]
    assert row["probability"] == approx(np.exp(log_softmax([3, 1, 0]))[2])


def test_binary_lists_show_the_users_labels():
    options = ("--binary", "--from", "probabilities", "--positive", "spam", "--details")
    text = sce("loss", "0.9,0.35,0.2", "spam,spam,ham", *options, "-f", "csv").stdout
    pairs = [(row["label"], row["predicted"]) for row in csv.DictReader(io.StringIO(text))]
    assert pairs == [("spam", "spam"), ("spam", "ham"), ("ham", "ham")]


def test_keras_sums_a_binary_vector_as_one_row():
    logits, targets = np.array([-1.5, 0.3, 2.0]), np.array([0.0, 1.0, 1.0])
    each = np.logaddexp(0, logits) - targets * logits
    options = ("--binary", "--like", "keras", "--reduction", "sum")
    assert loss_of(logits, targets, *options) == approx(each.mean())
    assert loss_of(logits[:, None], targets[:, None], *options) == approx(each.sum())


def test_softmax_quietly_and_with_spaces():
    lines = sce("softmax", LOGITS[:2], "-q").stdout
    assert np.loadtxt(io.StringIO(lines), delimiter=",") == approx(np.exp(log_softmax(LOGITS[:2])))
    assert sce("softmax", 3, -1, 0, "-q").stdout == sce("softmax", "3,-1,0", "-q").stdout


def test_the_doctor_knows_one_sample_another_class_and_swapped_arguments():
    images, pixels = LOGITS.reshape(3, 20, 3).transpose(0, 2, 1), LABELS.reshape(3, 20)
    assert "one-sample" in explanations(images, pixels, "--reported", f"{LOSSES[20:40].mean():.6f}")
    other = f"{-log_softmax([3, 1, 0])[2]:.6f}"
    assert explanations("[3,1,0]", 0, "--reported", other) == ["other-class"]
    # Keras clips the targets, which stand where it expects the probabilities.
    swapped = -(0.7 * np.log(1 - 1e-7) + 0.3 * np.log(1e-7))
    keras = ("--like", "keras", "--from", "probabilities", "--reported", f"{swapped:.5f}")
    assert "arguments-swapped" in explanations("[0.7,0.2,0.1]", "[1,0,0]", *keras)


def test_the_doctor_knows_the_trainers_mean():
    labels = np.where(np.arange(6) < np.arange(10)[:, None] % 5 + 2, LABELS.reshape(10, 6), -100)
    losses = np.where(labels >= 0, LOSSES.reshape(10, 6), np.nan)
    reported = (8 * np.nanmean(losses[:8]) + 2 * np.nanmean(losses[8:])) / 10
    logits = LOGITS.reshape(10, 6, 3)
    assert "mean-of-means" in explanations(logits, labels, "--reported", f"{reported:.6f}")


def test_a_reported_zero_matches_nothing_by_its_rounding():
    assert explanations("[9,1,0]", 0, "--reported", "0.0") == []


def test_wrapping_leaves_a_command_whole():
    text = "A long sentence comes first. Then add --from probabilities, or run: sce loss a.csv -q"
    lines = textwrap.wrap(with_whole_commands(text), 45, break_on_hyphens=False)
    lines = [line.replace(UNBROKEN, " ") for line in lines]
    assert " ".join(lines) == text and lines[-1].endswith("sce loss a.csv -q")
    assert any("--from probabilities" in line for line in lines)
