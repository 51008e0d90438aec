"""The question which columns or array play a role, with the likeliest answer first.

The order goes by names, places and ranges, and never by the loss, which would flatter a model.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.questions import MOST_ANSWERS, Edit, Question
from sce_cli.base.roles import LABELS, LOGITS, OTHER, Role
from sce_cli.base.words import listed
from sce_cli.formats.columns import GLANCE, Column, titles
from sce_cli.formats.sheets import Sheet, in_order_of_numbers
from sce_cli.formats.source import Source
from sce_cli.problem.reading import FEWEST
from sce_cli.reading import column_signs as signs
from sce_cli.reading.edits import OF_TOKENS, SWAPPED
from sce_cli.reading.score_columns import Candidates, Columns, lists_of_scores

NO_USUAL_NAME = "Nothing in it has a usual name for them, such as label."
_MOST_TRIED = 3 * MOST_ANSWERS


def the_one(source: Source, role: Role, parts: list[Any]) -> list[Any]:
    """Return the part if there is one, or several that are equal. Ask if there are more."""
    distinct: list[Any] = []
    for part in parts[:_MOST_TRIED]:
        if not any(part.equals(other) for other in distinct):
            distinct.append(part)
    if len(distinct) > 1:
        raise which(source, role, ([part] for part in distinct))
    return distinct


def which(source: Source, role: Role, ways: Iterable[list[Any]], why: str = "") -> Question:
    noun = "scores" if role.holds_scores else role.noun
    edits = [edit_for(source, role, parts) for parts in ways]
    text = f"Cannot tell which are the {noun} in {source.name}. {why}".strip()
    if len(edits) > MOST_ANSWERS:
        text += f" It holds {listed(filter(None, source.listing()), 20) or 'more'}. {_form(role)}"
    return Question(text, edits[:_MOST_TRIED])


def _form(role: Role) -> str:
    if role is LABELS:
        return "Name others with --label NAME."
    if role is LOGITS:
        return "Name others with --pred NAME, or several as a,b,c or a..c."
    return "Name others after a colon, as in FILE:NAME."


def edit_for(source: Source, role: Role, parts: list[Any]) -> Edit:
    """Return the answer that these parts play the role."""
    spelt, picks = source.spell(parts), {role.name: source.pick(parts)}
    if not role.holds_scores:
        return Edit(f"the {role.noun} are in {spelt}", picks=picks)
    if len(parts) > 1:
        whose = "the classes of B" if role is OTHER else "the classes"
        return Edit(f"{whose} are {spelt}", picks=picks)
    if parts[0].kind == "numbers":
        return Edit(f"{spelt} is the score of a binary model", {"binary": True}, picks)
    return Edit(f"the scores are in {spelt}", picks=picks)


def could_be_tokens(columns: Columns) -> bool:
    usual = (*names.OF_KIND["log-probabilities"], *names.OF_KIND["token-logprobs"])
    return any(column.key in usual and column.kind != "lists" for column in columns)


def about_the_labels(sheet: Sheet, free: Columns) -> Question:
    """Return the question for a table in which no column plainly holds classes."""
    few = [
        column for column in free if column.kind != "lists" and 2 * column.distinct <= sheet.rows
    ]
    likely = sorted(few, key=lambda column: (column.distinct, -column.place))
    edits = [edit_for(sheet, LABELS, [column]) for column in likely if column.distinct > 1]
    if could_be_tokens(free):
        edits.insert(0, OF_TOKENS)
    holds = listed(filter(None, sheet.header), 20)
    return Question(
        f"Cannot tell which are the labels in {sheet.name}. It holds {holds}. Name them with "
        "--label NAME, or give them as an argument of their own.",
        edits[:MOST_ANSWERS],
    )


def about_the_scores(table: Candidates, role: Role) -> InputError:
    """Return the question for a table that no rule settles."""
    sheet = table.sheet
    if not table.without_a_role and not table.lists:
        return Question(f"{sheet.name} has no column of scores.", [SWAPPED])
    for column in table.without_a_role:
        if column.has_words and table.labels.name(column):
            return sheet.bad_cell(column)
    ways = dict.fromkeys(tuple(in_order_of_numbers(way)) for way in _ways(table) if way)
    return which(sheet, role, map(list, ways), _why(table))


def _why(table: Candidates) -> str:
    if not table.sheet.has_names:
        return "It has whole numbers among fractions, which may be ids or labels."
    for column in table.binary_scores or table.without_a_role:
        if table.is_top_confidence(column):
            return (
                f"The {table.sheet.spell([column])} is never under 0.5, so it seems to be the "
                "probability of the predicted class. A loss needs that of one fixed class, or of "
                "every class."
            )
    if any(column.key in names.CONFIDENCES for column in table.without_a_role):
        return "The confidence of one class cannot give a loss."
    if damaged := [column for column in table.without_a_role if column.kind == "damaged"]:
        return str(table.sheet.bad_cell(damaged[0]))
    if empty := [column for column in table.without_a_role if column.kind == "empty"]:
        return f"The {titles(empty)} is empty. If it is a class, fill it in."
    if table.binary_scores or table.is_binary:
        return (
            "The labels have two values, so one column could be all that a model gives. For "
            "several models, see sce rank."
        )
    return "Some of its columns of numbers may be no class."


def _ways(table: Candidates) -> Iterator[Columns]:
    columns, labels = [c for c in table.without_a_role if c.kind == "numbers"], table.labels
    if not table.sheet.has_names:
        yield from ([c for c in table.possible if c.has_fractions], table.possible)
        return
    yield from ([column] for column in lists_of_scores(table))
    scores = [c for c in table.binary_scores if not table.is_top_confidence(c)]
    scores = _likeliest_first(scores, table)
    yield from ([column] for column in scores if column.key in names.SCORES)
    named = labels.named_among(columns)
    yield named if len(named) > 1 else []
    for family in table.families:
        with_fractions = [column for column in family.columns if column.has_fractions]
        ways = (family.columns, family.with_summaries, with_fractions)
        yield from (way for way in ways if len(way) > 1)
    for run in table.runs:
        yield from (run[1:], run) if not run[0].numbers.any() else [run]
    yield from ([column] for column in scores)
    if labels.could_be_answers and not labels.have_two_values:
        yield from ([column] for column in _likeliest_first(columns, table))
    seen = max(2, labels.count_among(columns))
    if not table.is_binary:
        stretches = [each for size in (seen, seen + 1) for each in _stretches(columns, size)]
        groups = [set(each) for each in (*table.runs, *(f.columns for f in table.families))]
        stretches = [each for each in stretches if not any(group & set(each) for group in groups)]
        likeliest = sorted(stretches, key=_unlikeness)[: MOST_ANSWERS - 2]
        # In few rows, it is no wonder that some class is never the label.
        before_all = 0 if table.sheet.rows < FEWEST * len(columns) else 2
        yield from likeliest[:before_all]
        yield columns if len(columns) > 1 and not table.runs else []
        yield from likeliest[before_all:]
        has_counts = len(columns) < max(2, labels.count_among(table.numeric))
        yield table.numeric if has_counts and len(table.numeric) > 1 else []
    if labels.have_two_values or table.is_binary or len(columns) == 1:
        yield from ([column] for column in _likeliest_first(columns, table))


def _likeliest_first(columns: Columns, table: Candidates) -> Columns:
    """Order a binary model's possible scores: people name them so, add them at the end of a
    table, or put them beside the labels.
    """

    def rank(column: Column) -> tuple[bool, bool, float]:
        to_the_end = table.sheet.parts[-1].place - column.place
        to_the_labels = (abs(column.place - other.place) - 0.5 for other in table.beside)
        distance = min(to_the_end, *to_the_labels, np.inf)
        is_named_so = names.hints_at_a_score(column.key) or column.key.startswith("p_")
        return not is_named_so, not signs.is_a_share(column), distance

    return sorted(columns, key=rank)


def _stretches(columns: Columns, size: int) -> Iterator[Columns]:
    """Yield the first sets of so many columns that stand side by side."""
    for start in range(min(len(columns) - size + 1, GLANCE)):
        stretch = columns[start : start + size]
        if stretch[-1].place - stretch[0].place == size - 1:
            yield stretch


def _unlikeness(columns: Columns) -> float:
    """Return how much the columns differ in their level and their spread."""
    values = np.array([column.numbers[:GLANCE] for column in columns[:GLANCE]])
    return float(np.nan_to_num(np.ptp(values.mean(axis=1)) + np.ptp(values.std(axis=1))))
