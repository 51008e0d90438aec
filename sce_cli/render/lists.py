"""The lists of `loss` and `compare`: by sample, position, class or file, in the user's words."""

import os.path
import re
from functools import partial

import numpy as np

from sce_cli.base.words import counted
from sce_cli.metrics.breakdown import Breakdown
from sce_cli.metrics.groups import ByGroup
from sce_cli.metrics.listings import Listing
from sce_cli.metrics.rows import Rows, worst_of
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.problem import Problem
from sce_cli.render import heat
from sce_cli.render.overview import MOST_LISTED, maps_side_by_side
from sce_cli.render.page import (
    GAP,
    Page,
    class_name,
    is_a_table,
    percent,
    place,
    position_word,
    shortened,
)

_CONTEXT_WIDTH = 22
_FILE_WIDTH = 22


class Lists:
    def __init__(self, page: Page, breakdown: Breakdown, problem: Problem, counts: Divisor) -> None:
        self.page, self.breakdown, self.problem, self.counts = page, breakdown, problem, counts
        self.key = {"kl": "KL", "loss": "loss"}.get(breakdown.statistic.key, "B - A")

    def show(self) -> None:
        """Show the list that was asked for, or else the worst rows, and then any maps."""
        asked, worst = self.breakdown.asked, self.breakdown.worst
        if asked and asked.per == "class":
            self._by_class(asked.rows())
        elif isinstance(asked, ByGroup):
            self._by_group(asked)
        elif (
            asked and asked.per == "position" and (asked.top or self.breakdown.wanted.asked.details)
        ):
            self._answers(asked)
        elif asked:
            self._with_bars(asked)
        for listing in worst.values():
            if listing.per == "position":
                self._answers(listing)
            elif not asked:
                self._with_bars(listing)
        if not asked:
            self.page.say(self._left_out(), style="dim")
        heat.show(
            self.page,
            self.breakdown.maps(maps_side_by_side(self.page.width)),
            self.problem.layout,
            self.key,
        )

    def _left_out(self) -> str:
        scored = self.counts.scored
        if self.counts.positions == 1 and self.problem.settings.has_classes:
            return "The other classes are left out; sce softmax gives them."
        if self.counts.positions == self.counts.samples:
            rows = counted(scored, position_word(self.problem))
            return f"These are the worst of {rows}. For all: -f csv"
        return f"These are the worst of {scored:,} positions. For all: -f csv --per position"

    def _places(self, listing: Listing, rows: Rows, word: str) -> tuple[list[str], list[list[str]]]:
        """Return the header and the cells that say which row is meant: its file, then its id or
        index.
        """
        title, files = f"Worst {word}s" if listing.top else word.capitalize(), rows["file"].tolist()
        paths = _from_their_folder(self.breakdown.files or (self.breakdown.source,))
        if listing.per == "file":
            return [title], [[shortened(paths[file], 50, keep_end=True)] for file in files]
        cells = [
            f"{shortened(name, 24)} {place(index[1:]) if len(index) > 1 else ''}".strip()
            if name
            else place(index)
            for index, name in zip(listing.indices(rows).tolist(), listing.ids(rows), strict=True)
        ]
        if self.breakdown.files:
            stems = _without_their_ending(paths)
            cells = [
                f"{shortened(stems[f], _FILE_WIDTH, keep_end=True)} {cell}"
                for f, cell in zip(files, cells, strict=True)
            ]
        return [title], [[cell] for cell in cells]

    def _with_bars(self, listing: Listing) -> None:
        rows, number = listing.rows(), self.page.number
        header, cells = self._places(listing, rows, listing.per)
        if listing.per != "position":
            self._totals(header, cells, rows)
        elif len(rows):
            for row, line in zip(rows, cells, strict=True):
                line.append(number(row["value"]) if row["scored"] else "ignored")
            self.page.bar_table([*header, self.key], cells, _relative(rows["value"]))

    def _totals(self, header: list[str], cells: list[list[str]], rows: Rows) -> None:
        """Show rows of many positions, each after its cells."""
        columns = {
            "rows" if is_a_table(self.problem) else "scored": [f"{n:,.0f}" for n in rows["scored"]],
            self.key: ["-" if np.isnan(x) else self.page.number(x) for x in rows["value"]],
        }
        if "error" in (rows.dtype.names or ()) and np.isfinite(rows["error"]).any():
            columns["± error"] = [f"{x:.2g}" if np.isfinite(x) else "-" for x in rows["error"]]
        if self.problem.settings.has_classes:
            columns[self.breakdown.statistic.titles[0]] = list(
                map(percent, rows["hits"] / rows["scored"])
            )
        lines = [[*place, *rest] for place, *rest in zip(cells, *columns.values(), strict=True)]
        if lines:
            self.page.bar_table([*header, *columns], lines, _relative(rows["value"]))

    def _answers(self, listing: Listing) -> None:
        """Show each position with its answers and their probabilities, as far as there is room."""
        rows, page, problem = listing.rows(), self.page, self.problem
        (title,), places = self._places(listing, rows, position_word(problem))
        columns = {
            title: [place for (place,) in places],
            self.key: [page.number(row["value"]) if row["scored"] else "ignored" for row in rows],
        }
        for field, name in self._answer_titles().items():
            show = page.number if field.endswith("probability") else partial(class_name, problem)
            columns[name] = [show(row[field]) if row["scored"] else "-" for row in rows]
        has_context = listing.top and (rows["context"] >= 0).any()

        def room() -> int:
            return page.room_beside(list(columns), zip(*columns.values(), strict=True))

        for name in ("p ", "p"):  # the words matter more than these
            if room() < (_CONTEXT_WIDTH if has_context else -GAP):
                columns.pop(name, None)
        table = list(columns.items())
        if has_context and (names := problem.inputs.names):
            texts = (names.text([token for token in row["context"] if token >= 0]) for row in rows)
            table.insert(
                2, ("after", [shortened(text, max(10, room()), keep_end=True) for text in texts])
            )
        if len(rows):
            page.wide_table(
                [name.strip() for name, _ in table], list(zip(*(c for _, c in table), strict=True))
            )

    def _answer_titles(self) -> dict[str, str]:
        """Return the titles of a position's further columns, by field. Each title is unique."""
        is_loss = self.key == "loss"
        if self.problem.settings.has_classes:
            left, right = ("true", "predicted") if is_loss else ("A says", "B says")
            return {
                "label": left,
                "probability": "p",
                "predicted": right,
                "predicted_probability": "p ",
            }
        token = {} if self.problem.tokens is None else {"label": "token"}
        return token | (
            {"probability": "p"}
            if is_loss
            else {"probability": "p of A", "predicted_probability": "p of B"}
        )

    def _by_group(self, listing: ByGroup) -> None:
        """Show the groups in their order, or the worst of many."""
        rows, top, page = listing.rows(), self.breakdown.wanted.asked.top, self.page
        count, title = len(rows), listing.per.capitalize()
        if top or count > MOST_LISTED:
            rows = worst_of(rows, top or MOST_LISTED // 2)
            title = f"Worst {listing.per}s"
        self._totals([title], [[shortened(listing.names[row["index"]], 28)] for row in rows], rows)
        if len(rows) < count:
            page.say(f"These are the worst of {count:,}. For all: -f csv", style="dim")

    def _by_class(self, rows: Rows) -> None:
        """Show each class's count, loss, accuracy and share of the total; of many, the worst."""
        page, top = self.page, self.breakdown.wanted.asked.top
        sums = rows["total"]
        shown, present = rows["index"], np.flatnonzero(rows["scored"])
        if top or len(rows) > MOST_LISTED:
            ranks = rows["value"] if top else sums
            shown = present[np.argsort(-ranks[present], kind="stable")[: top or MOST_LISTED // 2]]
        cells = [
            [
                class_name(self.problem, int(row["index"])),
                f"{row['scored']:,.0f}",
                page.number(row["value"]) if row["scored"] else "-",
                percent(row["hits"] / row["scored"]),
                percent(sums[row["index"]] / sums.sum()),
            ]
            for row in rows[shown]
        ]
        header = ["Class", "count", f"mean {self.key}", self.breakdown.statistic.titles[0], "share"]
        page.bar_table(header, cells, _relative(sums[shown]))
        if len(shown) < len(rows):
            page.say(
                f"These {len(shown)} of {len(rows):,} classes have the largest "
                f"{'means' if top else 'shares'}. For all: -f csv --per class",
                style="dim",
            )


def _from_their_folder(paths: tuple[str, ...]) -> list[str]:
    root = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths])
    return [os.path.relpath(path, root) for path in paths]


def _without_their_ending(paths: list[str]) -> list[str]:
    """Return the names without an ending that all share: ulm_7_pred.npy gives ulm_7."""
    while (ending := re.search(r"(?<=.)[-_.][^-_./]*$", paths[0])) and all(
        p.endswith(ending[0]) for p in paths
    ):
        paths = [path.removesuffix(ending[0]) for path in paths]
    return paths


def _relative(values: np.ndarray) -> list[float]:
    shares: list[float] = (values / values.max(where=np.isfinite(values), initial=0)).tolist()
    return shares
