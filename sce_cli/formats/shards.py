"""The files of data sets, paired by their names."""

import os
import re

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note, stop
from sce_cli.base.words import counted, listed
from sce_cli.formats import readers
from sce_cli.formats.arguments import Argument, suffix_of

Key = tuple[str, ...]
# Other first words stay, since val_0.npy is no partner of test_0.npy.
_CONTENTS = {*names.SCORES, *names.LABELS, "mask", "masks"}


def paired_files(many: list[Argument]) -> list[tuple[str, ...]]:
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

    logits_a.npy, a_pred.npy and a_gtFine_labelTrainIds.png all have the key a.
    """
    places = [
        os.path.split(os.path.relpath(path, argument.root or ".")) for path in argument.members
    ]
    words = [re.split(r"[-_. ]", name.removesuffix(suffix_of(name))) for _, name in places]
    while all(
        len(each) > 1 and each[-1] == words[0][-1] and not each[-1].isdigit() for each in words
    ):
        words = [each[:-1] for each in words]
    words = [each[1:] if len(each) > 1 and each[0] in _CONTENTS else each for each in words]
    found: dict[Key, str] = {}
    for path, (folder, _), each in zip(argument.members, places, words, strict=True):
        if (twin := found.setdefault((folder if with_folders else "", *each), path)) != path:
            raise InputError(
                f"{twin} and {path} would pair with the same file. Choose with a pattern."
            )
    return found
