"""The arguments and options that commands share, each declared once."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from sce_cli.maths.conventions import BASES, CONVENTIONS, KINDS, NORMALIZATIONS

Function = TypeVar("Function", bound=Callable[..., Any])

_MARK = "\0"  # no real argument holds one
_looks_like_an_option = re.compile(r"-(\d|\.\d|inf|nan|:)", re.IGNORECASE).match


class Command(click.Command):
    """Keeps typed values such as -1,2 from being taken for options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        take_values = {name for option in options if not option.is_flag for name in option.opts}
        marked = [
            _MARK + word if _looks_like_an_option(word) and before not in take_values else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        if extra := super().parse_args(ctx, marked):
            words = " ".join(word.removeprefix(_MARK) for word in extra)
            ctx.fail(f"Too many arguments: {words}. Type values without spaces, as in 3.2,1.3,0.2.")
        return []

    allow_extra_args = True  # to be refused above, with advice


class _Input(click.Path):
    """A path, PATH:NAME, - or typed values. The shell completes it as a path."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value).removeprefix(_MARK)


def _shape(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    if value is None:
        return None
    lengths = re.split(r"\s*[,x× ]\s*", value.strip("()[], "))
    if not all(re.fullmatch(r"[1-9][0-9]{0,17}", length) for length in lengths):
        raise click.BadParameter(f"{value!r} is not a list of lengths, such as 2,3,2,2.")
    return tuple(map(int, lengths))


def _option(*names: str, **settings: Any) -> Callable[[Any], Any]:
    """No default: an option that is not given is left to the framework or the prototxt."""
    return click.option(*names, **({"default": None} | settings))


_DECLARED = {
    "logits": click.argument("logits", type=_Input()),
    "logits?": click.argument("logits", type=_Input(), required=False),
    "labels?": click.argument("labels", type=_Input(), required=False),
    "like": _option(
        "--like",
        type=click.Choice(list(CONVENTIONS), case_sensitive=False),
        metavar="FRAMEWORK",
        help=f"Follow its conventions: {', '.join(CONVENTIONS)}.",
    ),
    "from_": _option(
        "--from",
        "from_",
        type=click.Choice(KINDS),
        metavar="KIND",
        help="What the values are: logits (default), probabilities or log-probabilities.",
    ),
    "axis": _option(
        "--axis", type=int, metavar="N", help="The class axis; negative counts from the end."
    ),
    "shape": _option(
        "--shape", callback=_shape, metavar="N,C,...", help="Reshape the logits, in C order."
    ),
    "header": _option("--header/--no-header", help="Whether a table's first row holds names."),
    "temperature": _option(
        "--temperature", type=float, metavar="T", help="Divide the logits by T."
    ),
    "prototxt": _option(
        "--prototxt",
        type=_Input(),
        metavar="FILE",
        help="--like caffe, with the settings of this net's loss layer.",
    ),
    "layer": _option("--layer", metavar="NAME", help="Which layer of the prototxt."),
    "ignore_label": _option(
        "--ignore-label",
        "--ignore-index",
        type=int,
        multiple=True,
        metavar="N",
        help="Leave out the positions with this label; repeatable.",
    ),
    "shift": _option("--shift", is_flag=True, help="Score each token against the next label."),
    "base": _option(
        "--base", type=click.Choice(BASES), help="The base of the logarithm; default e."
    ),
    "normalization": _option(
        "--normalization",
        type=click.Choice(NORMALIZATIONS, case_sensitive=False),
        metavar="DIVISOR",
        help="weights (default), valid, full, batch-size or none.",
    ),
    "reduction": _option(
        "--reduction", type=click.Choice(["mean", "sum"]), help="sum is --normalization none."
    ),
    "class_weights": _option(
        "--class-weights", type=_Input(), metavar="INPUT", help="One weight a class."
    ),
    "sample_weights": _option(
        "--sample-weights",
        type=_Input(),
        metavar="INPUT",
        help="One weight a sample, or a position.",
    ),
    "label_smoothing": _option(
        "--label-smoothing",
        type=float,
        metavar="X",
        help="Spread this share of each target over all classes.",
    ),
    "loss_weight": _option("--loss-weight", type=float, metavar="X", help="A factor on the loss."),
    "quiet": click.option(
        "-q", "--quiet", is_flag=True, help="Print the bare result, with all its digits."
    ),
}

READING = ("like", "from_", "axis", "shape", "header", "temperature", "prototxt", "layer")
LABELLING = ("ignore_label", "shift", "base")
WEIGHING = (
    "normalization",
    "reduction",
    "class_weights",
    "sample_weights",
    "label_smoothing",
    "loss_weight",
)
THE_NUMBER = READING + LABELLING + WEIGHING


def shared(*names: str) -> Callable[[Function], Function]:
    return _all([_DECLARED[name] for name in names])


def output(*formats: str) -> Callable[[Function], Function]:
    return _all(
        [
            click.option(
                "-f", "--format", "form", type=click.Choice(formats), help="Default: table."
            ),
            click.option(
                "-o",
                "--output",
                type=_Input(),
                metavar="FILE",
                help="Write there, in the format that -f or the suffix names.",
            ),
            click.option(
                "--digits",
                type=click.IntRange(0, 30),
                default=7,
                metavar="N",
                help="Decimals in tables; default 7.",
            ),
        ]
    )


def _all(decorators: list[Callable[[Any], Any]]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate
