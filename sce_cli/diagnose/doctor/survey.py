"""One pass over the input, which gathers what the rules and the explanations need."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sce_cli.arrays.boxes import squeezed
from sce_cli.diagnose.doctor import experiments
from sce_cli.diagnose.doctor.bounds import Bounds
from sce_cli.diagnose.doctor.experiments import Experiment
from sce_cli.diagnose.doctor.first_look import FirstLook
from sce_cli.diagnose.doctor.formulas import OtherSums
from sce_cli.engine.block import Block
from sce_cli.engine.walk import Metric, evaluate
from sce_cli.maths import core
from sce_cli.metrics.checks import KindCheck, Refused, UnusedMasks, refused
from sce_cli.metrics.listings import ByFile, BySample, BySequence, Listing
from sce_cli.metrics.rows import LOSSES
from sce_cli.metrics.totals import Loss
from sce_cli.problem import views
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.problem import Problem

LOG_SUM_TOLERANCE = 0.01  # bfloat16 log-probabilities are off by a few thousandths
MOST_PERMUTED_CLASSES = 1024  # their confusion matrix takes 8 MB
MOST_SAMPLES = 2**20  # whose losses are held, for the means of micro-batches
MOST_TOKENS = 2**24  # per file; a shift copies their labels


class Unscorable(Metric):
    """Counts the positions that `loss` refuses."""

    def __init__(self) -> None:
        self.found = Refused()

    def measure(self, block: Block) -> Refused:
        is_logits = block.scores.kind == "logits"
        return refused(
            block, block.targets.masked(block.scores.softmax.rest) if is_logits else None
        )

    def add(self, part: Refused) -> None:
        broken, first, impossible = self.found
        self.found = Refused(
            broken + part.broken, first or part.first_broken, impossible or part.impossible
        )


class Extent(NamedTuple):
    """What the scored values look like, without regard to the labels."""

    positions: int
    low: float
    high: float
    lowest_peak: float
    normalized_logs: bool  # every row's logsumexp is 0
    common_row: core.Floats | None  # the row that every position has, if there is one
    zeros: int = 0  # this and the rest are measured only where a rule could need them
    fractions: int = 0
    row_sums: tuple[float, float] = (-np.inf, np.inf)


class Values(Metric):
    def __init__(self) -> None:
        self.extent: Extent | None = None

    def measure(self, block: Block) -> Extent | None:
        """Return the extent of a block's scored values; None if it has none."""
        scores, count = block.scores, block.targets.count
        if not count:
            return None
        slab = scores.stored if block.scored.all() else scores.values[block.scored][..., None]
        low, high, row = float(slab.min()), float(slab.max()), slab[0, :, 0]
        same = (row == slab[-1, :, -1]).all() and (slab == row[:, None]).all()
        normalized = high <= LOG_SUM_TOLERANCE and all(
            (np.abs(np.exp(some).sum(axis=1) - 1) <= LOG_SUM_TOLERANCE).all()
            for some in (slab[:1, :, :1], slab)
        )
        lowest_peak = float(block.targets.only_scored(scores.softmax.peak).min())
        extent = Extent(count, low, high, lowest_peak, normalized, row.copy() if same else None)
        given = slab[:, 1:] if block.settings.binary else slab
        if low == 0:
            zeros, fractions = (int(np.count_nonzero(x)) for x in (given == 0, given % 1))
            extent = extent._replace(zeros=zeros, fractions=fractions)
        if low >= -128 and high <= 255 and low % 1 == high % 1 == 0 and not (slab % 1).any():
            sums = slab.sum(axis=1)
            extent = extent._replace(row_sums=(float(sums.min()), float(sums.max())))
        return extent

    def add(self, new: Extent | None) -> None:
        old = self.extent
        if old is None or new is None:
            self.extent = old or new
            return
        same = old.common_row is not None and bool(np.all(old.common_row == new.common_row))
        self.extent = Extent(
            old.positions + new.positions,
            min(old.low, new.low),
            max(old.high, new.high),
            min(old.lowest_peak, new.lowest_peak),
            old.normalized_logs and new.normalized_logs,
            old.common_row if same else None,
            old.zeros + new.zeros,
            old.fractions + new.fractions,
            (min(old.row_sums[0], new.row_sums[0]), max(old.row_sums[1], new.row_sums[1])),
        )


class Agreement(Metric):
    """How labels and predictions are distributed, and how often they meet."""

    OFFSETS = (0, 1, -1)

    def __init__(self, classes: int) -> None:
        self.labels, self.predictions = np.zeros((2, classes), np.int64)
        self.hits = dict.fromkeys(self.OFFSETS, 0)  # by what is added to the labels
        self.confidence = 0.0
        is_small = classes <= MOST_PERMUTED_CLASSES
        self.confusion = np.zeros((classes, classes), np.int64) if is_small else None

    def measure(self, block: Block) -> tuple[core.Ints, core.Ints, core.Ints, float]:
        """Return each distinct pair of a label and a prediction, with its count."""
        scored, classes = block.targets.only_scored, len(self.labels)
        confidence = float(scored(block.scores.confidence).sum())
        pairs = scored(block.targets.labels * classes + block.scores.predictions)
        if len(pairs) > classes**2:
            counts = np.bincount(pairs)
            pairs = np.arange(len(counts))
        else:
            pairs, counts = np.unique(pairs, return_counts=True)
        return pairs // classes, pairs % classes, counts, confidence

    def add(self, part: tuple[core.Ints, core.Ints, core.Ints, float]) -> None:
        labels, predictions, counts, confidence = part
        np.add.at(self.labels, labels, counts)
        np.add.at(self.predictions, predictions, counts)
        if self.confusion is not None:
            self.confusion[labels, predictions] += counts
        for offset in self.OFFSETS:
            self.hits[offset] += int(counts[predictions - labels == offset].sum())
        self.confidence += confidence

    @property
    def count(self) -> int:
        return int(self.labels.sum())

    def chance(self, offset: int = 0) -> float:
        """Return the rate of hits if labels and predictions had nothing to do with each other."""
        padded = np.pad(self.predictions / self.count, 1)
        return float((self.labels / self.count * padded[1 + offset :][: len(self.labels)]).sum())


@dataclass(frozen=True)
class Survey:
    """The metrics of the pass. Those that need labels are None without them."""

    dataset: Dataset
    look: FirstLook
    kinds: KindCheck
    unused_masks: UnusedMasks
    extent: Extent | None
    refused: Refused
    loss: Loss | None = None
    agreement: Agreement | None = None
    samples: Listing | None = None
    files: Listing | None = None
    weights: Listing | None = None  # the total of each sample
    sums: OtherSums | None = None
    bounds: Bounds | None = None
    experiments: dict[str, Loss] | None = None

    @property
    def first(self) -> Problem:
        return self.dataset.first

    @property
    def has_refused(self) -> bool:
        return bool(self.refused.broken or self.refused.impossible)


def survey(dataset: Dataset, *, explains: bool, earlier: Refused | None = None) -> Survey:
    """Take all the doctor's metrics in one pass.

    `explains` adds what only the explanations of a reported number need.
    """
    first, layout = dataset.first, dataset.first.layout
    unscorable, kinds, unused, values = Unscorable(), KindCheck(), UnusedMasks(), Values()
    loss = agreement = samples = files = weights = sums = bounds = None
    others: dict[str, Experiment] = {}
    if first.labels is not None:
        loss, agreement = Loss(), Agreement(layout.classes)
        others = _experiments(first) if explains else {}
        are_few = layout.samples * len(dataset.files) <= MOST_SAMPLES
        if are_few and (explains or layout.samples < first.size):
            samples = BySample(LOSSES)
        if (
            samples
            and explains
            and (first.class_weights is not None or first.sample_weights is not None)
        ):
            weights = BySequence(LOSSES._replace(nats=_weights_of))
        if explains:
            sums, bounds = OtherSums(), Bounds()
            files = ByFile(LOSSES) if dataset.is_many else None
    look = FirstLook(dataset)
    metrics = [
        look,
        unscorable,
        kinds,
        unused,
        values,
        loss,
        agreement,
        samples,
        files,
        weights,
        sums,
        bounds,
    ]
    evaluate(dataset, [*metrics, *others.values()])
    look.conclude()
    if earlier is None and any(unscorable.found):
        scorable = dataset.seen_through(experiments.without_unscorable)
        return replace(
            survey(scorable, explains=explains, earlier=unscorable.found), dataset=dataset
        )
    done = {code: other.loss for code, other in others.items() if other.loss}
    return Survey(
        dataset,
        look,
        kinds,
        unused,
        values.extent,
        earlier or Refused(),
        loss,
        agreement,
        samples,
        files,
        weights,
        sums,
        bounds,
        done,
    )


def _weights_of(block: Block) -> core.Floats:
    weights = block.targets.weights()
    assert weights is not None
    return block.targets.masked(weights)


def _experiments(first: Problem) -> dict[str, Experiment]:
    """Return the experiments to run, by the codes of the mistakes that each one makes."""
    shifts, layout = first.settings.shift, first.layout
    could_be_tokens = (
        1 <= len(squeezed(layout.positions)) <= 2
        and not layout.is_one_sample
        and first.size <= MOST_TOKENS
    )
    is_masked = bool(first.inputs.mask)
    table = {
        "shifted": (views.shifted, could_be_tokens and not shifts),
        "unshifted": (experiments.unshifted, could_be_tokens and shifts),
        "shifted-twice": (views.shifted, could_be_tokens and shifts),
        "shifted-across-sequences": (
            experiments.shifted_across_sequences,
            could_be_tokens and shifts and first.sequence_length != first.size,
        ),
        "left-padding": (
            experiments.predicting_from_padding,
            shifts and views.attention_mask_of(first) is not None,
        ),
        "padding-scored": (experiments.unmasked, is_masked),
        "unshifted padding-scored": (
            experiments.unshifted_and_unmasked,
            is_masked and could_be_tokens and shifts,
        ),
    }
    return {code: Experiment(view) for code, (view, applies) in table.items() if applies}
