"""Each explanation, against the mistake made for real in NumPy."""

import numpy as np
import pytest
from support import (
    EXAMPLE,
    assert_refused,
    json_of,
    log_softmax,
    position_losses,
    random_batch,
    sce,
)

from sce_cli.api.call import call
from sce_cli.diagnose.doctor.bounds import COSTLY, Bounds
from sce_cli.diagnose.doctor.formulas import OtherSums
from sce_cli.engine.walk import evaluate

Z, Y = random_batch(np.random.default_rng(1), (3, 4, 7), 1)
Z *= 4
KEPT = Y != 0
LOSSES = position_losses(Z, Y, 1) * KEPT
LOSS = LOSSES.sum() / KEPT.sum()
HOT, CLIPPED = np.moveaxis(np.eye(4)[Y], -1, 1), Z.clip(1e-7, 1 - 1e-7)


def mean_at_labels(values):
    return -np.take_along_axis(values, Y[:, None], 1)[:, 0][KEPT].mean()


MISTAKES = [
    ("as-given", LOSS),
    ("normalization-full", LOSSES.mean()),
    ("normalization-batch-size", LOSSES.sum() / 3),
    ("sum", LOSSES.sum()),
    ("mean-of-means", (LOSSES.sum(1) / KEPT.sum(1)).mean()),
    ("softmax-twice", mean_at_labels(log_softmax(np.exp(log_softmax(Z, 1)), 1))),
    ("nll-of-probabilities", mean_at_labels(np.exp(log_softmax(Z, 1)))),
    ("nll-of-logits", mean_at_labels(Z)),
    ("wrong-axis", mean_at_labels(log_softmax(Z, 0))),
    ("wrong-axis", mean_at_labels(log_softmax(Z, 2))),
    (
        "reshape-without-transpose",
        position_losses(Z.reshape(-1, 4), Y.ravel())[KEPT.ravel()].mean(),
    ),
    ("shifted", position_losses(Z[..., :-1], Y[:, 1:], 1)[KEPT[:, 1:]].mean()),
    ("base-2", LOSS / np.log(2)),
    ("base-10", LOSS / np.log(10)),
    ("perplexity", np.exp(LOSS)),
    ("label-smoothing", 0.9 * LOSS - 0.1 * log_softmax(Z, 1).mean(1)[KEPT].mean()),
    ("clipped", np.minimum(LOSSES, -np.log(1e-7))[KEPT].mean()),
    ("uniform", np.log(4)),
    ("negated", -LOSS),
    ("per-element", LOSS / 4),
    ("mean-of-means", np.mean([LOSSES[s].sum() / KEPT[s].sum() for s in (slice(2), slice(2, 3))])),
    ("mean-perplexity", np.exp(LOSSES.sum(1) / KEPT.sum(1)).mean()),
    (
        "label-smoothing",
        -((0.8 * HOT + 0.2 / 3 * (1 - HOT)) * log_softmax(Z, 1)).sum(1)[KEPT].mean(),
    ),
    ("binary", (np.logaddexp(0, Z) - HOT * Z).mean(1)[KEPT].mean()),
    ("logits-as-probabilities", mean_at_labels(np.log(CLIPPED / CLIPPED.sum(1, keepdims=True)))),
    (
        "logits-as-probabilities",
        mean_at_labels(np.log((Z / Z.sum(1, keepdims=True)).clip(1e-7, 1 - 1e-7))),
    ),
    ("low-precision", np.float16(LOSS) + np.spacing(np.float16(LOSS))),
]


def codes(*args, code=None):
    return [match["code"] for match in json_of("doctor", *args, code=code)["matches"]]


@pytest.mark.parametrize(("code", "number"), MISTAKES)
@pytest.mark.parametrize("order", "CF")
def test_the_mistake_is_named(code, number, order, small_blocks):
    small_blocks(12)
    logits = np.array(Z, order=order)
    assert codes(logits, Y, "--ignore-label", 0, "--reported", f"{number:.5f}") == [code]


def test_the_explanations_of_other_options():
    assert codes(Z, Y, "--ignore-label", 0, "--shift", "--reported", LOSS) == ["unshifted"]
    options = ("--ignore-label", 0, "--reduction", "sum", "--reported", LOSS)
    assert codes(Z, Y, *options) == ["normalization-valid"]


def test_another_class_axis():
    logits, labels = random_batch(np.random.default_rng(0), (4, 5, 5), 2)
    assert "wrong-axis" in codes(
        logits, labels, "--reported", position_losses(logits, labels).mean()
    )


def test_only_as_given_exits_with_0():
    assert codes(*EXAMPLE, "--reported", "0.49271506", code=0) == ["as-given"]  # Caffe's float32
    assert codes(*EXAMPLE, "--reported", "1.97086", code=1) == ["normalization-batch-size"]


def test_the_tolerance_follows_the_digits():
    assert codes(*EXAMPLE, "--reported", "0.49") == ["as-given"]
    assert codes(*EXAMPLE, "--reported", "0.4900") == []
    assert "few digits" in sce("doctor", *EXAMPLE, "--reported", "0.5", code=None).stdout


def test_no_match_points_to_class_weights():
    logits, labels = np.array([[2, 1, 0.1], [0.5, 2.5, -1]]), np.array([0, 2])
    weighted = np.average(position_losses(logits, labels), weights=[1, 3])
    words = "doctor", logits, labels, "--reported", f"{weighted:.5f}"
    assert "--class-weights" in sce(*words, code=1).stdout
    assert "as-given" in sce(*words, "--class-weights", "1,2,3").stdout


def test_no_match_gives_the_difference():
    text = sce("doctor", *EXAMPLE, "--reported", "7.123456", code=1).stdout
    assert "6.6307410 above" in text and "decay" in text


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        ("87.3365", ["clipped"]),
        ("16.118", ["clipped"]),
        ("10.8249", ["uniform"]),
        ("5.4321", []),
        ("nan", []),
    ],
)
def test_famous_constants(number, expected):
    assert codes("--reported", number, code=1) == expected


def test_refusals():
    assert_refused("one number", "doctor", "--reported", "high")
    assert_refused("--reported", "doctor")


def test_explanations_that_need_other_inputs():
    twice = position_losses(Z[..., :-2], Y[:, 2:], 1).mean()
    assert codes(Z, Y, "--shift", "--reported", twice) == ["shifted-twice"]
    assert codes(Z, Y, "--mask", KEPT, "--reported", position_losses(Z, Y, 1).mean()) == [
        "padding-scored"
    ]
    teacher, student = log_softmax(Z[::-1] / 4, 1), log_softmax(Z / 2, 1)
    kl = (np.exp(teacher) * (teacher - student)).sum(1).mean()
    for number in (kl, 4 * kl):
        assert codes(Z, np.exp(teacher), "--temperature", 2, "--reported", number) == [
            "kl-divergence"
        ]
    chances = np.exp(log_softmax(Z, 1))
    expected = position_losses(Z, Y, 1).mean()
    assert codes(0.9 * chances, Y, "--from", "probabilities", "--reported", expected) == [
        "renormalized"
    ]
    assert codes(chances, Y, "--reported", expected) == ["as-repaired"]
    assert codes(Z, Y + 1, "--reported", expected) == ["as-repaired"]
    assert codes("200,0", "1", "--like", "caffe", "--reported", "200.0000") == ["unclipped"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (("912,3", "0"), ["exp-overflow"]),
        (("-120,-130", "0"), ["exp-overflow"]),
        (("1,2,-inf", "[0,1,0]"), ["zero-times-infinity"]),
        ((np.zeros((70_000, 2), "f2"), np.zeros(70_000)), ["float16-overflow"]),
        (("1,nan", "0"), ["as-given"]),
        (("1,2", "0"), []),
    ],
)
def test_the_causes_of_a_nan(args, expected):
    assert codes(*args, "--reported", "nan") == expected


@pytest.mark.parametrize(
    "text",
    [
        "tensor(0.4927, grad_fn=<NllLossBackward0>)",
        "tensor(0.4927, device='cuda:0', dtype=torch.float32)",
        "np.float32(0.49271506)",
        "<tf.Tensor: shape=(), dtype=float32, numpy=0.49271506>",
        "tf.Tensor([0.4927], shape=(1,), dtype=float32)",
        "loss: 4.927e-01",
    ],
)
def test_the_number_as_people_paste_it(text):
    assert codes(*EXAMPLE, "--reported", text) == ["as-given"]


@pytest.mark.parametrize("seed", range(30))
def test_printed_tensors_explain_their_true_loss_but_not_a_real_gap(seed):
    logits, labels = random_batch(np.random.default_rng(seed), (1 + seed % 4, 3), 1)
    logits *= [1, 1, 40][seed % 3]
    spelling, loss = "{:.4e}" if seed % 3 == 2 else "{:.4f}", position_losses(logits, labels).mean()
    text = np.array2string(logits, formatter={"all": spelling.format})
    assert codes(text, labels, "--axis", 1, "--reported", loss) == ["as-given"]
    assert "as-given" not in codes(
        text, labels, "--axis", 1, "--reported", loss + np.abs(logits).max() / 2000
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_hold_the_costly_formulas(seed):
    rng = np.random.default_rng(seed)
    classes, spread = rng.integers(2, 40), rng.choice([0.01, 1, 8, 60])
    logits = rng.normal(rng.choice([-20, 0, 20]), spread, (30, classes))
    labels, weights = rng.integers(classes, size=30), rng.random(classes)
    labels[:3] = -100
    options = {"logits": logits, "labels": labels, "class_weights": weights}
    bounds, sums = Bounds(), OtherSums(COSTLY)
    call("doctor", lambda dataset: evaluate(dataset, [bounds, sums]), options)
    for name in COSTLY:
        low, high = bounds[name]
        assert low - 1e-9 <= sums[name] <= high + 1e-9, name
