"""A model's folder or checkpoint: its files, its config and the names of its head's tensors."""

import glob
import json
import os
import re
from collections.abc import Collection
from typing import Any

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed
from sce_cli.formats.readers import text
from sce_cli.language.families import Config, Family, is_an_embedding

_marks_quantisation = re.compile(r"qweight|scales?$|weight_(scale|packed)|absmax|SCB").search
INDEX_SUFFIX = ".index.json"
_SUFFIXES = (".safetensors", ".bin", INDEX_SUFFIX)
_CONFIG, _TOKENIZER, _ADAPTER = "config.json", "tokenizer.json", "adapter_config.json"


def files_by_tensor(index: str) -> dict[str, str]:
    """Return the shard of each tensor of a sharded checkpoint."""
    shards = _json_in(index).get("weight_map")
    if not isinstance(shards, dict):
        raise InputError(f"{index} has no weight_map, so it is no index of a checkpoint.")
    return {name: os.path.join(os.path.dirname(index), str(file)) for name, file in shards.items()}


def main_file(folder: str) -> str:
    """Return the index or the one file of weights in a model's folder."""
    patterns = ("*.safetensors.index.json", "model.safetensors", "*.safetensors")
    for pattern in (*patterns, "*.bin.index.json", "pytorch_model.bin"):
        found = glob.glob(os.path.join(glob.escape(folder), pattern))
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{folder} has several files of weights. Name one: {listed(found)}.")
    raise InputError(f"{folder} has no model.safetensors, and no index of shards.")


def _beside(path: str, name: str) -> str | None:
    file = os.path.join(os.path.dirname(path), name)
    return file if path.endswith(_SUFFIXES) and os.path.isfile(file) else None


def config_beside(path: str) -> dict[str, Any]:
    return _json_in(file) if (file := _beside(path, _CONFIG)) else {}


def tokenizer_beside(path: str) -> str | None:
    return _beside(path, _TOKENIZER)


def _folder_of(path: str) -> str | None:
    """Return a model's folder, given that or one of its checkpoints."""
    if os.path.isdir(path):
        return path
    return (os.path.dirname(path) or ".") if path.endswith(_SUFFIXES) else None


def files_of_the_model(path: str) -> list[str]:
    """Return all that may be read for a head."""
    folder = _folder_of(path)
    files = glob.glob(os.path.join(glob.escape(folder), "*")) if folder else []
    named = (_CONFIG, _TOKENIZER)
    return [file for file in files if file.endswith(_SUFFIXES) or os.path.basename(file) in named]


def refuse_an_adapter(path: str) -> None:
    if (folder := _folder_of(path)) and os.path.isfile(os.path.join(folder, _ADAPTER)):
        raise an_adapter(path)


def an_adapter(source: str) -> InputError:
    return InputError(
        f"{source} holds a PEFT adapter, which may change the head. First merge it, with "
        "model = model.merge_and_unload(), and give that model or its saved folder."
    )


def _json_in(path: str) -> dict[str, Any]:
    try:
        document = json.loads(text.read_file(path, limits.TEXT_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    return document if isinstance(document, dict) else {}


def weight_among(names: Collection[str], family: Family, config: Config, source: str) -> str | None:
    """Return the tensor of the family's head, or of the embedding that it is tied to."""
    is_untied = config.get("tie_word_embeddings") is False
    for layer in family.layers:
        refuse_quantisation(layer, names, source)
        if f"{layer}.weight" in names and not (is_untied and is_an_embedding(layer)):
            return f"{layer}.weight"
    return None


def refuse_quantisation(layer: str, names: Collection[str], source: str) -> None:
    """Refuse a layer that has scales or packed weights beside its own."""
    for name in names:
        if name.startswith(f"{layer}.") and _marks_quantisation(name.removeprefix(layer)):
            raise quantised(f"{source}:{name}")


def quantised(source: str) -> InputError:
    return InputError(f"{source} is quantised. Save the head's dequantised weight as floats.")
