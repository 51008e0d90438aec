"""Real mistakes in PyTorch, of which the doctor gets only the saved batch and the number.

python benchmarks/mistakes.py
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from first_commands import TEXTS
from models import IGNORED, LANGUAGE_MODEL, segmentation
from transformers import AutoModelForCausalLM, AutoTokenizer

import sce_cli

Mistakes = Iterator[tuple[str, dict[str, Any], Any]]  # the cause, the batch and the number


def of_a_language_model() -> Mistakes:
    model = AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL).eval()
    tokenizer = AutoTokenizer.from_pretrained(LANGUAGE_MODEL, pad_token="<|endoftext|>")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    ids, logits = batch["input_ids"], model(**batch).logits
    labels, saved = (
        ids.masked_fill(batch["attention_mask"] == 0, IGNORED),
        {"logits": logits, **batch},
    )
    z, y = logits[:, :-1], labels[:, 1:]
    each, counts = F.cross_entropy(z.transpose(1, 2), y, reduction="none"), (y != IGNORED).sum(1)
    loss, rows = each.sum() / counts.sum(), z.flatten(0, 1)
    threes = [each[at : at + 3].sum() / counts[at : at + 3].sum() for at in range(0, len(y), 3)]
    numbers = [
        ("unshifted", F.cross_entropy(logits.flatten(0, 1), labels.flatten())),
        ("shifted-twice", model(ids[:, :-1], labels=y.contiguous()).loss),
        (
            "shifted-across-sequences",
            F.cross_entropy(logits.flatten(0, 1)[:-1], labels.flatten()[1:]),
        ),
        ("padding-scored", model(**batch, labels=ids).loss),
        ("normalization-full", each.mean()),
        ("normalization-batch-size", each.sum(1).mean()),
        ("mean-of-means", (each.sum(1) / counts).mean()),
        ("mean-of-means", sum(threes) / len(threes)),
        ("reshape-without-transpose", F.cross_entropy(z.reshape(len(z), -1, z.shape[1]), y)),
        ("softmax-twice", F.cross_entropy(rows.softmax(1), y.flatten())),
        ("nll-of-logits", F.nll_loss(rows, y.flatten())),
        ("mixed-base", 2**loss),
        ("mean-perplexity", (each.sum(1) / counts).exp().mean()),
        ("label-smoothing", F.cross_entropy(rows, y.flatten(), label_smoothing=0.1)),
    ]
    yield from ((cause, saved, number) for cause, number in numbers)

    left = tokenizer(TEXTS, padding=True, padding_side="left", return_tensors="pt")
    output = model(
        **left, labels=left["input_ids"].masked_fill(left["attention_mask"] == 0, IGNORED)
    )
    yield "left-padding", {"logits": output.logits, **left}, output.loss


def of_a_segmentation_net() -> Mistakes:
    with torch.enable_grad():
        batches = segmentation(np.random.default_rng(0), 200, 20)
        _, z, y = next(batch for batch in batches if len(batch.labels) == 8)
    saved = {"logits": z, "labels": y.masked_fill(y == IGNORED, 255)}
    each, is_scored = F.cross_entropy(z, y, reduction="none"), y != IGNORED
    one_hot = F.one_hot(y.clamp(min=0), z.shape[1]).movedim(-1, 1).float()
    sigmoids = F.binary_cross_entropy_with_logits(z, one_hot, reduction="none").mean(1)
    numbers = [
        ("softmax-twice", F.cross_entropy(z.softmax(1), y)),
        ("nll-of-probabilities", F.nll_loss(z.softmax(1), y)),
        ("nll-of-logits", F.nll_loss(z, y)),
        ("wrong-axis", F.nll_loss(z.log_softmax(-1), y)),
        ("reshape-without-transpose", F.cross_entropy(z.reshape(-1, z.shape[1]), y.flatten())),
        ("normalization-full", each.mean()),
        ("normalization-batch-size", each.sum() / len(y)),
        ("sum", each.sum()),
        ("mean-of-means", (each.sum((1, 2)) / is_scored.sum((1, 2))).mean()),
        ("per-element", each[is_scored].mean() / z.shape[1]),
        ("binary", sigmoids[is_scored].mean()),
        ("focal", ((1 - (-each).exp()) ** 2 * each)[is_scored].mean()),
    ]
    yield from ((cause, saved, number) for cause, number in numbers)


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    for mistakes in (of_a_language_model, of_a_segmentation_net):
        named = []
        for cause, saved, number in mistakes():
            found = [m.code for m in sce_cli.doctor(saved, reported=f"{number:.5f}").matches]
            named.append(cause in found)
            print(f"{'named ' if named[-1] else 'MISSED'} {cause:26} {number:11.5f}  {found}")
        print(f"{mistakes.__name__}: {sum(named)} of {len(named)}\n")


if __name__ == "__main__":
    with torch.no_grad():
        main()
