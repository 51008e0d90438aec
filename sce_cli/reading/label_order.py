"""Which class a label means, where the order of the columns may not be the answer."""

from collections.abc import Iterator

from sce_cli.base import names
from sce_cli.base.notices import stop
from sce_cli.base.questions import Edit, Question
from sce_cli.base.vocabulary import Names
from sce_cli.base.words import as_a_list, listed, quoted
from sce_cli.formats.class_finder import ClassFinder, are_class_names, without_prefix
from sce_cli.formats.data import Data
from sce_cli.formats.readers import cells
from sce_cli.formats.sheets import Sheet, numbers_of
from sce_cli.problem.bad_labels import VOID_LABELS
from sce_cli.problem.classes import names_of_weights
from sce_cli.problem.labels import numeric_names
from sce_cli.problem.reading import Rival
from sce_cli.problem.settings import Settings
from sce_cli.problem.yes_or_no import PLAIN_PAIRS
from sce_cli.reading.edits import FROM_0, FROM_1, means_yes
from sce_cli.reading.labels_seen import LabelsSeen
from sce_cli.reading.parts import Found

_YES_THEN_NO = {*PLAIN_PAIRS.items(), ("pos", "neg"), ("positive", "negative"), ("1", "0")}


def sorted_names(labels: Data, seen: LabelsSeen, logits: Data, settings: Settings) -> Names | None:
    """Return the labels' words as the class names, if no class has such a name, or ask."""
    if labels.values.dtype.kind != "O" or labels.class_names:
        return None
    finder, shape = ClassFinder(logits.class_names), logits.values.shape
    if any(cells.is_value(word) or finder.find(word) is not None for word in seen.at_least(1)):
        return None
    words = sorted(seen.at_least(shape[-1]))
    if len(words) not in (shape[1:] or shape):
        return None  # a class is missing among them, which is an error
    if settings.options.like == "sklearn":
        return Names(tuple(words), labels.source)
    edits = [Edit("the classes are in sorted order, as in scikit-learn", {"names": words})]
    columns = [name.casefold() for name in without_prefix(logits.class_names)]
    by_initials = [word for name in columns for word in words if name.startswith(word.casefold())]
    if sorted(by_initials) == words and by_initials != words:
        edits.insert(0, Edit("they are the initials of the columns", {"names": by_initials}))
    raise Question(
        f"The labels in {labels.source} are names, but {logits.source} does not say which class "
        "has which. For any other order, list the names in it.",
        edits,
    )


def are_digits_names(seen: LabelsSeen, logits: Data, settings: Settings) -> bool:
    """Return whether classes are called by numbers, such as 3, 5 and 7, which the labels are."""
    index_of = numeric_names(logits)
    for first in (0, settings.first_label):
        if all(name == first + index for name, index in index_of.items()):
            return False  # each name is its own index
    count = len(logits.class_names)
    words = seen.at_least(count)
    numbers = {float(word) for word in words if cells.is_plain_number(word)}
    if len(index_of) < count and len(numbers) == len(words):
        return False  # some classes have words for names, and no label is one
    are_stated_indices = settings.options.first_label == 0 and numbers <= set(range(count))
    return numbers <= index_of.keys() and not are_stated_indices


def digits_as_indices(seen: LabelsSeen, logits: Data, settings: Settings) -> Iterator[Rival]:
    """Yield the rival of labels that are taken for numeric names, if they could be indices."""
    count, index_of = len(logits.class_names), numeric_names(logits)
    if "labels-as-names" in settings.options.allow or settings.options.first_label is not None:
        return
    if len(index_of) == count and seen.at_least(count) <= set(map(str, range(count))):
        yield Rival(
            "classes-permuted",
            Edit("the labels are the classes' names", {"allow": ("labels-as-names",)}),
            (FROM_0._replace(meaning="the labels are indices from 0"),),
            classes=tuple(int(name) if 0 <= name < count else -1 for name in index_of),
        )


def count_from_1(seen: LabelsSeen, scores: Found) -> bool:
    """Return whether columns are numbered from 1, and the labels are too. Or ask."""
    if not isinstance(scores.source, Sheet) or min(numbers_of(scores.parts), default=0) != 1:
        return False
    count = len(scores.parts)
    for enough in (count, count + len(VOID_LABELS)):
        if (labels := seen.at_least(enough)) & {"0", str(count)}:
            return "0" not in labels
    raise Question(
        f"The columns of {scores.source.name} are numbered from 1, and no label is 0 or {count}, "
        "so the labels could count from either.",
        [FROM_1, FROM_0],
    )


def other_orders(scores: Found, logits: Data, settings: Settings) -> Iterator[Rival]:
    """Yield the sorted order of named columns, or the reverse of two. Ask if yes precedes no."""
    own = list(logits.class_names)
    is_stated = "," in (scores.pick.name or "") or settings.options.first_label == 0
    if is_stated or not own:
        return

    def in_order(meaning: str, titles: list[str]) -> Edit:
        return Edit(meaning, picks={"logits": as_a_list(titles)})

    if tuple(map(str.casefold, without_prefix(own))) in _YES_THEN_NO and not settings.first_label:
        yes, no = own
        raise Question(
            f"In {logits.source}, {quoted(yes)} comes before {quoted(no)}, so the label 1 would "
            "mean no.",
            [in_order(f"1 means {yes}", [no, yes]), FROM_0._replace(meaning=f"1 means {no}")],
        )
    other = own[::-1] if len(own) == 2 else sorted(own)
    if other != own and isinstance(scores.source, Sheet) and not numbers_of(scores.parts):
        place_of = {name: place for place, name in enumerate(own)}
        yield Rival(
            "classes-permuted",
            in_order(f"the labels count the classes as {listed(own, 4)}", own),
            (in_order(f"the labels count the classes as {listed(other, 4)}", other),),
            classes=tuple(place_of[name] for name in other),
        )


def ask_which_label_is_yes(labels: Data, seen: LabelsSeen, named: Data, settings: Settings) -> None:
    """Ask about a binary model's two labels, unless they are a usual pair or --names has them."""
    words = sorted(seen.at_least(2))
    keys = {word.casefold() for word in words}
    if settings.options.positive is not None or len(keys) not in (1, 2):
        return
    if any(keys <= {yes, no} for yes, no in PLAIN_PAIRS.items()):
        return
    if all(map(cells.is_plain_number, words)):
        numbers = {float(word) - settings.first_label for word in words}
        if all(0 <= x <= 1 for x in numbers) or any(x % 1 or x in VOID_LABELS for x in numbers):
            return
    if len(named.class_names) == 2 and are_class_names(words, named.class_names):
        return
    raise Question(
        f"{labels.source} holds the labels {listed(map(quoted, words), 6)}, and there is one score "
        "for each. Which label is it the score of?",
        [means_yes(word) for word in reversed(words)],
    )


def stop_if_the_score_is_for_no(scores: Found, seen: LabelsSeen, settings: Settings) -> None:
    """Stop where a binary model's one column is named after the label that means no."""
    title, words = scores.parts[0].title or "", {word.casefold() for word in seen.at_least(2)}
    named = [word for word in words if f"_{names.key(word)}_" in f"_{names.key(title)}_"]
    word = max(named, key=len, default="")  # not_spam holds spam too
    positive = settings.options.positive
    is_no = word != positive.casefold() if positive else word in ("no", "false")
    if word and is_no and len(scores.parts) == 1 and not cells.is_number(word):
        stop(
            "doubtful-order",
            f"The column {quoted(title)} would be the score of yes, but {quoted(word)} means no.",
            [Edit(f"it is the score of {word}", {"positive": word})],
        )


def ask_about_named_weights(weights: Found, logits: Data) -> None:
    """Ask for the order of the classes, if only their weights name them."""
    values = weights.values()
    keys = names_of_weights(values, weights.source.beside(weights.parts), logits)
    has_indices = any(all(map(cells.is_plain_number, words)) for words in keys)
    if keys and not has_indices and not logits.class_names:
        raise Question(
            f"{values.source} has weights by name, but {logits.source} does not name its classes.",
            [
                Edit("the classes are in the order of the weights", {"names": keys[0]}),
                Edit("they are in sorted order", {"names": sorted(keys[0])}),
            ],
        )
