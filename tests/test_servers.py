"""The replies of each server, in the layouts that their source code gives."""

import json
import math

import pytest
from pytest import approx
from support import assert_refused, json_of, loss_of, offered_losses, past_the_stop, saved

import sce_cli

PROMPT = {"Rain": None, " falls": -2.5, " here": -1.5}
WRITTEN = {" all": -0.5, " day": -0.25}
OF_PROMPT, OF_WRITTEN, OF_ALL = 2.0, 0.375, 4.75 / 4
USAGE = {"prompt_tokens": 3, "completion_tokens": 2}
TEXT = "".join(WRITTEN)


def items(tokens=WRITTEN, **more):
    pairs = tokens.items() if isinstance(tokens, dict) else tokens
    return [{"token": w, "logprob": x, "bytes": list(w.encode()), **more} for w, x in pairs]


def chat(content, text=TEXT, **more):
    return {"choices": [{"message": {"content": text}, "logprobs": {"content": content}}], **more}


def completion(tokens, text, **more):
    logprobs = {"tokens": list(tokens), "token_logprobs": list(tokens.values())}
    return {"choices": [{"text": text, "logprobs": logprobs}], **more}


def of_vllm(rank=7):
    top = {"11": {"logprob": -0.125, "rank": 1, "decoded_token": ","}}
    real = [
        {str(50 + n): {"logprob": value, "rank": rank, "decoded_token": word}} | top
        for n, (word, value) in enumerate(PROMPT.items())
    ]
    return [None, *real[1:]]


def file(*documents, name="r.jsonl", **options):
    return saved(name, "".join(json.dumps(each, **options) + "\n" for each in documents))


GEMINI = [{"token": word, "logProbability": value} for word, value in WRITTEN.items()]
GENERATED = {
    "chat": chat(items(), usage=USAGE),
    "completion": completion(WRITTEN, TEXT, usage=USAGE),
    "responses": {"output": [{"type": "reasoning"}, {"content": [{"logprobs": items()}]}]},
    "sglang": {
        "text": TEXT,
        "meta_info": {"output_token_logprobs": [[x, 9, w] for w, x in WRITTEN.items()]},
    },
    "llama.cpp": {"content": TEXT, "completion_probabilities": items(id=4), "tokens_predicted": 3},
    "ollama": {"done": True, "eval_count": 3, "logprobs": items()},
    "gemini": {"candidates": [{"logprobsResult": {"chosenCandidates": GEMINI}}]},
}


@pytest.mark.parametrize("reply", GENERATED.values(), ids=GENERATED)
def test_each_layout_needs_no_option(reply):
    report = json_of("loss", file(reply, reply), "--strict")
    assert (report["loss"], report["positions"]) == (OF_WRITTEN, 4)
    assert report["bits_per_byte"] == approx(0.75 / math.log(2) / len(TEXT))
    assert loss_of(file(reply, indent=1)) == sce_cli.loss(reply) == OF_WRITTEN


@pytest.mark.parametrize(
    "reply",
    [
        completion(PROMPT | WRITTEN, "".join(PROMPT) + TEXT, usage=USAGE),
        chat(items(), usage=USAGE, prompt_logprobs=of_vllm()),
    ],
)
def test_values_for_both_parts_are_asked_about(reply):
    assert offered_losses(file(reply)) == [OF_PROMPT, OF_WRITTEN, OF_ALL]
    assert sce_cli.loss(reply, tokens="prompt") == OF_PROMPT


def test_tokens_that_are_known_to_lack_values_stop_the_run():
    prompt = {"choices": [{"logprobs": None, "prompt_logprobs": of_vllm()}], "usage": USAGE}
    assert loss_of(file(prompt)) == OF_PROMPT
    past_the_stop("logprob-missing", "loss", file(prompt), "--tokens", "all")
    assert_refused("no values", "loss", file(prompt), "--tokens", "generated")
    snow = chat(items({"山": -1.0, "雪": -2.0}, id=1), "山雪", usage={"completion_tokens": 4})
    assert_refused("2 of its 4 tokens", "loss", file(snow))
    assert_refused("for a server's replies", "loss", "1,2", "0", "--tokens", "all")


def test_sorted_keys_never_give_the_likeliest_token_for_the_real_one():
    def reply(rank, **ids):
        return file({"choices": [{"prompt_logprobs": of_vllm(rank), **ids}]}, sort_keys=True)

    assert loss_of(reply(7)) == OF_PROMPT
    assert_refused("keys sorted", "loss", reply(2))
    assert loss_of(reply(2, prompt_token_ids=[50, 51, 52])) == OF_PROMPT


def test_bits_per_byte_keeps_fragments_and_is_left_out_where_the_bytes_are_lost():
    fragments = chat(items([("", -3.0), ("山", -1.0), ("", -0.5)]), "山")  # and an end mark
    assert json_of("loss", file(fragments))["bits_per_byte"] == approx(4 / math.log(2) / 3)
    latin = completion({"å±": -3.0, "±": -1.0}, "山")
    assert "bits_per_byte" not in json_of("loss", file(latin))


def test_a_refusal_is_scored_and_a_tool_call_is_counted():
    refusal = {"choices": [{"logprobs": {"content": None, "refusal": items({"No": -3.0})}}]}
    tool_call = {"choices": [{"message": {"tool_calls": []}, "logprobs": None}]}
    report = json_of("loss", file(tool_call, GENERATED["chat"], refusal))
    assert report["loss"] == 1.25 and "1 of the 3 replies" in report["notices"][0]["message"]
    assert_refused("no log-probabilities", "loss", file(tool_call))


def test_batch_results_with_several_choices_can_be_compared():
    def result(name, *values):
        choices = [
            {"index": n, "logprobs": {"content": items({"a": x})}} for n, x in enumerate(values)
        ]
        return {"custom_id": name, "response": {"body": {"choices": choices}}}

    results = [result("first", -1.0, -2.0), result("second", -3.0, -4.0)]
    assert json_of("compare", file(*results), file(*results[::-1], name="b"))["kl"] == 0


def test_an_unknown_layout_names_those_that_are_read():
    reply = {"results": [{"token_logprobs": [{"text": "a", "value": -1.0}]}]}
    assert_refused("does not know.*SGLang.*Gemini", "loss", file(reply))
