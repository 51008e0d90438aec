"""Many files as one: their totals, their order, and how they pair."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from support import (
    assert_refused,
    codes_of,
    json_of,
    log_softmax,
    loss_of,
    mean_loss,
    past_the_stop,
    random_batch,
    saved,
    sce,
    shell,
)

LOGITS, LABELS = random_batch(np.random.default_rng(0), (12, 4), 1)
LOSS = mean_loss(LOGITS, LABELS)


def shards(folder, cuts, **arrays):
    os.makedirs(folder)
    for index, rows in enumerate(np.split(np.arange(len(arrays["logits"])), cuts)):
        np.savez(
            f"{folder}/part{3 * index + 1}.npz", **{name: a[rows] for name, a in arrays.items()}
        )
    return folder


def rows_of(*args):
    return list(csv.DictReader(sce(*args, "-f", "csv").stdout.splitlines()))


@pytest.mark.parametrize("seed", range(10))
def test_any_split_into_files_gives_the_same_results(seed, small_blocks):
    small_blocks(25)
    rng = np.random.default_rng(seed)
    logits, labels = random_batch(rng, (14, 3, 6)[: 2 + seed % 2], 1)
    arrays = {
        "logits": logits.round(seed % 3),
        "labels": labels,
        "m": rng.random(labels.shape) < 0.8,
    }  # with ties
    cuts = np.sort(rng.choice(np.arange(1, 14), rng.integers(1, 7), replace=False))
    shards("many", cuts, **arrays)
    np.savez("one.npz", **arrays)
    starts = {f"many/part{3 * index + 1}.npz": start for index, start in enumerate([0, *cuts])}

    def both(run, command, *options):
        return [
            run(command, x, "--mask", f"{x}:m", "--axis", 1, *options) for x in ("one.npz", "many")
        ]

    weighing = [
        "--class-weights",
        "1,2,0.5",
        "--normalization",
        rng.choice(["weights", "batch-size"]),
    ]
    for command, *options in (
        ["loss", *weighing, "--per", "class"],
        ["loss", "--per", "sample"],
        ["calibrate"],
    ):
        one, many = both(json_of, command, *options)
        assert (one["files"], many["files"], many.get("shape")) == (1, len(starts), None)
        for key in one.keys() - {"files", "shape", "notices", "bins", "reading", "verdict"}:
            assert np.float64(many[key]) == approx(np.float64(one[key]), rel=1e-9, nan_ok=True)
    for per in ("sample", "position"):
        for top in ([], ["--top", 5]):
            one, many = both(rows_of, "loss", "--per", per, "--details", *top)
            for row in many:
                row["sample"] = str(int(row["sample"]) + starts[row.pop("file")])
            assert [float(row.pop("loss")) for row in many] == approx(
                [float(row.pop("loss")) for row in one]
            )
            assert many == one


def test_every_way_to_name_a_data_set():
    shards("s", [1, 3, 4, 9], logits=LOGITS, labels=LABELS)
    saved("s/.hidden", "x")
    files = sorted(map(str, Path("s").glob("*.npz")))
    for args in (["s"], ["s/"], ["s/*.npz"], ["**/part*"], ["s:logits", "s/*.npz:labels"], files):
        assert loss_of(*args) == approx(LOSS)
        listed = rows_of("loss", *args, "--per", "file")
        assert [row["file"] for row in listed] == [f"s/part{n}.npz" for n in (1, 4, 7, 10, 13)]
    assert float(listed[1]["loss"]) == approx(mean_loss(LOGITS[1:3], LABELS[1:3]))


def test_the_table_shows_the_worst_files():
    shards("s", [5], logits=LOGITS, labels=LABELS)
    text, losses = (
        sce("loss", "s").stdout,
        [mean_loss(LOGITS[r], LABELS[r]) for r in (slice(5), slice(5, 12))],
    )
    line = text.split("Worst files")[1].splitlines()[2].split()
    assert (line[0], float(line[2])) == (
        f"part{1 + 3 * np.argmax(losses)}.npz",
        approx(max(losses)),
    )


@pytest.fixture
def scenes():
    """Images of different sizes, in folders by city. Gives their loss."""
    losses = []
    for index, name in enumerate(["bonn/bonn_1", "bonn/bonn_02", "ulm/ulm_1"]):
        logits, labels = random_batch(np.random.default_rng(index), (3, 4 + index, 7), 0)
        for side in ("preds", "gt"):
            Path(side, name).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"preds/{name}_leftImg8bit.npy", logits)
        Image.fromarray(labels.astype("u1")).save(f"gt/{name}_gtFine_labelTrainIds.png")
        losses += [mean_loss(logits, labels, 0)] * labels.size
    return np.mean(losses)


def test_files_pair_by_their_names(scenes):
    assert loss_of("preds", "gt") == loss_of("preds/*/*.npy", "gt/**/*Ids.png") == approx(scenes)


def test_a_first_word_is_left_out_only_if_it_names_the_contents():
    for index, rows in enumerate(np.array_split(np.arange(len(LABELS)), 3)):
        for name, array in (("logits", LOGITS), ("labels", LABELS), ("test", LABELS)):
            np.save(f"{name}_{index}", array[rows])
    assert loss_of("logits_*.npy", "labels_*.npy") == approx(mean_loss(LOGITS, LABELS))
    assert_refused("no partner", "loss", "logits_*.npy", "test_*.npy")


def test_a_missing_partner_is_an_error_for_logits_and_a_stop_for_labels(scenes):
    os.remove("preds/bonn/bonn_02_leftImg8bit.npy")
    past_the_stop("unpaired-files", "loss", "preds", "gt")
    os.remove("gt/ulm/ulm_1_gtFine_labelTrainIds.png")
    assert_refused("no partner.*ulm_1", "loss", "preds", "gt")


def test_the_pattern_for_a_mixed_folder_works(scenes):
    saved("preds/README.txt", "notes")
    pattern = sce("loss", "preds", "gt", code=2).stderr.split("'")[1]
    assert loss_of(pattern, "gt") == approx(scenes)


@pytest.mark.parametrize(
    ("arrays", "pattern"),
    [
        ({"logits": LOGITS[:, :3], "labels": LABELS % 3}, "part9.*3 classes"),
        ({"logits": LOGITS, "labels": LABELS + 1}, "part9.*label 4"),
        ({"logits": LOGITS, "labels": np.eye(4)[LABELS]}, "part9.*targets"),
        ({"logits": LOGITS, "labels": LABELS, "classes": list("abcd")}, "part9.*class names"),
        ({"logits": LOGITS}, "s/part9.npz has no 'labels'"),
    ],
)
def test_a_file_that_does_not_belong_is_named(arrays, pattern):
    shards("s", [5], logits=LOGITS, labels=LABELS)
    np.savez("s/part9.npz", **arrays)
    assert_refused(pattern, "loss", "s", "-f", "csv")


def test_refusals():
    shards("s", [5], logits=LOGITS, labels=LABELS)
    assert_refused("For shards, give a folder of labels", "loss", "s", LABELS)
    assert_refused("takes one file", "softmax", "s")
    assert_refused("PNG shows one file", "loss", "s", "-o", "map.png")
    assert_refused("overwrite an input", "loss", "s", "-f", "npy", "-o", "s/part1.npz")
    assert_refused("No file matches", "loss", "s/*.npy")


def test_few_files_are_open_at_once():
    shards("s", range(1, 200), logits=np.zeros((200, 3)), labels=np.zeros(200, int))
    result = shell(
        "ulimit -n 32; sce loss s --class-weights <(echo 1 2 3) --per sample -f csv | wc -l"
    )
    assert result.stdout.strip() == "201", result.stderr


def test_one_vector_per_file():
    os.mkdir("rows")
    for row, (logits, label) in enumerate(zip(LOGITS, LABELS, strict=True)):
        np.savez(f"rows/{row}.npz", logits=logits, labels=label)
    assert loss_of("rows") == approx(LOSS)


def test_flat_logits_pair_with_labels_in_a_folder_per_city():
    for city, rows in {"ulm": slice(5), "bonn": slice(5, None)}.items():
        for path, values in {f"z/{city}_1": LOGITS, f"y/{city}/{city}_1_gt": LABELS}.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            np.save(path, values[rows])
    assert loss_of("z", "y") == approx(LOSS)


@pytest.mark.parametrize("odd", range(3))
def test_one_file_of_probabilities_among_logits_is_named(odd):
    os.mkdir("mix")
    for file in range(3):
        values = np.exp(log_softmax(LOGITS)) if file == odd else LOGITS
        np.savez(f"mix/{file}.npz", logits=values, labels=LABELS)
    assert_refused(f"mix/{odd}.npz:logits holds probabilities", "loss", "mix")


def test_masks_to_spare_leave_out_nothing():
    os.mkdir("all")
    for file in range(4):
        np.savez(f"all/{file}.npz", logits=LOGITS, labels=LABELS, keep=LABELS > 0)
    assert not codes_of("loss", "all/[012].npz", "--mask", "all:keep")
