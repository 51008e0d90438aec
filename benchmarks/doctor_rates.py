"""How often `sce doctor` is wrong on real models. Prints the table of docs/debugging.md."""

import argparse
import json
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from models import IGNORED, Batch, batches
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


def as_saved(batch: Batch, rng: np.random.Generator) -> tuple[str, object] | None:
    """Return the batch in the other form that people have it in, which needs no options."""
    if batch.kind == "Language model":
        is_real = batch.labels != IGNORED
        arrays = {"input_ids": batch.labels.clamp(min=0), "attention_mask": is_real.long()}
        arrays |= {"labels": batch.labels} if rng.random() < 0.5 else {}
        return "transformers batch", {"logits": batch.logits, **arrays}
    if batch.kind == "Classifier" and len(batch.labels) >= 5:
        table = pd.DataFrame(batch.logits.double().softmax(1).numpy()).add_prefix("p_")
        return "Table", table.assign(label=batch.labels.numpy())
    return None


def unrelated(loss: float, rng: np.random.Generator) -> str:
    """Near the loss, where most candidates lie, but too far for its digits to be the loss's own."""
    return f"{abs(loss + rng.choice([-0.5, 1]) * rng.uniform(0.02, 1) * max(loss, 0.1)):.4f}"


def failures_as_saved(
    saved: object, loss: float, rng: np.random.Generator
) -> Iterator[tuple[str, object]]:
    report = sce_cli.doctor(saved, reported=loss)
    yield TRIALS[0], [finding for finding in report.findings if finding.severity == "problem"]
    yield TRIALS[1], [match.code for match in report.matches] != ["as-given"] and loss
    yield TRIALS[2], [m.code for m in sce_cli.doctor(saved, reported=unrelated(loss, rng)).matches]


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
    yield TRIALS[2], matches(batch.logits, unrelated(losses[0].item(), rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="The rules were tuned on seed 0.")
    seed = parser.parse_args().seed
    warnings.simplefilter("ignore")
    rng, outcomes = np.random.default_rng(seed), defaultdict(lambda: defaultdict(list))
    for batch in batches(seed):
        trials = [(batch.kind, *each) for each in failures(batch, rng)]
        if other := as_saved(batch, rng):
            loss = true_losses(batch)[0].item()
            trials += [(other[0], *each) for each in failures_as_saved(other[1], loss, rng)]
        for kind, trial, failure in trials:
            for title in (kind, "All"):
                outcomes[title][trial].append(bool(failure))
            if failure:
                print(trial, kind, tuple(batch.logits.shape), failure, file=sys.stderr)
    print("| Model |", " | ".join(TRIALS), "|\n|---|---|---|---|")
    for kind in sorted(outcomes, key="All".__eq__):
        cells = (f"{sum(x):,} of {len(x):,} ({np.mean(x):.2%})" for x in outcomes[kind].values())
        print(f"| {kind} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
