"""Is the first command right on real models' files, saved as people save them?

    python benchmarks/first_commands.py FOLDER

It makes the files if the folder is new, which needs scikit-learn and transformers. Then it runs
`sce loss` on each, with no options and with --like, and follows every question.
"""

import json
import math
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

TEXTS = [
    "Marie Curie moved from Warsaw to Paris, where she studied physics and won two prizes.",
    "The film was dull, and far too long for the little that it had to say.",
    "A wonderful evening in Lisbon, with good food and better company.",
    "Angela Merkel met the board of Siemens in Munich on a rainy Monday morning.",
    "I would not buy this kettle again: it leaks, and the lid broke in a week.",
    "The river Nile flows north through Sudan and Egypt before it reaches the sea.",
    "What a clever, warm and funny book this turned out to be.",
    "The train to Boston was late again, and nobody at Amtrak could tell us why.",
]
GERMAN = {
    "The house is small.": "Das Haus ist klein.",
    "I am reading a good book today.": "Ich lese heute ein gutes Buch.",
    "The weather was cold and wet yesterday.": "Das Wetter war gestern kalt und nass.",
    "We are going to the station.": "Wir gehen zum Bahnhof.",
}


def tabular_models():
    """Yield each scikit-learn model's name, the model, and its held-out rows and labels."""
    import pandas as pd
    from sklearn import datasets, ensemble, linear_model, model_selection

    for name in ("iris", "wine", "digits", "breast_cancer"):
        data = getattr(datasets, f"load_{name}")(as_frame=True)
        rows = (data.data - data.data.mean()) / (data.data.std() + 1)
        labels = data.target
        if name == "iris":
            labels = pd.Series(data.target_names[labels], name="species")
        train, test, known, held_out = model_selection.train_test_split(
            rows, labels, test_size=0.4, random_state=0
        )
        is_forest = name == "wine"
        model = (
            ensemble.RandomForestClassifier(min_samples_leaf=5, random_state=0)
            if is_forest
            else linear_model.LogisticRegression(C=0.1, max_iter=1000)
        )
        yield name, model.fit(train, known), test, held_out


def sklearn_files():
    """Save each model's output in several ways. Yield the arguments and the true loss."""
    import pandas as pd
    from sklearn.metrics import log_loss

    for name, model, rows, labels in tabular_models():
        chances = model.predict_proba(rows)
        truth = log_loss(labels, chances)
        table = pd.DataFrame(chances, rows.index, model.classes_)
        np.save(f"{name}_p.npy", chances)
        np.save(f"{name}_y.npy", np.array(labels.tolist()))
        labels.to_csv(f"{name}_y.csv")
        table.assign(label=labels).to_csv(f"{name}_table.csv", index=False)
        table.rename_axis("id").to_csv(f"{name}_entry.csv")
        labels.sort_index().rename_axis("id").to_csv(f"{name}_key.csv")
        wide = pd.concat([rows, table.add_prefix("proba_")], axis=1)
        wide.assign(y_true=labels, y_pred=model.predict(rows)).to_parquet(f"{name}_wide.parquet")
        ways = ["{}_p.npy {}_y.npy", "{}_p.npy {}_y.csv", "{}_table.csv", "{}_wide.parquet"]
        ways.append("{}_entry.csv {}_key.csv")
        if len(model.classes_) == 2:
            np.save(f"{name}_yes.npy", chances[:, 1])
            np.save(f"{name}_margin.npy", model.decision_function(rows))
            scored = pd.DataFrame({"y_true": labels, "y_prob": chances[:, 1]})
            scored.to_csv(f"{name}_binary.csv")
            ways += ["{}_yes.npy {}_y.npy", "{}_margin.npy {}_y.npy", "{}_binary.csv"]
        for way in ways:
            yield way.replace("{}", name), "sklearn", truth


def loaded(kind, name):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return getattr(transformers, f"AutoModelFor{kind}").from_pretrained(name), tokenizer


def transformers_batches():
    """Yield each model's name, the model, a batch and its labels."""
    import torch

    model, tokenizer = loaded(
        "SequenceClassification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    )
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    yield "classifier", model, batch, torch.tensor([1, 0, 1, 1, 0, 1, 1, 0])

    model, tokenizer = loaded("TokenClassification", "dslim/bert-base-NER")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    labels = model(**batch).logits.argmax(-1)  # model-labelled, with two tags changed
    labels[1, 2], labels[3, 1] = 1, 0
    is_special = torch.isin(batch["input_ids"], torch.tensor(tokenizer.all_special_ids))
    yield "tagger", model, batch, labels.masked_fill(is_special, -100)

    model, tokenizer = loaded("CausalLM", "distilbert/distilgpt2")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
    yield "causal", model, batch, labels
    yield "untrained", type(model)(model.config).eval(), batch, labels

    model, tokenizer = loaded("Seq2SeqLM", "google-t5/t5-small")
    prompts = [f"translate English to German: {text}" for text in GERMAN]
    same_length = {"padding": "max_length", "max_length": 16, "return_tensors": "pt"}
    labels = tokenizer(list(GERMAN.values()), **same_length)["input_ids"]
    yield "t5", model, tokenizer(prompts, **same_length), labels.masked_fill(labels == 0, -100)


def transformers_files():
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    for name, model, batch, labels in transformers_batches():
        output = model(**batch, labels=labels)
        whole = {"logits": output.logits, "labels": labels, **batch}
        np.savez(f"{name}_batch.npz", **whole)
        np.savez(f"{name}_trainer.npz", predictions=output.logits, label_ids=labels)
        save_file({key: x.contiguous() for key, x in whole.items()}, f"{name}.safetensors")
        ways = [f"{name}_batch.npz", f"{name}.safetensors"]
        if name != "untrained":  # its result cannot show that bare labels need a shift
            ways.append(f"{name}_trainer.npz")
        if name in ("causal", "untrained"):
            np.savez(f"{name}_ids.npz", logits=output.logits, **batch)
            ways.append(f"{name}_ids.npz")
        for way in ways:
            yield way, "transformers", float(output.loss)


def outcome(command, truth):
    """Return whether a command is right, wrong or asks, and then whether an answer is right."""
    done = subprocess.run(shlex.split(command), capture_output=True, text=True)
    if done.returncode == 0:
        return "right" if math.isclose(float(done.stdout), truth, rel_tol=1e-4) else "WRONG"
    answers = re.findall(r"^ +(sce .*)$", done.stderr, re.MULTILINE)
    return "asked" if any(outcome(each, truth) == "right" for each in answers) else "STUCK"


def main():
    if not Path("cases.json").exists():
        Path("cases.json").write_text(json.dumps([*sklearn_files(), *transformers_files()]))
    counts = Counter()
    for arguments, framework, truth in json.loads(Path("cases.json").read_text()):
        for like in ("", f" --like {framework}"):
            command = f"sce loss {arguments}{like} -q"
            found = outcome(command, truth)
            counts[found] += 1
            if found != "right":
                print(f"{found:6} {command}")
    print(dict(counts))


if __name__ == "__main__":
    import contextlib

    Path(sys.argv[1]).mkdir(exist_ok=True)
    with contextlib.chdir(sys.argv[1]):
        main()
