"""The output layer in a model's checkpoint, and what its config.json does to the logits."""

import glob
import json
import os
import re
from typing import Any, NamedTuple

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.words import listed
from sce_cli.formats.readers import text

_is_a_head = re.compile(
    r"(.*\.)?(lm_head(\.decoder)?|embed_out|proj_out|predictions\.decoder|vocab_projector"
    r"|output_layer)\.weight|output\.weight"
).fullmatch
_is_an_embedding = re.compile(
    r"(.*\.)?(embed_tokens|wte|shared|word_embeddings|backbone\.embeddings)\.weight"
).fullmatch
_is_a_classifier = re.compile(r"(classifier|classification_head|score|qa_outputs)\.").match
_is_before_the_head = re.compile(
    r"(.*\.)?(predictions\.transform\.dense|lm_head\.dense|vocab_transform)\.weight"
).fullmatch
_is_a_bias = re.compile(r"(.*\.)?(predictions\.bias|lm_head\.bias|final_logits_bias)").fullmatch
_marks_quantisation = re.compile(r"qweight|scales?$|weight_(scale|packed)|absmax|SCB").search
_CAPS = ("final_logit_softcapping", "logits_soft_cap", "output_logit_soft_cap")
_FACTORS = ("logit_scale", "lm_head_multiplier")
INDEX_SUFFIX = ".index.json"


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


def config_beside(path: str) -> dict[str, Any]:
    file = os.path.join(os.path.dirname(path), "config.json")
    is_a_checkpoint = path.endswith((".safetensors", ".bin", INDEX_SUFFIX))
    config = _json_in(file) if is_a_checkpoint and os.path.isfile(file) else {}
    inner = config.get("text_config")
    return config | inner if isinstance(inner, dict) else config


def _json_in(path: str) -> dict[str, Any]:
    try:
        document = json.loads(text.read_file(path, limits.TEXT_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    return document if isinstance(document, dict) else {}


def heads_among(names: list[str], config: dict[str, Any], source: str) -> list[str]:
    """Return the tensors that are named as a head, or else as the embedding that it is tied to."""
    for name in filter(_marks_quantisation, names):
        if _is_a_head(name.partition(".weight")[0].removesuffix(".qweight") + ".weight"):
            raise quantised(f"{source}:{name}")
    if found := list(filter(_is_a_head, names)):
        return found
    if config.get("tie_word_embeddings") is False or any(map(_is_a_classifier, names)):
        return []
    found = list(filter(_is_an_embedding, names))
    return [name for name in found if "shared" in name or "decoder" in name][:1] or found


def quantised(source: str) -> InputError:
    return InputError(f"{source} is quantised. Save the head's dequantised weight as floats.")


def bias_beside(weight: str, names: list[str]) -> str | None:
    own = weight.removesuffix("weight") + "bias"
    if weight.endswith("weight") and own in names:
        return own
    is_of_tokens = _is_a_head(weight) or _is_an_embedding(weight)
    return next(filter(_is_a_bias, names), None) if is_of_tokens else None


def stop_at_a_layer_before(names: list[str], source: str) -> None:
    for name in filter(_is_before_the_head, names):
        stop(
            "head-transform",
            f"{source} has the layer {name} between its last hidden states and its head, so the "
            "input must be the output of that layer and its norm.",
        )


class Effects(NamedTuple):
    scale: float = 1.0
    cap: float | None = None


def effects_of(config: dict[str, Any], source: str) -> Effects:
    """Return how the model scales and caps its logits."""
    family, scale = str(config.get("model_type", "")), 1.0
    for key in (*_FACTORS, "logits_scaling"):
        value = config.get(key)
        if value in (None, 1):
            continue
        is_a_number = isinstance(value, int | float) and value > 0
        if is_a_number and (key in _FACTORS or family.startswith("hyperclovax")):
            scale *= value
        elif is_a_number and family.startswith("granite"):
            scale /= value
        else:
            stop(
                "head-scale",
                f"The config of {source} has {key} {value!r}, and sce does not know what this "
                "model does with it. Give that as --temperature, which divides the logits.",
            )
    if family.startswith("minicpm") and config.get("dim_model_base") and "hidden_size" in config:
        scale *= config["dim_model_base"] / config["hidden_size"]
    is_tied = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    if family.endswith("t5") and is_tied and "d_model" in config:
        scale *= config["d_model"] ** -0.5
    return Effects(scale, next((config[key] for key in _CAPS if config.get(key)), None))
