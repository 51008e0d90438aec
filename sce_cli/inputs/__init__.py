"""From the command line's arguments to logits, labels and weights."""

from typing import Literal

from sce_cli.arrays.boxes import squeezed
from sce_cli.arrays.scratch import is_piped
from sce_cli.base.messages import InputError, note
from sce_cli.inputs import classes, rows
from sce_cli.inputs.files import Files, parse
from sce_cli.inputs.picked import Picked
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells, names
from sce_cli.readers.contents import Hints

_USUAL_NAMES = {
    "labels": (names.LABELS, names.MAYBE_LABELS),
    "class_weights": (("class_weights", "class_weight"), names.WEIGHTS),
    "sample_weights": (("sample_weights", "sample_weight"), names.WEIGHTS),
}


def load(
    arguments: dict[str, str | None],
    settings: Settings,
    header: bool | None,
    labels_are: Literal["needed", "optional", "unused"],
) -> Inputs:
    """`arguments` holds logits, and any of labels, class_weights and sample_weights."""
    given = {role: parse(text) for role, text in arguments.items() if text is not None}
    files = Files(given)
    logits_file = files.open("logits", Hints(header))
    picked = logits_file.logits(given["logits"].name, settings.kind)
    logits = classes.as_numbers(picked.data)

    def partner(role: str) -> Picked:
        file = files.open(role, _hints(logits, header))
        if name := given[role].name:
            return file.by_name(name)
        found = file.partner(role.replace("_", " "), *_USUAL_NAMES[role], keys=list(picked.keys))
        if found.data.source == logits.source and (
            is_piped(logits.values) or given[role].path == "-"
        ):
            raise InputError(
                f"{logits.source} gives the logits, and holds no {role.replace('_', ' ')} beside "
                "them. Give those in a file of their own."
            )
        return found

    labels = class_weights = sample_weights = None
    if "labels" in given:
        classes.check_same_order(found := partner("labels"), logits)
        labels = rows.joined(found, picked)
    elif labels_are != "unused" and (own := logits_file.own_labels(logits)):
        labels = own.data
    elif labels_are == "needed":
        raise logits_file.missing_labels() or InputError(
            f"There are no labels for {logits.source}. Give them as a second argument, as in: "
            "sce loss 3.2,1.3,0.2 0"
        )
    if "class_weights" in given:
        class_weights = classes.as_numbers(classes.by_class(partner("class_weights"), logits))
    if "sample_weights" in given:
        sample_weights = classes.as_numbers(rows.joined(partner("sample_weights"), picked))
    if labels and not (class_weights or sample_weights or settings.ignore_labels):
        for source in files.unused():
            note(
                f"{source} is not applied. Weights need --sample-weights or --class-weights, "
                "and padding needs --ignore-label."
            )
    if sample_weights and settings.shift and squeezed(sample_weights.values.shape)[1:]:
        note("--shift moves the labels, but not the sample weights.")
    labels = labels and _as_classes(labels, logits, settings)
    return Inputs(logits, labels, class_weights, sample_weights)


def _hints(logits: Data, header: bool | None) -> Hints:
    shape, class_names = logits.values.shape, logits.class_names
    count = 1 if len(shape) == 1 and class_names else shape[0]
    numeric_header = bool(class_names) and all(map(cells.is_whole, class_names))
    return Hints(header, count, class_names, numeric_header)


def _as_classes(labels: Data, logits: Data, settings: Settings) -> Data:
    if labels.source.endswith(":input_ids") and not settings.shift:
        note("The labels are input_ids. A next-token model needs --shift.")
    if labels.class_names:  # a column for each class
        return classes.as_numbers(classes.in_class_order(labels, logits))
    if labels.values.dtype.kind == "O":
        return classes.as_numbers(labels, logits)
    return classes.by_numeric_names(labels, logits, settings.ignore_labels)
