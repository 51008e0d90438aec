"""Seeded tables of predictions, as people assemble them. Run this file to print the rates."""

import csv
import os
import random
from collections import Counter

import numpy as np
from support import log_softmax, position_losses, sce

CLASSES = [
    ["oak", "elm", "ash", "yew"], ["fold", "call", "raise"], ["gain", "loss", "neutral"],
    ["B-PER", "B-LOC", "O", "I-PER"], ["win/loss", "draw", "void"], ["猫", "犬", "می\u200cروم"],
    ["target", "decoy"], ["golden retriever", "pug", "#1 dog"], ["thumb", "index", "ring"],
    ["step", "run", "jump"], ["0", "1", "2"], ["10", "20", "30"], ["pred", "prey"],
]  # fmt: skip
TEXTS = [
    "plain",
    "#fail again",
    "##ing",
    "1999",
    "a, b",
    "so; so",
    'say "hi"',
    "two\n# lines",
    "[1 2]",
    "-",
    "3.5 stars",
]


def generated(seed, path):
    """Writes a table. Gives its options, and its true loss."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    classes, count = rng.choice(CLASSES), rng.choice([4, 8, 30, 200])
    labels = numbers.integers(len(classes), size=count)
    logits = (
        2 * numbers.standard_normal((count, len(classes))) + 2 * np.eye(len(classes))[labels]
    ).round(5)
    chances, losses = np.exp(log_softmax(logits)), position_losses(logits, labels)
    kind = rng.choice(["logits", "probabilities"])
    pattern = rng.choice(
        ["{}", "{}", *{"logits": ["logit_{}", "{}_logit"]}.get(kind, ["p_{}", "prob({})"])]
    )
    by_name = rng.random() < 0.5 or classes[0] == "10"
    if classes[0] == "10":
        pattern = "{}"
    spell = (lambda indices: [classes[index] for index in indices]) if by_name else list
    scores = logits if kind == "logits" else chances
    extras = {
        rng.choice(["id", "sample_id", "ImageId"]): [
            f"{rng.choice(['#', 'img_', ''])}{n}" for n in range(count)
        ],
        rng.choice(["text", "review"]): rng.choices(TEXTS, k=count),
        rng.choice(["y_pred", "prediction", "predicted_label"]): spell(logits.argmax(1)),
        "confidence": chances.max(1).round(rng.choice([3, 9])),
        rng.choice(["fold", "epoch"]): numbers.integers(5, size=count),
        rng.choice(["loss", "nll"]): losses.round(rng.choice([4, 9])),
        "correct": logits.argmax(1) == labels,
    }
    if (
        kind == "probabilities" or pattern != "{}"
    ):  # beside plain logits, nothing could tell them apart
        extras |= {
            "age": numbers.integers(18, 90, count),
            "width (cm)": numbers.normal(2, 3, count).round(2),
        }
        extras["share"] = numbers.random(count).round(3)
    groups = [
        [(name, cells)]
        for name, cells in extras.items()
        if rng.random() < 0.45 and name not in classes
    ]
    groups.append(
        [(pattern.format(name), cells) for name, cells in zip(classes, scores.T, strict=True)]
    )
    groups.append([(rng.choice(["label", "y_true", "true_class"]), spell(labels))])
    rng.shuffle(groups)
    header, columns = zip(*(column for group in groups for column in group), strict=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=rng.choice(",,;\t")).writerows(
            [header, *zip(*columns, strict=True)]
        )
    return ["--from", kind], losses.mean()


def outcomes(count, path):
    found = {}
    for seed in range(count):
        options, expected = generated(seed, path)
        result = sce("loss", path, *options, "-q", code=None)
        is_right = result.exit_code == 0 and np.isclose(float(result.stdout), expected, 1e-9)
        found[seed] = "right" if is_right else "refused" if result.exit_code == 2 else "wrong"
    return found


def test_at_least_95_percent_are_read_right_and_none_wrong():
    found = outcomes(400, "table.csv")
    assert [seed for seed, outcome in found.items() if outcome == "wrong"] == []
    assert Counter(found.values())["right"] >= 380


if __name__ == "__main__":
    print(Counter(outcomes(3000, "generated.csv").values()))
    os.remove("generated.csv")
