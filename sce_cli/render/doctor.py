"""The text of `sce doctor`."""

import math

from rich.text import Text

from sce_cli.base.messages import printable
from sce_cli.diagnose.doctor import Diagnosis
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.render import facts
from sce_cli.render.page import Page

_VALUE_CHECKS = "NaN and infinities, a softmax taken twice or along the wrong axis, constant logits"
_LABEL_CHECKS = (
    "labels out of range, off by one, unshifted or all ignored, and confidence without accuracy"
)


def show(page: Page, diagnosis: Diagnosis, command: str) -> None:
    if job := diagnosis.job:
        facts.state(page, job)
        if diagnosis.loss is not None:
            page.say("Loss as given: ", (page.number(diagnosis.loss), "bold"))
        if not diagnosis.problems:
            page.line()
            rest = (
                ". Give labels to check them too." if job.labels is None else f", {_LABEL_CHECKS}."
            )
            page.say(("No problems found.", "bold green"), f" Checked for {_VALUE_CHECKS}{rest}")
    for finding in diagnosis.findings:
        page.line()
        style = "bold red" if finding.severity == "problem" else "bold cyan"
        page.say(f"{finding.severity.capitalize()}: {finding.code}", style=style)
        page.say(printable(finding.message), indent="  ")
        page.say(printable(finding.fix), indent="  Fix: ")
        if finding.loss is not None:
            page.line(Text(f"    {printable(finding.command(command))}", "cyan"))
            page.say("gives ", (page.number(finding.loss), "bold"), indent="    ")
    if diagnosis.reported:
        if job:
            page.line()
        _explain(page, diagnosis, diagnosis.reported)


def _explain(page: Page, diagnosis: Diagnosis, reported: Reported) -> None:
    if diagnosis.matches:
        page.say(f"The reported {reported.text} matches:", style="bold")
        for match in diagnosis.matches:
            style = "bold green" if match.code == "as-given" else "bold yellow"
            page.say((match.code, style), f" ({page.number(match.loss)})", indent="  ")
            page.say(match.explanation, indent="    ")
        if reported.has_few_digits:
            page.say("With so few digits a match may be chance. Give at least four decimals.")
        return

    page.say(f"Nothing known gives the reported {reported.text}.", style="bold")
    if not math.isfinite(reported.value):
        page.say(
            "A loss turns NaN or inf from a logarithm of 0, an overflow in float16, or a batch in "
            "which every label is ignored. Save the logits of that very step, and give them here."
        )
    elif diagnosis.loss is None:
        page.say("Give sound logits and their labels, to try every convention and mistake.")
    else:
        difference = reported.value - diagnosis.loss
        page.say(
            f"It is {page.number(abs(difference))} {'above' if difference > 0 else 'below'} the "
            "loss as given. Logits and labels cannot show weight decay, auxiliary losses, dropout, "
            "a running average over steps, or the rounding of float16 and of long float32 sums."
        )
