"""Softmax cross-entropy in float64, under any framework's conventions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sce_cli.base.errors import InputError
from sce_cli.base.notices import Assumption

if TYPE_CHECKING:
    from sce_cli.api.call import pick
    from sce_cli.api.checks import check
    from sce_cli.api.meter import Meter
    from sce_cli.api.numbers import gradient, loss, losses, softmax
    from sce_cli.api.ranking import rank
    from sce_cli.api.reports import calibrate, compare, doctor, report

__version__ = "0.3.0"
__all__ = [
    "Assumption",
    "InputError",
    "Meter",
    "calibrate",
    "check",
    "compare",
    "doctor",
    "gradient",
    "loss",
    "losses",
    "pick",
    "rank",
    "report",
    "softmax",
]


_MODULES = {
    "call": ("pick",),
    "checks": ("check",),
    "meter": ("Meter",),
    "numbers": ("gradient", "loss", "losses", "softmax"),
    "ranking": ("rank",),
    "reports": ("calibrate", "compare", "doctor", "report"),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `sce --help` does not wait for NumPy.
    for module, functions in _MODULES.items():
        if name in functions:
            return getattr(import_module(f"sce_cli.api.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
