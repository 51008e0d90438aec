"""Outputs recorded from each framework and from mpmath. Each case names its source and version."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import json_of, npy_of, sce

CASES = [
    json.loads(line)
    for path in sorted((Path(__file__).parent / "recorded").glob("*.jsonl"))
    for line in path.read_text().splitlines()
]


def floats(value):
    return np.array(value, dtype=object).astype(float)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_case(case):
    logits = floats(case["logits"]).astype(case["dtype"])
    args = [logits, np.array(case["labels"]), *case["args"]]
    for name in case.keys() & {"class_weights", "sample_weights"}:
        args += ["--" + name.replace("_", "-"), floats(case[name])]
    found = json_of("loss", *args, "--per", "position")
    if "gradient" in case["expect"]:
        found["gradient"] = npy_of("grad", *args)
    if "probabilities" in case["expect"]:
        found["probabilities"] = npy_of("softmax", logits, "--axis", found["axis"])
    for name, expected in case["expect"].items():
        np.testing.assert_allclose(
            floats(found[name]).squeeze(), floats(expected).squeeze(), case["rtol"], case["atol"]
        )


def test_clipping_is_told_with_the_exact_loss():
    result = sce("loss", "200,0", "1", "--like", "caffe", "-q")
    assert float(result.stdout) == pytest.approx(87.33655)
    assert "clipping" in result.stderr and "exact loss is 200.0" in result.stderr


def test_clipping_that_changes_nothing_is_not_told():
    assert not sce("loss", "2,0", "1", "--like", "caffe").stderr
