"""Which axis holds the classes. docs/reading.md has the rules."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import pieces, squeezed, without
from sce_cli.base.notices import note, stop, warn
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import listed, shape_text
from sce_cli.formats.data import Data
from sce_cli.problem.dataset import SHARED_LABELS
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.layout import Layout, agree
from sce_cli.problem.pairing import class_axis_in
from sce_cli.problem.reading import Rival
from sce_cli.problem.resize import image_shape
from sce_cli.problem.settings import Settings
from sce_cli.problem.shapes import BINARY_ADVICE, Shapes, are_distributions
from sce_cli.reading import edits

_RESIZED = Edit("the logits are images of another size", {"resize": True})


class Axis(NamedTuple):
    """Axes count from the end, which holds for a batch and for one sample alike."""

    chosen: int
    others: tuple[int, ...] = ()  # that the labels fit as well
    must_fit_best: bool = False  # since nothing but the result speaks for it

    def rivals(self, shape: Shape) -> list[Rival]:
        in_use = edits.on_axis(shape, self.chosen % len(shape))
        return [
            Rival("wrong-axis", in_use, (edits.on_axis(shape, axis % len(shape)),), axis=axis)
            for axis in self.others
        ]


def _usual_axis(shape: Shape, settings: Settings) -> int | None:
    convention = settings.convention
    axis = convention.axis
    if len(shape) > 3 and convention.image_axis is not None:
        axis = convention.image_axis
    return axis % len(shape) if axis is not None and -len(shape) <= axis < len(shape) else None


def with_labels(
    shapes: Shapes, labels: Data, later: Iterable[tuple[Data, Data]], *, are_shared: bool
) -> Axis:
    """Return the axis that the labels fit, or ask. `later` are the other batches of both."""
    shape, settings, source = shapes.shape, shapes.settings, shapes.logits.source
    usual, fitting = _usual_axis(shape, settings), _fitting(shapes, labels)
    if not fitting:
        raise _misfit(shapes, labels, usual, SHARED_LABELS if are_shared else "")
    if len(shape) > 2 and len(fitting) > 1 and usual not in fitting:
        for logits, own in later:  # whose shapes may leave one
            if len(logits.values.shape) == len(shape):
                fitting = [
                    a for a in fitting if a in _fitting(Shapes(logits, settings), own)
                ] or fitting
            if len(fitting) == 1:
                break
    where = f"{source} ({shape_text(shape)})"
    axis = usual if usual in fitting else 1 if 1 in fitting else fitting[0]
    assert axis is not None
    if len(fitting) > 1 and axis not in (1, usual):
        raise Question(
            f"The labels fit axes {listed(fitting)} of {where} equally well.",
            [edits.on_axis(shape, each) for each in reversed(fitting)],
        )
    if shapes.axis is None and usual not in (None, axis):
        note(
            "framework-axis",
            f"Taking axis {axis} of {where} as the classes, since the labels fit it. "
            f"{settings.convention.title} itself would refuse these shapes: it takes axis "
            f"{usual}, so move the classes there before its loss.",
        )
    others = tuple(each - len(shape) for each in fitting if each != axis and shape[each] > 1)
    is_told = axis == usual and not (settings.shift and axis < len(shape) - 1)
    must_fit_best = bool(others) and len(shape) > 2 and not is_told
    return Axis(axis - len(shape), () if shapes.logits.header else others, must_fit_best)


def _fitting(shapes: Shapes, labels: Data) -> list[int]:
    """Return the axes that the labels fit as indices, else as targets, else over a batch."""
    shape, usual = shapes.shape, _usual_axis(shapes.shape, shapes.settings)
    axes = [a for a in range(shapes.repeats, len(shape)) if shape[a] > 1 or a in (1, usual)]
    axes = axes if shapes.axis is None else [shapes.axis]

    def as_targets(axis: int) -> bool:
        layout = shapes.as_targets(labels, axis)
        return layout is not None and are_distributions(labels, layout, at_a_glance=True)

    # N×1×C targets on a framework's last axis would also fit axis 1, as indices of one class.
    if usual is not None and usual in axes and shape[usual] > 1 and as_targets(usual):
        return [usual]
    if found := [axis for axis in axes if shapes.as_indices(labels, axis)]:
        return found
    if not shapes.as_targets(labels, axes[0]):
        return [axis for axis in axes if shapes.over_a_batch(labels, axis)]
    found, told = list(filter(as_targets, axes)), usual if shapes.axis is None else shapes.axis
    # A framework takes targets that do not sum to 1, but a vector of those is a binary model's.
    is_taken = shapes.settings.imitates and (len(squeezed(shape)) > 1 or _has_fractions(labels))
    return found or ([told] if told is not None and is_taken else [])


def _has_fractions(labels: Data) -> bool:
    return any((part % 1).any() for _, part in pieces(labels.values))


def _misfit(shapes: Shapes, labels: Data, usual: int | None, advice: str) -> Question:
    shape, given = shapes.shape, labels.values.shape
    axis = next(each for each in (shapes.axis, usual, 1) if each is not None)
    if shapes.as_targets(labels, axis):
        text = (
            f"{labels.source} has a value for each of {shapes.logits.source} "
            f"({shape_text(given)}), as a binary model's labels do. As one-hot or soft targets "
            "they would be shares that sum to 1: normalise them, or add --like to use them as "
            "they are."
        )
        return Question(text, [edits.BINARY])
    ways = [_RESIZED] if len(given) >= 2 and len(shape) >= 3 and not shapes.settings.shift else []
    if len(given) > len(shapes.logits.values.shape) and labels.values.dtype.kind == "f":
        ways = [edits.SWAPPED]
    is_transposed = prod(given) == prod(without(shape, axis))
    return Question(
        f"{shapes.misfit(labels, axis)} {advice}".strip(), [] if is_transposed else ways
    )


def without_labels(shapes: Shapes, inputs: Inputs, named_classes: int) -> Axis:
    """Return the framework's axis, or the one that a mask, the names or B show, or else axis 1."""
    shape, convention = shapes.shape, shapes.settings.convention
    usual = _usual_axis(shape, shapes.settings) if convention.is_sure_of_its_axis else None
    longer = [axis for axis, length in enumerate(shape) if length > 1]
    masks = [mask.values.shape for mask in (*inputs.mask, *inputs.unused_masks)]
    signs = [[axis for axis in longer if agree(mask, without(shape, axis))] for mask in masks]
    signs.append([axis for axis in longer if shape[axis] == named_classes])
    if inputs.other and (other := inputs.other.values.shape) != shape:
        signs.append([axis for axis in longer if class_axis_in(other, shape, axis) is not None])
    shown = next((sign[0] for sign in signs if len(sign) == 1 and len(shape) > 2), None)
    if (axis := next((a for a in (shapes.axis, usual, shown) if a is not None), None)) is not None:
        return Axis(axis - len(shape))
    has_channels_last = len(shape) > 3 and shape[-1] < min(shape[1:-1])
    if len(shape) != 3 and not has_channels_last:
        return Axis(1 - len(shape))
    likely = (2, 1, 0) if len(shape) == 3 else (len(shape) - 1, 1)
    axes = [axis for axis in likely if axis in longer] or [1]
    if len(longer) <= 1:
        return Axis(axes[0] - len(shape))
    raise Question(
        f"{shapes.logits.source} is {shape_text(shape)}, and nothing shows which axis holds the "
        "classes. Language models and Keras put them last, and PyTorch's images second.",
        [edits.on_axis(shape, axis) for axis in axes],
    )


def of_images(shapes: Shapes, labels: Data | None) -> Axis:
    """Return the axis under --resize. Ask if the other end keeps the proportions better."""
    logits, shape, settings = shapes.logits, shapes.shape, shapes.settings
    if shapes.axis is not None:
        return Axis(shapes.axis - len(shape))
    is_last = settings.convention.axis == -1 and _usual_axis(shape, settings) == len(shape) - 1
    axis, other = (-1, -3) if is_last else (-3, -1)
    if labels is None or len(shape) < 3:
        return Axis(-1)  # which --resize refuses
    size = image_shape(labels.values.shape, shape, axis % len(shape))[-2:]

    def stretch(class_axis: int) -> float:
        height, width = without(shape, class_axis % len(shape))[-2:]
        ratio = height * size[-1] / (width * size[0])
        return max(ratio, 1 / ratio)

    def is_distorted() -> bool:
        """Images are often squashed to a square, so only a large stretch or an exact fit tells."""
        own, rival = stretch(axis), stretch(other)
        return own > 2 * rival or (rival == 1 and own > 1)

    if len(size) == 2 and is_distorted():
        axis, other = axis % len(shape), other % len(shape)
        raise Question(
            f"With the classes on axis {axis} of {logits.source} ({shape_text(shape)}), --resize "
            f"would distort {shape_text(without(shape, axis)[-2:])} to {shape_text(size)}.",
            [edits.on_axis(shape, other), edits.on_axis(shape, axis)],
        )
    return Axis(axis, (other,))


def stop_at_one_class(shapes: Shapes, axis: int) -> None:
    shape = shapes.shape
    if shape[axis] > 1:
        return
    layout = Layout(shape, axis % len(shape), shapes.is_vector)
    text = (
        f"Axis {layout.user_axis} of {shapes.logits.source} ({shape_text(layout.user_shape)}) "
        "holds one class, so every probability is 1 and every loss 0."
    )
    if shapes.settings.imitates:
        warn("one-class", f"{text} Check --axis. {BINARY_ADVICE}")
    else:
        longer = [edits.on_axis(shape, each) for each, length in enumerate(shape) if length > 1]
        stop("one-class", text, [edits.BINARY, *longer])
