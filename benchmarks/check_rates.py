"""`sce check` on real loss functions: its false alarms, and the faults that it finds.

    python benchmarks/check_rates.py torch linear causal optax liger cce others

Without a GPU, Liger's kernels need TRITON_INTERPRET=1. That interpreter multiplies bfloat16
wrongly, so the plain loss then fails upstream-gradient.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import torch
import torch.nn.functional as F

import sce_cli

DTYPES = ("float64", "float32", "float16", "bfloat16")
Subjects = Iterator[tuple[str, Callable[..., Any], dict[str, Any]]]  # with a name and options


def plain_torch() -> Subjects:
    for dtype in DTYPES:
        options = {"like": "torch", "dtype": dtype}
        yield f"cross_entropy, {dtype}", F.cross_entropy, options
        weights = torch.linspace(0.2, 5, 11, dtype=getattr(torch, dtype))
        function = partial(F.cross_entropy, weight=weights, label_smoothing=0.1)
        options |= {"class_weights": weights, "label_smoothing": 0.1}
        yield f"cross_entropy with weights and smoothing, {dtype}", function, options


def linear_torch() -> Subjects:
    def chunked(hidden, weight, labels, bias=None):
        options = torch.nn.LinearCrossEntropyOptions()
        return F.linear_cross_entropy(hidden, weight, labels, linear_bias=bias, options=options)

    for dtype in DTYPES:
        options = {"like": "torch", "dtype": dtype, "linear": True}
        yield f"linear_cross_entropy, {dtype}", F.linear_cross_entropy, options
        yield f"linear_cross_entropy, chunked, {dtype}", chunked, options


def causal() -> Subjects:
    from transformers.loss.loss_utils import ForCausalLMLoss

    def loss(logits, labels):
        return ForCausalLMLoss(logits, labels, logits.shape[-1])

    for dtype in ("float32", "bfloat16"):
        name = f"transformers {version('transformers')}, causal, {dtype}"
        options = {"sequences": True, "shift": True, "arrays": "torch", "dtype": dtype}
        yield name, loss, options
        yield f"{name}, with padding throughout", loss, options | {"like": "transformers"}


def cce() -> Subjects:
    """Its Triton kernel needs a GPU. On a CPU, set TORCHDYNAMO_DISABLE=1 for its other way."""
    from cut_cross_entropy import linear_cross_entropy

    impl = "cce" if torch.cuda.is_available() else "torch_compile"
    options = {"like": "torch", "dtype": "bfloat16", "linear": True, "arrays": "torch"}
    options["device"] = "cuda" if impl == "cce" else None
    function = partial(linear_cross_entropy, filter_eps=None, impl=impl)
    yield f"cut-cross-entropy {version('cut-cross-entropy')}, {impl}", function, options


def of_optax() -> Subjects:
    import optax

    for dtype in DTYPES:
        function = optax.softmax_cross_entropy_with_integer_labels
        yield f"optax {version('optax')}, {dtype}", function, {"like": "optax", "dtype": dtype}


def liger() -> Subjects:
    from liger_kernel.transformers import functional

    device = "cuda" if torch.cuda.is_available() else None
    for dtype in ("float32", "bfloat16"):
        for reduction in ("mean", "none"):
            name = f"Liger {version('liger-kernel')}, {reduction}, {dtype}"
            options = {"like": "torch", "dtype": dtype, "device": device}
            yield name, partial(functional.liger_cross_entropy, reduction=reduction), options
            fused = partial(functional.liger_fused_linear_cross_entropy, reduction=reduction)
            yield f"{name}, fused", fused, options | {"linear": True}


def others() -> Subjects:
    from torchmetrics.functional.text import perplexity
    from transformers.trainer_pt_utils import LabelSmoother

    smoother = LabelSmoother(0.0)
    functions = {
        "transformers": lambda z, y: smoother({"logits": z}, y),
        "torchmetrics": lambda z, y: perplexity(z[None], y[None]).log(),
    }
    for name, function in functions.items():
        yield f"{name} {version(name)}", function, {"arrays": "torch"}


GROUPS = {
    "torch": plain_torch,
    "linear": linear_torch,
    "causal": causal,
    "cce": cce,
    "optax": of_optax,
    "liger": liger,
    "others": others,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--seeds", type=int, default=100)
    given = parser.parse_args()
    for name, function, options in (each for group in given.groups for each in GROUPS[group]()):
        found = [sce_cli.check(function, seed=seed, **options) for seed in range(given.seeds)]
        failed = [each for each in found if each.verdict != "pass"]
        codes = ("long-batch", "gradient")
        largest = {code: max(each.errors.get(code, 0) for each in found) for code in codes}
        errors = ", ".join(f"{code} {error:.2g}" for code, error in largest.items())
        print(f"{name}: {len(failed)} of {len(found)} fail. Largest errors: {errors}")
        print(*failed[:1], end="\n" if failed else "", flush=True)


if __name__ == "__main__":
    main()
