"""How labels are paired with logits."""

import numpy as np
import pytest
from pytest import approx
from support import (
    EXAMPLE,
    EXAMPLE_LOSS,
    SAMPLES,
    answers_to,
    assert_refused,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    npy_of,
    one_hot,
    random_batch,
    saved,
    sce,
)

LOGITS, LABELS = (np.load(path) for path in EXAMPLE)
RIGHT, WRONG = 0.18178448558911336, 3.1817844855891133


def batch(shape, axis):
    return random_batch(np.random.default_rng(0), shape, axis)


@pytest.mark.parametrize("shape", [(2, 1, 2, 2), (2, 2, 2), (2, 4), (8,), (8, 1), (4, 2)])
@pytest.mark.parametrize("order", "CF")
def test_labels_fit_with_axes_merged(shape, order):
    result = sce("loss", LOGITS, np.array(LABELS.reshape(shape), float, order=order), "-q")
    assert float(result.stdout) == approx(EXAMPLE_LOSS, rel=1e-15)
    assert not result.stderr


def test_transposed_labels_are_refused():
    logits, labels = batch((2, 3, 4, 5), 1)
    assert_refused("transpose", "loss", logits, labels.transpose(0, 2, 1))


def test_every_form_of_the_example_agrees():
    csv = (SAMPLES / "logits.csv", SAMPLES / "labels.csv", "--shape", "2,3,2,2")
    assert loss_of(*csv) == loss_of(SAMPLES / "example.json") == approx(EXAMPLE_LOSS)


def test_a_shape_that_would_scramble_is_refused():
    assert_refused("scrambled", "softmax", np.zeros((8, 3)), "--shape", "2,3,2,2")


@pytest.mark.parametrize(
    ("logits", "labels", "options", "expected"),
    [
        (LOGITS[1:], LABELS, (), 0.9245802807838106),
        (LOGITS[1], LABELS, (), 0.9245802807838106),
        (LOGITS[1:], one_hot(LABELS[:, 0], 3, 1), (), 0.9245802807838106),
        (LOGITS[1:], LABELS, ("--shape", "2,3,2,2"), 0.9245802807838106),
        (LOGITS[1:], LABELS[1:], ("--shape", "2,3,2,2"), 0.42458028078381055),
        ("3.2,1.3,0.2", "0,2", (), (RIGHT + WRONG) / 2),
        ("3.2,1.3,0.2", "[[0,2]]", (), (RIGHT + WRONG) / 2),
        ("3.2,1.3,0.2", "0,2,2", (), (RIGHT + 2 * WRONG) / 3),
        ("3.2,1.3,0.2", "[[1,0,0],[0,0,1]]", (), (RIGHT + WRONG) / 2),
    ],
)
def test_one_sample_is_repeated_with_a_note(logits, labels, options, expected):
    result = sce("loss", logits, labels, *options, "-q")
    assert float(result.stdout) == approx(expected)
    assert "repeated" in result.stderr


@pytest.mark.parametrize("labels", [[0, 1, 0], [1, 0, 0], [0, 1, 1], [1, 0]])
def test_names_are_never_a_one_hot_target(labels):
    logits, names = [2, 1, 0][: len(labels)], ["cat", "dog", "fox"][: len(labels)]
    typed = (",".join(map(str, each)) for each in (logits, [names[label] for label in labels]))
    expected = mean_loss([logits] * len(labels), labels)
    assert loss_of(*typed, "--names", ",".join(names)) == approx(expected)


def test_a_misfit_of_three_axes_names_the_class_axis_only_if_it_is_known():
    arrays = np.zeros((4, 12, 16)), np.zeros((48, 64), int)
    assert_refused("without the classes' axis.*--resize", "loss", *arrays)
    assert_refused("axis 0 it needs 192 labels", "loss", *arrays, "--axis", 0)


def test_one_label_is_not_repeated_over_a_batch():
    assert_refused("450 labels", "loss", np.zeros((450, 10)), "2")


@pytest.mark.parametrize(
    ("shape", "axis", "options", "note"),
    [
        ((4, 3), 1, (), ""),
        ((3, 3), 1, (), ""),
        ((3, 4), 0, (), ""),
        ((2, 5, 3), 2, (), ""),
        ((3, 3, 3), 1, ("--like", "torch"), ""),
        ((3, 3, 3), 2, ("--like", "keras"), ""),
        ((3, 3, 3), 0, ("--like", "keras", "--axis", 0), ""),
        ((2, 5, 3), 2, ("--like", "torch"), "axis 2"),
        ((4, 3, 1, 1), 1, ("--like", "keras"), "axis 1"),
    ],
)
def test_the_class_axis(shape, axis, options, note):
    logits, labels = batch(shape, axis)
    result = sce("loss", logits, labels, *options, "-q")
    assert float(result.stdout) == approx(mean_loss(logits, labels, axis))
    assert note in result.stderr and bool(note) == bool(result.stderr)


def test_several_fitting_axes_without_axis_1_are_a_question():
    assert_refused("axes 2, 3.*--axis", "loss", *batch((2, 5, 3, 3), 3))


def test_targets_fit_the_axis_along_which_they_sum_to_one():
    logits, labels = batch((2, 4, 5, 3), 3)
    assert loss_of(logits, one_hot(labels, 3, 3)) == approx(mean_loss(logits, labels))


def test_targets_that_sum_to_nearly_one_still_divide_by_the_count():
    for weights in ((), ("--class-weights", "1,1,1"), ("--sample-weights", "1")):
        assert loss_of("2,2,2", "0.33,0.33,0.33", *weights) == approx(0.99 * np.log(3))


def test_a_frameworks_axis_wins_over_an_axis_of_length_one():
    logits, labels = batch((4, 1, 3), 2)
    found = loss_of(logits, one_hot(labels, 3, 2), "--like", "keras")
    assert found == approx(mean_loss(logits, labels))


def test_other_targets_need_a_framework():
    args = ("loss", "[[0,0],[0,0]]", "[[1,0.5],[0.2,0.1]]")
    assert_refused("sum to 1", *args)
    result = sce(*args, "--like", "torch", "-q")
    assert float(result.stdout) == approx(0.9 * np.log(2)) and "Warning" in result.stderr


@pytest.mark.parametrize("like", [(), ("--like", "torch"), ("--like", "keras")])
@pytest.mark.parametrize(
    "inputs", [("0.9,-0.2,0.3", "1,0,1"), ("1,2", "0,0"), ("[[0.9],[-0.2]]", "[1,0]")]
)
def test_a_binary_model_is_refused(inputs, like):
    assert_refused("binary", "loss", *inputs, *like)


def test_a_vector_is_one_position_under_any_framework():
    column = saved("column.txt", "3.2\n1.3\n0.2\n")
    report = json_of("loss", column, "0,0,1", "--like", "caffe")
    assert (report["loss"], report["shape"], report["axis"]) == (approx(WRONG), [3], 0)


def test_one_class_is_a_question_unless_a_framework_is_followed():
    assert_refused("one class.*--binary.*--axis 0", "softmax", np.zeros((4, 1)))
    assert "Warning" in sce("softmax", np.zeros((4, 1)), "--like", "torch").stderr


def test_classes_first_is_one_sample():
    report = json_of("loss", LOGITS[0], LABELS[0], "--axis", 0, "--per", "sample")
    assert report["losses"] == approx([0.5608497580701176])


@pytest.mark.parametrize("flat_logits", [False, True])
def test_shift_stays_within_each_sequence(flat_logits, small_blocks):
    small_blocks(20)
    logits, labels = batch((3, 6, 5), 2)
    report = json_of("loss", logits.reshape(18, 5) if flat_logits else logits, labels, "--shift")
    assert report["loss"] == approx(mean_loss(logits[:, :-1], labels[:, 1:]))
    assert (report["ignored"], report["perplexity"]) == (3, approx(np.exp(report["loss"])))


def test_shift_keeps_sequences_apart_under_flat_labels():
    logits, labels = batch((3, 6, 5), 2)
    assert loss_of(logits, labels.ravel(), "--shift") == approx(
        mean_loss(logits[:, :-1], labels[:, 1:])
    )


@pytest.mark.parametrize("options", [(), ("--shift",)])
def test_a_bad_label_is_placed_as_it_is_stored(options):
    logits, labels = batch((3, 6, 5), 2)
    labels[1, 4] = 7
    assert_refused(r"label 7 at index \[1, 4\]", "loss", logits, labels, *options)


@pytest.mark.parametrize(
    ("shape", "like", "axes"),
    [
        ((2, 5, 7), (), ["2", "1", "0"]),
        ((1, 5, 7), ("--like", "torch"), ["2", "1"]),
        ((2, 8, 8, 3), (), ["3", "1"]),
        ((2, 3, 8, 8), (), 1),
        ((2, 3, 8, 8), ("--like", "transformers"), 1),
        ((2, 5, 7), ("--like", "caffe"), 1),
        ((2, 5, 7), ("--like", "keras"), 2),
    ],
)
def test_without_labels_the_axis_is_asked_where_it_is_open(shape, like, axes):
    logits = np.random.default_rng(0).standard_normal(shape)
    if isinstance(axes, list):
        assert [words[-1] for words in answers_to("softmax", logits, *like)] == axes
    else:
        assert npy_of("softmax", logits, *like) == approx(np.exp(log_softmax(logits, axes)))
