"""The shift and the masks of a language model's batch, where the user has not stated them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.base import names
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import counted, listed
from sce_cli.engine.walk import evaluate
from sce_cli.metrics.checks import UnusedMasks
from sce_cli.problem.prepare import prepare
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import SHIFTED, UNSHIFTED, Decision

VOCABULARY = 2000  # classes; with fewer, such as a tagger's, runs of one label are usual
_RUN = 3  # equal tokens at an end of a sequence
_MOST_SEQUENCES = 256  # that are looked at


def labels_are_the_input(problem: Problem) -> bool:
    """Return whether the labels equal the model's input_ids wherever they are scored."""
    labels, ids = problem.inputs.labels, problem.inputs.input_ids
    if labels is None or ids is None or problem.settings.binary:
        return False
    ignored = (*problem.settings.ignore_labels, -100)
    return labels is ids or all(
        ((part == ids.values[box]) | np.isin(part, ignored)).all()
        for box, part in pieces(labels.values)
    )


def with_the_inputs_own_settings(problem: Problem) -> Problem:
    """Return the problem shifted if its labels are the input, and then under its attention mask."""
    if not labels_are_the_input(problem):
        return problem
    inputs, settings = problem.as_read or problem.inputs, problem.settings
    if settings.options.shift is None:
        if settings.imitates and not settings.convention.shifts:
            raise Question(
                f"The labels of {problem.source} are the model's own input, but the loss of "
                f"{settings.convention.title} does not shift them.",
                [SHIFTED, UNSHIFTED],
            )
        inputs = replace(inputs, settled={**inputs.settled, "shift": True})
    if inputs.labels is inputs.input_ids:
        for mask in inputs.unused_masks:
            if names.last_key(mask.titles[0]) == "attention_mask":
                others = tuple(each for each in inputs.unused_masks if each is not mask)
                reading = (*inputs.reading, Decision("mask", mask.source))
                inputs = replace(inputs, mask=(mask,), unused_masks=others, reading=reading)
                break
    return replace(prepare(inputs, settings), file=problem.file)


def without_an_unused_mask(problem: Problem) -> Problem:
    """Return the problem as it is, or ask about a mask that would leave out scored positions."""
    if not problem.unused_masks:
        return problem
    unused = UnusedMasks()
    evaluate([problem], [unused], labels_only=True)
    if not unused.counts:
        return problem
    applied, found = tuple(mask.source for mask in problem.inputs.mask), tuple(unused.counts)
    # A padding_mask is true where the others are false.
    usable = [name for name in found if "pad" not in name.rpartition(":")[2]]
    edits = [Edit(_meaning_of_mask(name), {"mask": (*applied, name)}) for name in usable]
    if len(usable) > 1:
        edits.insert(0, Edit(f"all of {listed(usable)} apply", {"mask": (*applied, *usable)}))
    edits.append(
        Edit(
            "those positions count too" if usable else "every position counts",
            {"mask": applied or ("none",)},
        )
    )
    count = counted(unused.counts[found[0]], "position")
    text = f"The input holds {found[0]}, which as a mask would leave out {count}."
    if not usable:
        text += " To leave out padding, save a mask that is 0 there, and give it to --mask."
    raise Question(text, edits)


def _meaning_of_mask(name: str) -> str:
    if names.is_lengths(name.rpartition(":")[2]):
        return f"each sequence is padded at its end, past {name}"
    return f"only what {name} keeps counts"


def _padding_token(problem: Problem) -> int | None:
    """Return the token that pads half of the sequences, where nothing leaves it out."""
    labels, layout = problem.inputs.labels, problem.layout
    if labels is None or layout.classes < VOCABULARY or layout.soft or layout.is_one_sample:
        return None
    shape = labels.values.shape
    has_a_mask = problem.inputs.mask or problem.unused_masks or problem.settings.options.mask
    if has_a_mask or len(shape) != 2 or shape[0] < 2 or shape[1] <= _RUN:
        return None
    sequences = slice(0, min(shape[0], _MOST_SEQUENCES))
    runs: Counter[int] = Counter()
    for end in (slice(0, _RUN), slice(shape[1] - _RUN, shape[1])):
        tokens = labels.values[sequences, end]
        is_a_run = (tokens == tokens[:, :1]).all(axis=1) & np.isfinite(tokens[:, 0])
        runs.update(map(int, tokens[is_a_run, 0]))
    for token, count in runs.most_common():
        if 2 * count >= sequences.stop and token not in problem.settings.ignore_labels:
            return token
    return None


def unmarked_padding(problem: Problem) -> tuple[str, Edit] | None:
    """Return what shows that some token is padding, and the edit that leaves it out."""
    labels, token = problem.inputs.labels, _padding_token(problem)
    if labels is None or token is None:
        return None
    text = (
        f"Sequences of {labels.source} start or end with a run of the token "
        f"{token}, like padding, and no mask leaves it out."
    )
    ignored = (*problem.labels_to_keep_ignoring(), token)
    return text, Edit(f"{token} is padding", {"ignore_label": ignored})


def ask_about_padding(problem: Problem) -> None:
    """Ask if padding would be scored. A framework would score it too."""
    if not problem.settings.imitates and (padding := unmarked_padding(problem)):
        text, ignoring = padding
        raise Question(text, [ignoring, Edit("every position counts", {"mask": ("none",)})])
