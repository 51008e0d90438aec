"""The text of `sce doctor`."""

import math

from rich.text import Text

from sce_cli.base.words import printable
from sce_cli.diagnose.doctor import Diagnosis
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.render import facts
from sce_cli.render.page import Page

_VALUE_CHECKS = "NaN and infinities, a softmax or ReLU at the output, constant logits"
_LABEL_CHECKS = (
    "scored padding, labels that are out of range, unshifted or in another order, and confidence "
    "without accuracy"
)


def show(page: Page, diagnosis: Diagnosis) -> None:
    """Show the verdict, each finding with its fix, and the reported number's causes."""
    has_warning = any(notice.severity == "warning" for notice in diagnosis.notices)
    page.conclude(
        diagnosis.verdict, style="bold green" if diagnosis.is_clear and not has_warning else "bold"
    )
    if problem := diagnosis.problem:
        page.line()
        facts.state(page, problem, files=diagnosis.files or 1)
        if diagnosis.loss is not None:
            page.say("Loss as given: ", (page.number(diagnosis.loss), "bold"))
    for finding, command, loss in diagnosis.prescriptions:
        facts.finding(page, finding)
        if command:
            _command(page, command, loss)
    if diagnosis.together:
        page.line()
        page.say("With all the fixes together:", style="bold")
        _command(page, *diagnosis.together)
    if diagnosis.reported:
        page.line()
        _explain(page, diagnosis, diagnosis.reported)
    elif problem and diagnosis.is_clear:
        rest = (
            ". Give labels to check them too." if problem.labels is None else f", {_LABEL_CHECKS}."
        )
        page.line()
        page.say(f"Checked for {_VALUE_CHECKS}{rest}", style="dim")


def _command(page: Page, command: str, loss: float | None) -> None:
    page.line(Text(f"    {printable(command)}", "cyan"))
    if loss is not None:
        page.say("gives ", (page.number(loss), "bold"), indent="    ")


def _explain(page: Page, diagnosis: Diagnosis, reported: Reported) -> None:
    """Show the ways to the reported number, or what to try if there is none."""
    for match in diagnosis.matches or ():
        style = "bold green" if match.code == "as-given" else "bold yellow"
        page.say((match.code, style), f" ({page.number(match.loss)})")
        page.say(match.explanation, indent="  ")
        if match.usual_line and match.mended_line:
            page.line(Text.assemble("  Usually: ", (match.usual_line, "red")))
            page.line(Text.assemble("  Instead: ", (match.mended_line, "cyan")))
    if diagnosis.matches:
        if reported.has_few_digits:
            page.say("With so few digits a match may be chance. Give at least four decimals.")
    elif not math.isfinite(reported.value):
        page.say(
            "A loss turns NaN or inf from a logarithm of 0, an overflow in float16, or a batch in "
            "which every label is ignored. Save the logits of that very step, and give them here."
        )
    elif diagnosis.loss is None or not math.isfinite(diagnosis.loss):
        page.say("Give sound logits and their labels, to try every convention and mistake.")
    else:
        difference = reported.value - diagnosis.loss
        page.say(
            f"It is {page.number(abs(difference))} {'above' if difference > 0 else 'below'} the "
            "loss as given. Logits and labels cannot show weight decay, auxiliary losses, dropout, "
            "or a running average over steps. If your code weights the classes, give "
            "--class-weights."
        )
