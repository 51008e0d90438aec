"""Separated text as people save it."""

import numpy as np
import pytest
from pytest import approx
from support import (
    answers_to,
    assert_refused,
    json_of,
    loss_of,
    mean_loss,
    offered_losses,
    saved,
    sce,
)

LOGITS = [[1.5, -2.25, 0.5], [0.25, 1.75, -1.5], [2.5, 0.75, 3.25], [-0.5, 0.125, 1.25]]
LOSS = mean_loss(LOGITS, [0, 1, 0, 2])
ROWS = [",".join(map(str, row)) for row in LOGITS]
PLAIN = "\n".join(ROWS) + "\n"


def table(header, pattern, *columns):
    """A header, and a line for each row from `pattern`: {0} is the logits."""
    lines = (pattern.format(*cells) for cells in zip(ROWS, *columns, strict=True))
    return "\n".join([header, *lines]) + "\n"


NAMES = ["cat", "dog", "cat", "bird"]
WITH_LABELS = table("cat,dog,bird,label", "{},{}", [0, 1, 0, 2])
WITH_IDS = table("ID,cat,dog,bird", "{1},{0}", [7, 8, 9, 10])

SPELLINGS = {
    "as it is": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "european": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "comma and tab": lambda text: text.replace(",", ",\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "no-break spaces": lambda text: text.replace(",", "\u00a0"),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "minus sign": lambda text: text.replace("-", "−"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n,,\n"),
    "comments": lambda text: '# made by "me\n\n' + text.replace("\n", "\n# note\n"),
    "title": lambda text: "Scores of run 7\n\n" + text,
    "padded title": lambda text: "Scores,,\n" + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "fenced": lambda text: f"```csv\n{text}```\n",
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings(spell):
    assert loss_of(saved("plain", spell(PLAIN)), "0,1,0,2") == approx(LOSS)
    assert loss_of(saved("labelled", spell(WITH_LABELS))) == approx(LOSS)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (table("Label,a,b,c", "{1},{0}", [0, 1, 0, 2]), ""),
        (table("cat,dog,bird,label", "{},{}", NAMES), ""),
        (table("p_cat,p_dog,p_bird,label", "{},{}", ["Cat", "dog ", "cat", "BIRD"]), ""),
        (table(",0,1,2,label", "{1},{0},{2}", range(4), [0, 1, 0, 2]), ""),
        (table("Unnamed: 0,ImageId,a,b,c,label", "{1},{1},{0},{2}", range(4), [0, 1, 0, 2]), ""),
        (table("# a,b,c,label", "{},{}", [0, 1, 0, 2]), "comment"),
        (table("a,b,c,y", "{},{}", [0, 1, 0, 2]), ""),
        (table("file,a,b,c,label", '"{1}",{0},{2}', ["a,b", "c\nd", "e", "f"], "0102"), ""),
        (table("day,a,b,c,label", "2024-01-05,{},{}", "0102"), ""),
        (table("win,draw,loss,label", "{},{}", "0102"), ""),
        (table("1,2,3,label", "{},{}", [1, 2, 1, 3]), "column names"),
    ],
)
def test_logits_and_labels_in_one_table(text, note):
    result = sce("loss", saved("table.csv", text), "-q")
    assert float(result.stdout) == approx(LOSS)
    assert note in result.stderr and bool(note) == bool(result.stderr)


def test_numbered_columns_go_by_their_numbers():
    assert json_of("softmax", saved("t", "logit_1,logit_0\n0.5,-inf\n")) == [0, 1]


@pytest.mark.parametrize(
    "labels",
    [
        "0\n1\n0\n2\n",
        "0 1 0 2",
        "answer\n0.0\n1.0\n0.0\n2.0\n",
        ",0\n0,0\n1,1\n2,0\n3,2\n",
        "cat\ndog\ncat\nbird\n",
        "species\ncat\ndog\ncat\nbird\n",
        "sample_id,y\n8,1\n7,0\n9,0\n10,2\n",
        "id,species\n10,bird\n8,dog\n7,cat\n9,cat\n",
        "Id,category_id\n10.0,2\n8.0,1\n7.0,0\n9.0,0\n11,1\n",
        "bird,cat,dog\nFalse,True,False\nFalse,False,True\nFalse,True,False\nTrue,False,False\n",
        "y_bird,y_cat,y_dog\n0,1,0\n0,0,1\n0,1,0\n1,0,0\n",
        '["cat", "dog", "cat", "bird"]',
        "['cat' 'dog' 'cat' 'bird']",
        '[{"id": 8, "y": 1}, {"id": 7, "y": 0}, {"id": 9, "y": 0}, {"id": 10, "y": 2}]',
    ],
)
def test_label_files(labels):
    assert loss_of(saved("logits.csv", WITH_IDS), saved("labels.csv", labels)) == approx(LOSS)


def test_typed_class_names():
    assert loss_of(saved("logits.csv", WITH_IDS), "cat,dog,cat,bird") == approx(LOSS)


def test_class_names_with_spaces_and_composed_accents():
    logits = saved("logits.csv", table("tabby cat,M\u00f6we,bird", "{}"))
    assert loss_of(logits, saved("y", "tabby cat\nMo\u0308we\ntabby cat\nbird")) == approx(LOSS)


def test_files_join_on_a_shared_column_of_text():
    logits = saved("logits.csv", table("file,cat,dog,bird", "{1}.png,{0}", "abcd"))
    labels = saved("y", "file,kind\nd.png,bird\na.png,cat\nb.png,dog\nc.png,cat\n")
    assert loss_of(logits, labels) == approx(LOSS)


@pytest.mark.parametrize(
    "weights",
    [
        "dog,cat,bird\n0,1,0",
        "name,weight\ndog,0\ncat,1\nbird,0",
        "dog,0\ncat,1\nbird,0",
        '{"1": 0, "0": 1, "2": 0}',
        '{"dog": 0, "cat": 1.0, "bird": 0}',
        "class,weight\n1,0\n0,1\n2,0",
        "label,count\n1,0\n0,1\n2,0",
        ",count\n1,0\n0,1\n2,0",
    ],
)
def test_class_weights_go_by_name(weights):
    found = loss_of(saved("t", WITH_LABELS), "--class-weights", saved("w", weights))
    assert found == approx(mean_loss(LOGITS[::2], [0, 0]))


def test_class_weights_for_other_classes_are_refused():
    weights = saved("w", "name,weight\ndog,0\nkat,1\nbird,0")
    assert_refused("dog, kat, bird", "loss", saved("t", WITH_LABELS), "--class-weights", weights)


def test_one_hot_values_are_not_taken_for_numeric_class_names():
    logits = saved("t", "-1,0,1\n" + PLAIN)
    assert loss_of(logits, np.eye(3)[[0, 1, 0, 2]], "--header") == approx(LOSS)


def test_a_long_run_of_comments():
    assert loss_of(saved("t", "# note\n\n" * 50_000 + WITH_LABELS)) == approx(LOSS)


def test_a_picked_column_is_no_class():
    path = saved("t.csv", table("a,b,c,answer,w", "{},{},2.5", "0102"))
    assert loss_of(path, f"{path}:answer", "--sample-weights", f"{path}:W") == approx(LOSS)


def test_pandas_numeric_header():
    logits, labels = saved("x", "0,1,2\n" + PLAIN), saved("y", "0\n0\n1\n0\n2\n")
    result = sce("loss", logits, labels, "-q")
    assert float(result.stdout) == approx(LOSS) and "header" in result.stderr
    assert loss_of(logits, saved("bare", "0\n1\n0\n2\n")) == approx(LOSS)
    assert json_of("loss", logits, labels, "--no-header")["positions"] == 5
    assert_refused("--header", "loss", saved("plain", PLAIN), labels)
    assert loss_of(np.array(LOGITS), labels, "--header") == approx(LOSS)


@pytest.mark.parametrize("header", ["a,b,c,label,age", "a,b,c,label,loss", "c0,c1,c2,label,conf"])
def test_a_column_after_the_labels_is_asked_about(header):
    assert approx(LOSS) in offered_losses(saved("t", table(header, "{},{},0.5", "0102")))


def test_a_shuffled_index_without_a_header_is_asked_about():
    path = saved("t", table("", "{1},{0}", "3102"))
    assert answers_to("softmax", path) == [["softmax", "t:2..4"], ["softmax", "t:1..4"]]
    assert loss_of("t:2..4", "0,1,0,2") == approx(LOSS)


def test_a_first_row_of_whole_numbers_needs_evidence():
    path = saved("x", "0,1,2\n3,4,5\n")
    assert [len(json_of(*words)) for words in answers_to("softmax", path)] == [2, 3]


def test_an_odd_column_of_whole_numbers_is_asked_about():
    path = saved("t", table("a,b,c,age,label", "{},3,{}", "0102"))
    assert approx(LOSS) in offered_losses(path)


@pytest.mark.parametrize("cell", ["oops", "", "n/a", "#N/A", "1_0", "$1.5", "1.5-", "12%"])
@pytest.mark.parametrize(
    ("good", "line", "column"), [("-2.25", 1, 2), ("2.5", 3, 1), ("1.5", 1, 1)]
)
def test_one_bad_cell_is_an_error_with_its_place(cell, good, line, column):
    text = WITH_LABELS.replace(good, cell, 1)
    assert_refused(f"line {line + 1}, column {column}", "loss", saved("t", text))
    assert_refused(
        f"line {line}, column {column}", "softmax", saved("t", PLAIN.replace(good, cell, 1))
    )


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("1,2,3\n4,5\n", "2 cells on line 2"),
        ("1,2\n3,4,5\n", "3 cells on line 2"),
        ("a,b\n1,0.5,0.25\n2,0.5,0.75\n", "line 2"),
        ("score\n1,5\n2,5\n", "line 2"),
        ("1,5 2,5\n3,5 4,5\n", "'5 2'"),
        ('"1,5","2,5"\n"3,5","4,5"\n', "semicolons"),
        ("1.234,5;2\n3;4\n", "'1.234,5'"),
        ("1,5;2.5\n3;4\n", "mixes points and commas"),
        ("a,b\nnats,nats\n1.5,2.5\n", "'nats' at line 2"),
        ("a,b,c\n1.5,,2\n2.5,,3\n", "empty cell at line 2"),
        ("a ... z\n1.5 ... 2\n2.5 ... 3\n", "shortened"),
        ("3.2x\n1.3\n0.2\n", "'3.2x' at line 1"),
        ("3.2f,1.3f\n1.5,2.5\n", "'3.2f' at line 1"),
        ("thumb,index,ring\n0.5,3,0.1\n1,0.5,2\n", "'index', could hold a class"),
        ("0,1,2\n0.5,1,3\n", "--no-header.*--header"),
        (table("", "{1},{0}", range(4)), "row numbers"),
        ('1,2\n"3,4\n5,6\n', "line 2"),
        ("a,b\n", "no values|no column|'a'"),
        ("# only a comment\n", "empty"),
        ("", "empty"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        ("M\xf6we,b\n1,2\n".encode("latin-1"), "UTF-8"),
    ],
)
def test_refused_tables(text, pattern):
    assert_refused(pattern, "softmax", saved("t.csv", text))


@pytest.mark.parametrize(
    ("labels", "pattern"),
    [
        ("id,y\n7,0\n8,1\n9,0\n11,2\n", "no row for the ID '10'"),
        ('{"classes": ["dog", "cat", "bird"], "labels": [1, 0, 1, 2]}', "one order"),
        ("id,y\n7,0\n7,1\n9,0\n10,2\n", "occurs 2 times"),
        ("y\ncat\ndog\nfish\nbird\n", r"'fish'.*line 4.*cat, dog, bird"),
        ("y\n0\n1\n7\n2\n", r"label 7.*line 4"),
    ],
)
def test_refused_labels(labels, pattern):
    assert_refused(pattern, "loss", saved("x", WITH_IDS), saved("y", labels))


@pytest.mark.parametrize("rows", [100, 40_000])
@pytest.mark.parametrize("head", ["", "0\n", "# saved by NumPy\n"])
@pytest.mark.parametrize("tail", ["", "\n", "\n\n", "\n# done\n"])
def test_the_rows_of_a_label_file_are_counted_alike_at_any_size(rows, head, tail):
    logits, labels = np.tile(LOGITS, (rows // 4, 1)), np.tile([0, 1, 0, 2], rows // 4)
    np.savetxt("logits.csv", logits, "%g", ",", header="0,1,2", comments="")
    saved("labels.csv", head + "\n".join(map(str, labels)) + tail)
    assert loss_of("logits.csv", "labels.csv") == approx(LOSS)
