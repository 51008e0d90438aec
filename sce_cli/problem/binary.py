"""The view behind --binary: each value becomes the two classes [0, z], or [1 - p, p]."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sce_cli.arrays import Array, Box
from sce_cli.arrays.boxes import index_of, pieces, squeezed
from sce_cli.arrays.scratch import in_c_order, reshaped
from sce_cli.arrays.views import Computed, mapped
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import shape_text
from sce_cli.formats.data import Data
from sce_cli.maths import core
from sce_cli.problem import views
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.layout import Layout, agree
from sce_cli.problem.problem import Problem
from sce_cli.problem.settings import Settings
from sce_cli.problem.yes_or_no import Answers, answers_among


def as_two_classes(inputs: Inputs, settings: Settings) -> Problem:
    """Return the problem in which each value is a position with the classes no and yes."""
    own = inputs.logits.values.shape
    net_shape = settings.layer and settings.layer.shape
    shape = tuple(
        settings.options.shape or (net_shape if net_shape and agree(own, net_shape) else own)
    )
    positions = (shape[0], *squeezed(shape[1:]))  # N×1×H×W gives N images
    layout = Layout((*positions, 2), len(positions), binary_shape=shape)

    def scores(data: Data, kind: str) -> Problem:
        values = _at_positions(data, layout)
        own_inputs = replace(
            inputs, logits=replace(data, values=reshaped(values, data.values.shape))
        )
        own_settings = settings if kind == settings.kind else settings.changed(from_=kind)
        return Problem(own_inputs, own_settings, layout, _pairs(values, kind))

    problem = scores(inputs.logits, settings.kind)
    if inputs.other:
        other = scores(inputs.other, settings.options.from_b or settings.kind)
        problem = replace(problem, other=replace(other, kind_option="--from-b"))
    if inputs.labels is None:
        return problem
    problem = replace(problem, labels=_at_positions(inputs.labels, layout))
    return _with_answers(views.counted_from_zero(problem))


def _at_positions(data: Data, layout: Layout) -> Array:
    if not agree(data.values.shape, layout.positions):
        raise InputError(
            f"With --binary, each value has its own label, but {data.source} has the shape "
            f"{shape_text(data.values.shape)}, not {shape_text(layout.user_shape)}."
        )
    return reshaped(in_c_order(data.values), layout.positions)


def _pairs(values: Array, kind: str) -> Array:
    def read(box: Box) -> NDArray[Any]:
        yes = values[box[:-1]]
        pairs = np.empty((*yes.shape, 2))
        pairs[..., 1] = yes
        if kind == "logits":
            pairs[..., 0] = 0.0
        elif kind == "probabilities":
            pairs[..., 0] = 1 - pairs[..., 1]
        else:
            pairs[..., 0] = np.log(np.maximum(-np.expm1(pairs[..., 1]), 0))
        return pairs[..., box[-1]]

    return Computed((*values.shape, 2), np.dtype(np.float64), read)


def _scored_labels(problem: Problem) -> Iterator[tuple[Box, NDArray[Any], core.Bools]]:
    """Yield the labels a piece at a time, with which of them are neither ignored nor masked."""
    assert problem.labels is not None
    positions, masks = problem.layout.positions, problem.inputs.mask
    keeps = [reshaped(m.values, positions) for m in masks if agree(m.values.shape, positions)]
    for box, values in pieces(problem.labels):
        counts = np.isin(values, problem.ignored, invert=True)
        for keep in keeps:
            counts &= keep[box] != 0
        yield box, values, counts


def _meaning(problem: Problem, meaning: tuple[tuple[str, str], ...]) -> Problem:
    assert problem.inputs.labels is not None
    labels = replace(problem.inputs.labels, meaning=problem.inputs.labels.meaning or meaning)
    return replace(problem, inputs=replace(problem.inputs, labels=labels))


def _distinct_labels(problem: Problem) -> NDArray[Any]:
    """Return the lowest few of the scored labels."""
    assert problem.labels is not None
    distinct = np.zeros(0, problem.labels.dtype)
    for _, values, counts in _scored_labels(problem):
        distinct = np.union1d(distinct, values[counts])[:7]
    return distinct


def _with_a_positive(problem: Problem, data: Data) -> Problem:
    """Return the problem with one of two numbers as yes: that of --positive, or 1 against -1."""
    stored, first, ignored = problem.labels, problem.settings.first_label, problem.ignored
    assert stored is not None
    distinct, positive = _distinct_labels(problem), problem.settings.options.positive
    if positive and distinct.dtype.kind == "b":
        positive = {"true": "1", "false": "0"}.get(positive.casefold(), positive)
    number_of = {str(label + first).removesuffix(".0"): label for label in distinct.tolist()}
    answers = answers_among(list(number_of), positive, data.source)
    yes = [number_of[word] for word in answers.yes]
    decision = answers.decision(data.source, is_stated=positive is not None)
    problem = replace(
        problem, labels=mapped(stored, lambda y: np.isin(y, yes)), ignored=(), reading=(decision,)
    )
    kept = views.keeping(problem, mapped(stored, lambda y: np.isin(y, ignored, invert=True)))
    kept = replace(
        kept, inputs=replace(kept.inputs, labels=replace(data, answers=answers.spellings))
    )
    return _meaning(kept, answers.meaning)


def _with_answers(problem: Problem) -> Problem:
    """Return the problem with whole labels as class indices, or with fractions as targets."""
    labels, data, ignored = problem.labels, problem.inputs.labels, problem.ignored
    assert labels is not None and data is not None
    if problem.settings.options.positive is not None and not data.were_names:
        return _with_a_positive(problem, data)
    has_0 = has_255 = has_others = has_fractions = False
    are_signs = not problem.settings.first_label
    wrong: tuple[Box, int, float] | None = None
    for box, values, counts in _scored_labels(problem):
        positive = values[counts & (values != 0)]
        has_0 |= len(positive) < int(np.count_nonzero(counts))
        has_255 |= bool((positive == 255).any())
        has_others |= bool((positive != 255).any())
        has_fractions |= bool((positive < 1).any())
        are_signs = are_signs and not has_0 and bool((abs(positive) == 1).all())
        if wrong is None and not ((positive > 0) & (positive <= 1)).all():
            first = int((counts & ~((values >= 0) & (values <= 1))).argmax())
            wrong = box, first, float(values.flat[first])
    if wrong and are_signs:
        return _with_a_positive(problem, data)
    yes = ["1" if has_others else "255"] if has_others or has_255 else []
    no = ["0"] if has_0 else []
    problem = _meaning(problem, Answers(yes, no).meaning)
    if has_255 and not has_others:
        note("mask-of-255", f"{data.source} holds only 0 and 255, so 255 is read as 1.")
        return replace(problem, labels=mapped(labels, lambda y: np.where(y == 255, 1, y)))
    if wrong:
        flat = np.ravel_multi_index(index_of(*wrong[:2]), problem.layout.positions)
        place = data.place([int(at) for at in np.unravel_index(flat, data.values.shape)])
        raise InputError(
            f"{data.source} holds the label {wrong[2] + problem.settings.first_label:.9g} at "
            f"{place}, but a binary label lies between 0 and 1. If there are two labels, name the "
            "one that means yes with --positive. If the value marks positions to leave out, give "
            "it to --ignore-label."
        )
    if not has_fractions:
        return problem
    targets = _pairs(mapped(labels, lambda y: np.nan_to_num(y).clip(0, 1)), "probabilities")
    soft = replace(problem, layout=replace(problem.layout, soft=True), labels=targets, ignored=())
    return views.keeping(soft, mapped(labels, lambda y: np.isin(y, ignored, invert=True)))
