"""Which array or column is what: from the arguments to logits, labels, masks and weights."""

from dataclasses import replace
from typing import Literal

from sce_cli.arrays.boxes import squeezed
from sce_cli.arrays.scratch import is_piped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.inputs import classes, rows
from sce_cli.inputs.files import Files
from sce_cli.inputs.labels import LabelReader
from sce_cli.inputs.picked import Picked
from sce_cli.problem.data import Data, Inputs, Names
from sce_cli.problem.options import Options
from sce_cli.problem.settings import Settings, check, resolve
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
    given, header, first_label = (
        files.arguments,
        settings.options.header,
        settings.first_label,
    )
    logits_file = files.open("logits", Hints(header))
    picked = logits_file.logits(given["logits"].name, settings.kind, settings.binary)
    ids = rows.ids_of(picked, labels=given["labels"].name if "labels" in given else None)
    logits = replace(classes.as_numbers(picked.data), ids=ids)
    reader = LabelReader(logits, classes.with_names(logits, given_names, settings.binary), settings)

    def partner(role: str) -> Picked:
        file = files.open(role, reader.hints())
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
    labels_moved = False
    if "labels" in given:
        classes.check_same_order(labels := partner("labels"), logits)
        found["labels"] = rows.joined(labels, picked)
        labels_moved = found["labels"] is not labels.data
    elif labels_are != "unused" and (own := logits_file.own_labels(logits)):
        found["labels"] = own.data
    elif labels_are == "needed":
        raise logits_file.missing_labels() or InputError(
            f"There are no labels for {logits.source}. Give them as a second argument, as in: "
            "sce loss 3.2,1.3,0.2 0"
        )
    if "labels" in found:
        found["labels"] = reader.read(found["labels"])
        if "labels" in given:
            reader.refuse_two_shards(files, found["labels"])
        classes.doubt_yes_first(found["labels"], logits, settings)
        if picked.is_a_guess and not settings.binary:
            classes.doubt_unlabelled(found["labels"], logits, first_label)
    if "class_weights" in given:
        named = replace(logits, class_names=()) if settings.binary else reader.by_first_names
        weights = classes.by_class(partner("class_weights"), named, first_label)
        found["class_weights"] = classes.as_numbers(weights)
    for role in {"sample_weights", "mask"} & given.keys():
        amounts = partner(role)
        if role == "mask" and labels_moved:
            rows.require_ids(amounts, found["labels"], picked)
        found[role] = classes.as_numbers(rows.joined(amounts, picked))
        if settings.binary:  # a column for each question
            found[role] = classes.in_class_order(found[role], logits)
    if "other" in given:
        other_file, name = files.open("other", Hints(header)), given["other"].name
        other = other_file.logits(name, settings.options.from_b or settings.kind, settings.binary)
        values = classes.as_numbers(rows.joined(other, picked))
        found["other"] = classes.in_class_order(values, logits)
        if "labels" in found and not name:
            reader.doubt_other_rows(other_file, values, found["labels"], picked)
    if labels_are != "unused":
        found |= _unused(files, found, settings)
    return Inputs(logits, **found, names=given_names)


def _unused(files: Files, found: dict[str, Data], settings: Settings) -> dict[str, Data]:
    """Weights and masks that lie in a file apply only when an option names them."""
    if "labels" in found and not {"class_weights", "sample_weights"} & found.keys():
        for source, _ in files.lying_in(names.ALL_WEIGHTS):
            note(
                "unused-weights",
                f"{source} is not applied. Weights need --sample-weights or --class-weights.",
            )
    weights = found.get("sample_weights")
    if weights and settings.shift and squeezed(weights.values.shape)[1:]:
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
