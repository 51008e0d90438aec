"""Where a statistic comes from: the lists and maps that are collected beside its total."""

from dataclasses import dataclass
from typing import NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.engine.walk import Metric
from sce_cli.maths import core
from sce_cli.metrics.groups import ByGroup, ByLabel
from sce_cli.metrics.heat import HeatMaps
from sce_cli.metrics.listings import ByClass, ByFile, ByPosition, BySample, BySequence, Listing
from sce_cli.metrics.rows import Statistic
from sce_cli.problem.dataset import Dataset

WORST = 5
LISTINGS: dict[str, type[Listing]] = {
    kind.per: kind for kind in (BySample, BySequence, ByPosition, ByClass, ByFile, ByGroup, ByLabel)
}


class Listed(NamedTuple):
    """A list: what its rows are, how many of the worst it keeps, and whether it has details."""

    per: str | None = None
    top: int | None = None
    details: bool = False

    def by_groups(self, are_given: bool) -> "Listed":
        """Return the list by group if --by is given, which --per would contradict."""
        if are_given and self.per:
            raise InputError(f"--by lists groups, so it contradicts --per {self.per}. Give one.")
        return self._replace(per="group") if are_given else self

    def or_by_sample(self) -> "Listed":
        return self._replace(per=self.per or "sample")


class Wanted(NamedTuple):
    """What to collect beside the totals."""

    listed: Listed = Listed()
    asked: Listed = Listed()  # the user's own words, which a screen may have to cut down
    worst: tuple[str, ...] = ()  # further lists, of the few worst rows
    map_columns: int = 0  # of a coarse map of each image
    whole: bool = False  # every probability, if there are few
    steps: bool = False


@dataclass(eq=False, repr=False)
class Breakdown:
    statistic: Statistic
    wanted: Wanted
    files: tuple[str, ...]  # empty unless the input is a data set
    source: str  # of the first logits
    asked: Listing | None
    worst: dict[str, Listing]
    heat: HeatMaps | None

    @classmethod
    def plan(cls, dataset: Dataset, statistic: Statistic, wanted: Wanted) -> "Breakdown":
        """Return the metrics that collect what is wanted, before their pass."""
        (per, top, details), columns = wanted.listed, wanted.map_columns
        return cls(
            statistic,
            wanted,
            tuple(dataset.files) if dataset.is_many else (),
            dataset.files[0],
            LISTINGS[per](statistic, top, details) if per else None,
            {other: LISTINGS[other](statistic, WORST, True) for other in wanted.worst},
            HeatMaps(statistic, dataset.first.layout, columns) if columns else None,
        )

    def metrics(self) -> list[Metric | None]:
        return [self.asked, *self.worst.values(), self.heat]

    def finish(self) -> "Breakdown":
        for listing in filter(None, (self.asked, *self.worst.values())):
            listing.finish()
        return self

    def maps(self, most: int) -> dict[int, core.Floats]:
        """Return the maps of the worst samples."""
        if self.heat is None:
            return {}
        samples = self.worst["sample"].rows()["index"].tolist() if "sample" in self.worst else [0]
        return {sample: self.heat.of(sample) for sample in samples[:most]}
