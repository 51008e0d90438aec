"""The docs say what the product does."""

import doctest
import json
import re
import shlex
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from safetensors.numpy import save_file
from support import DIGITS, ROOT, json_of, mean_loss, saved, sce, shell

from sce_cli.api import checks, meter, numbers, ranking, reports
from sce_cli.commands import COMMANDS, command_named

PAGES = {path.name: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*")]}
EXAMPLES = [
    example.split("\n", 1)
    for page in PAGES.values()
    for block in re.findall(r"```console\n(.*?)```", page, re.DOTALL)
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
]


def rounded(text):
    """A last digit or two depend on the processor's exp, and so does a rounding error."""
    text = re.sub(r"\d\.\de-\d\d$", "small", text, flags=re.MULTILINE)
    return re.sub(r"\d+\.\d{13,}", lambda number: f"{float(number[0]):.12g}", text)


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_console_examples(command, output):
    assert rounded(shell(f"({command}) 2>&1", cwd=ROOT).stdout) == rounded(output)


def test_python_examples():
    page = doctest.testfile(str(ROOT / "docs/frameworks.md"), False, encoding="utf-8")
    for result in (
        page,
        doctest.testmod(numbers),
        doctest.testmod(reports),
        doctest.testmod(ranking),
        doctest.testmod(checks),
        doctest.testmod(meter),
    ):
        assert result.attempted and not result.failed


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_example_parses(name):
    command = command_named(name)
    examples = re.findall(rf"^    sce {name} (.*)", sce(name, "--help").stdout, re.MULTILINE)
    assert examples and all(command.make_context(name, shlex.split(line)) for line in examples)


def test_links_lead_somewhere():
    for page in PAGES.values():
        for name, anchor in re.findall(r"\]\((?:docs/)?([\w.-]*)#?([\w-]*)\)", page):
            headings = re.findall(r"^#+ (.*)", PAGES[name] if name else page, re.MULTILINE)
            assert not anchor or anchor in [
                text.lower().replace(" ", "-").replace("'", "") for text in headings
            ], anchor


@pytest.mark.skipif(shell("jq -V && parallel --version").returncode, reason="needs jq and parallel")
def test_the_recipe_for_many_files(tmp_path):
    logits, labels = (np.load(path) for path in DIGITS)
    (tmp_path / "shards").mkdir()
    for name, rows in (("a", slice(7)), ("b c", slice(7, 300)), ("d", slice(300, None))):
        np.savez(f"shards/{name}.npz", logits=logits[rows], labels=labels[rows])
    recipe = re.search(r"```sh\n(parallel.*?)```", PAGES["commands.md"], re.DOTALL)[1]
    assert float(shell(recipe).stdout) == approx(mean_loss(logits, labels), rel=1e-14)
    (tmp_path / "shards/bad.npz").write_text("")
    assert shell(recipe).stdout == ""


def language_recipe(heading, **names):
    """Run the Python under this heading with these names, and return its command's JSON."""
    section = PAGES["language-models.md"].split(f"## {heading}\n")[1]
    code, command = re.search(r"```python\n(.*?)```\s+```sh\n(.*?)```", section, re.DOTALL).groups()
    exec(code, names)
    return json_of(*shlex.split(command)[1:])


def test_the_recipe_that_saves_a_servers_responses():
    def create(model, messages, logprobs):
        word = messages[0]["content"]
        entry = {"token": word, "logprob": -len(word), "bytes": None}
        body = {"choices": [{"logprobs": {"content": [entry]} if logprobs else None}]}
        return SimpleNamespace(model_dump_json=lambda: json.dumps(body))

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    result = language_recipe("From a server", client=client, name="any", prompts=["a", "the"])
    assert (result["loss"], result["bits_per_byte"]) == approx((2, 1 / np.log(2)))


def test_the_recipe_that_saves_a_models_output(tmp_path):
    """The model is a table of logits for each token, and the tokens are digits."""
    torch = pytest.importorskip("torch")
    table = np.random.default_rng(0).normal(size=(10, 10)).astype(np.float32)

    class Batch(dict):
        def to(self, device):
            return self

    def tokenizer(texts, **_):
        ids = torch.tensor([list(map(int, text.ljust(6, "0"))) for text in texts])
        return Batch(input_ids=ids, attention_mask=(ids > 0).long())

    def save_pretrained(folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        vocabulary = {f"t{digit}": digit for digit in range(10)}
        saved(f"{folder}/tokenizer.json", json.dumps({"model": {"vocab": vocabulary}}))

    def model(input_ids, attention_mask, output_hidden_states=False):
        states = torch.eye(10)[input_ids]
        return SimpleNamespace(logits=states @ torch.tensor(table), hidden_states=[states])

    def save_the_model(folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        save_file({"lm_head.weight": table.T.copy()}, f"{folder}/model.safetensors")

    model.save_pretrained = save_the_model

    model.device, tokenizer.save_pretrained = "cpu", save_pretrained
    batches = [["314159", "265"], ["3589"]]
    pairs = [(text[at], text[at + 1]) for b in batches for text in b for at in range(len(text) - 1)]
    before, after = np.array(pairs, int).T
    result = language_recipe(
        "From hidden states", model=model, tokenizer=tokenizer, batches=batches
    )
    assert result["loss"] == approx(mean_loss(table[before], after), rel=1e-6)


def test_the_help_fits_a_screen_and_common_options_come_first():
    assert len(sce("--help").stdout.splitlines()) <= 24
    options = sce("loss", "--help").stdout.partition("Common options:")[2]
    assert options.index("--quiet") < options.index("--axis") < options.index("--prototxt")


@pytest.mark.parametrize("name", COMMANDS)
def test_h_fits_one_screen_and_help_has_every_option(name):
    lines = sce(name, "-h").stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80 and f"  sce {name} " in lines[4]
    assert sum(line.startswith("  -") for line in lines) >= 6
    whole = sce(name, "--help").stdout
    assert all(word in whole for each in command_named(name).params[1:] for word in each.opts)
