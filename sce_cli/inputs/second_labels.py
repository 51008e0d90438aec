"""Other labels than the chosen ones: in another column, or beside a second model's logits."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from sce_cli.arrays.scratch import is_piped
from sce_cli.base.errors import InputError
from sce_cli.base.notices import silenced, stop
from sce_cli.base.questions import Edit, Question
from sce_cli.inputs import classes, labels
from sce_cli.inputs.call import Call
from sce_cli.inputs.parts import Chooser, Taken, values_of
from sce_cli.problem.data import Data
from sce_cli.problem.roles import LABELS, LOGITS
from sce_cli.problem.settings import Settings
from sce_cli.reading.label_columns import Outline
from sce_cli.reading.offers import which

AsIndices = Callable[[Taken], Data]  # in the order of the logits' rows


def ask_if_only_the_top_class(
    logits: Taken,
    answers: Taken,
    used: Data,
    others_of: Callable[[Taken, Outline], list[Any]],
    as_indices: AsIndices,
    settings: Settings,
) -> None:
    """Ask if the labels repeat the model's answers, and another column could be the labels."""
    if len(answers.given.source.parts) == 1 or len(answers.parts) > 1:
        return
    top = classes.top_classes(logits.data)

    def opening(data: Data) -> Any:
        return labels.opening(data) - (0 if data.were_names else settings.first_label)

    def is_the_top(data: Data) -> bool:
        return top is not None and np.array_equal(opening(data)[: len(top)], top)

    if not is_the_top(used):
        return
    others, count = [], max((2, *logits.data.values.shape[1:]))
    for part in others_of(answers, logits.as_scores()):
        with suppress(InputError), silenced():
            data = as_indices(Taken(answers.given, [part], values_of(answers.given, [part])))
            indices = np.unique(opening(data))
            if len(indices) > 1 and indices[-1] <= count and not is_the_top(data):
                others.append(part)
    if others:
        doubt = f"{used.source} only repeats the model's top class, as its predictions would."
        raise which(
            answers.given.source, LABELS, [*([part] for part in others), answers.parts], doubt
        )


def ask_if_both_hold_both(logits: Taken, answers: Taken, call: Call, settings: Settings) -> None:
    """Ask if the argument for the labels holds logits too, and that for the logits holds labels."""
    first, second = logits.given, answers.given
    if second.name or second.source is first.source or len(second.source.parts) == 1:
        return
    try:
        with silenced():
            chooser = Chooser(call._replace(command="compare"), settings, [first], ())
            chooser.taken.update(logits.parts)
            first_labels = chooser.own_labels(
                first, logits.as_scores(), logits.parts, are_needed=False
            )
            if not first_labels:
                return
            theirs, own = chooser.scores_and_labels(
                second.beside(LOGITS), None, logits.data, streams=True
            )
    except InputError:
        return
    ours, values = logits.data.values, theirs.data.values
    if not own or values.dtype.kind not in ("f", ours.dtype.kind):
        return
    if values.shape[1:] != ours.shape[1:]:
        return
    can_be_compared = not (is_piped(ours) or is_piped(values))
    if can_be_compared and all(
        labels.are_equal(one.data, two.data) for one, two in ((first_labels, own), (logits, theirs))
    ):
        return  # a copy
    a, b = first.source.name, second.source.name
    edits = [
        Edit(f"you mean {a} alone", inputs=("logits",)),
        Edit(f"you mean {b} alone", inputs=("labels",)),
        Edit(f"{b} only gives the labels", picks={"labels": second.source.pick(answers.parts)}),
    ]
    if call.command == "loss":
        edits.insert(0, Edit("they are two models", inputs=("logits", "labels"), command="compare"))
    raise Question(
        f"{a} and {b} each hold logits and labels. For one loss over both, give a folder that "
        "holds them.",
        edits,
    )


def stop_if_they_differ(other: Taken, used: Data, chooser: Chooser, as_indices: AsIndices) -> None:
    """Stop if the B of `compare` has labels of its own, which are not those in use."""
    try:
        with silenced():
            own = chooser.own_labels(other.given, other.as_scores(), other.parts, are_needed=False)
            theirs = own and as_indices(own)
    except InputError:
        return
    if theirs and not labels.are_equal(theirs, used):
        stop(
            "labels-differ",
            f"The labels beside {other.data.source} differ from {used.source}, which are used. "
            "Check that both models saw the same rows in the same order.",
        )
