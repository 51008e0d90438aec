"""How far real models' own logits lie from the float64 product, beside the witness's tolerance.

python benchmarks/witness.py
"""

from typing import Any

import torch
from first_commands import TEXTS
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from sce_cli.formats.data import Data
from sce_cli.formats.opener import Opener
from sce_cli.language import head_sources
from sce_cli.language.witness import TOLERANCES, testimony_of
from sce_cli.problem.options import Options

MODELS = {
    "distilbert/distilgpt2": AutoModelForCausalLM,
    "google-t5/t5-small": AutoModelForSeq2SeqLM,
    "HuggingFaceTB/SmolLM2-135M-Instruct": AutoModelForCausalLM,
}


def share_of_the_tolerance(model: Any, head: Any, tokens: Any) -> float:
    more = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    output = model(tokens, **more, output_hidden_states=True)
    states = (output.get("decoder_hidden_states") or output.hidden_states)[-1]
    witness, hidden = (Data(each.float().numpy(), "") for each in (output.logits, states))
    found = testimony_of(witness, hidden, head)
    assert found is not None
    return found.miss() / TOLERANCES[found.precision]


def main() -> None:
    for name, kind in MODELS.items():
        tokens = AutoTokenizer.from_pretrained(name)(" ".join(TEXTS), return_tensors="pt").input_ids
        model = kind.from_pretrained(name, dtype=torch.float32).eval()
        head = head_sources.read("head", Options(head=model), Opener()).head
        shares = {}
        for dtype in ("float32", "float16", "bfloat16"):  # each against the float32 head
            narrow = kind.from_pretrained(name, dtype=getattr(torch, dtype)).eval()
            shares[dtype] = share_of_the_tolerance(narrow, head, tokens[:, :64])
        steps = abs(head.weight).max(axis=1, keepdims=True) / 127
        coarse = head._replace(weight=(head.weight / steps).round() * steps)
        shares["an int8 head"] = share_of_the_tolerance(model, coarse, tokens[:, :64])
        print(name, {key: round(share, 3) for key, share in shares.items()})


if __name__ == "__main__":
    with torch.no_grad():
        main()
