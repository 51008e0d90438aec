"""Click's side of the options: those of `problem.options`, and those that choose the output."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sce_cli.maths.conventions import PER, framework_named
from sce_cli.problem.options import (
    COUNTING,
    DECLARED,
    HEAD,
    LISTS,
    OWN,
    READING,
    REPEATABLE,
    WEIGHING,
    flag,
    taken_by,
)

if TYPE_CHECKING:
    from sce_cli.commands.request import Request

_BY_SUFFIX_ALONE = ("png", "svg", "pdf")
OUTPUT = "Output"
# Help shows these first, with the command's own options.
_COMMON = (
    *("label", "pred", "like", "from_", "binary", "ignore_label"),
    *("per", "steps", "quiet", "form", "output"),
)

_MARK = "\0"  # no real argument holds one
_looks_like_an_option = re.compile(r"-(\d|\.\d|inf|nan|:)", re.IGNORECASE).match


class Option(click.Option):
    def __init__(self, *names: str, group: str = OWN, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.group = group

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        """Return the line of help without the range of a number, which an error gives."""
        record = super().get_help_record(ctx)
        return record and (record[0], self.help or "")


class Command(click.Command):
    """Groups its help by purpose, and keeps typed values such as -1,2 from being options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        take_values = {name for option in options if not option.is_flag for name in option.opts}
        marked = [
            _MARK + word if _looks_like_an_option(word) and before not in take_values else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, marked)

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        for group in (OWN, READING, COUNTING, HEAD, WEIGHING, LISTS, OUTPUT):
            params = (option for option in options if _group_of(option) == group)
            if records := [record for param in params if (record := param.get_help_record(ctx))]:
                with formatter.section(group):
                    formatter.write_dl(records, col_max=26)


def _group_of(option: click.Option) -> str:
    return OWN if option.name in _COMMON else getattr(option, "group", OUTPUT)


class _Input(click.Path):
    """A path, PATH:NAME, - or typed values. The shell completes it as a path."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value).removeprefix(_MARK)


class _Framework(click.Choice):  # type: ignore[type-arg]
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(framework_named(value), param, ctx)


def command(
    name: str, usage: str, summary: str, formats: tuple[str, ...], *own: Option
) -> Callable[[Callable[["Request"], Any]], click.Command]:
    """Return a decorator that makes a command of a function from a request to a report.

    The command takes inputs, its own options, and the shared ones that apply to it.
    """
    formats = ("table", "markdown", *formats)
    params = [
        click.Argument(["inputs"], nargs=-1, type=_Input(), metavar=usage),
        *own,
        *map(_declared, taken_by(name)),
        *_output([form for form in formats if form not in _BY_SUFFIX_ALONE]),
    ]

    def as_command(work: Callable[["Request"], Any]) -> click.Command:
        def run(**given: Any) -> None:
            from sce_cli.commands.request import Request

            Request(given, formats, usage).run(work)

        return Command(name, callback=run, params=params, help=work.__doc__, short_help=summary)

    return as_command


def _declared(name: str) -> Option:
    group, text, metavar, kind = DECLARED[name]
    names = {each: [f"--{each}/--no-{each}"] for each in ("header", "shift")}
    names["ignore_label"] = [flag(name), "--ignore-index"]
    settings: dict[str, Any] = {"is_flag": True}
    if metavar:
        choice = _Framework if name == "like" else click.Choice
        kind = choice(kind, case_sensitive=False) if isinstance(kind, tuple) else kind
        settings = {"metavar": metavar, "type": _Input() if kind == "input" else kind}
    if name in REPEATABLE:
        settings["multiple"], text = True, text.replace(", or several", "; repeatable")
    elif DECLARED[name].type == "input":
        settings |= {"multiple": True, "callback": only_one}
    if name == "shape":
        settings["callback"] = _shape
    return Option(
        *names.get(name, [flag(name)]),
        name,
        group=group,
        help=text,
        default=None,
        **settings,
    )


def only_one(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Refuse a second input, which would replace the first without a word."""
    if len(values) > 1:
        raise click.BadParameter(f"it takes one input, but is given {len(values)} times.")
    return values[0] if values else None


def _shape(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    if value is None:
        return None
    lengths = re.split(r"\s*[,x× ]\s*", value.strip("()[], "))
    if not all(re.fullmatch(r"[1-9][0-9]{0,17}", length) for length in lengths):
        raise click.BadParameter(f"{value!r} is not a list of lengths, such as 2,3,2,2.")
    return tuple(map(int, lengths))


def _output(formats: list[str]) -> list[Option]:
    """Return the options that every command has for its output."""
    option = partial(Option, group=OUTPUT)
    return [
        option(
            "-f",
            "--format",
            "form",
            type=click.Choice(formats),
            metavar="FORMAT",
            help=f"{', '.join(formats)}.",
        ),
        option(
            "-o",
            "--output",
            type=_Input(),
            metavar="FILE",
            help="Write there, in the format that -f or the suffix names.",
        ),
        option(
            "--digits",
            type=click.IntRange(0, 30),
            default=7,
            metavar="N",
            help="Decimals in tables; default 7.",
        ),
        option("--strict", is_flag=True, help="Make every warning an error."),
        option(
            "-h",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_the_short_help,
            help="Show only the examples and the common options.",
        ),
    ]


def _show_the_short_help(ctx: click.Context, param: click.Parameter, is_wanted: bool) -> None:
    if is_wanted and not ctx.resilient_parsing:
        from sce_cli.commands.help import short_help

        options = (each for each in ctx.command.params if isinstance(each, click.Option))
        click.echo(short_help(ctx.command, [o for o in options if _group_of(o) == OWN], ctx))
        ctx.exit()


def input_option(name: str, text: str) -> Option:
    return Option(name, type=_Input(), multiple=True, callback=only_one, metavar="INPUT", help=text)


def steps() -> Option:
    return Option("--steps", group=OUTPUT, is_flag=True, help="Show the working.")


def quiet(what: str) -> Option:
    return Option("-q", "--quiet", group=OUTPUT, is_flag=True, help=f"Print {what} alone.")


def lists() -> list[Option]:
    """Return the options that ask for a list of losses."""
    return [
        Option(
            "--per",
            group=LISTS,
            type=click.Choice(PER),
            metavar="WHAT",
            help=f"List by {', '.join(PER[:-1])} or {PER[-1]}.",
        ),
        Option(
            "--top",
            group=LISTS,
            type=click.IntRange(1, 10**7),
            metavar="N",
            help="List only the N worst, worst first.",
        ),
        Option(
            "--details",
            group=LISTS,
            is_flag=True,
            help="Add names, counts and answers to the list.",
        ),
    ]


def gates() -> list[Option]:
    return [
        Option(
            name,
            group=LISTS,
            multiple=True,
            metavar="KEY=X",
            help=f"Exit with 1 if this number of the JSON is {side} X.",
        )
        for name, side in (("--max", "above"), ("--min", "below"))
    ]
