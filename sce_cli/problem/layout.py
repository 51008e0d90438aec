"""The shape rules: which axis holds the classes, and how the labels line up with the logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import pieces, replaced, squeezed, without
from sce_cli.arrays.reductions import sums_to_one
from sce_cli.arrays.scratch import in_memory, reshaped
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop, warn
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import counted, listed, shape_text
from sce_cli.maths import core
from sce_cli.problem.data import Data
from sce_cli.problem.settings import Settings

_BINARY = "If each value answers its own yes-or-no question, add --binary."
BINARY = Edit("each value answers its own yes-or-no question", {"binary": True})
BINARY_PROBABILITIES = Edit(
    "each is the probability of yes to its own question", {"from_": "probabilities", "binary": True}
)
_BINARY_LOGITS = Edit(
    "each is the logit of yes to its own question", {"from_": "logits", "binary": True}
)
SWAPPED = Edit("the labels came first", inputs=("labels", "logits"))
_RESIZED = Edit("the logits are images of another size", {"resize": True})
FEWEST = 5  # positions; fewer logits may look like probabilities by chance
_MANY_VALUES = 10  # more than a typed prediction with as many answers has


class Misfit(Question):
    """Labels whose shape does not fit the logits."""


@dataclass(frozen=True)
class Layout:
    """How the logits are read. A vector counts as 1×C."""

    shape: Shape
    axis: int
    is_vector: bool = False
    repeats_logits: bool = False
    repeats_labels: bool = False
    soft: bool = False  # the labels are one-hot or soft targets, not indices
    binary_shape: Shape | None = None  # under --binary: the values' own shape
    has_classes: bool = True  # False for token log-probabilities
    padding: int = 0  # stored classes past --vocab-size
    # Where the positions are one flat list of sequences: the start of each, and the end of all.
    starts: core.Ints | None = field(default=None, compare=False)

    @property
    def classes(self) -> int:
        return self.shape[self.axis]

    @property
    def has_classes_last(self) -> bool:
        return prod(self.shape[self.axis + 1 :]) == 1

    @property
    def positions(self) -> Shape:
        return without(self.shape, self.axis)

    @property
    def is_one_sample(self) -> bool:
        """C×H×W has no batch axis."""
        return self.axis == 0 and len(self.shape) >= 3

    @property
    def samples(self) -> int:
        if self.starts is not None:
            return len(self.starts) - 1
        return 1 if self.is_one_sample else self.positions[0]

    @property
    def sample_shape(self) -> Shape:
        return self.positions if self.is_one_sample else self.positions[1:]

    @property
    def index_titles(self) -> list[str]:
        """Return what the indices of a position are called."""
        axes = len(self.sample_shape) + (self.starts is not None)
        usual = {1: ["position"], 2: ["row", "column"]}
        within = usual.get(axes, [f"index_{axis}" for axis in range(axes)])
        return within if self.is_one_sample else ["sample", *within]

    @property
    def user_shape(self) -> Shape:
        if not self.has_classes:
            return self.positions
        shape = replaced(self.shape, self.axis, self.classes + self.padding)
        return self.binary_shape or (shape[1:] if self.is_vector else shape)

    @property
    def user_axis(self) -> int | None:
        if self.binary_shape or not self.has_classes:
            return None
        return 0 if self.is_vector else self.axis

    @property
    def batch_size(self) -> int:
        """Return the batch size as Caffe counts it."""
        return (
            self.samples
            if self.binary_shape or not self.has_classes
            else prod(self.shape[: self.axis])
        )

    @property
    def label_count(self) -> int:
        """L, for a binary model with N×L values; else 0."""
        return self.positions[1] if self.binary_shape and len(self.positions) == 2 else 0

    @property
    def label_shape(self) -> Shape:
        return self.shape if self.soft else self.positions

    def with_lengths(self, lengths: Sequence[int] | core.Ints) -> "Layout":
        return replace(self, starts=np.r_[0, np.cumsum(lengths)])

    def samples_at(self, flat: Any) -> Any:
        """Return the sequence that each of these flat positions lies in."""
        assert self.starts is not None
        return self.starts.searchsorted(flat, "right") - 1


def agree(first: Shape, second: Shape) -> bool:
    """Return whether one shape is the other with neighbouring axes merged."""
    cuts, other_cuts = ({1, *accumulate(shape, mul)} for shape in (first, second))
    return prod(first) == prod(second) and (cuts <= other_cuts or other_cuts <= cuts)


def axis_edit(shape: Shape, axis: int) -> Edit:
    """Return the edit that puts the classes on this axis."""
    if len(shape) == 2:
        meaning = f"each {'column' if axis == 0 else 'row'} is a sample"
    else:
        meaning = f"axis {axis} holds the {counted(shape[axis], 'class')}"
    return Edit(meaning, {"axis": axis})


def binary_edits(scores: Data, settings: Settings) -> list[Edit]:
    """Return the edits for a binary model. They state the kind where --binary would not ask."""
    is_open = settings.options.from_ is None and settings.kind == "logits"
    if is_open and not scores.named_kind and prod(scores.values.shape) < FEWEST:
        values = in_memory(scores.values)
        if values.min() >= 0 and values.max() <= 1:
            return [BINARY_PROBABILITIES, _BINARY_LOGITS]
    return [BINARY]


def infer_layout(
    logits: Data, labels: Data | None, settings: Settings, known_axis: int | None = None
) -> Layout:
    """Return the layout, or ask. `known_axis` stands in for --axis."""
    layout = _Rules(logits, settings, known_axis).infer(labels)
    if layout.classes > limits.CLASSES:
        raise InputError(
            f"{logits.source} has {layout.classes:,} classes on axis {layout.user_axis}; the limit "
            f"is {limits.CLASSES:,}. If the classes lie on another axis, give --axis or --shape."
        )
    if layout.classes == 1:
        _stop_at_one_class(layout, logits, settings)
    if known_axis is None and settings.options.axis is None and not settings.options.shape:
        _ask_if_unlikely(layout, logits, settings)
    if layout.repeats_logits:
        also = ", and so are its labels" if layout.repeats_labels else ""
        batch = f"is repeated over a batch of {layout.shape[0]:,}"
        note("repeated", f"{logits.source} holds one sample, which {batch}{also}.")
    return layout


def _stop_at_one_class(layout: Layout, logits: Data, settings: Settings) -> None:
    text = (
        f"Axis {layout.user_axis} of {logits.source} ({shape_text(layout.user_shape)}) holds one "
        "class, so every probability is 1 and every loss 0."
    )
    if settings.imitates:
        warn("one-class", f"{text} Check --axis. {_BINARY}")
        return
    longer = [axis_edit(layout.shape, at) for at, length in enumerate(layout.shape) if length > 1]
    stop("one-class", text, binary_edits(logits, settings) + longer)


def _ask_if_unlikely(layout: Layout, logits: Data, settings: Settings) -> None:
    """Ask where the shapes fit, but seldom mean that."""
    source, shape = logits.source, layout.shape
    is_one_each = layout.repeats_logits and shape == (layout.classes,) * 2
    if is_one_each and (logits.is_named_column or layout.classes >= _MANY_VALUES):
        raise InputError(
            f"{source} has one value for each label, but a loss needs a score for every class, "
            "and the top class's alone cannot give it. If these are the classes of one sample, "
            "to be scored against each label, add --axis 0."
        )
    is_square = len(shape) == 3 and shape[1] == shape[2] and shape[1] > 1
    if settings.shift and is_square and layout.axis == 1 and not layout.soft:
        raise Question(
            f"{source} ({shape_text(shape)}) has as many tokens as classes, so either axis could "
            "hold the classes.",
            [axis_edit(shape, 2), axis_edit(shape, 1)],
        )


class _Rules:
    def __init__(self, logits: Data, settings: Settings, known_axis: int | None) -> None:
        axis = known_axis if settings.options.axis is None else settings.options.axis
        self.logits, self.settings = logits, settings
        shape, self.repeats = self._wanted_shape()
        self.is_vector = len(shape) == 1
        self.shape = (1, *shape) if self.is_vector else shape
        self.given_axis = self._counted_from_start(axis, len(shape))
        if axis is not None and self.given_axis is None:
            raise InputError(
                f"--axis {axis} is out of range: {logits.source} is {shape_text(shape)}, "
                f"so the axis must lie between {-len(shape)} and {len(shape) - 1}."
            )
        if self.repeats and self.given_axis == 0:
            raise self._disagreement(shape)
        self.usual_axis = self._counted_from_start(settings.convention.axis, len(shape))
        if self.is_vector:
            self.given_axis = 1

    @staticmethod
    def _counted_from_start(axis: int | None, axes: int) -> int | None:
        return axis % axes if axis is not None and -axes <= axis < axes else None

    def _wanted_shape(self) -> tuple[Shape, bool]:
        """Return the shape that --shape or the net asks for, and whether to repeat one sample."""
        own, given, layer = (
            self.logits.values.shape,
            self.settings.options.shape,
            self.settings.layer,
        )
        wanted = layer.shape if layer else None
        if given:
            wanted = tuple(given)
        if wanted is None:
            return own, False
        if agree(own, wanted):
            return wanted, False
        if len(wanted) > 1 and agree(own, wanted[1:]):
            return wanted, True
        if given:
            raise self._disagreement(wanted)
        note(
            "net-shape",
            f"{self.logits.source} keeps its shape {shape_text(own)}, which does not agree with "
            f"the net's input, {shape_text(wanted)}.",
        )
        return own, False

    def _disagreement(self, wanted: Shape) -> InputError:
        own = self.logits.values.shape
        why = "would be scrambled by" if prod(own) == prod(wanted) else "do not fill"
        return InputError(
            f"The {counted(prod(own), 'value')} of {self.logits.source} ({shape_text(own)}) {why} "
            f"the shape {shape_text(wanted)}. --shape may only split or merge neighbouring axes, "
            "or repeat one sample over a batch."
        )

    def infer(self, labels: Data | None) -> Layout:
        layout = self._without_labels() if labels is None else self._with_labels(labels)
        if self.is_vector and not layout.repeats_logits:
            return replace(layout, is_vector=True)
        return replace(layout, repeats_logits=layout.repeats_logits or self.repeats)

    def _without_labels(self) -> Layout:
        """Return the layout with the classes on axis 1, unless that is as likely wrong."""
        shape = self.shape
        if self.given_axis is not None:
            return Layout(shape, self.given_axis)
        if self.usual_axis is not None and self.settings.convention.is_sure_of_its_axis:
            return Layout(shape, self.usual_axis)
        has_channels_last = len(shape) > 3 and shape[-1] < min(shape[1:-1])
        if len(shape) != 3 and not has_channels_last:
            return Layout(shape, 1)
        likely = (2, 1, 0) if len(shape) == 3 else (len(shape) - 1, 1)
        axes = [axis for axis in likely if shape[axis] > 1] or [1]
        if len(squeezed(shape)) <= 1:
            return Layout(shape, axes[0])
        raise Question(
            f"{self.logits.source} is {shape_text(shape)}, and nothing shows which axis holds the "
            "classes. Language models and Keras put them last, and PyTorch's images second.",
            [axis_edit(shape, axis) for axis in axes],
        )

    def _with_labels(self, labels: Data) -> Layout:
        one_sample = (1, *self.shape[1:])
        if self._is_batch_of_single_tokens(labels):
            return Layout(self.shape, len(self.shape) - 1, soft=True)
        if layout := self._indices(labels, self.shape) or self._targets(labels, self.shape):
            return layout
        if self.repeats and (
            layout := self._indices(labels, one_sample) or self._targets(labels, one_sample)
        ):
            return replace(layout, shape=self.shape, repeats_labels=True)
        if not (self.repeats or self.logits.batches) and (layout := self._over_a_batch(labels)):
            return layout
        raise self._misfit(labels)

    def _is_batch_of_single_tokens(self, labels: Data) -> bool:
        """N×1×C targets on the framework's last axis, which would also fit axis 1 as indices."""
        last = len(self.shape) - 1
        if (
            self.given_axis is not None
            or self.usual_axis != last
            or self.shape[1] != 1
            or self.shape[last] == 1
        ):
            return False
        return labels.values.shape == self.shape and sums_to_one(labels.values, last)

    def _candidates(self, shape: Shape) -> list[int]:
        if self.given_axis is not None:
            return [self.given_axis]
        first = 1 if self.repeats else 0
        axes = range(first, len(shape))
        return [axis for axis in axes if shape[axis] > 1 or axis in (1, self.usual_axis)]

    def _choose(self, fits: Callable[[int], bool], shape: Shape) -> int | None:
        """Return the class axis among those that fit; None if none does."""
        candidates = self._candidates(shape)
        if self.usual_axis in candidates and fits(self.usual_axis):
            return self.usual_axis
        fitting = [axis for axis in candidates if axis != self.usual_axis and fits(axis)]
        if not fitting or self.given_axis is not None:
            return fitting[0] if fitting else None
        where = f"{self.logits.source} ({shape_text(self.shape)})"
        if len(fitting) > 1 and 1 not in fitting:
            raise Question(
                f"The labels fit axes {listed(fitting)} of {where} equally well.",
                [axis_edit(shape, axis) for axis in reversed(fitting)],
            )
        axis = 1 if 1 in fitting else fitting[0]
        if len(fitting) > 1 and len(shape) >= 3:
            note(
                "class-axis",
                f"The labels fit axes {listed(fitting)} of {where}. Taking 1; --axis overrides.",
            )
        elif self.usual_axis is not None:
            note(
                "framework-axis",
                f"Taking axis {axis} of {where} as the classes, since the labels fit it. "
                f"{self.settings.convention.title} itself would refuse these shapes: it takes axis "
                f"{self.usual_axis}, so move the classes there before its loss.",
            )
        return axis

    def _indices(self, labels: Data, shape: Shape) -> Layout | None:
        axis = self._choose(lambda axis: agree(labels.values.shape, without(shape, axis)), shape)
        return None if axis is None else Layout(shape, axis)

    def _targets(self, labels: Data, shape: Shape) -> Layout | None:
        """Return the layout with the labels as one-hot or soft targets; None if they are not."""
        own_shapes = (squeezed(shape), squeezed(self.logits.values.shape))
        size = prod(labels.values.shape)
        if squeezed(labels.values.shape) not in own_shapes or size != prod(shape):
            return None
        is_one_row = len(squeezed(shape)) == 1
        if is_one_row and labels.were_names:
            return None  # cat, dog, cat has become 0, 1, 0, but is no one-hot target
        if is_one_row and size <= limits.CLASSES and _are_answers(labels, self.logits.source):
            return None
        targets = reshaped(labels.values, shape)
        axis = self._choose(lambda axis: sums_to_one(targets, axis), shape)
        if axis is not None:
            return Layout(shape, axis, soft=True)
        if is_one_row and all(np.isin(values, (0, 1)).all() for _, values in pieces(targets)):
            raise Question(
                f"{self.logits.source} has one value for each label, as a binary model does, but "
                "a softmax needs a logit for each class.",
                binary_edits(self.logits, self.settings),
            )
        axis = self.usual_axis if self.given_axis is None else self.given_axis
        where = "any axis" if axis is None else f"axis {0 if self.is_vector else axis}"
        claim = (
            f"{labels.source} has the logits' shape, {shape_text(labels.values.shape)}, so it "
            f"holds one-hot or soft targets, but they are not shares that sum to 1 along {where}"
        )
        if axis is None or not self.settings.imitates:
            raise Question(
                f"{claim}. If they should, normalise them, or add --like to use them as they are.",
                binary_edits(self.logits, self.settings),
            )
        warn("unnormalized-targets", f"{claim}. They are used as they are. {_BINARY}")
        return Layout(shape, axis, soft=True)

    def _over_a_batch(self, labels: Data) -> Layout | None:
        """Return the layout that repeats one sample's logits for a batch of labels, if one fits."""
        given = labels.values.shape
        found: dict[int, Layout] = {}

        def fits(axis: int) -> bool:
            own = Layout(self.shape, axis)
            if own.samples > 1:
                return False
            if own.is_one_sample:
                sample, new_axis = self.shape, 1
            elif axis == 0:  # a column
                sample, new_axis = self.shape[:1], 1
            else:
                sample, new_axis = self.shape[1:], axis
            is_list = len(given) == 1 or (len(sample) == 1 == len(squeezed(given)))
            batch = prod(given) * own.classes // prod(sample) if is_list else given[0]
            layout = Layout((batch, *sample), new_axis, repeats_logits=True)
            if batch > 1 and agree(given, layout.positions):
                found[axis] = layout
            elif squeezed(given) == squeezed(layout.shape) and sums_to_one(
                reshaped(labels.values, layout.shape), new_axis
            ):
                found[axis] = replace(layout, soft=True)
            return axis in found

        axis = self._choose(fits, self.shape)
        return None if axis is None else found[axis]

    def _misfit(self, labels: Data) -> Misfit:
        """Return the error for labels of the wrong shape, with the likeliest cause."""
        axis = next(a for a in (self.given_axis, self.usual_axis, 1) if a is not None)
        positions, given = without(self.shape, axis), labels.values.shape
        advice = "Check that they belong together; --axis and --shape change the reading."
        edits = []
        if len(given) > len(self.logits.values.shape) and labels.values.dtype.kind == "f":
            edits = [SWAPPED]
        elif prod(given) == prod(positions):
            advice = "The count is right but the order of the axes is not: transpose the labels."
        elif self.settings.options.head is not None and given == positions[1:]:
            advice = "If these are the hidden states of every layer, save only the last layer's."
        elif self.logits.batches:
            advice = "If the list's tensors are samples, not batches, save torch.stack of them."
        elif self.settings.shift and given == (*self.shape[:-2], self.shape[-2] - 1):
            advice = "They are one token short, as if shifted already: give them unshifted."
        elif len(self.shape) == 3 and given == (self.shape[0], self.shape[1] + 1):
            advice = "If these are tokens, save the logits whole, or the labels from the second on."
        elif len(given) >= 2 and len(self.shape) >= 3 and given[-2:] != positions[-2:]:
            advice += " If the logits are images of another size, add --resize."
            edits = [_RESIZED]
        elif (labels.lines or self.logits.lines) and (
            abs(prod(given) - prod(positions)) == 1 or given == (self.shape[0] + 1, *self.shape[1:])
        ):
            advice = "One row is over: --header or --no-header says whether it holds names."
        return Misfit(
            f"The labels in {labels.source} (shape {shape_text(given)}) do not fit "
            f"{self._what_it_needs(axis)} {advice}",
            edits,
        )

    def _what_it_needs(self, axis: int) -> str:
        """Return the logits' shape with that of the labels which would fit them."""
        positions, source = without(self.shape, axis), self.logits.source
        if self.settings.options.head is not None:
            source = f"the head's output for {source}"
        shape, axis = (self.shape[1:], 0) if self.is_vector else (self.shape, axis)
        if len(shape) == 3 and self.given_axis is None and self.usual_axis is None:
            # C×H×W and N×T×C are as common as N×C×T, so naming an axis would mislead.
            needs = "It needs labels in its shape without the classes' axis"
        else:
            needs = (
                f"With the classes on axis {axis} it needs {counted(prod(positions), 'label')}, "
                f"shaped {shape_text(positions)}"
            )
        return f"{source} (shape {shape_text(shape)}). {needs}, or targets in its own shape."


def _are_answers(labels: Data, logits_source: str) -> bool:
    """Return whether as many labels as a vector has classes are indices, rather than one target."""
    values = in_memory(labels.values).astype(np.float64).ravel()
    if np.isin(values, (0, 1)).all():
        if core.near_one(values.sum()):
            note(
                "one-hot-target",
                f"Reading {labels.source} as a one-hot target for class {values.argmax()}, "
                f"with {logits_source} as one prediction.",
            )
        return False
    return bool((values == np.round(values)).all())
