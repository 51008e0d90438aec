"""Logits or probabilities: what the values settle, and what is asked."""

import io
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
    npy_of,
    offered_losses,
    past_the_stop,
    saved,
    sce,
    shell,
)

import sce_cli

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=40)
Z = RNG.standard_normal((40, 3)) + 2 * np.eye(3)[Y]
P, LOSS = np.exp(log_softmax(Z)), mean_loss(Z, Y)
TWICE = mean_loss(P, Y)


@pytest.mark.parametrize("like", [(), ("--like", "keras"), ("--like", "sklearn")])
def test_rows_that_sum_to_one_are_probabilities(like):
    report = json_of("loss", P, Y, *like)
    assert (report["loss"], report["notices"]) == (approx(LOSS), [])
    assert {"role": "kind", "text": "probabilities", "guessed": False} in report["reading"]


def test_every_command_that_scores_settles_them():
    assert json_of("calibrate", P, Y)["loss"] == approx(LOSS)
    assert json_of("sanity", P, Y, code=1)["loss"] == approx(LOSS)
    assert json_of("compare", Z, P)["kl"] < 1e-20 > json_of("compare", P, Z)["kl"]
    assert sce_cli.loss(P, Y) == approx(LOSS)


def test_softmax_and_grad_read_as_loss_does():
    assert npy_of("softmax", P, "--temperature", 2) == approx(np.exp(log_softmax(Z / 2)))
    assert_refused("taken as probabilities", "grad", P, Y)
    assert npy_of("softmax", P[:4]) == approx(np.exp(log_softmax(P[:4])))
    assert npy_of("grad", P[:4], Y[:4]) == approx((np.exp(log_softmax(P)) - np.eye(3)[Y])[:4] / 4)
    pd.DataFrame(P[:4], columns=[*"abc"]).to_csv("t.csv", index=False)
    assert len(answers_to("softmax", "t.csv")) == 2


def test_the_stated_kind_is_taken_without_a_word():
    assert loss_of(P, Y, "--from", "logits", "--strict") == approx(TWICE)


def test_a_pipe_is_settled_and_still_streams():
    logits, labels = np.tile(P, (5000, 1)), saved("y.npy", np.tile(Y, 5000))
    np.save(stream := io.BytesIO(), logits)
    done = shell(f"sce loss - {labels} -q", input=stream.getvalue(), text=False)
    assert float(done.stdout) == approx(LOSS)


@pytest.mark.parametrize(
    ("rows", "options"), [(4, ()), (40, ("--like", "torch")), (40, ("--like", "caffe"))]
)
def test_few_rows_or_a_framework_that_takes_logits_are_asked_about(rows, options):
    expected = [mean_loss(values[:rows], Y[:rows]) for values in (Z, P)]
    assert offered_losses(P[:rows], Y[:rows], *options) == approx(expected)


def test_logits_under_scikit_learn_are_asked_about():
    assert offered_losses(Z, Y, "--like", "sklearn") == approx([LOSS])


def test_ones_and_zeros_are_logits_only_if_a_few_are_typed():
    assert loss_of("1,0,0", "0", "--strict") == approx(mean_loss([1, 0, 0], 0))
    assert_refused("all 0 or 1", "loss", np.eye(3)[Y], Y)


def test_one_bad_row_does_not_make_probabilities_logits():
    damaged = P * np.where(np.arange(40) == 7, 0.5, 1)[:, None]
    found = past_the_stop("not-probabilities", "loss", damaged, Y)["loss"]
    assert found == approx(LOSS + np.log(2) / 40)
    assert codes_of("loss", damaged, Y, "--like", "sklearn") == ["not-probabilities"]


def test_many_classes_rounded_to_two_decimals_are_no_logits():
    chances = RNG.dirichlet(np.ones(50), 30)
    assert_refused("do not sum to 1", "loss", chances.round(2), chances.argmax(1))


def test_a_tables_scores_between_0_and_1_are_logits_only_by_their_header():
    shares = RNG.random((40, 3))
    pd.DataFrame(shares, columns=[*"abc"]).to_csv("t.csv", index=False)
    as_given = -np.log(shares[np.arange(40), Y]).mean()
    assert offered_losses("t.csv", Y) == approx([as_given, mean_loss(shares, Y)])
    pd.DataFrame(shares).add_prefix("logit_").to_csv("t.csv", index=False)
    assert loss_of("t.csv", Y) == approx(mean_loss(shares, Y))


@pytest.mark.parametrize(
    "values", [1 / (1 + np.exp(-Z)), P * 0.6], ids=["sigmoids", "some classes"]
)
def test_an_array_between_0_and_1_is_asked_about_unless_something_says_logits(values):
    as_given, as_logits = -np.log(values[np.arange(40), Y]).mean(), mean_loss(values, Y)
    assert offered_losses(values, Y) == approx([as_given, as_logits])
    assert loss_of(values, Y, "--like", "pytorch") == approx(as_logits)
    np.savez("named.npz", logits=values, labels=Y)
    assert loss_of("named.npz") == approx(as_logits)
    assert loss_of(values[:2], Y[:2]) == approx(mean_loss(values[:2], Y[:2]))


def test_the_marks_of_other_kinds():
    assert_refused("percentages", "loss", 100 * P, Y)
    ids = RNG.integers(2000, size=(3, 5))
    logits = RNG.standard_normal((3, 5, 2000))
    assert offered_losses(ids, logits) == approx([mean_loss(logits, ids)])
    assert_refused("token ids", "loss", ids, "0,1,2")
    of_tokens = -RNG.exponential(size=(4, 9))
    assert "token-logprobs" in answers_to("compare", of_tokens, of_tokens / 2)[0]
    assert json_of("compare", np.log(P), Z)["kl"] < 1e-20


def test_probabilities_along_the_other_axis_that_fits_are_asked_about():
    logits, labels = RNG.standard_normal((6, 4, 4)), RNG.integers(4, size=(6, 4))
    assert offered_losses(np.exp(log_softmax(logits)), labels)[0] == approx(
        mean_loss(logits, labels)
    )


def test_an_answer_for_a_does_not_speak_for_b():
    for words in answers_to("compare", P[:3], Z[:3], "-q")[:2]:
        is_same = float(sce(*words).stdout) < 1e-20
        assert is_same == ("probabilities" in words)


def test_a_data_set_of_single_rows_is_settled_as_a_whole():
    os.mkdir("d")
    for row in range(8):
        np.savez(f"d/{row}", logits=P[row : row + 1], labels=Y[row : row + 1])
    assert loss_of("d") == approx(mean_loss(Z[:8], Y[:8]))


def test_the_label_minus_100_is_ignored_and_other_marks_are_asked_about():
    marked = np.r_[-100, Y[1:]]
    assert loss_of(Z, marked, "--strict") == approx(mean_loss(Z[1:], Y[1:]))
    assert offered_losses(Z, marked, "--like", "keras") == approx([mean_loss(Z[1:], Y[1:])])
    assert offered_losses(Z, np.r_[-100, 255, Y[2:]])[0] == approx(mean_loss(Z[2:], Y[2:]))


@pytest.mark.parametrize("names", [[1, 2, 3], [3, 5, 8], [-1, 0, 1]])
def test_labels_that_are_no_indices_get_an_answer_that_works(names):
    assert approx(LOSS) in offered_losses(P, np.array(names)[Y])


def test_sanity_takes_a_bare_count_for_the_classes():
    assert float(sce("sanity", "10", "-q").stdout) == approx(np.log(10))


def test_no_two_answers_about_two_models_read_alike():
    a, b = np.random.default_rng(0).random((2, 30))
    meanings = [line for line in sce("compare", a, b, code=2).stderr.splitlines() if "  If" in line]
    assert len(set(meanings)) == len(meanings) == 6
