"""Every number in a table, against the same number worked out in plain NumPy."""

import re

import numpy as np
import pytest
from pytest import approx
from support import json_of, log_softmax, position_losses, random_batch, sce

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"
UNITS = pytest.mark.parametrize(("base", "unit"), [("e", 1), ("2", np.log(2))])


def numbers(text):
    return [float(word.replace(",", "")) for word in re.findall(NUMBER, text)]


def table(text, title):
    """The numbers in each row of the table whose header starts with `title`."""
    lines = text.splitlines()
    top = next(n for n, line in enumerate(lines) if line.startswith(title) and "─" in lines[n + 1])
    rows = []
    for line in lines[top + 2 :]:
        if not re.match(r"[\d(]", line):
            break
        rows.append(numbers(line.replace(",", " ") if line[0] == "(" else line))
    return np.array(rows)


def row(text, title):
    return numbers(next(line for line in text.splitlines() if line.startswith(title))[len(title) :])


def batch(shape, axis=1):
    return random_batch(np.random.default_rng(3), shape, axis)


@UNITS
@pytest.mark.parametrize("classes", [4, 60])
def test_the_table_of_classes(classes, base, unit):
    logits, labels = batch((3000, classes))
    logits[np.arange(3000), labels] += 4
    losses = position_losses(logits, labels) / unit
    counts, sums = np.bincount(labels), np.bincount(labels, losses)
    hits = np.bincount(labels, logits.argmax(1) == labels)
    shown = np.arange(4) if classes == 4 else np.argsort(-sums)[:20]
    args = ("loss", logits, labels, "--per", "class", "--base", base)
    found = table(sce(*args).stdout, "Class").T
    assert found[:2].tolist() == [shown.tolist(), counts[shown].tolist()]
    assert found[2] == approx((sums / counts)[shown], abs=1e-7)
    assert found[3] == approx((100 * hits / counts)[shown], abs=0.051)
    assert found[4] == approx((100 * sums / sums.sum())[shown], abs=0.051)
    assert json_of(*args)["losses"] == approx(sums / counts)


@UNITS
def test_the_worst_samples_and_positions_and_the_last_line(base, unit):
    logits, labels = batch((9, 5, 30))
    kept = labels != 0
    nats = position_losses(logits, labels, 1) * kept
    text = sce("loss", logits, labels, "--ignore-label", 0, "--base", base).stdout
    means = nats.sum(1) / kept.sum(1) / unit
    hits = (100 * ((logits.argmax(1) == labels) & kept).sum(1) / kept.sum(1)).round(1)
    expected = [[n, kept[n].sum(), means[n], hits[n]] for n in np.argsort(-means)[:5]]
    assert table(text, "Worst samples") == approx(np.array(expected), abs=1e-7)

    expected = []
    for n, t in np.transpose(np.unravel_index(np.argsort(-nats, None)[:5], nats.shape)):
        p, label = np.exp(log_softmax(logits[n, :, t])), labels[n, t]
        expected.append([n, t, nats[n, t] / unit, label, p[label], p.argmax(), p.max()])
    assert table(text, "Worst positions") == approx(np.array(expected), abs=1e-7)

    mean, accuracy, perplexity = row(text, "Batch mean")
    assert (mean, perplexity) == approx((nats[kept].mean() / unit, np.exp(nats[kept].mean())))
    assert accuracy == approx(100 * (logits.argmax(1) == labels)[kept].mean(), abs=0.051)
    assert row(text, "Shape") == [9, 5, 30, 1, (~kept).sum(), 270, kept.sum()]


@UNITS
def test_the_lists_of_samples_and_positions(base, unit):
    logits, labels = batch((3, 5, 4))
    losses = position_losses(logits, labels, 1) / unit
    args = ("loss", logits, labels, "--base", base, "--per")
    expected = [
        [n, 4, losses[n].mean(), 100 * (logits[n].argmax(0) == labels[n]).mean()] for n in range(3)
    ]
    assert table(sce(*args, "sample").stdout, "Sample") == approx(np.array(expected), abs=1e-7)
    expected = [[*index, loss] for index, loss in np.ndenumerate(losses)]
    assert table(sce(*args, "position").stdout, "Position") == approx(np.array(expected), abs=1e-7)


@UNITS
def test_a_small_input_shown_whole(base, unit):
    logits, labels = batch((4, 3))
    chances = np.exp(log_softmax(logits / 2))
    options = ("--temperature", 2, "--base", base)
    expected = np.c_[range(4), chances, position_losses(logits / 2, labels) / unit]
    assert table(sce("loss", logits, labels, *options).stdout, "Sample") == approx(
        expected, abs=1e-7
    )
    found = table(sce("softmax", logits, *options[:2]).stdout, "Sample")
    assert found == approx(expected[:, :-1], abs=1e-7)
    found = table(sce("grad", logits, labels, *options).stdout, "Sample")
    assert found[:, 1:] == approx((chances - np.eye(3)[labels]) / 8 / unit, abs=1e-7)


def test_every_step_of_the_working():
    logits, labels = batch((4, 3))
    options = ("--temperature", 2, "--base", 2, "--class-weights", "1,2,4", "--loss-weight", 3)
    text = sce("loss", logits, labels, "--steps", *options).stdout
    powers, weights = np.exp(logits / 2), np.array([1, 2, 4])[labels]
    shares = powers[range(4), labels] / powers.sum(1)
    losses = -np.log2(shares) * weights
    expected = {
        "z/T, class 1": logits[:, 1] / 2,
        "exp(z/T), class 2": powers[:, 2],
        "their sum": powers.sum(1),
        "true class": labels,
        "p = its share": shares,
        "-log2 p": -np.log2(shares),
        "class weight": weights,
        "loss": losses,
        "Sum of all": [*losses, losses.sum()],
        "Divided": [3, losses.sum(), weights.sum(), 3 * losses.sum() / weights.sum()],
    }
    for title, values in expected.items():
        assert row(text[text.index("\nSample") :], title) == approx(values, abs=1e-7), title


def test_the_top_classes_of_a_large_softmax():
    logits, _ = batch((100, 50))
    chances = np.exp(log_softmax(logits))
    expected = [
        [n, *np.ravel([(c, chances[n, c]) for c in np.argsort(-chances[n])[:3]])] for n in range(10)
    ]
    assert table(sce("softmax", logits).stdout, "Sample") == approx(np.array(expected), abs=1e-7)
