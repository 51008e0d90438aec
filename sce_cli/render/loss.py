"""The tables of `sce loss`: everything for a small input, else where the loss is worst."""

import math

import numpy as np
from rich.text import Text

from sce_cli.metrics.loss import LossReport, Whole
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FEWEST
from sce_cli.render import facts, grid, steps
from sce_cli.render.page import Cell, Page, is_a_table, percent

_ENOUGH_SAMPLES = 10


def show(page: Page, report: LossReport) -> None:
    """Show the loss and then where it lies. After a worked example's tables, it comes last."""
    problem, counts, breakdown = report.problem, report.counts, report.breakdown
    is_listed = bool(breakdown.asked or breakdown.wanted.asked.per)
    is_an_example = report.whole and counts.samples < FEWEST and not problem.sequence_length
    is_worked_through = bool(report.steps or (is_an_example and not is_listed))
    if not is_worked_through:
        _answer(page, report)
        page.line()
    facts.state(page, problem, counts)
    if report.steps:
        steps.show_loss(page, report, report.steps)
    if is_listed or not (report.steps or (report.whole and _whole(page, problem, report.whole))):
        from sce_cli.render.lists import Lists

        Lists(page, breakdown, problem, counts).show()
    if is_worked_through:
        page.line()
        _answer(page, report)


def _title(report: LossReport) -> str:
    problem = report.problem
    is_mean = report.counts.normalization in ("weights", "valid")
    if not is_mean or problem.settings.loss_weight != 1 or report.positions == 1:
        return "Loss"
    if is_a_table(problem):
        return "Log loss"
    is_one_batch = not report.breakdown.files and problem.layout.axis > 0
    return "Batch mean" if is_one_batch and problem.settings.has_classes else "Mean loss"


def _answer(page: Page, report: LossReport) -> None:
    figures = []
    if report.problem.settings.has_classes and report.positions > 1:
        figures.append(f"   accuracy {percent(report.accuracy)}")
    if report.positions > 1 and _has_a_use_for_perplexity(report.problem):
        figures.append(f"   perplexity {page.number(report.perplexity)}")
    page.conclude((f"{_title(report)}: {page.number(report.loss)}", "bold"), *figures)
    if report.z_loss is not None and not report.steps:
        page.conclude(f"Of that, the z-loss: {page.number(report.z_loss)}")
    if report.bits_per_byte is not None:
        page.conclude(f"Bits per byte: {page.number(report.bits_per_byte)}")
    if line := _how_good(report):
        page.conclude(line)


def _has_a_use_for_perplexity(problem: Problem) -> bool:
    is_an_image = len(problem.layout.sample_shape) > 1
    return not (is_an_image or is_a_table(problem) or problem.settings.binary)


def _how_good(report: LossReport) -> str:
    """Return a line on the error and the baseline, where enough is scored to mean something."""
    parts = []
    if report.samples >= _ENOUGH_SAMPLES and math.isfinite(report.loss_error):
        parts.append(f"Standard error {report.loss_error:.2g}.")
    is_enough = report.counts.scored >= max(_ENOUGH_SAMPLES, 2 * (report.classes or 0))
    if is_enough and math.isfinite(report.skill):
        side = "better" if report.skill >= 0 else "worse"
        rates = f"the base rates ({report.baseline:.4g})"
        parts.append(f"{abs(report.skill):.1%} {side} than predicting {rates}.")
    return " ".join(parts)


def _whole(page: Page, problem: Problem, whole: Whole) -> bool:
    cells: list[list[Cell]] = [[page.number(p) for p in row] for row in whole.probabilities]
    for row in np.flatnonzero(whole.scored):
        label = whole.labels[row]
        cells[row][label] = Text(f"*{cells[row][label]}", "bold green")
    pairs = zip(whole.losses, whole.scored, strict=True)
    losses = [page.number(loss) if kept else "ignored" for loss, kept in pairs]

    def after_sample(sample: int) -> None:
        page.say(f"Loss of sample {sample}: ", (page.number(whole.sample_losses[sample]), "bold"))

    if not grid.show(page, problem, cells, losses, after_sample, whole.ids):
        return False
    marked = "largest target" if problem.layout.soft else "true class"
    page.say(f"The cells are probabilities; * marks the {marked}.", style="dim")
    return True
