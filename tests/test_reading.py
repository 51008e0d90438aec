"""The reading: how rows pair, which parts play a role, and what is asked."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    EXAMPLE,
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
from sce_cli.formats.class_finder import ClassFinder

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=40)
Z = (RNG.standard_normal((40, 3)) + 3 * np.eye(3)[Y]).round(5)
P, LOSS = np.exp(log_softmax(Z)), mean_loss(Z, Y)
ORDER, UID = RNG.permutation(40), RNG.choice(10**5, 40, replace=False)
TREES = ["oak", "elm", "ash"]
SCORES, ANSWERS = pd.DataFrame(Z, columns=TREES), pd.DataFrame({"label": Y})
PROBABILITIES = ("--from", "probabilities")


def csv(frame, name="t.csv", index=False):
    frame.to_csv(name, index=index)
    return name


def two(left, right=None):
    answers = ANSWERS.assign(**(right or left)).iloc[ORDER]
    return csv(SCORES.assign(**left), "z.csv"), csv(answers, "y.csv")


def decision(role, *args):
    return next(each for each in json_of(*args)["reading"] if each["role"] == role)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ({"SK_ID_CURR": UID}, None),
        ({"tweet": UID + 10**18}, None),
        ({"store": np.arange(40) // 8, "day": np.arange(40) % 8}, None),
        ({"GUID": [f"g{n}" for n in UID]}, {"what": [f"g{n}" for n in UID]}),
        ({"uid": UID, "n": np.arange(40)}, {"uid": UID, "n": np.argsort(ORDER)}),
    ],
)
def test_rows_pair_by_what_the_inputs_share(left, right):
    assert loss_of(*two(left, right), "--strict") == approx(LOSS)
    found = decision("rows", "loss", "z.csv", "y.csv")
    assert next(iter(left)) in found["text"] and not found["guessed"]


def test_id_states_the_key_or_the_order():
    files = two({"uid": UID})
    assert loss_of(*files, "--id", "uid") == approx(LOSS)
    assert loss_of("z.csv:oak..ash", "y.csv", "--id", "none", "--strict") == approx(
        mean_loss(Z, Y[ORDER])
    )
    assert_refused("no such column.*uid", "loss", *files, "--id", "uuid")


@pytest.mark.parametrize(
    ("left", "right", "pattern"),
    [
        ({"store": np.arange(40) // 8}, None, "store.*different orders"),
        ({"uid": UID}, {"uid": np.r_[UID[1], UID[1:]]}, "occurs 2 times"),
        ({"uid": UID}, {"uid": np.r_[-5, UID[1:]]}, f"no row for the uid '{UID[0]}'"),
        ({"uid": UID}, {"uid": np.r_[0.5, UID[1:]]}, f"no row for the uid '{UID[0]}'"),
    ],
)
def test_rows_that_differ_without_a_key_stop(left, right, pattern):
    assert_refused(pattern, "loss", *two(left, right))


@pytest.mark.parametrize("side", [0, 1])
def test_a_nan_does_not_hide_a_key(side):
    frames = [SCORES.assign(tag=UID), ANSWERS.assign(tag=UID)]
    frames[side]["tag"] = np.r_[UID[:-1], np.nan]
    assert sce_cli.loss(*frames) == approx(LOSS)
    with pytest.raises(sce_cli.InputError, match="no row for the tag"):
        sce_cli.loss(frames[0], frames[1].iloc[ORDER].reset_index(drop=True))
    frames[0].to_csv("z.csv", index=False, na_rep="NaN")
    frames[1].iloc[ORDER].to_csv("y.csv", index=False, na_rep="NaN")
    assert_refused("no row for the tag", "loss", "z.csv", "y.csv")


def test_shuffled_fractions_stop_and_can_be_the_stated_key():
    _, answers = two({"time": UID / 8})
    assert_refused("same fractions.*--id time", "loss", "z.csv:oak,elm,ash", answers)
    assert loss_of("z.csv:oak,elm,ash", answers, "--id", "time") == approx(LOSS)


def test_an_error_after_a_join_names_the_labels_own_line():
    z, _ = two({"uid": UID})
    answers = ANSWERS.assign(uid=UID).iloc[ORDER].reset_index(drop=True)
    answers.loc[7, "label"] = 9
    assert_refused(r"label 9 .*\(line 9\)", "loss", z, csv(answers))


def test_a_shuffled_index_is_asked_about():
    answers, in_order = csv(ANSWERS.iloc[ORDER], "y.csv", True), mean_loss(Z, Y[ORDER])
    for logits in (csv(SCORES, "z.csv", True), Z):
        assert offered_losses(logits, answers) == approx([LOSS, in_order])
    assert offered_losses(Z[ORDER], answers)[1] == approx(LOSS)
    assert loss_of(Z, csv(ANSWERS.set_index(UID), index=True), "--strict") == approx(LOSS)
    assert len(answers_to("compare", "z.csv", csv(SCORES.iloc[ORDER], "b.csv", True))) == 2


@pytest.mark.parametrize("keys", [("uid", "ticket"), ("sample_id", "image_id")])
def test_two_keys_that_pair_the_rows_differently_are_asked_about(keys):
    first, second = keys
    files = two({first: UID, second: UID + 7}, {first: UID, second: UID[::-1] + 7})
    assert offered_losses(*files) == approx([LOSS, mean_loss(Z, Y[::-1])])


def test_numbers_under_other_names_may_be_ranks():
    files = two({"place": np.arange(40) + 1}, {"number": np.arange(40) + 1})
    assert offered_losses("z.csv:oak..ash", files[1]) == approx([LOSS, mean_loss(Z, Y[ORDER])])


def test_rows_with_other_ids_are_paired_only_on_request():
    files = two({"sample_id": UID}, {"image_id": UID + 10**6})
    assert offered_losses(*files) == approx([mean_loss(Z, Y[ORDER])])


def test_a_range_index_in_parquets_metadata_is_a_key():
    SCORES.set_index(pd.RangeIndex(500, 540)).to_parquet("z")
    assert loss_of("z", csv(ANSWERS.assign(id=range(500, 540)).iloc[ORDER])) == approx(LOSS)


def test_compare_joins_but_not_on_predictions():
    a = SCORES.assign(predicted=Z.argmax(1))
    b = pd.DataFrame(Z[:, ::-1], columns=TREES).assign(predicted=2 - Z.argmax(1))
    assert json_of("compare", csv(a, "a"), csv(b, "b"), "--strict")["kl"] > 1
    assert (
        json_of("compare", csv(a.assign(k=UID), "a"), csv(a.assign(k=UID).iloc[ORDER], "b"))["kl"]
        == 0
    )


@pytest.mark.parametrize("header", ["p1,p2,other", "background,p1,p2", "logit_0,logit_1,logit_bg"])
@pytest.mark.parametrize(("values", "options"), [(Z, ()), (P, PROBABILITIES)])
def test_a_family_takes_the_neighbour_that_it_needs(header, values, options):
    frame = pd.DataFrame(values, columns=header.split(",")).assign(label=Y)
    assert loss_of(csv(frame), *options, "--strict") == approx(LOSS)


def test_results_and_counts_are_known_by_their_values():
    frame = SCORES.assign(qq=P.max(1).round(4), ww=-np.log(P[range(40), Y]), ee=UID % 50, rr=0.001)
    assert loss_of(csv(frame.assign(tt=np.array(TREES)[Y])), "--strict") == approx(LOSS)


def test_a_feature_before_the_logits_is_asked_about_with_the_likeliest_answer_first():
    frame = pd.concat([pd.DataFrame({"bmi": 25 + Z[::-1, 0]}), SCORES, ANSWERS], axis=1)
    offered = offered_losses(csv(frame))
    assert offered[::2] == approx([LOSS, mean_loss(frame.iloc[:, :4], Y)])
    with pytest.raises(sce_cli.InputError, match=r"sce_cli.loss\(logits, pred='oak..ash'\)"):
        sce_cli.loss(frame)


def test_a_later_shard_keeps_the_columns_of_the_first():
    os.mkdir("d")
    frame = SCORES.assign(label=Y)
    csv(frame, "d/a.csv"), csv(frame[Y < 2], "d/b.csv")
    both = np.r_[np.arange(40), np.flatnonzero(Y < 2)]
    assert loss_of("d") == approx(mean_loss(Z[both], Y[both]))


def test_a_mask_that_only_a_later_shard_needs_is_asked_about():
    os.mkdir("d")
    np.savez("d/a", logits=Z, labels=Y, loss_mask=np.ones(40, bool))
    np.savez("d/b", logits=Z, labels=Y, loss_mask=Y > 0)
    kept = np.r_[np.arange(40), np.flatnonzero(Y)]
    assert offered_losses("d") == approx([mean_loss(Z[kept], Y[kept]), LOSS])


def test_plain_inputs_and_bad_models_get_no_noise():
    assert not codes_of("loss", Z, Y[ORDER]) and not codes_of(
        "loss", csv(SCORES.add_prefix("logit_").assign(label=Y[ORDER]))
    )
    assert not any(each["guessed"] for each in json_of("loss", *EXAMPLE)["reading"])


def test_labels_that_repeat_the_top_class_beside_others_are_asked_about():
    file = csv(SCORES.assign(label=Z.argmax(1), gold=Y[ORDER]))
    assert offered_losses(file) == approx([mean_loss(Z, Y[ORDER]), mean_loss(Z, Z.argmax(1))])
    np.savez("a", logits=Z, labels=Z.argmax(1), answers=Y[ORDER])
    assert offered_losses("a.npz") == offered_losses(file)


def test_a_usual_name_settles_the_labels_and_so_does_being_the_only_column():
    assert loss_of(csv(SCORES.assign(label=Y, other=Y[ORDER])), "--strict") == approx(LOSS)
    assert loss_of(csv(SCORES.assign(kind=Y, id=UID))) == approx(LOSS)
    assert offered_losses(csv(SCORES.assign(kind=Y, age=UID % 90 + 9))) == approx([LOSS])
    for unproved in (Y[ORDER], Z.argmax(1)):
        assert offered_losses(csv(SCORES.assign(kind=unproved))) == approx([mean_loss(Z, unproved)])
    answers = csv(pd.DataFrame({"kind": Y, "other": Y[ORDER], "copy": Y}), "y.csv")
    assert offered_losses(Z, answers) == approx([LOSS, mean_loss(Z, Y[ORDER])])


def test_labels_come_from_the_split_of_their_logits():
    np.savez("s.npz", val_logits=Z, val_labels=Y, labels=Y[ORDER])
    assert loss_of("s.npz:val_logits", "--strict") == approx(LOSS)


def test_the_column_of_class_names_is_the_labels_beside_free_text():
    answers = pd.DataFrame({"story": [f"a, {n}" for n in UID], "kind": np.array(TREES)[Y]})
    assert loss_of(csv(SCORES), csv(answers, "y"), "--strict") == approx(LOSS)


@pytest.mark.parametrize(
    ("column", "cell", "pattern"),
    [("tag", "", "no row for the tag"), ("kind", "elk", r"kind holds 'elk'.*\(line 2\)")],
)
def test_one_bad_cell_in_the_first_row_of_labels_is_named(column, cell, pattern):
    answers = pd.DataFrame({"tag": UID, "site": ["a", "b"] * 20, "kind": np.array(TREES)[Y]})
    answers = answers.astype(str)
    answers.loc[0, column] = cell
    assert_refused(pattern, "loss", csv(SCORES.assign(tag=UID), "z.csv"), csv(answers))


def test_a_bare_name_picks_a_column_unless_a_file_has_it():
    files = csv(SCORES.assign(w=Y + 0.5), "z"), csv(ANSWERS.assign(ok=Y > 0), "y")
    assert loss_of(*files, "--mask", "ok", "--sample-weights", "w") == approx(
        np.average(-np.log(P[range(40), Y]), weights=(Y + 0.5) * (Y > 0))
    )
    saved("ok", "1\n" * 40)
    assert json_of("loss", *files, "--mask", "ok", "--sample-weights", "w")["ignored"] == 0


@pytest.mark.parametrize(
    "text", [",name\n2,ash\n0,oak\n1,elm", "3\tash\n1\toak\n2\telm", "ash,2\noak,0\nelm,1"]
)
def test_names_as_a_table(text):
    assert loss_of(Z, np.array(TREES)[Y], "--names", saved("n", text)) == approx(LOSS)


def test_a_link_brings_no_file_twice_and_spark_leaves_empty_parts():
    os.mkdir("d")
    Path("d/_SUCCESS").touch()
    for part, rows in enumerate((slice(0), slice(15), slice(15, None))):
        SCORES.assign(label=Y)[rows].to_parquet(f"d/part-{part}.parquet")
    os.symlink("part-1.parquet", "d/latest.parquet")
    report = json_of("loss", "d", "--strict")
    assert (report["loss"], report["files"]) == (approx(LOSS), 2)


def test_what_can_be_read_only_once_serves_every_command(small_blocks):
    small_blocks(12)
    os.mkdir("d")
    for name in "ab":
        np.savez_compressed(f"d/{name}", logits=Z, labels=Y)
    assert json_of("calibrate", "d")["loss"] == approx(LOSS) == json_of("doctor", "d")["loss"]
    assert "Sum of all" in sce("loss", "d", "--steps").stdout
    packed = saved("z.gz", gzip.compress(Path(saved("z.npy", Z)).read_bytes()))
    assert json_of("compare", packed, packed)["kl"] == 0


def test_the_baseline_is_the_entropy_of_the_scored_labels():
    shares = np.bincount(Y[Y > 0])[1:] / (Y > 0).sum()
    report = json_of("loss", Z, Y, "--ignore-label", 0, "--base", 2, "--class-weights", "1,2,3")
    assert report["baseline"] == approx(-shares @ np.log2(shares))
    assert json_of("loss", Z, P)["baseline"] == approx(-P.mean(0) @ np.log(P.mean(0)))


def test_python_reads_as_the_command_line_does():
    mixed = pd.DataFrame(Z)[[2, 0, 1]]
    assert sce_cli.loss(mixed, Y) == approx(LOSS)
    assert sce_cli.softmax(mixed) == approx(P[:, [2, 0, 1]])
    assert sce_cli.softmax(SCORES[:1]).shape == (1, 3)
    assert sce_cli.loss(SCORES.assign(uid=UID, label=Y, ok=Y >= 0), mask="ok") == approx(LOSS)
    assert sce_cli.loss({"logits": Z, "labels": Y}) == approx(LOSS)
    keyed = SCORES.set_index(UID)
    for labels in (pd.Series(Y, UID).iloc[ORDER], dict(zip(UID[ORDER], Y[ORDER], strict=True))):
        assert sce_cli.loss(keyed, labels, strict=True) == approx(LOSS)
    counts = np.bincount(Y)
    weighted = np.average(-np.log(P[range(40), Y]), weights=counts[Y])
    for weights in (pd.Series(Y).value_counts(), ANSWERS.label.value_counts().to_dict()):
        assert sce_cli.loss(Z, Y, class_weights=weights) == approx(weighted)
    assert sce_cli.loss([Z[:9], Z[9:]], [Y[:9], Y[9:]]) == approx(LOSS)
    assert sce_cli.loss([Z[:20], Z[20:]], [Y[:20], Y[20:]]) == approx(LOSS)


WEIGHTS = RNG.random(40).round(3)
WEIGHTED = np.average(-log_softmax(Z)[np.arange(40), Y], weights=WEIGHTS)


@pytest.mark.parametrize("stated", [(), ("--id", "id")])
def test_weights_join_the_labels_where_the_logits_have_no_ids(stated):
    pd.DataFrame({"id": UID, "label": Y}).to_csv("y.csv", index=False)
    pd.DataFrame({"id": UID, "w": WEIGHTS}).iloc[ORDER].to_csv("w.csv", index=False)
    words = saved("z.npy", Z), "y.csv", "--sample-weights", "w.csv:w", "--strict", *stated
    assert loss_of(*words) == approx(WEIGHTED)


def test_weights_follow_labels_that_were_joined_on_another_key():
    table = pd.DataFrame({"id": UID, "patient": [f"p{n}" for n in UID], "label": Y, "w": WEIGHTS})
    table[["id"]].assign(a=Z[:, 0], b=Z[:, 1], c=Z[:, 2]).to_csv("z.csv", index=False)
    table[["id", "patient", "label"]].iloc[ORDER].to_csv("y.csv", index=False)
    table[["patient", "w"]].iloc[::-1].to_csv("w.csv", index=False)
    assert loss_of("z.csv", "y.csv", "--sample-weights", "w.csv:w") == approx(WEIGHTED)


@pytest.mark.filterwarnings("ignore::sce_cli.Assumption")
def test_pandas_objects_in_one_dict_or_list_must_agree_in_order():
    z, y = pd.DataFrame(Z, UID, [*"abc"]), pd.Series(Y, UID)
    assert sce_cli.loss({"logits": z, "labels": y}) == approx(LOSS)
    with pytest.raises(sce_cli.InputError, match="same rows in different orders"):
        sce_cli.loss({"logits": z, "labels": y.iloc[ORDER]})
    batches = [z[:25], z[25:][[*"cba"]]]
    with pytest.raises(sce_cli.InputError, match="same columns in different orders"):
        sce_cli.loss(batches, Y)
    assert sce_cli.loss(pd.concat(batches), Y) == approx(LOSS)


def test_a_repeated_index_pairs_in_order_only_if_both_sides_agree():
    index = [*range(20)] * 2
    z, y = pd.DataFrame(Z, index), pd.Series(Y, index)
    assert sce_cli.loss(z, y, strict=True) == approx(LOSS)
    with pytest.raises(sce_cli.InputError, match="different orders"):
        sce_cli.loss(z, y.iloc[ORDER])


@pytest.mark.filterwarnings("ignore::sce_cli.Assumption")
def test_a_dataframe_without_names_is_a_plain_matrix():
    logits = np.c_[Z[:, :2], UID % 4]
    with pytest.raises(sce_cli.InputError, match="whole numbers among fractions"):
        sce_cli.loss(pd.DataFrame(logits), Y % 2)
    assert sce_cli.loss(pd.DataFrame(logits), Y % 2, pred="0..2") == approx(
        mean_loss(logits, Y % 2)
    )
    masked = np.c_[Z, np.full(40, -np.inf)]
    assert sce_cli.loss(pd.DataFrame(masked), Y, strict=True) == approx(LOSS)
    assert sce_cli.loss(Z, pd.DataFrame(np.eye(3)[Y], columns=[*"xyz"])) == approx(LOSS)


def test_a_matrix_of_labels_is_not_searched_for_one_column():
    np.savetxt("y.csv", Y.reshape(10, 4), "%d", ",")
    assert loss_of(saved("z.npy", Z), "y.csv") == approx(LOSS)
    by_image = saved("z.npy", Z.reshape(10, 4, 3).transpose(0, 2, 1).reshape(10, 12))
    assert loss_of(by_image, "y.csv", "--shape", "10,3,2,2") == approx(LOSS)


def test_a_framework_takes_named_targets_that_do_not_sum_to_one():
    targets = np.eye(3, dtype=int)[Y] * (np.arange(40) >= 5)[:, None]
    pd.DataFrame(targets, columns=["t0", "t1", "t2"]).to_csv("y.csv", index=False)
    expected = -(targets * log_softmax(Z)).sum() / 40
    assert loss_of(saved("z.npy", Z), "y.csv", "--like", "torch") == approx(expected)


def test_groups_keep_their_spelling():
    table = saved("t.csv", "a,b,label,version\n1.5,0,0,3.1\n0,2.5,0,3.10\n1.5,0,0,3.1\n")
    assert json_of("loss", table, "--by", "version")["groups"] == ["3.1", "3.10"]


@pytest.mark.parametrize(
    ("title", "named", "other"), [("p_no", "no", "yes"), ("p_not_spam", "not spam", "spam")]
)
def test_a_score_that_is_named_after_no_is_asked_about(title, named, other):
    words = saved("t.csv", f"{title},label\n0.25,{other}\n0.5,{named}\n"), "--binary", "--positive"
    expected = [-np.log(0.75 * 0.5) / 2, -np.log(0.25 * 0.5) / 2]
    assert offered_losses(*words, other) == approx(expected)
    assert loss_of(*words, named, "--strict") == approx(expected[0])


@pytest.mark.parametrize("scores", ["0.9,0.1,0.2,0.65", "[[0.9],[0.1],[0.2],[0.65]]"])
def test_a_few_binary_scores_are_offered_as_probabilities_and_as_logits(scores):
    as_probabilities = -np.log([0.9, 0.9, 0.8, 0.65]).mean()
    as_logits = np.logaddexp(0, [-0.9, 0.1, 0.2, -0.65]).mean()
    assert offered_losses(scores, "1,0,0,1")[:2] == approx([as_probabilities, as_logits])
    assert offered_losses(scores, "1,0,0,1", "--binary") == approx([as_probabilities, as_logits])


def test_a_short_tables_scores_from_0_to_1_are_not_taken_for_logits():
    table = saved("t.csv", "label,score\n1,0.9\n0,0.1\n0,0.2\n1,0.65\n")
    assert offered_losses(table, "--binary")[0] == approx(-np.log([0.9, 0.9, 0.8, 0.65]).mean())


@pytest.mark.parametrize("rows", [2, 3, 4])
@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("spam", "ham")])
def test_a_few_scores_with_words_for_labels_are_offered_as_a_binary_model(rows, yes, no):
    scores, words = np.array([0.9, 0.25, 0.2, 0.65])[:rows], np.array([yes, no, no, yes])[:rows]
    expected = approx(-np.log(np.where(words == yes, scores, 1 - scores)).mean())
    table = "label,p\n" + "".join(f"{w},{p}\n" for w, p in zip(words, scores, strict=True))
    assert expected in offered_losses(saved("t.csv", table))
    assert expected in offered_losses(",".join(map(str, scores)), ",".join(words))


def test_a_few_scores_with_names_are_the_classes_of_one_sample():
    words = "2,1,0", "cat,dog,cat"
    assert_refused("one sample instead.*--names", "loss", *words)
    expected = mean_loss([[2, 1, 0]] * 3, [0, 1, 0])
    assert loss_of(*words, "--names", "cat,dog,fox") == approx(expected)


@pytest.mark.parametrize(("named", "other"), [("sick", "well"), ("well", "sick")])
def test_an_answer_does_not_say_what_its_command_takes_back(named, other):
    table = saved("t.csv", f"label,p_{named}\n{named},0.75\n" + f"{other},0.125\n" * 4)
    assert sce("loss", table, code=2).stderr.splitlines()[1:] == [
        f"  If a high score means {named}:",
        f"    sce loss t.csv --positive {named}",
    ]
    likelihoods = np.array([0.75 * 0.875**4])
    assert offered_losses(table) == approx(-np.log(likelihoods) / 5)


def test_a_positive_that_no_label_has_is_doubted():
    past_the_stop("positive-unseen", "loss", "0.3,1.2", "1,1", "--binary", "--positive", "true")
    assert not codes_of("loss", "0.3,1.2", "1,1", "--binary", "--positive", "1")


def test_a_row_is_not_named_after_its_label_or_its_site():
    table = pd.DataFrame(Z, columns=["cat", "dog", "fox"])
    table.assign(site=["north", "south"] * 20, species=table.columns[Y]).to_csv(
        "t.csv", index=False
    )
    worst = int(log_softmax(Z)[np.arange(40), Y].argmin())
    assert f"\n{worst} " in sce("loss", "t.csv", "--top", "1").stdout


def test_a_wide_table_of_whole_logits_is_read_with_few_lookups_of_its_classes(monkeypatch):
    made, original = [], ClassFinder.__init__
    monkeypatch.setattr(ClassFinder, "__init__", lambda *given: made.append(original(*given)))
    rng = np.random.default_rng(0)
    logits, labels = rng.integers(-90, 90, (30, 300)), rng.integers(300, size=30)
    names = np.array(["".join(row) for row in rng.choice([*"abcdefgh"], (300, 9))])
    pd.DataFrame(logits, columns=names).assign(label=names[labels]).to_csv("t.csv", index=False)
    assert approx(mean_loss(logits, labels)) in offered_losses("t.csv")
    assert len(made) < 50  # one for each column would make the time grow with the width squared
