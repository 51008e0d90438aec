"""Later files of a data set that repeat the first one's two arrays, and so share its reading."""

from dataclasses import replace
from math import prod

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.scratch import in_memory
from sce_cli.inputs.parts import Given
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.roles import LABELS, LOGITS
from sce_cli.readers.contents import UNNAMED
from sce_cli.sources.bundles import Bundle

_SMALL = 2**14  # values; reading so few once is quicker than reading them for each look

Outline = tuple[tuple[str, ...], ...]  # for each argument, the titles of its arrays


def outline(every: list[Given]) -> Outline:
    """Return what the arguments hold, or nothing unless that is just two arrays."""
    titles, arrays = [], set()
    for given in every:
        source = given.source
        if not isinstance(source, Bundle) or given.role not in (LOGITS, LABELS):
            return ()
        if source.arrays.batches or source.arrays.lines:
            return ()
        titles.append(tuple(source.arrays.loaders))
        arrays |= {(id(source), title) for title in source.arrays.loaders}
    return tuple(titles) if len(arrays) == 2 else ()


def is_plain(inputs: Inputs) -> bool:
    """Return whether these are scores and class indices whose reading took no look at a value."""
    logits, labels = inputs.logits, inputs.labels
    if labels is None or labels.were_names or labels.meaning:
        return False
    if inputs.settled or inputs.alternatives or inputs.input_ids or inputs.names:
        return False
    are_indices = len(labels.values.shape) == len(logits.values.shape) - 1
    return are_indices and logits.values.dtype.kind == "f" and labels.values.dtype.kind in "iu"


def like_the_first(every: list[Given], first: Inputs) -> Inputs | None:
    """Return the inputs, read as the first file's, if they have its names, shapes and types."""
    if not first.outline or outline(every) != first.outline:
        return None
    assert first.labels is not None
    logits, labels = _same_array(every[0], first.logits), _same_array(every[-1], first.labels)
    if logits is None or labels is None:
        return None
    return replace(first, logits=logits, labels=labels)


def _same_array(given: Given, first: Data) -> Data | None:
    source = given.source
    assert isinstance(source, Bundle)
    parts = source.named(first.titles[0])
    values = parts[0].kept
    if not _is_alike(values, first.values):
        return None
    if prod(values.shape) <= _SMALL:
        values = in_memory(values)
    return replace(first, values=values, source=source.describe(parts))


def of_arrays(logits: object, labels: object, first: Inputs) -> Inputs | None:
    """Return the same for two arrays or tensors, if the first batch was two as well."""
    from sce_cli.readers.objects import without_torch

    if first.outline != ((UNNAMED,), (UNNAMED,)) or first.labels is None:
        return None
    found = []
    for value, like in ((logits, first.logits), (labels, first.labels)):
        array = without_torch(value)
        if type(array) is not np.ndarray or not _is_alike(array, like.values):
            return None
        found.append(replace(like, values=array))
    return replace(first, logits=found[0], labels=found[1])


def _is_alike(values: Array, first: Array) -> bool:
    return values.shape == first.shape and values.dtype == first.dtype
