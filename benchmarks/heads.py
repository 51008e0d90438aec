"""--head against the own logits of every language architecture that transformers can build small.

    python benchmarks/heads.py [MODEL_TYPE...]

Each model gets random weights, and odd values for any setting that could touch its logits. Its head
is read from its saved folder and from the model itself, with and without a witness, tied and not.
The exit code is 1 if a result is wrong, or a row of the table of families is not proved.
"""

import inspect
import signal
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import torch
import transformers
from transformers.models.auto import modeling_auto as auto

import sce_cli
from sce_cli.language.families import FAMILIES

MAPPINGS = (
    auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
    auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)
SMALL = {
    "vocab_size vocab_size_per_layer_input": 99,
    "hidden_size d_model n_embd embed_dim dim word_embed_proj_dim lru_width out_hidden_size": 64,
    "intermediate_size d_ff ffn_dim n_inner encoder_ffn_dim decoder_ffn_dim mamba_d_ssm": 128,
    "moe_intermediate_size shared_expert_intermediate_size intermediate_size_mlp": 32,
    "num_attention_heads num_key_value_heads n_head num_heads mamba_n_heads": 4,
    "encoder_attention_heads decoder_attention_heads": 4,
    "num_experts num_local_experts n_routed_experts": 4,
    "num_experts_per_tok moe_topk": 2,
    "n_group topk_group n_groups": 1,
    "head_dim d_kv rotary_dim kv_lora_rank q_lora_rank global_head_dim": 16,
    "mamba_d_head": 32,
    "mamba_chunk_size chunk_size": 8,
    "num_kv_shared_layers": 0,
}
DEPTHS = (
    "num_hidden_layers n_layer num_layers num_decoder_layers encoder_layers decoder_layers depth"
)
ODD = {
    "logit_scale lm_head_multiplier output_multiplier": 0.37,
    "logits_scaling": 3.0,
    "final_logit_softcapping logits_soft_cap output_logit_soft_cap": 1.5,
    "dim_model_base": 24,
}
# What the general shrinking gets wrong.
MROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
OWN: dict[str, dict[str, Any]] = {
    "mamba2": {"num_heads": 8},
    "qwen2_vl_text": {"rope_parameters": MROPE},
    "qwen2_5_vl_text": {"rope_parameters": MROPE},
}
MOST_PARAMETERS = 150_000_000


def shrunk(settings: dict[str, Any], *, is_tied: bool, is_deep: bool) -> dict[str, Any]:
    """Return a config's settings for a small model. Some models need their usual depth."""
    changes = {key: value for keys, value in SMALL.items() for key in keys.split()}
    changes |= {} if is_deep else dict.fromkeys(DEPTHS.split(), 4)
    if "qk_rope_head_dim" in settings:
        del changes["head_dim"]
    small = {}
    for key, value in settings.items():
        if key == "per_layer_config":
            value = None
        elif isinstance(value, dict) and key.endswith(("config", "encoder", "decoder")):
            value = shrunk(value, is_tied=is_tied, is_deep=is_deep)
        elif key in changes and not isinstance(value, list | tuple):
            value = changes[key]
        elif key in changes:
            value = [changes[key]] * len(value)
        elif key.endswith(("token_id", "token_index")) and isinstance(value, int) and value > 90:
            value = 90 + value % 9
        elif key == "layer_types" and value and not is_deep:
            value = [*value[:3], value[-1]]
        small[key] = value
    small |= {key: value for keys, value in ODD.items() for key in keys.split()}
    if "dim_model_base" in settings:  # which then gives the scaling
        del small["logits_scaling"]
    return small | OWN.get(str(settings.get("model_type")), {}) | {"tie_word_embeddings": is_tied}


def built(model_type: str, name: str, *, is_tied: bool) -> tuple[Any, Any, Any] | None:
    """Return the model with its last hidden states and its logits, or None."""
    for is_deep in (False, True):
        signal.alarm(20)
        with suppress(Exception):
            model_class, usual = (
                getattr(transformers, name),
                transformers.AutoConfig.for_model(model_type),
            )
            if model_class.config_class is not type(usual):  # the text model of a wrapper
                usual = model_class.config_class()
            settings = shrunk(usual.to_dict(), is_tied=is_tied, is_deep=is_deep)
            with torch.device("meta"):
                size = model_class(type(usual).from_dict(settings)).num_parameters()
            if size < MOST_PARAMETERS:
                return run(model_class(type(usual).from_dict(settings)).eval())
    return None


def run(model: Any) -> tuple[Any, Any, Any]:
    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if name.endswith("bias") and tensor.is_floating_point():
            tensor.normal_(0, 0.3)
    if (layer := model.get_output_embeddings()) is not None:
        layer.weight.normal_(0, 0.3)
    tokens = torch.randint(3, 80, (2, 8))
    inputs: dict[str, Any] = {"input_ids": tokens}
    if model.config.model_type == "whisper" and model.main_input_name == "input_features":
        inputs = {"input_features": torch.randn(2, 80, 3000)}
    if "decoder_input_ids" in inspect.signature(model.forward).parameters:
        inputs["decoder_input_ids"] = tokens
    output = model(**inputs, output_hidden_states=True, use_cache=False)
    states = output.get("decoder_hidden_states") or output["hidden_states"]
    if not output["logits"].isfinite().all():
        raise ArithmeticError
    return model, states[-1].float().numpy(), output["logits"].float()


def outcome(batch: dict[str, Any], head: Any, logits: Any) -> str:
    try:
        found = sce_cli.softmax(batch, head=head, log=True)
    except sce_cli.InputError:
        return "stopped"
    expected = logits.double().log_softmax(-1).numpy()
    is_right = found.shape == expected.shape and np.allclose(found, expected, rtol=0, atol=1e-3)
    return "right" if is_right else "WRONG"


def outcomes(model_type: str, name: str) -> dict[str, str]:
    """Return the worst outcome without a witness and with one; nothing if it cannot be built."""
    found: dict[str, list[str]] = {"without": [], "with": []}
    for is_tied in (True, False):
        with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
            made = built(model_type, name, is_tied=is_tied)
            signal.alarm(0)
            if made is None:
                continue
            model, states, logits = made
            heads = [model]
            with suppress(Exception):
                model.save_pretrained(folder)
                heads.append(folder)
            for head in heads:
                found["without"].append(outcome({"hidden_states": states}, head, logits))
                witnessed = {"hidden_states": states, "last_logits": logits[:, -1].numpy()}
                found["with"].append(outcome(witnessed, head, logits))
    order = ("WRONG", "stopped", "right")
    return {way: min(each, key=order.index) for way, each in found.items() if each}


def architectures(wanted: list[str]) -> Iterator[tuple[str, str]]:
    pairs = {
        (model_type, name)
        for mapping in MAPPINGS
        for model_type, name in mapping.items()
        if isinstance(name, str) and (not wanted or model_type in wanted)
    }
    yield from sorted(pairs)


def start() -> None:
    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(50)
    transformers.logging.disable_progress_bar()


def main(wanted: list[str]) -> int:
    pairs, counts, proved = list(architectures(wanted)), Counter[str](), set()
    with ProcessPoolExecutor(initializer=start) as pool:
        results = pool.map(outcomes, *zip(*pairs, strict=True))
        for (model_type, name), found in zip(pairs, results, strict=True):
            print(
                f"{model_type:28} {name:50} {' '.join(found.values()) or 'not built'}", flush=True
            )
            counts.update(f"{result} {way} a witness" for way, result in found.items())
            counts["built" if found else "not built"] += 1
            proved |= {model_type} if set(found.values()) == {"right"} else set()
    unproved = [name for name in wanted or FAMILIES if name in FAMILIES and name not in proved]
    print(dict(sorted(counts.items())), f"\n{len(FAMILIES)} types listed; not proved: {unproved}")
    return int(bool(unproved) or any("WRONG" in key for key in counts))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
