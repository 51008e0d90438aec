"""Four ways to distilgpt2's loss, which must agree, by running the manual's recipes as printed.

    python benchmarks/language_model.py

It needs transformers, and `sce` on the PATH.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from first_commands import TEXTS
from transformers import AutoModelForCausalLM, AutoTokenizer

PAGE = (Path(__file__).parent.parent / "docs/language-models.md").read_text("utf-8")


def recipe(heading: str) -> tuple[str, str | None]:
    """Return the first Python and the first shell command under a heading."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    command = re.search(r"```sh\n(.*?)\n", section)
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], command and command[1]


def main() -> None:
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2", pad_token="<|endoftext|>")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
    print("transformers:", model(**batch, labels=labels).loss.item())
    for heading in ("From hidden states", "In a loop", "From logits"):
        code, command = recipe(heading)
        print(f"{heading}: ", end="", flush=True)
        exec(code, {"model": model, "tokenizer": tokenizer, "batches": [TEXTS[:3], TEXTS[3:]]})
        if command:
            subprocess.run(f"{command} -f json | grep '\"loss\"'", shell=True, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
