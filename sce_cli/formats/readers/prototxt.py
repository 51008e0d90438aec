"""Caffe's net definitions, through protobuf's own text parser."""

import re
from typing import Any

from sce_cli.base import limits
from sce_cli.base.errors import InputError, needs_formats
from sce_cli.base.notices import stop
from sce_cli.formats.readers import text

# Only the fields that decide a loss. A star marks a repeated field.
_MESSAGES = {
    "Shape": {"dim*": "int64"},
    "InputParam": {"shape*": "Shape"},
    "SoftmaxParam": {"axis": "int32"},
    "LossParam": {"ignore_label": "int32", "normalization": "Normalization", "normalize": "bool"},
    "Rule": {"phase": "Phase"},
    "Layer": {"type": "string", "input_param": "InputParam"},
    "OldLayer": {"type": "string"},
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
    "exclude*": "Rule",
    "loss_param": "LossParam",
    "softmax_param": "SoftmaxParam",
}
_SKIPPED = r"#.*|\"(?:[^\"\\\n]|\\.)*\"|'(?:[^'\\\n]|\\.)*'"  # comments and strings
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
_ENUMS = {"Normalization": NORMALIZATIONS, "Phase": PHASES}


def read(path: str) -> tuple[Any, list[list[str]]]:
    """Return the net as a protobuf message, and each layer's fields, by their dotted names."""
    try:
        from google.protobuf import text_format
    except ImportError:
        raise needs_formats("--prototxt", "protobuf") from None
    # A fork's old-style layers have types that Caffe's own list lacks, so all become strings.
    source = re.sub(
        rf"{_SKIPPED}|\btype(\s*:\s*)(\w+)",
        _with_quoted_type,
        text.read_file(path, limits.PROTOTXT_BYTES),
    )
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
    return net, _fields_by_layer(source, path)


def _with_quoted_type(match: re.Match[str]) -> str:
    if (name := match[2]) is None:
        return match[0]
    by_number = {str(number): known for number, known in enumerate(OLD_TYPES)}
    return f'type{match[1]}"{by_number.get(name, name)}"'


def _fields_by_layer(source: str, path: str) -> list[list[str]]:
    """Return each layer's fields, since protobuf skips unknown ones without a word."""
    layers: list[list[str]] = []
    loose: list[str] = []
    inside, name = list[str](), ""
    for token in re.finditer(r"\b(\w++)(?=\s*+[:{<])|[{<>}]", re.sub(_SKIPPED, "", source)):
        if token[1]:
            name, in_layer = token[1], inside[:1] in (["layer"], ["layers"])
            if in_layer:
                layers[-1].append(".".join([*inside[1:], name]))
            else:
                loose.append(".".join([*inside, name]))
        elif token[0] in "{<":
            if not inside and name in ("layer", "layers"):
                layers.append([])
            inside.append(name)
        elif inside:
            name = inside.pop()
    if layers:
        for field in {"loss_param", "loss_weight", "softmax_param"} & set(loose):
            stop("skipped-field", f"{path} has {field} outside every layer, where it is skipped.")
    return layers or [loose]


def _net_class() -> Any:
    """Build the protobuf class for the few fields of a Caffe net that matter here."""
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
