"""sce check on PyTorch functions with the faults of real kernels, in bfloat16 too."""

import pytest

import sce_cli

torch = pytest.importorskip("torch")
F = torch.nn.functional
BFLOAT16, LINEAR = {"dtype": "bfloat16"}, {"linear": True, "classes": 257}


def kernel(reduction="mean", incoming=lambda upstream: upstream):
    """Gives a loss with a backward pass of its own, which uses `incoming` of the upstream value."""

    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(context, z, y):
            context.slopes = z.float().softmax(1).scatter_add(1, y[:, None], -torch.ones(len(y), 1))
            return F.cross_entropy(z.float(), y, reduction=reduction)

        @staticmethod
        def backward(context, upstream):
            count = len(context.slopes) if reduction == "mean" else 1
            return context.slopes * incoming(upstream).reshape(-1, 1) / count, None

    return Kernel.apply


def by_chunks(add):
    """Gives a fused loss whose weight's gradient is gathered over chunks by `add`."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(context, hidden, weight):
            context.inputs = hidden.float(), weight.float()
            return hidden.float() @ weight.float().T

        @staticmethod
        def backward(context, slopes):
            (hidden, weight), total = context.inputs, 0
            for part, states in zip(slopes.split(4), hidden.split(4), strict=True):
                total = add(total, part.T @ states)
            return slopes @ weight, total

    return lambda hidden, weight, y: F.cross_entropy(Product.apply(hidden, weight), y)


def sum_in_bfloat16(z, y):
    losses = F.cross_entropy(z, y, reduction="none")
    return sum(part.sum() for part in losses.split(4)) / len(y)


def without_the_tail(z, y):
    rows = len(y) // 128 * 128 or len(y)
    return F.cross_entropy(z[:rows], y[:rows]).detach()


FAULTS = {
    "ignores the incoming gradient": ("upstream-gradient", kernel("mean", torch.ones_like), {}),
    "takes the first row's": ("upstream-gradient", kernel("none", lambda up: up[0]), BFLOAT16),
    "is 2% too steep": ("gradient", kernel("mean", lambda up: 1.02 * up), BFLOAT16),
    "is 3% too high": ("long-batch ordinary", lambda z, y: 1.03 * F.cross_entropy(z, y), BFLOAT16),
    "is 3% too low by row": (
        "long-batch ordinary",
        lambda z, y: 0.97 * F.cross_entropy(z, y, reduction="none"),
        BFLOAT16,
    ),
    "sums in bfloat16": ("long-batch ordinary", sum_in_bfloat16, BFLOAT16),
    "drops the tail": ("long-batch", without_the_tail, BFLOAT16),
    "assumes contiguous rows": (
        "strided",
        lambda z, y: F.cross_entropy(z.as_strided(z.shape, (z.shape[1], 1)), y),
        {},
    ),
    "needs a gradient": ("no-gradient", lambda z, y: F.cross_entropy(z, y) * z.requires_grad, {}),
    "keeps the last chunk": ("gradient", by_chunks(lambda total, part: part), LINEAR),
    "gathers in bfloat16": (
        "gradient",
        by_chunks(lambda total, part: (total + part).bfloat16()),
        LINEAR | BFLOAT16,
    ),
}


@pytest.mark.parametrize(("probes", "function", "options"), FAULTS.values(), ids=FAULTS)
def test_each_fault_fails_on_every_seed(probes, function, options):
    for seed in range(10):
        found = sce_cli.check(function, arrays="torch", seed=seed, **options)
        assert found.findings and found.findings[0].code in probes.split(), (seed, found)


def refuses_views(z, y):
    assert z.is_contiguous()
    return F.cross_entropy(z, y)


@pytest.mark.parametrize(
    ("function", "options"),
    [(kernel(), {}), (kernel("none"), {}), (refuses_views, {}), (by_chunks(torch.add), LINEAR)],
)
def test_sound_kernels_pass_in_bfloat16(function, options):
    found = sce_cli.check(function, arrays="torch", **BFLOAT16, **options)
    assert found.verdict == "pass" and {"strided", "upstream-gradient"} <= {*found.passed}, found


@pytest.mark.skipif(not hasattr(F, "linear_cross_entropy"), reason="needs PyTorch 2.13")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_pytorchs_fused_loss_passes(dtype):
    def with_a_bias(hidden, weight, y, bias):
        return F.linear_cross_entropy(hidden, weight, y, linear_bias=bias)

    found = sce_cli.check(with_a_bias, linear_bias=True, like="torch", dtype=dtype)
    assert found.verdict == "pass" and not found.skipped, found
