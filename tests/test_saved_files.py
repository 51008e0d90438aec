"""Files as other programs leave them: with odd columns, markers, links and palettes."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import feather, parquet
from pytest import approx
from scipy.io import savemat
from support import assert_refused, codes_of, loss_of, mean_loss, past_the_stop, saved

Z = np.array([[-0.875, -0.5, 1.0], [0.0625, 3.25, -0.5], [-0.625, 0.5, 2.25]])
Y = np.array([0, 2, 1])
LOSS = mean_loss(Z, Y)
COLUMNS = {"oak": Z[:, 0], "elm": Z[:, 1], "ash": Z[:, 2], "label": Y}
UNUSED = {
    "map": pa.array([[("a", 1)], [], [("b", 2)]], pa.map_(pa.string(), pa.int64())),
    "nanoseconds": pa.array([1, 2, 3], pa.time64("ns")),
    "far dates": pa.array([2**62, 2, 3], pa.timestamp("ms")),
    "bytes": pa.array([b"\xff", b"\x00", None]),
    "nulls": pa.nulls(3),
}


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
@pytest.mark.parametrize("column", UNUSED.values(), ids=UNUSED)
def test_an_unused_column_of_any_type_stops_nothing(column, write):
    write(pa.table(COLUMNS | {"extra": column}), "t")
    assert loss_of("t") == approx(LOSS)


def test_categories_as_polars_writes_them():
    names = pa.array(["oak", "elm", "ash"], pa.string_view())
    labels = pa.DictionaryArray.from_arrays(pa.array(Y, pa.uint32()), names)
    feather.write_feather(pa.table(COLUMNS | {"label": labels}), "t")
    assert loss_of("t") == approx(LOSS)


def test_records_may_differ_in_their_unused_keys():
    records = pd.DataFrame(COLUMNS).to_dict("records")
    records[0]["tags"], records[1]["why"] = ["a", "b"], {"seen": "twice"}
    assert loss_of(saved("t", json.dumps(records))) == approx(LOSS)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"MATLAB 7.3 MAT-file".ljust(124) + bytes(400), "MATLAB file.*writematrix"),
        (
            gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01" + bytes(40), mtime=0),
            "R data file.*write.csv",
        ),
        (gzip.compress(b"RDX3\nX\n\0\0\0\x03" + bytes(40), mtime=0), "R data file.*write.csv"),
        (b"SQLite format 3\0" + bytes(40), "SQLite"),
    ],
)
def test_a_binary_format_that_is_not_read_is_named(content, advice):
    assert_refused(advice, "softmax", saved("t", content))


def test_a_file_from_scipy_for_matlab_is_named():
    savemat("t.mat", {"logits": Z})
    assert_refused("MATLAB file", "softmax", "t.mat")


def test_a_grey_palette_stops_with_advice_that_works():
    logits, indices = np.arange(20.0).reshape(5, 2, 2) % 7, np.array([[0, 1], [2, 1]])
    image = Image.fromarray(indices.astype("u1"))
    image.putpalette([0, 0, 0, 2, 2, 2, 4, 4, 4])
    image.save("packed.png")
    past_the_stop("grey-palette", "loss", logits, "packed.png")
    image.convert("L").save("grey.png")
    assert loss_of(logits, "grey.png", "--strict") == approx(mean_loss(logits, 2 * indices, 0))


def test_pasted_tensors_keep_their_names_whatever_makes_them():
    text = f"""logits = torch.FloatTensor({Z.tolist()})
labels = torch.LongTensor({Y.tolist()})
weight = torch.as_tensor([0, 1, 0])"""
    file = saved("t", text)
    assert loss_of(file, "--class-weights", "t:weight") == approx(mean_loss(Z[2:], [1]))


def test_typed_fractions():
    assert loss_of("1/3,2/3", "0", "--from", "probabilities") == approx(np.log(3), rel=1e-15)
    assert loss_of("[[-1/2,0]]", "[[1/4,3/4]]") == approx(np.log1p(np.exp(-0.5)) + 1 / 8)
    assert_refused("divides by zero", "loss", "1/0,1", "0")


def test_sklearn_takes_one_row_of_a_matrix_for_one_sample():
    args = ("[[0.1,0.25,0.4]]", "[[0,0,1]]", "--like", "sklearn")
    assert loss_of(*args) == approx(-np.log(0.4))
    assert "not-probabilities" in codes_of("loss", *args)


@pytest.mark.parametrize("title", ["id", "uid", "name"])
def test_a_row_commented_out_is_no_row(title):
    rows = pd.DataFrame({title: ["x1", "x2", "x3"]} | COLUMNS).to_csv(index=False)
    file = saved("t", rows + "# x9,-9.5,4.25,1.5,0\n")
    assert loss_of(file, "--strict") == approx(LOSS)
    assert "lines-skipped" in codes_of("loss", saved("t", rows.replace("x2", "# x2")))


def test_free_text_that_looks_commented_out_stops_with_advice_that_works():
    rows = pd.DataFrame({"text": ["a b", "# c", "d e"]} | COLUMNS).to_csv(index=False)
    past_the_stop("doubtful-row", "loss", saved("t", rows))
    assert loss_of(saved("t", rows.replace("# c", '"# c"')), "--strict") == approx(LOSS)
