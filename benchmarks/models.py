"""Real models' logits and labels, trained and untrained, for the doctor's rates.

The language model comes from the Hugging Face hub. The others are trained
here, on scikit-learn's copy of the UCI handwritten digits.
"""

from collections.abc import Iterator
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np
import torch
import transformers
from sklearn.datasets import load_digits
from torch import nn

LANGUAGE_MODEL = "distilbert/distilgpt2"
IGNORED = -100


class Batch(NamedTuple):
    kind: str
    logits: torch.Tensor  # with the classes on axis 1; for a language model, last
    labels: torch.Tensor


def _train(model: nn.Module, batches: Iterator[tuple[torch.Tensor, ...]], steps: int) -> None:
    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(steps):
        inputs, labels = next(batches)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()


def _digits(rng: np.random.Generator, classes: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """To train on, and held out."""
    images, labels = load_digits(n_class=classes, return_X_y=True)
    halves = np.array_split(rng.permutation(len(labels)), 2)
    return [
        (torch.tensor(images[half] / 16).float(), torch.tensor(labels[half])) for half in halves
    ]


def classifier(rng: np.random.Generator, steps: int, count: int) -> Iterator[Batch]:
    classes = int(rng.choice([2, 3, 10, 10]))
    train, test = _digits(rng, classes)

    def draw(data: tuple[torch.Tensor, ...], size: int) -> tuple[torch.Tensor, ...]:
        rows = rng.permutation(len(data[1]))[:size]
        return data[0][rows], data[1][rows]

    model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, classes))
    _train(model, iter(lambda: draw(train, 32), None), steps)
    for _ in range(count):
        inputs, labels = draw(test, int(rng.choice([1, 2, 4, 8, 32, 128, 900])))
        yield Batch("Classifier", model(inputs).detach(), labels)


def scenes(
    rng: np.random.Generator, data: tuple[torch.Tensor, ...], size: int
) -> tuple[torch.Tensor, ...]:
    """32×32 images of scattered digits. A pixel's class is its digit + 1, or else 0."""
    images, masks = torch.zeros(size, 1, 32, 32), torch.zeros(size, 32, 32, dtype=torch.long)
    for image, mask in zip(images, masks, strict=True):
        for row in rng.integers(len(data[1]), size=4):
            top, left = rng.integers(25, size=2)
            digit, patch = data[0][row].view(8, 8), np.s_[top : top + 8, left : left + 8]
            image[0][patch] = digit
            mask[patch] = torch.where(
                digit > 0.4, data[1][row] + 1, torch.where(digit > 0.2, IGNORED, 0)
            )
    return images, masks


def segmentation_net() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5, padding=2), nn.ReLU(), nn.Conv2d(16, 24, 5, padding=4, dilation=2)),
        *(nn.ReLU(), nn.Conv2d(24, 11, 3, padding=1)),
    )


def segmentation(rng: np.random.Generator, steps: int, count: int) -> Iterator[Batch]:
    (train, test), model = _digits(rng, 10), segmentation_net()
    _train(model, iter(lambda: scenes(rng, train, 8), None), steps)
    for _ in range(count):
        images, masks = scenes(rng, test, int(rng.choice([1, 2, 8, 64])))
        yield Batch("Segmentation net", model(images).detach(), masks)


def language_model(rng: np.random.Generator, steps: int, count: int) -> Iterator[Batch]:
    """Padded batches of Python's own reference manual. With no steps, the weights are random."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL).eval()
    model = model if steps else type(model)(model.config).eval()
    words = " ".join(topics.values()).split()
    for _ in range(count):
        starts, most = (
            rng.integers(len(words) - 99, size=rng.choice([1, 1, 2, 4])),
            rng.choice([5, 12, 40]),
        )
        texts = [" ".join(words[start : start + rng.integers(3, most)]) for start in starts]
        rows = [torch.tensor(tokens) for tokens in tokenizer(texts)["input_ids"]]
        labels = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=IGNORED)
        with torch.no_grad():
            logits = model(labels.clamp(min=0), attention_mask=labels != IGNORED).logits
        yield Batch("Language model", logits, labels)


def batches(seed: int) -> Iterator[Batch]:
    """For each kind: untrained, barely trained, and trained."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    for steps in (0, 0, 3, 20, 100, 1000) * 10:
        yield from classifier(rng, steps, 20)
    for steps in (0, 0, 5, 50, 400) * 2:
        yield from segmentation(rng, steps, 50)
    for steps, count in ((0, 75), (1, 225)):
        yield from language_model(rng, steps, count)
