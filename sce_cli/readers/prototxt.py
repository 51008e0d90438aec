"""Caffe's net definitions, through protobuf's own text parser."""

import difflib
import re
from typing import Any

from sce_cli.base import limits
from sce_cli.base.messages import InputError, needs_formats, unreadable, warn
from sce_cli.readers import text

# Only the fields that decide a loss. A star marks a repeated field.
_MESSAGES = {
    "Shape": {"dim*": "int64"},
    "InputParam": {"shape*": "Shape"},
    "SoftmaxParam": {"axis": "int32"},
    "LossParam": {"ignore_label": "int32", "normalization": "Normalization", "normalize": "bool"},
    "Rule": {"phase": "Phase"},
    "Layer": {"type": "string", "input_param": "InputParam"},
    "OldLayer": {"type": "OldType"},
    "Net": {
        "input*": "string",
        "input_shape*": "Shape",
        "input_dim*": "int64",
        "layer*": "Layer",
        "layers*": "OldLayer",
    },
}
_EVERY_LAYER = {
    "name": "string",
    "bottom*": "string",
    "top*": "string",
    "loss_weight*": "double",
    "include*": "Rule",
    "loss_param": "LossParam",
    "softmax_param": "SoftmaxParam",
}
_DECISIVE = (*_MESSAGES["LossParam"], "loss_param", "loss_weight", "softmax_param")
# In the order of Caffe's numbers, which a file may use in place of the names.
NORMALIZATIONS = ("FULL", "VALID", "BATCH_SIZE", "NONE")
PHASES = ("TRAIN", "TEST")
OLD_TYPES = tuple(
    """NONE ACCURACY BNLL CONCAT CONVOLUTION DATA DROPOUT EUCLIDEAN_LOSS FLATTEN HDF5_DATA
    HDF5_OUTPUT IM2COL IMAGE_DATA INFOGAIN_LOSS INNER_PRODUCT LRN MULTINOMIAL_LOGISTIC_LOSS
    POOLING RELU SIGMOID SOFTMAX SOFTMAX_LOSS SPLIT TANH WINDOW_DATA ELTWISE POWER
    SIGMOID_CROSS_ENTROPY_LOSS HINGE_LOSS MEMORY_DATA ARGMAX THRESHOLD DUMMY_DATA SLICE MVN ABSVAL
    SILENCE CONTRASTIVE_LOSS EXP DECONVOLUTION""".split()  # noqa: SIM905
)
_ENUMS = {"Normalization": NORMALIZATIONS, "Phase": PHASES, "OldType": OLD_TYPES}


def read(path: str) -> Any:
    """The net, as a protobuf message."""
    try:
        from google.protobuf import text_format
    except ImportError:
        raise needs_formats("--prototxt", "protobuf") from None
    try:
        with open(path, "rb") as handle:
            source = text.decode(handle, path, None, limits.PROTOTXT_BYTES)
    except OSError as error:
        raise unreadable(path, error) from None

    net = _net_class()()
    try:
        text_format.Parse(source, net, allow_unknown_field=True)
        if not net.layer and not net.layers:  # the inside of one layer, without `layer { }`
            text_format.Parse(source, net.layer.add(), allow_unknown_field=True)
    except text_format.ParseError as error:
        line = error.GetLine() or source.rstrip().count("\n") + 1
        reason = str(error).partition(" : ")[2] or str(error)
        raise InputError(f"{path} has a syntax error on line {line}: {reason[-200:]}") from None
    except RecursionError:
        raise limits.too_deep(path) from None
    _warn_of_skipped_fields(source, path)
    return net


def _warn_of_skipped_fields(source: str, path: str) -> None:
    """Unknown fields are skipped, so a misspelt one, or a fork's, would change the loss unseen."""
    bare = re.sub(r"#.*|\"[^\"\n]*\"|'[^'\n]*'", "", source)
    loss_param = re.compile(r"\bloss_param\s*+:?\s*+[{<]([^{}<>]*+)[}>]")
    field = re.compile(r"\b(\w{1,40})\s*+[:{<]")
    inside = set(field.findall(" ".join(loss_param.findall(bare))))
    outside = set(field.findall(loss_param.sub("", bare)))
    for word in sorted((inside | outside) - set(_DECISIVE)):
        meant = difflib.get_close_matches(word, _DECISIVE, n=1, cutoff=0.88)
        if meant or word in inside:
            guess = (
                f"Should it be {meant[0]}?" if meant else "Caffe's own loss has no such setting."
            )
            warn(f"{path} has a field {word}, which is skipped. {guess}")
    if "normalization" in outside:
        warn(f"{path} has a field normalization outside a loss_param, where it is skipped.")


def _net_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="net.proto")
    for name, values in _ENUMS.items():
        # Each in a message of its own, because two of them have a value NONE.
        enum = file.message_type.add(name=name).enum_type.add(name="Value")
        for number, value in enumerate(values):
            enum.value.add(name=value, number=number)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        fields = fields | _EVERY_LAYER if name.endswith("Layer") else fields
        for number, (key, kind) in enumerate(fields.items(), 1):
            label = kinds.LABEL_REPEATED if key.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=key.rstrip("*"), number=number, label=label)
            if kind in _ENUMS:
                field.type, field.type_name = kinds.TYPE_ENUM, f".{kind}.Value"
            elif kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Net"))
