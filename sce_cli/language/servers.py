"""Where each server puts the log-probabilities of tokens. A layout is a line in `LAYOUTS`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

Body = dict[str, Any]
RECORDS = "token records"  # the key under which a bare list of tokens is one reply


class Unreadable(Exception):
    """Why a reply cannot be scored, as the end of a sentence."""


A_CHUNK = "is a chunk of a stream. Save whole replies"


class Tokens(NamedTuple):
    """A prompt's tokens, or generated ones."""

    values: Sequence[float | None] = ()
    words: Sequence[str] = ()
    items: Sequence[Body] | None = None  # that hold their bytes
    text: str | None = None  # that they must spell, if their bytes are to be trusted
    are_spelt: bool = True  # False where the words are known not to be the text's
    lack: str = ""  # a clause on the values that are known to be missing


class Reply(NamedTuple):
    """One sequence."""

    prompt: Tokens = Tokens()
    generated: Tokens = Tokens()
    prompt_count: int = 0  # by the server's own count
    generated_count: int = 0
    id: str | None = None  # where a second reply with it would be a chunk of the same stream


def _of_items(items: Sequence[Body], text: Any = None) -> Tokens:
    if items and "logprob" not in items[0] and "prob" in items[0]:
        raise Unreadable("holds probabilities after sampling. Turn post_sampling_probs off")
    values, words = [item["logprob"] for item in items], [_word(item) for item in items]
    return Tokens(values, words, items, text if isinstance(text, str) else None)


def _word(item: Body) -> str:
    return str(item["token"] if "token" in item else item["text"])


def _through_llama_cpp(tokens: Tokens, count: int | None, *, has_ended: bool) -> Tokens:
    """Mark text beyond ASCII, unless the count of its tokens proves it whole.

    llama.cpp gives no entry for a token that ends inside a character. A reply that `has_ended` by
    itself may count an end mark that it does not list.
    """
    entries = len(tokens.words)
    if not entries or "".join([*tokens.words, tokens.text or ""]).isascii():
        return tokens
    lacks_its_end_mark = has_ended and tokens.words[-1] != ""
    if count == entries or (count == entries + 1 and lacks_its_end_mark):
        return tokens
    how_many = f"{entries:,} of its {count:,} tokens" if count else f"{entries:,} tokens, uncounted"
    return tokens._replace(
        lack=f"has values for {how_many}, and llama.cpp gives none for a token that ends inside a "
        "character"
    )


def _choices(body: Body) -> Iterator[Reply]:
    """Yield the choices of a chat or a completion, as OpenAI, vLLM and others give them."""
    usage, choices = body.get("usage") or {}, body["choices"]
    counts = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    for choice in sorted(choices, key=lambda choice: choice.get("index") or 0):
        is_unfinished = not usage and choice.get("finish_reason", "unknown") is None
        if "delta" in choice or (is_unfinished and "message" not in choice):
            raise Unreadable(A_CHUNK)
        logprobs, prompt = choice.get("logprobs") or {}, Tokens()
        if "token_logprobs" in logprobs:
            prompt, generated = _of_a_completion(choice, choices, *counts)
        else:
            items, message = logprobs.get("content"), choice.get("message") or {}
            text = message.get("content", choice.get("text"))
            generated = _of_items(items or logprobs.get("refusal") or (), items and text)
            is_relayed = "timings" in body or body.get("system_fingerprint") == "fp_ollama"
            if is_relayed or (items and "id" in items[0]):
                count = counts[1] if len(choices) == 1 else None  # of this choice alone
                has_ended = choice.get("finish_reason") in ("stop", "tool_calls")
                generated = _through_llama_cpp(generated, count, has_ended=has_ended)
        owner = choice if choice.get("prompt_logprobs") else body
        if owner.get("prompt_logprobs") and not prompt.values:
            prompt = _of_vllms_prompt(owner["prompt_logprobs"], owner.get("prompt_token_ids"))
        yield Reply(prompt, generated, *counts)


def _of_a_completion(
    choice: Body, choices: list[Body], prompt_count: int, generated_count: int
) -> tuple[Tokens, Tokens]:
    """Return the prompt that `echo` has put first, and the generated tokens."""
    values, words = choice["logprobs"]["token_logprobs"], choice["logprobs"]["tokens"]
    if len(values) != len(words):
        raise Unreadable(f"has {len(values):,} log-probabilities for {len(words):,} tokens")
    every = Tokens(values, words, None, choice.get("text"))
    total = sum(len(each["logprobs"]["tokens"]) for each in choices if each.get("logprobs"))
    has_one_prompt = prompt_count and total == len(choices) * prompt_count + generated_count
    if not (has_one_prompt or (values and values[0] is None)):
        return Tokens(), every
    if not generated_count or total == prompt_count:  # vLLM counts a token that it leaves out
        return every, Tokens()
    cut, lack = prompt_count, ""
    if len(choices) > 1 and not has_one_prompt:
        cut, lack = len(values) - 1, "echoes several prompts, and does not say where each ends"
    text = choice.get("text")
    are_spelt = not isinstance(text, str) or text in "".join(words) or "bytes:" in "".join(words)
    prompt, generated = (
        Tokens(values[part], words[part], are_spelt=are_spelt, lack=lack)
        for part in (slice(cut), slice(cut, None))
    )
    return prompt, generated


def _of_vllms_prompt(entries: list[Body | None], ids: list[int] | None) -> Tokens:
    """Return the real tokens of `prompt_logprobs`, each of which stands beside the likeliest."""
    fewest = min((len(entry) for entry in entries if entry), default=0)
    were_sorted = all(_could_be_sorted(entry) for entry in entries if entry)
    values: list[float | None] = []
    words = []
    for place, entry in enumerate(entries):
        if not entry:
            values.append(None)
            words.append("")
            continue
        entry = {str(token): facts for token, facts in entry.items()}
        token = next(iter(entry))
        if ids:
            token = str(ids[place])
        elif were_sorted and len(entry) > 1:
            token = _token_outside_the_top(entry, fewest)
        word = entry[token].get("decoded_token")
        values.append(entry[token]["logprob"])
        words.append(f"token_id:{token}" if word is None else word)
    return Tokens(values, words, are_spelt=not any("▁" in w or "Ġ" in w for w in words))


def _could_be_sorted(entry: Body) -> bool:
    """vLLM puts the real token first. Python may sort ids as text, and JavaScript sorts numbers."""
    tokens = list(map(str, entry))
    return tokens in (sorted(tokens), sorted(tokens, key=int))


def _token_outside_the_top(entry: Body, fewest: int) -> str:
    last = max(entry, key=lambda token: entry[token]["rank"])
    if len(entry) > fewest or entry[last]["rank"] > len(entry):
        return last
    raise Unreadable(
        "was saved with its keys sorted, which hides the real token of prompt_logprobs. Save it "
        "unsorted, or ask for return_token_ids"
    )


def _responses(body: Body) -> Iterator[Reply]:
    parts = [part for item in body["output"] for part in item.get("content") or ()]
    items = [item for part in parts for item in part.get("logprobs") or ()]
    yield Reply(generated=_of_items(items), prompt_count=_count(body, "usage", "input_tokens"))


def _sglang(body: Body) -> Iterator[Reply]:
    """Yield the reply of /generate. It decodes each token alone, which can lose its bytes."""
    facts = body["meta_info"]
    if facts.get("finish_reason", "unknown") is None:
        raise Unreadable(A_CHUNK)

    def tokens(key: str, count: int) -> Tokens:
        triples = facts.get(key) or ()
        words = [f"token_id:{token}" if word is None else word for _, token, word in triples]
        is_cut = key.startswith("input") and 0 < len(triples) < count
        lack = f"has values for {len(triples):,} of its prompt's {count:,} tokens" if is_cut else ""
        return Tokens([triple[0] for triple in triples], words, lack=lack)

    counts = facts.get("prompt_tokens") or 0, facts.get("completion_tokens") or 0
    prompt = tokens("input_token_logprobs", counts[0])._replace(are_spelt=False)
    generated = tokens("output_token_logprobs", counts[1])._replace(text=body.get("text"))
    yield Reply(prompt, generated, *counts, facts.get("id"))


def _text_generation_inference(body: Body) -> Iterator[Reply]:
    if "token" in body:
        raise Unreadable(A_CHUNK)
    details = body["details"]
    # It decodes each token alone, which can lose its bytes.
    prompt = _of_items(details.get("prefill") or ())._replace(are_spelt=False)
    generated = _of_items(details["tokens"], body.get("generated_text"))
    yield Reply(prompt, generated, generated_count=_count(details, "generated_tokens"))


def _records(body: Body) -> Iterator[Reply]:
    yield Reply(generated=_of_items(body[RECORDS]))


def _llama_cpp(body: Body) -> Iterator[Reply]:
    if body.get("stop") is False:
        raise Unreadable(A_CHUNK)
    tokens = _of_items(body["completion_probabilities"], body.get("content"))
    has_ended = body.get("stop_type") == "eos" or bool(body.get("stopped_eos"))
    generated = _through_llama_cpp(tokens, body.get("tokens_predicted"), has_ended=has_ended)
    yield Reply(generated=generated, prompt_count=_count(body, "tokens_evaluated"))


def _ollama(body: Body) -> Iterator[Reply]:
    is_an_event = str(body.get("type")).startswith("response.")  # of OpenAI's Responses
    if body.get("done") is False or is_an_event:
        raise Unreadable(A_CHUNK)
    tokens, has_ended = _of_items(body.get("logprobs") or ()), body.get("done_reason") == "stop"
    generated = _through_llama_cpp(tokens, body.get("eval_count"), has_ended=has_ended)
    yield Reply(generated=generated, prompt_count=_count(body, "prompt_eval_count"))


def _gemini(body: Body) -> Iterator[Reply]:
    for candidate in body["candidates"]:
        result = candidate.get("logprobsResult") or candidate.get("logprobs_result") or {}
        items = result.get("chosenCandidates") or result.get("chosen_candidates") or ()
        # Its JSON leaves out a value of 0, for which the SDK's dumps then write null.
        values = [
            item.get("logProbability") or item.get("log_probability") or 0.0 for item in items
        ]
        parts = (candidate.get("content") or {}).get("parts") or ()
        text = "".join(part.get("text") or "" for part in parts)
        tokens = Tokens(values, [item.get("token") or "" for item in items], None, text)
        count = _count(body, "usageMetadata", "promptTokenCount")
        count = count or _count(body, "usage_metadata", "prompt_token_count")
        yield Reply(generated=tokens, prompt_count=count)


def _count(body: Body, *keys: str) -> int:
    for key in keys[:-1]:
        body = body.get(key) or {}
    return int(body.get(keys[-1]) or 0)


def _first_has(items: Any, *keys: str) -> bool:
    return isinstance(items, list) and bool(items) and _has(items[0], *keys)


def _has(item: Any, *keys: str) -> bool:
    return isinstance(item, dict) and any(key in item for key in keys)


def _is_ollamas(body: Body) -> bool:
    return _first_has(body.get("logprobs"), "logprob") or {"done", "eval_count"} <= body.keys()


def _is_of_text_generation(body: Body) -> bool:
    return _has(body.get("details"), "tokens") or _has(body.get("token"), "logprob")


def are_token_records(items: list[Any]) -> bool:
    """Return whether each item is a token with its logprob, and no key could group them."""
    known = {"token", "text", "logprob", "id", "token_id", "bytes", "special", "top_logprobs"}
    return all(_has(i, "token", "text") and "logprob" in i and i.keys() <= known for i in items)


class Layout(NamedTuple):
    title: str
    recognises: Callable[[Body], bool]
    replies: Callable[[Body], Iterator[Reply]]


_OF_A_CHOICE = ("logprobs", "prompt_logprobs", "finish_reason", "message", "delta")
_OF_A_CANDIDATE = ("logprobsResult", "logprobs_result", "finishReason", "finish_reason")
LAYOUTS = (
    Layout(
        "OpenAI's or vLLM's chat and completions",
        lambda body: _first_has(body.get("choices"), *_OF_A_CHOICE),
        _choices,
    ),
    Layout(
        "OpenAI's Responses",
        lambda body: _first_has(body.get("output"), "type", "content"),
        _responses,
    ),
    Layout("SGLang", lambda body: isinstance(body.get("meta_info"), dict), _sglang),
    Layout("llama.cpp", lambda body: "completion_probabilities" in body, _llama_cpp),
    Layout("Ollama", _is_ollamas, _ollama),
    Layout("Text Generation Inference", _is_of_text_generation, _text_generation_inference),
    Layout("records of a token and its logprob", lambda body: RECORDS in body, _records),
    Layout("Gemini", lambda body: _first_has(body.get("candidates"), *_OF_A_CANDIDATE), _gemini),
)
