"""The working of a loss, as a teacher would write it."""

from collections.abc import Iterable
from math import prod

import numpy as np

from sce_cli.base.messages import counted
from sce_cli.engine.block import Block
from sce_cli.maths.conventions import LOGARITHMS
from sce_cli.metrics import evaluate
from sce_cli.metrics.evaluate import Loss
from sce_cli.render import facts, grid
from sce_cli.render.page import Page, class_name

WHOLE_UP_TO = 16  # positions; of more, only the first few are worked
FIRST_FEW = 4
MOST_CLASSES = 12

Section = list[list[str]]  # rows of a title and a cell for each position


def show(page: Page, loss: Loss) -> None:
    job = loss.job
    block = evaluate.opening(job, job.size if job.size <= WHOLE_UP_TO else FIRST_FEW)
    losses = block.losses / job.settings.nats_per_unit
    sections = [section for section in _sections(page, block) if section]
    rules = np.cumsum([len(section) for section in sections]).tolist()
    sums = []
    for sample, header, span in grid.sample_columns(job, len(losses)):
        rows = [
            [row[0], *row[1:][span.start : span.stop]] for section in sections for row in section
        ]
        page.wide_table(header, rows, ruled_before=rules)
        if sample is None:
            sums = [float(losses[row]) for row in span if block.scored[row]]
        elif len(span) == prod(job.layout.sample_shape):
            scored = [float(losses[row]) for row in span if block.scored[row]]
            sums.append(sum(scored))
            if scored:
                total, mean = page.number(sums[-1]), page.number(sums[-1] / len(scored))
                page.say(f"Sum: {_added(page, scored)} = {total}")
                page.say(f"Loss of sample {sample}: {total} / {len(scored)} = {mean}")

    page.line()
    total = page.number(loss.sum)
    if len(losses) < job.size:
        page.say(
            f"The other {counted(job.size - len(losses), 'position')} are worked the same way. "
            "For their losses: -f csv --per position",
            style="dim",
        )
    working = f"{_added(page, sums)} = " if len(losses) == job.size and len(sums) > 1 else ""
    page.say(f"Sum of all: {working}{total}")
    factor = f"{job.settings.loss_weight:g} × " if job.settings.loss_weight != 1 else ""
    divisor = facts.amount(loss.divisor.value())
    page.say(f"Divided: {factor}{total} / {divisor} = {page.number(loss.value)}")


def _added(page: Page, values: list[float]) -> str:
    return " + ".join(map(page.number, values))


def _sections(page: Page, block: Block) -> list[Section]:
    job, settings, targets = block.job, block.settings, block.targets
    every_row, unit, log = (
        np.arange(len(targets.labels)),
        settings.nats_per_unit,
        LOGARITHMS[settings.base],
    )

    def row(title: str, values: Iterable[float], *, always: bool = False) -> list[str]:
        pairs = zip(values, targets.scored, strict=True)
        return [title, *(page.number(value) if kept or always else "-" for value, kept in pairs)]

    def by_class(title: str, rows: np.ndarray) -> Section:
        if job.layout.classes > MOST_CLASSES:
            return [row(f"{title}, true class", rows[every_row, targets.labels])]
        return [
            row(f"{title}, {class_name(job, c, 'class')}", rows[:, c])
            for c in range(job.layout.classes)
        ]

    if settings.kind == "logits":
        logits, term = (
            block.values / settings.temperature,
            "z" if settings.temperature == 1 else "z/T",
        )
        given, largest = by_class(term, logits), logits.max(axis=1)
        if np.abs(largest[targets.scored]).max(initial=0) > 15:  # exp would be unwieldy
            given.append(row("largest, m", largest))
            logits, term = logits - largest[:, None], f"{term} - m"
        powers = [
            *by_class(f"exp({term})", np.exp(logits)),
            row("their sum", np.exp(logits).sum(axis=1)),
        ]
    else:
        given, powers = (
            by_class("p" if settings.kind == "probabilities" else "ln p", block.values),
            [],
        )

    if targets.is_one_class_each:
        pairs = zip(targets.labels, targets.scored, strict=True)
        scoring = [
            [
                "true class",
                *(class_name(job, label) if kept else "ignored" for label, kept in pairs),
            ],
            row(
                "p = its share" if powers else "its p",
                block.probabilities[every_row, targets.labels],
            ),
            row(f"-{log} p", block.exact_plain_losses / unit),
        ]
        shown = block.exact_plain_losses
        if not np.array_equal(block.plain_losses, shown):
            scoring.append(row("after clipping", block.plain_losses / unit))
        if job.class_weights is not None:
            scoring.append(row("class weight", job.class_weights[targets.labels]))
        last = "loss"
    else:
        name = "target" if job.class_weights is None else "weighted target"
        scoring = [
            *by_class(f"-{log} p", -block.clipped_log_probabilities / unit),
            *by_class(name, targets.distribution(settings.label_smoothing)),
        ]
        last = "sum of products"
    if targets.sample_weights is not None:
        scoring.append(row("sample weight", targets.sample_weights))
        last = "loss"
    if last != "loss" or job.class_weights is not None or targets.sample_weights is not None:
        scoring.append(row(last, block.losses / unit))
    return [given, powers, scoring]
