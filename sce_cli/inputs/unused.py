"""What lies unused in the files: masks, weights, columns, and a second model's logits."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.inputs import classes, labels
from sce_cli.inputs.call import Call
from sce_cli.inputs.parts import Given, Taken, values_of
from sce_cli.problem.data import Data
from sce_cli.problem.lengths import mask_of_lengths
from sce_cli.problem.roles import LABELS, LOGITS
from sce_cli.sources.columns import titles
from sce_cli.sources.sheets import Sheet


def _parts_in(every: list[Given], taken: set[Any]) -> Iterator[tuple[Given, Any]]:
    """Yield each column or array that has no role, once."""
    sources = []
    for given in every:
        if given.source not in sources:
            sources.append(given.source)
            yield from ((given, part) for part in given.source.parts if part not in taken)


def note_weights(every: list[Given], taken: set[Any]) -> None:
    for given, part in _parts_in(every, taken):
        if part.key in names.ALL_WEIGHTS:
            name = f"{given.source.name}:{part.title}"
            text = f"{name} is not applied. Weights need --sample-weights or --class-weights."
            note("unused-weights", text)


def note_columns(scores: Taken, taken: set[Any]) -> None:
    """Note the columns of numbers that might have been expected among the classes."""
    sheet = scores.given.source
    if not isinstance(sheet, Sheet) or scores.given.name:
        return
    # Ids go first: judging the kind of a million of them takes seconds.
    left_out = [
        column
        for column in sheet.parts
        if column not in taken and column not in sheet.ids and column.kind == "numbers"
        if not names.is_label(column.key) or column.has_fractions
    ]
    if left_out:
        note("columns-left-out", f"Not taken as classes in {sheet.name}: {titles(left_out)}.")
    if len(sheet.parts) < len(sheet.columns) and not sheet.header and sheet.rows > 1:
        note("columns-left-out", f"Leaving out the last column of {sheet.name}, which is empty.")
    if scores.data.stored_order:
        note(
            "columns-reordered",
            f"Taking the columns of {sheet.name} in the order of their numbers.",
        )


def masks(every: list[Given], taken: set[Any], used: Data | None, call: Call) -> Iterator[Data]:
    """Yield the masks that no option names, each under the name that would pick it."""
    unused = list(_parts_in(every, taken))
    found = [(given, part) for given, part in unused if "mask" in part.key]
    found = found or [(given, part) for given, part in unused if names.is_lengths(part.key)]
    for given, part in found:
        with suppress(InputError):
            mask = classes.as_numbers(values_of(given._replace(name=None), [part]).data)
            if not _could_mask(mask, part.key, used, given):
                continue
            typed = call.argument(given.role)
            is_bare = given.role in (LOGITS, LABELS) and not os.path.exists(part.title)
            name = (
                part.title
                if is_bare or not typed or not typed.path
                else f"{typed.path}:{part.title}"
            )
            yield replace(mask, source=name)


def _could_mask(mask: Data, key: str, used: Data | None, given: Given) -> bool:
    if names.is_lengths(key):
        return _marks_padding(mask, used)
    if key == "attention_mask" and used:
        return not _is_the_encoders(mask, used, given)
    return key in names.MASKS or bool(np.isin(labels.opening(mask), (0, 1)).all())


def _marks_padding(lengths: Data, used: Data | None) -> bool:
    """Return whether any labels past these lengths are all one, as padding is."""
    if used is None or len(used.values.shape) > 2:  # only the layout will show the positions
        return bool(labels.opening(lengths).min() > 0)
    keep = mask_of_lengths(lengths.values, used.values.shape)
    if keep is None:
        return False
    box, tokens = next(pieces(used.values))
    return len(np.unique(tokens[~keep[box]])) <= 1


def _is_the_encoders(mask: Data, used: Data, given: Given) -> bool:
    """Return whether an attention mask is for other tokens than the labels.

    Under their own padding, labels are all one token. Where they vary, they belong to another
    sequence if they have padding of their own, or are not the input's ids.
    """
    if any(part.key.startswith(("decoder_", "encoder_")) for part in given.source.parts):
        return True
    if mask.values.shape != used.values.shape:
        return False
    tokens, is_kept = labels.opening(used), labels.opening(mask) != 0
    if len(np.unique(tokens[~is_kept & (tokens >= 0)])) < 2:
        return False
    ids = input_ids([given], used)
    if ids is None:
        return bool((tokens[is_kept] == -100).any())
    own, is_scored = labels.opening(ids), is_kept & (tokens >= 0)
    return not any((each == tokens)[is_scored].mean() > 0.5 for each in (own, np.roll(own, -1)))


def input_ids(every: list[Given], used: Data) -> Data | None:
    """Return a model's input tokens, if they have the shape of the labels."""
    for given in every:
        for part in given.source.named("input_ids")[:1]:
            with suppress(InputError):
                ids = values_of(given._replace(name=None), [part]).data
                if ids.values.shape == used.values.shape and ids.values.dtype.kind != "O":
                    return ids
    return None
