"""From the arguments to a data set."""

import os
from dataclasses import replace

from sce_cli.arrays.files import changed_while_read, stamp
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


def opened(call: Call, open_shared: Opener, *, one_pass: bool = False) -> Dataset:
    """Return the call's inputs as a data set. Only with `one_pass` may logits stay in a pipe."""
    options = call.options
    if call.command in ("softmax", "grad"):
        options = replace(options, from_=options.from_ or "logits")
    settings, names = settings_of(options, softmax_only=call.labels_are == "unused"), None
    if call.names:
        from sce_cli.sources import class_names

        names = class_names.read(call.names)
    whole = Files(call, call.arguments, open_shared, names, one_pass)
    _check_sides(call)

    def spell(edit: Edit) -> str:
        return call.edited(edit).spelt()

    if not call.arguments[0].members:
        inputs = whole.read(settings)
        return Dataset([inputs.logits.source], lambda file, first: inputs, settings, spell)
    many = [argument for argument in call.arguments if argument.members]
    files, stamps = paired_files(many), dict[str, tuple[int, int]]()

    def load(file: int, first: Inputs | None) -> Inputs:
        paths = dict(zip(many, files[file], strict=True))
        for path in set(files[file]):  # a later pass must read the same
            try:
                if stamps.setdefault(path, now := stamp(os.stat(path))) != now:
                    raise changed_while_read(path)
            except OSError as error:
                raise unreadable(path, error) from None
        own = tuple(a.member(paths[a]) if a.members else a for a in call.arguments)
        opener = Opener(open_shared, files[file])
        return whole._replace(arguments=own, open=opener).read(settings, first)

    labels = call.argument(LABELS)
    shares_labels = bool(labels and not labels.members)
    return Dataset([paths[0] for paths in files], load, settings, spell, True, shares_labels)


def _check_sides(call: Call) -> None:
    """Refuse a data set beside a single file, unless that one can serve every file of logits."""
    logits = call.arguments[0]
    for argument in call.arguments[1:]:
        can_be_many = bool(logits.members) and argument.role.lines_up_with == "positions"
        if not can_be_many if argument.members else logits.members and argument.role is OTHER:
            many, one = (argument, logits) if argument.members else (logits, argument)
            raise InputError(
                f"{many.path} is a data set, but {one.text[:200]} is not. Give a folder or "
                "a quoted pattern for both, so that their files can be paired by name."
            )
