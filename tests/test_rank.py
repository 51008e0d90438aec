"""sce rank, against each row's loss worked out by hand."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    answers_to,
    assert_refused,
    json_of,
    log_softmax,
    npy_of,
    position_losses,
    sce,
    shell,
)

import sce_cli

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=120)
NOISE = RNG.standard_normal((120, 3))
MODELS = {
    "poor": NOISE + 0.5 * np.eye(3)[Y],
    "good": NOISE + 2 * np.eye(3)[Y],
    "close": NOISE + 2 * np.eye(3)[Y] + 0.1 * RNG.standard_normal((120, 3)),
}
CLASSES = np.array(["oak", "elm", "ash"])


def expected(weights=None, group=1):
    weights = np.ones(120) if weights is None else weights
    rows = {name: weights * position_losses(z, Y) for name, z in MODELS.items()}
    names = sorted(rows, key=lambda name: rows[name].sum())
    gaps = [(rows[name] - rows[names[0]]).reshape(-1, group).sum(axis=1) for name in names]
    divisors = weights.reshape(-1, group).sum(axis=1)
    means = [gap.sum() / weights.sum() for gap in gaps]
    spreads = [np.std(gap - mean * divisors, ddof=1) for gap, mean in zip(gaps, means, strict=True)]
    return names, {
        "losses": approx([rows[name].sum() / weights.sum() for name in names]),
        "differences": approx(means),
        "difference_errors": approx(np.array(spreads) * np.sqrt(len(divisors)) / weights.sum()),
    }


NAMES, FIGURES = expected()


def figures(report):
    return {key: list(report[key]) for key in FIGURES}


def frame(name):
    return pd.DataFrame(np.exp(log_softmax(MODELS[name])), columns=CLASSES).assign(id=range(120))


def shuffled_files():
    for seed, name in enumerate(MODELS):
        frame(name).sample(frac=1, random_state=seed).to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"id": range(120), "target": CLASSES[Y]}).to_csv("key.csv", index=False)
    return [*(f"{name}.csv" for name in MODELS), "key.csv"]


def one_table():
    columns = {f"{name}_{c}": z[:, c] for name, z in MODELS.items() for c in range(3)}
    return pd.DataFrame(columns).assign(target=Y, w=1 + np.arange(120) % 5)


def test_files_are_joined_on_their_ids_in_every_format():
    report = json_of("rank", *(files := shuffled_files()))
    assert report["models"] == [f"{name}.csv" for name in NAMES] and figures(report) == FIGURES
    assert report["within_noise"] == [True, True, False]
    assert sce("rank", *files, "-q").stdout == f"{NAMES[0]}.csv\n"
    assert npy_of("rank", *files) == FIGURES["losses"]
    listed = pd.read_csv(io.StringIO(sce("rank", *files, "-f", "csv").stdout))
    assert listed["difference"].tolist() == FIGURES["differences"]
    for form in ("table", "markdown"):
        lines = sce("rank", *files, "-f", form).stdout.splitlines()
        assert any(NAMES[1] in line and "within the noise" in line for line in lines[2:])


def test_the_columns_of_one_table_from_a_pipe_and_with_weights():
    one_table().to_csv("t.csv", index=False)
    picks = [word for name in MODELS for word in ("--pred", name)]
    assert figures(json_of("rank", "t.csv", *picks)) == FIGURES
    assert shell(f"cat t.csv | sce rank - {' '.join(picks)} -q").stdout == f"{NAMES[0]}\n"
    weighted = json_of("rank", "t.csv", *picks, "--sample-weights", "w")
    assert figures(weighted) == expected(1 + np.arange(120) % 5)[1]


def test_each_model_has_its_own_kind_and_errors_are_over_samples(small_blocks):
    small_blocks(16)
    poor, good, close = (z.reshape(30, 4, 3) for z in MODELS.values())
    report = json_of("rank", poor, np.exp(log_softmax(good)), close, Y.reshape(30, 4))
    assert figures(report) == expected(group=4)[1]


def test_in_python():
    with warnings.catch_warnings(action="ignore"):
        by_name = sce_cli.rank(MODELS, Y)
        assert list(by_name.models) == NAMES and figures(vars(by_name)) == FIGURES
        for report in (
            sce_cli.rank(*MODELS.values(), Y),
            sce_cli.rank(list(MODELS.values()), labels=Y),
            sce_cli.rank(one_table(), pred=["poor", "good_*", ["close_0", "close_1", "close_2"]]),
        ):
            assert figures(vars(report)) == FIGURES


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_lacks_rows_is_named(name):
    files = shuffled_files()
    frame(name)[:-1].to_csv(f"{name}.csv", index=False)
    assert_refused(f"^(.*\n)?Error: {name}.csv has 119", "rank", *files)


def test_as_many_rows_but_other_ones_are_refused():
    shuffled_files()
    frame("poor")[1:].to_csv("poor.csv", index=False)
    frame("good")[:-1].to_csv("good.csv", index=False)
    assert_refused("poor.csv has no row for the id", "rank", "poor.csv", "good.csv", "key.csv")


def test_a_last_input_with_scores_is_offered_as_a_model():
    for name, logits in MODELS.items():
        np.savez(name, logits=logits, labels=Y)
    as_a_model, as_labels = answers_to("rank", *(files := [f"{name}.npz" for name in MODELS]))
    assert figures(json_of(*as_a_model)) == FIGURES
    assert json_of(*as_labels)["models"] == ["good.npz", "poor.npz"]
    assert len(answers_to("rank", *files[:2])) == 1
    np.savez("poor", logits=MODELS["poor"][::-1], labels=Y[::-1])
    assert_refused("labels .*poor.npz.* differ", *as_a_model)


def test_an_answer_on_the_kind_says_that_it_holds_for_every_model():
    words = ("rank", "0.7,0.3", "0.6,0.4", "0")
    assert "probabilities in every model" in sce(*words, code=2).stderr
    assert json_of(*answers_to(*words)[0])["losses"] == approx(-np.log([0.7, 0.6]))


def test_an_infinite_loss_comes_last_and_is_no_noise():
    broken = MODELS["good"].copy()
    broken[0, Y[0]] = -np.inf
    report = json_of("rank", broken, MODELS["poor"], Y)
    assert (report["differences"], report["within_noise"]) == ([0, "inf"], [True, False])


def test_one_model_is_too_few():
    one_table().to_csv("t.csv", index=False)
    assert_refused("two or more models", "rank", "t.csv")
    assert_refused("two or more models", "rank", MODELS["good"], Y)


@pytest.mark.parametrize("more", [[], ["--label", "species"], ["--pred", "oak..ash"]])
def test_no_table_goes_unranked_whatever_its_labels_are_called(more):
    for name in MODELS:
        frame(name).assign(species=CLASSES[Y]).to_csv(f"{name}.csv", index=False)
    as_a_model, as_labels = answers_to("rank", *(f"{name}.csv" for name in MODELS), *more)
    assert figures(json_of(*as_a_model)) == FIGURES
    assert json_of(*as_labels)["models"] == ["good.csv", "poor.csv"]
