"""--by, --per label, and where B got worse."""

import os
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    DIGITS,
    answers_to,
    assert_refused,
    codes_of,
    json_of,
    log_softmax,
    loss_of,
    position_losses,
    random_batch,
    saved,
    sce,
)

import sce_cli

Z, Y = (np.load(path) for path in DIGITS)
B = (Z + np.random.default_rng(0).standard_normal(Z.shape)).astype(Z.dtype)
EACH, ROWS = position_losses(Z, Y), np.arange(450)


@pytest.mark.parametrize(
    "values", [[10, 9, 2], [10**17 + 1, 10**17, -4], [0.5, 0.25, -1.5], [*"cba"]]
)
@pytest.mark.parametrize("divisor", ["weights", "valid", "full", "batch-size", "none"])
def test_a_group_has_what_its_rows_alone_would_give(values, divisor, small_blocks):
    small_blocks(24)
    rng = np.random.default_rng(0)
    logits, labels = random_batch(rng, (15, 3, 4), 1)
    groups = np.array(values)[np.arange(15) // 5]
    options = (
        "--normalization",
        divisor,
        "--class-weights",
        "1,2,3",
        "--ignore-label",
        1,
        "--base",
        2,
    )
    report = json_of("loss", logits, labels, "--by", groups, *options)
    assert report["groups"] == list(map(str, values[::-1]))
    alone = [loss_of(logits[groups == g], labels[groups == g], *options) for g in values[::-1]]
    assert report["losses"] == approx(alone)


def test_groups_merge_across_files_and_missing_ones_come_last():
    os.mkdir("d")
    frame = pd.DataFrame(Z).add_prefix("logit_").assign(label=Y, week=(ROWS % 12).astype(object))
    frame.loc[:4, "week"] = None
    frame[:200].to_csv("d/a.csv", index=False), frame[200:].to_csv("d/b.csv", index=False)
    report = json_of("loss", "d", "--by", "week")
    assert report["groups"] == [*map(str, range(12)), "(missing)"]
    assert report["losses"][-2:] == approx([EACH[11::12].mean(), EACH[:5].mean()], 1e-5)
    assert json_of("loss", Z, Y, "--by", np.where(Y, 0.5, np.nan))["groups"] == ["0.5", "(missing)"]


def test_groups_of_tokens_move_with_their_labels():
    logits, labels, parts = (
        Z.reshape(9, 50, 10),
        Y.reshape(9, 50),
        1 + (ROWS.reshape(9, 50) % 50 > 9),
    )
    report = json_of("loss", logits, labels, "--shift", "--by", parts)
    assert report["losses"] == approx(
        [loss_of(logits, labels, "--shift", "--mask", parts == g) for g in (1, 2)]
    )


def test_top_details_and_users_text():
    groups = np.array(["=a", "b|*", "[c]"])[ROWS % 3]
    means = pd.Series(EACH).groupby(groups).mean().sort_values()
    header, row = sce(
        "loss", Z, Y, "--by", groups, "--top", 1, "--details", "-f", "csv"
    ).stdout.split()
    assert header == "group,loss,name,scored,accuracy,loss_error" and means.index[-1] in row
    assert "\n'=a," in sce("loss", Z, Y, "--by", groups, "-f", "csv").stdout
    assert re.search(rf"\[c\] +150 +{means['[c]']:.7f}", sce("loss", Z, Y, "--by", groups).stdout)
    assert sce_cli.report(Z, Y, by=groups, top=1).groups == (means.index[-1],)
    assert sce_cli.losses(Z, Y, by=Y) == approx(sce_cli.losses(Z, Y, per="class"))


@pytest.mark.parametrize(
    ("options", "pattern"),
    [("--by a,b", r"one value per sample \(450\)"), ("--by 1,2 -q", "contradicts --by"),
     ("--by 1,2 --per class", "contradicts --per"), ("--per label", "needs --binary")],
)  # fmt: skip
def test_refusals(options, pattern):
    assert_refused(pattern, "loss", *DIGITS, *options.split())


def test_per_label():
    answers = np.eye(10, dtype=int)[Y]
    expected = (np.logaddexp(0, Z.astype(float)) - answers * Z).mean(0)
    assert json_of("loss", Z, answers, "--binary", "--per", "label")["losses"] == approx(expected)


def test_classes_are_ranked_by_their_mean_not_their_sum():
    logits, labels = np.array([[1, 2.0]] * 9 + [[3.0, 0]]), np.r_[[0] * 9, 1]
    args = ("loss", logits, labels, "--per", "class", "--top", 1)
    assert sce(*args).stdout.split("─\n")[1].startswith("1 ")
    assert sce(*args, "-f", "csv").stdout.split()[1].startswith("1,")


def test_where_b_got_worse():
    rises, args = position_losses(B, Y) - EACH, ("compare", Z, B, Y, "--measure", "loss")
    assert float(sce(*args, "-q").stdout) == approx(rises.mean())
    assert sce(*args, "--top", 1, "-f", "csv").stdout.startswith(
        f"sample,loss_difference\n{rises.argmax()},"
    )
    assert json_of(*args, "--by", ROWS % 2)["loss_differences"] == approx(
        [rises[::2].mean(), rises[1::2].mean()]
    )
    assert sce_cli.compare(Z, B, Y, measure="loss", per="sample").loss_differences == approx(rises)
    assert_refused("needs labels", "compare", Z, B, "--measure", "loss")


def test_no_winner_from_few_samples_however_many_pixels():
    a, labels = Z.reshape(2, 225, 10), Y.reshape(2, 225)
    assert "2 samples cannot show" in json_of("compare", a / 9, a, labels)["verdict"]
    assert "B is better" in json_of("compare", Z / 9, Z, Y)["verdict"]


def test_compare_clips_as_loss_does_and_its_percentiles_follow_the_base():
    a, args = "[[1.0,0.0],[0.3,0.7]]", ("1,1", "--like", "sklearn")
    assert json_of("compare", a, "[[0.6,0.4],[0.3,0.7]]", *args)["loss_a"] == loss_of(a, *args)
    bits = (np.exp(log_softmax(Z)) * (log_softmax(Z) - log_softmax(B))).sum(1) / np.log(2)
    assert json_of("compare", Z, B, "--base", 2)["kl_p99"] == approx(np.percentile(bits, 99), 0.002)


def test_one_file_of_labels_serves_many_checkpoints():
    for epoch in (1, 2, 10):
        np.save(f"epoch_{epoch}", Z * epoch)
    found = json_of("loss", "epoch_*.npy", DIGITS[1], "--per", "file", "--mask", Y > 0)["losses"]
    assert found == approx([position_losses(Z * n, Y)[Y > 0].mean() for n in (1, 2, 10)])
    np.save("epoch_3", Z[:1])
    assert_refused("exactly its positions", "loss", "epoch_*.npy", DIGITS[1])


def test_a_second_checkpoint_is_not_scored_in_silence():
    (
        np.savez("a", logits=Z, labels=Y),
        np.savez("b", logits=B, labels=Y),
        np.savez("c", logits=Z, labels=Y),
    )
    assert answers_to("loss", "a.npz", "b.npz")[0] == ["compare", "a.npz", "b.npz"]
    assert not codes_of("loss", "a.npz", "c.npz:labels")


def test_softmax_keeps_the_ids():
    file = saved(
        "t.csv", "store,day,oak,elm\n" + "".join(f"{n // 3},{n % 3},0.5,{n}.25\n" for n in range(6))
    )
    header, first, *_ = sce("softmax", file, "--details", "-f", "csv").stdout.split()
    assert header == "store,day,oak,elm,predicted"
    assert first.split(",")[::4] == ["0", "oak"] and float(first.split(",")[2]) == approx(0.5621765)
