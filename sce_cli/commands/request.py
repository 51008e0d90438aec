"""From a command's options to its job and the place for its result."""

import os.path
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import click
import numpy as np

from sce_cli.base.messages import InputError, listed
from sce_cli.commands.options import THE_NUMBER
from sce_cli.export.destination import Destination, opened
from sce_cli.inputs import load
from sce_cli.inputs.files import parse
from sce_cli.problem.job import Job, prepare
from sce_cli.problem.settings import Settings, resolve
from sce_cli.readers.cells import tidied

if TYPE_CHECKING:
    from sce_cli.render.page import Page

_INPUTS = ("logits", "labels", "class_weights", "sample_weights")
_SUFFIXES = {".json": "json", ".csv": "csv", ".npy": "npy", ".png": "png", ".txt": "table"}


class Request:
    def __init__(self, options: dict[str, Any], *formats: str) -> None:
        self.options, self.quiet = options, bool(options.get("quiet"))
        self.path: str | None = None if options["output"] == "-" else options["output"]
        if self.quiet and options["form"]:
            raise InputError("-q prints the bare result, so it contradicts -f. Give only one.")
        self.form: str = options["form"] or self._form_by_suffix(formats)
        self._refuse_to_overwrite_an_input()

    def _form_by_suffix(self, formats: tuple[str, ...]) -> str:
        suffix = os.path.splitext(self.path or "")[1].lower()
        form = _SUFFIXES.get(suffix, None if suffix and not self.quiet else "table")
        if form not in formats:
            known = listed(suffix for suffix, name in _SUFFIXES.items() if name in formats)
            raise InputError(f"This command cannot write {suffix} files. Use {known}, or give -f.")
        return "bare" if self.quiet and form == "table" else form

    def _refuse_to_overwrite_an_input(self) -> None:
        if not self.path or not os.path.isfile(self.path):
            return
        for name in (*_INPUTS, "prototxt"):
            path = parse(self.options.get(name) or "").path
            if path and path != "-" and os.path.samefile(path, self.path):
                raise InputError(f"-o {self.path} would overwrite an input. Name another file.")

    def settings(self, *, softmax_only: bool = False) -> Settings:
        names = set(THE_NUMBER) - {"header", *_INPUTS}
        given = {name: self.options[name] for name in names if self.options.get(name) is not None}
        return resolve(softmax_only=softmax_only, **given)

    def job(self, labels_are: Literal["needed", "optional", "unused"], *, one_pass: bool) -> Job:
        settings = self.settings(softmax_only=labels_are == "unused")
        arguments = {name: self.options.get(name) for name in _INPUTS}
        inputs = load(arguments, settings, self.options["header"], labels_are)
        return prepare(inputs, settings, one_pass=one_pass)

    def number_text(self, name: str) -> str:
        """An option's number as it was typed, or from standard input for `-`."""
        text: str = self.options[name]
        if text == "-":
            if any(parse(self.options.get(role) or "").path == "-" for role in _INPUTS):
                raise InputError(f"Standard input cannot give both --{name} and an array.")
            text = sys.stdin.buffer.read(1000).decode("utf-8-sig", "replace") if sys.stdin else ""
        return tidied(text).strip()

    @contextmanager
    def destination(self) -> Iterator[Destination]:
        # NumPy's own warnings are not for users: results are checked for inf and NaN instead.
        with opened(self.path) as destination, np.errstate(all="ignore"):
            if self.form in ("csv", "json", "npy") and destination.handle.isatty():
                if self.form == "npy":
                    raise InputError("npy is binary. Send it to a pipe, or to a file with -o.")
                click.get_current_context().obj.shows_progress = False  # it would mix with the rows
            yield destination

    @contextmanager
    def page(self, destination: Destination) -> Iterator["Page"]:
        from sce_cli.render.page import Page

        page = Page(self.options["digits"], destination.handle.isatty())
        yield page
        destination.write(page.text())

    def print_bare(self, result: str, destination: Destination) -> None:
        """With -q and a file in some other format, the bare result goes to standard output."""
        if self.form == "bare":
            destination.write(f"{result}\n")
        elif self.quiet:
            with opened(None) as standard_output:
                standard_output.write(f"{result}\n")
