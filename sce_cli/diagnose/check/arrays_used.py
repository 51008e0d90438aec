"""Which framework's arrays a function takes, where the user has not said."""

import inspect
from collections.abc import Collection, Iterator
from types import ModuleType
from typing import Any

_FRAMEWORK_OF = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "optax": "jax", "numpy": "numpy"}


def frameworks_named_by(function: Any, depth: int = 3) -> Iterator[str]:
    """Yield the frameworks that a function belongs to, or whose names its code uses."""
    owners = [function, *(() if inspect.isroutine(function) else type(function).__mro__)]
    for owner in owners:
        name = owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "")
        if framework := _FRAMEWORK_OF.get(str(name).partition(".")[0]):
            yield framework
            return
    inner = getattr(function, "func", None) or getattr(function, "__func__", function)
    inner = (
        inner
        if inspect.isfunction(inner) or inner is not function
        else inspect.getattr_static(type(function), "__call__", None)
    )
    if depth and inspect.isfunction(inner):
        used = inspect.getclosurevars(inner)
        for each in (*used.nonlocals.values(), *used.globals.values()):
            yield from frameworks_named_by(each, depth - 1)
    elif depth and inner is not None and hasattr(function, "func"):
        yield from frameworks_named_by(inner, depth - 1)


def likely_arrays(function: Any, imported: Collection[str] = ()) -> str:
    """Return the framework that loading the function imported, else the one that it names."""
    named = set(frameworks_named_by(function))
    likely = [name for name in ("torch", "jax") if name in (imported or named)]
    if not likely and not named:
        nearby = getattr(function, "__globals__", {}).values()
        likely = sorted(
            {
                n
                for each in nearby
                if isinstance(each, ModuleType)
                for n in frameworks_named_by(each)
            }
            - {"numpy"}
        )
    return next((name for name in likely if name in named), likely[0] if likely else "numpy")
