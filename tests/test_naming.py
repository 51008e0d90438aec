"""--label and --pred, and the order of the columns that are offered."""

import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import answers_to, assert_refused, loss_of, mean_loss, offered_losses, shell

import sce_cli

RNG = np.random.default_rng(0)
P = RNG.uniform(0.02, 0.98, 80)
Y = (RNG.random(80) < P).astype(int)
FEATURES = {f"f{letter}": RNG.random(80) for letter in "abcdefgh"}
CLASSES = RNG.integers(3, size=80)
Z = RNG.standard_normal((80, 3)) + 2 * np.eye(3)[CLASSES]
SHARES = np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)


def binary_loss(labels=Y):
    return -np.mean(labels * np.log(P) + (1 - labels) * np.log1p(-P))


def table(columns, name="t.csv"):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def test_the_options_are_picks_in_a_file_a_pipe_and_python():
    columns = {**FEATURES, "u": Y, "v": P}
    assert loss_of(table(columns), "--label", "u", "--pred", "v") == approx(binary_loss())
    assert float(shell("sce loss - --label u --pred v -q < t.csv").stdout) == approx(binary_loss())
    assert sce_cli.loss(pd.DataFrame(columns), label="u", pred="v") == approx(binary_loss())
    meter = sce_cli.Meter(label="u", pred="v")
    for rows in (slice(2), slice(2, None)):
        meter.update(pd.DataFrame(columns)[rows])
    assert meter.report().loss == approx(binary_loss())


def test_label_is_in_the_second_input_if_there_is_one():
    first, second = table({"u": 1 - Y, "v": P}), table({"u": Y, "w": 1 - Y}, "key.csv")
    assert loss_of(first, second, "--label", "u") == approx(binary_loss())


def test_a_list_in_python_holds_one_models_classes():
    frame = pd.DataFrame({"a, b": Z[:, 0], "x": P, "c": Z[:, 1], "d": Z[:, 2]})
    assert sce_cli.loss(frame, CLASSES, pred=["a, b", "c", "d"]) == approx(mean_loss(Z, CLASSES))


@pytest.mark.parametrize(
    ("words", "pattern"),
    [
        ("t.csv --label w --pred v", "t.csv.*'w'.*u, v"),
        ("t.csv:v --pred v --label u", "leave --pred out"),
        ("t.csv --pred v --pred u", "sce rank"),
    ],
)
def test_refusals(words, pattern):
    table({"u": Y, "v": P})
    assert_refused(pattern, "loss", *words.split())


@pytest.mark.parametrize("name", ["pred", "y_prob", "Probability", "y_prediction"])
def test_a_column_named_as_the_prediction_is_the_score(name):
    assert loss_of(table({**FEATURES, "target": Y, name: P})) == approx(binary_loss())


def test_two_such_columns_or_a_confidence_are_a_question():
    assert answers_to("loss", table({"target": Y, "pred": P, "prob": P**2}))
    top = {"target": Y, "predicted": (P > 0.5) * 1, "prob": np.maximum(P, 1 - P)}
    assert_refused("probability of the predicted class", "loss", table(top))


@pytest.mark.parametrize(
    "columns",
    [
        {**FEATURES, "target": Y, "trees": P},
        {"target": Y, **FEATURES, "oof_trees": P, "fz": RNG.random(80)},
        {**FEATURES, "trees": P, "target": Y, "fold": CLASSES, "age": 30 * FEATURES["fa"]},
    ],
)
def test_the_likeliest_score_is_offered_first(columns):
    assert offered_losses(table(columns))[0] == approx(binary_loss())


def test_answers_keep_the_options_and_use_them_where_they_are_shorter():
    name = table({**FEATURES, "u": Y, "v": P}, "a_long_name.csv")
    for more in ([], ["--label", "u"]):
        assert "--label u" in shlex.join(answers_to("loss", name, *more)[0])


def test_results_with_draws():
    results = np.where(np.arange(80) % 10, Y, 0.5)
    columns = {"elo": 1500 + 100 * FEATURES["fa"], "elo_prob1": P, "result1": results}
    assert offered_losses(table(columns))[0] == approx(binary_loss(results))


def test_classes_named_by_numbers():
    columns = {**dict(zip("357", SHARES.T, strict=True)), "quality": 3 + 2 * CLASSES}
    assert offered_losses(table(columns))[0] == approx(mean_loss(Z, CLASSES))


@pytest.mark.parametrize("place", [0, 1])
def test_an_offer_survives_a_comma_in_a_name_and_a_dash_before_a_file(place):
    names = np.array(["oak, red", 'elm "tall"', "ash"])
    frame = pd.DataFrame(Z, columns=names).assign(label=names[CLASSES])
    frame.insert(place, "size", 5 + P)
    frame.to_csv("-t.csv", index=False)
    first = answers_to("loss", "--", "-t.csv")[0]
    assert loss_of(*first[1:]) == approx(mean_loss(Z, CLASSES))


def test_probabilities_that_rounding_has_spoilt_are_offered_first():
    rng = np.random.default_rng(0)
    rounded, labels = rng.dirichlet([5] * 12, 300).round(2), np.arange(300) % 12
    columns = {**{f"p{c}": rounded[:, c] for c in range(12)}, "age": 50 * rng.random(300)}
    expected = -np.log(rounded[range(300), labels]).mean()
    assert offered_losses(table({**columns, "label": labels}))[0] == approx(expected)


def test_the_labels_beside_the_scores_are_offered_before_features():
    counts = {f"count{letter}": RNG.integers(3, size=80) for letter in "abcdefgh"}
    columns = {"zero": 0 * Y, **counts, "kind": CLASSES, **dict(zip("abc", SHARES.T, strict=True))}
    assert offered_losses(table(columns))[0] == approx(mean_loss(Z, CLASSES))


def test_a_second_table_with_names_and_probabilities_is_a_question():
    names, theirs = np.array(["oak", "elm", "ash"]), SHARES[::-1]
    own = dict(zip(names, SHARES.T, strict=True))
    other = table({**dict(zip(names, theirs.T, strict=True)), "kind": names[CLASSES]}, "b.csv")
    soft = -(theirs * np.log(SHARES)).sum(axis=1).mean()
    assert offered_losses(table(own), other) == approx([mean_loss(Z, CLASSES), soft])
    assert answers_to("loss", table({**own, "kind": names[CLASSES]}), other)[0][0] == "compare"


def test_pandas_header_above_whole_numbers_is_a_question():
    logits, labels = np.array([[0, 1, 2], [4, 0, 1], [1, 3, 0]]), np.array([0, 0, 1])
    files = table(logits[1:], "z.csv"), table(labels[1:], "y.csv")
    expected = [mean_loss(logits, labels), mean_loss(logits[1:], labels[1:])]
    assert offered_losses(*files) == approx(expected)


def test_a_feature_is_not_taken_for_labels_that_are_spelt_otherwise():
    answers = table({"smoker": RNG.integers(2, size=80), "tumour": 2 + 2 * Y}, "answers.csv")
    assert approx(binary_loss()) in offered_losses(table({"prob": P}), answers)


def test_a_models_own_answers_are_not_taken_for_labels_that_are_spelt_otherwise():
    answers = table({"guess": Z.argmax(axis=1), "kind": 5 + 10 * CLASSES})
    assert_refused("Cannot tell which are the labels", "loss", Z, answers)


@pytest.mark.parametrize("name", ["cluster", "train_labels"])
def test_an_array_without_a_usual_name_is_the_labels_only_if_the_scores_predict_it(name):
    for values in (CLASSES[::-1], Z.argmax(axis=1)):
        np.savez("t", val_logits=Z, **{name: values})
        assert offered_losses("t.npz") == approx([mean_loss(Z, values)])
    np.savez("t", val_logits=Z, **{name: CLASSES})
    assert loss_of("t.npz") == approx(mean_loss(Z, CLASSES))


def test_an_array_without_a_usual_name_is_the_scores_only_if_it_predicts_the_labels():
    features = RNG.normal(5, 3, (80, 6))
    np.savez("t", X=features, y=CLASSES)
    assert_refused("as a model's inputs would", "loss", "t.npz")
    assert offered_losses("t.npz") == approx([mean_loss(features, CLASSES)])
    np.savez("t", X=Z, y=CLASSES)
    assert loss_of("t.npz") == approx(mean_loss(Z, CLASSES))


@pytest.mark.parametrize("name", ["logits", "val_logits", "y_hat", "val_scores", "arr_0"])
def test_an_untrained_models_array_passes_by_its_name(name):
    np.savez("t", **{name: Z[::-1]}, labels=CLASSES)
    assert loss_of("t.npz") == approx(mean_loss(Z[::-1], CLASSES))


def test_an_array_beside_others_in_a_file_of_labels_needs_a_usual_name():
    np.savez("t", cluster=CLASSES[::-1], teacher=SHARES)
    assert len(offered_losses(Z, "t.npz")) == 2


@pytest.mark.parametrize("name", ["class", "y"])
def test_a_feature_with_a_name_that_labels_may_have_is_asked_about(name):
    columns = {"prob": P, name: np.arange(80) % 2, "survived": Y}
    assert offered_losses(table(columns))[0] == approx(binary_loss())


@pytest.mark.parametrize("name", ["label", "out"])
def test_a_pipelines_confidence_is_not_taken_for_the_probability_of_yes(name):
    answers = {name: np.where(P > 0.5, "POSITIVE", "NEGATIVE"), "score": np.maximum(P, 1 - P)}
    assert_refused("never under 0.5", "loss", table(answers), Y)


def test_negative_binary_scores_are_logits_unless_named_as_logarithms():
    named = table({"log_prob": np.log(P), "label": Y})
    assert offered_losses(named, "--binary")[0] == approx(binary_loss())
    assert loss_of(np.log(P), Y, "--binary") == approx(np.mean(np.log1p(P) - Y * np.log(P)))


def test_labels_and_constants_beside_the_scores_raise_no_doubt():
    high = np.maximum(P, 0.6)
    expected = -np.mean(np.log(np.where(Y, high, 1 - high)))
    assert loss_of(table({"prob": high, "label": Y, "model": ["m1"] * 80})) == approx(expected)
    answers = table({"is_fraud": Y, "split": ["test"] * 80}, "answers.csv")
    assert loss_of(table({"prob": P}), answers) == approx(binary_loss())


def test_a_poor_model_is_scored_if_its_column_is_named_as_a_score():
    poor = table({"y_pred_proba": P**9, "label": Y})
    assert loss_of(poor) == approx(-np.mean(np.log(np.where(Y, P**9, 1 - P**9))))
