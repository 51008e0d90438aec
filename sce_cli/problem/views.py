"""Views that turn one problem into another: a first label, a mask, and a shift."""

from dataclasses import replace
from math import prod

import numpy as np

from sce_cli.arrays import Array, Box, Shape
from sce_cli.arrays.boxes import index_of, pieces, squeezed
from sce_cli.arrays.scratch import in_c_order, in_memory, reshaped, scratch
from sce_cli.arrays.views import Computed, Repeated, cut, mapped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import shape_text
from sce_cli.formats.data import Data
from sce_cli.maths import core
from sce_cli.problem.layout import agree
from sce_cli.problem.lengths import mask_of_lengths
from sce_cli.problem.problem import Problem


def counted_from_zero(problem: Problem) -> Problem:
    """Take --first-label off the labels, and off those to ignore."""
    assert problem.labels is not None and problem.inputs.labels is not None
    first = 0 if problem.inputs.labels.were_names else problem.settings.first_label
    labels = problem.labels
    if first and not problem.layout.soft:
        wide = np.float64 if labels.dtype.kind == "f" else np.int64
        labels = mapped(in_c_order(labels), lambda stored: stored.astype(wide) - first)
    ignored = tuple(label - first for label in problem.settings.ignore_labels)
    if problem.layout.soft:  # only a class can stand for a target
        ignored = tuple(label for label in ignored if 0 <= label < problem.layout.classes)
    return replace(problem, labels=labels, ignored=ignored)


def without_padding(problem: Problem, size: int) -> Problem:
    """Return the problem with only the first `size` classes. B may be padded to another count."""
    layout, inputs, axis = problem.layout, problem.inputs, problem.layout.axis
    if size > layout.classes:
        raise InputError(
            f"--vocab-size is {size:,}, but {problem.source} has {layout.classes:,} classes."
        )
    logits, labels, other = cut(problem.logits, axis, size), problem.labels, inputs.other
    if labels is not None and layout.soft:
        stored, labels = labels, cut(labels, axis, size)
        if sum(np.count_nonzero(x) for _, x in pieces(stored)) > sum(
            np.count_nonzero(x) for _, x in pieces(labels)
        ):
            raise InputError(f"The targets give a share to classes past --vocab-size {size:,}.")
    if other and other.values.shape == inputs.logits.values.shape:
        other = replace(other, values=reshaped(other.values, layout.shape))
    if other and len(other.values.shape) == len(layout.shape) and other.values.shape[axis] >= size:
        other = replace(other, values=cut(other.values, axis, size))
    kept = replace(inputs.logits, values=logits, class_names=inputs.logits.class_names[:size])
    return replace(
        problem,
        inputs=replace(inputs, logits=kept, other=other),
        layout=replace(layout, shape=logits.shape, padding=layout.classes - size),
        logits=logits,
        labels=labels,
        as_read=inputs,
    )


def keeping(problem: Problem, keep: Array) -> Problem:
    """Return the problem that also leaves out the positions where `keep` is 0."""
    if (earlier := problem.keep) is None:
        return replace(problem, keep=keep)
    both = Computed(keep.shape, np.dtype(bool), lambda box: np.logical_and(earlier[box], keep[box]))
    return replace(problem, keep=both)


def masked(problem: Problem) -> Problem:
    """Leave out the positions where any mask is 0, and line up the masks that lie unused."""
    positions = problem.layout.positions
    unused = {
        mask.source: keep
        for mask in problem.inputs.unused_masks
        if len(positions) > 1 or not names.is_lengths(mask.titles[0])
        if (keep := lined_up_mask(mask, positions)) is not None
    }
    problem = replace(problem, unused_masks=unused)
    for mask in problem.inputs.mask:
        keep = lined_up_mask(mask, positions)
        if keep is None:
            raise _misfit_error(mask, positions)
        _check_mask(mask)
        problem = keeping(problem, keep)
    return problem


def lined_up_mask(mask: Data, positions: Shape) -> Array | None:
    """Return the mask in the shape of the positions, or None if it does not fit them."""
    if agree(mask.values.shape, positions):
        return reshaped(mask.values, positions)
    return mask_of_lengths(mask.values, positions)


def _misfit_error(mask: Data, positions: Shape) -> InputError:
    text = (
        f"--mask needs one value per position ({shape_text(positions)}), but {mask.source} has "
        f"the shape {shape_text(mask.values.shape)}."
    )
    if len(positions) == 2 and len(mask.values.shape) == 1:
        text += (
            f" As the length of each sequence, it needs {positions[0]:,} whole numbers up to "
            f"{positions[1]:,}, and some above 1."
        )
    return InputError(text)


def _check_mask(mask: Data) -> None:
    """Stop at a mask that holds negative numbers or fractions.

    An additive mask marks with 0 the positions to keep: read as ours, it would be inverted.
    """
    if mask.values.dtype.kind in "bu":
        return
    for box, values in pieces(mask.values):
        wrong = ~(values >= 0) | (values != np.floor(values))
        if wrong.any():
            first = int(wrong.argmax())
            raise InputError(
                f"{mask.source} holds {values.flat[first]:.9g} at "
                f"{mask.place(index_of(box, first))}, but a mask is 1 or True where a position "
                "counts, and 0 or False elsewhere. For weights, use --sample-weights."
            )


def shifted(problem: Problem, *, across_sequences: bool = False) -> Problem:
    """Move labels, masks and groups back one position. A sequence's end has no next label."""
    layout = problem.layout
    length = problem.size if across_sequences else _tokens_per_sequence(problem)
    # One position on is this many values on: more than 1 only for targets with classes last.
    stride = layout.classes if layout.soft and layout.axis == len(layout.positions) else 1
    moved = replace(
        problem,
        labels=_moved_back(problem.labels, stride),
        keep=_moved_back(problem.keep),
        unused_masks={name: _moved(mask) for name, mask in problem.unused_masks.items()},
        groups=problem.groups
        if isinstance(problem.groups, Repeated)
        else _moved_back(problem.groups),
        tokens=problem.labels,
        sequence_length=length,
    )

    def has_next(box: Box) -> core.Bools:
        following = np.ravel_multi_index(np.ogrid[box], layout.positions) + 1
        if layout.starts is None:
            return np.asarray(following % length != 0)
        return np.asarray(layout.samples_at(following) == layout.samples_at(following - 1))

    moved = keeping(moved, Computed(layout.positions, np.dtype(bool), has_next))
    attention = attention_mask_of(problem)
    return moved if attention is None else keeping(moved, attention)


def attention_mask_of(problem: Problem) -> Array | None:
    """Return where a model read real tokens, unless --like or --mask says what counts.

    What it predicts from padding means nothing, and would depend on the side of the padding.
    """
    is_stated = problem.settings.imitates or problem.settings.options.mask is not None
    return None if is_stated else _attention_mask(problem)


def _attention_mask(problem: Problem) -> Array | None:
    for mask in (*problem.inputs.mask, *problem.inputs.unused_masks):
        is_named_so = [*map(names.last_key, mask.titles)] == ["attention_mask"]
        if is_named_so and agree(mask.values.shape, problem.layout.positions):
            return reshaped(mask.values, problem.layout.positions)
    return None


def note_left_padding(problem: Problem) -> None:
    """Note a first real token after padding, since transformers and sce differ on it."""
    if (attention := _attention_mask(problem)) is None:
        return
    if problem.labels is None or problem.layout.soft or len(attention.shape) != 2:
        return
    first = (in_memory(attention) != 0).argmax(axis=1)
    if not len(rows := np.flatnonzero(first)):
        return
    is_scored = ~np.isin(in_memory(problem.labels)[rows, first[rows]], problem.ignored)
    if problem.keep is not None:
        is_scored &= in_memory(problem.keep)[rows, first[rows]] != 0
    if not is_scored.any():
        return
    if attention_mask_of(problem) is None:
        outcome = "It is scored, as in transformers. To leave it out, set its label to -100."
    else:
        outcome = "It is left out; --like transformers scores it."
    note(
        "left-padding",
        f"Sample {rows[is_scored][0]} is padded on the left, so its first real token is predicted "
        f"from padding. {outcome}",
    )


def _tokens_per_sequence(problem: Problem) -> int:
    """Return the length of a sequence.

    Tokens run along the labels' last axis, unless that only makes a list into a column.
    """
    positions, labels = problem.layout.positions, problem.inputs.labels
    if labels is None or problem.layout.soft:
        return positions[-1]
    if positions[-1] == 1 and labels.values.shape[-1] == 1:
        return 1
    if len(squeezed(labels.values.shape)) == 1 and positions[-1] > 1:
        return positions[-1]  # one flat list for all the sequences
    return (squeezed(labels.values.shape) or (1,))[-1]


def _moved_back(array: Array | None, stride: int = 1) -> Array | None:
    return None if array is None else _moved(array, stride)


def _moved(array: Array, stride: int = 1) -> Array:
    count = prod(array.shape)
    moved, flat = scratch((count,), array.dtype), reshaped(array, (count,))
    for (part,), values in pieces(flat):
        skipped = max(0, stride - part.start)
        if skipped < len(values):
            moved[slice(part.start + skipped - stride, part.stop - stride),] = values[skipped:]
    end = (slice(count - stride, count),)
    moved[end] = flat[end]  # not scored, but a 0 would be a group of its own
    return reshaped(moved, array.shape)
