"""The candidates for a table's classes, in tiers. docs/reading.md states the rules."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Question
from sce_cli.base.words import counted, quoted
from sce_cli.inputs import bystanders, evidence
from sce_cli.inputs.evidence import TELLING_ROWS, Family
from sce_cli.inputs.label_set import LabelSet
from sce_cli.inputs.settle import Candidate, each_alone
from sce_cli.problem.layout import SWAPPED
from sce_cli.readers import cells
from sce_cli.sources.columns import GLANCE, Column, titles
from sce_cli.sources.sheets import Sheet, in_order_of_numbers, numbers_of
from sce_cli.sources.source import with_usual_name

_UNLIKELY = 0.001  # a chance


class ClassColumns:
    """The columns of a table that could hold its scores."""

    def __init__(
        self,
        sheet: Sheet,
        free: list[Column],
        labels: LabelSet,
        *,
        kind: str | None,
        is_binary: bool,
    ) -> None:
        """`free` are the columns without another role, and `kind` is what the user has stated."""
        self.sheet, self.labels, self.kind, self.is_binary = sheet, labels, kind, is_binary
        self.lists = [column for column in free if column.kind == "lists"]
        self.possible = [  # bad cells and all
            column
            for column in free
            if column.kind in ("numbers", "damaged", "empty")
            if labels.name(column) or not bystanders.is_a_named_counter(column)
        ]
        self.numeric = [column for column in self.possible if column.kind == "numbers"]
        self.needed: set[Column] = set()  # counts and results that stay because of the labels

    def tiers(self, class_names: Sequence[str] = ()) -> Iterator[list[Candidate]]:
        """Yield the candidates by the strength of their evidence. The names are of --names."""
        yield self._called(class_names)
        yield self.named_as_scores()
        if self.sheet.has_names and self.kind != "token-logprobs":
            yield self._families_and_runs()
        yield self._other_lists()
        yield self._the_rest()

    def fits(self, candidate: Candidate) -> bool:
        if len(candidate.parts) == 1:
            return candidate.parts[0].kind == "lists" or self.labels.are_binary or self.is_binary
        return self.labels.fit(candidate.parts)

    def _called(self, class_names: Sequence[str]) -> list[Candidate]:
        wanted = set(map(names.key, class_names))
        columns = [column for column in self.numeric if column.key in wanted]
        is_complete = len(wanted) > 1 and len(columns) == len(wanted) and self.labels.fit(columns)
        if not is_complete or self.is_binary or all(column.is_whole for column in columns):
            return []
        return [Candidate(in_order_of_numbers(columns))]

    def named_as_scores(self) -> list[Candidate]:
        """Return the columns of lists, or where one column is enough of numbers, that are so."""
        usual = names.OF_KIND[self.kind or "logits"], names.SCORES
        found = with_usual_name(self.lists, *usual)
        if not found and (self.is_binary or self.kind == "token-logprobs"):
            found = with_usual_name([c for c in self.possible if "/" not in c.key], *usual)
        return each_alone(found)

    def _families_and_runs(self) -> list[Candidate]:
        """Return the runs that sum to 1 and the families named as logits, or else any family."""
        families = evidence.families(self.possible)
        if self.kind is not None:
            families = [family for family in families if family.kind == self.kind] or families
        runs = self._runs()
        for family in families:
            if evidence.sums_to_one(family.columns, self.kind):
                runs = self._best_of(family.columns, runs)
        logits = [family.columns for family in families if family.kind == "logits"]
        if self.kind not in (None, "logits") and runs:
            logits = []
        for columns in logits:
            named = [family.columns for family in families]
            runs = [run for run in runs if run not in named and not _is_made_from(run, columns)]
        if logits or runs:
            found = [each for columns in logits for each in self._with_neighbours(columns)]
            found += [each for run in runs for each in self._of_a_run(run)]
            if self.kind == "logits" and not logits:
                found += self._beside(runs[0])
            return found
        return [each for family in families for each in self._of_a_weak_family(family)]

    def _runs(self) -> list[list[Column]]:
        # In one row, some logits may sum to 1 by chance.
        if self.is_binary or (self.sheet.rows == 1 and self.kind in (None, "logits")):
            return []
        return evidence.longest_runs(self.numeric, self.kind)

    def _best_of(self, family: list[Column], runs: list[list[Column]]) -> list[list[Column]]:
        """Return the runs and a family that sums to 1, which yields only to a run that it needs."""
        others = [run for run in runs if not set(run) & set(family)]
        for run in runs:
            if set(family) < set(run):
                own, whole = (evidence.miss_of_one(each, self.kind) for each in (family, run))
                if own > 10 * whole + 1e-6 or not self.labels.fit(family):
                    return runs
        return [family, *others]

    def _of_a_run(self, run: list[Column]) -> list[Candidate]:
        for column in self.possible:
            if column.has_words and (_could_belong(column, run) or self.labels.name(column)):
                raise self._bad_cell(column)
        starts_with_zeros = len(run) > 2 and not run[0].numbers.any()
        if starts_with_zeros and self.labels.indices and self.labels.fit(run[1:]):
            doubt = f"The {titles(run[:1])} is all 0, so it may be no class."
            return [Candidate(run, doubt), Candidate(run[1:])]
        return [Candidate(in_order_of_numbers(run))]

    def _with_neighbours(self, family: list[Column]) -> list[Candidate]:
        """Return the family, with its neighbours if the labels need them."""
        for column in self.possible:
            if column.has_words and self.labels.name(column):
                raise self._bad_cell(column)
        wider = self._stretch_around(family)
        if self.labels.fit(family) or not self.labels.fit(wider) or self.is_binary:
            return [Candidate(in_order_of_numbers(family))]
        return self._by_the_labels(wider)

    def _stretch_around(self, family: list[Column]) -> list[Column]:
        members = set(family)
        stretches = evidence.stretches(members | set(self.unexplained))
        return [column for stretch in stretches if members & set(stretch) for column in stretch]

    def _of_a_weak_family(self, family: Family) -> list[Candidate]:
        """Return a family whose names alone speak for it, and whatever else could be the scores."""
        members = family.columns
        if any(column.has_words for column in members):
            return [Candidate(members)]  # its bad cell is an error
        if not family.kind and not set(members) & set(self.unexplained):
            return []  # counts, or results of the scores
        if self.is_binary:
            return self._for_a_binary_model(members)
        found = self._with_neighbours(members)
        wider = self._stretch_around(members)
        if self._may_lack_a_neighbour(members, wider):
            neighbours = [column for column in wider if column not in members]
            doubt = f"The {titles(neighbours)} may be a class that is never the label."
            found.append(Candidate(wider, doubt))
        return [*self._binary_scores(), *found, *self._beside(members)]

    def _may_lack_a_neighbour(self, members: list[Column], wider: list[Column]) -> bool:
        if numbers_of(members) and min(numbers_of(members)) == 0:
            wider = [column for column in wider if column.place >= members[0].place]
        if len(wider) == len(members) or not self.labels.rows or self.labels.are_targets:
            return False
        chance_of_a_miss = (1 - 1 / (len(members) + 1)) ** self.labels.rows
        return chance_of_a_miss > _UNLIKELY or bool(self.labels.missed(members))

    def _beside(self, columns: list[Column]) -> list[Candidate]:
        """Return the other columns of fractions, if they could be the classes instead."""
        members = set(columns)
        others = [c for c in self.unexplained if c not in members and c.has_fractions]
        return self._by_the_labels(others) if len(others) > 1 and self.labels.fit(others) else []

    def _other_lists(self) -> list[Candidate]:
        lists = [column for column in self.lists if column.key not in (*names.MASKS, "input_ids")]
        if not lists or len(self.unexplained) < 2:
            return each_alone(lists)
        if self.labels.rows and not self.labels.missed(self.unexplained):
            return []
        lists = [column for column in lists if _holds_fractions(column)]
        return [*each_alone(lists), Candidate(self.unexplained)] if lists else []

    @cached_property
    def unexplained(self) -> list[Column]:
        """Return the sound columns of numbers, less counts and results that no label needs."""
        columns = self.numeric
        if self.sheet.has_names:
            for find in (bystanders.counts, bystanders.results):
                aside = find(columns, self.sheet, self.labels, self.kind)
                rest = [
                    column for column in columns if column not in aside or self.labels.name(column)
                ]
                # Whole numbers beside one column of fractions could be the other class's logits.
                is_one_score = len(rest) == 1 and (
                    self.is_binary or find is bystanders.results or is_like_a_score(rest[0])
                )
                labels_need_more = self.labels.fit(columns) and not self.labels.fit(rest)
                if (is_one_score and self.labels.are_binary) or (rest and not labels_need_more):
                    columns = rest
                elif rest:
                    self.needed |= set(columns) - set(rest)
        return columns

    def _the_rest(self) -> list[Candidate]:
        columns = self.unexplained
        empty = self._check_the_cells(columns)
        if not columns:
            raise Question(f"{self.sheet.name} has no column of scores.", [SWAPPED])
        if not self.sheet.has_names:
            return _without_a_header(columns, self.sheet)
        if self.is_binary or len(columns) == 1 or self.kind == "token-logprobs":
            return self._for_a_binary_model(columns)
        if empty:
            return [
                Candidate(columns, f"The {titles(empty)} is empty. If it is a class, fill it in.")
            ]
        named = [column for column in columns if re.search("score|prob|conf", column.key)]
        if (
            self.labels.are_binary
            and named
            and all(bystanders.is_top_confidence(each, self.sheet) for each in named)
        ):
            return [Candidate(named[:1])]  # which is refused for what it is
        lone = self._binary_scores()
        titles_of_lone = {candidate.parts[0].key for candidate in lone}
        if titles_of_lone & (set(names.SCORES) - set(names.PREDICTIONS)):  # no class is called so
            return [*lone, *self._beside([candidate.parts[0] for candidate in lone])]
        return [*lone, *self._by_the_labels(columns)]

    def _for_a_binary_model(self, columns: list[Column]) -> list[Candidate]:
        """Return each column if there is one label in a row, or else all as several questions."""
        if self.labels.are_targets or not self.labels.rows or self.sheet.rows == 1:
            return [Candidate(in_order_of_numbers(columns))]
        shares = [column for column in self.unexplained if evidence.are_shares([column])]
        if self.kind == "probabilities" and shares:
            return each_alone(shares)
        return each_alone(dict.fromkeys([*shares, *self.unexplained]))

    def _binary_scores(self) -> list[Candidate]:
        """Return the columns that could each be the one score of a binary model."""
        if not self.labels.are_binary:
            return []
        columns = [column for column in self.unexplained if not self.labels.name(column)]
        columns = [c for c in columns if not bystanders.is_top_confidence(c, self.sheet)]
        lone = [column for column in columns if is_like_a_score(column)]
        fractional = [column for column in columns if column.has_fractions]
        if len(fractional) == 1 and self.sheet.rows >= TELLING_ROWS:
            lone += [c for c in fractional if all(np.ptp(other.numbers) for other in columns)]
        doubt = "The labels have two values, so one column could be all that the model gives."
        return [Candidate([column], doubt, is_binary=True) for column in lone]

    def _by_the_labels(self, columns: list[Column]) -> list[Candidate]:
        """Return these columns, and fewer if some are never the label."""
        columns, labels = in_order_of_numbers(columns), self.labels
        missed = labels.missed(columns) if labels.rows else columns
        if oddity := bystanders.oddity(columns, missed, self.sheet, labels):
            odd, why = oddity
            usual = [column for column in columns if column not in odd]
            found = [Candidate(usual)] if len(usual) > 1 else []
            return [*found, Candidate(columns, f"The {titles(odd)} {why}.")]
        counts = [column for column in columns if column in self.needed and column.is_whole]
        if counts:
            doubt = f"The labels need the {titles(counts)} as a class, but it looks like a count."
            return [Candidate(columns, doubt)]
        narrower = _narrower(columns, missed, labels) if labels.rows else []
        if not narrower:
            return [Candidate(columns)]
        if labels.rows < 2 * len(columns):
            return [Candidate(columns, is_guess=True)]
        doubt = (
            f"Read as {len(columns):,} classes, the {titles(missed)} would never be the label in "
            f"{counted(labels.rows, 'row')}, so some column may be no class."
        )
        every, fewer = [Candidate(columns, doubt)], [Candidate(each) for each in narrower[:5]]
        chance_of_a_miss = len(columns) * (1 - 1 / len(columns)) ** labels.rows
        found = fewer + every if chance_of_a_miss < 0.2 else every + fewer
        if labels.are_binary:
            found += [Candidate([column], is_binary=True) for column in columns]
        return found

    def _bad_cell(self, column: Column) -> InputError:
        error = self.sheet.bad_cell(column)
        if not self.sheet.header or self.labels.name(column):
            return error
        return InputError(
            f"{error} If it is no class, pick the classes: {self.sheet.name}:FIRST..LAST"
        )

    def _check_the_cells(self, chosen: list[Column]) -> list[Column]:
        """Stop at a column that may be a class with a bad cell. Return empty ones at their side."""
        sheet, empty = self.sheet, []
        first, last = (chosen[0].place, chosen[-1].place) if chosen else (-1, len(sheet.columns))
        has_fractions = bool(sheet.header) and any(column.has_fractions for column in chosen)
        for column in self.possible:
            is_named_id = column.title is not None and names.names_rows(column.title)
            if is_named_id and column.kind != "empty" and (column.has_words or not column.title):
                raise InputError(
                    f"Column {column.place + 1} of {sheet.name}, named {quoted(column.title)}, "
                    "could hold a class or the rows' ids. Give a class another name, and ids no "
                    "fractions."
                )
            is_inside = first < column.place < last or self.labels.name(column)
            if column.kind == "empty" and not is_inside:
                is_next = column.place in (first - 1, last + 1)
                if is_next and column.title and not names.is_text(column.key):
                    empty.append(column)
            elif column.kind != "numbers" and not (has_fractions and _is_mostly_a_count(column)):
                raise self._bad_cell(column)
        return empty


def _without_a_header(columns: list[Column], sheet: Sheet) -> list[Candidate]:
    """Return all the columns, unless the first of a text file looks like ids."""
    first = columns[0]
    if len(columns) > 2 and sheet.rows > 2 and not sheet.header and first.place == 0:
        is_like_ids = first.is_whole and np.isfinite(first.numbers[0]) and first.is_unique
        if is_like_ids and not columns[1].is_whole:
            doubt = "Column 1 holds only whole numbers, unlike the next, so it may number the rows."
            return [Candidate(columns[1:]), Candidate(columns, doubt)]
    return [Candidate(columns)]


def _narrower(columns: list[Column], missed: list[Column], labels: LabelSet) -> list[list[Column]]:
    """Return some smaller sets of these columns that the labels fit too, the likeliest first."""
    if not missed:
        return []
    found = [evidence.main_stretch(columns)]
    if labels.names:
        unused = set(missed)
        used = [column for column in columns if column not in unused]
        span = [column for column in columns if used[0].place <= column.place <= used[-1].place]
        found = [used, span, *found]
    else:
        fewest = max(2, labels.fewest_classes)
        for size in sorted({fewest, fewest + 1, len(columns) - 1}):
            starts = range(min(len(columns) - size + 1, 20))
            found += [columns[start : start + size] for start in starts]
        found.sort(
            key=lambda each: (
                len(evidence.stretches(each)),
                len(labels.missed(each)),
                _unlikeness(each),
            )
        )
    fitting = (tuple(each) for each in found if 1 < len(each) < len(columns) and labels.fit(each))
    return [list(each) for each in dict.fromkeys(fitting)]


def _unlikeness(columns: list[Column]) -> float:
    """Return how much the columns differ in their level and their spread."""
    values = np.array([column.numbers[:GLANCE] for column in columns[:GLANCE]])
    return float(np.nan_to_num(np.ptp(values.mean(axis=1)) + np.ptp(values.std(axis=1))))


def is_like_a_score(column: Column) -> bool:
    """Return whether its name or its range says that it could be a binary model's output."""
    is_share = evidence.are_shares([column])
    if column.key in names.SCORES:
        return is_share or evidence.kind_named(column.key) != "probabilities"  # P may be a class
    varies = column.has_fractions and np.ptp(column.numbers) > 0
    return bool(is_share and varies and len(column.numbers) >= TELLING_ROWS)


def _is_made_from(run: list[Column], logits: list[Column]) -> bool:
    if set(run) & set(logits):
        return True
    is_sound = not any(column.has_words for column in logits)
    return is_sound and all(evidence.follows_from(column, logits, "logits") for column in run)


def _could_belong(damaged: Column, run: list[Column]) -> bool:
    """Return whether a column with a bad cell could be a rare class of this run."""
    words = [word for word in damaged.counts if word[:1].isdigit()]
    is_small = all(w.startswith(("0.0", "0,0")) or w == "0" or "e-" in w for w in words)
    is_next = damaged.place in (run[0].place - 1, run[-1].place + 1)
    return run[0].place < damaged.place < run[-1].place or (is_next and bool(words) and is_small)


def _is_mostly_a_count(damaged: Column) -> bool:
    numbers = [word for word in damaged.counts if cells.is_number(word)]
    is_telling = sum(damaged.counts[word] for word in numbers) >= TELLING_ROWS
    return is_telling and not any(map(cells.is_fraction, numbers))


def _holds_fractions(lists: Column) -> bool:
    return "." in lists.words[0] if lists.has_words else bool((lists.numbers % 1).any())
