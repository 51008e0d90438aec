"""Seeded tables of predictions. Each generator writes files, and gives a `Case`."""

import csv
import random
import string
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from support import log_softmax, mean_loss, position_losses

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
HEADERS = [
    "p1,p2,p3,other", "background,p1,p2", "logit_0,logit_1,logit_bg", "P,N", "c1,c2,other",
    "p,q,r", "V1,V2,V3", "score_a,score_b,tie", "0,1,2,unknown", "neg,neu,pos", "x,y,z",
]  # fmt: skip


class Case(NamedTuple):
    files: list[str]
    kind: str
    loss: float


class Pair(NamedTuple):
    predictions: pd.DataFrame
    answers: pd.DataFrame
    kind: str
    loss: float


def pair(seed):
    """Gives two tables, predictions and labels, in which every name is made up."""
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
    made, paths = pair(seed), [f"predictions{seed}.csv", f"answers{seed}.csv"]
    for frame, path in zip(made[:2], paths, strict=True):
        frame.to_csv(path, index=False)
    return Case(paths, made.kind, made.loss)


def assembled(seed):
    """Writes one table with ids, free text, features and awkward class names."""
    path = f"table{seed}.csv"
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
    return Case([path], kind, losses.mean())


def with_awkward_header(seed):
    """Writes one table with such a header, and now and then a row commented out."""
    rng, numbers, path = random.Random(seed), np.random.default_rng(seed), f"header{seed}.csv"
    header, rows = rng.choice(HEADERS).split(","), rng.choice([3, 8, 40])
    labels = numbers.integers(len(header), size=rows)
    logits = numbers.standard_normal((rows, len(header))) + 3 * np.eye(len(header))[labels]
    kind = rng.choice(["logits", "probabilities"])
    frame = pd.DataFrame(logits if kind == "logits" else np.exp(log_softmax(logits)), None, header)
    frame["label"] = np.array(header)[labels] if rng.random() < 0.3 else labels
    if rng.random() < 0.5:
        frame.insert(0, rng.choice(["id", "file"]), [f"x{row}" for row in range(rows)])
    text = frame.to_csv(index=False)
    Path(path).write_text(text + f"# {text.splitlines()[1]}\n" * (rng.random() < 0.3))
    return Case([path], kind, mean_loss(logits, labels))


GENERATORS = (saved_pair, assembled, with_awkward_header)
