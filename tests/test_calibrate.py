"""`sce calibrate`, against SciPy's root finder and plain NumPy."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy.optimize import brentq
from support import DIGITS, assert_refused, codes_of, json_of, log_softmax, loss_of, mean_loss, sce

import sce_cli

Z, Y = (np.load(path).astype(dtype) for path, dtype in zip(DIGITS, "fi", strict=True))
Z = Z.astype("f8")


def best_temperature(logits, labels):
    def slope(log_temperature):
        chances = np.exp(log_softmax(logits / np.exp(log_temperature)))
        finite = np.nan_to_num(logits, neginf=0)
        return ((chances * finite).sum(1) - finite[np.arange(len(labels)), labels]).mean()

    return np.exp(brentq(slope, -20, 20, xtol=1e-13))


def binned(logits, labels, count):
    confidence, hits = np.exp(log_softmax(logits).max(1)), logits.argmax(1) == labels
    inside = [(confidence > n / count) & (confidence <= (n + 1) / count) for n in range(count)]
    return [
        (each.sum(), confidence[each].mean(), hits[each].mean()) for each in inside if each.any()
    ]


def ece(logits, labels, count=15):
    return sum(n * abs(sure - right) for n, sure, right in binned(logits, labels, count)) / len(
        labels
    )


@pytest.mark.parametrize("scale", [1e-5, 0.05, 1, 7, 1e5])
@pytest.mark.parametrize("seed", range(6))
def test_the_temperature_is_the_optimum(scale, seed):
    rng = np.random.default_rng(seed)
    classes, skill = [2, 5, 100][seed % 3], [0.4, 4][seed % 2]
    labels = rng.integers(classes, size=2000)
    logits = scale * (rng.standard_normal((2000, classes)) + skill * np.eye(classes)[labels])
    logits[(rng.random(logits.shape) < 0.1) & (np.eye(classes)[labels] == 0)] = -np.inf
    assert sce_cli.calibrate(logits, labels).temperature == approx(
        best_temperature(logits, labels), rel=1e-8
    )


def test_every_figure(small_blocks):
    small_blocks(500)
    logits = 3 * Z
    report, after = json_of("calibrate", logits, Y), logits / best_temperature(logits, Y)
    expected = {
        "loss": mean_loss(logits, Y),
        "loss_after": mean_loss(after, Y),
        "ece": ece(logits, Y),
        "ece_after": ece(after, Y),
        "brier": np.square(np.exp(log_softmax(logits)) - np.eye(10)[Y]).sum(1).mean(),
        "accuracy": (logits.argmax(1) == Y).mean(),
        "confidence": np.exp(log_softmax(logits).max(1)).mean(),
    }
    assert {key: report[key] for key in expected} == approx(expected, rel=1e-7)
    filled = [
        [each[key] for key in ("count", "confidence", "accuracy")]
        for each in report["bins"]
        if each["count"]
    ]
    assert np.array(filled) == approx(np.array(binned(logits, Y, 15)))
    assert [each["high"] for each in report["bins"]] == [(n + 1) / 15 for n in range(15)]


@pytest.mark.parametrize("count", [2, 7, 10, 15, 100])
def test_a_confidence_on_an_edge_belongs_below_it(count):
    for edge in range(count // 2 + 1, count + 1):
        on = edge / count
        chances = [[p, 1 - p] for p in (np.nextafter(on, 0), on, min(1, np.nextafter(on, 2)))]
        bins = sce_cli.calibrate(chances, [0, 0, 1], from_="probabilities", bins=count).bins
        assert bins[edge - 1].count == (3 if edge == count else 2)


@pytest.mark.parametrize(
    "args",
    [
        (3 * Z, Y, "--base", 2),
        (3 * Z, np.eye(10)[Y]),
        (np.exp(log_softmax(3 * Z)), Y, "--from", "probabilities"),
        (log_softmax(Z), Y, "--from", "log-probabilities", "--temperature", 4),
        (Z[:, 8], (Y == 8).astype(int), "--binary"),
    ],
)
def test_the_printed_option_gives_the_loss_after(args):
    option = re.search(r"--temperature \S+", sce("calibrate", *args).stdout)[0].split()
    report = json_of("calibrate", *args)
    assert loss_of(*args, *option) == approx(report["loss_after"], rel=1e-12)
    assert report["loss_after"] < report["loss"] == approx(loss_of(*args))


@pytest.mark.parametrize(
    ("scale", "verdict"),
    [(9, "is overconfident by"), (0.3, "is underconfident by"), (1.2, "No sign")],
)
def test_the_table(scale, verdict):
    text = sce("calibrate", scale * Z, Y, "--bins", 10).stdout
    assert verdict in text and max(map(len, text.splitlines())) <= 80
    shown = np.float64(re.findall(r"\d+-\d+% +(\d+) +([\d.]+)% +([\d.]+)%", text))
    assert shown == approx(np.array(binned(scale * Z, Y, 10)) * [1, 100, 100], abs=0.051)
    assert f"{ece(scale * Z, Y, 10):.7f}" in text


@pytest.mark.parametrize(
    ("labels", "why"), [("0,1,0", "Every prediction is right"), ("1,0,1", "grows")]
)
def test_where_no_temperature_is_best(labels, why):
    result = sce("calibrate", "[[2,0],[0,1],[3,1]]", labels, "-q")
    assert result.stdout == "nan\n" and why in result.stderr


def test_a_label_of_probability_0_is_left_out_of_the_fit():
    logits = Z.copy()
    logits[0, Y[0]] = -np.inf
    assert "impossible-label" in codes_of("calibrate", logits, Y)
    assert sce_cli.calibrate(logits, Y).temperature == approx(best_temperature(Z[1:], Y[1:]))


def test_the_diagram_draws_each_bin_as_high_as_its_accuracy(monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    sce("calibrate", *DIGITS, "-o", "diagram.png")
    bins = [each for each in json_of("calibrate", *DIGITS)["bins"] if each["count"]]
    curve, _, counts, _ = figures[0].axes
    assert curve.lines[1].get_xydata().tolist() == [[b["confidence"], b["accuracy"]] for b in bins]
    assert [bar.get_height() for bar in counts.patches] == [each["count"] for each in bins]


def test_refusals():
    assert_refused("soft targets", "calibrate", Z, np.exp(log_softmax(Z)))
    assert_refused("--bins must", "calibrate", Z, Y, "--bins", 0)
    assert_refused("No such option", "calibrate", Z, Y, "--label-smoothing", 0.1)


def test_a_bias_for_one_class_is_named_though_the_gaps_cancel():
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 1.5, 20_000)
    labels = rng.random(len(logits)) < 1 / (1 + np.exp(-logits))
    assert not codes_of("calibrate", logits, labels, "--binary")
    assert sce("calibrate", logits, labels, "--binary").stdout.startswith("No sign")
    excess = np.mean(1 / (1 + np.exp(-logits - 1)) - labels)
    result = sce("calibrate", logits + 1, labels, "--binary")
    assert f"class 1 is {100 * excess:.1f} points above" in result.stderr
    assert not result.stdout.startswith("No sign")


def test_gaps_that_cancel_between_bins_are_no_clean_bill():
    chances, hits = np.repeat([0.6, 0.9], 1000), np.arange(2000) % 4 > 0
    flipped = np.arange(2000) // 4 % 2 == 1  # so that neither class is favoured
    args = (np.where(flipped, 1 - chances, chances), hits != flipped)
    output = sce("calibrate", *args, "--binary", "--from", "probabilities").stdout
    assert output.startswith("The confidence is right only on average")
