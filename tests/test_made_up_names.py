"""Tables whose names sce cannot know, as files and as DataFrames. Run this to print the rates."""

import json
import os
import tempfile
import warnings
from collections import Counter

import numpy as np
from made_up import saved_pair
from support import sce

import sce_cli


def outcome(loss, has_warning, expected):
    if loss is None:
        return "refused"
    return "right" if np.isclose(loss, expected, 1e-9) else "warned" if has_warning else "wrong"


def through_files(made, arguments):
    result = sce("loss", *arguments, "-f", "json", code=None)
    report = json.loads(result.stdout or "{}")
    has_warning = any(each["severity"] == "warning" for each in report.get("notices", ()))
    return outcome((report and float(report["loss"])) or None, has_warning, made.loss)


def through_frames(made):
    def loss(strict):
        try:
            with warnings.catch_warnings(action="ignore"):
                return sce_cli.loss(made.predictions, made.answers, from_=made.kind, strict=strict)
        except sce_cli.InputError:
            return None

    return outcome(loss(False), loss(True) is None, made.loss)


def outcomes(seeds):
    pairs = {seed: saved_pair(seed) for seed in seeds}
    return {s: (through_files(*each), through_frames(each[0])) for s, each in pairs.items()}


def test_none_is_wrong_in_silence_most_are_right_and_both_ways_agree():
    found = outcomes(range(200))
    assert {seed: ways for seed, ways in found.items() if "wrong" in ways or len({*ways}) > 1} == {}
    assert Counter(found.values())["right", "right"] >= 170


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(Counter(outcomes(range(1000, 3000)).values()))
