"""The options that decide the number, and the values that are refused."""

import numpy as np
import pytest
from pytest import approx
from support import EXAMPLE, assert_refused, json_of, loss_of, offered_losses, position_losses, sce

import sce_cli

LOGITS, LABELS = (np.load(path) for path in EXAMPLE)
LOSSES = position_losses(LOGITS, LABELS[:, 0], 1)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("-1.5,2,-inf 0", 3.5297504182726205),
        ("-inf,0,0 1", np.log(2)),
        ("−1.5,2 0", 3.5297504182726205),
        ("0,0,0,0 1 --base 2", 2),
        ("3.2,1.3,0.2 0 --temperature 2", 0.47615416561087126),
        ("0.7,0.2,0.1 1 --from probabilities", -np.log(0.2)),
        ("0.7,0.2,0.1 1 --like sklearn", -np.log(0.2)),
        ("-3,-4 1 --from log-probabilities", 4),
        ("0,0,-inf 0.5,0.5,0", np.log(2)),
        ("0,-inf 1 --class-weights 1,0 --reduction sum", 0),
        ("0,-inf 1 --loss-weight 0", 0),
        ("[[0,0],[nan,1],[1,1]] 0,-1,7 --ignore-label -1 --ignore-index 7", np.log(2)),
    ],
)
def test_typed_cases(args, expected):
    assert loss_of(*args.split()) == approx(expected)


def test_weights_for_samples_or_positions():
    by_sample = (LOSSES[0].sum() + 3 * LOSSES[1].sum()) / 16
    assert loss_of(*EXAMPLE, "--sample-weights", "1,3") == approx(by_sample)
    weights = np.arange(8.0).reshape(2, 2, 2)
    assert loss_of(*EXAMPLE, "--sample-weights", weights) == approx(
        np.average(LOSSES, None, weights)
    )


def test_the_parts_come_before_the_loss_weight_and_perplexity_is_plain():
    options = ("--loss-weight", 3, "--base", 2, "--class-weights", "2,2,2", "--per", "sample")
    report = json_of("loss", *EXAMPLE, *options)
    bits = 2 * LOSSES / np.log(2)
    assert report["losses"] == approx(bits.mean((1, 2)))
    assert (report["sum"], report["divisor"]) == (approx(bits.sum()), 16)
    assert report["loss"] == approx(3 * bits.sum() / 16)
    assert report["perplexity"] == approx(np.exp(LOSSES.mean()))


def test_a_tie_goes_to_the_first_class():
    assert json_of("loss", "[[1,1,0],[0,2,2],[0,2,2]]", "0,1,2")["accuracy"] == approx(2 / 3)


@pytest.mark.parametrize(("like", "expected"), [("torch", "nan"), ("caffe", 0), ("keras", 0)])
def test_a_divisor_of_zero(like, expected):
    args = ("loss", "1,2", "1", "--ignore-label", 1, "--like", like)
    assert json_of(*args)["loss"] == expected
    assert "ignored" in sce(*args).stderr


@pytest.mark.parametrize(
    ("args", "warning"),
    [
        ("loss 0.7,0.7 0 --like sklearn", "sum to 1.4"),
        ("loss 0,-inf 1", "-inf"),
    ],
)
def test_warnings(args, warning):
    assert warning in sce(*args.split()).stderr


@pytest.mark.parametrize(
    ("args", "pattern"),
    [
        ("[[1,2,3],[4,NaN,6]] 0,1", r"nan at index \[1, 1\]"),
        ("1,inf 0", r"inf at index \[1\]"),
        ("-inf,-inf 0", "only -inf"),
        ("nan,1,2 0.5,0.5,0", "nan"),
        ("3.2,1.3 0 --from probabilities", r"3\.2.*--from logits"),
        ("1,2,3 1.5", r"1\.5"),
        ("1,2,3 nan", "nan"),
        ("1,2,3 -1", "--ignore-label -1"),
        ("1,2,3 1e30", r"1e\+30"),
        ("[[1,2],[3,4],[5,6]] 1,2,1", "count from 1"),
        ("1,2,3 1.5,-0.5,0 --like torch", "negative"),
        ("1,2 0 --class-weights 1,-2", "-2.*negative"),
        ("1,2 0 --class-weights 1,2,3", "each of the 2 classes"),
        ("1,2 0 --sample-weights inf", "finite"),
        ("1,2 0 --sample-weights 1,2", "one weight per sample"),
        ("1,2 0 --loss-weight nan", "finite"),
        ("1,2 0 --label-smoothing 1.5", "between 0 and 1"),
        ("1,2 0 --temperature 0", "above 0"),
        ("1,2 0 --reduction sum --normalization full", "contradicts"),
        ("1,2 0 --reduction mean --normalization none", "contradicts"),
        ("1,2 0 --layer loss", "--prototxt"),
        ("1,2 0 --ignore-label 99999999999999999999", "64 bits"),
        ("1,2 0 --axis 3", "out of range"),
        ("1,2 0 --shape 2,x", "--shape"),
        ("1,2 0 -q -f json", "contradicts"),
        ("1,2 0 --steps -f json", "contradicts"),
        ("1,2", "no labels"),
        ("3.2 1.3 0.2 0", "without spaces"),
        ("1,2;3,4 0", "brackets"),
        ("1,x,3 0", "'x'"),
        ("missing.npy 0", "no file 'missing.npy'"),
        (". 0", "folder . holds no files"),
    ],
)
def test_refusals(args, pattern):
    assert_refused(pattern, "loss", *args.split())


def test_the_python_functions_raise_and_warn():
    with pytest.raises(sce_cli.InputError, match="`like` must be one of"):
        sce_cli.loss([1, 2], 0, like="mxnet")
    with pytest.raises(ValueError, match="rectangular"):
        sce_cli.softmax([[1, 2], [3]])
    with pytest.raises(TypeError):
        sce_cli.loss([1, 2], 0, smoothing=0.1)
    with pytest.warns(sce_cli.Assumption, match="3 class names"):
        sce_cli.loss([7, 3], 0, names=["a", "b", "c"])


def test_the_python_functions_leave_their_arguments_alone():
    logits, labels = np.array([[1.0, 2], [3, 5]]), np.array([9, 1])
    sce_cli.gradient(logits, labels, ignore_label=9)
    sce_cli.loss(logits, labels, ignore_label=9)
    assert (logits.tolist(), labels.tolist()) == ([[1, 2], [3, 5]], [9, 1])


def test_each_class_is_divided_by_its_total_sample_weight():
    rng = np.random.default_rng(0)
    logits, labels, weights = rng.standard_normal((30, 3)), np.arange(30) % 3, rng.random(30)
    losses = position_losses(logits, labels)
    expected = [np.average(losses[labels == c], weights=weights[labels == c]) for c in range(3)]
    for factor in (1, 2):
        found = sce_cli.losses(logits, labels, per="class", sample_weights=factor * weights)
        assert found == approx(expected)


@pytest.mark.parametrize(
    "typed",
    ["[3.2, 1.3, 0.2] 0", "[3.2 1.3 0.2] [1, 0, 0]", "3.2, 1.3, 0.2 0", "[[3.2, 1.3, 0.2]] [0]"],
)
def test_typed_lists_need_no_quotes(typed):
    assert loss_of(*typed.split()) == approx(position_losses([3.2, 1.3, 0.2], np.array(0)))


def test_typed_percentages_are_offered_as_probabilities_first():
    assert offered_losses("70%,20%,10%", 1)[0] == approx(-np.log(0.2))


@pytest.mark.parametrize("spelling", ["pytorch", "PyTorch", "HuggingFace"])
def test_other_spellings_of_a_framework(spelling):
    logits, labels = [[1.0, 2.0], [0.0, 0.0]], [-100, 1]
    assert loss_of(logits, labels, "--like", spelling) == approx(np.log(2))
    assert sce_cli.loss(logits, labels, like=spelling) == approx(np.log(2))
