"""The few lines that say how an input was read."""

from collections.abc import Iterator

from sce_cli.base.words import counted, listed, printable, shape_text
from sce_cli.maths.conventions import UNITS
from sce_cli.metrics.totals import Divisor
from sce_cli.problem.faults import Finding
from sce_cli.problem.problem import Problem
from sce_cli.render.page import Page, is_a_table


def state(
    page: Page,
    problem: Problem,
    counts: Divisor | None = None,
    files: int = 1,
    *,
    divides: bool = True,
) -> None:
    """Show what the number rests on: the parts that were read, their size, and the settings."""
    files = counts.files if counts else files
    size = [*_size(problem, counts, files), *_left_out(problem, counts, divides)]
    first, inputs = ", ".join(size), list(_inputs(problem))
    if is_a_table(problem) and problem.inputs.logits.header and not problem.other and inputs:
        first = f"{inputs.pop(0)}. {first}"
    lines = [first, *inputs]
    if choices := _choices(problem):
        lines.append(f"With {', '.join(choices)}")
    for line in lines:
        page.say(printable(line), style="dim")


def _inputs(problem: Problem) -> Iterator[str]:
    """Yield a line for each input in which there was something to decide."""
    kind = problem.settings.kind.replace("token-logprobs", "log-probabilities")
    scores = iter(["A", "B"] if problem.other else [kind])
    for decision in problem.reading:
        role, text = decision.role, _without_the_file(decision.text, problem)
        title = next(scores, kind) if role == "logits" else role.replace("-", " ")
        is_telling = role == "mask" or (role == "logits" and bool(problem.inputs.logits.header))
        if role == "labels" and problem.sequence_length:
            yield f"Labels: {text}, {_shift(problem)}"
        elif role == "groups" or text.endswith("classes by name"):
            continue  # the list shows those
        elif is_telling or not decision.is_plain:
            yield f"{title.capitalize()}: {text}"


def _without_the_file(text: str, problem: Problem) -> str:
    """Leave out the name of the scores' own file, unless there are two."""
    if problem.other:
        return text
    file = problem.source.removesuffix(f":{''.join(problem.inputs.logits.titles)}")
    return text.removesuffix(f" of {problem.source}").removeprefix(f"{file}:")


def _shift(problem: Problem) -> str:
    length, layout = problem.sequence_length, problem.layout
    is_in_the_shape = length == layout.positions[-1] or layout.starts is not None
    return "shifted by one" if is_in_the_shape else f"shifted by one in sequences of {length}"


def _size(problem: Problem, counts: Divisor | None, files: int) -> Iterator[str]:
    layout = problem.layout
    if files > 1:
        yield counted(files, "file")
    if is_a_table(problem):
        yield counted(counts.positions if counts else problem.size, "row")
    elif not layout.has_classes:
        yield counted(counts.samples if counts else layout.samples, "sequence")
    elif layout.is_vector and files == 1:
        yield counted(layout.classes, "class")
    elif layout.user_axis is None:
        yield "binary" if files > 1 else f"Shape {shape_text(layout.user_shape)}, binary"
    else:
        yield (
            counted(layout.classes, "class")
            if files > 1
            else f"Shape {shape_text(layout.user_shape)}"
        )
        yield f"class axis {layout.user_axis}"


def _left_out(problem: Problem, counts: Divisor | None, divides: bool) -> Iterator[str]:
    """Yield the ignored positions and the divisor, unless they tell a table's owner nothing."""
    if counts is None:
        return
    ignored, is_brief = (
        counts.positions - counts.scored,
        is_a_table(problem) or counts.positions == 1,
    )
    if ignored or not is_brief:
        yield f"{ignored:,} of {counts.positions:,} ignored"
    if divides and (counts.value() != counts.scored or problem.settings.normalization):
        yield f"divisor {amount(counts.value())} ({counts.normalization})"
    elif divides and not is_brief:
        yield f"divisor {amount(counts.value())}"


def verdict(page: Page, text: str, style: str = "bold") -> None:
    """Show a verdict, with its first sentence in this style."""
    headline, stop, rest = printable(text).partition(". ")
    page.conclude((headline + stop.strip(), style), f" {rest}" if rest else "")


def finding(page: Page, found: Finding, *, is_the_answer: bool = False) -> None:
    page.line()
    style = "bold red" if found.severity == "problem" else "bold cyan"
    say = page.conclude if is_the_answer else page.say
    say(f"{found.severity.capitalize()}: {found.code}", style=style)
    page.say(printable(found.message), indent="  ")
    page.say(printable(found.fix), indent="  Fix: ")


def amount(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 and value < 1e15 else f"{value:.10g}"


def _choices(problem: Problem) -> list[str]:
    """Return every setting that is not the default."""
    settings, options, scoring = (
        problem.settings,
        problem.settings.options,
        problem.labels is not None,
    )
    is_named = is_a_table(problem) and problem.inputs.logits.header and not problem.other
    choices = {
        f"{settings.convention.title}'s conventions".replace("rs's", "rs'"): settings.imitates,
        f"{settings.kind} as input": settings.has_classes
        and settings.kind != "logits"
        and not is_named,
        f"B as {options.from_b}": options.from_b not in (None, settings.kind),
        f"logits resized{', corners aligned' * options.align_corners}": options.resize,
        f"the first {problem.layout.classes:,} classes": problem.layout.padding,
        f"a soft cap of {options.soft_cap or 0:g}": options.soft_cap,
        f"a z-loss of {options.z_loss:g}": options.z_loss,
        f"temperature {options.temperature:g}": options.temperature != 1,
        "one-hot or soft targets": problem.layout.soft,
        f"labels counted from {settings.first_label}": scoring and settings.first_label,
        f"label {listed(settings.ignore_labels)} ignored": scoring and settings.told_to_ignore,
        "class weights": problem.class_weights is not None,
        "a weight on yes": problem.pos_weight is not None,
        "sample weights": problem.sample_weights is not None,
        f"label smoothing {options.label_smoothing:g}": options.label_smoothing,
        f"loss weight {settings.loss_weight:g}": scoring and settings.loss_weight != 1,
        f"losses in {UNITS[options.base]}": options.base != "e",
    }
    return [text for text, applies in choices.items() if applies]
