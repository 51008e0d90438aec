"""Files as other tools write them give the loss of the plain arrays."""

import json
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx
from support import answers_to, assert_refused, log_softmax, loss_of, npy_of, offered_losses, saved

import sce_cli

RNG = np.random.default_rng(11)
LOGITS = RNG.normal(0, 3, (12, 3))
LABELS = (LOGITS + RNG.gumbel(size=(12, 3))).argmax(1)
CHANCES = np.exp(log_softmax(LOGITS))
LOSSES = -log_softmax(LOGITS)[range(12), LABELS]
LOSS = approx(LOSSES.mean())


def test_an_arrow_tensor_column():
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(LOGITS)
    pq.write_table(pa.table({"logits": tensors, "label": LABELS}), "t.parquet")
    assert loss_of("t.parquet") == LOSS


def test_sparks_dense_and_sparse_vectors():
    vectors = [{"type": 1, "size": None, "indices": None, "values": list(row)} for row in CHANCES]
    vectors[0] = {"type": 0, "size": 3, "indices": [int(LABELS[0])], "values": [1.0]}
    pq.write_table(pa.table({"probability": vectors, "label": LABELS * 1.0}), "t.parquet")
    assert loss_of("t.parquet") == approx(LOSSES[1:].sum() / 12)


def test_float16_columns_keep_scikit_learns_clip():
    chances = np.array([[0, 1], [0.25, 0.75], [0.5, 0.5]], np.float16)
    pd.DataFrame(chances, columns=["p0", "p1"]).assign(label=[0, 1, 1]).to_parquet("t.parquet")
    clipped = -np.log([float(np.finfo(np.float16).eps), 0.75, 0.5]).mean()
    assert loss_of("t.parquet", "--like", "sklearn") == approx(clipped)


def test_hdf5_with_links_and_a_user_block():
    with h5py.File("t.h5", "w", userblock_size=1024) as file:
        file["runs/1"], file["labels"] = LOGITS, LABELS
        file["latest"], file["twin"] = h5py.SoftLink("/runs/1"), file["runs/1"]
        file["runs/loop"] = file["runs"]
    assert loss_of("t.h5:latest", "t.h5:labels") == LOSS
    assert loss_of("t.h5:twin", "t.h5:labels") == LOSS


def test_hdf5_fill_values_are_not_scored():
    with h5py.File("t.h5", "w") as file:
        file.create_dataset("logits", (12, 3), "f8", chunks=(4, 3))[:8] = LOGITS[:8]
        file["labels"] = LABELS
    assert_refused("never written", "loss", "t.h5")


def test_a_hidden_sheet_is_passed_over():
    book = openpyxl.Workbook()
    old, new = book.active, book.create_sheet("new")
    for sheet, logits in ((old, -LOGITS), (new, LOGITS)):
        sheet.append(["logit_0", "logit_1", "logit_2", "label"])
        for row, label in zip(logits.tolist(), LABELS.tolist(), strict=True):
            sheet.append([*row, label])
    old.sheet_state, book.active = "hidden", 1
    book.save("t.xlsx")
    assert loss_of("t.xlsx") == LOSS


def test_percent_signs():
    text = "cat,dog,label\n98.1%,1.9%,cat\n40%,60%,dog\n"
    assert loss_of(saved("t.csv", text), "--from", "probabilities") == approx(
        -np.log([0.981, 0.6]).mean()
    )


@pytest.mark.parametrize("separator", [",", "   "])
def test_wekas_predictions(separator):
    rows = [
        ["inst#", "actual", "predicted", "error", "distribution"],
        ["1", "1:yes", "1:yes", "", "*0.8,0.2"],
        ["2", "2:no", "1:yes", "+", "*0.6,0.4"],
    ]
    text = "=== Predictions on test data ===\n\n" + "\n".join(map(separator.join, rows)) + "\n"
    assert loss_of(saved("t.txt", text), "--from", "probabilities") == approx(
        -np.log([0.8, 0.4]).mean()
    )
    assert_refused("-distribution", "loss", saved("t.txt", text.replace("distri", "predi")))


def test_the_samples_of_lm_evaluation_harness():
    records = [
        {"doc_id": row, "target": str(label), "filtered_resps": [[str(z), "False"] for z in logs]}
        for row, (logs, label) in enumerate(zip((LOGITS - 20).tolist(), LABELS, strict=True))
    ]
    assert loss_of(saved("samples.jsonl", "\n".join(map(json.dumps, records)))) == LOSS


def test_only_the_top_confidence_cannot_give_a_loss():
    text = "predicted,confidence,label\na,0.9,a\nb,0.6,c\nc,0.7,c\nb,0.8,b\n"
    assert_refused("top class|predicted class", "loss", saved("t.csv", text))


def test_results_that_are_not_yet_known():
    frame = pd.DataFrame(CHANCES, columns=["p_0", "p_1", "p_2"]).assign(label=LABELS * 1.0)
    frame.loc[9:, "label"] = np.nan
    frame.to_csv("t.csv", index=False)
    assert_refused("blank|empty|no label", "loss", "t.csv")


def test_a_header_without_rows():
    assert_refused("no values", "loss", LOGITS, saved("y.csv", "id,label\n"))


def test_blocks_of_rows_are_samples():
    blocks = LOGITS.reshape(3, 4, 3).transpose(0, 2, 1)
    text = "\n\n".join("\n".join(" ".join(map(repr, row)) for row in z.tolist()) for z in blocks)
    assert loss_of(saved("z.txt", text), LABELS.reshape(3, 4)) == LOSS
    by_blocks, by_rows = (npy_of(*words) for words in answers_to("softmax", "z.txt"))
    assert np.log(by_blocks) == approx(log_softmax(blocks, axis=1))
    assert np.log(by_rows) == approx(log_softmax(blocks.reshape(9, 4)))


@pytest.mark.parametrize("path", [str, Path])
def test_paths_in_python(path):
    assert sce_cli.loss(path(saved("z.npy", LOGITS)), path(saved("y.npy", LABELS))) == LOSS


@pytest.mark.parametrize("scale", ["link", "response"])
def test_brooms_fitted_values_are_offered_first(scale):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(60)
    p = 1 / (1 + np.exp(-2 * x))
    y = rng.random(60) < p
    table = {"truth": np.where(y, "yes", "no"), "x": x, ".fitted": 2 * x if scale == "link" else p}
    table |= {".resid": y - p, ".hat": rng.random(60) / 9, ".cooksd": rng.random(60) / 99}
    pd.DataFrame(table).to_csv("augmented.csv", index=False)
    assert offered_losses("augmented.csv")[0] == approx(-np.log(np.where(y, p, 1 - p)).mean())
