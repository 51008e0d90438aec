"""From the arguments to a data set: which files belong together."""

import os
import re
from dataclasses import replace

from sce_cli import readers
from sce_cli.arrays.files import changed_while_read, stamp
from sce_cli.base.errors import InputError, unreadable
from sce_cli.base.notices import allow, note, stop
from sce_cli.base.questions import Edit
from sce_cli.base.words import counted, listed
from sce_cli.inputs.arguments import Argument, suffix_of
from sce_cli.inputs.call import Call
from sce_cli.inputs.reader import Files
from sce_cli.inputs.sources import Opener
from sce_cli.problem.data import Inputs
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.options import Options
from sce_cli.problem.roles import LABELS, OTHER
from sce_cli.problem.settings import Settings, check, resolve

Key = tuple[str, ...]


def settings_of(options: Options, *, softmax_only: bool = False) -> Settings:
    """Return the options, checked and with a framework's or a prototxt's defaults filled in."""
    check(options)
    allow(options.allow)
    layer = None
    if options.prototxt is not None:
        from sce_cli.inputs.caffe_net import find_layer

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
        from sce_cli.inputs import class_names

        names = class_names.read(call.names)
    whole = Files(call, call.arguments, open_shared, names, one_pass)
    _check_sides(call)

    def spell(edit: Edit) -> str:
        return call.edited(edit).spelt()

    if not call.arguments[0].members:
        inputs = whole.read(settings)
        return Dataset([inputs.logits.source], lambda file, first: inputs, settings, spell)
    many = [argument for argument in call.arguments if argument.members]
    files, stamps = _paired_files(many), dict[str, tuple[int, int]]()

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


def _paired_files(many: list[Argument]) -> list[tuple[str, ...]]:
    """Return each file of logits with its partners, but for empty parts and repeats by a link."""
    logits = many[0]
    empty = set(filter(readers.has_no_rows, logits.members))
    if empty and len(empty) < len(logits.members):
        note("empty-files", f"Leaving out {listed(sorted(empty), 3)}, with no rows.")
        many = [a._replace(members=tuple(p for p in a.members if p not in empty)) for a in many]
    files = list(zip(*(_partners(many[0], argument) for argument in many), strict=True))
    first_of: dict[tuple[str, ...], tuple[str, ...]] = {}
    for paths in sorted(files, key=lambda paths: os.path.islink(paths[0])):
        if (first := first_of.setdefault(tuple(map(os.path.realpath, paths)), paths)) != paths:
            note("linked-files", f"Leaving out {paths[0]}, which is {first[0]} through a link.")
    kept = set(first_of.values())
    return [paths for paths in files if paths in kept]


def _partners(logits: Argument, other: Argument) -> tuple[str, ...]:
    """Return, for each file of logits, its file on the other side."""
    if other.members == logits.members:
        return logits.members
    wanted, offered = _by_key(logits), _by_key(other)
    is_flat = [not any(key[0] for key in side) for side in (wanted, offered)]
    if any(is_flat) and wanted.keys().isdisjoint(offered):  # as Cityscapes keeps a folder per city
        wanted, offered = (_by_key(side, with_folders=False) for side in (logits, other))
    if missing := [path for key, path in wanted.items() if key not in offered]:
        raise InputError(
            f"{other.path} has no partner for {counted(len(missing), 'file')} of logits: "
            f"{listed(missing, 3)}. Files pair by their path inside the folder, without the suffix "
            f"and the words that end every name. Its files begin with {other.members[0]}."
        )
    spare = [path for key, path in offered.items() if key not in wanted]
    if spare and not other.role.option:
        stop(
            "unpaired-files",
            f"{logits.path} has no logits for {counted(len(spare), 'file')}, which the result "
            f"leaves out: {listed(spare, 3)}.",
        )
    return tuple(offered[key] for key in wanted)


def _by_key(argument: Argument, *, with_folders: bool = True) -> dict[Key, str]:
    """Return the files by the key that pairs them.

    a_pred.npy and a_gtFine_labelTrainIds.png both have the key a.
    """
    places = [
        os.path.split(os.path.relpath(path, argument.root or ".")) for path in argument.members
    ]
    words = [re.split(r"[-_. ]", name.removesuffix(suffix_of(name))) for _, name in places]
    while all(
        len(each) > 1 and each[-1] == words[0][-1] and not each[-1].isdigit() for each in words
    ):
        words = [each[:-1] for each in words]
    found: dict[Key, str] = {}
    for path, (folder, _), each in zip(argument.members, places, words, strict=True):
        if (twin := found.setdefault((folder if with_folders else "", *each), path)) != path:
            raise InputError(
                f"{twin} and {path} would pair with the same file. Choose with a pattern."
            )
    return found
