"""Where a statistic comes from: which lists and maps an output needs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sce_cli.arrays.boxes import squeezed
from sce_cli.base.errors import InputError
from sce_cli.base.words import shape_text
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.heat import HeatMaps
from sce_cli.metrics.listings import LISTINGS, Listing
from sce_cli.metrics.rows import Statistic
from sce_cli.problem.dataset import Dataset

WORST = 5
MOST_LISTED = 40  # a longer list becomes its worst rows, on a screen


class Wanted(NamedTuple):
    """What the output will show."""

    form: str = "bare"  # or table, json, csv, npy, png
    per: str | None = None
    top: int | None = None
    details: bool = False
    steps: bool = False
    width: int = 80  # of a table


@dataclass(frozen=True, eq=False, repr=False)
class Breakdown:
    """`asked` is the list that the user asked for; `worst` holds a table's others, by their per."""

    statistic: Statistic
    files: tuple[str, ...]  # empty unless the input is a data set
    source: str  # of the first logits
    asked: Listing | None = None
    worst: dict[str, Listing] = field(default_factory=dict)
    heat: HeatMaps | None = None
    wanted: Wanted = Wanted()

    @classmethod
    def plan(cls, dataset: Dataset, statistic: Statistic, wanted: Wanted) -> "Breakdown":
        files, per = tuple(dataset.files) if dataset.is_many else (), wanted.per
        if wanted.form == "png":
            _check_drawable(dataset)
            per = "position"
        elif wanted.form in ("csv", "npy") or wanted.top or wanted.details:
            per = per or "sample"
        if wanted.form != "table":
            asked = LISTINGS[per](statistic, wanted.top, wanted.details) if per else None
            return cls(statistic, files, dataset.files[0], asked, wanted=wanted)

        layout, size = dataset.first.layout, dataset.first.size
        if per == "sample" and size == layout.samples and (wanted.top or wanted.details):
            per = "position"
        lengths = {"sample": layout.samples, "position": size, "file": len(files), "class": 0}
        is_short = per in ("file", "class") or not files
        asked = None
        if per and (wanted.top or (is_short and lengths[per] <= MOST_LISTED)):
            asked = LISTINGS[per](statistic, None if per == "class" else wanted.top, True)
        others = ["file"] * (len(files) > 1 or per == "file") + ["sample"] * (
            size > layout.samples > 1
        )
        others = [*others, "position"] if not asked else ["position"] * (per == "class")
        worst = {other: LISTINGS[other](statistic, WORST, True) for other in others}
        heat = None
        is_image = len(layout.sample_shape) == 2 and min(layout.sample_shape) > 1
        if is_image and not (files or asked or wanted.steps) and per in (None, "position"):
            heat = HeatMaps(statistic, layout, map_columns(wanted.width, layout.samples))
        return cls(statistic, files, dataset.files[0], asked, worst, heat, wanted)

    def metrics(self) -> list[Metric | None]:
        return [self.asked, *self.worst.values(), self.heat]

    def finish(self) -> "Breakdown":
        for listing in filter(None, (self.asked, *self.worst.values())):
            listing.finish()
        return self

    def maps(self) -> dict[int, core.Floats]:
        """Of the worst samples, as many as fit side by side."""
        if self.heat is None:
            return {}
        samples = self.worst["sample"].rows()["index"].tolist() if "sample" in self.worst else [0]
        return {sample: self.heat.of(sample) for sample in samples[: 1 + (self.wanted.width >= 60)]}


def map_columns(width: int, samples: int) -> int:
    return min(76, (width - 3) // 2 if samples > 1 and width >= 60 else width)


def _check_drawable(dataset: Dataset) -> None:
    if dataset.is_many:
        raise InputError("A PNG shows one file. Find the worst with --per file, and draw that one.")
    positions = dataset.first.layout.positions
    if len(positions) < 2 or len(squeezed(positions[:-2])) > 1:
        raise InputError(
            f"A PNG needs images or sequences, but the positions are {shape_text(positions)}. "
            "Give the logits their shape with --shape N,C,H,W, or write CSV."
        )
