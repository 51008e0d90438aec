"""Output for programs."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from support import (
    EXAMPLE,
    EXAMPLE_LOSS,
    assert_refused,
    json_of,
    loss_of,
    npy_of,
    position_losses,
    random_batch,
    saved,
    sce,
)


def test_loss_json():
    assert json_of("loss", *EXAMPLE) == {
        "loss": approx(EXAMPLE_LOSS),
        "sum": approx(3.9417201554157124),
        "divisor": 8,
        "shape": [2, 3, 2, 2],
        "axis": 1,
        "classes": 3,
        "positions": 8,
        "ignored": 0,
        "accuracy": 0.75,
        "perplexity": approx(1.6367540118230375),
        "baseline": approx(1.5 * np.log(2)),
        "loss_error": approx(0.5608498 / 2 - 0.4245803 / 2),
        "skill": approx(1 - EXAMPLE_LOSS / 1.5 / np.log(2)),
        "files": 1,
        "reading": [
            {"role": "logits", "text": str(EXAMPLE[0]), "guessed": False},
            {"role": "labels", "text": str(EXAMPLE[1]), "guessed": False},
            {"role": "rows", "text": "paired in order", "guessed": False},
            {"role": "kind", "text": "logits", "guessed": False},
            {"role": "axis", "text": "axis 1 of 2×3×2×2", "guessed": False},
            {"role": "shift", "text": "none", "guessed": False},
        ],
        "notices": [],
    }


def test_json_spells_out_non_finite_numbers():
    report = json_of("loss", "[[0,-inf,1],[0,-inf,-inf]]", "1,0", "--per", "class")
    assert (report["loss"], report["losses"]) == ("inf", [0, "inf", "nan"])
    assert json_of("softmax", "0,-inf", "--log") == [0, "-inf"]


@pytest.mark.parametrize(
    ("per", "header", "last"),
    [
        ("sample", "sample,loss", [1, 0.42458028078381055]),
        ("position", "sample,row,column,loss", [1, 1, 1, 1.4076059644443804]),
        ("class", "class,loss", [2, 0.8221754492726425]),
    ],
)
def test_loss_csv_and_npy(per, header, last):
    first, *rows = sce("loss", *EXAMPLE, "--per", per, "-f", "csv").stdout.splitlines()
    table = np.loadtxt(rows, delimiter=",")
    assert first == header and table[-1] == approx(last)
    assert table[:, -1].tolist() == npy_of("loss", *EXAMPLE, "--per", per).ravel().tolist()


@pytest.mark.parametrize("suffix", ["json", "csv", "npy"])
def test_softmax_reads_back(suffix):
    sce("softmax", EXAMPLE[0], "--log", "-o", f"p.{suffix}")
    found = loss_of(f"p.{suffix}", EXAMPLE[1], "--from", "log-probabilities")
    assert found == approx(EXAMPLE_LOSS, rel=1e-15)


def test_class_names_stay_text_in_a_csv_and_read_back():
    table = saved("t.csv", '=1+1,"a,b",@x\n0.5,0.5,0.5\n1.5,1.5,1.5\n')
    sce("softmax", table, "-o", "p.csv")
    assert Path("p.csv").read_text().startswith("'=1+1,\"a,b\",'@x\n")
    assert loss_of("p.csv", "=1+1,@x", "--from", "probabilities") == approx(np.log(3))


def test_a_failed_run_leaves_the_old_file(small_blocks):
    small_blocks(2)
    assert_refused("nan", "softmax", "[[1,2],[3,4],[5,NaN]]", "-o", saved("p.csv", "old"))
    assert Path("p.csv").read_text() == "old" and os.listdir() == ["p.csv"]


def test_replacing_keeps_links_and_permissions():
    os.chmod(saved("real.txt", "old"), 0o640)
    os.symlink("real.txt", "link")
    sce("loss", "0,0", "0", "--base", 2, "-q", "-o", "link")
    assert Path("real.txt").read_text() == "1.0\n" and os.stat("real.txt").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("output", "pattern"),
    [
        ("x.csv", "overwrite an input"),
        ("p.xlsx", "give -f"),
        ("no/p.csv", "Cannot write"),
        ("m.png", "images"),
    ],
)
def test_refused_outputs(output, pattern):
    assert_refused(pattern, "loss", saved("x.csv", "1,2\n"), "0", "-o", output)
    assert os.listdir() == ["x.csv"]


@pytest.mark.parametrize("block", [9, 1000])
def test_the_png_has_a_pixel_for_each_position(block, small_blocks):
    small_blocks(block)
    logits, labels = random_batch(np.random.default_rng(0), (2, 3, 5, 12), 1)
    losses = position_losses(logits, labels, 1).reshape(10, 12)
    result = sce("loss", logits, labels, "--ignore-label", 0, "-o", "map.png", "-q")
    with Image.open("map.png") as image:
        shades = np.asarray(image)
    scored = labels.reshape(10, 12) != 0
    assert ((shades == 255) == ~scored).all()
    assert shades[scored] == approx(254 * np.sqrt(losses[scored] / losses[scored].max()), abs=0.5)
    assert float(result.stdout) == approx(losses[scored].mean())
