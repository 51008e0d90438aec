"""Healthy batches, for the doctor's false-alarm rate. Run this file to print the rate."""

import warnings
from collections import Counter

import numpy as np
from support import log_softmax

import sce_cli


def healthy_batch(seed):
    """A small network on Gaussian clusters, trained for a while or not at all."""
    rng = np.random.default_rng(seed)
    classes = int(rng.choice([2, 3, 5, 10, 20, 100]))
    balance = rng.dirichlet(np.full(classes, rng.choice([0.3, 2, 100])))
    centres = rng.standard_normal((classes, 16))
    hidden = rng.standard_normal((16, 32)) * (2 / 16) ** 0.5
    noise = rng.choice([0.5, 1, 3])

    def features(labels):
        inputs = centres[labels] + noise * rng.standard_normal((*labels.shape, 16))
        return np.maximum(inputs / np.hypot(1, noise) @ hidden, 0)

    weights = rng.standard_normal((32, classes)) * rng.choice([0.1, 0.5, 1]) / 32**0.5
    for _ in range(rng.choice([0, 0, 2, 10, 60])):
        labels = rng.choice(classes, 64, p=balance)
        seen = features(labels)
        weights -= (
            0.2 * seen.T @ (np.exp(log_softmax(seen @ weights)) - np.eye(classes)[labels]) / 64
        )

    kind = rng.choice(["rows", "rows", "tokens", "images"])
    if kind == "images":  # regions of one class
        labels = (
            rng.choice(classes, (rng.choice([1, 4]), 3, 3), p=balance).repeat(5, 1).repeat(5, 2)
        )
        return np.moveaxis(features(labels) @ weights, -1, 1), labels, 1
    shape = (rng.choice([1, 4, 8, 32, 128, 1024]),) if kind == "rows" else (2, rng.choice([8, 64]))
    labels = rng.choice(classes, shape, p=balance)
    return features(labels) @ weights, labels, -1


def false_alarms(count=1000):
    """The first problem of each batch that gets one, counted by code."""
    alarms = Counter()
    for seed in range(count):
        logits, labels, axis = healthy_batch(seed)
        with warnings.catch_warnings(action="ignore"):
            findings = sce_cli.doctor(logits, labels, axis=axis).findings
        alarms.update([found.code for found in findings if found.severity == "problem"][:1])
    return alarms


if __name__ == "__main__":
    print(f"{(alarms := false_alarms()).total()} of 1,000 batches get a problem: {dict(alarms)}")
