"""The manual's recipes on distilgpt2 and t5-small, against transformers' own loss.

    python benchmarks/language_model.py

It needs transformers, and `sce` on the PATH.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from first_commands import TEXTS
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

PAGE = (Path(__file__).parent.parent / "docs/language-models.md").read_text("utf-8")


def recipe(heading: str) -> tuple[str, str | None]:
    """Return the first Python and the first shell command under a heading."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    command = re.search(r"```sh\n(.*?)\n", section)
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], command and command[1]


class Preparing:
    """A tokenizer whose batches get what a model needs besides: position ids, or labels."""

    def __init__(self, tokenizer: Any, more: Callable[[Any, list[str]], dict[str, Any]]) -> None:
        self._tokenizer, self._more = tokenizer, more

    def __call__(self, texts: list[str], **options: Any) -> Any:
        batch = self._tokenizer(texts, **options)
        batch.update(self._more(batch, texts))
        return batch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tokenizer, name)


def as_labels(batch: Any) -> Any:
    return batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)


def position_ids(batch: Any, texts: list[str]) -> dict[str, Any]:
    return {"position_ids": (batch["attention_mask"].cumsum(1) - 1).clamp(0)}


def run_the_recipes(model: Any, tokenizer: Any) -> None:
    for heading in ("From hidden states", "In a loop"):
        code, command = recipe(heading)
        if model.config.is_encoder_decoder:
            code = code.replace("output.hidden_states", "output.decoder_hidden_states")
        print(f"  {heading}: ", end="", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            exec(code, {"model": model, "tokenizer": tokenizer, "batches": [TEXTS[:3], TEXTS[3:]]})
            if command:
                subprocess.run(f"{command} -q", shell=True, check=True)


def main() -> None:
    name = "distilbert/distilgpt2"
    model = AutoModelForCausalLM.from_pretrained(name).eval()
    tokenizer = AutoTokenizer.from_pretrained(name, pad_token="<|endoftext|>")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    print("distilgpt2:", model(**batch, labels=as_labels(batch)).loss.item())
    run_the_recipes(model, tokenizer)

    print("padded on the left:")
    tokenizer.padding_side = "left"
    run_the_recipes(model, Preparing(tokenizer, position_ids))

    name = "google-t5/t5-small"
    model = AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    tokenizer = AutoTokenizer.from_pretrained(name)

    def first_words(batch: Any, texts: list[str]) -> dict[str, Any]:
        targets = [" ".join(text.split()[:5]) for text in texts]
        return {"labels": as_labels(tokenizer(targets, padding=True, return_tensors="pt"))}

    preparing = Preparing(tokenizer, first_words)
    print("t5-small:", model(**preparing(TEXTS, padding=True, return_tensors="pt")).loss.item())
    run_the_recipes(model, preparing)


if __name__ == "__main__":
    main()
