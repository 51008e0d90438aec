"""The line that states how an input was read."""

from sce_cli.base.messages import listed, shape_text
from sce_cli.maths.conventions import UNITS
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.job import Job
from sce_cli.render.page import Page


def state(page: Page, job: Job, divisor: Divisor | None = None) -> None:
    layout = job.layout
    facts = f"Shape {shape_text(layout.user_shape)}, class axis {layout.user_axis}"
    if divisor:
        facts += f", {job.size - divisor.scored:,} of {job.size:,} ignored"
        facts += f", divisor {amount(divisor.value())}"
        if divisor.value() != divisor.scored or job.settings.normalization:
            facts += f" ({divisor.normalization})"
    page.say(facts, style="dim")
    if choices := _choices(job):
        page.say(f"With {', '.join(choices)}", style="dim")


def amount(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 and value < 1e15 else f"{value:.10g}"


def _choices(job: Job) -> list[str]:
    """Every setting that is not the default."""
    settings, scoring = job.settings, job.labels is not None
    choices = {
        f"{settings.convention.title}'s conventions": settings.imitates,
        f"{settings.kind} as input": settings.kind != "logits",
        f"temperature {settings.temperature:g}": settings.temperature != 1,
        "one-hot or soft targets": job.layout.soft,
        f"label {listed(settings.ignore_labels)} ignored": scoring and settings.ignore_labels,
        f"labels shifted by one in sequences of {job.sequence_length}": job.sequence_length,
        "class weights": job.class_weights is not None,
        "sample weights": job.sample_weights is not None,
        f"label smoothing {settings.label_smoothing:g}": settings.label_smoothing,
        f"loss weight {settings.loss_weight:g}": scoring and settings.loss_weight != 1,
        f"losses in {UNITS[settings.base]}": settings.base != "e",
    }
    return [text for text, applies in choices.items() if applies]
