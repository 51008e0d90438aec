"""Which class an index or a name means, where the order of the columns may not be the answer."""

from collections.abc import Iterator

import numpy as np

from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import in_memory
from sce_cli.base import names
from sce_cli.base.notices import stop
from sce_cli.base.questions import Edit, Question
from sce_cli.base.vocabulary import Names
from sce_cli.base.words import listed, quoted
from sce_cli.inputs.labels import BY_NUMERIC_NAME
from sce_cli.inputs.parts import Taken
from sce_cli.inputs.task import has_one_score_for_each_label
from sce_cli.problem.data import Data
from sce_cli.problem.layout import binary_edits
from sce_cli.problem.reading import FROM_0, FROM_1, Alternative
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells
from sce_cli.sources.sheets import Sheet, numbers_of
from sce_cli.sources.words import ClassFinder, without_prefix

_YES_THEN_NO = {
    ("yes", "no"),
    ("pos", "neg"),
    ("positive", "negative"),
    ("true", "false"),
    ("1", "0"),
}


def sorted_names(labels: Data, logits: Data, settings: Settings) -> Names | None:
    """Return the labels' words as the class names, if no class has such a name, or ask."""
    if labels.values.dtype.kind != "O" or labels.class_names or settings.binary:
        return None
    words = sorted(set(in_memory(labels.values).ravel().tolist()))
    finder = ClassFinder(logits.class_names)
    for word in words:
        is_a_value = cells.is_plain_number(word) or word.casefold() in cells.TRUTH
        if is_a_value or not word or finder.find(word) is not None:
            return None
    if len(words) == 2 and has_one_score_for_each_label(logits, labels, settings):
        raise Question(  # too few of them to settle it
            f"{logits.source} has one score for each label, as a binary model does. If they are "
            "the classes of one sample instead, give the classes' names with --names.",
            binary_edits(logits, settings),
        )
    if len(words) not in (logits.values.shape[1:] or logits.values.shape):
        return None  # a class is missing among them
    if settings.options.like == "sklearn":
        return Names(tuple(words), labels.source)
    edits = [Edit("the classes are in sorted order, as in scikit-learn", {"names": words})]
    by_initials = [
        word
        for name in without_prefix(logits.class_names)
        for word in words
        if name.casefold().startswith(word.casefold())
    ]
    if sorted(by_initials) == words and by_initials != words:
        edits.insert(0, Edit("they are the initials of the columns", {"names": by_initials}))
    raise Question(
        f"The labels in {labels.source} are names, but {logits.source} does not say which class "
        "has which. For any other order, list the names in it.",
        edits,
    )


def first_label(labels: Data, logits: Taken, settings: Settings) -> int | None:
    """Return where indices start for columns that are numbered from 1, or ask."""
    if not _are_indices(labels, logits, settings) or settings.options.first_label is not None:
        return None
    if not isinstance(logits.given.source, Sheet) or min(numbers_of(logits.parts), default=0) != 1:
        return None
    seen = set().union(*(np.unique(part).tolist() for _, part in pieces(labels.values)))
    if 0 in seen - set(settings.ignore_labels):
        return 0
    if len(logits.parts) in seen:
        return 1
    raise Question(
        f"The columns of {logits.data.source} are numbered from 1, and no label is 0 or "
        f"{len(logits.parts)}, so the labels could count from either.",
        [FROM_1, FROM_0],
    )


def _are_indices(labels: Data, logits: Taken, settings: Settings) -> bool:
    are_targets = labels.class_names or labels.values.shape == logits.data.values.shape
    return not (settings.binary or labels.were_names or are_targets)


def _in_this_order(meaning: str, titles: list[str]) -> Edit:
    return Edit(meaning, picks={"logits": ",".join(titles)})


def _is_order_stated(logits: Taken, settings: Settings) -> bool:
    """Return whether the user has listed the columns. A range or a pattern only picks them."""
    return "," in (logits.given.name or "") or settings.options.first_label == 0


def ask_if_yes_comes_first(labels: Data, logits: Taken, settings: Settings) -> None:
    """Ask where the label 1 would be taken for no: in most data sets it means yes."""
    own = logits.data.class_names
    if not _are_indices(labels, logits, settings) or _is_order_stated(logits, settings):
        return
    if settings.first_label or len(own) != 2:
        return
    if tuple(map(str.casefold, without_prefix(own))) in _YES_THEN_NO:
        yes, no = own
        raise Question(
            f"In {logits.data.source}, {quoted(yes)} comes before {quoted(no)}, so the label 1 "
            "would mean no.",
            [
                _in_this_order(f"1 means {yes}", [no, yes]),
                FROM_0._replace(meaning=f"1 means {no}"),
            ],
        )


def ask_if_the_score_is_for_no(labels: Data, logits: Taken) -> None:
    """Ask where a binary model's one column is named after the label that means no."""
    title = logits.parts[0].title or ""
    words = {side: text.rpartition(" for ")[0] for side, text in labels.meaning}
    named = [side for side in words if f"_{names.key(words[side])}_" in f"_{names.key(title)}_"]
    # "not_spam" holds "spam" too.
    if len(logits.parts) == 1 and max(named, key=lambda s: len(words[s]), default="") == "no":
        stop(
            "doubtful-order",
            f"The column {quoted(title)} would be the score of yes, but {quoted(words['no'])} "
            "means no.",
            [Edit(f"it is the score of {words['no']}", {"positive": words["no"]})],
        )


def alternatives(
    labels: Data, logits: Taken, class_names: tuple[str, ...], settings: Settings
) -> Iterator[Alternative]:
    """Yield the other meanings of the labels, which the result is checked against."""
    if labels.meaning == BY_NUMERIC_NAME:
        yield from _as_indices(labels, class_names, settings)
    sheet, own = logits.given.source, list(logits.data.class_names)
    if not isinstance(sheet, Sheet) or not _are_indices(labels, logits, settings):
        return
    if not own or numbers_of(logits.parts) or _is_order_stated(logits, settings):
        return
    other = own[::-1] if len(own) == 2 else sorted(own)
    if other != own:
        place_of = {name: place for place, name in enumerate(own)}
        yield Alternative(
            "classes-permuted",
            _in_this_order(f"the labels count the classes as {listed(own, 4)}", own),
            _in_this_order(f"the labels count the classes as {listed(other, 4)}", other),
            classes=np.array([place_of[name] for name in other]),
        )


def _as_indices(
    labels: Data, class_names: tuple[str, ...], settings: Settings
) -> Iterator[Alternative]:
    if "labels-as-names" in settings.options.allow or settings.options.first_label is not None:
        return
    if not all(map(cells.is_whole, class_names)):
        return
    stored = np.array([int(float(name)) for name in class_names])
    is_an_index = (stored >= 0) & (stored < len(stored))
    if not np.isin(in_memory(labels.values), np.flatnonzero(~is_an_index)).any():
        yield Alternative(
            "classes-permuted",
            Edit("the labels are the classes' names", {"allow": ("labels-as-names",)}),
            FROM_0._replace(meaning="the labels are indices from 0"),
            classes=np.where(is_an_index, stored, -1),
        )
