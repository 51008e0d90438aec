"""From the arguments to a data set: which files belong together."""

import os
import re

from sce_cli.arrays.files import changed_while_read, stamp
from sce_cli.base.errors import InputError, unreadable
from sce_cli.base.notices import warn
from sce_cli.base.words import counted, listed
from sce_cli.inputs import LabelsAre, load
from sce_cli.inputs.arguments import Argument, suffix_of
from sce_cli.inputs.files import Files
from sce_cli.inputs.picked import Source
from sce_cli.problem.data import Inputs
from sce_cli.problem.dataset import Dataset
from sce_cli.problem.settings import Settings

_PER_FILE = ("logits", "other", "labels", "mask", "sample_weights")

Key = tuple[str, ...]


def opened(
    arguments: dict[str, Argument], settings: Settings, labels_are: LabelsAre, *, one_pass: bool
) -> Dataset:
    names = None
    if "names" in arguments:
        from sce_cli.inputs import class_names

        names = class_names.read(arguments["names"])
    given = {role: arguments[role] for role in (*_PER_FILE, "class_weights") if role in arguments}
    logits = given["logits"]
    for role, argument in given.items():
        if bool(argument.members) != (bool(logits.members) and role in _PER_FILE):
            many, one = (argument, logits) if argument.members else (logits, argument)
            raise InputError(
                f"{many.path} is a data set, but {one.text[:200]} is not. Give a folder or "
                "a quoted pattern for both, so that their files can be paired by name."
            )
    if not logits.members:
        return Dataset.of(
            load(Files(given), settings, labels_are, names), settings, one_pass=one_pass
        )

    partners = {
        role: _partners(logits, argument, role)
        for role, argument in given.items()
        if argument.members
    }
    shared: dict[str, Source] = {}  # class weights, which may come through a pipe
    stamps: dict[str, tuple[int, int]] = {}

    def load_file(file: int) -> Inputs:
        own = {role: given[role].member(paths[file]) for role, paths in partners.items()}
        for path in {paths[file] for paths in partners.values()}:  # a later pass must read the same
            try:
                if stamps.setdefault(path, now := stamp(os.stat(path))) != now:
                    raise changed_while_read(path)
            except OSError as error:
                raise unreadable(path, error) from None
        return load(Files(given | own, given, shared), settings, labels_are, names)

    return Dataset(logits.members, load_file, settings, is_many=True)


def _partners(logits: Argument, other: Argument, role: str) -> tuple[str, ...]:
    """For each file of logits, its file on the other side."""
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
    if spare and role in ("labels", "other"):
        warn(
            "unpaired-files",
            f"{logits.path} has no logits for {counted(len(spare), 'file')}, which the result "
            f"leaves out: {listed(spare, 3)}.",
        )
    return tuple(offered[key] for key in wanted)


def _by_key(argument: Argument, *, with_folders: bool = True) -> dict[Key, str]:
    """a_pred.npy and a_gtFine_labelTrainIds.png both have the key a."""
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
