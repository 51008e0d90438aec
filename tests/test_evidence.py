"""The rules for tables, and their kin for named arrays."""

import json

import numpy as np
import pytest
from pytest import approx
from support import (
    answers_to,
    assert_refused,
    codes_of,
    log_softmax,
    loss_of,
    mean_loss,
    offered_losses,
    past_the_stop,
    position_losses,
    saved,
    sce,
)

from sce_cli.formats.readers import table_pieces

Z = np.array(
    [
        [-0.9, -0.45, 1.0],
        [0.06, 3.34, -0.5],
        [-0.62, 0.49, 2.35],
        [0.1, -0.93, 1.97],
        [0.7, 0.65, -0.46],
    ]
)
Y = np.array([0, 2, 2, 1, 0])
P, LOSS = np.exp(log_softmax(Z)), mean_loss(Z, Y)
PROBABILITIES = ("--from", "probabilities")


def table(header, *columns, separator=","):
    rows = zip(
        *(part for column in columns for part in np.atleast_2d(np.transpose(column))), strict=True
    )
    lines = [header.replace(",", separator), *(separator.join(map(str, row)) for row in rows)]
    return saved("t.csv", "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("token,a,b,c,label", (["x", "##ing", "#y z", "1999", "# w"], Z, Y), ()),
        ("tag,a,b,c,label", (["#a", "#b", "#c", "#d", "#e"], Z, Y), ()),
        ("id,a,b,c,label", (["1", "2", "#3", "4", "5"], Z, Y), ()),
        ("review,a,b,c,label", (["so; so"] * 5, Z, Y), ()),
        ("a,b,c,label,comment", (Z, Y, [""] * 5), ()),
        ("fold,loss,pred_x,label", (Z, Y), ()),
        (
            "a,b,c,fold,loss,y_pred,ok,label",
            (Z, [0, 1, 0, 1, 2], position_losses(Z, Y), Z.argmax(1), Y > 0, Y),
            (),
        ),
        ("logit_max,logit_0,logit_1,logit_2,p_0,p_1,p_2,label", (Z.max(1), Z, P, Y), ()),
        ("logit_0,logit_1,logit_2,p_0,p_1,p_2,label", (Z + np.arange(3), P, Y), PROBABILITIES),
        ("p_a,p_b,p_c,p_max,age,label", (P, P.max(1), ["3", "", "4", "5", "6"], Y), PROBABILITIES),
        ("x,lr,a,b,c,label", (Z[:, 0], [0.001] * 5, P, Y), PROBABILITIES),
        ("x,a,b,c,label", (Z[:, 0], log_softmax(Z), Y), ("--from", "log-probabilities")),
        (
            "p_a,p_b,p_c,a,b,c,label",
            (P, np.eye(3, dtype=int)[Y[::-1]], np.array([*"abc"])[Y]),
            PROBABILITIES,
        ),
        ("bbox_0,bbox_1,scores,label", (Z[:, :2], [f'"{row.tolist()}"' for row in Z], Y), ()),
        ("label,logits", (Y, list(map(str, Z))), ()),
    ],
)
def test_the_classes_are_what_the_evidence_points_to(header, columns, options):
    assert loss_of(table(header, *columns), *options, "--strict") == approx(LOSS)


@pytest.mark.parametrize("pick", ["x_a,x_b,x_c", "x_*", "X_A, x_b, x_c"])
def test_picked_columns(pick):
    assert loss_of(
        table("x_a,n,x_b,x_c,label", Z[:, 0], Z[:, 1] + 1, Z[:, 1:], Y) + f":{pick}"
    ) == approx(LOSS)


def test_picked_columns_keep_their_order_and_a_name_that_exists_wins():
    assert loss_of(table("c,b,a,label", Z[:, ::-1], Y) + ":a,b,c") == approx(LOSS)
    path = saved("t", 'a,b,"a,b"\n1.5,2.5,0.0\n3.5,4.5,0.0\n')
    assert loss_of(f"{path}:a,b", "1", "--from", "logits") == approx(np.log(2))


@pytest.mark.parametrize(
    ("header", "columns", "losses"),
    [
        ("logit_0,logit_1,logit_2,a,b,c,label", (Z[::-1], P, Y), [mean_loss(Z[::-1], Y), LOSS]),
        (
            "label,logit,prob",
            (Y % 2, Z[:, 0], 1 / (1 + np.exp(-Z[:, 0]))),
            [mean_loss(Z[:, [0, 0]] * [0, 1], Y % 2)] * 2,
        ),
    ],
)
def test_a_conflict_stops_with_a_working_command_for_each_reading(header, columns, losses):
    assert offered_losses(table(header, *columns))[:2] == approx(losses)


def test_one_score_beside_counts_is_a_binary_model():
    file = table("y_true,y_pred,age,y_prob", Y == 1, Y % 2, Y + 30, P[:, 0])
    assert loss_of(file) == approx(mean_loss(np.log(np.c_[1 - P[:, 0], P[:, 0]]), Y % 2))


def test_two_whole_files_are_not_scored_against_each_other():
    np.savez("a.npz", logits=Z, labels=Y), np.savez("b.npz", logits=Z + 1, labels=Y[::-1])
    assert offered_losses("a.npz", "b.npz") == approx(
        [mean_loss(Z, y) for y in (Y, Y[::-1], Y[::-1])]
    )
    assert answers_to("loss", "a.npz", table("a,b,c,label", Z * 2, Y))[0][0] == "compare"


def test_a_column_that_is_never_the_label_is_asked_about_unless_in_a_worked_example():
    many, labels = np.tile(Z, (10, 1)), np.arange(50) % 2
    expected = [mean_loss(many[:, kept], labels) for kept in ([0, 1], [1, 2], [0, 1, 2])]
    offered = offered_losses(table("a,b,c,label", many, labels))
    assert sorted(offered[:3]) == approx(sorted(expected)) and offered[2] == approx(expected[-1])
    as_binary_models = [(np.logaddexp(0, z) - labels * z).mean() for z in many.T]
    assert offered[3:] == approx(as_binary_models[::-1])  # from the labels outwards
    assert offered_losses(table("a,b,c,label", Z, Y % 2))[0] == approx(mean_loss(Z, Y % 2))
    assert loss_of(table("a,b,c,label", Z[:4], Y[:4] % 2)) == approx(mean_loss(Z[:4], Y[:4] % 2))


@pytest.mark.parametrize("pick", ["a..c", "A..c", "a,b..c"])
def test_a_range_picks_neighbouring_columns(pick):
    assert loss_of(table("x,a,b,c,label", Z[:, 0], Z, Y) + f":{pick}") == approx(LOSS)
    assert loss_of(table("c,b,a,label", Z[:, ::-1], Y) + f":{pick}") == approx(LOSS)
    assert_refused("nothing.*named 'a..z'", "loss", "t.csv:a..z")


def test_names_show_which_columns_are_the_classes():
    file = table("bmi,oak,elm,ash,label", Z[::-1, 0], Z, Y)
    assert loss_of(file, "--names", "oak,elm,ash") == approx(LOSS)


def test_numbered_features_are_not_taken_for_the_classes():
    file = table("f0,f1,f2,oak,elm,ash,label", Z[::-1], Z, Y)
    assert approx(LOSS) in offered_losses(file)
    named = table("f0,f1,f2,oak,elm,ash,label", Z[::-1], Z, np.array(["oak", "elm", "ash"])[Y])
    assert approx(LOSS) in offered_losses(named)


def test_the_top_confidence_alone_gives_no_loss():
    file = table("width,height,confidence,label", Z[:, :2], P.max(1).round(1), Y)
    assert_refused("confidence of one class", "loss", file)


def test_comments_and_empty_rows_are_skipped_with_a_word():
    result = sce("softmax", saved("t", "a,b\n1.5,2\n#9.5,1.5\n,\n3,4.5\n"), "-f", "csv")
    assert len(result.stdout.splitlines()) == 3 and "line 3, 4" in result.stderr


def test_a_hash_in_a_list_of_names_is_a_row_only_if_it_names_a_class():
    labels = saved("y", "# truth\n#a\nc\nc\n# checked\nb\n#a\n")
    assert loss_of(table('"#a",b,c', Z), labels) == approx(LOSS)


@pytest.mark.parametrize("ids", [["#1", "#2", "#3"], ["1", "#2", "3"], ["#2", "#1", "#3"]])
@pytest.mark.parametrize("cells", ["1.5,0", "1.5,2.5,3.5,0"])
def test_a_row_with_a_hash_and_another_count_of_cells_is_no_comment(ids, cells):
    rows = [f"{name},{cells if name == '#2' else '1.5,2.5,0'}" for name in ids]
    path = saved("t.csv", "\n".join(["#run,7", "id,a,b,label", *rows][ids[0] != "1" :]))
    assert_refused(f"cells on line {2 + ids.index('#2') + (ids[0] == '1')}", "loss", path)


def test_a_quote_that_swallows_rows_is_refused():
    assert_refused(
        "quote on line 3",
        "loss",
        table("token,a,b,c,label", ["x", '"', "y", '"', "z"], Z, Y, separator="\t"),
    )


def test_predicted_classes_are_neither_scores_nor_labels():
    np.savez("a.npz", y_pred=Z.argmax(1), y_true=Y, p=P)
    assert loss_of("a.npz", *PROBABILITIES) == approx(LOSS)
    np.savez("b.npz", outputs=Z, preds=Z.argmax(1))
    assert_refused("which are the labels.*--label NAME", "loss", "b.npz")
    assert loss_of("b.npz", "--label", "preds") == approx(mean_loss(Z, Z.argmax(1)))


def test_numbers_under_the_key_classes_name_the_classes():
    content = {"classes": [3, 5, 8], "probs": P.tolist(), "labels": np.array([3, 5, 8])[Y].tolist()}
    assert loss_of(saved("t", json.dumps(content)), "--like", "sklearn") == approx(LOSS)


def test_rounding_past_the_edge_of_a_probability_or_its_logarithm():
    assert loss_of("1.0001,-0.0001", "0", *PROBABILITIES) == 0
    assert_refused("between 0 and 1", "loss", "1.0002,0", "0", *PROBABILITIES)
    assert codes_of("loss", "0.0001,-9", "0", "--from", "log-probabilities") == []
    past_the_stop("not-probabilities", "loss", "0.0002,-9", "0", "--from", "log-probabilities")


def test_a_typed_number_wins_over_a_folder(tmp_path):
    (tmp_path / "0").mkdir()
    assert loss_of("0,0", "0") == approx(np.log(2))


def test_a_row_past_the_limit_is_refused():
    assert_refused("limit for a row", "softmax", saved("t", "0," * 2**24 + "0\n"))


@pytest.fixture(params=["pyarrow", "numpy"])
def library(request, monkeypatch, with_sizes):
    with_sizes(text_bytes=3000)
    if request.param == "numpy":
        monkeypatch.setattr(table_pieces, "find_spec", lambda name: None)


ODD_ROWS = [
    *("x,1.5,oops,0", "x,1.5,,0", "x,1_0,2,0", "x,0x1,2,0", "x,1.5,#N/A,0", "x,1.5,2"),
    *("x,1.5,2,0,7", "x,1.5,2,7", "x,1.5,2,0,", "x,+1.5, 2 ,0", "x,1e1,-Infinity,0"),
    *("x,1.5,nan,0", '"x"y,1.5,2,0', '"x,1.5,2,0', "x,1.5,2,0.5", "x,1.5,2,b"),
    *("# x,9.5,2,1", "#5,9.5,1", "#5,9.5,2,1,1"),
    *("# note", "", ",,,", "#x,9.5,2,1", '"x\n# y",1.5,2,0', "é,−1.5,\u00a02,0", 'x,"1.5",2,0'),
]  # fmt: skip


@pytest.mark.parametrize("odd", ODD_ROWS)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_size_of_a_file_never_changes_its_reading(odd, separator, library):
    results = []
    for place in (3, 6900):  # the first piece is 64 KB, and goes through Python
        rows = ["word,a,b,label", *["row,0.25,1.75,1"] * 7000]
        rows.insert(place, odd)
        result = sce(
            "loss", saved("t", "\n".join(rows).replace(",", separator) + "\n"), "-q", code=None
        )
        message = result.stderr.replace(f"line {place + 1}", "line N").replace(
            f"[{place - 1}", "[N"
        )
        results.append((result.exit_code, message, f"{float(result.stdout or 0):.12g}"))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "  "),
        lambda text: text.replace("\n", "\r\n"),
    ],
)
def test_a_long_table_through_each_library(spell, library):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=4000)
    logits = rng.standard_normal((4000, 3)) + 2 * np.eye(3)[labels]
    with open(table("a,b,c,label", logits, labels)) as file:
        assert loss_of(saved("t", spell(file.read()))) == approx(
            mean_loss(logits, labels), rel=1e-14
        )


def test_whole_logits_keep_a_class_that_is_named_like_a_counter():
    file = saved("t.csv", "top,left,label\n-2,1,0\n3,0,1\n")
    assert loss_of(file) == approx(mean_loss([[-2, 1], [3, 0]], [0, 1]))


def test_written_probabilities_read_back_whatever_their_names():
    saved("z.csv", "p1,p2,x\n0.5,1.5,2.5\n3.5,0.25,1\n1,2,0.5\n")
    sce("softmax", "z.csv:p1,p2,x", "-o", "p.csv")
    expected = mean_loss([[0.5, 1.5, 2.5], [3.5, 0.25, 1], [1, 2, 0.5]], [0, 2, 1])
    assert loss_of("p.csv", "0,2,1", "--from", "probabilities") == approx(expected)
