"""sce grad --against."""

import numpy as np
import pytest
from pytest import approx
from support import json_of, log_softmax, sce

import sce_cli

RNG = np.random.default_rng(0)
Z, Y = 2 * RNG.standard_normal((7, 4)), np.array([0, 3, -100, 1, 1, 2, 0])
P, KEPT = np.exp(log_softmax(Z)), (Y >= 0)[:, None]
HOT = np.eye(4)[Y.clip(0)]
RIGHT = (P - HOT) * KEPT / 6
OUTER = (np.exp(log_softmax(P)) - HOT) * KEPT / 6
ARGS = ("grad", Z, Y, "--like", "torch", "--against")


@pytest.mark.parametrize(
    ("gradient", "codes"),
    [
        (RIGHT, ["as-given"]),
        (RIGHT.astype("f4"), ["as-given"]),
        (RIGHT.astype("f2"), ["as-given"]),
        (str(RIGHT.round(4).tolist()), ["as-given"]),
        (np.array2string(RIGHT, formatter={"float": "{:.4e}".format}), ["as-given"]),
        (RIGHT * 6, ["scaled"]),
        (RIGHT.astype("f4") * np.float32(1.001), ["scaled"]),
        (-RIGHT, ["negated"]),
        (P * KEPT / 6, ["no-target"]),
        ((P - HOT) / 6, ["ignored-scored"]),
        ((P - HOT) / 7, ["ignored-scored"]),
        (P * (OUTER - (OUTER * P).sum(1, keepdims=True)), ["softmax-twice"]),
        (RIGHT + 1e-5 * RNG.standard_normal((7, 4)), []),
        (0 * RIGHT, []),
        (RIGHT * np.nan, []),
    ],
)
@pytest.mark.parametrize("block", [8, 1000])
def test_each_cause(gradient, codes, block, small_blocks):
    small_blocks(block)
    report = json_of(*ARGS, gradient, code=int(codes != ["as-given"]))
    assert [match["code"] for match in report["matches"]] == codes


def test_the_figures_and_the_name_of_a_factor():
    report = json_of(*ARGS, RIGHT * 6, code=1)
    assert (report["relative_error"], report["matches"][0]["factor"]) == approx((5, 6))
    assert report["max_difference"] == approx(5 * abs(RIGHT).max())
    assert "times 6, which is the divisor" in sce(*ARGS, RIGHT * 6, code=1).stdout


def test_a_gradient_beside_its_logits_and_in_python():
    np.savez("b", logits=Z, labels=Y, mine=RIGHT)
    assert "is right" in sce("grad", "b.npz", "--like", "torch", "--against", "mine").stdout
    slopes = (1 / (1 + np.exp(-Z)) - HOT) / Z.size
    assert sce_cli.gradient(Z, HOT, binary=True, against=slopes).matches[0].code == "as-given"
