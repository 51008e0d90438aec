"""The view behind --tokens: a reply's prompt, its generated tokens, or both."""

from dataclasses import replace

from sce_cli.arrays.uneven import Uneven
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.base.questions import Edit, Question
from sce_cli.problem.data import Data, Inputs

_MEANINGS = {
    "prompt": "you sent a text to be scored",
    "generated": "you mean what the model wrote",
    "all": "both count",
}


def with_the_wanted_tokens(inputs: Inputs, wanted: str | None) -> Inputs:
    sides = [inputs.logits, *filter(None, [inputs.other])]
    if wanted and not any(map(_as_replies, sides)):
        raise InputError(
            f"--tokens is for a server's replies, and {inputs.logits.source} has none."
        )
    other = inputs.other and _wanted_part(inputs.other, wanted)
    return replace(inputs, logits=_wanted_part(inputs.logits, wanted), other=other)


def _as_replies(data: Data) -> Uneven | None:
    values = data.values
    return values if isinstance(values, Uneven) and values.prompt_lengths is not None else None


def _wanted_part(data: Data, wanted: str | None) -> Data:
    replies = _as_replies(data)
    if replies is None:
        return data
    of_the_prompt = replies.are_of_the_prompt()[~replies.missing]
    counts = {"prompt": int(of_the_prompt.sum()), "generated": int((~of_the_prompt).sum())}
    if wanted is None and all(counts.values()):
        raise Question(
            f"{data.source} has values for {counts['prompt']:,} tokens of the prompt, and for "
            f"{counts['generated']:,} that the model generated.",
            [Edit(meaning, {"tokens": which}) for which, meaning in _MEANINGS.items()],
        )
    which = wanted or ("prompt" if counts["prompt"] else "generated")
    if wanted and counts.get(wanted) == 0:
        raise InputError(f"{data.source} has no values for the tokens of --tokens {wanted}.")
    if which in replies.gaps:
        stop(
            "logprob-missing", f"{replies.gaps[which]} The loss would not be that of those tokens."
        )
    if which == "all":
        return data
    part = replies.part(of_the_prompt=which == "prompt")
    return replace(data, values=part, meaning=(("tokens", f"values for the {which} tokens"),))
