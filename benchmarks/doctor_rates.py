"""How often `sce doctor` is wrong on real models. Prints the table of docs/debugging.md."""

import argparse
import json
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from models import Batch, batches
from torch.nn.functional import cross_entropy

import sce_cli

TRIALS = ("Healthy, with a problem", "True loss rejected", "Unrelated number matched")


def true_losses(batch: Batch) -> list[torch.Tensor]:
    """In float32, with the classes second and with them last."""
    logits, labels = batch.logits, batch.labels
    if batch.kind == "Language model":
        logits, labels = logits[:, :-1].transpose(1, 2), labels[:, 1:]
    rows = logits.movedim(1, -1).reshape(-1, logits.shape[1])
    return [cross_entropy(logits.contiguous(), labels), cross_entropy(rows, labels.reshape(-1))]


def as_printed(logits: torch.Tensor) -> np.ndarray:
    text = str(logits).removeprefix("tensor(").removesuffix(")")
    return np.array(json.loads(re.sub(r"\.(?!\d)", ".0", text)))


def failures(batch: Batch, rng: np.random.Generator) -> Iterator[tuple[str, object]]:
    """Each trial, with what went wrong in it, if anything."""
    is_text = batch.kind == "Language model"
    options = {"like": "torch", "shift": is_text, "axis": -1 if is_text else 1}
    findings = sce_cli.doctor(batch.logits, batch.labels, **options).findings
    yield TRIALS[0], [finding for finding in findings if finding.severity == "problem"]

    def matches(logits: object, number: object) -> list[str]:
        report = sce_cli.doctor(logits, batch.labels, reported=number, **options)
        return [match.code for match in report.matches]

    losses = true_losses(batch)
    pairs = [(batch.logits, loss.item()) for loss in losses]  # with all their digits
    if batch.logits.numel() <= 1000:  # PyTorch shortens a larger tensor
        pairs += [
            (as_printed(batch.logits), number) for number in (losses[0].item(), str(losses[0]))
        ]
    for logits, number in pairs:
        yield TRIALS[1], matches(logits, number) != ["as-given"] and number
    # Near the loss, where most candidates lie, but too far for its digits to be the loss's own.
    gap = rng.choice([-0.5, 1]) * rng.uniform(0.02, 1) * max(losses[0].item(), 0.1)
    yield TRIALS[2], matches(batch.logits, f"{abs(losses[0].item() + gap):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="The rules were tuned on seed 0.")
    seed = parser.parse_args().seed
    warnings.simplefilter("ignore")
    rng, outcomes = np.random.default_rng(seed), defaultdict(lambda: defaultdict(list))
    for batch in batches(seed):
        for trial, failure in failures(batch, rng):
            for kind in (batch.kind, "All"):
                outcomes[kind][trial].append(bool(failure))
            if failure:
                print(trial, batch.kind, tuple(batch.logits.shape), failure, file=sys.stderr)
    print("| Model |", " | ".join(TRIALS), "|\n|---|---|---|---|")
    for kind in sorted(outcomes, key="All".__eq__):
        cells = (f"{sum(x):,} of {len(x):,} ({np.mean(x):.2%})" for x in outcomes[kind].values())
        print(f"| {kind} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
