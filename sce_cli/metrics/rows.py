"""The rows of a list, and what they list: losses, or the KL of `compare`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.engine.block import Block
from sce_cli.engine.scores import Scores
from sce_cli.maths import core

Rows = NDArray[Any]  # a record array, with some of FIELDS

CONTEXT_TOKENS = 4
FIELDS: dict[str, Any] = {
    "file": np.int32,
    "index": np.int64,  # flat, among the file's samples or positions, or among the classes
    "value": np.float64,  # the mean over the row's scored positions, in the user's unit
    "scored": np.float64,
    "hits": np.float64,
    "total": np.float64,  # of a class's values
    "error": np.float64,  # of a group's value
    # Where a row is one position; the classes are -1 if it is not scored.
    "label": np.int32,
    "predicted": np.int32,
    "probability": np.float64,
    "predicted_probability": np.float64,
    "label_probability": np.float64,  # in `compare`, where `probability` is of the top class
    "context": (np.int64, CONTEXT_TOKENS),  # the tokens before it, or -1
}
OF_ONE_POSITION = (
    "label",
    "predicted",
    "probability",
    "predicted_probability",
    "label_probability",
)


def as_records(columns: dict[str, Any]) -> Rows:
    rows = np.empty(len(columns["value"]), [(name, FIELDS[name]) for name in columns])
    for name, column in columns.items():
        rows[name] = column
    return rows


def worst_of(rows: Rows, count: int) -> Rows:
    """Worst first. A tie goes to the earlier row, however the files and blocks are cut."""
    rows = rows[~np.isnan(rows["value"])]  # which np.partition would rank highest
    if len(rows) > count:
        rows = rows[rows["value"] >= np.partition(rows["value"], -count)[-count]]
    worst: Rows = rows[np.lexsort((rows["index"], rows["file"], -rows["value"]))[:count]]
    return worst


class Statistic(NamedTuple):
    """A value per position, with the two answers that it lies between."""

    key: str
    list_key: str  # in JSON
    titles: tuple[str, str, str]  # of the share of hits, and of the two answers
    nats: Callable[[Block], core.Floats]
    answers: Callable[[Block], tuple[core.Ints, core.Ints]]
    second_scores: Callable[[Block], Scores]
    normalization: str | None = None  # of a file's sum; None for that of the settings

    def values(self, block: Block) -> core.Floats:
        unit = block.settings.nats_per_unit
        return self.nats(block) if unit == 1 else self.nats(block) / unit

    def columns(self, block: Block, names: tuple[str, ...]) -> dict[str, NDArray[Any]]:
        """Return the wanted fields for each position of a block."""
        found: dict[str, NDArray[Any]] = {"value": self.values(block), "scored": block.scored}
        if "hits" in names:
            first, second = self.answers(block)
            found["hits"] = (first == second) & block.scored
        if "label" in names:
            found["label"] = np.where(block.scored, first, -1)
            found["predicted"] = np.where(block.scored, second, -1)
            found["probability"] = block.targets.masked(
                block.scores.probabilities_of(first), np.nan
            )
            found["predicted_probability"] = self.second_scores(block).probabilities_of(second)
            found["label_probability"] = found["probability"]
            if block.problem.labels is not None and first is not block.targets.labels:
                of_the_label = block.scores.probabilities_of(block.targets.labels)
                found["label_probability"] = block.targets.masked(of_the_label, np.nan)
        if not block.settings.has_classes:
            found["hits"] = np.full(len(block.scored), np.nan)
            found["label"] = np.where(block.scored, block.token_ids, -1)
            found["predicted"] = np.full(len(block.scored), -1)
        return {name: found[name] for name in names}


LOSSES = Statistic(
    "loss",
    "losses",
    ("accuracy", "label", "predicted"),
    lambda block: block.losses,
    lambda block: (block.targets.labels, block.scores.predictions),
    lambda block: block.scores,
)
DIVERGENCES = Statistic(
    "kl",
    "kls",
    ("agreement", "top_a", "top_b"),
    lambda block: block.divergences[0],
    lambda block: (block.scores.predictions, block.other.scores.predictions),
    lambda block: block.other.scores,
    "valid",
)


def _loss_differences(block: Block) -> core.Floats:
    """Return B's losses minus A's, and 0 where both are infinite."""
    return np.where(block.other.losses == block.losses, 0.0, block.other.losses - block.losses)


LOSS_DIFFERENCES = DIVERGENCES._replace(
    key="loss_difference", list_key="loss_differences", nats=_loss_differences, normalization=None
)
