"""The settings that a Caffe net gives its loss."""

import difflib
from typing import Any

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop, warn
from sce_cli.base.words import listed, quoted, shape_text
from sce_cli.formats.readers import prototxt
from sce_cli.problem.settings import Layer

_SOFTMAX, _SOFTMAX_LOSS, _MULTINOMIAL = "Softmax", "SoftmaxWithLoss", "MultinomialLogisticLoss"
_SIGMOID_LOSS = "SigmoidCrossEntropyLoss"
_NEW_TYPES = {
    "SIGMOID_CROSS_ENTROPY_LOSS": _SIGMOID_LOSS,
    "SOFTMAX": _SOFTMAX,
    "SOFTMAX_LOSS": _SOFTMAX_LOSS,
    "MULTINOMIAL_LOGISTIC_LOSS": _MULTINOMIAL,
}
# The fields of a loss layer that are used, or that cannot change its number.
_KNOWN_FIELDS = (
    *("name", "type", "bottom", "top", "loss_weight", "loss_param", "softmax_param", "phase"),
    *("loss_param.ignore_label", "loss_param.normalization", "loss_param.normalize"),
    *("softmax_param.axis", "softmax_param.engine", "propagate_down"),
)
_HARMLESS_GROUPS = ("include", "exclude", "param", "blobs_lr", "weight_decay")


def find_layer(path: str, wanted: str | None, *, softmax_only: bool, binary: bool) -> Layer:
    """Return the settings of the net's one loss layer, or of the layer that --layer names."""
    net, fields = prototxt.read(path)
    if net.layer and net.layers:
        raise InputError(f"{path} mixes 'layer' and 'layers', as Caffe forbids. Use one of them.")
    layers = list(net.layer or net.layers)
    usable = _usable_types(layers, is_named=bool(wanted), softmax_only=softmax_only, binary=binary)
    matches = _matching_layers(layers, usable, wanted, path)
    found = {(layer.name, _settings(net, layers, layer, path)) for layer in matches}
    if len(found) > 1:
        repeats = len({layer.name for layer in matches}) < len(matches)
        names = listed(_name_in_phase(layer) if repeats else layer.name for layer in matches)
        raise InputError(f"{path} has several loss layers: {names}. Choose one with --layer NAME.")
    settings = found.pop()[1]
    _describe(layers, matches[0], settings, path)
    for layer, own_fields in zip(layers, fields, strict=False):
        if any(layer is match for match in matches):
            _stop_at_unknown_fields(own_fields, path)
    return settings


def _usable_types(
    layers: list[Any], *, is_named: bool, softmax_only: bool, binary: bool
) -> list[str]:
    """Return the types of layer that can serve. The less usual need a name, or to be alone."""
    usable = [_SIGMOID_LOSS] if binary else [_SOFTMAX_LOSS, _MULTINOMIAL]
    for fallback, is_allowed in ((_SOFTMAX, softmax_only), (_SIGMOID_LOSS, not binary)):
        if is_allowed and (is_named or not any(_type(layer) in usable for layer in layers)):
            usable.append(fallback)
    return usable


def _matching_layers(
    layers: list[Any], usable: list[str], wanted: str | None, path: str
) -> list[Any]:
    """Return the usable layers with the wanted name, or stop and say what the net has."""
    choices = [layer for layer in layers if _type(layer) in usable]
    matches = [layer for layer in choices if wanted in (None, layer.name, _name_in_phase(layer))]
    if not matches:
        offered = choices or [layer for layer in layers if "loss" in _type(layer).casefold()]
        named = f" named {quoted(wanted)}" if wanted else ""
        has = listed(f"{layer.name} ({_type(layer)})" for layer in offered) or "no loss layer"
        raise InputError(f"{path} has no {' or '.join(usable)} layer{named}. It has {has}.")
    return matches


def _type(layer: Any) -> str:
    return str(_NEW_TYPES.get(layer.type, layer.type))


def _name_in_phase(layer: Any) -> str:
    phases = [rule.phase for rule in layer.include]
    if excluded := {rule.phase for rule in layer.exclude if rule.HasField("phase")}:
        phases = sorted({0, 1} - excluded)
    return ":".join([layer.name, *(prototxt.PHASES[phase] for phase in phases)])


def _producers(layers: list[Any], consumer: Any) -> list[Any]:
    """Return the layers that last wrote the consumer's scores: one, or one for each phase."""
    earlier = layers[: next(index for index, layer in enumerate(layers) if layer is consumer)]
    found = [layer for layer in earlier if consumer.bottom and consumer.bottom[0] in layer.top]
    return found if found and (found[-1].include or found[-1].exclude) else found[-1:]


def _softmax_before(layers: list[Any], consumer: Any) -> Any:
    return next((one for one in _producers(layers, consumer) if _type(one) == _SOFTMAX), None)


def _settings(net: Any, layers: list[Any], layer: Any, path: str) -> Layer:
    softmax = _softmax_before(layers, layer)
    shape = _input_shape(net, layers, softmax or layer)
    if shape:
        limits.check_shape(shape, f"The input of {path}")
    weight = layer.loss_weight[0] if layer.loss_weight else 1.0
    if _type(layer) == _MULTINOMIAL:
        return Layer("probabilities", _axis(softmax), shape, loss_weight=weight)
    param = layer.loss_param
    binary = _type(layer) == _SIGMOID_LOSS
    by_count = param.normalize if param.HasField("normalize") else not binary
    normalization = "valid" if by_count else "batch-size"
    if param.HasField("normalization"):
        normalization = prototxt.NORMALIZATIONS[param.normalization].lower().replace("_", "-")
    ignored = (param.ignore_label,) if param.HasField("ignore_label") else ()
    return Layer("logits", _axis(layer), shape, ignored, normalization, weight, binary)


def _axis(layer: Any) -> int:
    return int(layer.softmax_param.axis) if layer and layer.softmax_param.HasField("axis") else 1


def _input_shape(net: Any, layers: list[Any], consumer: Any) -> tuple[int, ...] | None:
    """Return the shape of the consumer's scores, if they come straight from a declared input."""
    producers, shapes = _producers(layers, consumer), set[tuple[int, ...]]()
    for layer in producers:
        declared = list(layer.input_param.shape) if _type(layer) == "Input" else []
        index = list(layer.top).index(consumer.bottom[0]) if len(declared) > 1 else 0
        shapes.add(tuple(declared[index].dim) if index < len(declared) else ())
    if not producers and consumer.bottom and consumer.bottom[0] in net.input:
        index = list(net.input).index(consumer.bottom[0])
        has_shape = index < len(net.input_shape)
        shapes.add(
            tuple(net.input_shape[index].dim if has_shape else net.input_dim[4 * index :][:4])
        )
    return shapes.pop() or None if len(shapes) == 1 else None


def _describe(layers: list[Any], layer: Any, settings: Layer, path: str) -> None:
    """Note which layer and settings are used, and stop at what is not followed."""
    parts = ["--binary" if settings.binary else f"axis {settings.axis}"]
    if _type(layer) != _SOFTMAX:
        parts += [
            f"ignore_label {listed(settings.ignore_labels) or 'none'}",
            f"normalization {settings.normalization.upper().replace('-', '_')}",
            f"loss_weight {settings.loss_weight:g}",
        ]
    if settings.shape:
        parts.append(f"input {shape_text(settings.shape)}")
    note(
        "prototxt",
        f"{path}: layer {quoted(layer.name)} is {_type(layer)}, with {', '.join(parts)}.",
    )
    if len(layer.bottom) > 2:
        stop(
            "skipped-field",
            f"The layer's extra bottom {quoted(layer.bottom[2])} is not used; see "
            "--sample-weights.",
        )
    if _type(layer) == _MULTINOMIAL and layer.HasField("loss_param"):
        stop(
            "skipped-field", f"{_MULTINOMIAL} takes no notice of its loss_param, in Caffe or here."
        )
    if _type(layer) == _SOFTMAX_LOSS and _softmax_before(layers, layer):
        warn(
            "softmax-twice",
            f"This net feeds a Softmax into {_SOFTMAX_LOSS}, which takes the softmax twice. "
            "The values given here are taken as that second layer's input.",
        )


def _stop_at_unknown_fields(fields: list[str], path: str) -> None:
    """Stop at the layer's unknown fields.

    A misspelt field, or a fork's own, would change the loss unseen.
    """
    unknown = [
        f for f in fields if f not in _KNOWN_FIELDS and f.split(".")[0] not in _HARMLESS_GROUPS
    ]
    for field in dict.fromkeys(unknown):
        if field.rpartition(".")[0] not in unknown:
            moved = [
                known for known in _KNOWN_FIELDS if known.endswith("." + field.rpartition(".")[2])
            ]
            meant = moved or difflib.get_close_matches(field, _KNOWN_FIELDS, n=1, cutoff=0.85)
            guess = (
                f"Should it be {meant[0]}?" if meant else "Caffe's own loss has no such setting."
            )
            stop(
                "skipped-field",
                f"The loss layer of {path} has a field {field}, which is skipped. {guess}",
            )
