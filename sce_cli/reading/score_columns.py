"""Which columns of a table hold the scores. `RULES` is the list in docs/reading.md, in order."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.formats.columns import GLANCE, Column
from sce_cli.formats.readers import cells
from sce_cli.formats.sheets import Sheet, in_order_of_numbers
from sce_cli.formats.source import with_usual_name
from sce_cli.problem.reading import FEWEST
from sce_cli.reading import column_signs as signs
from sce_cli.reading.labels_seen import LabelsSeen

Columns = list[Column]


class Candidates:
    """The columns of a table that could hold its scores, and what is known beside them."""

    def __init__(
        self,
        sheet: Sheet,
        free: Columns,
        labels: LabelsSeen,
        *,
        kind: str | None,
        is_binary: bool,
        class_names: Sequence[str],
        is_short: bool,
        beside: Columns,
    ) -> None:
        """The user has stated `kind`, `is_binary` and `class_names`. `is_short`: under 5 rows.

        `beside` are the columns that other inputs take, such as the labels.
        """
        self.beside = beside
        self.sheet, self.labels, self.class_names = sheet, labels, class_names
        self.kind, self.is_binary, self.is_short = kind, is_binary, is_short
        self.lists = [column for column in free if column.kind == "lists"]
        self.possible = [  # bad cells and all
            column
            for column in free
            if column.kind in ("numbers", "damaged", "empty")
            if labels.name(column) or not _is_a_named_counter(column)
        ]
        self.numeric = [column for column in self.possible if column.kind == "numbers"]
        self.families = signs.families(self.possible) if sheet.has_names else []

    @cached_property
    def runs(self) -> list[Columns]:
        if self.is_binary or (self.sheet.rows == 1 and self.kind is None):
            return []  # in one row, some logits may sum to 1 by chance
        if self.kind == "log-probabilities":
            return signs.runs_that_sum_to_one(self.numeric, are_logs=True)
        found = signs.runs_that_sum_to_one(self.numeric)
        if self.kind is None:  # a small loss and its confidence sum to 1 too
            found = [run for run in found if not _has_a_result(run, self.labels)]
        if not found and self.kind is None and not self.is_short:
            return signs.runs_that_sum_to_one(self.numeric, are_logs=True)
        return found

    @cached_property
    def without_a_role(self) -> Columns:
        """Return the columns that are no counts, constants, weights or results of the others."""
        members = {column for family in self.families for column in family.columns}
        marked = members | set(filter(self.labels.name, self.possible))
        aside = set(filter(_holds_weights, self.numeric))
        aside |= {c for c in self.possible if c.kind == "empty" and not self._could_be_a_gap(c)}
        if self.families or not self.is_short:
            aside |= self._counts_and_constants()
        rest = [column for column in self.possible if column in marked or column not in aside]
        results = self._results([column for column in rest if column.kind == "numbers"])
        return [column for column in rest if column not in results]

    def _could_be_a_gap(self, empty: Column) -> bool:
        """Return whether an empty column stands where a class could."""
        is_beside = any(abs(column.place - empty.place) == 1 for column in self.numeric)
        return is_beside and not names.is_text(empty.key)

    def _counts_and_constants(self) -> set[Column]:
        varying = [c for c in self.possible if c.has_words or not signs.is_constant(c)]
        counts = set(filter(_holds_counts, varying))
        score_count = sum(column.kind == "numbers" and column not in counts for column in varying)
        if score_count == 0:
            return set()  # without fractions, the logits are whole numbers
        one_is_enough = self.is_binary or self.labels.have_two_values
        if score_count == 1 and not one_is_enough:
            return counts
        constants = set() if self.is_short else set(self.numeric) - set(varying)
        # A constant of 0 or less may be a reference class or a masked one.
        return counts | {column for column in constants if 0 < column.numbers[0] < np.inf}

    def _results(self, columns: Columns) -> set[Column]:
        def may_be_one(column: Column) -> bool:
            if self.labels.name(column):
                return False
            if column.key.rpartition("_")[2] in names.SUMMARIES or is_named_as_a_result(column):
                return True
            return not self.is_short and bool(column.numbers.min() >= 0)

        doubtful = list(filter(may_be_one, columns)) if len(columns) <= GLANCE else []
        return set(signs.results_among(doubtful, [c for c in columns if c not in doubtful]))

    @cached_property
    def binary_scores(self) -> Columns:
        """Return the columns that are like a binary model's one score, if the labels allow one."""
        columns, labels = self.without_a_role, self.labels
        found = list(filter(self._is_like_a_score, columns))
        if found and len(columns) > 1:
            labels.at_least(3)  # since two values would now make a question
        return found if labels.have_two_values and not labels.named_among(columns) else []

    @cached_property
    def _unclaimed(self) -> Columns:
        claimed = {*self.beside, *self.sheet.ids}
        return [column for column in self.sheet.parts if column not in claimed]

    def is_top_confidence(self, column: Column) -> bool:
        return signs.is_top_confidence(column, self._unclaimed)

    def _is_like_a_score(self, column: Column) -> bool:
        if column.key in names.OF_KIND["probabilities"]:
            return signs.is_a_share(column)  # P may be a class
        is_a_share = signs.is_a_share(column) and column.has_fractions and not self.is_short
        return is_a_share or column.key in (*names.SCORES, *names.PROBABILITY_OF_YES)


def listed_by_names(table: Candidates) -> Columns:
    """The columns that --names lists."""
    wanted = set(map(names.key, table.class_names))
    columns = [column for column in table.numeric if column.key in wanted]
    if table.is_binary or len(columns) < max(2, len(wanted)):
        return []
    return columns if any(column.has_fractions for column in columns) else []


def named_as_scores(table: Candidates) -> Columns:
    """One column with a name such as logits: of lists, or of numbers where one is enough."""
    usual = names.OF_KIND[table.kind or "logits"], names.SCORES
    found = with_usual_name(table.lists, *usual)
    if not found and (table.is_binary or table.kind == "token-logprobs"):
        found = with_usual_name([c for c in table.possible if "/" not in c.key], *usual)
    return found if len(found) == 1 else []


def only_column_of_lists(table: Candidates) -> Columns:
    """The one column of lists, if no other column could be a class."""
    lists = lists_of_scores(table)
    has_rivals = sum(column.has_fractions for column in table.without_a_role) > 1
    return lists if len(lists) == 1 and not has_rivals else []


def without_names(table: Candidates) -> Columns:
    """All the columns of a table without names, unless whole numbers stand among fractions."""
    columns = table.possible
    return [] if table.sheet.has_names or _has_counts_among_fractions(columns, table) else columns


def _has_counts_among_fractions(columns: Columns, table: Candidates) -> bool:
    numeric = [column for column in columns if column.kind == "numbers"]
    # A constant may be a reference class, and a column of 0 and -1e9 a class that is masked.
    counts = [c for c in numeric if _holds_counts(c) and not signs.is_constant(c)]
    counts = [column for column in counts if np.nanmax(column.numbers) > 0]
    if table.is_short:  # a logit may be whole by chance, so only what looks like ids counts
        is_large_enough = min(len(columns), table.sheet.rows) > 2 and not table.sheet.header
        counts = [c for c in counts if c is columns[0] and c.is_unique and is_large_enough]
    return bool(counts) and any(column.has_fractions for column in columns)


def summing_to_one(table: Candidates) -> Columns:
    """Neighbours that sum to 1 in every row, unless logits are stated or stand beside them."""
    has_logits = any(family.word in names.OF_KIND["logits"] for family in table.families)
    if table.kind == "logits" or (table.kind is None and has_logits) or len(table.runs) != 1:
        return []
    (run,) = table.runs
    for column in table.possible:
        if column.has_words and (table.labels.name(column) or _could_be_a_rare_class(column, run)):
            advice = f"If it is no class, pick the classes: {table.sheet.name}:FIRST..LAST"
            raise InputError(f"{table.sheet.bad_cell(column)} {advice}")
    starts_with_zeros = len(run) > 2 and not run[0].numbers.any()
    if starts_with_zeros and table.labels.are_given and not table.labels.named_among(run):
        return run if table.labels.cover(run) else []  # without it, every index would move
    return run


def one_family(table: Candidates) -> Columns:
    """A family such as logit_oak, logit_elm or c0, c1, if every other column has a role."""
    columns = table.without_a_role
    is_a_family = any(family.columns == columns for family in table.families)
    if not is_a_family or _has_counts_among_fractions(columns, table):
        return []
    is_one_of_several_models = table.binary_scores or _has_one_label_for_yes(table)
    return [] if is_one_of_several_models else columns


def named_as_the_prediction(table: Candidates) -> Columns:
    """Beside labels of two values, the one column of fractions in [0, 1] with a name like pred."""
    named = [column for column in table.binary_scores if column.key in names.PROBABILITY_OF_YES]
    named = [column for column in named if column.has_fractions]
    is_a_class = any(column in run for run in table.runs for column in named)
    return named if len(named) == 1 and signs.is_a_share(named[0]) and not is_a_class else []


def only_column(table: Candidates) -> Columns:
    """A binary model's score: the only column of numbers, or the only one that is like a score."""
    columns = table.without_a_role
    numbers = [column for column in table.numeric if not _holds_weights(column)]
    is_alone = table.is_binary or columns in (numbers, table.possible, table.binary_scores)
    return columns if len(columns) == 1 and (is_alone or not table.labels.are_given) else []


def all_without_a_role(table: Candidates) -> Columns:
    """All the columns without a role, if each is the label somewhere.

    Without labels, or in a worked example, it is enough that nothing sets some of them apart.
    """
    columns, labels = table.without_a_role, table.labels
    if table.binary_scores or _has_one_label_for_yes(table) or lists_of_scores(table):
        return []
    if len(columns) < 2 or _has_a_result(columns, labels):
        return []
    if labels.are_given and labels.cover(columns):
        return columns
    needs_no_labels = table.is_short or not labels.are_given
    return columns if needs_no_labels and _are_alike(columns, table) else []


def _are_alike(columns: Columns, table: Candidates) -> bool:
    """Return whether they stand side by side, and no family or lack of fractions parts them."""
    has_a_family = any(set(family.columns) <= set(columns) for family in table.families)
    stand_together = columns[-1].place - columns[0].place == len(columns) - 1
    fractions = sum(column.has_fractions for column in columns)
    has_a_count = table.is_short and table.sheet.rows > 2 and 1 < fractions < len(columns)
    return stand_together and not has_a_family and not has_a_count


RULES = (
    listed_by_names,
    named_as_scores,
    only_column_of_lists,
    without_names,
    summing_to_one,
    one_family,
    named_as_the_prediction,
    only_column,
    all_without_a_role,
)
# The others give columns a role, for which whole numbers without a name are too little.
_RULES_WITHOUT_NAMES = (listed_by_names, only_column_of_lists, without_names, summing_to_one)


def score_columns(table: Candidates) -> Columns:
    """Return the columns of the first rule that applies; none if the user has to say."""
    rules = RULES if table.sheet.has_names else _RULES_WITHOUT_NAMES
    columns = next(filter(None, (rule(table) for rule in rules)), [])
    for column in columns:
        is_named_as_ids = column.title is not None and names.names_rows(column.title)
        if is_named_as_ids and (column.has_words or not column.title):
            raise InputError(
                f"Column {column.place + 1} of {table.sheet.name}, named {column.title!r}, could "
                "hold a class or the rows' ids. Give a class another name, and ids no fractions."
            )
    if len(columns) == 1 and table.is_top_confidence(columns[0]):
        return []
    return in_order_of_numbers(columns)


def lists_of_scores(table: Candidates) -> Columns:
    return [column for column in table.lists if column.key not in (*names.MASKS, "input_ids")]


def is_named_as_a_result(column: Column) -> bool:
    """Return whether it has the name of a loss or a confidence, and the range of one."""
    if column.key in names.CONFIDENCES:
        return signs.is_a_share(column)
    return column.key in names.MEASURES and column.kind == "numbers" and column.numbers.min() >= 0


def _has_a_result(columns: Columns, labels: LabelsSeen) -> bool:
    return any(is_named_as_a_result(column) and not labels.name(column) for column in columns)


def _has_one_label_for_yes(table: Candidates) -> bool:
    """Return whether --binary and the labels leave room for only one column of scores."""
    labels = table.labels
    return table.is_binary and labels.are_given and not labels.targets and table.sheet.rows > 1


def _is_a_named_counter(column: Column) -> bool:
    is_named_so = column.key in (*names.COUNTERS, *names.MASKS) or names.is_prediction(column.key)
    return is_named_so and column.is_whole and column.numbers.min() >= -1


def _holds_weights(column: Column) -> bool:
    return column.key in names.ALL_WEIGHTS and column.numbers.min() >= 0


def _holds_counts(column: Column) -> bool:
    """Return whether its numbers are whole, but for gaps and bad cells."""
    if column.has_words:
        whole = sum(rows for word, rows in column.counts.items() if cells.is_number(word))
        return whole >= FEWEST and not any(map(cells.is_fraction, column.counts))
    if column.is_whole:
        return bool(np.isfinite(column.numbers).all())
    known = column.numbers[~np.isnan(column.numbers)] if np.isnan(column.numbers.min()) else ()
    return len(known) >= FEWEST and not np.any(np.mod(known, 1))


def _could_be_a_rare_class(damaged: Column, run: Columns) -> bool:
    words = [word for word in damaged.counts if word[:1].isdigit()]
    is_small = all(w.startswith(("0.0", "0,0")) or w == "0" or "e-" in w for w in words)
    is_next = damaged.place in (run[0].place - 1, run[-1].place + 1)
    return run[0].place < damaged.place < run[-1].place or (is_next and bool(words) and is_small)
