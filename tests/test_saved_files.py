"""Files as other programs leave them: with odd columns, markers, links and palettes."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet
from pytest import approx
from support import loss_of, mean_loss, saved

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
