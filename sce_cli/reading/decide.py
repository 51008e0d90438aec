"""From a call to its reading, once: the parts, the rows, the task, the labels, axis and shift.

The first batch suggests each, and later ones are looked at where it leaves something open.
`evidence` then has the whole input bear the reading out.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import prod
from typing import Any

from sce_cli.arrays.boxes import squeezed
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.roles import AGAINST, LABELS, LABELS_OF_B, LOGITS, MASK, OTHER, ROLES
from sce_cli.base.words import listed
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.maths.conventions import TOKEN_LOGPROBS
from sce_cli.problem import classes
from sce_cli.problem.batches import Batches, holds_replies, settings_of
from sce_cli.problem.bind import bind, named_by_its_index, scores_in
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.inputs import Inputs
from sce_cli.problem.labels import numeric_names
from sce_cli.problem.prepare import with_rereadable_logits
from sce_cli.problem.reading import FEWEST, Decision, Join, Reading
from sce_cli.problem.settings import Settings
from sce_cli.problem.shapes import Shapes
from sce_cli.problem.token_logprobs import refuse_what_needs_classes
from sce_cli.reading import axes, label_order, provisos, rows, sequences, task
from sce_cli.reading.parts import Chooser, Found
from sce_cli.reading.text_blocks import shape_in_blocks


def decide(batches: Batches, *, one_pass: bool = False) -> Dataset:
    """Return the batches under their reading, or ask. With `one_pass`, logits may stay piped."""
    call = batches.call
    settings = settings_of(call.options, softmax_only=call.labels_are == "unused")
    decider = _Decider(batches, _with_any_replies(batches, settings))
    reading, batch = decider.of_the_parts(), decider.chooser.batch
    first_source = batch[0].source
    is_read_twice = len(first_source.parts) == 1 and any(
        o.source is first_source for o in batch[1:]
    )
    streams = one_pass and not is_read_twice
    inputs = bind(batch, reading, batches.shared.heads, streams=streams)
    if reading.settings.has_classes and not reading.settings.binary:
        reading = decider.with_the_axis(inputs)
    if any(rival.axis is not None for rival in reading.rivals):
        inputs, streams = with_rereadable_logits(inputs), False
    return Dataset(batches, reading, inputs, streams)


def _with_any_replies(batches: Batches, settings: Settings) -> Settings:
    """Take a server's reply for token log-probabilities, which have no classes or labels."""
    call, source = batches.call, batches.opened(0, settings)[0].source
    if holds_replies(source):
        if call.options.from_ not in (None, TOKEN_LOGPROBS):
            raise InputError(
                f"{source.name} is a server's reply, which holds token log-probabilities. Leave "
                "--from out."
            )
        settings = settings.changed(from_=TOKEN_LOGPROBS)
    if TOKEN_LOGPROBS in (settings.kind, call.options.from_b):
        refuse_what_needs_classes(call.command, settings, call.argument(LABELS) is not None)
    return settings


class _Decider:
    """Each step adds to the reading so far."""

    def __init__(self, batches: Batches, settings: Settings) -> None:
        self.batches, self.call, self.heads = batches, batches.call, batches.shared.heads
        self.chooser = Chooser(batches, settings)
        given = batches.shared.names if settings.has_classes else batches.shared.opener.tokens.names
        self.so_far = Reading(settings, names=given)
        self.scores, self.labels, self.seen = self.chooser.scores_and_labels()
        self.logits = scores_in(self.scores.source, self.scores.parts, self.heads, streams=True)
        self.stored = self.labels.values() if self.labels else None
        self.found = [self.scores]

    @property
    def settings(self) -> Settings:
        return self.so_far.settings

    @property
    def named(self) -> Data:
        """Return the logits under the class names that are known so far."""
        given = self.so_far.names if self.settings.has_classes else None
        return classes.with_names(self.logits, given, self.settings.binary)

    def set(self, **fields: Any) -> None:
        self.so_far = replace(self.so_far, **fields)

    def add(self, field: str, *items: Any) -> None:
        self.set(**{field: (*getattr(self.so_far, field), *items)})

    def settle(self, **options: Any) -> None:
        self.so_far = self.so_far.changed(**options)
        self.chooser.settings = self.settings

    def of_the_parts(self) -> Reading:
        """Return the reading but for its axis, which only the lined-up inputs show."""
        self._task()
        self.logits = named_by_its_index(self.logits, self.scores.source, self.settings)
        if self.call.labels_are == "unused" or not self.settings.has_classes:
            self.labels = self.stored = None
        chooser, scores, labels = self.chooser, self.scores, self.labels
        if labels and self.stored:
            self.found.append(labels)
            provisos.ask_if_both_hold_both(chooser, scores, labels)
            provisos.ask_if_the_labels_are_a_model(chooser, scores, labels)
            provisos.ask_about_soft_targets(chooser, scores, labels)
            terms, rivals = provisos.of_the_scores(chooser, scores, labels, self.seen)
            self.set(provisos=tuple(terms), rivals=tuple(rivals))
            self._meaning_of_the_labels(labels, self.stored)
        self._partners()
        self._rows()
        if labels and self.stored:
            self._shift(labels, self.stored)
            self.add("provisos", *provisos.of_the_labels(chooser, scores, labels, self.seen))
        keys = {own for join in self.so_far.joins for own, _ in join.key if join.to == 0}
        provisos.note_what_is_unused(chooser, scores, keys, has_labels=bool(labels))
        self.add("decisions", *(self._decision(f) for f in self.found if f.pick.role in ROLES))
        self.set(picks=tuple(found.pick for found in self.found), dicts=tuple(chooser.dicts))
        self.set(
            lists_unused_masks=self.call.labels_are != "unused" and not self.call.argument(MASK)
        )
        return self.so_far

    def _task(self) -> None:
        """Settle what a head gives, and what a vector is."""
        if self.heads and self.heads.applies(to_b=False):
            self.settle(from_="logits", axis=None if self.settings.binary else -1)
        argument, size = self.chooser.batch[0].argument, prod(self.logits.values.shape)
        is_a_short_list = isinstance(argument.value, list | tuple) and size <= task.MOST_TYPED
        is_typed = is_a_short_list or not (argument.path or argument.value is not None)
        self.set(is_typed=is_typed, kind_is_open=self.settings.options.from_ is None)
        if not task.is_an_open_vector(self.logits, self.settings):
            return
        if not self.labels or not self.stored:
            task.ask_about_a_lone_vector(self.logits, self.scores.source, self.batches)
        elif not self.logits.class_names:
            is_an_example = (is_typed or size < FEWEST) and not self.batches.is_many
            self._vector(self.labels, self.stored, is_an_example=is_an_example)

    def _vector(self, labels: Found, stored: Data, *, is_an_example: bool) -> None:
        logits, seen = self.logits, self.seen
        if self._has_a_label_for_each_value(labels, stored):
            every = self.chooser.values_of(labels)
            if task.is_binary(logits, every, seen, self.settings, is_an_example=is_an_example):
                self.settle(binary=True)
        elif not is_an_example:
            task.ask_about_several_labels(logits, stored)

    def _has_a_label_for_each_value(self, labels: Found, stored: Data) -> bool:
        if stored.class_names:
            return False
        shape = squeezed(stored.values.shape)
        if shape == squeezed(self.logits.values.shape):
            return True
        if len(shape) != 1 or labels.source is self.scores.source:
            return False
        sides = rows.Side.of(self.scores), rows.Side.of(labels)
        return rows.join_of(*sides, self.call.options.id) is not None  # some may be left over

    def _meaning_of_the_labels(self, labels: Found, stored: Data) -> None:
        logits, seen, theirs = self.logits, self.seen, labels.source.class_list()
        if theirs and logits.class_names not in ((), theirs) and stored.values.dtype.kind != "O":
            advice = "Put them in one order, or give the labels as names."
            raise classes.other_order_error(stored.source, theirs, logits, advice)
        if self.settings.binary:
            task.stop_if_swapped(logits, stored, seen)
            label_order.ask_which_label_is_yes(stored, seen, self.named, self.settings)
            label_order.stop_if_the_score_is_for_no(self.scores, seen, self.settings)
            return
        if not self.so_far.names:
            self.set(names=label_order.sorted_names(stored, seen, logits, self.settings))
        are_targets = stored.class_names or stored.values.shape == logits.values.shape
        is_a_vocabulary = self.so_far.names and self.so_far.names.is_vocabulary
        if are_targets or is_a_vocabulary or not self.named.class_names:
            return
        numbered = logits if numeric_names(logits) else self.named
        if label_order.are_digits_names(seen, numbered, self.settings):
            spelt = listed(numbered.class_names)
            note(
                "labels-as-names",
                f"Taking the labels as the column names of {logits.source}: {spelt}.",
            )
            self.set(digits_are_names=True)
            self.add("decisions", Decision("classes", f"labels as the class names {spelt}"))
            self.add("rivals", *label_order.digits_as_indices(seen, numbered, self.settings))
        elif all(map(cells.is_value, seen.at_least(1))):
            is_open = self.settings.options.first_label is None
            if is_open and label_order.count_from_1(seen, self.scores):
                self.settle(first_label=1)
            self.add("rivals", *label_order.other_orders(self.scores, logits, self.settings))

    def _partners(self) -> None:
        """Find B, the masks, the weights and the groups."""
        chooser = self.chooser
        if (
            self.call.command == "rank"
            and self.labels
            and self.labels.source is not self.scores.source
        ):
            self._labels_beside(self.scores)
        for place, opened in enumerate(chooser.batch[1:], 1):
            if opened.role in (OTHER, AGAINST):
                self.found.append(other := chooser.other_scores(place, self.scores))
                if opened.role is OTHER and not other.pick.name:
                    self._labels_beside(other)
            elif opened.role is not LABELS:
                self.found.append(chooser.partner(place, chooser.outline_of(self.scores)))
            if opened.role.lines_up_with == "classes":
                label_order.ask_about_named_weights(self.found[-1], self.named)
        for found in self.found[1:]:
            is_piped = chooser.batch[found.pick.source].argument.path == "-"
            if is_piped and found.parts == self.scores.parts and found.pick.role is not OTHER:
                raise InputError(
                    f"{self.logits.source} gives the logits, and holds no {found.pick.role.noun} "
                    "beside them. Give those in a file of their own."
                )

    def _labels_beside(self, scores: Found) -> None:
        """Find the labels that were saved with a model, to hold them against those in use."""
        if self.labels:
            with suppress(InputError):  # then it has none
                outline = self.chooser.outline_of(scores)
                own = self.chooser.labels_beside(scores.pick.source, outline, scores, LABELS_OF_B)
                self.found += [own] if own else []

    def _rows(self) -> None:
        """Join each other source to the scores, or else to the labels."""
        stated, paired = self.call.options.id, {self.scores.source}
        main = OTHER if self.call.argument(OTHER) else LABELS
        by_row = [found for found in self.found if found.pick.role.lines_up_with == "positions"]
        partners = [found for found in by_row if found.source is not self.scores.source]
        for found in partners:
            if found.source in paired:
                continue
            paired.add(found.source)
            left, right = rows.Side.of(self.scores), rows.Side.of(found)
            is_main = found.pick.role is main
            # Where the scores have no ids, --id may be meant for the labels and their partners.
            is_for_others = not left.columns and len(partners) > 1
            joined = rows.join_of(
                left, right, stated, needs_the_stated=is_main and not is_for_others
            )
            if not joined and self.labels and found.pick.role.option:
                joined = rows.join_of(rows.Side.of(self.labels), right, stated)
            self._add_the_join(joined, found, is_main=is_main)

    def _add_the_join(
        self, joined: tuple[Join, str] | None, found: Found, *, is_main: bool
    ) -> None:
        is_stated = self.call.options.id == "none"
        if joined:
            self.add("joins", joined[0])
            self.add("decisions", Decision("rows", joined[1]))
        elif is_main:
            text = "paired in order, as --id says" if is_stated else "paired in order"
            self.add("decisions", Decision("rows", text, is_plain=not is_stated))
        if found is self.labels and not joined and not is_stated:
            self.set(is_unkeyed=True)

    def with_the_axis(self, inputs: Inputs) -> Reading:
        logits, labels, stated = inputs.logits, inputs.labels, self.call.options
        is_open = self.settings.options.axis is None
        has_a_shape = stated.shape or self.settings.layer
        if is_open and not has_a_shape and (shape := shape_in_blocks(logits, labels)):
            self.settle(shape=shape, axis=1)
        shapes = Shapes(logits, self.settings)
        if stated.resize:
            axis = axes.of_images(shapes, labels)
        elif self.labels and labels:
            every = zip(*map(self.chooser.values_of, (self.scores, self.labels)), strict=False)
            are_shared = self.batches.shares_labels
            axis = axes.with_labels(shapes, labels, islice(every, 1, None), are_shared=are_shared)
        else:
            axis = axes.without_labels(shapes, inputs, len(self.named.class_names))
        axes.stop_at_one_class(shapes, axis.chosen)
        if is_open:
            self.settle(axis=axis.chosen)
        self.set(axis_must_fit_best=axis.must_fit_best)
        self.add("rivals", *axis.rivals(shapes.shape))
        if self.settings.shift and self.settings.options.shift is None:
            # A framework's own shift is for N×T×C.
            self.settle(shift=len(shapes.shape) == 3 and axis.chosen == -1)
        return self.so_far

    def _shift(self, labels: Found, stored: Data) -> None:
        """Shift labels that are the model's own input, and mask `input_ids` by its attention."""
        chooser, stated = self.chooser, self.call.options
        if labels.parts[0].key in names.SHIFTED_LABELS and stated.shift is None:
            self.settle(shift=False)
            return
        if self.settings.binary:
            return
        are_the_ids = labels.parts[0].key == "input_ids"
        if stated.shift is None:
            ids = [] if are_the_ids else sequences.ids_that_equal(labels, chooser)
            if ids or are_the_ids:
                self.found += ids
                self.settle(shift=sequences.shift_or_ask(self.logits, self.settings))
        if are_the_ids and self.call.argument(MASK) is None:
            self.found += sequences.attention_mask(chooser, stored)

    def _decision(self, found: Found) -> Decision:
        role, source, parts = found.pick.role, found.source, found.parts
        text = source.describe(parts)
        if role in (LOGITS, OTHER) and self.heads and self.heads.applies(to_b=role is OTHER):
            return Decision(role.title, f"{text} times {self.heads.in_words(of_b=role is OTHER)}")
        is_named_so = len(parts) == 1 and parts[0].key in (role.name, role.name[:-1])
        return Decision(role.title, text, is_plain=is_named_so or len(parts) == len(source.parts))
