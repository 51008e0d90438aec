"""First commands on seeded tables, with every question followed. Run this file for the rates."""

import os
import re
import shlex
import tempfile
import warnings
from collections import Counter

import numpy as np
import pytest
from made_up import GENERATORS, assembled, pair, saved_pair, with_awkward_header
from support import sce

import sce_cli

SEEDS = range(200)
# The seeds that are not right at once. One that is new here is a new question for users.
ASKED = {
    saved_pair: (
        10, 17, 20, 27, 29, 39, 44, 47, 49, 64, 78, 79, 109, 116, 119, 121, 131, 135, 139, 142, 144,
        145, 148, 156, 166, 167, 168, 169, 170, 183, 186, 197,
    ),
    assembled: (
        1, 6, 10, 18, 23, 29, 47, 52, 56, 59, 64, 67, 71, 73, 74, 78, 85, 86, 90, 98, 108, 114, 126,
        134, 141, 144, 148, 149, 165, 167, 168, 174, 197,
    ),
    with_awkward_header: (
        6, 7, 10, 18, 20, 29, 47, 48, 52, 53, 55, 56, 59, 61, 64, 67, 73, 78, 84, 88, 101, 104, 106,
        109, 118, 119, 121, 122, 125, 126, 132, 137, 140, 141, 144, 146, 149, 159, 165, 167, 183,
        184, 187, 190,
    ),
}  # fmt: skip


def judged(losses, expected, *, was_asked):
    if not np.isclose(losses, expected, 1e-9).any():
        return "no answer is right" if was_asked else "wrong"
    return "asked" if was_asked else "right"


def through_files(case):
    result = sce("loss", *case.files, "-q", code=None)
    if result.exit_code == 0:
        return judged(float(result.stdout), case.loss, was_asked=False)
    commands = re.findall(r"^ +sce (.*)$", result.stderr, re.MULTILINE)
    losses = [float(sce(*shlex.split(command)).stdout) for command in commands]
    return judged(losses, case.loss, was_asked=True) if commands else "refused"


def through_frames(made):
    known = {"sce_cli": sce_cli, "logits": made.predictions, "labels": made.answers}
    with warnings.catch_warnings(action="ignore"):
        try:
            return judged(sce_cli.loss(made.predictions, made.answers), made.loss, was_asked=False)
        except sce_cli.InputError as error:
            calls = re.findall(r"^ +(sce_cli\..*)$", str(error), re.MULTILINE)
        losses = [eval(call, known) for call in calls]
    return judged(losses, made.loss, was_asked=True) if calls else "refused"


def pinned(generator):
    return dict.fromkeys(SEEDS, "right") | dict.fromkeys(ASKED[generator], "asked")


def test_four_in_five_are_right_at_once():
    assert sum(map(len, ASKED.values())) <= 0.2 * len(SEEDS) * len(GENERATORS)


@pytest.mark.parametrize("generator", GENERATORS)
def test_each_seed_is_right_or_has_its_pinned_question(generator):
    assert {seed: through_files(generator(seed)) for seed in SEEDS} == pinned(generator)


def test_data_frames_fare_as_their_files_do():
    assert {seed: through_frames(pair(seed)) for seed in SEEDS} == pinned(saved_pair)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for each in GENERATORS:
            print(each.__name__, Counter(through_files(each(seed)) for seed in range(1000, 3000)))
