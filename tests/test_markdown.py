"""-f markdown, as a Markdown parser reads it."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from support import DIGITS, EXAMPLE, sce


def rendered(*args):
    text = sce(*args, "-f", "markdown", code=None).stdout
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def test_users_text_stays_text():
    groups = [
        "a|b",
        "*c*",
        "<b>",
        "[d](e)",
        "`f`",
        "_g_",
        "h_i",
        "\\|",
        "&amp;",
        "~~j~~",
        "@k",
        "#12",
    ]
    page = rendered("loss", *DIGITS, "--by", np.resize(groups, 450))
    cells = re.findall(r'<td style="text-align:left">(.*)</td>', page)
    assert sorted(html.unescape(re.sub("</?code>", "", cell)) for cell in cells) == sorted(groups)
    assert "<code>@k</code>" in page


@pytest.mark.parametrize("command", ["loss", "grad", "calibrate", "doctor", "sanity"])
def test_every_command_shows_the_numbers_of_its_table(command):
    numbers = re.compile(r"-?\d+\.\d{7}").findall
    table = sce(command, *EXAMPLE, code=None).stdout
    assert sorted(numbers(rendered(command, *EXAMPLE))) == sorted(numbers(table))


def test_the_suffix_chooses_it():
    sce("compare", DIGITS[0], DIGITS[0], "-o", "out.md")
    assert Path("out.md").read_text().startswith("**A and B are identical.**")
