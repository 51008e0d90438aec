"""Softmax cross-entropy in float64, under any framework's conventions."""

from typing import TYPE_CHECKING, Any

from sce_cli.base.messages import Assumption, InputError

if TYPE_CHECKING:
    from sce_cli.api import gradient, loss, softmax

__version__ = "0.1.0"
__all__ = ["Assumption", "InputError", "gradient", "loss", "softmax"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `sce --help` does not wait for NumPy.
    if name in __all__:
        from sce_cli import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
