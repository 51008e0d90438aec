"""`rank` in Python, whose inputs are as many as its models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from sce_cli.api.call import as_argument, call_of, listened_to, options_of
from sce_cli.api.keywords import documented
from sce_cli.api.option_types import Input, RankOptions
from sce_cli.base.report import only_published
from sce_cli.base.roles import LOGITS
from sce_cli.diagnose import rank as ranking
from sce_cli.problem.call import Call
from sce_cli.problem.models import too_few_models
from sce_cli.reading.inquiry import Inquiry


@documented(
    inputs="The models and then the labels, a list or dict of models and the labels, or a table.",
    labels="The labels, if they are not the last of the inputs.",
)
def rank(*inputs: Input, labels: Input = None, **options: Unpack[RankOptions]) -> ranking.Ranking:
    """The models from best to worst: `models`, `losses`, `differences` and more.

    For the columns of one table, `pred` is a list with an item for each model.

    >>> rank({"unsure": [[1, 0], [0, 1]], "sure": [[3, 0], [0, 3]]}, [0, 1]).models
    ('sure', 'unsure')
    """
    if labels is None and len(inputs) > 1:
        inputs, labels = inputs[:-1], inputs[-1]

    def run() -> ranking.Ranking:
        inquiry = Inquiry(_call(inputs, labels, dict(options)))
        return only_published(inquiry.answered(lambda: ranking.rank(inquiry)))

    return listened_to(run, options.get("strict", False), stacklevel=4)


def _call(inputs: tuple[Input, ...], labels: Input, options: dict[str, Any]) -> Call:
    pred = options.pop("pred", None)
    each = [] if pred is None else [pred] if isinstance(pred, str) else pred
    picks = tuple(pick for columns in each for pick in options_of({"pred": columns}).pred)
    by_name = _by_name(inputs, is_one_table=bool(picks))
    models = [as_argument(value, name, LOGITS) for name, value in by_name.items()]
    if not models or any(value is None for value in by_name.values()):
        raise too_few_models()
    call = call_of("rank", {"logits": inputs[0], "labels": labels, **options}, {})
    arguments = (*models, *call.arguments[1:])
    return call._replace(arguments=arguments, options=replace(call.options, pred=picks))


def _by_name(inputs: tuple[Input, ...], *, is_one_table: bool) -> dict[str, Input]:
    if len(inputs) == 1 and is_one_table:
        return {"table": inputs[0]}
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        return {str(name): model for name, model in inputs[0].items()}
    models = inputs[0] if len(inputs) == 1 and isinstance(inputs[0], list | tuple) else inputs
    return {f"model_{number}": model for number, model in enumerate(models)}
