"""The shape rules: how the labels line up with the logits, once the class axis is known."""

from dataclasses import replace
from math import prod

import numpy as np

from sce_cli.arrays import Shape
from sce_cli.arrays.boxes import squeezed, without
from sce_cli.arrays.reductions import sums_to_one
from sce_cli.arrays.scratch import in_memory, reshaped
from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, warn
from sce_cli.base.words import counted, shape_text
from sce_cli.formats.data import Data
from sce_cli.problem.layout import Layout, agree
from sce_cli.problem.settings import Settings

BINARY_ADVICE = "If each value answers its own yes-or-no question, add --binary."


class Misfit(InputError):
    """Labels whose shape does not fit the logits."""


class Shapes:
    """The logits' shape under --shape. A vector counts as 1×C, and `repeats` fills a batch."""

    def __init__(self, logits: Data, settings: Settings) -> None:
        self.logits, self.settings = logits, settings
        shape, self.repeats = self._wanted_shape()
        self.is_vector = len(shape) == 1
        self.shape = (1, *shape) if self.is_vector else shape
        axis = settings.options.axis
        if axis is not None and not -len(shape) <= axis < len(shape):
            raise InputError(
                f"--axis {axis} is out of range: {logits.source} is {shape_text(shape)}, "
                f"so the axis must lie between {-len(shape)} and {len(shape) - 1}."
            )
        self.axis = 1 if self.is_vector else None if axis is None else axis % len(shape)
        if self.repeats and self.axis == 0:
            raise self._disagreement(shape)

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

    def layout(self, labels: Data | None) -> Layout:
        axis, source = self.axis, self.logits.source
        assert axis is not None
        layout = Layout(self.shape, axis) if labels is None else self._with_labels(labels, axis)
        if layout.classes > limits.CLASSES:
            raise InputError(
                f"{source} has {layout.classes:,} classes on axis {layout.user_axis}; the limit is "
                f"{limits.CLASSES:,}. If the classes lie on another axis, give --axis or --shape."
            )
        if not (layout.repeats_logits or self.repeats):
            return replace(layout, is_vector=True) if self.is_vector else layout
        also = ", and so are its labels" if layout.repeats_labels else ""
        batch = f"is repeated over a batch of {layout.shape[0]:,}"
        note("repeated", f"{source} holds one sample, which {batch}{also}.")
        return replace(layout, repeats_logits=True)

    def _with_labels(self, labels: Data, axis: int) -> Layout:
        if layout := self.as_indices(labels, axis):
            return layout
        if layout := self.as_targets(labels, axis):
            if not are_distributions(labels, layout):
                self._refuse_other_targets(labels, axis)
            return layout
        if layout := self.over_a_batch(labels, axis):
            return layout
        raise self.misfit(labels, axis)

    def _label_shapes(self) -> list[Shape]:
        """Return the shapes that labels may go with: the batch, and one sample that fills it."""
        return [self.shape, (1, *self.shape[1:])] if self.repeats else [self.shape]

    def as_indices(self, labels: Data, axis: int) -> Layout | None:
        for shape in self._label_shapes():
            if agree(labels.values.shape, without(shape, axis)):
                return Layout(self.shape, axis, repeats_labels=shape != self.shape)
        return None

    def as_targets(self, labels: Data, axis: int) -> Layout | None:
        """Return the layout if the labels have the shape of one-hot or soft targets."""
        given = labels.values.shape
        for shape in self._label_shapes():
            own_shapes = (squeezed(shape), squeezed(self.logits.values.shape))
            if squeezed(given) in own_shapes and prod(given) == prod(shape):
                if len(squeezed(shape)) == 1 and _are_indices(labels):
                    return None
                return Layout(self.shape, axis, repeats_labels=shape != self.shape, soft=True)
        return None

    def _refuse_other_targets(self, labels: Data, axis: int) -> None:
        claim = (
            f"{labels.source} has the logits' shape, {shape_text(labels.values.shape)}, so it "
            "holds one-hot or soft targets, but they are not shares that sum to 1 along axis "
            f"{0 if self.is_vector else axis}"
        )
        if not self.settings.imitates:
            raise Misfit(
                f"{claim}. If they should, normalise them, or add --like to use them as they are."
            )
        warn("unnormalized-targets", f"{claim}. They are used as they are. {BINARY_ADVICE}")

    def over_a_batch(self, labels: Data, axis: int) -> Layout | None:
        """Return the layout that repeats one sample's logits for a batch of labels, if one fits."""
        own, given = Layout(self.shape, axis), labels.values.shape
        if own.samples > 1 or self.repeats or self.logits.batches:
            return None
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
            return layout
        if squeezed(given) == squeezed(layout.shape) and are_distributions(labels, layout):
            return replace(layout, soft=True)
        return None

    def misfit(self, labels: Data, axis: int) -> Misfit:
        """Return the error for labels of the wrong shape, with the likeliest cause."""
        positions, given = without(self.shape, axis), labels.values.shape
        advice = "Check that they belong together; --axis and --shape change the reading."
        if prod(given) == prod(positions):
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
        elif (labels.lines or self.logits.lines) and (
            abs(prod(given) - prod(positions)) == 1 or given == (self.shape[0] + 1, *self.shape[1:])
        ):
            advice = "One row is over: --header or --no-header says whether it holds names."
        return Misfit(
            f"The labels in {labels.source} (shape {shape_text(given)}) do not fit "
            f"{self._what_it_needs(axis)} {advice}"
        )

    def _what_it_needs(self, axis: int) -> str:
        """Return the logits' shape with that of the labels which would fit them."""
        positions, source = without(self.shape, axis), self.logits.source
        if self.settings.options.head is not None:
            source = f"the head's output for {source}"
        shape, axis = (self.shape[1:], 0) if self.is_vector else (self.shape, axis)
        if len(shape) == 3 and self.axis is None and not self.settings.imitates:
            # C×H×W and N×T×C are as common as N×C×T, so naming an axis would mislead.
            needs = "It needs labels in its shape without the classes' axis"
        else:
            needs = (
                f"With the classes on axis {axis} it needs {counted(prod(positions), 'label')}, "
                f"shaped {shape_text(positions)}"
            )
        return f"{source} (shape {shape_text(shape)}). {needs}, or targets in its own shape."


def are_distributions(targets: Data, layout: Layout, *, at_a_glance: bool = False) -> bool:
    shape = (1, *layout.shape[1:]) if layout.repeats_labels else layout.shape
    return sums_to_one(reshaped(targets.values, shape), layout.axis, at_a_glance=at_a_glance)


def _are_indices(labels: Data) -> bool:
    """Return whether as many labels as a vector has classes are indices, rather than one target."""
    if labels.were_names:  # cat, dog, cat has become 0, 1, 0, but is no one-hot target
        return True
    values = in_memory(labels.values).astype(np.float64)
    return not np.isin(values, (0, 1)).all() and bool((values == np.round(values)).all())
