"""The view behind --from token-logprobs: each value is a position with one class, its label."""

from dataclasses import replace
from math import prod

import numpy as np

from sce_cli.arrays.boxes import index_of, pieces
from sce_cli.arrays.scratch import in_c_order, in_memory, reshaped
from sce_cli.arrays.uneven import Uneven
from sce_cli.arrays.views import mapped, repeated
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop
from sce_cli.base.words import counted, quoted, shape_text
from sce_cli.formats.data import Data
from sce_cli.maths import core
from sce_cli.problem import views
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.layout import Layout
from sce_cli.problem.options import flag
from sce_cli.problem.problem import Problem
from sce_cli.problem.reply_tokens import with_the_wanted_tokens
from sce_cli.problem.settings import Settings

NOT_IN_THE_TOP = -9999.0  # OpenAI's mark for a token outside the 20 most likely
_NEED_CLASSES = (
    *("binary", "axis", "resize", "names", "first_label", "prototxt", "ignore_label", "shift"),
    *("vocab_size", "temperature", "class_weights", "label_smoothing", "head"),
)


def refuse_what_needs_classes(command: str, settings: Settings, has_labels: bool) -> None:
    """Stop if the command or an option needs more than each token's own log-probability."""
    options, why = settings.options, "token log-probabilities hold one value for each token"
    if options.from_b not in (None, options.from_):
        raise InputError("Token log-probabilities can be compared only with their own kind.")
    if command not in ("loss", "compare"):
        raise InputError(f"sce {command} needs whole distributions, but {why}. Give the logits.")
    if has_labels:
        raise InputError(f"There are no labels to give: {why}. For padding, use --mask.")
    for name in (name for name, value in options.given(command).items() if value is not False):
        if name in _NEED_CLASSES:
            raise InputError(f"{flag(name)} needs logits and labels, but {why}.")


def as_problem(inputs: Inputs, settings: Settings) -> Problem:
    """Return the problem of these tokens, with those of B lined up for `compare`."""
    as_read, inputs = inputs, with_the_wanted_tokens(inputs, settings.options.tokens)
    layout = _layout(inputs.logits, settings)
    for data in filter(None, (*inputs.mask, inputs.sample_weights, inputs.groups)):
        if isinstance(data.values, Uneven):
            _check_lengths(data, inputs.logits, layout)
    problem = replace(_scored(inputs, inputs.logits, settings, layout), as_read=as_read)
    if inputs.other is None:
        return problem
    other = _scored(
        replace(inputs, logits=inputs.other),
        inputs.other,
        settings,
        _layout(inputs.other, settings),
    )
    _check_tokens(problem, other)
    note(
        "sampled-from-a",
        "This KL is an estimate from single tokens. It holds for text sampled from A.",
    )
    assert other.keep is not None
    problem = views.keeping(problem, reshaped(other.keep, layout.positions))
    return replace(
        problem, other=replace(other, layout=layout, logits=reshaped(other.logits, layout.shape))
    )


def _layout(data: Data, settings: Settings) -> Layout:
    """Return the layout: a sample is a sequence, and a vector is one."""
    values = data.values
    shape = tuple(settings.options.shape or values.shape)
    if prod(shape) != prod(values.shape):
        raise InputError(f"{data.source} ({shape_text(values.shape)}) does not fill --shape.")
    shape = shape[:2] if shape[2:] == (1,) else shape  # as gather leaves it
    if len(shape) > 2:
        raise InputError(
            f"{data.source} is {shape_text(shape)}, but token log-probabilities are sequences × "
            "tokens. For whole distributions, use --from log-probabilities."
        )
    layout = Layout((*shape, 1), len(shape), has_classes=False)
    if len(shape) > 1:
        return layout
    return layout.with_lengths(
        values.lengths if isinstance(values, Uneven) else data.batches or shape
    )


def _scored(inputs: Inputs, data: Data, settings: Settings, layout: Layout) -> Problem:
    """Return the problem of one input, without its nulls, after a look at every value."""
    flat = data.values.values if isinstance(data.values, Uneven) else data.values
    values = reshaped(in_c_order(flat), layout.positions)
    lined_up = (views.lined_up_mask(mask, layout.positions) for mask in inputs.mask)
    masks = [mask for mask in lined_up if mask is not None]
    unknown = 0
    for box, part in pieces(values):
        counts = np.logical_and.reduce(
            [np.ones(part.shape, bool), *(mask[box] != 0 for mask in masks)]
        )
        unknown += int(np.count_nonzero(counts & _is_unranked(part)))
        if (wrong := counts & ~(part <= core.ROUNDING)).any():
            first = int(wrong.argmax())
            raise InputError(
                f"{data.source} holds {part.flat[first]:.9g} at "
                f"{_place(data, layout, index_of(box, first))}, but a log-probability is a number "
                "of 0 or less. If these are losses, negate them; if it is padding, add --mask."
            )
    if unknown:
        stop(
            "logprob-missing",
            f"{data.source} has -9999 for {counted(unknown, 'token')}, which the server did not "
            "rank. They are left out, so the true loss is higher.",
        )
    keep = mapped(values, lambda value: ~_is_unranked(value))
    labels = repeated(np.zeros([1] * len(layout.positions), np.intp), layout.positions)
    logits = reshaped(values, layout.shape)
    problem = Problem(
        inputs, settings, layout, logits, labels=labels, keep=keep, reading=inputs.reading
    )
    if not isinstance(data.values, Uneven):
        return problem
    if data.values.tokens is not None and inputs.names:
        tokens = data.values.tokens.reshape(layout.positions)
        problem = replace(problem, tokens=tokens, class_names=inputs.names.words)
    return views.keeping(problem, ~data.values.missing.reshape(layout.positions))


def _is_unranked(values: core.Floats) -> core.Bools:
    """Return where a server marks a probability that it does not know, as llama.cpp does with 0."""
    return np.asarray((values == NOT_IN_THE_TOP) | ((values < -3.4e38) & (values > -np.inf)))


def _place(data: Data, layout: Layout, index: tuple[int, ...]) -> str:
    if layout.starts is not None:
        sample = int(layout.samples_at(index[0]))
        index = sample, index[0] - int(layout.starts[sample])
    line = f" (line {data.lines[index[0]]})" if len(data.lines) == layout.samples else ""
    return f"token {index[1]} of sequence {index[0]}{line}"


def _lengths(layout: Layout) -> core.Ints:
    if layout.starts is None:
        return np.full(layout.samples, layout.positions[1])
    return np.diff(layout.starts)


def _check_lengths(data: Data, own: Data, layout: Layout, theirs: core.Ints | None = None) -> None:
    lengths = _lengths(layout)
    theirs = data.values.lengths if isinstance(data.values, Uneven) and theirs is None else theirs
    assert theirs is not None
    if len(theirs) != len(lengths):
        raise InputError(
            f"{data.source} has {counted(len(theirs), 'sequence')}, but {own.source} has "
            f"{len(lengths):,}."
        )
    for sample in np.flatnonzero(theirs != lengths)[:1]:
        raise InputError(
            f"Sequence {sample} has {counted(theirs[sample], 'token')} in {data.source}, but "
            f"{lengths[sample]:,} in {own.source}."
        )


def _check_tokens(a: Problem, b: Problem) -> None:
    """Stop at the first token that differs, or else at the first sequence of another length."""
    if a.tokens is not None and b.tokens is not None:
        count = min(a.size, b.size)
        ours, theirs = (in_memory(tokens).ravel()[:count] for tokens in (a.tokens, b.tokens))
        for flat in np.flatnonzero(ours != theirs)[:1]:
            index = tuple(int(at) for at in np.unravel_index(flat, a.layout.positions))
            words = [quoted(a.class_names[tokens[flat]]) for tokens in (ours, theirs)]
            raise InputError(
                f"At {_place(a.inputs.logits, a.layout, index)}, {a.source} has {words[0]}, but "
                f"{b.source} has {words[1]}. Both must score the same tokens."
            )
    _check_lengths(b.inputs.logits, a.inputs.logits, a.layout, _lengths(b.layout))
