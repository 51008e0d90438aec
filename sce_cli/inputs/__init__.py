"""Which array or column is what: from the arguments to logits, labels, masks and weights."""

from dataclasses import replace
from typing import Literal

import numpy as np

from sce_cli.arrays.boxes import pieces, squeezed
from sce_cli.arrays.scratch import is_piped, rereadable
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, silenced
from sce_cli.inputs import classes, rows
from sce_cli.inputs.files import Files
from sce_cli.inputs.picked import Picked, either
from sce_cli.problem.data import Data, Inputs, Names
from sce_cli.problem.options import Options
from sce_cli.problem.settings import Settings, check, resolve
from sce_cli.readers import cells, names
from sce_cli.readers.contents import Hints

LabelsAre = Literal["needed", "optional", "unused"]

_USUAL_NAMES = {
    "labels": names.LABEL_TIERS,
    "class_weights": (("class_weights", "class_weight"), names.WEIGHTS),
    "sample_weights": (("sample_weights", "sample_weight"), names.WEIGHTS),
    "mask": (*((name,) for name in names.MASKS), ("mask", "valid")),
}


def settings_of(options: Options, *, softmax_only: bool = False) -> Settings:
    check(options)
    layer = None
    if options.prototxt is not None:
        from sce_cli.inputs.caffe_net import find_layer

        layer = find_layer(
            options.prototxt, options.layer, softmax_only=softmax_only, binary=options.binary
        )
    return resolve(
        replace(options, from_=options.from_ or "logits") if softmax_only else options, layer
    )


def load(
    files: Files, settings: Settings, labels_are: LabelsAre, given_names: Names | None
) -> Inputs:
    """The inputs that belong to one file of logits."""
    given, header = files.arguments, settings.options.header
    logits_file = files.open("logits", Hints(header))
    picked = logits_file.logits(given["logits"].name, settings.kind, settings.binary)
    logits = replace(classes.as_numbers(picked.data), ids=rows.ids_of(picked))
    named = classes.with_names(logits, given_names, settings.binary)

    def partner(role: str) -> Picked:
        file = files.open(role, _hints(named, header))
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

    found: dict[str, Data] = {}
    if "labels" in given:
        classes.check_same_order(labels := partner("labels"), logits)
        found["labels"] = _checked_against_own(files, rows.joined(labels, picked), named, settings)
    elif labels_are != "unused" and (own := logits_file.own_labels(logits)):
        found["labels"] = own.data
    elif labels_are == "needed":
        raise logits_file.missing_labels() or InputError(
            f"There are no labels for {logits.source}. Give them as a second argument, as in: "
            "sce loss 3.2,1.3,0.2 0"
        )
    if "labels" in found:
        labels_data = replace(found["labels"], values=rereadable(found["labels"].values))
        found["labels"] = _as_classes(labels_data, named, settings)
        if picked.is_a_guess and not settings.binary:
            classes.doubt_unlabelled(found["labels"], logits, settings.options.first_label)
    if "class_weights" in given:
        by_name = replace(logits, class_names=()) if settings.binary else named
        found["class_weights"] = classes.as_numbers(
            classes.by_class(partner("class_weights"), by_name)
        )
    for role in {"sample_weights", "mask"} & given.keys():
        found[role] = classes.as_numbers(rows.joined(partner(role), picked))
    if "other" in given:
        kind = settings.options.from_b or settings.kind
        other = files.open("other", Hints(header)).logits(
            given["other"].name, kind, settings.binary
        )
        found["other"] = classes.in_class_order(
            classes.as_numbers(rows.joined(other, picked)), logits
        )
    if labels_are != "unused":
        found |= _unused(files, found, settings)
    return Inputs(logits, **found, names=given_names)


def _hints(logits: Data, header: bool | None) -> Hints:
    shape, class_names = logits.values.shape, logits.class_names
    count = 1 if len(shape) == 1 and class_names else shape[0]
    numeric_header = bool(class_names) and all(map(cells.is_whole, class_names))
    return Hints(header, count, class_names, numeric_header)


def _as_classes(labels: Data, logits: Data, settings: Settings) -> Data:
    if labels.source.endswith(":input_ids") and not settings.options.shift:
        note("labels-are-input-ids", "The labels are input_ids. A next-token model needs --shift.")
    if labels.class_names:  # a column for each class
        return classes.as_numbers(classes.in_class_order(labels, logits))
    if labels.values.dtype.kind == "O":
        return classes.as_labels(labels, logits)
    if settings.options.first_label:
        return labels
    return classes.by_numeric_names(labels, logits, settings.ignore_labels)


def _checked_against_own(files: Files, labels: Data, logits: Data, settings: Settings) -> Data:
    """Two files that each hold logits and labels are more likely two shards than a pair."""
    first, second = (files.arguments[role] for role in ("logits", "labels"))
    if second.name or second.real_path in (None, first.real_path) or "other" in files.arguments:
        return labels
    theirs = files.open("labels", Hints())
    try:
        with silenced():
            their_logits = theirs.logits(None, settings.kind, settings.binary).data
            own = files.open("logits", Hints()).own_labels(logits)
            if (
                not own
                or their_logits.values.dtype.kind != "f"
                or not theirs.own_labels(their_logits)
            ):
                return labels
            if their_logits.values.shape[1:] != logits.values.shape[1:]:
                return labels
            labels = replace(labels, values=rereadable(labels.values))
            ours, given = (
                _as_classes(each, logits, settings).values for each in (own.data, labels)
            )
    except InputError:
        return labels
    if ours.shape == given.shape and all(
        np.array_equal(part, given[box]) for box, part in pieces(ours)
    ):
        return labels
    raise either(
        f"{first.path} and {second.path} each hold logits and labels, and their labels differ. For "
        "one loss over both, put them in a folder and give that. Otherwise:",
        [first.text, labels.source],
        [first.text],
        [second.text],
    )


def _unused(files: Files, found: dict[str, Data], settings: Settings) -> dict[str, Data]:
    """Weights and masks that lie in a file apply only when an option names them."""
    if "labels" in found and not {"class_weights", "sample_weights"} & found.keys():
        for source, _ in files.lying_in(names.ALL_WEIGHTS):
            note(
                "unused-weights",
                f"{source} is not applied. Weights need --sample-weights or --class-weights.",
            )
    weights = found.get("sample_weights")
    if weights and settings.options.shift and squeezed(weights.values.shape)[1:]:
        note(
            "unshifted-weights", "--shift moves the labels and --mask, but not the sample weights."
        )
    for source, pick in () if "mask" in found else files.lying_in(names.MASKS):
        try:
            mask = classes.as_numbers(pick().data)
        except InputError:
            continue
        if not weights or weights.source != mask.source:
            return {"unused_mask": replace(mask, source=source)}
    return {}
