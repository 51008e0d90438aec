"""What the user asked for. An edit changes it, and it spells itself as a command or in Python."""

import shlex
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit
from sce_cli.base.roles import LABELS, LOGITS, MASK, OTHER, ROLES, Role
from sce_cli.formats.arguments import Argument, parse
from sce_cli.problem.options import DECLARED, Options

LabelsAre = Literal["needed", "optional", "unused"]
_OF_A_BATCH = ("=mask", "=sample_weights", "=by")
_LONGEST_LITERAL = 60  # characters; a longer Python value goes by its parameter's name


class Call(NamedTuple):
    command: str
    arguments: tuple[Argument, ...]
    options: Options
    names: Argument | None = None  # of --names
    function: str | None = None  # the Python function, where there is no command line
    output: tuple[str, ...] = ()  # the options that decide no number, as they were spelt
    labels_may_be_a_model: bool = False  # in `rank`, where they are just the last input

    @property
    def labels_are(self) -> LabelsAre:
        if self.command in ("loss", "grad", "calibrate", "rank"):
            return "needed"
        return "unused" if self.command in ("softmax", "check") else "optional"

    def argument(self, role: Role) -> Argument | None:
        return next((each for each in self.arguments if each.role is role), None)

    def with_picks(self) -> "Call":
        """Return the same call, with what --label and --pred name as picks of its arguments."""
        call, (label, pred) = self, (self.options.label, self.options.pred)
        if label is None and not pred:
            return self
        if len(pred) > 1:
            raise InputError(
                "--pred is given several times. List one model's classes as a,b,c, or compare "
                "several models with sce rank."
            )
        for role, option, name in ((LOGITS, "pred", "".join(pred)), (LABELS, "label", label)):
            if name and (argument := self.argument(role)) and argument.name:
                raise InputError(f"{argument.text} picks the {role.noun}, so leave --{option} out.")
            call = call._with_pick(role, name) if name else call
        return call._with_options({"label": None, "pred": ()})

    def edited(self, edit: Edit) -> "Call":
        call = self._with_options(dict(edit.options))
        for role in ROLES:
            if role.name in edit.picks:
                call = call._naming(role, edit.picks[role.name])
        if self.command == "rank" and edit.inputs:
            return call._with_the_labels_as_a_model(edit)
        if edit.command:
            function = call.function and edit.command
            call = call._replace(command=edit.command, function=function, output=())
        return call._with_inputs(edit.inputs) if edit.inputs else call

    def _with_options(self, changes: dict[str, Any]) -> "Call":
        call = self
        if "allow" in changes:
            changes["allow"] = (*self.options.allow, *changes["allow"])
        if "names" in changes:
            names = changes["names"]
            call = call._replace(names=names and Argument("the names", value=names))
        if isinstance(changes.get("mask"), tuple):
            others = (each for each in self.arguments if each.role is not MASK)
            masks = (parse(name)._replace(role=MASK) for name in changes["mask"])
            call = call._replace(arguments=(*others, *masks))
        return call._replace(options=replace(self.options, **changes))

    def _naming(self, role: Role, name: str) -> "Call":
        """Return the call with a pick, or with --label or --pred if it has one or is shorter so."""
        as_a_pick, argument = self._with_pick(role, name), self.argument(role)
        is_picked = self.options.pred or any(a.name for a in self.arguments if a.role is role)
        if self.command == "rank" and role is LOGITS and is_picked:
            raise InputError("Pick each model's scores, as in FILE:NAME.")
        if role not in (LOGITS, LABELS) or (argument and argument.name):
            return as_a_pick
        if self.command == "rank" and role is LABELS and argument:
            return as_a_pick  # which also says that it is no model
        as_an_option = self._with_options({"label": name} if role is LABELS else {"pred": (name,)})
        if self.options.label is not None or self.options.pred:
            return as_an_option  # as the user writes it
        return min(as_a_pick, as_an_option, key=lambda call: len(call.spelt()))

    def _with_pick(self, role: Role, name: str) -> "Call":
        """Return the call with this role's part picked. Labels may come from the logits' input."""
        arguments = list(self.arguments)
        if role is LABELS and not self.argument(LABELS):
            arguments.append(arguments[0]._replace(role=LABELS))
        for place, argument in enumerate(arguments):
            if argument.role is not role:
                continue
            if not argument.path and argument.value is None:
                raise InputError("Typed values have no parts to pick. Save them in a file.")
            text = f"{argument.path}:{name}" if argument.path else argument.text
            arguments[place] = argument._replace(text=text, name=name)
        return self._replace(arguments=tuple(arguments))

    def _with_inputs(self, kept: tuple[str, ...]) -> "Call":
        by_role = {each.role.name: each for each in self.arguments if not each.role.option}
        if not by_role.keys() >= set(kept):
            raise InputError("The call has no such input.")
        roles = (LOGITS, OTHER, LABELS) if self.command == "compare" else (LOGITS, LABELS)
        moved = [by_role[name]._replace(role=role) for name, role in zip(kept, roles, strict=False)]
        named = [each for each in self.arguments if each.role.option]
        return self._replace(arguments=(*moved, *named))

    def _with_the_labels_as_a_model(self, edit: Edit) -> "Call":
        labels = self.argument(LABELS)
        if edit.command != "rank" or labels is None:
            raise InputError("Give the models first, and the labels last.")
        model = labels._replace(role=LOGITS)
        return self._replace(arguments=(*self.arguments, model))

    def spelt(self) -> str:
        """Return the call as the user would type it."""
        return self._in_python() if self.function else self._in_the_shell()

    def _inputs(self) -> list[Argument]:
        """Return the positional inputs."""
        roles = [role for role in ROLES if not role.option]
        return [each for role in roles for each in self.arguments if each.role is role]

    def _option_inputs(self, option: str) -> list[Argument]:
        if option == "names" and self.names:
            return [self.names]
        return [each for each in self.arguments if each.role.option == option]

    def _in_the_shell(self) -> str:
        words: list[str] = []
        for argument in self._inputs():
            is_expanded = argument.is_expanded and not argument.name
            texts = argument.members if is_expanded else [argument.text]
            is_a_file = argument.path not in (None, "-")  # which must not pass for an option
            words += [f"./{text}" if is_a_file and text[0] == "-" else text for text in texts]
        inputs: dict[str, Any] = {
            name: tuple(map(_as_a_word, arguments))
            for name in self.options.given(self.command)
            if (arguments := self._option_inputs(name))
        }
        options = replace(self.options, **inputs)
        return shlex.join(["sce", self.command, *words, *options.words(self.command), *self.output])

    def _in_python(self) -> str:
        inputs, words = list(map(_as_python, self._inputs())), []
        for name, value in self.options.given(self.command).items():
            spelt = list(map(_as_python, self._option_inputs(name)))
            if name == "pred" and len(value) == 1:
                words.append(f"pred={value[0]!r}")
            elif name.startswith("head") and not isinstance(value, str | bool):
                is_shared = name == "head_b" and value is self.options.head
                words.append(f"{name}={'head' if is_shared else name}")
            elif DECLARED[name].type != "input" or not spelt or _is_names_list(name, value):
                words.append(f"{name}={value!r}")
            else:
                words.append(
                    f"{name}={spelt[0]}" if len(spelt) == 1 else f"{name}=[{_joined(spelt)}]"
                )
        words += self.output
        if self.function != "Meter":
            return f"sce_cli.{self.function}({_joined(inputs + words)})"
        of_a_batch = [word for word in words if word.endswith(_OF_A_BATCH)]
        own = [word for word in words if word not in of_a_batch]
        return f"sce_cli.Meter({_joined(own)}).update({_joined(inputs + of_a_batch)})"


def _joined(words: list[str]) -> str:
    return ", ".join(words)


def _is_names_list(name: str, value: object) -> bool:
    return name == "names" and isinstance(value, list)


def _as_a_word(argument: Argument) -> str:
    """Return an option's input as it is typed. Only an edit's class names are no text yet."""
    if argument.value is None:
        return argument.text
    import json

    is_plain = all("," not in name and name[:1] not in "[{-" for name in argument.value)
    return ",".join(argument.value) if is_plain else json.dumps(argument.value)


def _as_python(argument: Argument) -> str:
    value = argument.value
    if value is None:
        return repr(argument.text)
    spelt = argument.text
    if isinstance(value, int | float | str) or (isinstance(value, list) and len(value) < 20):
        literal = repr(value)
        is_literal = len(literal) <= _LONGEST_LITERAL and "(" not in literal
        spelt = literal if is_literal else spelt
    return f"sce_cli.pick({spelt}, {argument.name!r})" if argument.name else spelt
