"""npy, npz, safetensors, PNG and PyTorch files, written by the real libraries."""

import io
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from safetensors.numpy import save_file
from support import (
    assert_refused,
    loss_of,
    mean_loss,
    offered_losses,
    random_batch,
    saved,
    sce,
    shell,
)

LOGITS, LABELS = random_batch(np.random.default_rng(0), (1, 4, 6, 8), 1)
LOGITS = LOGITS.round().astype("f4")  # whole numbers are exact in every type
LOSS = mean_loss(LOGITS, LABELS, 1)


def npy_header(shape):
    header = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


@pytest.mark.parametrize("dtype", ["<f2", ">f4", ">f8", "g", "i1", ">i8"])
def test_npy_types(dtype):
    assert loss_of(LOGITS.astype(dtype), LABELS.astype(dtype)) == approx(LOSS)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_npy_versions_under_any_suffix(version):
    with open("logits.csv", "wb") as file:
        np.lib.format.write_array(file, LOGITS, version)
    assert loss_of("logits.csv", LABELS.astype("u8")) == approx(LOSS)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_npz(save, order, small_blocks):
    small_blocks(40)
    logits = np.array(np.moveaxis(LOGITS, 1, -1), order=order)
    save("pair.npz", LABELS, logits)
    assert loss_of("pair.npz") == approx(LOSS)
    save("many.npz", a=logits, b=logits + 1, c=LABELS, junk=np.array([None]))
    assert offered_losses("many.npz", "many.npz:c") == approx([LOSS, LOSS])
    assert_refused("named 'd'", "loss", "many.npz:d")
    assert loss_of("many.npz:a", "many.npz:c") == approx(LOSS)


@pytest.mark.parametrize("order", "<>")
def test_class_names_in_an_npz(order):
    words = np.array(["cat", "möwe"], f"{order}U4")
    np.savez("a.npz", logits=[[0, 1], [0, 2]], labels=words[::-1], classes=words)
    assert loss_of("a.npz") == approx(mean_loss([[0, 1], [0, 2]], [1, 0]))


@pytest.mark.parametrize("name", ["weights", "sample_weight"])
def test_weights_that_are_not_applied_get_a_note(name):
    np.savez("a.npz", logits=LOGITS, labels=LABELS, **{name: np.ones(LABELS.shape)})
    assert f"a.npz:{name} is not applied" in sce("loss", "a.npz").stderr
    assert not sce("loss", "a.npz", "--sample-weights", f"a.npz:{name}").stderr


def test_a_path_that_exists_wins():
    np.savez("a.npz", x=np.zeros(2))
    assert loss_of(saved("a.npz:x", "0,0,0"), saved("7", "1")) == approx(np.log(3))


def test_safetensors():
    save_file({"logits": LOGITS.astype("f2"), "labels": LABELS}, "t", {"by": "me"})
    assert loss_of("t") == approx(LOSS)


def test_bfloat16_safetensors():
    halves = (LOGITS.view("u4") >> 16).astype("u2")
    save_file({"logits": halves, "labels": LABELS}, "t", {"pad": "x"})
    # NumPy has no bfloat16, so the type is renamed in a header of the same length.
    saved("t", Path("t").read_bytes().replace(b'"U16"', b'"BF16"').replace(b'"x"', b'""', 1))
    assert loss_of("t") == approx(LOSS)


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_png_masks(mode):
    image = Image.fromarray(LABELS[0].astype("u2" if mode == "I;16" else "u1"))
    if mode == "P":
        image.putpalette([200, 0, 0, 0, 200, 0, 0, 0, 200, 9, 9, 9])
    image.save("mask.png")
    assert loss_of(LOGITS, "mask.png") == approx(LOSS)


def test_a_png_with_a_damaged_byte_among_its_pixels_is_refused():
    Image.fromarray(LABELS[0].astype("u1")).save(stream := io.BytesIO(), "PNG", compress_level=0)
    data = stream.getvalue()
    start = data.index(b"IDAT")
    for place in range(start, data.index(b"IEND") - 4):
        path = saved("mask.png", data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        assert_refused("mask.png is a damaged", "loss", LOGITS, path)


def test_a_colour_png_is_refused_with_advice_that_works():
    Image.new("RGB", (8, 6), "red").save("mask.png")
    assert_refused("colour image.*class index", "loss", LOGITS, "mask.png")
    Image.fromarray(LABELS[0].astype("u1")).save("mask.png")
    assert loss_of(LOGITS, "mask.png") == approx(LOSS)


def test_a_missing_extra_is_named(monkeypatch):
    Image.new("L", (8, 6)).save("mask.png")
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    assert_refused("'formats' extra", "loss", LOGITS, "mask.png")


def test_every_format_comes_through_a_pipe():
    np.savez_compressed("both.npz", logits=LOGITS, labels=LABELS)
    save_file({"logits": LOGITS, "labels": LABELS}, "both.safetensors")
    np.save("f.npy", np.asfortranarray(LOGITS))
    Image.fromarray(LABELS[0].astype("u1")).save("mask.png")
    result = shell(
        "cat both.npz | sce loss - -q && cat both.safetensors | sce loss -:logits -:labels -q && "
        "sce loss <(cat f.npy) <(cat mask.png) -q && sce loss - mask.png -q < f.npy"
    )
    assert [float(word) for word in result.stdout.split()] == approx([LOSS] * 4), result.stderr


class RunsCode:
    def __reduce__(self):
        return open, ("ran", "w")


def test_pytorch_files():
    torch = pytest.importorskip("torch")
    logits = torch.tensor(LOGITS, requires_grad=True).bfloat16()
    torch.save({"logits": logits, "labels": torch.tensor(LABELS), "step": 3}, "batch.pt")
    assert loss_of("batch.pt") == approx(LOSS)
    torch.save(RunsCode(), "code.pt")
    assert_refused("safely", "softmax", "code.pt")
    assert not Path("ran").exists()


def archive(member):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr(member, "")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (archive("batch/data.pkl"), r"PyTorch file.*\n.*numpy\.savez"),
        (archive("xl/workbook.xml"), "damaged.*spreadsheet"),
        (archive("x.npy")[:-9], "zip"),
        (pickle.dumps(RunsCode()), r"pickle.*\n.*numpy\.savez"),
        (np.array([RunsCode()]), "pickled"),
        (np.zeros(2, complex), "complex"),
        (np.zeros((0, 3)), "no values"),
        (npy_header((10**6, 10**5)) + bytes(64), "cut short"),
        (npy_header((10**9, 10**9)), "limit"),
        (npy_header((1,) * 40) + bytes(4), "limit is 32"),
        (npy_header((-1, 2)), "impossible"),
        (npy_header((1,)).replace(b"<f4", b"<U1") + b"\xff" * 4, "damaged text"),
        (2 * (npy_header((2,)) + bytes(8)), "several times"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f", "limit"),
        ((2**40).to_bytes(8, "little") + b"{}", "limit"),
        (b"\x89PNG\r\n\x1a\n" + bytes(8) + b"\0\1\0\0" * 2 + b"\x08\0", "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_files(content, pattern, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert_refused(pattern, "softmax", saved("file.npy", content))
    assert not Path("ran").exists()
