"""The models whose last step is known: logits = cap(scale · hidden · weightᵀ + bias).

The table is closed. `benchmarks/heads.py` proves each row against transformers, so run it when you
add one. Any other model needs a witness.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Config = Mapping[str, Any]

_OF_A_DECODER = ("lm_head", "model.embed_tokens")
_OF_GPT2 = ("lm_head", "transformer.wte", "wte")
_OF_A_WRAPPER = (
    *("lm_head", "language_model.lm_head", "language_model.model.embed_tokens"),
    *("model.language_model.embed_tokens", "model.embed_tokens"),
)
_ARCHITECTURES = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


class Family(NamedTuple):
    """The first of `layers` that a checkpoint has is its head: a tied one is saved only once."""

    layers: tuple[str, ...] = _OF_A_DECODER
    bias: str | None = None  # apart from the layer's own
    scale: Callable[[Config], float] = lambda config: 1.0
    cap: Callable[[Config], float | None] = lambda config: None


def _setting(key: str, default: float | None) -> Callable[[Config], Any]:
    return lambda config: config.get(key, default)


def _of_the_text_model(setting: Callable[[Config], Any]) -> Callable[[Config], Any]:
    return lambda config: setting(config.get("text_config") or {})


def _of_t5(config: Config) -> float:
    is_scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    return float(config.get("d_model", 512) ** -0.5) if is_scaled else 1.0


def _of_granite(config: Config) -> float:
    return float(1 / config.get("logits_scaling", 1.0))


def _of_minicpm(config: Config) -> float:
    return float(config["dim_model_base"] / config["hidden_size"])


_LOGIT_SCALE = _setting("logit_scale", 0.0625)
_ANY_CAP = _setting("final_logit_softcapping", None)
_ROWS = {
    "llama llama4_text mistral ministral ministral3 mixtral": Family(),
    "qwen2 qwen2_moe qwen3 qwen3_moe qwen3_next qwen3_5_text qwen3_5_moe_text": Family(),
    "phi phi3 phimoe olmo olmo2 olmo3 olmoe gemma": Family(),
    "deepseek_v2 deepseek_v3 gpt_oss glm glm4 glm4_moe smollm3 stablelm starcoder2": Family(),
    "gemma2": Family(cap=_setting("final_logit_softcapping", 30.0)),
    "gemma3_text gemma4_text": Family(cap=_ANY_CAP),
    "recurrent_gemma": Family(cap=_setting("logits_soft_cap", 30.0)),
    "cohere cohere2": Family(scale=_LOGIT_SCALE),
    "granite granitemoe granitemoeshared granitemoehybrid": Family(scale=_of_granite),
    "hyperclovax": Family(scale=_setting("logits_scaling", 1.0)),
    "falcon_h1": Family(scale=_setting("lm_head_multiplier", 1.0)),
    "minicpm3": Family(scale=_of_minicpm),
    "gpt2 gptj gpt_neo gpt_bigcode": Family(_OF_GPT2),
    "gpt_neox": Family(("embed_out", "lm_head", "gpt_neox.embed_in")),
    "opt": Family(("lm_head", "model.decoder.embed_tokens")),
    "bloom falcon": Family(("lm_head", "transformer.word_embeddings", "word_embeddings")),
    "mamba mamba2": Family(("lm_head", "backbone.embeddings")),
    "t5": Family(("lm_head", "shared"), scale=_of_t5),
    "mt5": Family(("lm_head", "shared")),
    "bart": Family(
        ("lm_head", "model.shared", "model.decoder.embed_tokens"), bias="final_logits_bias"
    ),
    "whisper": Family(("proj_out", "model.decoder.embed_tokens")),
    # These apply none of their text model's settings.
    "llava llava_onevision mistral3 mllama llama4 gemma3": Family(_OF_A_WRAPPER),
    "qwen2_vl qwen2_5_vl qwen3_vl qwen3_vl_moe qwen3_5 qwen3_5_moe": Family(_OF_A_WRAPPER),
    "cohere2_vision phi4_multimodal deepseek_vl": Family(_OF_A_WRAPPER),
    # And these apply one.
    "aya_vision": Family(_OF_A_WRAPPER, scale=_of_the_text_model(_LOGIT_SCALE)),
    "llava_next": Family(_OF_A_WRAPPER, scale=_of_the_text_model(_of_granite)),
    "gemma4 paligemma": Family(_OF_A_WRAPPER, cap=_of_the_text_model(_ANY_CAP)),
}
FAMILIES = {name: family for names, family in _ROWS.items() for name in names.split()}


def is_an_embedding(layer: str) -> bool:
    return not layer.endswith(("lm_head", "embed_out", "proj_out"))


# Where the head of any other model is looked for, for a witness to prove.
_EVERY_LAYER = dict.fromkeys(layer for family in _ROWS.values() for layer in family.layers)
UNKNOWN = Family(tuple(sorted(_EVERY_LAYER, key=is_an_embedding)), bias="final_logits_bias")


def family_of(config: Config) -> Family | None:
    """Return the row of this model. A classifier or an encoder of the same type has none."""
    architectures = config.get("architectures") or _ARCHITECTURES
    is_a_language_model = any(str(name).endswith(_ARCHITECTURES) for name in architectures)
    return FAMILIES.get(str(config.get("model_type"))) if is_a_language_model else None
