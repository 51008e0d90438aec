"""--head: the output layer that turns hidden states into logits."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.product import Floats, Head, Product
from sce_cli.arrays.scratch import in_c_order, in_memory, reshaped
from sce_cli.arrays.views import Transposed
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.base.words import shape_text
from sce_cli.formats.arguments import Argument, parse
from sce_cli.formats.data import Data
from sce_cli.formats.opener import Opener
from sce_cli.formats.readers.contents import Hints
from sce_cli.formats.source import picked_parts
from sce_cli.language import checkpoints

if TYPE_CHECKING:
    from sce_cli.problem.options import Options

_is_like_a_hub_name = re.compile(r"[A-Za-z][\w-]*(/[\w.-]+)?").fullmatch


def read(option: str, options: "Options", opener: Opener) -> Head:
    """Return the head of `head` or `head_b`: an array, a layer, a checkpoint or a folder."""
    value, bias = getattr(options, option), None
    if hasattr(value, "weight") and not hasattr(value, "columns"):  # such as nn.Linear
        value, bias = value.weight, getattr(value, "bias", None)
    argument = _argument(value, option)
    head = _in_a_checkpoint(argument, option, options, opener) if argument.path else None
    head = head or Head(_array(argument, opener), argument.text)
    if len(head.weight.shape) != 2 or head.weight.dtype.kind == "O":
        raise InputError(
            f"--{option.replace('_', '-')} needs a matrix of classes × width, but {head.source} is "
            f"{shape_text(head.weight.shape)}."
        )
    if head.weight.dtype.kind != "f" and head.weight.dtype.itemsize < 8:
        raise checkpoints.quantised(head.source)
    if options.head_bias is not None and (option == "head" or (bias is None and head.bias is None)):
        bias = options.head_bias
    if bias is not None:
        head = head._replace(bias=_as_a_bias(_array(_argument(bias, "head_bias"), opener)))
    return head


def _argument(value: Any, option: str) -> Argument:
    if not isinstance(value, str | os.PathLike):
        return Argument(option, value=value)
    text = os.fspath(value)
    folder, _, name = text.rpartition(":") if not os.path.exists(text) else (text, "", "")
    if os.path.isdir(folder):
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


def _as_a_bias(values: Array) -> Floats:
    if values.dtype.kind == "O":
        raise InputError("--head-bias needs numbers.")
    return in_memory(values).astype(np.float64).ravel()


def _in_a_checkpoint(
    argument: Argument, option: str, options: "Options", opener: Opener
) -> Head | None:
    """Return the head among named tensors, of which only those are read. None for other files."""
    path = str(argument.path)
    if path.endswith(checkpoints.INDEX_SUFFIX):
        files = checkpoints.files_by_tensor(path)
    elif hasattr(source := opener(argument, Hints()), "arrays") and source.parts[0].title:
        files = {part.title: path for part in source.parts}
    else:
        return None
    names, config = list(files), checkpoints.config_beside(path)
    found = [argument.name] if argument.name else checkpoints.heads_among(names, config, path)
    found = found or (names if len(names) == 1 else [])
    if len(found) != 1:
        raise _which_tensor(argument, found or names, option)
    if found[0] not in files:
        raise InputError(f"{path} has no tensor {found[0]!r}.")

    def tensor(name: str) -> Array:
        if not os.path.exists(files[name]):
            raise InputError(f"{name} is in the shard {files[name]}, which is missing.")
        return _array(Argument(f"{files[name]}:{name}", files[name], name), opener)

    checkpoints.stop_at_a_layer_before([] if argument.name else names, path)
    bias = checkpoints.bias_beside(found[0], names)
    scale, cap = checkpoints.effects_of(config, path)
    return Head(
        tensor(found[0]),
        f"{files[found[0]]}:{found[0]}",
        _as_a_bias(tensor(bias)) if bias else None,
        scale,
        None if options.soft_cap else cap,
    )


def _which_tensor(argument: Argument, names: list[str], option: str) -> Question:
    """Ask for the head. The layers of a model's body have numbers in their names."""
    likely = [name for name in names if not any(part.isdigit() for part in name.split("."))]
    likely = [name for name in likely if "embed" not in name or len(likely) == len(names)]
    return Question(
        f"Cannot tell which tensor of {argument.path} is the head: it has no lm_head.weight, and "
        "no one embedding that is tied to it.",
        [Edit(f"it is {name}", {option: f"{argument.text}:{name}"}) for name in likely],
    )


def fitted(head: Head, hidden: Data, device: Any) -> Head:
    """Return the head as classes × the width of these hidden states."""
    shape, width = head.weight.shape, hidden.values.shape[-1]
    if width not in shape:
        raise InputError(
            f"The hidden states in {hidden.source} are {width:,} wide, but {head.source} is "
            f"{shape_text(shape)}. Check that both come from one model."
        )
    if shape[1] != width:
        head = head._replace(weight=Transposed(head.weight, (1, 0)))
    classes = head.weight.shape[0]
    if head.bias is not None and len(head.bias) != classes:
        raise InputError(
            f"The bias has {len(head.bias):,} values, but the head has {classes:,} classes."
        )
    return head if device is None else head._replace(on_device=_on_device(head, str(device)))


def logits_of(hidden: Data, head: Head) -> Data:
    *positions, width = hidden.values.shape
    if head.weight.shape[1] != width:
        raise InputError(f"{hidden.source} is {width:,} wide, unlike the first hidden states.")
    flat = reshaped(in_c_order(hidden.values), (prod(positions), width))
    values = Product(flat, head, tuple(positions) or (1,))
    return Data(values, hidden.source, lines=hidden.lines, batches=hidden.batches)


def _on_device(head: Head, device: str) -> Callable[[Floats], Floats]:
    """Return the product by PyTorch. The weight goes there once, in no wider a type than it has."""
    try:
        import torch

        torch.zeros(1, dtype=torch.float64, device=device).cpu()
    except ImportError:
        raise InputError(
            "--device needs PyTorch beside sce. Install it, or leave it out."
        ) from None
    except Exception as error:  # torch raises many kinds
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"PyTorch cannot compute in float64 on {device!r}: {reason}") from None

    @cache
    def slabs() -> list[Any]:
        return [torch.tensor(head.weight[slab], device=device) for slab in head.slabs()]

    def product(hidden: Floats) -> Floats:
        states = torch.tensor(hidden, device=device)
        logits: Floats = torch.cat([states @ slab.double().T for slab in slabs()], 1).cpu().numpy()
        return logits

    return product


class Heads:
    """The heads of a call, each read once, and fitted to the first hidden states."""

    def __init__(self, options: "Options", opener: Opener) -> None:
        self._options = options
        given = [option for option in ("head", "head_b") if getattr(options, option) is not None]
        self._read = {option: read(option, options, opener) for option in given}
        self._fitted: dict[str, Head] = {}

    def _option(self, *, of_b: bool) -> str:
        return "head_b" if of_b and "head_b" in self._read else "head"

    def applies(self, *, to_b: bool) -> bool:
        return self._option(of_b=to_b) in self._read

    def applied(self, hidden: Data, *, to_b: bool) -> Data:
        option = self._option(of_b=to_b)
        if option not in self._fitted:
            self._fitted[option] = fitted(self._read[option], hidden, self._options.device)
        return replace(logits_of(hidden, self._fitted[option]), titles=hidden.titles)

    def in_words(self, *, of_b: bool) -> str:
        option = self._option(of_b=of_b)
        head = self._fitted.get(option) or self._read[option]
        words = [f"{head.source} ({shape_text(head.weight.shape)})"]
        if head.bias is not None:
            words.append("with its bias")
        if head.scale != 1:
            words.append(f"times {head.scale:.6g}")
        if head.cap:
            words.append(f"capped at {head.cap:g}")
        return ", ".join(words)
