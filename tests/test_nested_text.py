"""JSON and pasted output."""

import json

import numpy as np
import pytest
from pytest import approx
from support import assert_refused, json_of, log_softmax, loss_of, mean_loss, offered_losses, saved

from sce_cli.base import limits

LOGITS, LABELS = [[1.5, -2.0, 0.25], [0.5, 3.0, -np.inf]], [0, 1]
ROW_A, ROW_B = "1.5, -2., 0.25", "0.5, 3., -inf"
ROWS = f"[[{ROW_A}],\n   [{ROW_B}]]"
LOSS = mean_loss(LOGITS, LABELS)


@pytest.mark.parametrize(
    "text",
    [
        repr(LOGITS),
        repr(tuple(map(tuple, LOGITS))),
        str(np.array(LOGITS)),
        repr(np.array(LOGITS, "f4")),
        repr([np.array(row) for row in LOGITS]),
        repr([list(np.array(row, "f4")) for row in LOGITS]),
        f"tensor({ROWS}, device='cuda:0',\n  dtype=torch.float16, grad_fn=<AddmmBackward0>)",
        f"Parameter containing:\ntensor({ROWS}, requires_grad=True)",
        f"logits = torch.tensor({ROWS})",
        f"tf.Tensor(\n{np.array(LOGITS)}, shape=(2, 3), dtype=float32)",
        f"<tf.Tensor: shape=(2, 3), dtype=float32, numpy=\narray({ROWS}, dtype=float32)>",
        f"Array({ROWS}, dtype=float32)",
        "[\u00a0 1.5 \u00a0−2 0.25 ]\n[\u00a0 0.5 3 -inf ]",
        f"# pasted\n[[{ROW_A},], [{ROW_B}],]",
        json.dumps(LOGITS, indent=2),
        "\n".join(map(json.dumps, LOGITS)),
        '[[1.5, -2, "0.25"], [0.5, 3, "-inf"]]',
    ],
)
def test_nested_logits(text):
    assert loss_of(saved("logits", text), "tensor([0, 1])") == approx(LOSS)


def test_wrapped_rows_at_rank_four():
    logits = np.random.default_rng(0).standard_normal((2, 3, 2, 20)).round(4)
    for text in (str(logits), repr(logits)):
        found = json_of("softmax", saved("t", text), "--log")
        np.testing.assert_allclose(found, log_softmax(logits, 1))


@pytest.mark.parametrize("key", ["id", "file"])
def test_records_join(key):
    logits = json.dumps([{key: name, "logits": z} for name, z in zip("ab", LOGITS, strict=True)])
    labels = json.dumps([{key: "b", "answer": 1}, {key: "a", "answer": 0}])
    assert loss_of(saved("x", logits), saved("y", labels)) == approx(LOSS)


def test_a_tensor_of_one_label():
    assert loss_of("0,0", "tensor(1)") == approx(np.log(2))


def test_json_whose_keys_say_nothing_is_asked_about():
    assert offered_losses(saved("t", json.dumps({"a": LOGITS, "b": LABELS}))) == approx([LOSS])


@pytest.mark.parametrize(
    "content",
    [
        {"labels": LABELS, "Logits": LOGITS, "run": {"name": "x", "odd": [[1], []]}},
        {"eval": {"scores": LOGITS, "y_true": LABELS}},
        {"a": LOGITS, "y": LABELS},
        {"logits": LOGITS, "labels": ["cat", "dog"], "classes": ["cat", "dog", "bird"]},
        [{"id": str(y), "logits": z, "label": y} for z, y in zip(LOGITS, LABELS, strict=True)],
        [dict(zip("abc", z, strict=True), label=y) for z, y in zip(LOGITS, LABELS, strict=True)],
    ],
)
def test_json_that_holds_both(content):
    assert loss_of(saved("t", json.dumps(content))) == approx(LOSS)
    if isinstance(content, list):
        assert loss_of(saved("t", "\r\n".join(map(json.dumps, content)))) == approx(LOSS)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (str(np.zeros((200, 10))), r"shortened with '\.\.\.' on line 1.*np\.save"),
        ("tensor([[1., 2.],\n ...,\n [3., 4.]])", "shortened.*line 2"),
        ("[[1, 2], [3]]", r"ragged: item \[1\]"),
        ("[[1, 2], 3]", "ragged"),
        ("[[1, 2], [3, null]]", r"null at index \[1, 1\]"),
        ("[[1, 2],\n [3, x]]", "'x' on line 2"),
        ('["\u0130nf", 1]', "where a number belongs"),
        ("[1,,2]", "line 1"),
        ("[1,5 2,5]", "'5 2'"),
        ("[1,5; 3,5]", "pasted output.*'5;'"),
        ("[[1, 2], [3, 4]", "closed"),
        ("[1 2] 3", "outside"),
        ("[]", "empty"),
        ('{"logits": [1, 2],\n oops}', "line 2"),
        ('{"logits": [1], "logits": [2]}', "repeats a key"),
        ('{"a": [1.5, 2], "b": [[1.5, 2]]}', r"(?s)t:a\n.*t:b"),
        ('{"logits": [1, 2]}\n{"other": [1, 2]}', "ragged"),
        ('{"a": 1, "b": 2}\n{"a": 1}', "line 2"),
        ("[" * 40 + "1" + "]" * 40, "limit is 32"),
        ("[" * 100_000, "limit is 32"),
        ('{"a":' * 100_000, "limit is 32"),
        ("[" + "9" * 5000 + "]", "digits"),
    ],
    ids=lambda value: value[:30],
)
def test_refused_text(text, pattern):
    assert_refused(pattern, "softmax", saved("t", text))


def test_text_past_the_limit_is_refused_unread():
    with open("huge.csv", "wb") as file:
        file.write(b"1,2\n" * 200)
        file.truncate(limits.TEXT_BYTES + 1)
    assert_refused("limit of 1,000 MB", "softmax", "huge.csv")
