"""Notes and warnings: their codes, --strict, and how they reach a terminal."""

import os
import pty
import re
import subprocess

import pytest
from support import COMMAND, ENV, ROOT, answers_to, assert_refused, json_of, sce, shell

from sce_cli.base.notices import ALLOWABLE

FEW_NAMES = ("--names", "a,b")


def test_the_docs_list_every_code_with_its_severity():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "sce_cli").rglob("*.py"))
    tables = (ROOT / "docs/notices.md").read_text("utf-8").split("\n## ")[1:]
    for function, table in zip(("stop", "warn", "note"), tables, strict=True):
        raised = set(re.findall(rf'\b{function}\(\s*"([\w-]+)"', source))
        cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
        listed = set(re.findall(r"`(.*?)`", " ".join(cells)))
        assert raised <= listed and all(f'"{code}"' in source for code in listed)
        assert function != "stop" or listed == set(ALLOWABLE)


@pytest.mark.parametrize("command", ["loss", "softmax", "grad", "sanity", "compare", "calibrate"])
def test_strict_makes_a_warning_an_error(command):
    second = {"softmax": [], "compare": ["1,2,3"]}.get(command, ["0"])
    assert_refused("names-count, under --strict", command, "3,2,1", *second, *FEW_NAMES, "--strict")


def test_strict_lets_a_note_pass():
    assert "Note:" in sce("loss", "1,2,3", "0,2", "--strict").stderr


def test_json_carries_what_standard_error_says():
    (notice,) = json_of("loss", "3,2,1", "0", *FEW_NAMES)["notices"]
    assert (notice["code"], notice["severity"]) == ("names-count", "warning")
    assert notice["message"][1:] in sce("loss", "3,2,1", "0", *FEW_NAMES).stderr


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_a_terminal_gets_wrapped_notices_and_colour_only_if_it_has_any(term):
    master, terminal = pty.openpty()
    env = {name: value for name, value in ENV.items() if name != "NO_COLOR"} | {"TERM": term}
    subprocess.run(
        [*COMMAND, "loss", "3,2,1", "0", *FEW_NAMES], stdout=terminal, stderr=terminal, env=env
    )
    os.close(terminal)
    text = os.read(master, 10_000).decode()
    os.close(master)
    assert ("\x1b" in text) == (term == "xterm")
    assert max(map(len, re.sub(r"\x1b\[.*?m", "", text).splitlines())) <= 80


def test_a_stop_in_a_pipe_or_without_inputs_offers_its_command():
    table = "text,a,b,label\\nx y,1.5,0,0\\n# z w,0,2.5,1\\n"
    asked = shell(f"printf '{table}' | sce loss - -q").stderr
    assert asked.endswith("\n    sce loss - --allow doubtful-row -q\n")
    (words,) = answers_to("sanity", "--classes", 1, "-q")
    assert float(sce(*words).stdout) == 0
