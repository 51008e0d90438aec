"""From inputs and settings to a problem: check the shapes, then apply each view."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sce_cli.arrays import Array, Shape
from sce_cli.arrays.boxes import index_of, pieces, squeezed
from sce_cli.arrays.scratch import in_memory, is_fortran, is_piped, rereadable, reshaped
from sce_cli.arrays.views import Repeated, repeated
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, warn
from sce_cli.base.words import counted, shape_text
from sce_cli.formats.data import Data
from sce_cli.maths import core
from sce_cli.problem import binary, pairing, resize, token_logprobs, views
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.layout import Layout, agree
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision
from sce_cli.problem.reply_tokens import no_replies_in
from sce_cli.problem.settings import Settings
from sce_cli.problem.shapes import Shapes


def with_rereadable_logits(inputs: Inputs) -> Inputs:
    other = inputs.other and _rereadable(inputs.other)
    return replace(inputs, logits=_rereadable(inputs.logits), other=other)


def _rereadable(data: Data) -> Data:
    return replace(data, values=rereadable(data.values)) if is_piped(data.values) else data


def prepare(inputs: Inputs, settings: Settings) -> Problem:
    """Return the problem, with its whole reading. The settings give the class axis.

    Logits may stay in their pipe: such a problem can be walked only once.
    """
    problem = _prepared(inputs, settings)
    return replace(problem, reading=(*problem.reading, *_reading_of(problem)))


def prepared_again(problem: Problem, **options: Any) -> Problem:
    """Return the problem of the same inputs under other options."""
    again = prepare(problem.as_read or problem.inputs, problem.settings.changed(**options))
    return replace(again, file=problem.file)


def _reading_of(problem: Problem) -> Iterator[Decision]:
    """Yield what a table says in its line of facts, for the JSON."""
    layout, kind = problem.layout, problem.settings.kind
    if problem.other and problem.other.settings.kind != kind:
        kind += f", and {problem.other.settings.kind} in B"
    yield Decision("kind", f"binary {kind}" if problem.settings.binary else kind, is_plain=True)
    if layout.user_axis is not None:
        text = f"axis {layout.user_axis} of {shape_text(layout.user_shape)}"
        yield Decision("axis", text, is_plain=True)
    if problem.sequence_length:
        yield Decision("shift", "each token scored against the next label", is_plain=True)
    elif problem.inputs.labels:
        yield Decision("shift", "none", is_plain=True)


def _prepared(inputs: Inputs, settings: Settings) -> Problem:
    """Return the problem for these inputs, by way of each view that the settings ask for."""
    is_vector = len(squeezed(inputs.logits.values.shape)) <= 1  # the shape rules look at those
    if is_vector:
        inputs = with_rereadable_logits(inputs)
    if not settings.has_classes:
        return _with_what_counts(
            token_logprobs.as_problem(with_rereadable_logits(inputs), settings)
        )
    if settings.options.tokens:
        raise no_replies_in(inputs.logits)
    as_read = None
    if settings.options.resize:
        as_read = with_rereadable_logits(inputs)
        inputs = resize.resized(as_read, settings)
    problem = (binary.as_two_classes if settings.binary else _lined_up)(inputs, settings)
    problem = replace(
        problem,
        class_names=_class_names(problem),
        reading=(*inputs.reading, *problem.reading),
        as_read=as_read or problem.as_read,
    )
    return _with_what_counts(problem)


def _with_what_counts(problem: Problem) -> Problem:
    """Return the problem with its weights, groups and masks, and then under any shift."""
    inputs, settings, layout = problem.inputs, problem.settings, problem.layout
    if inputs.labels and inputs.class_weights:
        problem = replace(problem, class_weights=_class_weights(inputs.class_weights, layout))
    if problem.labels is not None and inputs.sample_weights:
        weights = _at_positions(inputs.sample_weights, layout, "--sample-weights needs one weight")
        _check_amounts(inputs.sample_weights, "a sample weight")
        problem = replace(problem, sample_weights=weights)
    if not settings.binary and (inputs.pos_weight or settings.options.positive is not None):
        raise InputError("--positive and --pos-weight are for yes-or-no questions. Add --binary.")
    if inputs.labels and inputs.pos_weight:
        problem = replace(problem, pos_weight=_pos_weight(inputs.pos_weight, layout))
    if inputs.groups:
        problem = _grouped(problem, inputs.groups)
    problem = views.masked(problem)
    if not settings.shift:
        return problem
    if inputs.sample_weights and len(squeezed(inputs.sample_weights.values.shape)) > 1:
        note(
            "unshifted-weights", "The shift moves the labels and masks, but not the sample weights."
        )
    views.note_left_padding(problem)
    return views.shifted(problem)


def _lined_up(inputs: Inputs, settings: Settings) -> Problem:
    """Return the problem with its logits and labels in the shape of its layout."""
    layout = Shapes(inputs.logits, settings).layout(inputs.labels)
    lengths = inputs.logits.batches or (inputs.labels.batches if inputs.labels else ())
    if settings.shift and layout.positions == (sum(lengths),):  # a list of T×V tensors
        layout = layout.with_lengths(lengths)
    plan, other = Plan(layout), inputs.other
    streams = (
        plan.blocks_are_in_c_order
        and not plan.is_one_block
        and not layout.repeats_logits
        and not any(is_fortran(data.values) for data in (inputs.logits, other) if data)
        and (other is None or other.values.shape == inputs.logits.values.shape)
    )
    if not streams:
        inputs = with_rereadable_logits(inputs)
    logits = spread(inputs.logits.values, layout.shape, layout.repeats_logits)
    problem = Problem(inputs, settings, layout, logits)
    if inputs.labels:
        labels = spread(inputs.labels.values, layout.label_shape, layout.repeats_labels)
        problem = replace(problem, labels=labels)
    if settings.options.vocab_size:
        problem = views.without_padding(problem, settings.options.vocab_size)
    if problem.inputs.other:
        problem = replace(problem, other=pairing.lined_up_with(problem, problem.inputs.other))
    if inputs.labels is None:
        return problem
    if layout.soft:
        _check_amounts(inputs.labels, "a target")
        if settings.ignore_labels != settings.convention.ignore_labels:
            note(
                "ignoring-targets",
                f"{inputs.labels.source} holds targets, not indices, so a position is ignored "
                "only where its target is one-hot on an ignored class.",
            )
    return views.counted_from_zero(problem)


def spread(values: Array, shape: Shape, repeats: bool) -> Array:
    return repeated(reshaped(values, (1, *shape[1:]) if repeats else shape), shape)


def _class_names(problem: Problem) -> Sequence[str]:
    """Those of --names, else the file's own; a header's only if its columns are the classes."""
    layout, names, own = problem.layout, problem.inputs.names, problem.inputs.logits.class_names
    if names is None:
        could_be_a_table = len(problem.inputs.logits.values.shape) <= 2
        fit = len(own) == layout.classes and (layout.has_classes_last or not could_be_a_table)
        return own if fit and not problem.settings.binary else ()
    count = len(names.words)
    if count in (layout.classes, layout.classes + layout.padding):
        return names.words[: layout.classes]
    if not names.is_vocabulary:  # a model pads its vocabulary to a round size
        warn(
            "names-count",
            f"{names.source} has {counted(count, 'class name')}, but {problem.source} has "
            f"{counted(layout.classes, 'class')}. Check that the names belong to this model.",
        )
    return (*names.words[: layout.classes], *map(str, range(count, layout.classes)))


def _check_amounts(data: Data, what: str) -> None:
    for box, values in pieces(data.values):
        if not (values.min() >= 0 and values.max() < np.inf):
            first = int(((values >= 0) & (values < np.inf)).argmin())
            place = data.place(index_of(box, first))
            raise InputError(
                f"{data.source} holds {values.flat[first]:.9g} at {place}, but {what} must be "
                "finite and not negative."
            )


def _class_weights(weights: Data, layout: Layout) -> core.Floats:
    counts = (layout.classes, layout.classes + layout.padding)
    if squeezed(weights.values.shape) not in (squeezed((count,)) for count in counts):
        raise InputError(
            f"--class-weights needs one weight for each of the {counted(layout.classes, 'class')}, "
            f"but {weights.source} has the shape {shape_text(weights.values.shape)}."
        )
    _check_amounts(weights, "a class weight")
    return in_memory(weights.values).astype(np.float64).ravel()[: layout.classes]


def _pos_weight(weights: Data, layout: Layout) -> core.Floats:
    """Return the weights in a shape that spreads over the positions, as PyTorch's does."""
    given, positions = weights.values.shape, layout.positions
    fitting = [axis for axis in range(1, len(positions)) if squeezed(given) == (positions[axis],)]
    axis = len(positions) - len(given) if given[0] > 1 else None  # PyTorch aligns the last axes
    if squeezed(given) and not fitting:
        raise InputError(
            f"--pos-weight needs one number, or one for each label of the values "
            f"({shape_text(layout.user_shape)}), but {weights.source} is {shape_text(given)}."
        )
    _check_amounts(weights, "a weight")
    shape = [1] * len(positions)
    if fitting:
        shape[axis if axis is not None and axis in fitting else fitting[0]] = -1
    return np.broadcast_to(in_memory(weights.values).astype(np.float64).reshape(shape), positions)


def _grouped(problem: Problem, groups: Data) -> Problem:
    """Return the problem with each position's group. Text becomes indices into its names."""
    code_of: dict[str, int] = {}
    if groups.values.dtype.kind == "O":
        words = in_memory(groups.values).ravel().tolist()
        code_of = {word: code for code, word in enumerate(dict.fromkeys(words))}
        codes = np.fromiter(map(code_of.__getitem__, words), np.int32, len(words))
        groups = replace(groups, values=codes.reshape(groups.values.shape))
    values = _at_positions(groups, problem.layout, "--by needs one value")
    return replace(problem, groups=values, group_names=list(code_of))


def _at_positions(data: Data, layout: Layout, need: str) -> Array:
    """Return values for each sample or position as an array over the positions."""
    given = data.values.shape
    is_per_sample = squeezed(given) == squeezed((layout.samples,))
    # Sequences may be as many as their tokens, if some are empty.
    if agree(given, layout.positions) and not (is_per_sample and layout.starts is not None):
        shape = layout.positions
    elif is_per_sample and layout.starts is not None:
        return Repeated(
            np.repeat(in_memory(data.values).ravel(), np.diff(layout.starts)), layout.positions
        )
    elif is_per_sample:
        shape = (layout.samples, *[1] * (len(layout.positions) - 1))
    else:
        per_position = ""
        if layout.sample_shape:
            per_position = f" or per position ({shape_text(layout.positions)})"
        raise InputError(
            f"{need} per sample ({layout.samples:,}){per_position}, but {data.source} has the "
            f"shape {shape_text(given)}."
        )
    return repeated(reshaped(data.values, shape), layout.positions)
