"""The view behind --tokens: a reply's prompt, its generated tokens, or both."""

from dataclasses import replace

from sce_cli.arrays.uneven import Uneven
from sce_cli.base.errors import InputError
from sce_cli.base.notices import stop
from sce_cli.formats.data import Data
from sce_cli.problem.inputs import Inputs


def with_the_wanted_tokens(inputs: Inputs, wanted: str | None) -> Inputs:
    sides = [inputs.logits, *filter(None, [inputs.other])]
    if wanted and not any(map(as_replies, sides)):
        raise no_replies_in(inputs.logits)
    other = inputs.other and _wanted_part(inputs.other, wanted)
    return replace(inputs, logits=_wanted_part(inputs.logits, wanted), other=other)


def no_replies_in(data: Data) -> InputError:
    return InputError(f"--tokens is for a server's replies, and {data.source} has none.")


def as_replies(data: Data) -> Uneven | None:
    values = data.values
    return values if isinstance(values, Uneven) and values.prompt_lengths is not None else None


def counts_in(replies: Uneven) -> dict[str, int]:
    """Return how many tokens of the prompt, and how many generated ones, have a value."""
    of_the_prompt = replies.are_of_the_prompt()[~replies.missing]
    return {"prompt": int(of_the_prompt.sum()), "generated": int((~of_the_prompt).sum())}


def _wanted_part(data: Data, wanted: str | None) -> Data:
    replies = as_replies(data)
    if replies is None:
        return data
    counts = counts_in(replies)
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
