"""First commands on seeded tables, with every question followed. Run this file for the rates."""

import os
import re
import shlex
import tempfile
import warnings
from collections import Counter

import numpy as np
import pytest
from made_up import GENERATORS, assembled, pair, saved_pair
from support import sce

import sce_cli

SEEDS = range(200)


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


@pytest.mark.parametrize("generator", GENERATORS)
def test_each_table_is_right_or_has_the_right_answer(generator):
    outcomes = {seed: through_files(generator(seed)) for seed in SEEDS}
    assert {seed: each for seed, each in outcomes.items() if each not in ("right", "asked")} == {}


def test_no_command_is_offered_whose_kind_later_rows_refute():
    assert through_files(saved_pair(1026)) == "asked"


def test_long_ids_beside_two_labels_are_no_targets():
    assert through_files(saved_pair(1037)) == "asked"


@pytest.mark.parametrize("seed", [1247, 1448, 2844, 2967])
def test_classes_named_like_summaries_and_results_that_sum_to_one(seed):
    assert through_files(assembled(seed)) in ("right", "asked")


def test_data_frames_fare_as_their_files_do():
    for seed in SEEDS:
        assert through_frames(pair(seed)) == through_files(saved_pair(seed)), seed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for each in GENERATORS:
            print(each.__name__, Counter(through_files(each(seed)) for seed in range(1000, 3000)))
