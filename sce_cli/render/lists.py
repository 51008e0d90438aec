"""The lists of `loss` and `compare`: by sample, position, class or file, in the user's words."""

import os.path
import re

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
from sce_cli.render.page import GAP, Page, class_name, percent, place, position_word, shortened

_CONTEXT_WIDTH = 22
_FILE_WIDTH = 22


class Lists:
    def __init__(self, page: Page, breakdown: Breakdown, problem: Problem, counts: Divisor) -> None:
        self.page, self.breakdown, self.problem, self.counts = page, breakdown, problem, counts
        self.key = {"kl": "KL", "loss": "loss"}.get(breakdown.statistic.key, "B - A")

    def show(self) -> None:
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
        if self.counts.positions == 1:
            return "The other classes are left out; sce softmax gives them."
        if self.counts.positions == self.counts.samples:
            return f"These are the worst of {counted(scored, 'sample')}. For all: -f csv"
        return f"These are the worst of {scored:,} positions. For all: -f csv --per position"

    def _places(self, listing: Listing, rows: Rows, word: str) -> tuple[list[str], list[list[str]]]:
        """The header and the cells that say which row is meant: its file, then its id or index."""
        title, files = f"Worst {word}s" if listing.top else word.capitalize(), rows["file"].tolist()
        paths = _from_their_folder(self.breakdown.files or (self.breakdown.source,))
        if listing.per == "file":
            return [title], [[shortened(paths[file], 50, keep_end=True)] for file in files]
        cells = [
            f"{shortened(name, 24)} {place(index[1:]) if index[1:] else ''}".strip()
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
        for row, line in zip(rows, cells, strict=True):
            if listing.per == "position":
                line.append(number(row["value"]) if row["scored"] else "ignored")
            else:
                line += [f"{row['scored']:,.0f}", number(row["value"])]
                line.append(percent(row["hits"] / row["scored"]))
        more = ["scored", self.key, self.breakdown.statistic.titles[0]]
        header += [self.key] if listing.per == "position" else more
        if len(rows):
            self.page.bar_table(header, cells, _relative(rows["value"]))

    def _answers(self, listing: Listing) -> None:
        rows, page, problem = listing.rows(), self.page, self.problem
        header, cells = self._places(listing, rows, position_word(problem))
        left, right = ("true", "predicted") if self.key == "loss" else ("A says", "B says")
        header += [self.key, left, "p", right, "p"]
        for row, line in zip(rows, cells, strict=True):
            line.append(page.number(row["value"]) if row["scored"] else "ignored")
            for answer, chance in (
                ("label", "probability"),
                ("predicted", "predicted_probability"),
            ):
                line += (
                    [class_name(problem, row[answer]), page.number(row[chance])]
                    if row["scored"]
                    else ["-", "-"]
                )
        has_context = listing.top and (rows["context"] >= 0).any()
        for chance_column in (5, 3):  # the words matter more than these
            if page.room_beside(header, cells) < (_CONTEXT_WIDTH if has_context else -GAP):
                for line in (header, *cells):
                    del line[chance_column]
        if has_context:
            room = max(10, page.room_beside(header, cells))
            header.insert(2, "after")
            for row, line in zip(rows, cells, strict=True):
                tokens = " ".join(
                    problem.class_names[token] for token in row["context"] if token >= 0
                )
                line.insert(2, shortened(tokens, room, keep_end=True))
        if len(rows):
            page.wide_table(header, cells)

    def _by_group(self, listing: ByGroup) -> None:
        """Show the groups in their order, or the worst of many."""
        rows, top, page = listing.rows(), self.breakdown.wanted.asked.top, self.page
        count, title = len(rows), listing.per.capitalize()
        if top or count > MOST_LISTED:
            rows = worst_of(rows[~np.isnan(rows["value"])], top or MOST_LISTED // 2)
            title = f"Worst {listing.per}s"
        cells = [
            [
                shortened(listing.names[row["index"]], 28),
                f"{row['scored']:,.0f}",
                page.number(row["value"]) if row["scored"] else "-",
                percent(row["hits"] / row["scored"]),
            ]
            for row in rows
        ]
        header = [title, "scored", self.key, self.breakdown.statistic.titles[0]]
        page.bar_table(header, cells, _relative(rows["value"]))
        if len(rows) < count:
            page.say(f"These are the worst of {count:,}. For all: -f csv", style="dim")

    def _by_class(self, rows: Rows) -> None:
        page, top = self.page, self.breakdown.wanted.asked.top
        sums = np.where(rows["scored"] > 0, rows["value"] * rows["scored"], 0.0)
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
    """ulm_7 for ulm_7_pred.npy, if all the names end so."""
    while (ending := re.search(r"(?<=.)[-_.][^-_./]*$", paths[0])) and all(
        p.endswith(ending[0]) for p in paths
    ):
        paths = [path.removesuffix(ending[0]) for path in paths]
    return paths


def _relative(values: np.ndarray) -> list[float]:
    shares: list[float] = (values / values.max(where=np.isfinite(values), initial=0)).tolist()
    return shares
