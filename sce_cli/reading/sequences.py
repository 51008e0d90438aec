"""The shift, the masks and the padding of a language model's batches, where they are not stated."""

from collections import Counter
from contextlib import suppress

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.base.roles import INPUT_IDS, MASK
from sce_cli.base.words import counted, listed
from sce_cli.engine.walk import evaluate
from sce_cli.formats.data import Data
from sce_cli.metrics.checks import UnusedMasks
from sce_cli.problem import reply_tokens
from sce_cli.problem.bind import values_in
from sce_cli.problem.problem import Problem
from sce_cli.problem.settings import Settings
from sce_cli.reading.edits import SHIFTED, UNSHIFTED
from sce_cli.reading.parts import Chooser, Found

VOCABULARY = 2000  # classes; with fewer, such as a tagger's, runs of one label are usual
_RUN = 3  # equal tokens at an end of a sequence
_UNMASKED = Edit("every position counts", {"mask": ("none",)})
_TOKENS = {
    "prompt": "you sent a text to be scored",
    "generated": "you mean what the model wrote",
    "all": "both count",
}


def _are_equal(labels: Data, ids: Data, settings: Settings) -> bool:
    """Return whether the labels equal the model's input_ids wherever they are scored."""
    ignored = (*settings.ignore_labels, -100)
    return labels.values.shape == ids.values.shape and all(
        ((part == ids.values[box]) | np.isin(part, ignored)).all()
        for box, part in pieces(labels.values)
    )


def ids_that_equal(labels: Found, chooser: Chooser) -> list[Found]:
    """Return the input_ids beside the labels, if the two are equal in the first scored batch."""
    for place, source in enumerate(chooser.sources):
        for part in source.named("input_ids")[:1]:
            with suppress(InputError):
                ids = chooser.found(INPUT_IDS, place, [part])
                for own, theirs in zip(*map(chooser.values_of, (labels, ids)), strict=False):
                    if not _are_equal(own, theirs, chooser.settings):
                        return []
                    if any((x >= 0).any() for _, x in pieces(own.values)):
                        break
                return [ids]
    return []


def shift_or_ask(logits: Data, settings: Settings) -> bool:
    """Return that labels which are the model's own input are shifted, if the framework does."""
    if settings.imitates and not settings.convention.shifts:
        raise Question(
            f"The labels of {logits.source} are the model's own input, but the loss of "
            f"{settings.convention.title} does not shift them.",
            [SHIFTED, UNSHIFTED],
        )
    return True


def attention_mask(chooser: Chooser, labels: Data) -> list[Found]:
    for place, source in enumerate(chooser.sources):
        for part in source.named("attention_mask")[:1]:
            if values_in(source, [part]).values.shape == labels.values.shape:
                return [chooser.found(MASK, place, [part])]
    return []


def ask_about_a_batch(problem: Problem) -> None:
    """Ask about what one batch shows without a look at its scores."""
    inputs = problem.as_read or problem.inputs
    labels, ids = inputs.labels, inputs.input_ids
    if labels and ids and not _are_equal(labels, ids, problem.settings):
        text = f"{labels.source} differs from {ids.source}, though the first labels are the input."
        raise Question(text, [UNSHIFTED, SHIFTED])
    if problem.settings.options.tokens is None:
        for data in filter(None, (inputs.logits, inputs.other)):
            _ask_which_tokens(data)
    if problem.unused_masks:
        _ask_about_unused_masks(problem)
    elif not problem.settings.has_classes and not problem.settings.options.mask:
        for side in filter(None, (problem, problem.other)):
            _ask_about_padded_logprobs(side)


def _ask_which_tokens(data: Data) -> None:
    found = reply_tokens.as_replies(data)
    if found and all((counts := reply_tokens.counts_in(found)).values()):
        raise Question(
            f"{data.source} has values for {counts['prompt']:,} tokens of the prompt, and for "
            f"{counts['generated']:,} that the model generated.",
            [Edit(meaning, {"tokens": which}) for which, meaning in _TOKENS.items()],
        )


def _ask_about_padded_logprobs(problem: Problem) -> None:
    """Ask about rows that end in a run of 0 or -100, which would be scored as tokens."""
    if problem.layout.starts is not None or problem.layout.positions[1] < 3:
        return
    rows, length = problem.layout.positions
    ends = problem.logits[slice(0, rows), slice(length - 2, length), slice(0, 1)][..., 0]
    is_padded = (ends[:, 0] == ends[:, 1]) & np.isin(ends[:, 0], (0, -100))
    if is_padded.any():
        raise Question(
            f"Sequence {is_padded.argmax()} of {problem.source} ends in a run of "
            f"{ends[is_padded][0, 0]:g}, which looks like padding. To leave it out, give --mask "
            "a file that is 0 there.",
            [_UNMASKED],
        )


def _ask_about_unused_masks(problem: Problem) -> None:
    evaluate([problem], [unused := UnusedMasks()], labels_only=True)
    if not unused.counts:
        return
    found = tuple(unused.counts)
    applied = tuple(mask.titles[0] for mask in problem.inputs.mask if mask.titles)
    # A padding_mask is true where the others are false.
    usable = [name for name in found if "pad" not in name.rpartition(":")[2]]
    edits = [Edit(_meaning_of_mask(name), {"mask": (*applied, name)}) for name in usable]
    if len(usable) > 1:
        edits.insert(0, Edit(f"all of {listed(usable)} apply", {"mask": (*applied, *usable)}))
    meaning = "those positions count too" if usable else "every position counts"
    count = counted(unused.counts[found[0]], "position")
    text = f"The input holds {found[0]}, which as a mask would leave out {count}."
    if not usable:
        text += " To leave out padding, save a mask that is 0 there, and give it to --mask."
    raise Question(text, [*edits, Edit(meaning, {"mask": applied or ("none",)})])


def _meaning_of_mask(name: str) -> str:
    if names.is_lengths(name.rpartition(":")[2]):
        return f"each sequence is padded at its end, past {name}"
    return f"only what {name} keeps counts"


Ends = tuple[frozenset[int], ...]  # for each sequence, the tokens that it starts or ends a run of


def ends_of(problem: Problem) -> Ends:
    """Return the runs at the ends of a batch's sequences, unless a mask marks any padding."""
    labels, layout = problem.inputs.labels, problem.layout
    if labels is None or layout.classes < VOCABULARY or layout.soft or layout.is_one_sample:
        return ()
    shape = labels.values.shape
    has_a_mask = problem.inputs.mask or problem.unused_masks or problem.settings.options.mask
    if has_a_mask or len(shape) != 2 or shape[1] <= _RUN:
        return ()
    runs: list[set[int]] = [set() for _ in range(shape[0])]
    for end in (slice(0, _RUN), slice(shape[1] - _RUN, shape[1])):
        tokens = labels.values[slice(0, shape[0]), end]
        is_a_run = (tokens == tokens[:, :1]).all(axis=1) & np.isfinite(tokens[:, 0])
        for row in np.flatnonzero(is_a_run):
            runs[row].add(int(tokens[row, 0]))
    return tuple(frozenset(each - {*problem.settings.ignore_labels}) for each in runs)


def about_padding(ends: Ends, problem: Problem) -> Question | None:
    """Return the question about a token that pads half of these sequences."""
    for token, count in Counter(token for each in ends for token in each).most_common(1):
        if 2 * count >= len(ends) and problem.inputs.labels:
            ignored = (*problem.labels_to_keep_ignoring(), token)
            return Question(
                f"Sequences of {problem.inputs.labels.source} start or end with a run of the "
                f"token {token}, like padding, and no mask leaves it out.",
                [
                    Edit(f"{token} is padding", {"ignore_label": ignored}),
                    _UNMASKED,
                ],
            )
    return None
