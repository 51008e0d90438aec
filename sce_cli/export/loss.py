"""A loss and its parts, for programs."""

import math

from sce_cli.engine.walk import Tally
from sce_cli.export import arrays, png
from sce_cli.export.destination import Destination
from sce_cli.export.reports import strict_json
from sce_cli.metrics.breakdown import LISTINGS, Hits, Listing, PositionLosses
from sce_cli.metrics.evaluate import Loss
from sce_cli.problem.job import Job


class LossExport:
    """Knows which tallies a format needs, and writes them once the walk is over."""

    def __init__(self, job: Job, form: str, per: str | None) -> None:
        self.job, self.form, self.hits = job, form, Hits()
        self.per = per or ("sample" if form in ("csv", "npy") else None)
        self.listing: Listing | None = LISTINGS[self.per](job) if self.per else None
        if form == "png":
            png.check_drawable(job)
            self.listing = PositionLosses(job, ignored=math.nan)

    def tallies(self) -> list[Tally]:
        return [
            tally for tally in (self.hits if self.form == "json" else None, self.listing) if tally
        ]

    def write(self, loss: Loss, to: Destination) -> None:
        if self.form == "json":
            self._write_json(loss, to)
            return
        assert self.listing is not None
        if self.form == "csv":
            arrays.write_indexed([*self._index_columns(), "loss"], self.listing.blocks(), to)
        elif self.form == "npy":
            arrays.write_npy(self.listing.shape, self.listing.blocks(), to)
        else:
            assert isinstance(self.listing, PositionLosses)
            png.write(self.listing.array(), to)

    def _write_json(self, loss: Loss, to: Destination) -> None:
        layout, divisor = self.job.layout, loss.divisor.value()
        text = strict_json(
            {
                "loss": loss.value,
                "sum": loss.sum,
                "divisor": int(divisor) if divisor < 2**53 and divisor % 1 == 0 else divisor,
                "shape": list(layout.user_shape),
                "axis": layout.user_axis,
                "classes": layout.classes,
                "positions": self.job.size,
                "ignored": loss.ignored,
                "accuracy": self.hits.accuracy(loss),
                "perplexity": loss.perplexity,
            }
        )
        if self.listing:
            to.write(f'{text[:-1]}, "losses": ')
            arrays.write_json(self.listing.shape, self.listing.blocks(), to)
            text = "}"
        to.write(f"{text}\n")

    def _index_columns(self) -> list[str]:
        if self.per != "position":
            return [str(self.per)]
        axes = len(self.job.layout.sample_shape)
        usual = {1: ["position"], 2: ["row", "column"]}
        within = usual.get(axes, [f"index_{axis}" for axis in range(axes)])
        return within if self.job.layout.is_one_sample else ["sample", *within]
