"""-h: a command's examples and its common options, on one screen."""

import inspect

import click

_LINES, _MOST_EXAMPLES = 24, 4
# For the options whose help would take two lines.
_BRIEF = {
    "like": "Follow a framework, such as torch, keras or sklearn.",
    "from_": "What the values are, such as probabilities.",
    "pred": "The column of scores, or several as a,b,c or a..c.",
    "per": "List the loss by sample, position, class or file.",
    "ignore_label": "Leave out the positions with this label.",
    "output": "Write there, in the format of the suffix.",
}


def short_help(command: click.Command, options: list[click.Option], ctx: click.Context) -> str:
    """Return the usage, the summary, some examples, and as many of these options as fit."""
    examples = inspect.cleandoc(command.help or "").partition("Examples:\n")[2].splitlines()
    lines = [command.get_usage(ctx), f"  {command.short_help}", ""]
    lines += ["Examples:", *examples[:_MOST_EXAMPLES], "", "Common options (--help has all):"]
    rows = [
        (
            " ".join(filter(None, [_names(each), each.metavar])),
            _BRIEF.get(str(each.name), each.help),
        )
        for each in options[: _LINES - 1 - len(lines)]  # the prompt takes a line
    ]
    width = max(len(names) for names, _ in rows)
    return "\n".join([*lines, *(f"  {names:{width}}  {text}" for names, text in rows)])


def _names(option: click.Option) -> str:
    """Return its short name with its long one, but no second spelling."""
    is_short = not option.opts[0].startswith("--")
    return ", ".join(option.opts[: 2 if is_short else 1])
