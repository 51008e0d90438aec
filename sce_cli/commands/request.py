"""From a command's arguments to its data set, and from its report to the output."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from click.core import ParameterSource

from sce_cli.base.errors import InputError
from sce_cli.base.roles import LABELS, LOGITS, OTHER, ROLES
from sce_cli.base.words import listed
from sce_cli.commands import gates
from sce_cli.commands.output import SCREENS, send, width_of
from sce_cli.export.destination import opened
from sce_cli.formats.arguments import Argument, many_files, parse, rejoined
from sce_cli.formats.readers import cells
from sce_cli.metrics.breakdown import Listed, Wanted
from sce_cli.problem.call import Call
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import Options, taken_by
from sce_cli.reading.inquiry import Inquiry
from sce_cli.render.overview import for_a_screen

if TYPE_CHECKING:
    from sce_cli.metrics.values import Values

_POSITIONAL = {"LOGITS": LOGITS, "A": LOGITS, "B": OTHER, "LABELS": LABELS}
_SUFFIXES = {
    ".json": "json",
    ".csv": "csv",
    ".npy": "npy",
    ".png": "png",
    ".svg": "svg",
    ".pdf": "pdf",
    ".txt": "table",
    ".md": "markdown",
}


class Request:
    """One run of a command. `given` is what click parsed, and `usage` names its inputs."""

    def __init__(
        self,
        given: dict[str, Any],
        formats: tuple[str, ...],
        usage: str,
    ) -> None:
        """Turn click's values into options, arguments and the form of the output."""
        self.given, self.quiet = given, bool(given.get("quiet"))
        self._context = click.get_current_context()
        self._context.obj.strict = given["strict"]
        command = str(self._context.info_name)
        self.options = Options(
            **{name: given[name] for name in taken_by(command) if given[name] not in (None, ())}
        )
        named = [
            parse(text)._replace(role=role)
            for role in ROLES
            if role.option and (texts := given.get(role.option)) is not None
            for text in (texts if isinstance(texts, tuple) else [texts])
        ]
        arguments = (*self._positional(rejoined(given["inputs"]), usage), *named)
        names = None if given.get("names") is None else parse(given["names"])
        self.call = Call(command, arguments, self.options, names, output=self._output_words())
        self.inquiry = Inquiry(self.call)
        files = [Argument(path, path) for path in self._other_files()]
        code = [parse(text) for text in given["inputs"] if self.call.command == "check"]
        self.rewritten = None if given.get("rewrite") is None else parse(given["rewrite"])
        self._inputs = [*arguments, *code, *files, *filter(None, [names, self.rewritten])]
        self.path: str | None = None if given["output"] == "-" else given["output"]
        if self.quiet and given["form"]:
            raise InputError("-q prints the bare result, so it contradicts -f. Give only one.")
        self.form: str = given["form"] or self._form_by_suffix(formats)
        self._shown_as = "softmax" if self.rewritten else command
        if self._shown_as == "softmax" and self.quiet and self.form != "bare":
            raise InputError("-q prints the probabilities, so it contradicts -o in another format.")
        self.wants_steps()
        self._gates: list[gates.Gate] = []
        self._refuse_to_overwrite_an_input()

    def _other_files(self) -> list[str]:
        """Return the files of a net or a head, which are inputs too."""
        texts = (self.given.get(name) for name in ("prototxt", "head", "head_bias", "head_b"))
        paths = [path for text in filter(None, texts) for path in (text, text.rpartition(":")[0])]
        if self.given.get("head") or self.given.get("head_b"):
            from sce_cli.language.checkpoints import files_of_the_model

            paths += [file for path in paths for file in files_of_the_model(path)]
        return list(filter(os.path.isfile, paths))

    def _output_words(self) -> tuple[str, ...]:
        """Return the options that were typed and decide no number, for a question to repeat."""
        words = []
        for option in self._context.command.params:
            name = str(option.name)
            source = self._context.get_parameter_source(name)
            if (
                name in (*taken_by(str(self._context.info_name)), "inputs")
                or source is not ParameterSource.COMMANDLINE
            ):
                continue
            value = self.given[name]
            values = value if isinstance(value, tuple) else [value]
            for each in values:
                words += [option.opts[0]] if each is True else [option.opts[0], str(each)]
        return tuple(words)

    def _positional(self, texts: tuple[str, ...], usage: str) -> list[Argument]:
        if usage == "MODEL... LABELS" and texts:  # one table may hold them all
            models = [parse(text) for text in texts[:-1] or texts]
            return [*models, parse(texts[-1])._replace(role=LABELS)] if len(texts) > 1 else models
        roles = tuple(_POSITIONAL.get(word.strip("[]")) for word in usage.split())
        if missing := usage.partition("[")[0].split()[len(texts) :]:
            self._context.fail(f"Missing argument '{missing[0]}'.")
        if len(texts) <= len(roles):
            pairs = zip(texts, roles, strict=False)
            return [parse(text)._replace(role=role) for text, role in pairs if role]
        if roles == (LOGITS,) and all(map(cells.is_plain_number, texts)):
            return [Argument(",".join(texts))]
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

    def dataset(self, *, one_pass: bool = False) -> Dataset:
        return self.inquiry.dataset(one_pass=one_pass)

    def single(self, *, one_pass: bool = True) -> Dataset:
        if self.call.arguments[0].members:
            raise InputError(
                f"sce {self._context.info_name} takes one file, not a data set. Name one, such as "
                f"{self.call.arguments[0].members[0]}."
            )
        return self.dataset(one_pass=one_pass and not self.wants_steps())

    def wants_steps(self) -> bool:
        if self.given.get("steps") and self.form not in SCREENS:
            raise InputError("--steps shows tables, so it contradicts -q and the other formats.")
        return bool(self.given.get("steps"))

    def listed(self) -> Listed:
        """Return the list that the options ask for, if the format can hold it."""
        asked = Listed(*(self.given[name] for name in Listed._fields))
        asked = asked.by_groups(self.options.by is not None)
        option = next((f"--{name}" for name in ("by", *Listed._fields) if self.given[name]), None)
        if option and self.form == "bare":
            raise InputError(f"-q prints one number, so it contradicts {option}. Try -f csv.")
        if self.form == "png" and asked not in (Listed(), Listed("position")):
            raise InputError(f"A PNG shows every position, so it contradicts {option}.")
        if self.form == "npy" and asked.details:
            raise InputError(
                "npy holds one number per row, so it contradicts --details. Try -f csv."
            )
        return asked

    def wanted(self, asked: Listed, dataset: Dataset) -> Wanted:
        """Return what the pass has to collect for this format."""
        if self.form in SCREENS:
            return for_a_screen(dataset, asked, self.wants_steps(), width_of(self.form))
        if self.form == "png":
            from sce_cli.export.png import check_drawable

            check_drawable(dataset)
            return Wanted(Listed("position"))
        return Wanted(asked.or_by_sample() if any(asked) or self.form in ("csv", "npy") else asked)

    def shown(self, values: "Values") -> Any:
        """Return a result in the logits' shape, or for a screen its preview."""
        from sce_cli.metrics.values import preview

        return preview(values, steps=self.wants_steps()) if self.form in SCREENS else values

    def read_gates(self, report_type: type) -> bool:
        """Read --max and --min before the work, so that a misspelt key costs no time."""
        texts = ((option, text) for option in ("max", "min") for text in self.given[option])
        self._gates = [gates.parse(option, text, report_type) for option, text in texts]
        return bool(self._gates)

    def run(self, work: Callable[["Request"], Any]) -> None:
        """Send the work's report out, and exit with 1 if it or a gate says so."""
        # NumPy's own warnings are not for users: results are checked for inf and NaN instead.
        with opened(self.path) as destination, np.errstate(all="ignore"):
            if self.form in ("csv", "json", "npy") and destination.handle.isatty():
                if self.form == "npy":
                    raise InputError("npy is binary. Send it to a pipe, or to a file with -o.")
                self._context.obj.shows_progress = False  # it would mix with the rows

            def work_and_send() -> Any:
                report = work(self)
                send(report, self._shown_as, self.form, self.given, destination)
                return report

            report = self.inquiry.answered(work_and_send)
        failures = [failure for gate in self._gates if (failure := gate.failure(report))]
        for failure in failures:
            self._context.obj.say("failed", failure)
        if failures or not getattr(report, "is_clear", True):
            raise SystemExit(1)

    def number_text(self, name: str) -> str:
        """Return an option's number as it was typed, or from standard input for `-`."""
        text: str = self.given[name]
        if text != "-":
            return text
        if any(argument.path == "-" for argument in self._inputs):
            raise InputError(f"Standard input cannot give both --{name} and an array.")
        return sys.stdin.buffer.read(1000).decode("utf-8-sig", "replace") if sys.stdin else ""
