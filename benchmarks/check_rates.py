"""`sce check` on real loss functions: its false alarms, and the faults that it finds."""

import argparse
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import optax
import torch
from torchmetrics.functional.text import perplexity
from transformers.trainer_pt_utils import LabelSmoother

import sce_cli

DTYPES = ("float64", "float32", "float16", "bfloat16")


def sound_functions(dtype: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield PyTorch's loss with and without weights and smoothing, and the options that say so."""
    weights = torch.linspace(0.2, 5, 11, dtype=getattr(torch, dtype))
    for class_weights in (None, weights):
        for smoothing in (0.0, 0.1):
            module = torch.nn.CrossEntropyLoss(class_weights, label_smoothing=smoothing)
            yield (
                module,
                {"like": "torch", "class_weights": class_weights, "label_smoothing": smoothing},
            )


def suspects() -> Iterator[tuple[str, Any, dict[str, Any]]]:
    from timm.loss import LabelSmoothingCrossEntropy

    yield "timm", LabelSmoothingCrossEntropy(0.0), {}
    smoother = LabelSmoother(0.0)
    yield "transformers", lambda z, y: smoother({"logits": z}, y), {"like": "torch"}
    yield "torchmetrics", lambda z, y: perplexity(z[None], y[None]).log(), {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = range(parser.parse_args().seeds)
    for name, function, options in suspects():
        print(name, version(name), sce_cli.check(function, arrays="torch", **options), sep="\n")
    runs = {"optax": [(optax.softmax_cross_entropy_with_integer_labels, {"like": "optax"})]}
    runs["torch"] = [(f, o | {"dtype": t}) for t in DTYPES for f, o in sound_functions(t)]
    for name, functions in runs.items():
        found = [
            sce_cli.check(f, seed=seed, **options) for seed in seeds for f, options in functions
        ]
        alarms = [each for each in found if each.verdict != "pass" or "gradient" not in each.passed]
        print(
            *alarms[:3], f"{name} {version(name)}: {len(alarms)} alarms in {len(found):,}", sep="\n"
        )


if __name__ == "__main__":
    main()
