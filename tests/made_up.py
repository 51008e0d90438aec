"""Seeded pairs of tables, predictions and labels, in which every name is made up."""

import random
import string
from typing import NamedTuple

import numpy as np
import pandas as pd
from support import log_softmax, position_losses


class Pair(NamedTuple):
    predictions: pd.DataFrame
    answers: pd.DataFrame
    kind: str
    loss: float


def pair(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    used = set()

    def word():
        made = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 8)))
        return word() if made in used else used.add(made) or made

    classes, rows = [word() for _ in range(rng.randint(2, 6))], rng.choice([30, 60, 200])
    labels = numbers.integers(len(classes), size=rows)
    skill = rng.choice([0, 1.5, 3, 3]) * np.eye(len(classes))[labels]
    logits = (numbers.standard_normal(skill.shape) + skill).round(5)
    chances, losses = np.exp(log_softmax(logits)), position_losses(logits, labels)
    kind = rng.choice(["logits", "probabilities"])
    pattern = rng.choice(["{}", "{}", word() + "_{}", "logit_{}" if kind == "logits" else "p_{}"])
    by_name = rng.random() < 0.5

    def spelt(indices):
        return np.array(classes)[indices] if by_name else indices

    key = rng.choice(
        [
            {word(): numbers.choice(10**6, rows, replace=False)},
            {word(): numbers.choice(10**6, rows, replace=False) + 10**18},
            {word(): [word() for _ in range(rows)]},
            {word(): np.arange(rows) + 1},
            {word(): np.arange(rows) // 10 + 100, word(): np.arange(rows) % 10 + 10},
        ]
    )
    shared = {word(): rng.choices([word(), word(), word()], k=rows)} if rng.random() < 0.3 else {}

    def features():
        return [
            numbers.integers(18, 90, rows),
            numbers.integers(5, size=rows),
            [f"{word()} {word()}" for _ in range(rows)],
            [rng.choice([42, 0.001, word()])] * rows,
            numbers.normal(2, 3, rows).round(2),
        ]

    def frame(own, keys, extras):
        groups = [own, keys, shared, *({word(): x} for x in extras if rng.random() < 0.2)]
        rng.shuffle(groups)
        return pd.DataFrame({name: cells for group in groups for name, cells in group.items()})

    scores = logits if kind == "logits" else chances
    results = [spelt(logits.argmax(1)), chances.max(1).round(4), losses.round(4)]
    predictions = frame(
        {pattern.format(name): column for name, column in zip(classes, scores.T, strict=True)},
        key,
        [*features(), *results],
    )
    renamed = {word(): cells for cells in key.values()}
    answers = frame(
        {rng.choice(["label", word(), word()]): spelt(labels)},
        renamed if len(key) == 1 and rng.random() < 0.2 else key,
        features(),
    )
    if rng.random() < 0.8:
        answers = answers.sample(frac=1, random_state=seed).reset_index(drop=True)
    return Pair(predictions, answers, kind, losses.mean())


def saved_pair(seed):
    """Writes the pair. Gives it, and the arguments that score it."""
    made, paths = pair(seed), (f"predictions{seed}.csv", f"answers{seed}.csv")
    for frame, path in zip(made[:2], paths, strict=True):
        frame.to_csv(path, index=False)
    return made, [*paths, "--from", made.kind]
