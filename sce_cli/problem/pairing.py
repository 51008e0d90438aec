"""Lining up the two inputs of `compare`, which may hold their classes on different axes."""

from dataclasses import replace

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import inserted, squeezed, without
from sce_cli.arrays.scratch import reshaped
from sce_cli.arrays.views import repeated
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import shape_text
from sce_cli.formats.data import Data
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.layout import agree
from sce_cli.problem.problem import Problem


def class_axis_in(shape: Shape, own: Shape, axis: int) -> int | None:
    """Return where `shape` holds the classes, if it is `own` with at most that axis moved."""
    positions = without(own, axis)
    fitting = [to for to in range(len(own)) if inserted(positions, to, own[axis]) == shape]
    return axis if axis in fitting else max(fitting, default=None)


def lined_up_with(problem: Problem, other: Data) -> Problem:
    """Return the problem of the logits B, at the same positions as A's."""
    layout, settings, shape = problem.layout, problem.settings, other.values.shape
    own = problem.inputs.logits.values.shape
    axis = class_axis_in(shape, layout.shape, layout.axis)
    if shape == own or squeezed(shape) == squeezed(own):
        one_sample = (1, *layout.shape[1:]) if layout.repeats_logits else layout.shape
        logits = repeated(reshaped(other.values, one_sample), layout.shape)
    elif axis is not None:
        layout, logits = replace(layout, shape=shape, axis=axis), other.values
        if axis != problem.layout.axis:
            note(
                "classes-moved",
                f"{other.source} ({shape_text(shape)}) holds its classes on axis {axis}, and "
                f"{problem.source} on axis {problem.layout.axis}. They are compared class by "
                "class; code that reads both must transpose one.",
            )
    elif agree(shape, layout.shape):
        logits = reshaped(other.values, layout.shape)
    else:
        raise InputError(
            f"{problem.source} is {shape_text(own)}, but {other.source} is {shape_text(shape)}. "
            "Both must hold the same positions and classes."
        )
    settings = settings.changed(from_=settings.options.from_b or settings.kind)
    return Problem(Inputs(other), settings, layout, logits, kind_option="--from-b")
