"""The tables of `sce loss`: everything for a small input, else where the loss is worst."""

import numpy as np
from rich.text import Text

from sce_cli.arrays.boxes import pieces
from sce_cli.base.messages import counted
from sce_cli.engine.walk import Tally
from sce_cli.metrics import evaluate
from sce_cli.metrics.breakdown import (
    ClassLosses,
    HeatMaps,
    Hits,
    PositionLosses,
    SampleLosses,
    WorstPositions,
)
from sce_cli.metrics.evaluate import Loss
from sce_cli.problem.job import Job
from sce_cli.render import facts, grid, heat, steps
from sce_cli.render.page import Cell, Page, class_name, percent, place, position_word

MOST_LISTED = 40


class LossTables:
    """Chooses what to show, and so which tallies the walk must take."""

    def __init__(self, page: Page, job: Job, per: str | None, with_steps: bool) -> None:
        self.page, self.job, self.per, self.with_steps = page, job, per, with_steps
        self.hits, self.worst = Hits(), WorstPositions()
        self.classes = ClassLosses(job) if per == "class" else None
        lists_samples = per == "sample" and job.layout.samples <= MOST_LISTED
        lists_positions = per == "position" and job.size <= MOST_LISTED
        self.samples = SampleLosses(job) if job.size > job.layout.samples or lists_samples else None
        self.positions = PositionLosses(job, np.nan) if lists_positions else None
        self.lists_samples = lists_samples
        is_image = len(job.layout.sample_shape) == 2 and min(job.layout.sample_shape) > 1
        self.maps = (
            HeatMaps(job, heat.grid_for(page, job))
            if is_image and per in (None, "position") and not with_steps
            else None
        )

    def tallies(self) -> list[Tally]:
        wanted = (self.hits, self.worst, self.classes, self.samples, self.positions, self.maps)
        return [tally for tally in wanted if tally]

    def show(self, loss: Loss) -> None:
        facts.state(self.page, self.job, loss.divisor)
        if self.with_steps:
            steps.show(self.page, loss)
        if self.classes:
            self._by_class(self.classes)
            self._worst_positions()
        elif self.positions:
            self._by_position(self.positions)
        elif self.samples and self.lists_samples:
            self._by_sample(self.samples)
        elif not self.with_steps and (self.per or not self._whole()):
            self._summary(loss.divisor.scored)
        self._result(loss)

    def _whole(self) -> bool:
        page, job = self.page, self.job
        if not grid.could_fit(job):
            return False
        block = evaluate.opening(job, job.size)
        cells: list[list[Cell]] = [[page.number(p) for p in row] for row in block.probabilities]
        losses = block.losses / job.settings.nats_per_unit
        for row in np.flatnonzero(block.scored):
            label = block.targets.labels[row]
            cells[row][label] = Text(f"*{cells[row][label]}", "bold green")
        texts = [
            page.number(x) if kept else "ignored"
            for x, kept in zip(losses, block.scored, strict=True)
        ]

        def after_sample(sample: int) -> None:
            assert self.samples is not None
            mean = next(self.samples.blocks())[1][sample]
            page.say(f"Loss of sample {sample}: ", (page.number(mean), "bold"))

        if not grid.show(page, job, cells, texts, after_sample):
            return False
        marked = "largest target" if job.layout.soft else "true class"
        page.say(f"The cells are probabilities; * marks the {marked}.", style="dim")
        return True

    def _summary(self, scored: int) -> None:
        page, job = self.page, self.job
        worst = self.samples.worst() if self.samples else []
        if len(worst) > 1:
            rows = [[str(one.number), f"{one.scored:,}", page.number(one.loss)] for one in worst]
            page.table(["Worst samples", "scored", "loss"], rows)
        self._worst_positions()
        if job.size == 1:
            left_out = "The other classes are left out; sce softmax gives them."
        elif job.size == job.layout.samples:
            left_out = f"These are the worst of {counted(scored, 'sample')}. For all: -f csv"
        else:
            left_out = (
                f"These are the worst of {scored:,} positions. For all: -f csv --per position"
            )
        page.say(left_out, style="dim")
        if self.maps:
            heat.show(page, self.maps, worst)

    def _worst_positions(self) -> None:
        page, job = self.page, self.job
        rows = [
            [
                place(one.place),
                page.number(one.loss),
                class_name(job, one.label),
                page.number(one.label_probability),
                class_name(job, one.prediction),
                page.number(one.prediction_probability),
            ]
            for one in self.worst.found
        ]
        if rows:
            page.wide_table(
                [f"Worst {position_word(job)}s", "loss", "true", "p", "predicted", "p"], rows
            )

    def _by_sample(self, samples: SampleLosses) -> None:
        _, means, counts = next(samples.with_counts())
        rows = [
            [str(index), f"{counts[index]:,.0f}", self.page.number(mean)]
            for index, mean in enumerate(means)
        ]
        self.page.bar_table(["Sample", "scored", "loss"], rows, _relative(means))

    def _by_position(self, positions: PositionLosses) -> None:
        losses = next(pieces(positions.array()))[1]
        rows = [
            [place(index), "ignored" if np.isnan(value) else self.page.number(value)]
            for index, value in np.ndenumerate(losses)
        ]
        self.page.bar_table(["Position", "loss"], rows, _relative(losses.ravel()))

    def _by_class(self, classes: ClassLosses) -> None:
        page, job = self.page, self.job
        means, shares = classes.means(), classes.sums / classes.sums.sum()
        shown = np.arange(job.layout.classes)
        if len(shown) > MOST_LISTED:
            present = np.flatnonzero(classes.counts)
            shown = present[np.argsort(-classes.sums[present], kind="stable")[: MOST_LISTED // 2]]
        rows = [
            [
                class_name(job, int(index)),
                f"{classes.counts[index]:,.0f}",
                page.number(means[index]) if classes.counts[index] else "-",
                percent(classes.hits[index] / classes.counts[index]),
                percent(shares[index]),
            ]
            for index in shown
        ]
        page.bar_table(
            ["Class", "count", "mean loss", "accuracy", "share"],
            rows,
            _relative(classes.sums[shown]),
        )
        if len(shown) < job.layout.classes:
            page.say(
                f"These {len(shown)} of {job.layout.classes:,} classes have the largest shares. "
                "For all: -f csv",
                style="dim",
            )

    def _result(self, loss: Loss) -> None:
        page, divisor = self.page, loss.divisor
        is_mean = (
            divisor.normalization in ("weights", "valid") and self.job.settings.loss_weight == 1
        )
        title = "Batch mean" if is_mean and self.job.size > 1 else "Loss"
        accuracy = percent(self.hits.accuracy(loss))
        page.line()
        page.say(
            (f"{title}: {page.number(loss.value)}", "bold"),
            f"   accuracy {accuracy}   perplexity {page.number(loss.perplexity)}",
        )


def _relative(values: np.ndarray) -> list[float]:
    shares: list[float] = (values / values.max(where=np.isfinite(values), initial=0)).tolist()
    return shares
