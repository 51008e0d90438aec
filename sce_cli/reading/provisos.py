"""Doubts about the chosen parts, most of which only the whole input can lift."""

from collections.abc import Iterator

from sce_cli.base import names
from sce_cli.base.notices import note
from sce_cli.base.questions import MOST_ANSWERS, Edit, Question
from sce_cli.base.roles import LABELS, LOGITS
from sce_cli.base.words import listed
from sce_cli.formats.bundles import Bundle
from sce_cli.formats.columns import Column, titles
from sce_cli.formats.sheets import Sheet
from sce_cli.formats.source import with_usual_name
from sce_cli.problem.reading import Proviso, Rival
from sce_cli.reading import column_signs, named_arrays, offers
from sce_cli.reading.label_columns import named_labels
from sce_cli.reading.labels_seen import LabelsSeen
from sce_cli.reading.parts import Chooser, Found

_PLAINLY_LABELS = (*names.LABELS, *names.SHIFTED_LABELS, "input_ids")  # a feature may be a "class"
_PAIRS = ({"arr_0", "arr_1"}, {"0", "1"})  # what np.savez and a saved tuple call two arrays


def of_the_labels(
    chooser: Chooser, logits: Found, labels: Found, seen: LabelsSeen
) -> Iterator[Proviso]:
    """Yield the terms on which labels are taken that the user has not picked."""
    source, parts = labels.source, labels.parts
    if labels.pick.name or len(parts) > 1 or len(source.parts) == 1:
        return
    outline = chooser.outline_of(logits)
    others = chooser.could_be_labels(labels, outline)
    is_unnamed = not _has_a_usual_name(labels, logits)
    is_found_by_fit = is_unnamed and source is logits.source
    keys = frozenset[str]() if source is logits.source else outline.keys
    spare = _spare_columns(chooser, labels, keys) if is_unnamed else []
    edits = tuple(offers.edit_for(source, LABELS, [part]) for part in (*others, *parts))
    cannot_tell, spelt = f"Cannot tell which are the labels in {source.name}.", source.spell(parts)
    not_predicted = f"{cannot_tell} The scores do not predict those in {spelt}."

    if others or spare or is_found_by_fit:
        text = f"Those in {spelt} follow from the scores, as the model's own answers would."
        yield Proviso("labels-are-no-predictions", f"{cannot_tell} {text}", edits)
    if others and parts[0].key not in _PLAINLY_LABELS:
        yield Proviso("beats-the-base-rates-if-long", not_predicted, edits)
    has_words = isinstance(source, Sheet) and parts[0].has_words
    if has_words and (chooser.class_names or seen.named_among(logits.parts)):
        return  # they are the names of the classes
    if spare:
        possible = dict.fromkeys((*others, *parts, *spare))
        ways = ([each] for each in possible if not each.has_fractions)
        raise offers.which(source, LABELS, ways, offers.NO_USUAL_NAME)
    if is_found_by_fit:
        yield Proviso("beats-the-base-rates", f"{not_predicted} {offers.NO_USUAL_NAME}", edits)


def _spare_columns(chooser: Chooser, labels: Found, keys: frozenset[str]) -> list[Column]:
    """Return the columns beside the labels, but for ids, keys and constants."""
    if not isinstance(labels.source, Sheet):
        return []
    spare = [c for c in chooser.spare(labels.source) if c.key not in keys and not _holds_ids(c)]
    return [c for c in spare if chooser.batches.is_many or c.kind == "lists" or c.distinct > 1]


def _has_a_usual_name(labels: Found, logits: Found) -> bool:
    """Return whether they are named as labels, as val_labels are beside val_logits.

    A binary model's labels may be named as its score is. The halves of a pair need no names.
    """
    own, theirs = labels.parts[0], logits.parts[0]
    is_named_as_the_score = bool(own.title) and own.key == theirs.key
    is_half_of_a_pair = not isinstance(labels.source, Sheet) and {own.key, theirs.key} in _PAIRS
    without_prefix = own.key.removeprefix(named_arrays.prefix_of(theirs.key))
    return names.is_label(without_prefix) or is_named_as_the_score or is_half_of_a_pair


def _holds_ids(column: Column) -> bool:
    return not column.has_fractions and column.kind != "lists" and column.is_unique


def of_the_scores(
    chooser: Chooser, logits: Found, labels: Found, seen: LabelsSeen
) -> tuple[list[Proviso], list[Rival]]:
    """Return the terms on which named columns or arrays are taken for a model's scores."""
    sheet, columns = logits.source, logits.parts
    if isinstance(sheet, Bundle):
        return list(_of_a_named_array(chooser, logits)), []
    if not isinstance(sheet, Sheet) or not sheet.has_names or logits.pick.name:
        return [], []
    if chooser.class_names or seen.targets or seen.named_among(columns):
        return [], []
    as_chosen = offers.edit_for(sheet, LOGITS, columns)
    models: tuple[Edit, ...] = ()
    if seen.have_two_values and len(columns) > 1 and not chooser.settings.binary:
        models = tuple(offers.edit_for(sheet, LOGITS, [c]) for c in columns[: MOST_ANSWERS - 1])
    rivals = [Rival("", as_chosen, models, are_models=True)] if models else []
    if chooser.call.options.from_ or _are_marked_as_scores(chooser, logits, labels):
        return [], rivals
    text = (
        f"As scores, the {titles(columns)} of {sheet.name} would predict the labels no better "
        "than their base rates do, as a model's inputs would. Name other columns with --pred "
        "NAME, or save what the model predicts, such as its predict_proba."
    )
    return [Proviso("beats-the-base-rates-if-long", text, (*models, as_chosen))], rivals


def _of_a_named_array(chooser: Chooser, logits: Found) -> Iterator[Proviso]:
    """Yield the terms for an array whose name says nothing, such as the X beside a y."""
    source, options, key = logits.source, chooser.call.options, logits.parts[0].key
    is_stated = logits.pick.name or options.from_ or options.head is not None
    if is_stated or len(source.parts) == 1 or any(key in pair for pair in _PAIRS):
        return
    if _is_named_as_scores(key) or key.removeprefix(named_arrays.prefix_of(key)) in names.SCORES:
        return
    text = (
        f"As scores, {source.describe(logits.parts)} would predict the labels no better than "
        "their base rates do, as a model's inputs would. Save what the model predicts."
    )
    as_chosen = offers.edit_for(source, LOGITS, logits.parts)
    yield Proviso("beats-the-base-rates-if-long", text, (as_chosen,))


def _is_named_as_scores(key: str) -> bool:
    return key in names.SCORES or names.hints_at_a_score(key)


def _are_marked_as_scores(chooser: Chooser, logits: Found, labels: Found) -> bool:
    """Return whether the columns need no test. Features may sum to 1 too, as sand and clay do."""
    sheet, columns = logits.source, logits.parts
    if len(columns) == 1:
        is_an_entry = labels.source is not sheet  # as in a contest, whose labels are kept apart
        return _is_named_as_scores(columns[0].key) or is_an_entry
    if any({*family.columns} == {*columns} for family in column_signs.families(columns)):
        return True
    has_other_fractions = any(column.has_fractions for column in chooser.spare(sheet))
    return column_signs.sum_to_one(columns) and not has_other_fractions


def _both_hold_both(chooser: Chooser, logits: Found, labels: Found) -> bool:
    """Return whether the labels come with scores of their own, and the scores with labels."""
    first, second = logits.source, labels.source
    if isinstance(first, Sheet):
        titles = {column.title for column in chooser.free(first)}
        has_labels = bool(named_labels(chooser.free(first))) or labels.parts[0].title in titles
    else:
        has_labels = bool(with_usual_name(chooser.spare(first), *names.LABEL_TIERS))
    if isinstance(second, Sheet):
        has_scores = sum(c.has_fractions or c.kind == "lists" for c in chooser.spare(second))
        has_scores = has_scores >= len(logits.parts)
    else:
        has_scores = bool(with_usual_name(second.parts, (*names.SCORES, logits.parts[0].key)))
    return has_labels and has_scores


def ask_if_the_labels_are_a_model(chooser: Chooser, logits: Found, labels: Found) -> None:
    """Ask if the last input of `rank` holds scores too, which would go unranked."""
    source, spare = labels.source, chooser.spare(labels.source)
    if not chooser.call.labels_may_be_a_model or source is logits.source:
        return
    has_the_same_scores = {part.title for part in logits.parts} <= {p.title for p in spare} - {None}
    if has_the_same_scores or _both_hold_both(chooser, logits, labels):
        picks = {"labels": source.pick(labels.parts)}
        edits = [
            Edit(f"{source.name} is a model too", inputs=("logits", "labels"), command="rank"),
            Edit(f"{source.name} only gives the labels", {"label": None}, picks),
        ]
        raise Question(f"{source.name} comes last, as labels do, but holds scores too.", edits)


def ask_about_soft_targets(chooser: Chooser, logits: Found, labels: Found) -> None:
    """Ask if labels without a usual name stand beside fractions under the classes' names."""
    source, (column, *others) = labels.source, labels.parts
    if labels.pick.name or others or source is logits.source or names.is_label(column.key):
        return
    if not isinstance(source, Sheet) or len(logits.parts) < 2 or chooser.call.command == "rank":
        return
    classes = {part.title for part in logits.parts}
    shares = [each for each in chooser.spare(source) if each.title in classes - {None}]
    if len(shares) == len(classes) and any(each.has_fractions for each in shares):
        raise offers.which(source, LABELS, ([column], shares))


def ask_if_both_hold_both(chooser: Chooser, logits: Found, labels: Found) -> None:
    """Ask if the argument for the labels holds scores too, and that for the scores holds labels."""
    first, second = logits.source, labels.source
    if labels.pick.name or second is first or chooser.call.command in ("compare", "rank"):
        return
    if not _both_hold_both(chooser, logits, labels):
        return
    a, b = first.name, second.name
    edits = [
        Edit(f"you mean {a} alone", inputs=("logits",)),
        Edit(f"you mean {b} alone", inputs=("labels",)),
        Edit(f"{b} only gives the labels", picks={"labels": second.pick(labels.parts)}),
    ]
    if chooser.call.command == "loss":
        edits.insert(0, Edit("they are two models", inputs=("logits", "labels"), command="compare"))
    raise Question(
        f"{a} and {b} each hold logits and labels. For one loss over both, give a folder that "
        "holds them.",
        edits,
    )


def note_what_is_unused(
    chooser: Chooser, logits: Found, keys: set[str | None], *, has_labels: bool
) -> None:
    """Note weights that no option names, and columns that one might expect among the classes."""
    options, sheet = chooser.call.options, logits.source
    if has_labels and options.class_weights is None and options.sample_weights is None:
        for source in dict.fromkeys(chooser.sources):
            for part in with_usual_name(chooser.spare(source), names.ALL_WEIGHTS):
                advice = "Weights need --sample-weights or --class-weights."
                note("unused-weights", f"{source.name}:{part.title} is not applied. {advice}")
    if not isinstance(sheet, Sheet) or logits.pick.name:
        return
    left_out = [c for c in chooser.spare(sheet) if not c.has_words and c.kind == "numbers"]
    left_out = [c for c in left_out if c.has_fractions or not names.is_label(c.key)]
    left_out = [c for c in left_out if c.handle not in keys]
    if left_out:
        note("columns-left-out", f"Not taken as classes in {sheet.name}: {titles(left_out)}.")
    if len(sheet.parts) < len(sheet.columns) and not sheet.header and sheet.rows > 1:
        note("columns-left-out", f"Leaving out the last column of {sheet.name}, which is empty.")
    if logits.parts != sorted(logits.parts, key=lambda column: column.place):
        order = listed(map(str, logits.parts), 4)
        note("columns-reordered", f"Taking the columns of {sheet.name} by their numbers: {order}.")
