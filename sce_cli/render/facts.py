"""The line that states how an input was read."""

from sce_cli.base.words import counted, listed, printable, shape_text
from sce_cli.maths.conventions import UNITS
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem
from sce_cli.render.page import Page


def state(
    page: Page,
    problem: Problem,
    counts: Divisor | None = None,
    files: int = 1,
    *,
    divides: bool = True,
) -> None:
    """Show what the number rests on: the shape, the class axis, the divisor and the settings."""
    layout, files = problem.layout, counts.files if counts else files
    facts = [f"Shape {shape_text(layout.user_shape)}"]
    if files > 1:
        facts = [
            counted(files, "file"),
            *[counted(layout.classes, "class")] * (not layout.binary_shape),
        ]
    if not layout.has_classes:
        samples = counted(counts.samples if counts else layout.samples, "sequence")
        facts = [*facts[:1] * (files > 1), samples]
    else:
        facts.append("binary" if layout.user_axis is None else f"class axis {layout.user_axis}")
    if counts:
        facts.append(f"{counts.positions - counts.scored:,} of {counts.positions:,} ignored")
    if counts and divides:
        is_usual = counts.value() == counts.scored and not problem.settings.normalization
        facts.append(
            f"divisor {amount(counts.value())}" + ("" if is_usual else f" ({counts.normalization})")
        )
    for decision in problem.reading:
        if not decision.is_plain:
            title = decision.role.replace("-", " ").capitalize()
            guess = (" (a guess)" * decision.guessed, "yellow")
            page.say((f"{title}: {printable(decision.text)}", "dim"), guess)
    page.say(", ".join(facts), style="dim")
    if choices := _choices(problem, files):
        page.say(printable(f"With {', '.join(choices)}"), style="dim")


def verdict(page: Page, text: str, style: str = "bold") -> None:
    """Show a verdict, with its first sentence in this style."""
    headline, stop, rest = printable(text).partition(". ")
    page.say((headline + stop.strip(), style), f" {rest}" if rest else "")


def finding(page: Page, found: Finding) -> None:
    page.line()
    style = "bold red" if found.severity == "problem" else "bold cyan"
    page.say(f"{found.severity.capitalize()}: {found.code}", style=style)
    page.say(printable(found.message), indent="  ")
    page.say(printable(found.fix), indent="  Fix: ")


def amount(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 and value < 1e15 else f"{value:.10g}"


def _choices(problem: Problem, files: int) -> list[str]:
    """Return every setting that is not the default."""
    settings, options, scoring = (
        problem.settings,
        problem.settings.options,
        problem.labels is not None,
    )
    lengths = (
        f" in sequences of {problem.sequence_length}"
        if files == 1 and problem.layout.starts is None
        else ""
    )
    choices = {
        f"{settings.convention.title}'s conventions".replace("rs's", "rs'"): settings.imitates,
        f"{settings.kind} as input": settings.kind != "logits",
        f"B as {options.from_b}": options.from_b,
        f"logits resized{', corners aligned' * options.align_corners}": options.resize,
        f"the first {problem.layout.classes:,} classes": problem.layout.padding,
        f"a soft cap of {options.soft_cap or 0:g}": options.soft_cap,
        f"a z-loss of {options.z_loss:g}": options.z_loss,
        f"temperature {options.temperature:g}": options.temperature != 1,
        "one-hot or soft targets": problem.layout.soft,
        f"labels counted from {settings.first_label}": scoring and settings.first_label,
        f"label {listed(settings.ignore_labels)} ignored": scoring and settings.told_to_ignore,
        counted(len(problem.inputs.mask), "mask").replace("1 ", "a "): problem.inputs.mask,
        f"labels shifted by one{lengths}": problem.sequence_length,
        "class weights": problem.class_weights is not None,
        "a weight on yes": problem.pos_weight is not None,
        "sample weights": problem.sample_weights is not None,
        f"label smoothing {options.label_smoothing:g}": options.label_smoothing,
        f"loss weight {settings.loss_weight:g}": scoring and settings.loss_weight != 1,
        f"losses in {UNITS[options.base]}": options.base != "e",
    }
    return [text for text, applies in choices.items() if applies]
