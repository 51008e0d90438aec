"""A reply is whole, or it stops."""

import json

import numpy as np
import pytest
from pytest import approx
from support import assert_refused, loss_of, mean_loss, offered_losses, past_the_stop, saved

VALUES = [-0.5, -1.0, -3.0]
LOSS = 1.5


def lines(*documents):
    return saved("r.jsonl", "\n".join(map(json.dumps, documents)))


def items(words="a b é", values=VALUES, key="token"):
    pairs = zip(words.split(), values, strict=True)
    return [{"id": 7, key: word, "logprob": value} for word, value in pairs]


def chat(*choices, count=None, reason="stop"):
    choices = [{"finish_reason": reason, "logprobs": {"content": each}} for each in choices]
    return {"choices": choices, "usage": count and {"completion_tokens": count}}


@pytest.mark.parametrize(
    "reply",
    [
        chat(items(), count=3, reason="length"),
        chat(items(), count=4),
        chat(items("a b c"), items("a b c"), count=9, reason="length"),
        {"completion_probabilities": items(), "tokens_predicted": 4, "stop_type": "eos"},
        {"logprobs": items(), "done": True, "eval_count": 4, "done_reason": "stop"},
        {"generated_text": "ab", "details": {"prefill": [], "tokens": items(key="text")}},
        [{"generated_text": "ab", "details": {"tokens": items(key="text")}}],
        items(key="text"),
        items("a b c d", [None, *VALUES]),
    ],
)
def test_whole_replies(reply):
    assert loss_of(lines(reply)) == approx(LOSS)


@pytest.mark.parametrize(
    "reply",
    [
        chat(items(), count=4, reason="length"),
        chat(items()),
        chat(items("a b c"), items(), count=3),
        {"completion_probabilities": items(), "tokens_predicted": 4, "stop_type": "limit"},
        {"logprobs": items(), "done": True, "eval_count": 4, "done_reason": "length"},
        chat(items("a b c d", [-0.5, None, -1.0, -3.0])),
        items("a b c d", [*VALUES, None]),
    ],
)
def test_replies_that_may_lack_tokens(reply):
    assert past_the_stop("logprob-missing", "loss", lines(reply))["loss"] == approx(LOSS)


def test_a_null_spoils_only_its_own_part():
    prefill = items("x y z", [None, None, -2.0], "text")
    file = lines({"details": {"prefill": prefill, "tokens": items(key="text")}})
    assert loss_of(file, "--tokens", "generated") == approx(LOSS)
    for which in ("prompt", "all"):
        assert_refused("null.*logprob-missing", "loss", file, "--tokens", which)


def growing(**facts):
    triples = [[value, 7, None] for value in VALUES]
    return [{"meta_info": {"output_token_logprobs": triples[:n], **facts}} for n in (1, 2, 3)]


@pytest.mark.parametrize(
    "chunks",
    [
        growing(id="r1"),
        growing(finish_reason=None),
        [{"completion_probabilities": [item], "stop": False} for item in items()],
        [chat([item], reason=None) for item in items()],
        [{"token": item, "details": None} for item in items(key="text")],
        [{"type": "response.created"}, {"type": "response.output_text.delta", "logprobs": items()}],
        [{"type": "response.output_text.delta", "logprobs": items()}],
    ],
)
def test_a_stream_is_refused_as_one(chunks):
    assert_refused("stream", "loss", lines(*chunks))
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    assert_refused("stream", "loss", saved("events.txt", events + "data: [DONE]\n"))


def test_several_prompts_echoed_with_nothing_generated():
    parts = ([None, -0.5], [None, -1.0, -3.0])
    choices = [{"logprobs": {"tokens": ["a"] * len(v), "token_logprobs": v}} for v in parts]
    reply = {"choices": choices, "usage": {"prompt_tokens": 5, "completion_tokens": 2}}
    assert loss_of(lines(reply)) == approx(LOSS)


def test_geminis_dump_is_its_json():
    def reply(result, chosen, key, zero):
        entries = [{"token": "a", **zero}, {"token": "b", key: -3.0}]
        return lines({"candidates": [{result: {chosen: entries}}]})

    assert loss_of(reply("logprobsResult", "chosenCandidates", "logProbability", {})) == LOSS
    dumped = {"log_probability": None}
    assert loss_of(reply("logprobs_result", "chosen_candidates", "log_probability", dumped)) == LOSS


def test_records_with_more_columns_are_offered_as_tokens():
    records = [item | {"document": 1} for item in items()]
    assert offered_losses(lines(*records))[0] == approx(LOSS)


@pytest.mark.parametrize("mark", [{"acc_mutual_info": 1.0}, {"metrics": ["acc_mutual_info"]}])
def test_the_requests_for_mutual_information_are_no_choices(mark):
    responses = [[str(value), "False"] for value in (*VALUES, -9.0, -0.1, -7.0)]
    file = lines(*[{"filtered_resps": responses, "target": "1", **mark}] * 2)
    assert loss_of(file) == approx(mean_loss(np.array([VALUES]), [1]))


def test_prompt_logprobs_whose_ids_javascript_has_sorted():
    def entry(real, value):
        top = {"5": {"logprob": -0.1, "rank": 1, "decoded_token": "a"}}
        return top | {real: {"logprob": value, "rank": 40, "decoded_token": "b"}}

    entries = [None, *map(entry, ("70", "100", "9"), VALUES)]
    assert loss_of(lines({"choices": [{"prompt_logprobs": entries}]})) == approx(LOSS)
