"""What the user asked for, and the same with changes, as a command or a Python call to paste."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sce_cli.inputs.arguments import Argument
from sce_cli.problem.options import DECLARED, Options
from sce_cli.problem.reading import Pick, Way
from sce_cli.problem.roles import LABELS, LOGITS, ROLES, Role


class Call(NamedTuple):
    command: str
    arguments: tuple[Argument, ...]
    options: Options
    is_python: bool = False
    names: Argument | None = None  # of --names

    def argument(self, role: Role) -> Argument | None:
        return next((each for each in self.arguments if each.role is role), None)

    def picking(self, picks: Mapping[str, Pick]) -> "Call":
        """Return the call with these picks. Labels without an argument come from the logits'."""
        arguments, logits = list(self.arguments), self.argument(LOGITS)
        if logits and LABELS.name in picks and not self.argument(LABELS):
            arguments.append(logits._replace(role=LABELS))
        for place, argument in enumerate(arguments):
            if pick := picks.get(argument.role.name):
                path = self.is_python and not argument.path
                text = argument.text + pick.subscript if path else f"{argument.path}:{pick.name}"
                arguments[place] = argument._replace(text=text, name=pick.name)
        return self._replace(arguments=tuple(arguments))

    def spell(self, way: Way, options: Options | None = None, command: str | None = None) -> str:
        """Return the call that states this way of reading, under these or its own options."""
        call, command = self.picking(way.picks), command or self.command
        picked = (a for a in call.arguments if a.role.name in way.picks)
        changes: dict[str, Any] = {a.role.option: a.text for a in picked if a.role.option} | dict(
            way.options
        )
        options = replace(options or self.options, **changes)
        given = [each for role in ROLES for each in call.arguments if each.role is role]
        words = [each.text for each in given if not each.role.option]
        if not self.is_python:
            if given[0].is_expanded and not given[0].name:
                words[:1] = given[0].members
            return shlex.join(["sce", command, *words, *options.words(command)])
        for name, value in options.given(command).items():
            is_array = DECLARED[name].type == "input" and not isinstance(value, str)
            words.append(f"{name}={name if is_array else repr(value)}")
        return f"sce_cli.{command.replace('grad', 'gradient')}({', '.join(words)})"
