"""Loading the function that FILE.py:NAME or MODULE:NAME names. Only `sce check` runs such code."""

import difflib
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import Any

from sce_cli.base.errors import InputError
from sce_cli.base.words import listed, quoted
from sce_cli.diagnose.check.subject import described


def load(target: str) -> tuple[Any, list[str]]:
    """Return the function, and the frameworks that loading it imported. A class is instantiated."""
    place, _, name = target.rpartition(":")
    if not place or not name:
        raise InputError(
            f"Name the function as FILE.py:FUNCTION or MODULE:FUNCTION, not {quoted(target)}."
        )
    is_file = place.endswith(".py") or os.sep in place
    if is_file and not os.path.isfile(place):
        raise InputError(f"There is no file {place!r}. Check the path.")
    absent = {"torch", "jax"} - sys.modules.keys()
    sys.path.insert(0, os.path.dirname(os.path.abspath(place)) if is_file else os.getcwd())
    sys.dont_write_bytecode = True
    try:
        found = _run_file(place) if is_file else import_module(place)
        for part in name.split("."):
            found = _member(found, part, place)
        found = found() if inspect.isclass(found) else found
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        text = f"Cannot load {target}: {described(error)}"
        if isinstance(error, ModuleNotFoundError):
            text += "\nInstall sce in the Python environment that your code runs in."
        raise InputError(text) from None
    if not callable(found):
        raise InputError(f"{target} is {quoted(found)}, and not a function.")
    return found, sorted(absent & sys.modules.keys())


def _run_file(path: str) -> Any:
    loader = SourceFileLoader("checked_by_sce", os.path.abspath(path))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    sys.modules[loader.name] = module = importlib.util.module_from_spec(spec)  # dataclasses look
    loader.exec_module(module)
    return module


def _member(owner: Any, name: str, place: str) -> Any:
    if hasattr(owner, name):
        return getattr(owner, name)
    known = [each for each, value in vars(owner).items() if callable(value) and each[0] != "_"]
    likely = difflib.get_close_matches(name, known) or known
    raise InputError(f"{place} has no {quoted(name)}. It has {listed(likely) or 'no functions'}.")


@contextmanager
def printing_to_standard_error() -> Iterator[None]:
    """Keep what the user's code prints, also from C, out of the result."""
    own = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if sys.__stdout__:
            sys.__stdout__.flush()
        os.dup2(own, 1)
        os.close(own)
