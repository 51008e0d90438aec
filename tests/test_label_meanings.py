"""Which class a label means, under headers, --names and --first-label, and across files."""

import os

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    answers_to,
    assert_refused,
    codes_of,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    offered_losses,
    past_the_stop,
    saved,
    sce,
)

import sce_cli

Z = np.array([[5.5, 0.125, 0.25], [0.25, 4.75, 0.125], [3.75, 0.375, 0.5]])
Y = np.array([0, 1, 0])  # without the last class, labels from 1 are valid indices too
LOSS = mean_loss(Z, Y)


def table(columns, labels, name="t.csv", values=Z):
    pd.DataFrame(values, columns=columns).assign(label=labels).to_csv(name, index=False)
    return name


@pytest.mark.parametrize("names", ["elm,oak,ash", "Elm,Oak,Ash", "elm,oak,other"])
@pytest.mark.parametrize("prefix", ["", "logit_"])
def test_names_may_not_reorder_the_header(prefix, names):
    file = table([prefix + name for name in ("oak", "elm", "ash")], ["oak", "elm", "oak"])
    assert_refused("Put them in one order", "loss", file, "--names", names)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ([1, 2, 3], Y + 1),
        (["oak", "elm", "ash"], ["oak", "elm", "oak"]),
        (["oak", "elm", "ash"], ["a", "b", "a"]),
        (["logit_0", "logit_1", "logit_2"], Y),
    ],
)
def test_names_may_rename_the_header(columns, labels):
    assert loss_of(table(columns, labels), "--names", "a,b,c") == approx(LOSS)


def test_the_columns_of_many_questions_go_by_name_for_labels_and_mask():
    answers, keep = np.eye(3)[Y].astype(int), np.tri(3, dtype=int)
    for name, values in {"z": Z, "y": answers, "mask": keep}.items():
        frame = pd.DataFrame(values, columns=["oak", "elm", "ash"])
        (frame if name == "z" else frame.iloc[:, ::-1]).to_csv(f"{name}.csv", index=False)
    expected = (np.logaddexp(0, Z) - answers * Z)[keep == 1].mean()
    args = (
        "z.csv",
        "y.csv",
        "--binary",
        "--names",
        "no,yes",
        "--mask",
        "mask.csv",
        "--from",
        "logits",
    )
    assert loss_of(*args) == approx(expected)


def test_a_mask_without_ids_is_refused_once_the_labels_are_joined():
    frame = pd.DataFrame(Z, columns=["oak", "elm", "ash"]).assign(id=[*"abc"])
    frame.to_csv("z.csv", index=False)
    saved("y.csv", "id,label,keep\nc,0,0\na,0,1\nb,1,1\n")
    assert_refused("a column of one", "loss", "z.csv", "y.csv:label", "--mask", "0,1,1")
    past_the_stop("unkeyed-rows", "loss", "z.csv", "y.csv:label", "--sample-weights", "1,2,3")
    assert loss_of("z.csv", "y.csv", "--mask", "y.csv:keep") == approx(mean_loss(Z[:2], Y[:2]))


def test_the_first_label_applies_to_digits_stored_as_text():
    np.savez("text.npz", logits=Z, labels=(Y + 1).astype(str))
    frame = pd.DataFrame(Z, columns=["logit_0", "logit_1", "logit_2"])
    frame.assign(label=pd.Categorical((Y + 1).astype(str))).to_parquet("factor.parquet")
    for file in ("text.npz", "factor.parquet"):
        assert loss_of(file, "--first-label", 1) == approx(LOSS)


def test_numeric_names_in_another_order_win_over_the_first_label():
    np.savez("z.npz", logits=Z[:, [1, 0, 2]], labels=Y + 1, classes=[2, 1, 3])
    assert loss_of("z.npz", "--first-label", 1) == approx(LOSS)


def test_lists_and_class_weights_count_from_the_first_label():
    args = ("loss", Z, Y + 1, "--first-label", 1)
    assert [row["label"] for row in json_of(*args, "--details")["details"]] == [1, 2, 1]
    assert "class 3" in sce(*args).stdout and "class 0" not in sce(*args).stdout
    weights = saved("w.csv", "class,weight\n3,2.5\n1,0.5\n2,1.5\n")
    assert json_of(*args, "--class-weights", weights)["divisor"] == 2.5


@pytest.mark.parametrize("columns", [("p_pos", "p_neg"), ("prob_Yes", "prob_No")])
def test_yes_before_no_is_asked_about(columns):
    chances = np.exp(log_softmax(Z[:, :2]))
    offered = offered_losses(table(columns, Y, values=chances[:, ::-1]), "--from", "probabilities")
    assert offered == approx([mean_loss(Z[:, :2], Y), mean_loss(Z[:, :2], 1 - Y)])


def test_columns_numbered_from_1_settle_the_first_label_or_ask():
    columns = ["V1", "V2", "V3"]
    assert loss_of(table(columns, [1, 2, 3])) == approx(mean_loss(Z, [0, 1, 2]))
    assert loss_of(table(columns, Y)) == approx(LOSS)
    assert offered_losses(table(columns, Y + 1)) == approx([LOSS, mean_loss(Z, Y + 1)])


def test_names_as_labels_are_sorted_for_scikit_learn_and_otherwise_asked_about():
    words, loss = ["oak", "ash", "elm"], mean_loss(Z, [2, 0, 1])
    assert offered_losses(Z, np.array(words)) == offered_losses(Z, "oak,ash,elm") == approx([loss])
    chances = np.exp(log_softmax(Z))
    assert loss_of(chances, np.array(words), "--like", "sklearn") == approx(loss)
    assert_refused("--names", "loss", chances, np.array(["oak", "ash", "oak"]), "--like", "sklearn")


def test_weights_by_name_need_classes_with_names():
    weights = saved("w.json", '{"oak": 1, "ash": 0, "elm": 0.5}')
    in_order, in_sorted_order = offered_losses(Z, Y, "--class-weights", weights)
    assert in_order == approx(mean_loss(Z[::2], [0, 0]))
    assert in_sorted_order == approx(mean_loss(Z[1:2], [1]))


def test_numeric_names_are_checked_against_indices():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=60)
    logits = rng.standard_normal((60, 3)) + 3 * np.eye(3)[labels]
    as_indices, as_names = offered_losses(logits, labels, "--names", "2,0,1")
    assert as_indices == approx(mean_loss(logits, labels))
    assert as_names == approx(mean_loss(logits, np.array([1, 2, 0])[labels]))
    assert loss_of(logits, np.array([2, 0, 1])[labels], "--names", "2,0,1") == approx(as_indices)


def test_a_data_frame_names_its_classes():
    frame = pd.DataFrame(Z, columns=["oak", "elm", "ash"])
    assert sce_cli.loss(frame, pd.Series(["oak", "elm", "oak"])) == approx(LOSS)
    reverse = ["ash", "elm", "oak"]
    assert sce_cli.loss(frame, pd.DataFrame(np.eye(3)[2 - Y], columns=reverse)) == approx(LOSS)
    assert sce_cli.compare(frame, frame[reverse]).kl == 0
    only_elm = pd.Series([1, 0, 0], ["elm", "oak", "ash"])
    assert sce_cli.loss(frame, Y, class_weights=only_elm) == approx(mean_loss(Z[1:2], [1]))
    backwards = pd.DataFrame(Z[:, :2], columns=["prob_1", "prob_0"])
    assert sce_cli.loss(backwards, Y) == approx(mean_loss(Z[:, :2], 1 - Y))


def test_labels_before_the_scores_are_asked_about():
    options = ("--binary", "--like", "sklearn")
    swapped, _ = offered_losses("0,1,1", "0.1,0.9,0.8", *options)
    assert swapped == approx(-np.log([0.9, 0.9, 0.8]).mean())
    assert not codes_of("loss", "0.1,0.9,0.8", "0,1,1", *options)


def test_a_data_set_has_one_meaning_of_its_labels():
    for folder in ("numbers", "masks", "orders"):
        os.mkdir(folder)
    table([1, 2, 3], [1, 2, 1], "numbers/a.csv")
    table([1, 2, 3], [0, 1, 2], "numbers/b.csv")
    assert loss_of("numbers") == approx(mean_loss(np.r_[Z, Z], [1, 2, 1, 0, 1, 2]))
    for name, high in {"a": 0, "b": 1, "c": 255}.items():
        np.savez(f"masks/{name}.npz", logits=Z[0] - 1, labels=Y * high)
    assert_refused("c.npz.* 255 for yes, but .*b.npz", "loss", "masks", "--binary")
    assert loss_of("masks/[ac].npz", "--binary") == loss_of("masks/[ab].npz", "--binary")
    images = np.ones((2, 3, 4, 5))
    for name in ("abc", "cba"):
        np.savez(f"orders/{name}.npz", logits=images, labels=images[:, 0], classes=[*name])
    assert_refused(r"class names \[c, b, a\]", "loss", "orders")


@pytest.mark.parametrize("dtype", ["f4", "i1"])
def test_two_shards_are_no_pair_of_logits_and_labels(dtype):
    np.savez("a.npz", logits=Z.astype(dtype), labels=Y)
    np.savez("b.npz", logits=Z.astype(dtype), labels=1 - Y)
    assert len(answers_to("loss", "a.npz", "b.npz")) == 3  # and none compares them
    past_the_stop("labels-differ", "compare", "a.npz", "b.npz")
    assert not codes_of("compare", "a.npz", "a.npz")


@pytest.mark.parametrize("columns", [["1", "2", "3"], ["logit_1", "logit_2", "logit_3"]])
@pytest.mark.parametrize("first", [0, 1])
def test_digits_stored_as_text_are_all_names_or_all_indices(columns, first):
    np.save("y.npy", (np.arange(3) + first).astype(str))
    pd.DataFrame(Z, columns=columns).to_csv("z.csv", index=False)
    assert loss_of("z.csv", "y.npy", "--header") == approx(mean_loss(Z, [0, 1, 2]))


def test_labels_come_from_the_group_of_their_logits():
    arrays = {"train/labels": 1 - Y, "val/logits": Z, "val/y": Y}
    np.savez("one.npz", **arrays)
    assert loss_of("one.npz") == approx(LOSS)
    np.savez("two.npz", **{"val/logits": Z, "val/labels": Y, "test/logits": -Z})
    assert_refused("Cannot tell which are the labels", "loss", "two.npz:test/logits")


def test_columns_under_other_names_pair_in_order_only_on_request():
    for name, columns in {"a": ["oak", "elm", "ash"], "b": ["chene", "orme", "frene"]}.items():
        pd.DataFrame(Z, columns=columns).to_csv(name, index=False)
    assert past_the_stop("paired-in-order", "compare", "a", "b")["kl"] == 0


@pytest.mark.filterwarnings("ignore::sce_cli.Assumption")
def test_the_index_of_one_samples_series_names_its_classes():
    sample = pd.Series([2, 1, 0.1], ["fox", "cat", "dog"])
    expected = mean_loss(sample.to_numpy()[None], [0])
    assert sce_cli.loss(sample, "fox") == approx(expected)
    assert sce_cli.loss(sample, "fox", shape=(1, 3)) == approx(expected)
    weights = {"cat": 1, "dog": 3, "fox": 0.5}
    assert sce_cli.loss(sample, 0, class_weights=weights, reduction="sum") == approx(expected / 2)
    with pytest.raises(sce_cli.InputError, match="one order"):
        sce_cli.loss(sample, "fox", names=["cat", "dog", "fox"])
    for other in (sample.sort_index(), sample.sort_index().to_dict()):
        assert sce_cli.compare(sample, other).kl == sce_cli.compare(other, sample).kl == 0
