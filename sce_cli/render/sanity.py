"""The text of `sce sanity`."""

from sce_cli.base.words import counted
from sce_cli.diagnose.sanity import CAUSES, Sanity
from sce_cli.maths.conventions import LOGARITHMS
from sce_cli.render import facts
from sce_cli.render.page import Page


def show(page: Page, sanity: Sanity) -> None:
    """Show the expected first loss, and the verdict on the given one."""
    log, classes = LOGARITHMS[sanity.base], sanity.classes
    low, high = sanity.sound_range
    _observed(page, sanity)
    page.say("Expected first loss: ", (f"{log} {classes} = {page.number(sanity.expected)}", "bold"))
    page.say(
        f"An untrained model gives each of {counted(classes, 'class')} about the same chance, so "
        f"whichever is right costs -{log}(1/{classes}). Random weights add a little: a sound "
        f"start lies between {low:.3g} and {high:.3g}."
    )
    if causes := CAUSES.get(sanity.verdict or ""):
        page.line()
        page.say("Likely causes:")
        for cause in causes:
            page.say(cause, indent="  - ")
    if sanity.problem:
        page.line()
        facts.state(page, sanity.problem)


def _observed(page: Page, sanity: Sanity) -> None:
    if sanity.loss is None or sanity.verdict is None:
        return
    page.say("Verdict: ", (sanity.verdict, "bold green" if sanity.verdict == "ok" else "bold red"))
    lacks_labels = sanity.problem is not None and sanity.problem.labels is None
    over_all = sanity.blind_loss is not None and lacks_labels
    page.say(
        f"{'Mean over all possible labels' if over_all else 'Observed'}: ",
        (page.number(sanity.loss), "bold"),
    )
    if sanity.allowed_for_noise and sanity.blind_loss is not None:
        page.say(
            "So small a batch is noisy. The verdict goes by the mean over all possible labels, "
            f"{page.number(sanity.blind_loss)}."
        )
