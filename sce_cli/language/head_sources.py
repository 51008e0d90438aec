"""Reading a head from an array, a layer, a checkpoint or a model."""

import os
import re
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.product import Floats, Head
from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import shape_text
from sce_cli.formats.arguments import Argument, parse
from sce_cli.formats.opener import Opener
from sce_cli.formats.readers.contents import Hints
from sce_cli.formats.source import picked_parts
from sce_cli.language import checkpoints
from sce_cli.language.families import UNKNOWN, Config, Family, family_of

if TYPE_CHECKING:
    from sce_cli.problem.options import Options

_is_like_a_hub_name = re.compile(r"[A-Za-z][\w-]*(/[\w.-]+)?").fullmatch


class Given(NamedTuple):
    """A head, and what it rests on: the user's word, the table of families, or nothing yet."""

    head: Head
    ground: Literal["stated", "listed", "unlisted"] = "stated"
    model_type: str | None = None
    tokenizer: str | None = None  # its file


def read(option: str, options: "Options", opener: Opener) -> Given:
    """Return the head of `head` or `head_b`."""
    value = getattr(options, option)
    if hasattr(value, "get_output_embeddings"):
        given = _of_a_model(value, option, opener)
    elif hasattr(value, "weight") and not hasattr(value, "columns"):  # such as nn.Linear
        given = Given(_of_a_layer(value, option, opener))
    else:
        argument = _argument(value, option)
        in_a_checkpoint = _in_a_checkpoint(argument, option, opener) if argument.path else None
        given = in_a_checkpoint or Given(Head(_array(argument, opener), argument.text))
    head = given.head
    if len(head.weight.shape) != 2 or head.weight.dtype.kind == "O":
        raise InputError(
            f"--{option.replace('_', '-')} needs a matrix of classes × width, but {head.source} is "
            f"{shape_text(head.weight.shape)}."
        )
    if head.weight.dtype.kind != "f" and head.weight.dtype.itemsize < 8:
        raise checkpoints.quantised(head.source)
    if options.head_bias is not None and (option == "head" or head.bias is None):
        head = head._replace(bias=_bias(_argument(options.head_bias, "head_bias"), opener))
    return given._replace(head=head._replace(cap=None) if options.soft_cap else head)


def _of_a_layer(layer: Any, option: str, opener: Opener) -> Head:
    if hasattr(layer, "base_layer"):
        raise checkpoints.an_adapter(option)
    names = layer.state_dict() if hasattr(layer, "state_dict") else ()
    checkpoints.refuse_quantisation("layer", [f"layer.{name}" for name in names], option)
    bias = getattr(layer, "bias", None)
    return Head(
        _array(Argument(option, value=layer.weight), opener),
        option,
        None if bias is None else _bias(Argument(option, value=bias), opener),
    )


def _of_a_model(model: Any, option: str, opener: Opener) -> Given:
    """Return the head of a model of transformers."""
    if hasattr(model, "peft_config") and any(hasattr(m, "base_layer") for m in model.modules()):
        raise checkpoints.an_adapter(option)
    if (layer := model.get_output_embeddings()) is None:
        raise InputError(f"{option} has no head. Give a language model, or its last layer.")
    config = model.config.to_dict() | {"architectures": [c.__name__ for c in type(model).__mro__]}
    head, family = _of_a_layer(layer, option, opener), family_of(config)
    if (bias := getattr(model, (family or UNKNOWN).bias or "", None)) is not None:
        head = head._replace(bias=_bias(Argument(option, value=bias), opener))
    return _under(family, config, head)


def _under(family: Family | None, config: Config, head: Head) -> Given:
    if family is None:
        return Given(head, "unlisted", config.get("model_type"))
    try:
        scale, cap = float(family.scale(config)), float(family.cap(config) or 0)
    except (TypeError, ValueError, KeyError, ArithmeticError) as error:
        raise InputError(f"The config of {head.source} has no usable scale: {error!r}.") from None
    return Given(head._replace(scale=scale, cap=cap or None), "listed", config["model_type"])


def _argument(value: Any, option: str) -> Argument:
    if not isinstance(value, str | os.PathLike):
        return Argument(option, value=value)
    text = os.fspath(value)
    if os.path.exists(text):
        folder, name = text, ""
    else:
        folder, _, name = text.rpartition(":")
    if os.path.isdir(folder):
        if not name:
            checkpoints.refuse_an_adapter(folder)
        return Argument(text, checkpoints.main_file(folder), name or None)
    argument = parse(text)
    if not argument.path and _is_like_a_hub_name(text):
        raise InputError(
            f"There is no file or folder {text!r}. sce downloads nothing: save a hub's model with "
            "model.save_pretrained(FOLDER), and give that folder."
        )
    return argument


def _array(argument: Argument, opener: Opener) -> Array:
    source = opener(argument, Hints())
    parts = picked_parts(source, argument.name) if argument.name else source.parts
    if len(parts) > 1 and not hasattr(source, "columns"):
        raise InputError(f"{source.name} holds several arrays. Pick one, as in {source.name}:NAME.")
    return source.take(parts, argument.text).values


def _bias(argument: Argument, opener: Opener) -> Floats:
    values = _array(argument, opener)
    if values.dtype.kind == "O":
        raise InputError("--head-bias needs numbers.")
    return in_memory(values).astype(np.float64).ravel()


def _in_a_checkpoint(argument: Argument, option: str, opener: Opener) -> Given | None:
    """Return the head among named tensors, of which only those are read. None for other files."""
    path, picked = str(argument.path), argument.name
    if path.endswith(checkpoints.INDEX_SUFFIX):
        files = checkpoints.files_by_tensor(path)
    elif hasattr(source := opener(argument, Hints()), "arrays") and source.parts[0].title:
        files = {part.title: path for part in source.parts}
    else:
        return None
    if not picked:
        checkpoints.refuse_an_adapter(path)
    config = checkpoints.config_beside(path)
    family = family_of(config)
    if len(files) == 1 and "model_type" not in config:  # an array that happens to have a name
        picked = picked or next(iter(files))
    name = picked or checkpoints.weight_among(files, family or UNKNOWN, config, path)
    if name is None:
        raise _which_tensor(argument, list(files), option)
    layer = name.removesuffix(".weight")
    checkpoints.refuse_quantisation(layer, files, path)
    if name not in files:
        raise InputError(f"{path} has no tensor {name!r}.")

    def tensor(name: str) -> Argument:
        if not os.path.exists(files[name]):
            raise InputError(f"{name} is in the shard {files[name]}, which is missing.")
        return Argument(f"{files[name]}:{name}", files[name], name)

    is_the_models = not picked or (family is not None and layer in family.layers)
    biases = [name.removesuffix("weight").removesuffix("kernel") + "bias"]
    if is_the_models:  # a tied head keeps its own bias
        usual = family or UNKNOWN
        biases += [*(f"{each}.bias" for each in usual.layers), *filter(None, [usual.bias])]
    bias = next((_bias(tensor(each), opener) for each in biases if each in files), None)
    head = Head(_array(tensor(name), opener), tensor(name).text, bias)
    if not is_the_models:
        return Given(head)
    return _under(family, config, head)._replace(tokenizer=checkpoints.tokenizer_beside(path))


def _which_tensor(argument: Argument, names: list[str], option: str) -> Question:
    """Ask for the head. The layers of a model's body have numbers in their names."""
    likely = [name for name in names if not any(part.isdigit() for part in name.split("."))]
    likely = [name for name in likely if "embed" not in name or len(likely) == len(names)]
    return Question(
        f"Cannot tell which tensor of {argument.path} is the head: it has no lm_head.weight, and "
        "no one embedding that is tied to it.",
        [Edit(f"it is {name}", {option: f"{argument.text}:{name}"}) for name in likely],
    )
