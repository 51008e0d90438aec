"""The call of `rank`, cut into one call for each model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from sce_cli.base.errors import InputError
from sce_cli.base.roles import LABELS, LOGITS
from sce_cli.problem.call import Call


def of_each_model(call: Call) -> Iterator[tuple[str, Call]]:
    """Yield each model's name and call."""
    inputs = [each for each in call.arguments if each.role is LOGITS]
    shared = [each for each in call.arguments if each.role is not LOGITS]
    picks, labels = call.options.pred, call.argument(LABELS)
    are_too_few = len(inputs) < 2 and len(picks) < 2
    if are_too_few and not labels:
        raise too_few_models()
    if labels and not labels.name:
        is_a_model = any(each.text == labels.text for each in inputs)
        call = call._replace(labels_may_be_a_model=not is_a_model)
    for argument, pick in product(inputs, picks or [""]):
        name = argument.text
        if len(picks) > 1:
            name = pick if len(inputs) == 1 else f"{name}:{pick}"
        options = replace(call.options, pred=(pick,) if pick else ())
        yield name, call._replace(arguments=(argument, *shared), options=options)
    if are_too_few:  # only now: reading it may have shown that the labels are a model too
        raise too_few_models()


def too_few_models() -> InputError:
    return InputError(
        "rank needs two or more models. Give an input for each and then the labels, or one table "
        "with --pred A --pred B. One --pred a,b lists the classes of one model."
    )
