"""The user's function, and how to call it with NumPy's, PyTorch's or JAX's arrays."""

import inspect
import os
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sce_cli.base.errors import InputError
from sce_cli.diagnose.check.cases import Case
from sce_cli.formats.readers.objects import without_torch
from sce_cli.maths import core

_LEAVES_THE_FRAMEWORK = ("requires grad", "Tracer", "Concretization")  # as a metric may
_MARGIN = 64  # columns beside a strided input


class Broken(Exception):
    """The function raised an exception, or returned what is no loss."""


class Result(NamedTuple):
    loss: core.Floats  # one number, or one for each row
    gradients: Sequence[core.Floats] = ()  # by the first so many inputs
    broken: str = ""  # why the backward pass gave none


def inputs_of(*, linear: bool, linear_bias: bool) -> tuple[str, ...]:
    """Return the names of the arrays that the function takes."""
    if linear_bias:
        return "hidden", "weight", "bias"
    return ("hidden", "weight") if linear else ("logits",)


class Subject:
    """Each call gets fresh arrays, since fused kernels overwrite their input."""

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: tuple[str, ...],
        arrays: str,
        dtype: str,
        device: str | None,
    ) -> None:
        """Import the framework, and stop if it cannot make such arrays."""
        self.function, self.inputs = function, inputs
        self.arrays, self.dtype, self.device = arrays, dtype, device
        self.has_autodiff = False
        if arrays == "numpy" and (dtype == "bfloat16" or device not in (None, "cpu")):
            raise InputError("NumPy has no bfloat16 and no devices. Give --arrays torch or jax.")
        try:
            self.library = import_module(arrays)
            with warnings.catch_warnings(action="ignore"):
                self._converted(np.zeros(1))
        except (ImportError, RuntimeError, AssertionError, ValueError) as error:
            where = f" on {device}" if device else ""
            raise InputError(f"Cannot make {arrays} arrays{where}: {_first_line(error)}") from None
        self._check_the_signature()

    @property
    def parameters(self) -> str:
        return f"({', '.join(_in_order(self.inputs, 'labels'))})"

    def _check_the_signature(self) -> None:
        try:
            signature = inspect.signature(getattr(self.function, "forward", self.function))
            signature.bind(*self.inputs, "labels")
        except ValueError:  # a built-in has no signature to look at
            pass
        except TypeError as error:
            advice = "Wrap it in one that can"
            if len(self.inputs) == 1 and len(signature.parameters) > 2:
                advice += ", or if it takes (hidden, weight, labels), add --linear"
            raise InputError(
                f"The function cannot be called with {self.parameters}: {error}{self.place()}. "
                f"{advice}."
            ) from None

    def place(self) -> str:
        """Return where the function is defined, as a clause."""
        code = getattr(getattr(self.function, "forward", self.function), "__code__", None)
        if code is None:
            return ""
        return f" ({os.path.basename(code.co_filename)}, line {code.co_firstlineno})"

    def try_autodiff(self, case: Case, labels: NDArray[Any]) -> None:
        """Find out on one case whether the framework can differentiate the function."""
        try:
            returns_its_own = bool(self.run(case, labels).gradients)
        except Broken:
            returns_its_own = False
        self.has_autodiff = self.arrays != "numpy" and not returns_its_own
        try:
            result = self.run(case, labels) if self.has_autodiff else None
            self.has_autodiff = bool(result and (result.gradients or result.broken))
        except Broken as broken:
            self.has_autodiff = not any(sign in str(broken) for sign in _LEAVES_THE_FRAMEWORK)

    def run(self, case: Case, labels: NDArray[Any]) -> Result:
        """Return the loss with any gradients. Raise Broken if the function gives no loss."""
        with self._guarded():
            arrays = [self._converted(_widened(array, case)) for array in case.arrays]
            if self.has_autodiff and case.passing not in ("untracked", "under no_grad"):
                by_autodiff = self._in_torch if self.arrays == "torch" else self._in_jax
                return by_autodiff(case, arrays, labels)
            if self.arrays == "torch" and case.passing == "under no_grad":
                with self.library.no_grad():
                    return self._unpacked(self._called(case, arrays, labels), case)
            return self._unpacked(self._called(case, arrays, labels), case)

    def _called(self, case: Case, arrays: Sequence[Any], labels: NDArray[Any]) -> Any:
        if case.passing == "strided":
            arrays = [array[:, :-_MARGIN] if array.ndim == 2 else array for array in arrays]
        if case.sequences:
            arrays = [arrays[0].reshape(case.sequences, -1, arrays[0].shape[1]), *arrays[1:]]
        return self.function(*_in_order(arrays, self._converted(labels)))

    def _unpacked(self, returned: Any, case: Case) -> Result:
        """Return a loss, or a loss that is followed by a gradient for each input."""
        is_several = isinstance(returned, tuple | list) and len(returned) == 1 + len(case.arrays)
        if is_several and np.ndim(returned[1]) == (3 if case.sequences else 2):
            first, *others = map(self._numbers, returned[1:])
            return Result(
                self._loss(returned[0], case), [first.reshape(-1, first.shape[-1]), *others]
            )
        return Result(self._loss(returned, case))

    def _in_torch(self, case: Case, arrays: list[Any], labels: NDArray[Any]) -> Result:
        torch = self.library
        leaves = arrays[:1] if case.passing == "frozen weight" else arrays
        with torch.enable_grad():
            copies = [leaf.requires_grad_().clone() for leaf in leaves] + arrays[len(leaves) :]
            returned = self._called(case, copies, labels)
        loss = self._loss(returned, case)

        def backward() -> list[Any]:
            upstream = torch.as_tensor(_upstream(case, returned.shape)).to(returned)
            returned.backward(upstream)
            # A loss that can be trained, but is cut off from an input, teaches it nothing.
            return [torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in leaves]

        if not getattr(returned, "requires_grad", False):
            return Result(loss)
        return self._with_gradients(loss, backward, case)

    def _in_jax(self, case: Case, arrays: list[Any], labels: NDArray[Any]) -> Result:
        count = 1 if case.passing == "frozen weight" else len(arrays)
        returned, pull_back = self.library.vjp(
            lambda *tracked: self._called(case, [*tracked, *arrays[count:]], labels),
            *arrays[:count],
        )
        loss = self._loss(returned, case)
        upstream = self.library.numpy.asarray(_upstream(case, returned.shape), returned.dtype)
        return self._with_gradients(loss, lambda: pull_back(upstream), case)

    def _with_gradients(
        self, loss: core.Floats, backward: Callable[[], Sequence[Any]], case: Case
    ) -> Result:
        try:
            with self._guarded():
                gradients = list(map(self._numbers, backward()))
        except Broken as broken:
            return Result(loss, broken=str(broken))
        if case.passing == "strided":
            gradients = [each[:, :-_MARGIN] if each.ndim == 2 else each for each in gradients]
        return Result(loss, gradients)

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

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            if self.arrays == "jax" and self.dtype == "float64":
                is_recent = hasattr(self.library, "enable_x64")
                jax = self.library if is_recent else import_module("jax.experimental")
                stack.enter_context(jax.enable_x64(True))
            try:
                yield
            except Broken:
                raise
            except (Exception, SystemExit) as error:
                raise Broken(f"it raises {described(error)}") from None

    def _loss(self, returned: Any, case: Case) -> core.Floats:
        loss, rows = self._numbers(returned), len(case.labels)
        if _lacks_the_last_tokens(loss.size, case):
            loss = np.pad(loss.reshape(case.sequences, -1), ((0, 0), (0, 1)))
        if case.sequences and loss.shape[:1] == (case.sequences,) and loss.size == rows:
            loss = loss.ravel()
        if loss.squeeze().shape not in ((), (rows,)):
            raise Broken(
                f"it returns the shape {loss.shape}{self.place()}, and not one loss or {rows}"
            )
        return loss.ravel() if loss.shape else loss

    def _numbers(self, value: Any) -> core.Floats:
        try:
            array = np.asarray(without_torch(value))
            if array.dtype.kind in "fiu" or array.dtype.name == "bfloat16":
                return array.astype(np.float64)
        except (TypeError, ValueError, RuntimeError):
            pass
        raise Broken(
            f"it returns {type(value).__name__}{self.place()}, and not a loss, N losses, or a loss "
            "with a gradient for each input"
        )


def _in_order(arrays: Sequence[Any], labels: Any) -> list[Any]:
    """Return the arguments in PyTorch's order, in which a bias follows the labels."""
    return [*arrays[:2], labels, *arrays[2:]]


def _widened(array: core.Floats, case: Case) -> core.Floats:
    if case.passing != "strided" or array.ndim != 2:
        return array
    return np.pad(array, ((0, 0), (0, _MARGIN)), constant_values=3)


def _lacks_the_last_tokens(count: int, case: Case) -> bool:
    """Return whether these are B×(T - 1) losses, as after a shift."""
    return case.is_shifted and count > 1 and count == len(case.labels) - case.sequences


def _upstream(case: Case, shape: tuple[int, ...]) -> core.Floats:
    ones = np.ones(shape)
    if case.upstream is None:
        return ones
    if _lacks_the_last_tokens(ones.size, case):
        return case.upstream.reshape(case.sequences, -1)[:, :-1].reshape(shape)
    return case.upstream[: ones.size].reshape(shape)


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
