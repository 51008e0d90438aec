"""The working of a softmax, a loss or a gradient."""

from collections.abc import Iterator
from math import isclose, prod

import numpy as np

from sce_cli.base.words import counted
from sce_cli.maths.conventions import LOGARITHMS
from sce_cli.metrics.loss import LossReport
from sce_cli.metrics.working import Formula, Line, Working
from sce_cli.problem.problem import Problem
from sce_cli.render import facts, grid
from sce_cli.render.page import Page, class_name, position_word


def show(page: Page, problem: Problem, working: Working) -> None:
    for _ in _tables(page, problem, working):
        pass
    _say_what_is_left(page, problem.size - len(working.scored), "For all: -f csv")


def show_loss(page: Page, report: LossReport, working: Working) -> None:
    """Show the working of each sample, and the sum and division that give the loss."""
    problem, losses, sums, means = report.problem, working.losses, [], []
    assert losses is not None
    if working.formula:
        _write_out(page, problem, working.formula, float(losses[0]))
    for sample, span in _tables(page, problem, working):
        scored = [float(losses[row]) for row in span if working.scored[row]]
        if sample is None:
            sums = scored
        elif len(span) == prod(problem.layout.sample_shape):
            sums.append(sum(scored))
            if scored:
                total, mean = page.number(sums[-1]), page.number(sums[-1] / len(scored))
                means.append((sums[-1] / len(scored), len(scored)))
                page.say(f"Sum: {_added(page, scored)} = {total}")
                page.say(f"Loss of sample {sample}: {total} / {len(scored)} = {mean}")

    is_plain_mean = report.divisor == report.counts.scored and problem.settings.loss_weight == 1
    is_plain_mean = is_plain_mean and report.z_loss is None and len(losses) == report.positions
    if is_plain_mean and report.positions == 1:
        return
    page.line()
    if is_plain_mean and len(means) > 1 and len({count for _, count in means}) == 1:
        terms = _added(page, [mean for mean, _ in means])
        page.say(f"Mean of the samples: ({terms}) / {len(means)} = {page.number(report.loss)}")
        return
    _say_what_is_left(
        page, report.positions - len(losses), "For their losses: -f csv --per position"
    )
    total, weight = page.number(report.sum), problem.settings.loss_weight
    addition = (
        f"{_added(page, sums)} = " if len(losses) == report.positions and len(sums) > 1 else ""
    )
    page.say(f"Sum of all: {addition}{total}")
    factor = f"{weight:g} × " if weight != 1 else ""
    z_loss, divisor = report.z_loss or 0.0, facts.amount(report.divisor)
    page.say(f"Divided: {factor}{total} / {divisor} = {page.number(report.loss - z_loss)}")
    if report.z_loss is not None:
        page.say(f"Plus the z-loss: {page.number(z_loss)}, which gives {page.number(report.loss)}")


def _write_out(page: Page, problem: Problem, formula: Formula, loss: float) -> None:
    """Show the formula of the first position's loss with its numbers in it."""
    exponents, chance = formula.exponents, page.number(formula.probability)
    log = LOGARITHMS[problem.settings.options.base]
    page.line()
    if problem.size > 1:
        page.say(f"For the first {position_word(problem)}:")
    if exponents and problem.settings.binary:
        exponent = exponents[1] if formula.label == 0 else -exponents[1]
        page.say(f"1 / (1 + exp({exponent + 0.0:.7g})) = {chance}", indent="p of the label = ")
    elif exponents:
        terms, powers = [f"exp({each + 0.0:.7g})" for each in exponents], np.exp(exponents)
        page.say(f"{terms[formula.label]} / ({' + '.join(terms)})", indent="p    = ")
        share = f"{page.number(powers[formula.label])} / {page.number(powers.sum())}"
        page.say(f"{share} = {chance}", indent="     = ")
    # A clip, a weight or smoothing comes after this, in the table.
    name = "loss" if isclose(formula.loss, loss) else f"-{log} p"
    page.say(f"-{log}({chance}) = {page.number(formula.loss)}", indent=f"{name} = ")


def _say_what_is_left(page: Page, count: int, advice: str) -> None:
    if count:
        page.say(
            f"The other {counted(count, 'position')} are worked the same way. {advice}", style="dim"
        )


def _added(page: Page, values: list[float]) -> str:
    return " + ".join(map(page.number, values))


def _tables(page: Page, problem: Problem, working: Working) -> Iterator[tuple[int | None, range]]:
    """Show one table per sample, and yield its number and its rows after each."""

    def cells(line: Line, span: range) -> list[str]:
        of_class = (
            "" if line.of_class is None else f", {class_name(problem, line.of_class, 'class')}"
        )
        if line.values.dtype.kind == "i":
            texts = (
                class_name(problem, line.values[r]) if working.scored[r] else "ignored"
                for r in span
            )
        else:
            texts = (page.number(line.values[r]) if working.scored[r] else "-" for r in span)
        return [line.title + of_class, *texts]

    sections = [section for section in working.sections if section]
    rules = np.cumsum([len(section) for section in sections]).tolist()
    for sample, header, span in grid.sample_columns(problem, len(working.scored)):
        page.wide_table(header, [cells(line, span) for lines in sections for line in lines], rules)
        yield sample, span
