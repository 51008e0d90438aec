"""Names, --top, --details and gates."""

import csv
import io
import json

import numpy as np
import pytest
from pytest import approx
from support import (
    SAMPLES,
    assert_refused,
    codes_of,
    json_of,
    loss_of,
    mean_loss,
    npy_of,
    position_losses,
    random_batch,
    saved,
    sce,
)

TREES = (SAMPLES / "trees.csv", "--from", "probabilities")
LOGITS = "[[1,2,0.5],[0.1,0.2,3]]"
VOCABULARY = {"The": 0, "Ġcat": 1, "Ġsat": 2}


@pytest.mark.parametrize(
    "names",
    [
        "The\nĠcat\nĠsat\n",
        "\ufeffThe\r\nĠcat \r\nĠsat\r\n\r\n",
        "The,Ġcat,Ġsat",
        json.dumps(list(VOCABULARY)),
        json.dumps(VOCABULARY),
        json.dumps({"id2label": {"2": "Ġsat", "0": "The", "1": "Ġcat"}, "hidden": 3}),
        json.dumps(
            {
                "model": {"vocab": {"The": 0, "Ġcat": 1}},
                "added_tokens": [{"id": 2, "content": "Ġsat"}],
            }
        ),
        json.dumps({"model": {"vocab": [[token, -1.5] for token in VOCABULARY]}}),
    ],
)
def test_names_as_people_save_them(names):
    report = json_of(
        "loss", LOGITS, "Ġsat,The", "--names", saved("names", names), "--per", "class", "--details"
    )
    assert report["loss"] == approx(mean_loss(json.loads(LOGITS), [2, 0])) and not report["notices"]
    assert [row["name"] for row in report["details"]] == list(VOCABULARY)


def test_too_few_names_warn_unless_they_are_a_vocabulary():
    assert codes_of("loss", LOGITS, "0,1", "--names", "a,b") == ["names-count"]
    assert codes_of("loss", LOGITS, "0,1", "--names", saved("v", '{"a": 0, "b": 1}')) == []


def test_names_that_contradict_the_header_are_refused():
    assert_refused("one order", "loss", *TREES, "--names", "p_elm,p_oak,p_ash")
    assert_refused("no id2label", "loss", *TREES, "--names", saved("config.json", '{"a": [1]}'))


@pytest.mark.parametrize("order", "CF")
def test_the_top_rows_are_the_worst_with_their_details(order, small_blocks):
    small_blocks(30)
    logits, labels = random_batch(np.random.default_rng(0), (5, 4, 9), 1)
    losses = position_losses(logits, labels, 1) * (labels != 0)
    worst = np.unravel_index(np.argsort(-losses, None)[:7], losses.shape)
    args = (
        "loss",
        np.array(logits, order=order),
        labels,
        "--ignore-label",
        0,
        "--per",
        "position",
        "--top",
        7,
    )
    assert npy_of(*args) == approx(losses[worst])
    details = json_of(*args, "--details")["details"]
    assert (
        ",".join(details[0])
        == "sample,position,loss,name,scored,accuracy,label,predicted,probability"
    )
    columns = {key: [row[key] for row in details] for key in details[0]}
    assert [columns["sample"], columns["position"]] == np.array(worst).tolist()
    assert (columns["label"], columns["predicted"]) == (
        labels[worst].tolist(),
        logits.argmax(1)[worst].tolist(),
    )
    assert columns["probability"] == approx(np.exp(-losses[worst]))


def test_a_top_list_leaves_out_what_is_not_scored():
    assert json_of("loss", LOGITS, "0,1", "--ignore-label", 1, "--top", 9)["losses"] == approx(
        [mean_loss([1, 2, 0.5], 0)]
    )
    assert (
        sce("loss", LOGITS, "1,1", "--ignore-label", 1, "--top", 9, "-f", "csv").stdout
        == "sample,loss\n"
    )


def test_tables_show_ids_and_names():
    line = sce("loss", *TREES, "--top", 1).stdout.split("─\n")[1].splitlines()[0]
    assert line.split() == [
        "leaf_05",
        f"{-np.log(0.22):.7f}",
        "p_elm",
        "0.2200000",
        "p_oak",
        "0.6400000",
    ]


def test_a_token_is_shown_with_those_before_it():
    tokens = np.array([[0, 1, 2, 1], [2, 2, 0, 1]])
    logits = 9.0 * np.eye(3)[np.roll(tokens, -1, 1)]
    logits[1, 1] = 0, 9, 0
    options = (
        "--shift",
        "--axis",
        2,
        "--per",
        "position",
        "--top",
        1,
        "--names",
        saved("v", json.dumps(VOCABULARY)),
    )
    words = sce("loss", logits, tokens, *options).stdout.split("─\n")[1].splitlines()[0].split()
    assert words[0] == "(1,1)" and words[2:5] == ["Ġsat", "Ġsat", "The"] and "Ġcat" in words[5:]


def test_names_stay_text_in_csv_and_on_the_screen():
    names = ["=1+1", 'a,"b"\nc', "[/x]\x1b[2J"]
    args = ("loss", LOGITS, "0,2", "--names", saved("n", json.dumps(names)), "--per", "class")
    rows = csv.DictReader(io.StringIO(sce(*args, "--details", "-f", "csv").stdout_bytes.decode()))
    assert [row["name"] for row in rows] == ["'=1+1", *names[1:]]
    assert "[/x]\\x1b[2J" in sce(*args).stdout


@pytest.mark.parametrize(
    "names",
    [
        ["1", "2", "3"],
        ["-1", "0.5", "True"],
        ["می\u200cروم", "=a", "'=b"],
        ["#a", "b;c", "label"],
        ["loss", "id", "fold"],
    ],
)
def test_what_sce_writes_it_reads_back_with_the_same_names(names):
    logits, _ = random_batch(np.random.default_rng(0), (4, 3), 1)
    sce("softmax", logits, "--names", saved("n", json.dumps(names)), "-o", "p.csv")
    report = json_of(
        "loss",
        "p.csv",
        np.eye(3)[[0, 1, 2, 0]],
        "--from",
        "probabilities",
        "--per",
        "class",
        "--details",
    )
    assert [row["name"] for row in report["details"]] == names
    assert report["loss"] == approx(mean_loss(logits, [0, 1, 2, 0]))


@pytest.mark.parametrize(
    ("gates", "failed"),
    [
        ("--max loss=0.53 --min accuracy=0.6 --max positions=6 --min positions=6", []),
        ("--max loss=0.52", ["loss"]),
        ("--min accuracy=0.7 --max perplexity=1.5 --max ignored=0", ["perplexity", "accuracy"]),
    ],
)
def test_gates(gates, failed):
    result = sce("loss", *TREES, "-q", *gates.split(), code=int(bool(failed)))
    assert float(result.stdout) == loss_of(*TREES)
    assert [line.split()[1] for line in result.stderr.splitlines()] == failed


def test_a_gate_fails_on_nan_and_on_a_number_that_needs_labels():
    assert (
        "loss is nan"
        in sce("loss", "1,2", "0", "--ignore-label", 0, "--min", "loss=0", code=1).stderr
    )
    assert "not in this result" in sce("compare", "1,2", "1,2", "--max", "broken=0", code=1).stderr


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ("--max los=1", "knows loss, loss_error, sum"),
        ("--max loss", "needs a bound"),
        ("--min loss=nan", "needs a bound"),
        ("--top 3 -q", "contradicts --top"),
        ("--details -f npy", "contradicts --details"),
        ("-o new/", "names a folder"),
    ],
)
def test_refusals(options, pattern):
    assert_refused(pattern, "loss", "1,2", "0", *options.split())


def test_a_percentage_as_a_bound_is_refused():
    assert_refused("share.*--max accuracy=0.9", "loss", LOGITS, "1,2", "--max", "accuracy=90")


def test_a_picked_column_of_labels_does_not_name_the_rows():
    saved("t.csv", ",oak,elm,kind\n17,0.5,1.5,oak\n4,2.5,0.25,oak\n")
    rows = json_of("loss", "t.csv", "t.csv:kind", "--details")["details"]
    assert [row["name"] for row in rows] == ["17", "4"]


@pytest.mark.parametrize("beside", [{"age": [7, 5, 7, 3]}, {"lengths": [3, 2, 1, 4]}])
def test_a_count_does_not_stand_for_the_number_of_a_row(beside):
    np.savez("x", logits=[[0, 1.5], [0, 4.5], [0, 2.5], [0, -1.5]], labels=[0, 0, 0, 0], **beside)
    lines = sce("loss", "x.npz", "--top", 3).stdout.splitlines()
    assert [line.split()[0] for line in lines if "0.9" in line or "0.8" in line] == ["1", "2", "0"]
