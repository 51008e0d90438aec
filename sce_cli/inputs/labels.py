"""What labels mean for one file of logits, and whether two files' labels agree."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import rereadable
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, silenced, warn
from sce_cli.inputs import classes, rows
from sce_cli.inputs.files import Files
from sce_cli.inputs.picked import Picked, Source, either
from sce_cli.problem.data import Data
from sce_cli.problem.settings import Settings
from sce_cli.readers.contents import Hints


class LabelReader(NamedTuple):
    """The names that the logits' own file gives come before those of --names."""

    logits: Data
    named: Data  # the logits under --names
    settings: Settings

    @property
    def by_first_names(self) -> Data:
        return self.logits if self.logits.class_names else self.named

    def hints(self) -> Hints:
        shape, names = self.logits.values.shape, (*self.logits.class_names, *self.named.class_names)
        count = 1 if len(shape) == 1 and names else shape[0]
        has_numeric_header = classes.has_numeric_names(self.logits)
        return Hints(
            self.settings.options.header, count, tuple(dict.fromkeys(names)), has_numeric_header
        )

    def read(self, labels: Data) -> Data:
        """As class indices, or as targets in the order of the classes."""
        options, labels = self.settings.options, replace(labels, values=rereadable(labels.values))
        if labels.source.endswith(":input_ids") and not options.shift:
            note(
                "labels-are-input-ids",
                "The labels are input_ids. A next-token model needs --shift.",
            )
        if labels.class_names:  # a column for each class
            return classes.as_numbers(classes.in_class_order(labels, self.by_first_names))
        if labels.values.dtype.kind == "O":
            labels = classes.as_labels(labels, self.logits, self.named, self.settings)
        if labels.were_names:
            return labels
        numbered = self.logits if classes.has_numeric_names(self.logits) else self.named
        ignored = self.settings.ignore_labels
        return classes.by_numeric_names(labels, numbered, ignored, options.first_label)

    def refuse_two_shards(self, files: Files, labels: Data) -> None:
        """Two files that each hold logits and labels are more likely two shards than a pair."""
        first, second = (files.arguments[role] for role in ("logits", "labels"))
        if second.name or second.real_path in (None, first.real_path) or "other" in files.arguments:
            return
        differ = False
        with suppress(InputError), silenced():  # then one of the files does not hold both
            if self._holds_like_logits(files.open("labels", Hints())):
                own = files.open("logits", Hints()).own_labels(self.logits)
                differ = own is not None and self._differs(own.data, labels)
        if differ:
            raise either(
                f"{first.path} and {second.path} each hold logits and labels, and their labels "
                "differ. For one loss over both, put them in a folder and give that. Otherwise:",
                [first.text, labels.source],
                [first.text],
                [second.text],
            )

    def doubt_other_rows(self, file: Source, other: Data, labels: Data, logits: Picked) -> None:
        """In `compare`, B's own labels show whether its rows are A's."""
        differ = False
        with suppress(InputError), silenced():
            theirs = file.own_labels(other)
            differ = theirs is not None and self._differs(rows.joined(theirs, logits), labels)
        if differ:
            warn(
                "labels-differ",
                f"The labels beside {other.source} differ from {labels.source}, which are used. "
                "Check that both models saw the same rows in the same order.",
            )

    def _holds_like_logits(self, file: Source) -> bool:
        theirs, own = (
            file.logits(None, self.settings.kind, self.settings.binary).data,
            self.logits.values,
        )
        return (
            theirs.values.dtype.kind in ("f", own.dtype.kind)
            and theirs.values.shape[1:] == own.shape[1:]
            and file.own_labels(theirs) is not None
        )

    def _differs(self, unread: Data, labels: Data) -> bool:
        theirs, ours = self.read(unread).values, labels.values
        return theirs.shape != ours.shape or not all(
            np.array_equal(part, ours[box]) for box, part in pieces(theirs)
        )
