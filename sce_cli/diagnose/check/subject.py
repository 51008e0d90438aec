"""The user's function, and how to call it with NumPy's, PyTorch's or JAX's arrays."""

import inspect
import os
import re
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.errors import InputError
from sce_cli.maths import core
from sce_cli.readers.objects import without_torch

_FRAMEWORK_OF = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "optax": "jax", "numpy": "numpy"}


class Broken(Exception):
    """The function raised an exception, or returned what is no loss."""


class Result(NamedTuple):
    loss: core.Floats  # one number, or one for each row
    gradient: core.Floats | None = None


class Subject:
    """Each call gets fresh arrays, since fused kernels overwrite their input."""

    def __init__(
        self, function: Callable[..., Any], arrays: str, dtype: str, device: str | None
    ) -> None:
        """Import the framework, and stop if it cannot make such arrays."""
        self.function, self.arrays, self.dtype, self.device = function, arrays, dtype, device
        if arrays == "numpy" and (dtype == "bfloat16" or device not in (None, "cpu")):
            raise InputError("NumPy has no bfloat16 and no devices. Give --arrays torch or jax.")
        try:
            self.library = import_module(arrays)
            self._converted(np.zeros(1))
        except (ImportError, RuntimeError, AssertionError, ValueError) as error:
            where = f" on {device}" if device else ""
            raise InputError(f"Cannot make {arrays} arrays{where}: {_first_line(error)}") from None
        try:
            inspect.signature(getattr(function, "forward", function)).bind("logits", "labels")
        except TypeError as error:
            raise InputError(
                f"The function cannot be called with (logits, labels): {error}{self.place()}. "
                "Wrap it in one that can."
            ) from None
        except ValueError:  # a built-in has no signature to look at
            pass

    def place(self) -> str:
        """Return where the function is defined, as a clause."""
        code = getattr(getattr(self.function, "forward", self.function), "__code__", None)
        return (
            f" ({os.path.basename(code.co_filename)}, line {code.co_firstlineno})" if code else ""
        )

    def call(self, logits: core.Floats, labels: NDArray[Any]) -> Result:
        """Return what the function gives. Raise Broken if that is no loss."""
        returned = self._guarded(
            lambda: self.function(self._converted(logits), self._converted(labels))
        )
        is_pair = (
            isinstance(returned, tuple | list) and len(returned) == 2 and np.ndim(returned[1]) == 2
        )
        loss = self._numbers(returned[0] if is_pair else returned)
        if loss.squeeze().shape not in ((), logits.shape[:1]):
            raise Broken(
                f"it returns the shape {loss.shape}{self.place()}, and not one loss or "
                f"{len(logits)}"
            )
        gradient = self._numbers(returned[1]) if is_pair else None
        return Result(loss if not loss.shape else loss.ravel(), gradient)

    def autodiff(self, logits: core.Floats, labels: NDArray[Any]) -> core.Floats | None:
        """Return the gradient of the sum of the function's losses; None if it has none."""

        def in_torch() -> Any:
            with self.library.enable_grad():
                leaf = self._converted(logits).requires_grad_()
                loss = self.function(leaf.clone(), self._converted(labels))
                if not getattr(loss, "requires_grad", False):
                    return None
                loss.sum().backward()
                # A loss that can be trained, but is cut off from the logits, teaches them nothing.
                return self.library.zeros_like(leaf) if leaf.grad is None else leaf.grad

        def in_jax() -> Any:
            total = self.library.grad(lambda z: self.function(z, self._converted(labels)).sum())
            return total(self._converted(logits))

        try:
            found = (
                None
                if self.arrays == "numpy"
                else self._guarded(in_torch if self.arrays == "torch" else in_jax)
            )
        except Broken as broken:  # leaving the framework, as a metric may, is no fault
            if any(sign in str(broken) for sign in ("requires grad", "Tracer", "Concretization")):
                return None
            raise
        return None if found is None else self._numbers(found)

    def _converted(self, values: NDArray[Any]) -> Any:
        is_float = values.dtype.kind == "f"
        if self.arrays == "numpy":
            return values.astype(self.dtype if is_float else np.int64)
        if self.arrays == "torch":
            dtype = getattr(self.library, self.dtype if is_float else "int64")
            return self.library.tensor(values, dtype=dtype, device=self.device)
        array = self.library.numpy.array(values).astype(self.dtype if is_float else "int32")
        return (
            self.library.device_put(array, self.library.devices(self.device)[0])
            if self.device
            else array
        )

    def _guarded(self, work: Callable[[], Any]) -> Any:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            if self.arrays == "jax" and self.dtype == "float64":
                jax = (
                    self.library
                    if hasattr(self.library, "enable_x64")
                    else import_module("jax.experimental")
                )
                stack.enter_context(jax.enable_x64(True))
            try:
                return work()
            except (Exception, SystemExit) as error:
                raise Broken(f"it raises {described(error)}") from None

    def _numbers(self, value: Any) -> core.Floats:
        try:
            array = np.asarray(without_torch(value))
            if array.dtype.kind in "fiu" or array.dtype.name == "bfloat16":
                return array.astype(np.float64)
        except (TypeError, ValueError, RuntimeError):
            pass
        raise Broken(
            f"it returns {type(value).__name__}{self.place()}, and not a loss, N losses, or the "
            "pair (loss, gradient)"
        )


def described(error: BaseException) -> str:
    """Return an exception of the user's code with their own line. Ctrl-C passes through."""
    if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
        raise error
    text = f"{type(error).__name__}: {_first_line(error)}"
    if isinstance(error, SyntaxError) and error.filename:
        return f"{text}: {(error.text or '').strip()}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if "sce_cli" not in f.filename]
    frames = [frame for frame in frames if not frame.filename.startswith("<frozen")]
    own = [f for f in frames if not re.search("site-packages|importlib", f.filename)] or frames
    if not own:
        return text
    return f"{text} ({os.path.basename(own[-1].filename)}, line {own[-1].lineno}: {own[-1].line})"


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300]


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
