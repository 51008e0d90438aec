"""`sce compare`, against mpmath and plain NumPy."""

import re

import mpmath
import numpy as np
import pytest
from pytest import approx
from support import (
    DIGITS,
    assert_refused,
    codes_of,
    json_of,
    log_softmax,
    npy_of,
    position_losses,
    sce,
    shell,
)

import sce_cli

A, Y = (np.load(path) for path in DIGITS)
RNG = np.random.default_rng(0)
B = A + 0.4 * RNG.standard_normal(A.shape)


def kls(a, b, axis=-1):
    return (np.exp(log_softmax(a, axis)) * (log_softmax(a, axis) - log_softmax(b, axis))).sum(axis)


def exact_kl(a, b):
    with mpmath.workdps(120):
        p, q = ([mpmath.exp(float(z)) for z in side] for side in (a, b))
        return float(
            sum(
                x / sum(p) * mpmath.log(x / sum(p) / (y / sum(q)))
                for x, y in zip(p, q, strict=True)
            )
        )


@pytest.mark.parametrize("classes", [2, 7, 100])
@pytest.mark.parametrize(("offset", "spread"), [(0, 0.01), (0, 3), (-100, 10), (0, 40)])
def test_kl_keeps_its_digits_down_to_one_ulp_of_float32(classes, offset, spread):
    rng = np.random.default_rng(classes)
    a = (offset + spread * rng.standard_normal(classes)).astype("f4")
    one_ulp = np.nextafter(a, np.resize(np.float32([np.inf, -np.inf]), classes))
    for b in (one_ulp, *(a + size * rng.standard_normal(classes) for size in (1e-4, 0.1, 5))):
        assert sce_cli.compare([a], [b]).kl == approx(exact_kl(a, b), rel=1e-9, abs=0)


@pytest.mark.parametrize("block", [70, 2**18])
def test_every_figure(block, small_blocks):
    small_blocks(block)
    kept = Y != 3
    a, b, y = A[kept], B[kept], Y[kept]
    each, differences = kls(a, b), position_losses(b, y) - position_losses(a, y)
    right_a, right_b = a.argmax(1) == y, b.argmax(1) == y
    report = json_of("compare", A, B, Y, "--ignore-label", 3)
    assert [report.pop(key) for key in ("kl_median", "kl_p99")] == approx(
        np.percentile(each, [50, 99]), rel=0.002
    )
    del report["reading"], report["verdict"]
    assert (report.pop("findings"), report.pop("notices")) == ([], [])
    assert report == approx(
        {
            "kl": each.mean(),
            "kl_error": each.std(ddof=1) / len(y) ** 0.5,
            "kl_max": each.max(),
            "agreement": (a.argmax(1) == b.argmax(1)).mean(),
            "max_probability_difference": np.abs(
                np.exp(log_softmax(a)) - np.exp(log_softmax(b))
            ).max(),
            "max_logit_difference": np.abs(a - b).max(),
            "loss_a": position_losses(a, y).mean(),
            "loss_b": position_losses(b, y).mean(),
            "loss_difference": differences.mean(),
            "loss_difference_error": differences.std(ddof=1) / len(y) ** 0.5,
            "loss_difference_sample_error": differences.std(ddof=1) / len(y) ** 0.5,
            "accuracy_a": right_a.mean(),
            "accuracy_b": right_b.mean(),
            "fixed": (right_b & ~right_a).sum(),
            "broken": (right_a & ~right_b).sum(),
            "positions": 450,
            "ignored": 450 - len(y),
            "classes": 10,
            "files": 1,
        },
        rel=1e-10,
    )


def test_the_numbers_on_the_screen():
    text, each = sce("compare", A, B, Y).stdout, kls(A, B)
    assert f"mean KL of {each.mean():.3g} nats" in text
    assert re.search(rf"\n{each.argmax()} +{each.max():.7f} +{A[each.argmax()].argmax()} ", text)
    for low, high, count in re.findall(r"(1e-?\d+) to (1e-?\d+) +(\d+)", text):
        assert int(count) == approx(((each >= float(low)) & (each < float(high))).sum(), abs=1)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("b", "verdict"),
    [
        (A, "identical"),
        (A.astype("f8") + 5, "same up to rounding"),
        (np.nextafter(A, 99), "same up to rounding"),
        (A.astype("f2"), "same up to rounding"),
        (A + 0.01 * RNG.standard_normal(A.shape), "but within the noise"),
        (A + 2 * RNG.standard_normal(A.shape), "B is worse"),
        (A + 2 * np.eye(10)[Y], "B is better"),
        (np.where(np.eye(10)[Y], A, -np.inf), "KL is infinite"),
    ],
)
def test_the_verdict(b, verdict):
    assert verdict in " ".join(sce("compare", A, b, Y).stdout.split("\n\n")[0].split())


def test_a_class_masked_in_both_adds_nothing():
    assert sce_cli.compare([1, 2, -np.inf], [2, 1, -np.inf]).kl == approx(exact_kl([1, 2], [2, 1]))
    assert sce_cli.compare([1, 2, -np.inf], [1, 2, 2]).kl == approx(np.log1p(1 / (1 + np.exp(-1))))


@pytest.mark.parametrize("order", [[1, 0, *range(2, 10)], list(RNG.permutation(10))])
def test_permuted_classes_are_named_with_the_order_that_mends_them(order):
    (finding,) = sce_cli.compare(A, B[:, order]).findings
    assert finding.code == "classes-permuted" and f"{np.argsort(order).tolist()}" in finding.fix


@pytest.mark.parametrize("factor", [0.125, 1.3, 16])
def test_scaled_logits_are_named_with_their_factor(factor):
    (finding,) = sce_cli.compare(A, factor * A.round(1) + 3).findings
    assert finding.code == "logits-scaled"
    assert float(re.search(r"by ([\d.]+)\. ", finding.fix)[1]) == approx(factor, rel=0.01)


@pytest.mark.parametrize("rows", [1, 2, 5, 450])
def test_another_model_is_no_slip(rows):
    for seed in range(10):
        a, b = 3 * np.random.default_rng(seed).standard_normal((2, rows, 3 + seed))
        assert not sce_cli.compare(a, b).findings and not sce_cli.compare(a, a + b / 9).findings


def test_an_export_that_ends_in_a_softmax():
    chances = np.exp(log_softmax(B))
    assert json_of("compare", A, chances)["kl"] == approx(kls(A, B).mean())
    report = json_of("compare", A, chances, "--from-b", "probabilities", "--temperature", 2)
    assert (report["kl"], report["max_logit_difference"]) == (
        approx(kls(A / 2, B / 2).mean()),
        "nan",
    )


@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
def test_channels_last_on_either_side(orders, small_blocks):
    small_blocks(200)
    a, b = np.random.default_rng(0).standard_normal((2, 2, 3, 5, 18))
    for left, right in ((a, np.moveaxis(b, 1, -1)), (np.moveaxis(a, 1, -1), b)):
        pair = [np.array(x, order=order) for x, order in zip((left, right), orders, strict=True)]
        np.testing.assert_allclose(npy_of("compare", *pair, "--per", "position"), kls(a, b, 1))
        assert "classes-moved" in codes_of("compare", *pair)


def test_three_axes_need_something_that_settles_the_class_axis():
    a, b = np.random.default_rng(0).standard_normal((2, 2, 5, 7))
    assert_refused("--axis 2.*--axis 1", "compare", a, b, "--like", "onnx")
    report = json_of("compare", a, b, "--mask", np.ones((2, 5)), "--shift")
    assert report["kl"] == approx(kls(a, b)[:, :-1].mean())


def test_two_large_pipes():
    a, b = np.random.default_rng(0).standard_normal((2, 3000, 200))
    np.save("a.npy", a), np.save("b.npy", b)
    assert float(shell("sce compare <(cat a.npy) <(gzip -1 < b.npy) -q").stdout) == approx(
        kls(a, b).mean()
    )


def test_tables_are_joined_on_ids_and_matched_by_class_name(tmp_path):
    (tmp_path / "a.csv").write_text("id,cat,dog\nx,1.5,0.5\ny,0.25,2.5\n")
    (tmp_path / "b.csv").write_text("id,dog,cat\ny,2.5,0.25\nx,0.5,1.5\n")
    assert sce("compare", "a.csv", "b.csv", "-q").stdout == "0.0\n"


def test_binary_models():
    a, b = A[:, 0], B[:, 0]
    assert sce_cli.compare(a, b, binary=True).kl == approx(
        kls(np.c_[0 * a, a], np.c_[0 * b, b]).mean()
    )


def test_refusals():
    assert_refused("450×10.*450×9", "compare", A, B[:, 1:])
    assert_refused(r"arg2.npy holds nan at index \[0, 0\]", "compare", A, B * np.nan)
    assert_refused("Missing argument 'B'", "compare", A)


def test_a_sigmoid_is_no_scale():
    assert json_of("compare", A, 1 / (1 + np.exp(-A)), "--from-b", "logits")["findings"] == []


def test_advice_about_b_names_its_own_option():
    args = ("compare", np.exp(log_softmax(A)), A, "--from", "probabilities")
    assert_refused("use --from-b logits", *args)
    assert json_of(*args, "--from-b", "logits")["kl"] < 1e-20


def test_a_file_lists_its_mean_whatever_the_framework_divides_by():
    report = json_of("compare", A, B, "--binary", "--like", "caffe", "--per", "file")
    assert report["kls"] == [approx(report["kl"])]


def test_images_whose_class_names_are_in_another_order_are_refused():
    images = RNG.standard_normal((2, 3, 5, 3))
    np.savez("a.npz", logits=images, classes=[*"abc"])
    np.savez("b.npz", logits=images[:, ::-1], classes=[*"cba"])
    assert_refused("Put them in one order", "compare", "a.npz", "b.npz")
