"""The text of `sce sanity`."""

from sce_cli.base.words import counted
from sce_cli.diagnose.sanity import CAUSES, Sanity
from sce_cli.maths.conventions import LOGARITHMS
from sce_cli.render import facts
from sce_cli.render.page import Page


def show(page: Page, sanity: Sanity) -> None:
    """Show the expected first loss, and the verdict on the given one."""
    if problem := sanity.problem:
        facts.state(page, problem)
    log, classes = LOGARITHMS[sanity.base], sanity.classes
    low, high = sanity.sound_range
    page.say("Expected first loss: ", (f"{log} {classes} = {page.number(sanity.expected)}", "bold"))
    page.say(
        f"An untrained model gives each of {counted(classes, 'class')} about the same chance, so "
        f"whichever is right costs -{log}(1/{classes}). Random weights add a little: a sound "
        f"start lies between {low:.3g} and {high:.3g}."
    )
    if sanity.loss is None or sanity.verdict is None:
        return
    page.line()
    over_all = sanity.blind_loss is not None and problem is not None and problem.labels is None
    page.say(
        f"{'Mean over all possible labels' if over_all else 'Observed'}: ",
        (page.number(sanity.loss), "bold"),
    )
    if sanity.allowed_for_noise and sanity.blind_loss is not None:
        page.say(
            "So small a batch is noisy. The verdict goes by the mean over all possible labels, "
            f"{page.number(sanity.blind_loss)}."
        )
    page.say("Verdict: ", (sanity.verdict, "bold green" if sanity.verdict == "ok" else "bold red"))
    if causes := CAUSES.get(sanity.verdict):
        page.say("Likely causes:")
        for cause in causes:
            page.say(cause, indent="  - ")
