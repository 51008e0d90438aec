"""The `sce` command. NumPy and rich are imported inside each command, to keep --help quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from sce_cli import __version__
from sce_cli.base.errors import InputError
from sce_cli.base.notices import listening
from sce_cli.base.questions import Asked
from sce_cli.render.listener import StandardError

# Each is the function of that name, in the module of that name.
COMMANDS = ("loss", "softmax", "grad", "sanity", "doctor", "compare", "rank", "calibrate", "check")


def command_named(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"sce_cli.commands.{name}"), name)
    return command


@contextmanager
def _reporting() -> Iterator[StandardError]:
    """Turn any failure into a message and an exit code."""
    listener = StandardError()
    try:
        with listening(listener):
            yield listener
        return
    except (click.ClickException, click.exceptions.Exit):
        raise
    except BrokenPipeError:
        raise SystemExit(141) from None
    except Asked as question:
        listener.ask(question)
        raise SystemExit(2) from None
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "Out of memory. Text is held whole; npy files of any size are not."
    except OSError as error:
        message = f"{error}."
    except Exception as error:
        message = f"This is a bug in sce, not in your input: {error!r}. Please report it."
    finally:
        listener.clear()
    listener.say("error", message)
    raise SystemExit(2)


class _Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Declaring all the commands' options would slow the start of the one that runs.
        for name in args[:1] if args and args[0] in COMMANDS else COMMANDS:
            self.add_command(command_named(name))
        with _reporting():  # --help and --version write here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting() as ctx.obj:
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)


def _version(ctx: click.Context, param: click.Parameter, is_wanted: bool) -> None:
    if is_wanted and not ctx.resilient_parsing:
        from sce_cli.maths import kernel

        click.echo(f"sce {__version__} (kernel: {kernel.NAME})")
        ctx.exit()


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_version,
    help="Show the release and its kernel.",
)
def cli() -> None:
    """What should this cross-entropy loss be, and why is mine different?

    An input is a file, FILE:NAME, a folder, - for a pipe, or typed values.

    \b
    Examples:
      sce loss 3.2,1.3,0.2 0
      sce doctor logits.npy labels.npy --reported 1.97086
    """
