"""What casts doubt on the labels once they are chosen, and what lies unused in the files."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from sce_cli.arrays.boxes import squeezed
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice
from sce_cli.base.questions import Edit
from sce_cli.inputs import classes, labels
from sce_cli.inputs.arguments import Argument
from sce_cli.inputs.choices import Given
from sce_cli.inputs.decide import Candidate, Clues
from sce_cli.inputs.rows import Pairing
from sce_cli.inputs.sheets import Sheet, numbers_of
from sce_cli.inputs.source import with_usual_name
from sce_cli.problem.data import Data
from sce_cli.problem.reading import Decision
from sce_cli.problem.roles import MASK, Role
from sce_cli.problem.settings import Settings


def among_rivals(
    chosen: Candidate,
    used: Data,
    rivals: list[tuple[list[Any], Data]],
    logits: Data,
    settings: Settings,
) -> Candidate:
    """Return the choice of labels with only its real rivals, and a warning if it is the top class.

    A rival holds other values, of as many classes, and is not the model's own answer.
    """
    if not rivals:
        return chosen._replace(rivals=())
    top = classes.top_classes(logits, settings.binary)
    count = 2 if settings.binary else max(logits.values.shape[1:] or logits.values.shape)

    def indices(data: Data) -> Any:
        return labels.opening(data) - (0 if data.were_names else settings.first_label)

    def repeats_the_top(data: Data) -> bool:
        return top is not None and np.array_equal(indices(data)[: len(top)], top)

    def classes_in(data: Data) -> int:
        found = np.unique(indices(data))
        return len(found) if found[-1] <= count else 0

    is_the_top = repeats_the_top(used)
    real = [
        (parts, data)
        for parts, data in rivals
        if classes_in(data) >= (2 if is_the_top else max(2, min(classes_in(used), 10)))
        if not repeats_the_top(data) and not np.array_equal(indices(data), indices(used))
    ]
    notices = chosen.notices
    if real and is_the_top:
        text = (
            f"{used.source} is taken as the labels, but only repeats the model's top class. If the "
            f"true labels are {real[0][1].source}, give that as the labels."
        )
        notices = (*notices, Notice("labels-are-predictions", "warning", text))
    return chosen._replace(rivals=[parts for parts, _ in real], notices=notices)


def at_the_indices(used: Data, scores: Given, clues: Clues) -> list[Decision]:
    """Return which class an index means, where labels from 1 or sorted names would fit too."""
    settings, parts, shape = clues.settings, list(clues.logits_parts), clues.shape
    if settings.binary or settings.options.first_label is not None or used.values.shape == shape:
        return []
    first, rivals, stated = labels.opening(used), [], Edit(options={"first_label": 0})
    numbers = numbers_of(parts) if scores.is_table and parts[1:] else []
    is_from_one = bool(numbers) and min(numbers) == 1 and 0 not in first
    if is_from_one:
        rivals.append(Edit("labels counted from 1", {"first_label": 1}))
    if isinstance(scores.source, Sheet) and not (scores.name or numbers) and parts[1:]:
        ordered = sorted(parts, key=str)
        if ordered != parts and (pick := scores.source.pick(ordered, [])):
            rivals.append(
                Edit("labels that count the classes in sorted order", picks={"logits": pick})
            )
    if not rivals:
        return []
    text = "labels as indices from 0" + ", although the columns are numbered from 1" * is_from_one
    return [Decision("classes", text, is_from_one, stated, tuple(rivals), is_plain=not is_from_one)]


def in_order_after_a_join(pairing: Pairing, data: Data, logits: Data, role: Role) -> Pairing:
    """Return a guess for rows without ids, which could follow either side of a join."""
    if role is MASK:
        raise InputError(
            f"The labels have their rows in another order than {logits.source}, and {data.source} "
            "has no ids to show which it follows. Make the mask a column of one of them."
        )
    return Pairing(Decision("rows", f"{data.source} in the order of {logits.source}", True))


def labels_differ(other: Data, used: Data) -> Notice:
    text = (
        f"The labels beside {other.source} differ from {used.source}, which are used. Check that "
        "both models saw the same rows in the same order."
    )
    return Notice("labels-differ", "warning", text)


def logits_unused(first: Data, second: Data) -> Notice:
    text = (
        f"Only {first.source} is scored: the second input gives the labels, and {second.source} is "
        "not used. For both models, use sce compare."
    )
    return Notice("logits-unused", "warning", text)


def two_shards_error(first: Argument, second: Argument, used: Data) -> InputError:
    ways = ([first.text, used.source], [first.text], [second.text])
    return InputError(
        f"{first.text} and {second.text} each hold logits and labels, and their labels differ. For "
        "one loss over both, put them in a folder and give that. Otherwise:"
        + "".join(f"\n  sce loss {shlex.join(words)}" for words in ways)
    )


def at_the_shift(used: Data, weights: Data | None, settings: Settings) -> Iterator[Notice]:
    if used.source.endswith(":input_ids") and not settings.shift:
        text = "The labels are input_ids. A next-token model needs --shift."
        yield Notice("labels-are-input-ids", "note", text)
    if weights and settings.shift and squeezed(weights.values.shape)[1:]:
        text = "--shift moves the labels and --mask, but not the sample weights."
        yield Notice("unshifted-weights", "note", text)


def _lying_in(every: list[Given], usual_names: tuple[str, ...]) -> Iterator[tuple[Given, Any]]:
    """Yield each column or array with one of these names, in the order of the names."""
    for given in {each.source: each for each in reversed(every)}.values().__reversed__():
        for name in usual_names:
            yield from ((given, part) for part in with_usual_name(given.source.parts, [name]))


def unused_weights(every: list[Given], found: Mapping[str, Any], clues: Clues) -> Iterator[Notice]:
    """Yield a note for weights that lie in a file: they apply only when an option names them."""
    if not {"class_weights", "sample_weights"} & found.keys():
        for given, part in _lying_in(every, names.ALL_WEIGHTS):
            if part not in clues.taken:
                name = f"{given.source.name}:{part.title}"
                text = f"{name} is not applied. Weights need --sample-weights or --class-weights."
                yield Notice("unused-weights", "note", text)


def unused_mask(
    every: list[Given], typed: Mapping[Role, Argument], found: Mapping[str, Any]
) -> Data | None:
    """Return a mask that lies in a file though no option names it, under the name that picks it."""
    weights, used = found.get("sample_weights"), found.get("labels")
    for given, part in () if found["mask"] else _lying_in(every, _mask_names(every, used)):
        with suppress(InputError):
            mask = classes.as_numbers(
                given.source.take([part], f"{given.source.name}:{part.title}").data
            )
            is_the_encoders = (
                part.key == "attention_mask" and used and _is_the_encoders(mask, used, given)
            )
            if not is_the_encoders and (not weights or weights.source != mask.source):
                path = typed[given.role].path
                return replace(mask, source=f"{path}:{part.title}" if path else part.title)
    return None


def _mask_names(every: list[Given], used: Data | None) -> tuple[str, ...]:
    """Return the names of masks, the likeliest first. Without labels, any *_mask may be one."""
    keys = (part.key for each in every for part in each.source.parts) if used is None else ()
    return ("decoder_attention_mask", *names.MASKS, *(key for key in keys if key.endswith("_mask")))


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
    ids = [labels.opening(given.source.take([p], "").data) for p in given.source.named("input_ids")]
    if not ids or ids[0].shape != tokens.shape:
        return bool((tokens[is_kept] == -100).any())
    return not any(
        (own == tokens)[is_kept & (tokens >= 0)].mean() > 0.5
        for own in (ids[0], np.roll(ids[0], -1))
    )
