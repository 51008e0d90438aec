"""What an argument points at: a file, a part of one, many files, or typed values."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sce_cli.base.errors import InputError, unreadable
from sce_cli.base.roles import LOGITS, Role
from sce_cli.base.words import listed
from sce_cli.formats.readers import cells

_find_wildcard = re.compile(r"[*?]|(?<=.)\[").search  # a leading [ starts typed values
_starts_typed_values = re.compile(r"[-+.\d\[]").match


class Argument(NamedTuple):
    text: str
    path: str | None = None  # None: typed values
    name: str | None = None  # after the colon
    members: tuple[str, ...] = ()  # the files of a folder or a pattern, in order
    root: str = ""  # the folder that they are named from
    value: Any = None  # a Python object, which `text` names
    role: Role = LOGITS
    is_expanded: bool = False  # by the shell, to the members

    @property
    def real_path(self) -> str | None:
        return self.path and os.path.abspath(self.path)

    def member(self, path: str) -> "Argument":
        return self._replace(path=path, members=())


def parse(text: str) -> Argument:
    """Return what an argument names.

    A path that exists wins over PATH:NAME, both over a pattern, and all over typed values.
    """
    for path in _paths_in(text):
        name = text[len(path) + 1 :] or None
        if os.path.isdir(path) and not all(map(cells.is_plain_number, text.split(","))):
            return Argument(text, path, name, _in_folder(path), path)
        if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
            return Argument(text, path, name)
    for path in _paths_in(text):
        wildcard = _find_wildcard(path)
        if wildcard and not text.startswith(("[", "{")) and (members := _matching(path)):
            root = os.path.dirname(path[: wildcard.start()])
            return Argument(text, path, text[len(path) + 1 :] or None, members, root)
    return Argument(text)


def rejoined(words: Sequence[str]) -> tuple[str, ...]:
    """Return the arguments, with typed values whole that the shell has cut: [3.2, 1.3, 0.2]."""
    texts: list[str] = []
    for word in words:
        last = texts[-1] if texts else ""
        is_open = last.endswith(",") or last.count("[") > last.count("]")
        if is_open and _starts_typed_values(last) and not any(map(os.path.exists, (last, word))):
            texts[-1] += word if last.endswith(",") else f" {word}"
        else:
            texts.append(word)
    return tuple(texts)


def many_files(texts: Sequence[str]) -> Argument | None:
    """Return the files that a shell has expanded a pattern to; None if some are no files."""
    if not all(map(os.path.isfile, texts)):
        return None
    root = os.path.relpath(os.path.commonpath([os.path.dirname(os.path.abspath(t)) for t in texts]))
    pattern = os.path.normpath(os.path.join(glob.escape(root), "**", "*" + suffix_of(texts[0])))
    return Argument(" ".join(texts), pattern, None, _in_order(list(texts)), root, is_expanded=True)


def suffix_of(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return os.path.splitext(stem)[1] + suffix if suffix.lower() == ".gz" else suffix


def _paths_in(text: str) -> Iterator[str]:
    while text and len(text) < 5000 and "\0" not in text:
        yield text
        text = text.rpartition(":")[0]


def _matching(pattern: str) -> tuple[str, ...]:
    return _in_order(
        [
            path
            for path in glob.glob(pattern, recursive=True)
            if not (os.path.isdir(path) or _is_a_marker(path))
        ]
    )


def _is_a_marker(path: str) -> bool:
    """Return whether this is a file such as _SUCCESS, which Spark leaves beside its parts."""
    name = os.path.basename(path)
    return name.startswith("_") and "." not in name


def _in_folder(folder: str) -> tuple[str, ...]:
    """Return the files below a folder, without hidden files and markers."""

    def refuse(error: OSError) -> None:
        raise unreadable(error.filename, error)

    paths = []
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [os.path.join(parent, name) for name in files if not name.startswith(".")]
    if not (paths := [path for path in paths if not _is_a_marker(path)]):
        raise InputError(f"The folder {folder} holds no files.")
    suffixes = [suffix_of(path).lower() for path in paths]
    if len(set(suffixes)) > 1:
        is_flat = all(
            os.path.dirname(path) == os.path.dirname(os.path.join(folder, "x")) for path in paths
        )
        usual = max(sorted(set(suffixes)), key=suffixes.count)
        subfolders = "" if is_flat else "**"
        pattern = os.path.join(glob.escape(folder), subfolders, f"*{usual}")
        raise InputError(
            f"The folder {folder} mixes kinds of files: "
            f"{listed(sorted(s or 'no suffix' for s in set(suffixes)))}. "
            f"Choose with a pattern in quotes, such as '{pattern}'."
        )
    return _in_order(paths)


def _in_order(paths: list[str]) -> tuple[str, ...]:
    """Sort paths by the values of their numbers: part2 comes before part10."""

    def key(path: str) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", path)
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path

    return tuple(sorted(paths, key=key))
