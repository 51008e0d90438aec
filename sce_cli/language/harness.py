"""The samples that lm-evaluation-harness logs for a multiple-choice task."""

from typing import Any

import numpy as np

from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.formats.readers.contents import Arrays


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and {"filtered_resps", "target"} <= record.keys()


def _of_the_choices(record: dict[str, Any]) -> list[Any]:
    """For acc_mutual_info, the choices are followed by each one again without the question."""
    responses: list[Any] = record["filtered_resps"]
    has_extra_requests = "acc_mutual_info" in (*record, *(record.get("metrics") or ()))
    return responses[: len(responses) // 2] if has_extra_requests else responses


def read(records: list[Any], source: str) -> Arrays:
    """Return each choice's log-likelihood as its logit, and the target as the label."""
    try:
        rows = [[float(value) for value, _ in _of_the_choices(each)] for each in records]
        labels = np.array([int(each["target"]) for each in records])
        if min(map(len, rows)) < 2:
            raise ValueError
    except (TypeError, ValueError, KeyError, OverflowError):
        raise InputError(
            f"{source} holds samples of lm-evaluation-harness, but not of multiple choice with an "
            "index as the target. Their scores are the first item of each of filtered_resps."
        ) from None
    logits = np.full((len(rows), max(map(len, rows))), -np.inf)
    for row, values in zip(logits, rows, strict=True):
        row[: len(values)] = values
    note("choices", f"Taking the softmax over the choices' log-likelihoods in {source}.")
    return Arrays({"logits": lambda: logits, "labels": lambda: labels})
