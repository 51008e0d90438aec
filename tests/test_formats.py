"""The formats that other tools write, and pasted output."""

import gzip
import os
import pickle
import sys
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx
from support import (
    ENV,
    assert_refused,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    offered_losses,
    past_the_stop,
    saved,
    sce,
    shell,
)

import sce_cli
from sce_cli.base import limits

Z = np.array([[-0.875, -0.5, 1.0], [0.0625, 3.25, -0.5], [-0.625, 0.5, 2.25]])
Y = np.array([0, 2, 2])
LOSS = mean_loss(Z, Y)
FRAME = pd.DataFrame(Z, [7, 3, 5], ["oak", "elm", "ash"]).assign(label=["oak", "ash", "ash"])
LISTS = pd.DataFrame({"id": [*"abc"], "label": Y, "logits": Z.tolist()})

WRITERS = {
    "parquet": lambda path: FRAME.to_parquet(path),
    "parquet, categories": lambda path: FRAME.astype({"label": "category", "oak": "f4"}).to_parquet(
        path
    ),
    "parquet of lists": lambda path: LISTS.to_parquet(path),
    "feather": lambda path: FRAME.reset_index().to_feather(path),
    "xlsx": lambda path: FRAME.to_excel(path, engine="openpyxl"),
    "xlsx, further down": lambda path: FRAME.to_excel(
        path, engine="openpyxl", startrow=2, startcol=1
    ),
    "ods": lambda path: FRAME.to_excel(path, engine="odf"),
    **{
        f"json, {form}": lambda path, form=form: FRAME.to_json(path, orient=form)
        for form in ("columns", "index", "table", "split")
    },
    "json with named rows": lambda path: FRAME.set_axis([*"pqr"]).to_json(path, orient="index"),
    "json of lists": lambda path: LISTS.to_json(path),
    "csv of lists": lambda path: LISTS.to_csv(path),
    "csv of arrays": lambda path: LISTS.assign(logits=list(Z)).to_csv(path),
    "printed": lambda path: path.write_text(str(FRAME)),
    "printed, with its size": lambda path: path.write_text(FRAME.to_string(show_dimensions=True)),
    "npz": lambda path: np.savez(path.open("wb", buffering=0), logits=Z, labels=Y),
}


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_each_format_alone_and_in_gzip(write):
    write(path := Path("t"))
    assert loss_of(path, "--strict") == approx(LOSS)
    assert loss_of(saved("t.gz", gzip.compress(path.read_bytes()))) == approx(LOSS)


def test_a_sheet_with_a_title_an_empty_row_and_another_sheet():
    rows = [
        ["Run 7"],
        [],
        ["OAK", "Elm", "Ash", "Label"],
        [*Z[0], "oak"],
        [],
        [*Z[1], "ASH"],
        [*Z[2], "ash"],
    ]
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame([row + [None] * (4 - len(row)) for row in rows]).to_excel(
            book, header=False, index=False
        )
        FRAME.to_excel(book, sheet_name="old")
    assert past_the_stop("other-sheets", "loss", "t.xlsx")["loss"] == approx(LOSS)


def test_a_title_in_merged_cells():
    with pd.ExcelWriter("t.xlsx") as book:
        FRAME.to_excel(book, sheet_name="run", startrow=1, index=False)
        book.sheets["run"]["A1"] = "Run 7"
        book.sheets["run"].merge_cells("A1:D1")
    assert loss_of("t.xlsx") == approx(LOSS)


@pytest.mark.parametrize(
    ("method", "place"),
    [("to_parquet", "record 1"), ("to_excel", "line 3"), ("to_json", "record 1")],
)
def test_a_missing_cell_is_an_error_in_every_format(method, place):
    getattr(FRAME.replace(3.25, None), method)("t.xlsx")
    assert_refused(f"{place}.*'elm'", "loss", "t.xlsx")


def test_parquet_keeps_the_type_by_which_sklearn_clips():
    pd.DataFrame({"p_0": np.float32([1]), "p_1": np.float32([0]), "label": [1]}).to_parquet("t")
    assert loss_of("t", "--like", "sklearn") == approx(15.942385)


def test_hdf5_with_groups_a_box_at_a_time(small_blocks):
    small_blocks(4)
    with h5py.File("t", "w") as file:
        file.create_dataset("eval/data", data=Z.astype(">f4"), compression="gzip")
        file["eval/label"], file["classes"] = Y.reshape(3, 1).astype("f4"), ["oak", "elm", "ash"]
    assert loss_of("t") == loss_of("t:eval/data", "oak,ash,ash") == approx(LOSS)


@pytest.mark.parametrize(("module", "write"), [("pyarrow", "parquet"), ("python_calamine", "ods")])
def test_a_missing_library_is_named(module, write, monkeypatch):
    WRITERS[write]("t")
    monkeypatch.setitem(sys.modules, module, None)
    assert_refused(f"pip install {module.replace('_', '-')}", "loss", "t")


def test_a_librarys_warning_is_not_taken_for_damage(monkeypatch):
    def deprecated(*args, **keywords):
        warnings.warn("This call will change.", DeprecationWarning, stacklevel=2)

    Image.fromarray(np.uint8([[0, 2]])).save("mask.png")
    monkeypatch.setattr(Image, "open", deprecated)
    with warnings.catch_warnings(action="error"), pytest.raises(DeprecationWarning):
        sce_cli.loss(Z[:2].T.reshape(3, 1, 2), "mask.png")


def test_bfloat16_as_jax_saves_it():
    assert loss_of((Z.astype("f4").view("u4") >> 16).astype("<u2").view("V2"), Y) == approx(LOSS)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_every_float8_number(dtype):
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    every = torch.arange(256, dtype=torch.uint8).view(getattr(torch, dtype))
    finite = every[every.float().isfinite()]
    save_file({"logits": finite}, "t")
    np.testing.assert_allclose(
        json_of("softmax", "t", "--log"), log_softmax(finite.double()), atol=1e-11
    )
    save_file({"logits": every}, "t")
    assert_refused("no softmax", "softmax", "t")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
def test_a_grey_mask_saved_in_colour(mode):
    Image.fromarray(Y.astype("u1")[None]).convert(mode).save("mask.png")
    assert loss_of(Z.T[:, None], "mask.png", "--axis", 0) == approx(LOSS)


def test_a_pt_file_with_a_list_of_batches():
    torch = pytest.importorskip("torch")
    logits, labels = torch.tensor(Z).split(2), torch.tensor(Y).split(2)
    pairs = list(zip(logits, labels, strict=True))
    for content in (
        pairs,
        [{"logits": z, "labels": y} for z, y in pairs],
        {"logits": list(logits), "labels": list(labels)},
    ):
        torch.save(content, "t.pt")
        assert loss_of("t.pt") == approx(LOSS)
    torch.save(list(logits), "t.pt")
    assert (loss_of("t.pt", Y), loss_of("t.pt:1", "2")) == approx((LOSS, mean_loss(Z[2], 2)))


@pytest.mark.parametrize("how", ["np.save", "pickle", "torch"])
def test_the_line_that_converts_a_pickle_works(how):
    content = {"logits": Z, "labels": Y, "run": {"seed": 1}}
    with open("my file", "wb") as file:
        save = {"np.save": lambda x, f: np.save(f, x), "pickle": pickle.dump}.get(how)
        (save or pytest.importorskip("torch").save)(content, file)
    assert shell(sce("loss", "my file", code=2).stderr.splitlines()[1]).returncode == 0
    assert loss_of("plain.npz") == approx(LOSS)


@pytest.mark.parametrize("fields", ["predictions label_ids metrics", "labels logits extra"])
def test_the_line_converts_a_named_tuple_by_its_names(fields):
    Path("outputs.py").write_text(
        f"import collections\nOutput = collections.namedtuple('Output', {fields!r})\n"
    )
    values = [Z.tolist(), Y.tolist()][:: 1 if fields.startswith("pred") else -1]
    content = f"Output(*map(numpy.array, {values}), {{'loss': 1.0}})"
    saving = f"import numpy, pickle; from outputs import *; pickle.dump({content}, open('p', 'wb'))"
    assert shell(f'python -c "{saving}"').returncode == 0
    assert shell(sce("loss", "p", code=2).stderr.splitlines()[1]).returncode == 0
    assert loss_of("plain.npz") == approx(LOSS)


def test_a_stray_space_far_from_a_sheets_table_changes_nothing():
    book = pytest.importorskip("openpyxl").Workbook()
    for row in Z.tolist():
        book.active.append(row)
    book.active.cell(100_000, 30, " ")
    book.save("book.xlsx")
    assert loss_of("book.xlsx", Y) == approx(LOSS)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, "gzip"])
def test_a_flipped_bit_is_noticed(save):
    logits = np.random.default_rng(0).standard_normal((900, 3))
    if save == "gzip":
        data = bytearray(gzip.compress(Path(saved("a.npy", logits)).read_bytes(), 0))
    else:
        save("a.npz", logits=logits)
        data = bytearray(Path("a.npz").read_bytes())
    data[9000] ^= 1
    assert_refused("damaged", "loss", saved("t", bytes(data)), np.zeros(900))


def test_text_in_gzip_is_held_to_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 10**6)
    assert_refused("limit of 1 MB", "softmax", saved("t", gzip.compress(b"1,2\n" * 10**6)))


@pytest.mark.parametrize("rows", [3, 90_000])
def test_a_pipe_that_goes_on_after_its_array_is_refused(rows):
    saved("z.npy", np.zeros((rows, 3))), saved("y.npy", np.zeros(rows))
    result = shell("sce loss <(cat z.npy z.npy) y.npy -q")
    assert result.returncode == 2 and "goes on after its array" in result.stderr


def test_the_output_never_replaces_standard_input():
    before = Path(saved("z.npy", Z)).read_bytes()
    assert "overwrite an input" in shell("sce softmax - -o z.npy < z.npy").stderr
    assert Path("z.npy").read_bytes() == before


def test_a_file_that_is_rewritten_while_it_is_read():
    saved("z.npy", Z), os.mkfifo("labels")
    rewrite = "dd if=/dev/zero of=z.npy bs=8 seek=17 count=1 conv=notrunc 2>/dev/null"
    result = shell(
        f"(exec > labels; sleep 0.05; {rewrite}; echo 0 2 2) & sce loss z.npy labels -q", env=ENV
    )
    assert result.returncode == 2 and "z.npy changed while it was read" in result.stderr


TENSOR = (
    "tensor([[-0.8750, -0.5000,  1.0000],\n  [ 0.0625,  3.2500, -0.5000],\n  [-0.6250,  0.5000,  "
    "2.2500]])"
)
ROWS = ["  ".join(map(str, row)) for row in Z]


@pytest.mark.parametrize(
    "text",
    [
        f"logits: {TENSOR}",
        f"Epoch 3 logits {TENSOR}",
        f"In [3]: z\nOut[3]:\n{TENSOR}",
        f"{TENSOR} torch.Size([3, 3])",
        f"torch.Size([3, 3]) {TENSOR}",
        f"{Z} (3, 3)",
        f"shape: (3, 3)\n{Z!r}",
        f">>> print(z)\n{Z}",
        f"{{'loss': tensor(0.5), 'step': 3, 'logits': {TENSOR}}}",
        f'{{"logits": {TENSOR}}}',
        f"Output(loss=tensor(0.5, grad_fn=<NllLossBackward0>), logits={TENSOR}, "
        "hidden_states=None)",
        f"[{'; '.join(ROWS)}]",
        f"z = [{'; '.join(ROWS)}];",
        "3×3 Matrix{Float64}:\n " + "\n ".join(ROWS),
        "julia> z\n3×3 Matrix{Float32}:\n " + "\n ".join(ROWS) + "\n\njulia> ",
        ">> z\n\nz =\n\n " + "\n ".join(ROWS),
        "z =\n\n   1.0e+02 *\n\n" + "\n".join("  ".join(map(str, row / 100)) for row in Z),
        "     [,1] [,2] [,3]\n" + "".join(f"[{n + 1},] {row}\n" for n, row in enumerate(ROWS)),
        "> z\n     oak elm ash\n" + "".join(f"[{n + 1},] {row}\n" for n, row in enumerate(ROWS)),
        '"V1" "V2" "V3"\n' + "".join(f'"{n + 1}" {row}\n' for n, row in enumerate(ROWS)),
        str(pd.DataFrame(Z)),
        f"Out[2]:\n{pd.DataFrame(Z)}",
    ],
)
def test_pasted_output(text):
    assert loss_of(saved("t", text), "[1] 1 3\n[3] 3", "--first-label", 1) == approx(LOSS)


def test_pasted_logits_and_labels_together():
    assert loss_of(
        saved("t", f"logits: {TENSOR}\nlabels: tensor([0, 2, 2], device='cuda:0')")
    ) == approx(LOSS)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (
            "z =\n\n  Columns 1 through 2\n\n 1 2\n\n  Column 3\n\n 3\n",
            "pasted output in several parts",
        ),
        ("  [,1] [,2]\n[1,] 1 2\n  [,3] [,4]\n[1,] 3 4\n", "pasted output in several parts"),
        ("9×9 Matrix{Float64}:\n 1 … 2\n", "shortened"),
        (str(pd.DataFrame(np.zeros((99, 3)))), "shortened"),
        (f"logits: {TENSOR}\n0.5 0.25", "pasted output.*outside the brackets"),
        ("Output(last=f(1, 2), x)\n 1.5, 2.5, 3.5, 4.5\n1, 2", "pasted output"),
    ],
)
def test_pasted_output_that_cannot_be_read_is_called_so(text, pattern):
    assert_refused(pattern, "softmax", saved("t", text))


@pytest.mark.parametrize("between", [" ", "\n"])
def test_logits_and_labels_printed_one_after_the_other(between):
    text = f"tensor({Z.tolist()}){between}tensor({Y.tolist()})\n"
    assert loss_of(saved("pasted.txt", text)) == approx(LOSS)


@pytest.mark.parametrize(
    "code",
    [
        *("{} / 0.07", "z = -{}", "z = 10 * {}", "{}.T", "{}.cuda().log()", "{}[::-1]", "{}[0]"),
        *("z = torch.log({})", "z = ({}) ** 2", "{0}\n# {0}", "[1.5 2; 3 4]'"),
    ],
)
def test_pasted_code_that_changes_the_array_is_refused(code):
    text = code.format(f"torch.tensor({Z.tolist()})")
    assert_refused("sce runs no code", "softmax", saved("t", text))


@pytest.mark.parametrize(
    "code", ["z = torch.FloatTensor({}).cuda()", "z = tf.constant({})", "tensor({}).detach().cpu()"]
)
def test_pasted_code_that_leaves_the_array_alone_is_read(code):
    assert loss_of(saved("t", code.format(Z.tolist())), Y) == approx(LOSS)


@pytest.mark.parametrize(("header", "tag"), [("1 2 3", "[{},]"), ("[,1] [,2] [,3]", "{}")])
def test_numbers_that_name_the_columns_or_rows_in_r(header, tag):
    rows = (f"{tag.format(n)} {' '.join(map(str, row))}" for n, row in enumerate(Z, 1))
    assert loss_of(saved("t", "\n".join([f"     {header}", *rows])), Y) == approx(LOSS)


def test_two_vectors_of_r_are_not_one():
    assert_refused("several parts", "softmax", saved("t", "[1] 1.5 2.0\n[1] 0.5 1.0\n"))


def test_json_keeps_its_index_and_doubts_numbered_classes():
    frame = pd.DataFrame(Z, [*"abc"])
    frame.to_json("split.json", orient="split")
    labels = saved("y.csv", "id,label\nc,2\nb,2\na,0\n")
    assert loss_of("split.json", labels) == approx(LOSS)
    frame.to_json("default.json")
    past_the_stop("json-orientation", "loss", "default.json", Y)


@pytest.mark.parametrize("cell", ["#N/A", "=1+1"])
def test_a_workbook_row_without_values_stops(cell):
    pd.DataFrame([*FRAME.to_numpy(), [cell] * 4], columns=FRAME.columns).to_excel(
        "t.xlsx", index=False
    )
    assert past_the_stop("unread-cells", "loss", "t.xlsx")["loss"] == approx(LOSS)


def test_packed_hdf5_is_refused():
    with h5py.File("t.h5", "w") as file:
        file.create_dataset("logits", data=(Z * 16).astype("i2")).attrs["scale_factor"] = 1 / 16
    assert_refused("scale_factor", "loss", "t.h5", Y)


def test_a_list_of_images_is_not_joined_along_the_classes():
    torch = pytest.importorskip("torch")
    images, labels = np.random.default_rng(0).standard_normal((4, 3, 5, 5)), np.ones((4, 5, 5), int)
    torch.save(list(torch.tensor(images)), "list.pt")
    assert_refused("save torch.stack", "loss", "list.pt", labels)
    torch.save(torch.stack(list(torch.tensor(images))), "stacked.pt")
    assert loss_of("stacked.pt", labels) == approx(mean_loss(images, labels, 1))


def test_the_line_converts_a_pickled_data_frame():
    FRAME.to_pickle("t.pkl")
    assert shell(sce("loss", "t.pkl", code=2).stderr.splitlines()[1]).returncode == 0
    assert loss_of("plain.csv") == approx(LOSS)


def test_each_sheet_with_numbers_is_offered():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"runs": [3, 4]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="my results")
    assert offered_losses("t.xlsx") == [approx(LOSS)]
    assert sce_cli.loss("t.xlsx", sheet="my results") == approx(LOSS)
    assert_refused("no sheet 'other'.*'my results'", "loss", "t.xlsx", "--sheet", "other")
