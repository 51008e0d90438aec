"""--from token-logprobs: arrays, uneven lists and saved responses."""

import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import (
    assert_refused,
    codes_of,
    json_of,
    loss_of,
    offered_losses,
    past_the_stop,
    saved,
    sce,
)

import sce_cli

FROM = ("--from", "token-logprobs")
LISTS = [[-0.5, -2.25, -1.0, -0.125], [-3.0], [-0.25, -1.5]]
WORDS = [[" The", " caf", "é", "."], ["No"], ["[a]", "<|end|>"]]
SUMS, LOSS = [3.875, 3.0, 1.75], 8.625 / 7


def chat(values, words):
    pairs = zip(values, words, strict=True)
    content = [{"token": w, "logprob": value, "bytes": list(w.encode())} for value, w in pairs]
    return {"id": "x", "choices": [{"index": 0, "logprobs": {"content": content}}]}


def completion(values, words):
    return {"choices": [{"logprobs": {"tokens": words, "token_logprobs": values}}]}


def lines(documents, name="r.jsonl"):
    return saved(name, "".join(json.dumps(each) + "\n" for each in documents))


CHATS = list(map(chat, LISTS, WORDS))
FORMS = {
    "typed": lambda: json.dumps(LISTS),
    "lines of lists": lambda: lines(LISTS),
    "records": lambda: lines({"id": n, "logprobs": row} for n, row in enumerate(LISTS)),
    "parquet": lambda: pd.DataFrame({"text": [*"abc"], "logprobs": LISTS}).to_parquet("t") or "t",
    "chats": lambda: lines(CHATS),
    "a list of chats": lambda: saved("t", json.dumps(CHATS, indent=1)),
    "a batch": lambda: lines({"response": {"body": each}, "error": None} for each in CHATS),
    "completions": lambda: lines(map(completion, LISTS, WORDS)),
}


@pytest.mark.parametrize("write", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("block", [4, 1000])
def test_every_form(write, block, small_blocks):
    small_blocks(block)
    report = json_of("loss", write(), *FROM, "--per", "sequence", "--strict")
    assert (report["loss"], report["losses"]) == (approx(LOSS), SUMS)
    assert [report[key] for key in ("classes", "accuracy", "ignored")] == [None, "nan", 0]
    gaps = np.subtract(SUMS, LOSS * np.array([4, 1, 2]))
    assert report["loss_error"] == approx(np.sqrt(1.5 * gaps @ gaps) / 7)


def test_python_takes_lists_arrays_and_responses():
    for values in (LISTS, list(map(np.array, LISTS)), CHATS):
        assert sce_cli.losses(values, from_="token-logprobs", per="sequence").tolist() == SUMS


def test_a_padded_array_needs_its_mask():
    padded = np.array([[*row, *[0] * (4 - len(row))] for row in LISTS])
    np.savez("r", logprobs=padded, response_mask=padded < 0)
    assert loss_of("r.npz", *FROM, "--mask", "response_mask") == approx(LOSS)
    assert offered_losses("r.npz", *FROM) == approx([LOSS, -padded.mean()])
    np.savez("of_prompts", logprobs=padded, lengths=[50] * len(padded))
    assert_refused("looks like padding", "loss", "of_prompts.npz", *FROM)
    assert_refused("looks like padding.*--mask none", "loss", padded, *FROM)
    assert loss_of(padded, *FROM, "--mask", "none") == approx(-padded.mean())


@pytest.mark.parametrize("row", [0, 1500])
def test_padding_is_asked_about_in_any_row(row):
    values = np.full((2000, 4), -2.0)
    values[row, 2:] = 0
    assert offered_losses(values, *FROM) == approx([-values.mean()])


def test_masks_groups_weights_and_data_sets():
    file = lines(CHATS)
    assert loss_of(file, *FROM, "--mask", "[[0,0,1,0],[1],[0,0]]") == 2
    assert_refused(
        "Sequence 0 has 3 tokens", "loss", file, *FROM, "--mask", "[[0,0,1],[1,0],[0,0]]"
    )
    assert json_of("loss", file, *FROM, "--by", "b,a,b")["losses"] == [3, 5.625 / 6]
    assert loss_of(file, *FROM, "--sample-weights", "0,1,0") == 3
    os.mkdir("d")
    lines(CHATS[:1], "d/a.jsonl"), lines(CHATS[1:], "d/b.jsonl")
    worst = sce(
        "loss", "d", *FROM, "--per", "position", "--top", 1, "--details", "-f", "csv"
    ).stdout
    assert worst.split()[1].startswith("d/b.jsonl,0,0,3.0,,1,nan,No,")


def test_bits_per_byte_leaves_out_special_tokens_and_tables_show_text():
    assert json_of("loss", lines(CHATS), *FROM)["bits_per_byte"] == approx(7.125 / np.log(2) / 16)
    assert re.search(r"2.2500000 +The +' caf'", sce("loss", "r.jsonl", *FROM).stdout)
    halves = completion([-1, -1], ["bytes:\\xc3", "bytes:\\xa9"])
    assert json_of("loss", lines([halves]), *FROM)["bits_per_byte"] == approx(1 / np.log(2))
    assert "bits_per_byte" not in json_of("loss", lines([completion([-1], ["\ufffd"])]), *FROM)


@pytest.mark.parametrize(
    ("steps", "vocabulary"),
    [({"type": "ByteLevel"}, ["Ġa", "Ã©", "Ċ"]), ({"replacement": "▁"}, ["▁a", "é", "<0x0A>"])],
)
def test_bits_per_byte_from_a_tokenizer(steps, vocabulary):
    tokenizer = {
        "model": {"vocab": {token: index for index, token in enumerate(vocabulary)}},
        "decoder": steps,
        "added_tokens": [{"id": 3, "content": "</s>", "special": True}],
    }
    args = (
        "loss",
        np.zeros((1, 4, 4)),
        "[[0,1,2,3]]",
        "--axis",
        2,
        "--names",
        saved("t", json.dumps(tokenizer)),
    )
    assert json_of(*args)["bits_per_byte"] == approx(6 / 5)
    assert re.search(r" aé +'\\n'", sce(*args, "--per", "position", "--top", 4).stdout)
    assert vocabulary[0] in sce(*args, "--per", "position", "--details", "-f", "csv").stdout


def test_nulls_and_unranked_tokens_are_ignored():
    report = past_the_stop(
        "logprob-missing", "loss", lines([completion([None, -1, -9999.0], [*"abc"])]), *FROM
    )
    assert (report["loss"], report["ignored"]) == (1, 2)


@pytest.mark.parametrize(
    ("second", "pattern"),
    [
        ({"error": {"message": "Rate limit"}}, "Line 2 .* error: Rate limit"),
        ({"choices": [{"delta": {}}]}, "Line 2 .* chunk of a stream"),
        (chat([0.5], ["a"]), r"0.5 at token 0 of sequence 1 \(line 2\)"),
        (chat(["x"], ["a"]), "Line 2"),
        ([1], "Line 2"),
    ],
)
def test_a_bad_response_is_named_by_its_line(second, pattern):
    assert_refused(pattern, "loss", lines([CHATS[0], second]), *FROM)


def test_what_needs_classes_is_refused():
    file = lines(CHATS)
    for command in ("softmax", "grad", "calibrate", "doctor", "sanity"):
        assert_refused("whole distributions", command, file, *FROM)
    assert_refused("--shift needs logits", "loss", file, *FROM, "--shift")
    assert_refused("whole distributions", "softmax", file)
    assert_refused("Leave --from out", "loss", file, "--from", "logits")


def test_a_servers_reply_needs_no_option():
    assert loss_of(lines(CHATS)) == approx(LOSS) == sce_cli.loss(CHATS)


def test_compare():
    moved = [[value * 1.25 for value in row] for row in LISTS]
    gaps = np.concatenate(LISTS) / 4
    a, b = lines(CHATS), lines(map(completion, moved, WORDS), "b")
    report = json_of("compare", a, b, *FROM)
    assert (report["kl"], report["loss_difference"]) == approx(
        ((np.expm1(gaps) - gaps).mean(), LOSS / 4)
    )
    assert "'No'" in sce("compare", a, b, *FROM).stdout
    other = lines([CHATS[0], chat([-1], ["Yes"])], "c")
    assert_refused("token 0 of sequence 1.*'No'.*'Yes'", "compare", a, other, *FROM)
    assert_refused("Sequence 0 has 1 token", "compare", "[[-1,-1],[-1]]", "[[-1],[-1,-1]]", *FROM)


def test_the_top_k_are_no_distribution():
    top = np.log([[0.5, 0.2], [0.4, 0.3]])
    past_the_stop("not-probabilities", "compare", top, top, "--from", "log-probabilities")
    past_the_stop("not-probabilities", "calibrate", top, "0,1", "--from", "log-probabilities")
    assert not codes_of("loss", top, "0,1", "--from", "log-probabilities")


def test_a_batch_is_paired_by_its_custom_ids():
    batch = [{"custom_id": f"r{n}", "response": {"body": body}} for n, body in enumerate(CHATS)]
    topics = saved("g.csv", "custom_id,topic\nr2,c\nr0,a\nr1,b\n")
    report = json_of("loss", lines(batch), *FROM, "--by", topics + ":topic")
    assert dict(zip(report["groups"], report["losses"], strict=True))["b"] == 3.0
    assert json_of("compare", lines(batch), lines(batch[::-1], "b.jsonl"), *FROM)["kl"] == 0


def test_weights_are_per_sequence_where_those_are_as_many_as_the_tokens():
    uneven = lines([[-0.1, -0.2], [], [-1.0]])
    assert loss_of(uneven, *FROM, "--sample-weights", "1,0,1") == approx(1.3 / 3)
