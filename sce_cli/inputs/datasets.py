"""From the arguments to a data set."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sce_cli.arrays.files import changed_while_read, stamp
from sce_cli.base import names
from sce_cli.base.errors import InputError, unreadable
from sce_cli.base.notices import allow
from sce_cli.base.questions import Edit
from sce_cli.inputs.call import Call
from sce_cli.inputs.reader import Files
from sce_cli.problem.data import Inputs
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import Options
from sce_cli.problem.roles import LABELS, OTHER
from sce_cli.problem.settings import Settings, check, resolve
from sce_cli.readers.contents import Hints
from sce_cli.sources.arguments import Argument
from sce_cli.sources.bundles import Bundle
from sce_cli.sources.opener import Opener
from sce_cli.sources.shards import paired_files


def settings_of(options: Options, *, softmax_only: bool = False) -> Settings:
    """Return the options, checked and with a framework's or a prototxt's defaults filled in."""
    check(options)
    allow(options.allow)
    layer = None
    if options.prototxt is not None:
        from sce_cli.sources.caffe_net import find_layer

        layer = find_layer(
            options.prototxt, options.layer, softmax_only=softmax_only, binary=options.binary
        )
    return resolve(replace(options, shift=False) if softmax_only else options, layer)


def files_of(call: Call, opener: Opener, *, one_pass: bool = False) -> tuple[Files, Settings]:
    """Return all that the files of a call share. Only with `one_pass` may logits stay in a pipe."""
    options = call.options
    if call.command in ("softmax", "grad"):
        options = replace(options, from_=options.from_ or "logits")
    files = Files(call, call.arguments, opener, one_pass=one_pass)
    settings = settings_of(options, softmax_only=call.labels_are == "unused")
    if call.names:
        from sce_cli.sources import class_names

        files = files._replace(names=class_names.read(call.names))
    if options.head is not None or options.head_b is not None:
        from sce_cli.sources.heads import Heads

        files = files._replace(heads=Heads(options, opener))
    return files, settings


def opened(call: Call, opener: Opener, *, one_pass: bool = False) -> Dataset:
    """Return the call's inputs as a data set."""
    whole, settings = files_of(call, opener, one_pass=one_pass)

    def spell(edit: Edit) -> str:
        return call.edited(edit).spelt()

    parts = _batches(call, opener) or _shards(call)
    if not parts:
        inputs = whole.read(settings)
        return Dataset([inputs.logits.source], lambda file, first: inputs, settings, spell)
    stamps: dict[str, tuple[int, int]] = {}

    def load(file: int, first: Inputs | None) -> Inputs:
        own = [each for each in parts[file] if not any(each is given for given in call.arguments)]
        for path in filter(None, {argument.path for argument in own}):
            try:  # a later pass must read the same
                if stamps.setdefault(path, now := stamp(os.stat(path))) != now:
                    raise changed_while_read(path)
            except OSError as error:
                raise unreadable(path, error) from None
        return whole._replace(arguments=parts[file], open=Opener(opener, own)).read(settings, first)

    labels = call.argument(LABELS)
    shares_labels = labels is not None and any(each is labels for each in parts[0])
    sources = [arguments[0].path or arguments[0].text for arguments in parts]
    return Dataset(sources, load, settings, spell, True, shares_labels)


def _shards(call: Call) -> list[tuple[Argument, ...]]:
    """Return the arguments for each file of a folder or a pattern."""
    _check_sides(call)
    many = [argument for argument in call.arguments if argument.members]
    found = []
    if many:
        for paths in paired_files(many):
            members = iter(paths)
            found.append(tuple(a.member(next(members)) if a.members else a for a in call.arguments))
    return found


def _batches(call: Call, opener: Opener) -> list[tuple[Argument, ...]]:
    """Return the arguments for each of a list of dicts that hold logits and labels as arrays."""
    if call.command in ("softmax", "grad", "sanity"):
        return []
    lists = {
        each.role: _batches_in(each, opener) for each in call.arguments if not each.role.option
    }
    first = lists[call.arguments[0].role]
    if not first or any(len(batches) != len(first) for batches in lists.values()):
        return []

    def of_batch(argument: Argument, index: int) -> Argument:
        if argument.role not in lists:
            return argument
        text = f"batch {index} of {argument.path or argument.text}"
        return Argument(
            text, None, argument.name, value=lists[argument.role][index], role=argument.role
        )

    return [tuple(of_batch(each, index) for each in call.arguments) for index in range(len(first))]


def _batches_in(argument: Argument, opener: Opener) -> Sequence[Mapping[str, Any]]:
    items = argument.value
    if argument.path and argument.path.endswith((".pt", ".pth")) and not argument.members:
        source = opener(argument, Hints())
        items = source.arrays.uneven_batches if isinstance(source, Bundle) else ()
    return items if isinstance(items, list | tuple) and all(map(_is_a_batch, items)) else ()


def _is_a_batch(item: Any) -> bool:
    """Return whether it has arrays of many positions. A record has one label, or lists."""
    if not isinstance(item, Mapping):
        return False
    axes = {names.last_key(str(key)): getattr(value, "ndim", 0) for key, value in item.items()}
    has_labels = any(count > 0 and names.is_label(key) for key, count in axes.items())
    return has_labels and max(axes.values()) > 1


def _check_sides(call: Call) -> None:
    """Refuse a data set beside a single file, unless that one can serve every file of logits."""
    logits = call.arguments[0]
    for argument in call.arguments[1:]:
        can_be_many = bool(logits.members) and argument.role.lines_up_with == "positions"
        must_be_many = bool(logits.members) and argument.role is OTHER
        is_many = bool(argument.members)
        if (is_many and not can_be_many) or (must_be_many and not is_many):
            many, one = (argument, logits) if argument.members else (logits, argument)
            raise InputError(
                f"{many.path} is a data set, but {one.text[:200]} is not. Give a folder or "
                "a quoted pattern for both, so that their files can be paired by name."
            )
