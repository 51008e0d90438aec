"""Which columns of a table are the classes. docs/inputs.md states these rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, warn
from sce_cli.inputs import evidence
from sce_cli.inputs.columns import Columns
from sce_cli.inputs.picked import either
from sce_cli.maths import core


class Choice(NamedTuple):
    columns: list[int]
    is_a_guess: bool = False


class ClassColumns:
    """`free` is every column but the ids and those that another argument picks."""

    def __init__(
        self, table: Columns, path: str, free: list[int], labels: list[int], kind: str
    ) -> None:
        self.table, self.path, self.labels, self.kind = table, path, labels, kind
        self.free = free
        self._label_names: set[str] = set()
        if labels and table.kind(labels[0]) == "text":
            self._label_names = set(map(names.key, set(table.words(labels[0]))))
        self.candidates = [
            column
            for column in free
            if column not in labels
            and table.kind(column) in ("numbers", "damaged", "empty")
            and not self._counts_something(column)
        ]
        self.numeric = [column for column in self.candidates if table.kind(column) == "numbers"]

    def choose(self, binary: bool) -> Choice:
        table = self.table
        lists = [c for c in self.free if table.kind(c) == "lists" and c not in self.labels]
        choice = (
            self._named(lists, names.OF_KIND[self.kind], names.SCORES)
            or (binary and self._named(self.candidates, names.OF_KIND[self.kind], names.SCORES))
            or self._by_evidence(binary)
            or self._one_of([c for c in lists if table.key(c) not in (*names.MASKS, "input_ids")])
            or self._the_rest(binary)
        )
        told = (c for c in self.labels if table.key(c) in ("label", "labels"))
        if left_out := sorted(set(self.free) - set(choice.columns) - set(told)):
            note(
                "columns-left-out",
                f"Not taken as classes in {table.source}: {table.titles(left_out)}.",
            )
        return choice

    def _is_a_label(self, column: int) -> bool:
        """Labels show that a column is a class, never that it is not."""
        return self.table.key(column) in self._label_names

    def _counts_something(self, column: int) -> bool:
        """A fold, an epoch or a predicted class."""
        key = self.table.key(column)
        is_named_so = key in names.COUNTERS or key in names.MASKS or names.is_prediction(key)
        is_whole = (
            self.table.kind(column) == "numbers" and is_named_so and self.table.is_whole(column)
        )
        return is_whole and self.table.numbers(column).min() >= -1 and not self._is_a_label(column)

    def _named(self, columns: list[int], *tiers: tuple[str, ...]) -> Choice | None:
        matches = ([c for c in columns if self.table.key(c) in tier] for tier in tiers)
        return self._one_of(next(filter(None, matches), []))

    def _one_of(self, columns: list[int]) -> Choice | None:
        if columns[1:]:
            raise self._conflict(
                "has several columns that could hold the scores", *([c] for c in columns)
            )
        return Choice(columns) if columns else None

    def _by_evidence(self, binary: bool) -> Choice | None:
        table, are_logs = self.table, self.kind == "log-probabilities"
        if not table.header:
            return None
        families = [
            f for f in evidence.families(table, self.candidates) if self._bears_out(f, binary)
        ]
        # In a row or two, logits may sum to 1 by chance.
        looks_for_runs = not binary and (table.rows > 2 or self.kind != "logits")
        runs = evidence.longest_runs(table, self.numeric, are_logs) if looks_for_runs else []
        if runs and len(runs[0]) == table.width and self.kind != "logits":
            return Choice(runs[0])  # as `sce softmax` writes them, whatever their names
        runs = [run for run in runs if not any(self._is_within(run, family) for family in families)]
        wanted = [f for f in families if f.kind == self.kind] or [f for f in families if not f.kind]
        readings = [family.columns for family in wanted or families] + runs
        if runs and not families and self.kind == "logits":  # the logits may lie beside the run
            rest = [c for c in self._without_measures(self.numeric) if c not in runs[0]]
            if rest[1:] and any(table.numbers(c).min() < 0 or self._is_a_label(c) for c in rest):
                readings.append(rest)
        if readings[1:]:
            raise self._conflict("can be read in several ways", *readings)
        if not readings:
            return None
        edges = (readings[0][0] - 1, readings[0][-1] + 1)
        for column in self.candidates:
            is_inside = runs and edges[0] < column < edges[1]
            if table.kind(column) != "numbers" and (
                is_inside
                or self._is_a_label(column)
                or (runs and column in edges and self._holds_shares(column))
            ):
                raise table.bad_cell(column)
        return Choice(readings[0])

    def _holds_shares(self, column: int) -> bool:
        """Whether a damaged column beside a run could be one of its classes."""
        words = [word for word in self.table.words(column) if word[:1].isdigit()]
        return bool(words) and all(
            word.startswith(("0.0", "0,0")) or word == "0" or "e-" in word for word in words
        )

    def _bears_out(self, family: evidence.Family, binary: bool) -> bool:
        """p_value and p_adjusted are no family of classes, nor are two teams' scores."""
        table = self.table
        if any(table.kind(column) != "numbers" for column in family.columns):
            return True  # and its bad cell is an error
        if family.kind == "probabilities" and self.kind != "probabilities" and not binary:
            is_numbered = all(evidence.member_name(table.key(c)).isdigit() for c in family.columns)
            return (
                is_numbered
                or evidence.miss_of_one(table, family.columns, False) <= core.SUM_TOLERANCE
            )
        others = (column for column in self.numeric if column not in family.columns)
        return (
            bool(family.kind)
            or not all(map(table.is_whole, family.columns))
            or all(map(table.is_whole, others))
        )

    def _is_within(self, run: list[int], family: evidence.Family) -> bool:
        if set(run) == set(family.columns):
            return True
        are_logs = self.kind == "log-probabilities"
        return set(run) < set(family.columns) and (
            evidence.miss_of_one(self.table, family.columns, are_logs) <= core.SUM_TOLERANCE
        )

    def _the_rest(self, binary: bool) -> Choice:
        table = self.table
        columns = self._without_measures(self.numeric)
        lone = [c for c in columns if table.key(c) in names.SCORES and not self._is_a_label(c)]
        others = [c for c in columns if c not in lone]
        if (
            lone
            and not binary
            and (columns[1:] or len(self.free) > len(columns) + len(self.labels) > 1)
        ):
            ways = [others] * bool(others[1:])
            if columns[1:] or self.labels:
                raise self._conflict(
                    f"has the lone score {table.titles(lone)}, as a binary model gives",
                    *ways,
                    binary=lone,
                )
        for column in self.candidates:
            is_outside = columns and not columns[0] < column < columns[-1]
            if table.kind(column) == "empty" and is_outside and not self._is_a_label(column):
                if (
                    table.header
                    and not names.is_text(table.header[column])
                    and column in (columns[0] - 1, columns[-1] + 1)
                ):
                    self._doubt(
                        f"{table.titles([column])} is empty, and is left out. If it is a class, "
                        "fill it in"
                    )
            elif table.kind(column) != "numbers":
                raise table.bad_cell(column)
        if not columns:
            raise InputError(f"{table.source} has no column of numbers to take as logits.")
        if doubtful := self._doubtful(columns):
            self._doubt(
                f"{doubtful}, and is taken as a class. If it is none, pick the classes: "
                f"{self.path}:a,b,c"
            )
        return Choice(columns, is_a_guess=bool(table.header))

    def _doubt(self, text: str) -> None:
        warn("doubtful-column", f"In {self.table.source}, {text}.")

    def _without_measures(self, columns: list[int]) -> list[int]:
        """Without weights, and without what was computed from the scores: a loss, a confidence."""
        table = self.table
        usual = (*names.MEASURES, *names.CONFIDENCES, *names.ALL_WEIGHTS, *names.SCORES)
        named = [c for c in columns if table.key(c) in usual and not self._is_a_label(c)]
        rest = [column for column in columns if column not in set(named)]
        if not named or len(rest) < 2:
            return [c for c in columns if table.key(c) not in names.ALL_WEIGHTS or not rest]
        scores = table.table.numbers[:, rest]
        logs = np.log(scores) if self.kind == "probabilities" else scores
        if self.kind == "logits":
            logs = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

        def is_measure(column: int) -> bool:
            key, values = table.key(column), table.numbers(column)[:, None]
            is_share = key in names.CONFIDENCES or key in names.SCORES
            if not values.min() >= 0 or (is_share and values.max() > 1):
                return False
            if key in names.ALL_WEIGHTS or _is_among(values, np.exp(logs) if is_share else -logs):
                return True
            # A class seldom stands apart, or keeps to a range that the others often leave.
            in_range = (scores >= 0) & (scores <= (1 if is_share else np.inf))
            is_apart = any(
                rest[-1] < label < column or column < label < rest[0] for label in self.labels
            )
            return key not in names.SCORES and (is_apart or in_range.mean() ** table.rows < 0.05)

        return [column for column in columns if column not in named or not is_measure(column)]

    def _doubtful(self, columns: list[int]) -> str | None:
        """What sets a column apart from the other classes, if anything does."""
        table = self.table
        if not table.header:
            is_odd = (
                table.rows > 2
                and columns[2:]
                and table.is_whole(columns[0])
                and not table.is_whole(columns[1])
            )
            like_ids = is_odd and columns[0] == 0 and len(np.unique(table.numbers(0))) == table.rows
            return "column 1 holds only whole numbers, unlike the rest" if like_ids else None
        stretches = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
        main = max(stretches, key=len).tolist()
        if 1 < len(main) < len(columns):
            return f"{table.titles([c for c in columns if c not in set(main)])} stands apart"
        whole = (
            [c for c in columns if table.is_whole(c)]
            if table.rows > 2 and self.kind == "logits"
            else []
        )
        if 0 < len(whole) < len(columns) - 1:
            return f"{table.titles(whole)} holds only whole numbers, unlike the rest"
        for column in columns:
            key = table.key(column)
            could_measure = (
                key in (*names.MEASURES, *names.CONFIDENCES) and table.numbers(column).min() >= 0
            )
            if (
                (could_measure or names.names_rows(key))
                and not self._is_a_label(column)
                and self.kind == "logits"
            ):
                return f"{table.titles([column])} may be what its name says"
        return None

    def _conflict(self, what: str, *readings: list[int], binary: Sequence[int] = ()) -> InputError:
        """Each of the `binary` columns is a reading too."""
        if not self.table.header:
            return InputError(f"{self.table.source} {what}. Add a header, to pick one by name.")
        commands = []
        for columns in (*([column] for column in binary), *readings):
            command = [f"{self.path}:{self._pick(columns)}", *["--binary"] * (columns[0] in binary)]
            command[1:1] = [] if self.labels else ["LABELS"]
            values = self.table.table.numbers[:, columns]
            is_share = (
                self.table.kind(columns[0]) == "numbers" and values.min() >= 0 and values.max() <= 1
            )
            commands.append([*command, *["--from", "probabilities"] * bool(is_share)])
        return either(
            f"{self.table.source} {what}. Pick the columns as in one of these, and keep your "
            "other options:",
            *commands,
        )

    def _pick(self, columns: list[int]) -> str:
        titles = [self.table.header[column] for column in columns]
        prefix = next(
            (
                titles[0][:n]
                for n in range(len(titles[0]), 0, -1)
                if all(t.startswith(titles[0][:n]) for t in titles)
            ),
            "",
        )
        is_exact = prefix and sum(name.startswith(prefix) for name in self.table.header) == len(
            titles
        )
        return f"{prefix}*" if is_exact and titles[3:] else ",".join(titles)


def _is_among(values: core.Floats, options: core.Floats) -> bool:
    """Whether each row's value is one of that row's options, up to printed digits."""
    return bool(np.isclose(values, options, rtol=0.01, atol=0.006).any(axis=1).all())
