"""Every kernel that this machine can run, against mpmath and extended precision."""

import os
import subprocess
import sys
from importlib.util import find_spec

import mpmath
import numpy as np
import pytest
from support import ENV, EXAMPLE, EXAMPLE_LOSS, log_softmax, sce

from sce_cli.maths import core, numpy_kernel
from sce_cli.maths.kernel import gives_known_values

IS_BUILT = find_spec("sce_cli.maths._kernel") is not None
if IS_BUILT:
    from sce_cli.maths import c_kernel

# Lengths around the 64 lanes, for each way through a slab.
SHAPES = [
    (1, 1, 1),
    (3, 2, 1),
    (129, 2, 1),
    (65, 64, 1),
    (2, 65, 1),
    (3, 191, 1),
    (2, 3, 17),
    (1, 70, 131),
]


@pytest.fixture(params=["numpy", *(c_kernel.LEVELS if IS_BUILT else ())])
def kernel(request, monkeypatch):
    if request.param == "numpy":
        with np.errstate(all="ignore"):
            yield numpy_kernel
    else:
        monkeypatch.setattr(c_kernel, "level", request.param)
        yield c_kernel


def slab_and_rows(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    slab = (4 * rng.standard_normal(shape)).astype(dtype)
    slab[:, 1:][rng.random(slab[:, 1:].shape) < 0.2] = -np.inf
    return slab, np.moveaxis(slab, 1, -1).reshape(-1, shape[1]).astype(np.longdouble)


def exact_logs(rows):
    return rows - np.logaddexp.reduce(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_function_at_odd_lengths(kernel, shape, dtype):
    slab, rows = slab_and_rows(shape, dtype)
    chances, top = np.exp(exact_logs(rows)), rows.argmax(1)
    softmax, exponentials = kernel.exponentials(slab)
    assert kernel.top_classes(slab).tolist() == softmax.top.tolist() == top.tolist()
    assert np.array_equal(kernel.softmax(slab).rest, softmax.rest)
    np.testing.assert_allclose(exponentials / (1 + softmax.rest[:, None]), chances, 1e-14)

    losses = kernel.quick_label_losses(slab, np.zeros(len(rows), np.intp))
    redone = np.isnan(losses)  # NumPy's leaves a row of one unmasked class to the softmax
    assert not (redone & (np.isfinite(rows).sum(1) > 1)).any()
    np.testing.assert_allclose(losses[~redone], -exact_logs(rows)[~redone, 0], 1e-14, 1e-18)

    weights, gaps = np.exp(exact_logs(0.3 * rows)), rows - rows.max(1, keepdims=True)
    mean = (weights * (gaps := np.nan_to_num(gaps, neginf=0))).sum(1)
    expected = [rows.max(1), mean, (weights * gaps**2).sum(1) - mean**2]
    np.testing.assert_allclose(kernel.moments(slab, 0.3), np.float64(expected), 1e-12, 1e-14)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("noise", [1e-3, 1])
def test_divergences_at_odd_lengths(kernel, shape, noise):
    a, rows_a = slab_and_rows(shape, "f4")
    b = a + noise * np.random.default_rng(1).standard_normal(shape)
    rows_b, kept = (
        np.moveaxis(b, 1, -1).reshape(rows_a.shape).astype(np.longdouble),
        np.isfinite(rows_a),
    )
    p, q = np.exp(exact_logs(rows_a)), np.exp(exact_logs(rows_b))
    with np.errstate(all="ignore"):
        expected = [np.where(kept, p * np.log(p / q), 0).sum(1), np.abs(p - q).max(1)]
        expected.append(np.where(kept, np.abs(rows_a - rows_b), 0).max(1))
    found = kernel.divergences(a, kernel.softmax(a), b, kernel.softmax(b))
    np.testing.assert_allclose(found, np.float64(expected), 1e-10, 5e-16)


@pytest.mark.parametrize("name", ["exp", "log1p"])
def test_exp_and_log1p_are_within_about_one_ulp(kernel, name):
    rng = np.random.default_rng(0)
    values = np.r_[rng.uniform(-745, 709.7, 700), rng.uniform(-1, 1, 700), 0]
    values = values if name == "exp" else np.r_[np.exp(values), np.abs(values)]
    with mpmath.workdps(40):
        errors = [
            abs(getattr(mpmath, name)(mpmath.mpf(value)) - found) / np.spacing(found)
            for value, found in zip(values, getattr(kernel, name)(values), strict=True)
        ]
    assert max(errors) < 1.2


def test_the_ends_of_exp_and_log1p(kernel):
    ends = np.array([-np.inf, -1e300, -746, 709.8, 1e300, np.inf, np.nan])
    np.testing.assert_equal(kernel.exp(ends), [0, 0, 0, np.inf, np.inf, np.inf, np.nan])
    np.testing.assert_equal(
        kernel.log1p(np.array([0, 5e-324, np.inf, np.nan])), [0, 5e-324, np.inf, np.nan]
    )


@pytest.mark.parametrize("classes", [3, 200])
@pytest.mark.parametrize("bad", [np.nan, np.inf, "all masked"])
def test_a_row_without_a_softmax_gives_nan_and_spares_its_neighbours(kernel, classes, bad):
    slab = np.zeros((3, classes, 1), "f4")
    slab[1, slice(None) if bad == "all masked" else -1] = -np.inf if bad == "all masked" else bad
    for results in (
        kernel.softmax(slab).rest,
        kernel.quick_label_losses(slab, np.zeros(3, np.intp)),
    ):
        assert np.isnan(results).tolist() == [False, True, False]


@pytest.mark.parametrize("classes", [5, 300])
def test_a_tie_goes_to_the_first_class(kernel, classes):
    slab = np.random.default_rng(0).integers(3, size=(40, classes, 1)).astype("f4")
    assert kernel.top_classes(slab).tolist() == slab[..., 0].argmax(1).tolist()


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f4", "<f8", "<i2"])
def test_strided_and_unaligned_values_become_a_slab(kernel, axis, dtype):
    values = (5 * np.random.default_rng(0).standard_normal((9, 70, 38))).astype(dtype)
    unaligned = np.frombuffer(b"x" + values.tobytes(), dtype, offset=1).reshape(values.shape)
    for view in (unaligned, unaligned[::-1, 1:, ::2], values.T):
        softmax = kernel.softmax(core.as_slab(view, axis))
        np.testing.assert_allclose(
            -np.log1p(softmax.rest), log_softmax(view, axis).max(axis).ravel(), 0, 1e-13
        )


@pytest.mark.skipif(not IS_BUILT, reason="needs the C extension")
def test_buffers_of_the_wrong_size_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        c_kernel.quick_label_losses(np.zeros((4, 3, 1)), np.zeros(3, np.intp))


def test_the_version_names_the_kernel():
    is_numpy = not IS_BUILT or os.environ.get("SCE_KERNEL") == "numpy"
    assert ("(kernel: NumPy)" if is_numpy else "(kernel: C, ") in sce("--version").stdout


@pytest.mark.parametrize("cap", [30.0, 0.5])
def test_the_soft_cap_is_within_a_few_ulp(kernel, cap):
    sizes = np.r_[np.geomspace(1e-300, 1e300, 200), np.linspace(0, 25 * cap, 800)]
    values = np.r_[sizes, -sizes]
    exact = [float(cap * mpmath.tanh(mpmath.mpf(value) / cap)) for value in values]
    capped = kernel.soft_capped(values.reshape(1, -1, 1), cap).ravel()
    assert capped == pytest.approx(exact, rel=7e-16, abs=0)
    ends = np.array([[[np.inf], [-np.inf], [np.nan]]])
    np.testing.assert_array_equal(kernel.soft_capped(ends, cap), ends)


def test_every_kernel_passes_the_check_of_known_values(kernel):
    assert gives_known_values(kernel)


@pytest.mark.skipif(not IS_BUILT, reason="needs the C extension")
@pytest.mark.parametrize(
    "fault",
    [
        "c.quick_label_losses = lambda *given: exact(*given) * (1 + 1e-12)",
        "c._SOFTMAX = c._MOMENTS",  # as in a build of another version
    ],
)
def test_a_build_that_is_wrong_gives_way_to_numpy(fault):
    code = (
        f"from sce_cli.maths import c_kernel as c; exact = c.quick_label_losses; {fault}; "
        "from sce_cli.__main__ import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "loss", *EXAMPLE, "-q"],
        env=ENV | {"SCE_KERNEL": ""},
        capture_output=True,
        text=True,
    )
    assert float(done.stdout) == pytest.approx(EXAMPLE_LOSS, rel=1e-15, abs=0)
    assert "failed its check" in done.stderr
