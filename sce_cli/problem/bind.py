"""A batch and a reading give the inputs. Nothing here guesses: what does not fit is an error."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os.path import exists
from typing import TYPE_CHECKING, Any

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced, stop
from sce_cli.base.roles import (
    AGAINST,
    GROUPS,
    INPUT_IDS,
    LABELS,
    LABELS_OF_B,
    LOGITS,
    MASK,
    OTHER,
    POS_WEIGHT,
    ROLES,
)
from sce_cli.base.words import quoted
from sce_cli.formats.bundles import Bundle
from sce_cli.formats.data import Data
from sce_cli.formats.sheets import Sheet
from sce_cli.formats.source import Source, picked_parts
from sce_cli.problem import classes, labels
from sce_cli.problem.batches import Batch, Opened
from sce_cli.problem.ids import id_columns
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.joins import Rows
from sce_cli.problem.reading import Pick, Reading
from sce_cli.problem.settings import Settings

if TYPE_CHECKING:
    from sce_cli.language.heads import Heads

_ORDER = (*dict.fromkeys(role.title for role in ROLES), "rows", "classes")  # of the decisions


def bind(batch: Batch, reading: Reading, heads: "Heads | None", *, streams: bool) -> Inputs:
    """Return a batch's inputs. With `streams`, scores may stay in their pipe, for one pass."""
    sources = sources_of(batch, reading)
    parts = [parts_of(sources[pick.source], pick) for pick in reading.picks]
    logits = _proved_scores(sources[0], parts[0], heads, False, streams)
    logits = named_by_its_index(logits, sources[0], reading.settings)
    taken = {part for each in parts for part in each}
    ids = partial(id_columns, sources[0], parts[0], taken, reading.settings.options.id)
    rows, settings = Rows(sources, reading.joins), reading.settings
    given_names = reading.names if settings.has_classes else None
    named = classes.with_names(logits, given_names, settings.binary)
    found: dict[str, Any] = {"mask": ()}
    decisions = list(reading.decisions)

    for pick, own in zip(reading.picks[1:], parts[1:], strict=True):
        role, source = pick.role, sources[pick.source]
        if role in (OTHER, AGAINST):
            data = _proved_scores(source, own, heads, role is OTHER, streams)
            if all(join.source != pick.source for join in reading.joins):
                data = named_by_its_index(data, source, settings)
        else:
            data = values_in(source, own, pick.name)
        if role.lines_up_with == "classes":
            by_name = logits if logits.class_names else named
            if settings.binary and role is not POS_WEIGHT:  # its columns are labels, not classes
                by_name = replace(logits, class_names=())
            data = classes.by_class(data, source.beside(own), by_name, settings, decisions)
        else:
            data = rows.in_order(data, pick.source)
        if role is LABELS:
            data, has_a_label = labels.without_blanks(data)
            found["mask"] += (has_a_label,) if has_a_label else ()
            found["labels"] = labels.as_classes(data, logits, named, reading, decisions)
        elif role is LABELS_OF_B:
            _stop_if_they_differ(data, found["labels"], logits, named, reading)
        elif role is GROUPS:
            found["groups"] = data
        else:
            if role.holds_scores or (settings.binary and role.lines_up_with == "positions"):
                data = classes.in_class_order(data, logits, decisions)
            data = classes.as_numbers(data)
            found[role.name] = (*found["mask"], data) if role is MASK else data

    if reading.lists_unused_masks:
        found["unused_masks"] = tuple(_unused_masks(batch, taken))
    decisions.sort(key=lambda decision: _ORDER.index(decision.role))
    return Inputs(replace(logits, ids=ids), **found, names=reading.names, reading=tuple(decisions))


def sources_of(batch: Batch, reading: Reading) -> list[Any]:
    sources: list[Any] = [each.source for each in batch]
    for place in reading.dicts:
        sources[place] = sources[place].as_one_column()
    return sources


def parts_of(source: Source, pick: Pick) -> list[Any]:
    """Return the columns or the array that a pick names."""
    if pick.name:
        return picked_parts(source, pick.name)
    is_one_array = isinstance(source, Bundle) and len(source.parts) == 1
    if not pick.handles or (is_one_array and pick.role is not INPUT_IDS and not source.listing()):
        return source.parts
    parts = [source.find(handle) for handle in pick.handles]
    advice = "The files of a data set must agree in that."
    if None in parts:
        missing = quoted(pick.handles[parts.index(None)])
        raise InputError(f"{source.name} has no {missing}, unlike the first. {advice}")
    if pick.left_out is not None:
        for column in source.beside(parts):
            if column.has_fractions and column.handle not in pick.left_out:
                raise InputError(
                    f"The column {quoted(column.title)} of {source.name} holds fractions, unlike "
                    "in the first file, so it may be a class. Name them with --pred FIRST..LAST"
                )
    return parts


def values_in(source: Source, parts: list[Any], name: str | None = None) -> Data:
    """Return the values of some parts, under the name that messages call them by."""
    is_one_of_several = len(parts) == 1 and len(source.parts) > 1
    part = name or (parts[0].title if is_one_of_several else None)
    return source.take(parts, f"{source.name}:{part}" if part else source.name)


def scores_in(
    source: Any,
    parts: list[Any],
    heads: "Heads | None",
    is_b: bool = False,
    *,
    streams: bool = False,
) -> Data:
    """Return the scores in these parts, which a head makes from hidden states."""
    has_a_head = heads is not None and heads.applies(to_b=is_b)
    if isinstance(source, Bundle):
        data = source.take(parts, source.name, streams=streams and not has_a_head)
        if class_list := source.class_list():
            data = replace(data, class_names=class_list)
    else:
        data = source.take_scores(parts)
    data = classes.as_numbers(data)
    return heads.applied(data, to_b=is_b) if heads and has_a_head else data


def named_by_its_index(scores: Data, source: Source, settings: Settings) -> Data:
    """Return a Series that is one sample, with any words of its index as the class names."""
    if settings.binary or not settings.has_classes or not isinstance(source, Sheet):
        return scores
    is_a_series = scores.is_named_column and len(scores.values.shape) == 1
    if not (is_a_series and source.index and source.index[0].has_words):
        return scores
    return replace(scores, class_names=tuple(source.index[0].words), is_named_column=False)


def _proved_scores(
    source: Any, parts: list[Any], heads: "Heads | None", is_b: bool, streams: bool
) -> Data:
    """Return the scores, once any head has been held against this batch's witness."""
    scores = scores_in(source, parts, heads, is_b, streams=streams)
    if not heads or not heads.applies(to_b=is_b):
        return scores
    group = parts[0].title.rpartition("/")[0] if isinstance(source, Bundle) else ""
    witnesses = source.named(f"{group}/{names.WITNESS}" if group else names.WITNESS)
    witness = values_in(source, witnesses, witnesses[0].title) if witnesses else None
    return heads.proved(scores, scores_in(source, parts, None), witness, of_b=is_b)


def _stop_if_they_differ(of_b: Data, used: Data, own: Data, named: Data, reading: Reading) -> None:
    try:
        with silenced():
            theirs = labels.as_classes(of_b, own, named, reading, []).values
    except InputError:  # such as blanks, which have been asked about
        return
    if theirs.shape != used.values.shape or not all(
        np.array_equal(part, used.values[box]) for box, part in pieces(theirs)
    ):
        stop(
            "labels-differ",
            f"The labels {of_b.source} differ from {used.source}, which are used. Check that both "
            "models saw the same rows in the same order.",
        )


def _unused_masks(batch: Batch, taken: set[Any]) -> Iterator[Data]:
    """Yield what is named as a mask or as lengths, each under the name that would pick it."""
    first_use_of_each_source: dict[int, Opened] = {}
    for opened in batch:
        first_use_of_each_source.setdefault(id(opened.source), opened)
    for opened in first_use_of_each_source.values():
        source, path = opened.source, opened.argument.root or opened.argument.path
        spare = [part for part in source.parts if part not in taken]
        masks = [part for part in spare if "mask" in part.key]
        if masks and any(part.key.startswith(("decoder_", "encoder_")) for part in source.parts):
            masks = [part for part in masks if part.key != "attention_mask"]  # the encoder's
        for part in masks or [part for part in spare if names.is_lengths(part.key)]:
            is_bare = opened.role in (LOGITS, LABELS) and not exists(part.title)
            with suppress(InputError):  # then it is no mask
                mask = classes.as_numbers(values_in(source, [part]))
                yield replace(
                    mask, source=f"{path}:{part.title}" if path and not is_bare else part.title
                )
