"""From a command's arguments to its data set, and from its report to the output."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from sce_cli.base.errors import InputError
from sce_cli.base.words import listed
from sce_cli.commands import gates
from sce_cli.export.destination import Destination, opened
from sce_cli.inputs import datasets
from sce_cli.inputs.arguments import Argument, many_files, parse
from sce_cli.inputs.call import Call
from sce_cli.inputs.reader import LabelsAre
from sce_cli.metrics.breakdown import Wanted
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import DECLARED, Options
from sce_cli.problem.problem import Problem
from sce_cli.problem.roles import LABELS, LOGITS, OTHER, ROLES, Role

if TYPE_CHECKING:
    from sce_cli.render.page import Page

_SUFFIXES = {".json": "json", ".csv": "csv", ".npy": "npy", ".png": "png", ".txt": "table"}


class Request:
    """`given` is what click parsed. `roles` names the positional inputs; `needed` must come."""

    def __init__(
        self,
        given: dict[str, Any],
        formats: tuple[str, ...],
        roles: tuple[Role, ...] = (LOGITS, LABELS),
        needed: int = 1,
    ) -> None:
        self.given, self.quiet = given, bool(given.get("quiet"))
        self._context = click.get_current_context()
        self._context.obj.strict = given["strict"]
        self.options = Options(**{n: given[n] for n in DECLARED if given.get(n) is not None})
        named = [
            parse(given[role.option])._replace(role=role)
            for role in ROLES
            if role.option and given.get(role.option) is not None
        ]
        arguments = (*self._positional(given["inputs"], roles, needed), *named)
        names = None if given.get("names") is None else parse(given["names"])
        self.call = Call(str(self._context.info_name), arguments, self.options, names=names)
        net = given.get("prototxt") and parse(given["prototxt"])
        self._inputs = [*arguments, *filter(None, (names, net))]
        self.path: str | None = None if given["output"] == "-" else given["output"]
        if self.quiet and given["form"]:
            raise InputError("-q prints the bare result, so it contradicts -f. Give only one.")
        self.form: str = given["form"] or self._form_by_suffix(formats)
        self._context.obj.shows_guesses = self.form != "table"  # a table opens with them
        self._gates: list[gates.Gate] = []
        self._refuse_to_overwrite_an_input()

    def _positional(
        self, texts: tuple[str, ...], roles: tuple[Role, ...], needed: int
    ) -> list[Argument]:
        if len(texts) < needed:
            missing = roles[len(texts)]
            self._context.fail(
                f"Missing argument '{'B' if missing is OTHER else missing.name.upper()}'."
            )
        if len(texts) <= len(roles):
            return [parse(t)._replace(role=role) for t, role in zip(texts, roles, strict=False)]
        if roles == (LOGITS, LABELS) and (files := many_files(texts)):
            return [files]
        advice = "Type values without spaces, as in 3.2,1.3,0.2, and put a pattern in quotes."
        self._context.fail(f"Too many arguments: {listed(texts[len(roles) :], 5)}. {advice}")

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
        output = os.stat(self.path)
        for argument in self._inputs:
            for path in argument.members or filter(None, [argument.path]):
                is_same = False
                with suppress(OSError, ValueError, AttributeError):  # standard input may be closed
                    is_same = os.path.samestat(
                        os.stat(sys.stdin.fileno() if path == "-" else path), output
                    )
                if is_same:
                    raise InputError(f"-o {self.path} would overwrite an input. Name another file.")

    def dataset(self, labels_are: LabelsAre, *, one_pass: bool = False) -> Dataset:
        return datasets.opened(self.call, labels_are, one_pass=one_pass)

    def single(self, labels_are: LabelsAre) -> Dataset:
        if self.call.arguments[0].members:
            raise InputError(
                f"sce {self._context.info_name} takes one file, not a data set. Name one, such as "
                f"{self.call.arguments[0].members[0]}."
            )
        return self.dataset(labels_are, one_pass=not self.wants_steps())

    def problem(self, labels_are: LabelsAre) -> Problem:
        return self.single(labels_are).first

    def wants_steps(self) -> bool:
        if self.given.get("steps") and self.form != "table":
            raise InputError("--steps shows tables, so it contradicts -q and the other formats.")
        return bool(self.given.get("steps"))

    def wanted(self) -> Wanted:
        per, top, details = (self.given[name] for name in ("per", "top", "details"))
        option = "--per" if per else "--top" if top else "--details" if details else None
        if option and self.form == "bare":
            raise InputError(f"-q prints one number, so it contradicts {option}. Try -f csv.")
        if self.form == "png" and (per not in (None, "position") or top or details):
            raise InputError(
                f"A PNG shows every position, so it contradicts {option} {per or ''}".strip() + "."
            )
        if self.form == "npy" and details:
            raise InputError(
                "npy holds one number per row, so it contradicts --details. Try -f csv."
            )
        return Wanted(self.form, per, top, details, self.wants_steps(), _width())

    def read_gates(self, report_type: type) -> bool:
        """Before the work, so that a misspelt key costs no time."""
        texts = ((option, text) for option in ("max", "min") for text in self.given[option])
        self._gates = [gates.parse(option, text, report_type) for option, text in texts]
        return bool(self._gates)

    def check_gates(self, report: Any) -> None:
        failures = [failure for gate in self._gates if (failure := gate.failure(report))]
        for failure in failures:
            self._context.obj.say("failed", failure)
        if failures:
            raise SystemExit(1)

    def number_text(self, name: str) -> str:
        """An option's number as it was typed, or from standard input for `-`."""
        text: str = self.given[name]
        if text != "-":
            return text
        if any(argument.path == "-" for argument in self._inputs):
            raise InputError(f"Standard input cannot give both --{name} and an array.")
        return sys.stdin.buffer.read(1000).decode("utf-8-sig", "replace") if sys.stdin else ""

    @contextmanager
    def destination(self) -> Iterator[Destination]:
        # NumPy's own warnings are not for users: results are checked for inf and NaN instead.
        with opened(self.path) as destination, np.errstate(all="ignore"):
            if self.form in ("csv", "json", "npy") and destination.handle.isatty():
                if self.form == "npy":
                    raise InputError("npy is binary. Send it to a pipe, or to a file with -o.")
                self._context.obj.shows_progress = False  # it would mix with the rows
            yield destination

    @contextmanager
    def page(self, destination: Destination) -> Iterator["Page"]:
        from sce_cli.render.page import Page

        page = Page(self.given["digits"], _width(), destination.handle.isatty())
        yield page
        destination.write(page.text())

    def print_bare(self, result: str, destination: Destination) -> None:
        """With -q and a file in some other format, the bare result goes to standard output."""
        if self.form == "bare":
            destination.write(f"{result}\n")
        elif self.quiet:
            with opened(None) as standard_output:
                standard_output.write(f"{result}\n")


def _width() -> int:
    return max(20, shutil.get_terminal_size().columns)
