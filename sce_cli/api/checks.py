"""The function that tests someone's own loss function."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from sce_cli.api.call import as_argument, listened_to, options_of
from sce_cli.api.keywords import documented, with_keywords
from sce_cli.api.option_types import CheckOptions
from sce_cli.base.errors import InputError
from sce_cli.base.roles import CLASS_WEIGHTS
from sce_cli.base.words import listed
from sce_cli.diagnose import check as checking
from sce_cli.diagnose.check.arrays_used import likely_arrays
from sce_cli.diagnose.check.subject import Subject, inputs_of
from sce_cli.maths.conventions import ARRAYS, DTYPES
from sce_cli.problem.call import Call


@documented(
    function="Takes N×C logits and N labels. Returns the loss, N losses, or (loss, gradient).",
    arrays="numpy, torch or jax. The default is the framework that its code names.",
    dtype="float32, float64, float16 or bfloat16.",
    sequences="Pass B×T×C logits and B×T labels.",
    linear="Call function(hidden, weight, labels), a fused loss.",
    linear_bias="The same, with a bias as the fourth argument.",
    device="Where the arrays go, such as cuda.",
    classes="The only number of classes that it takes.",
    one_hot="Pass N×C targets in place of indices.",
    seed="Draw other inputs.",
)
def check(
    function: Callable[..., Any],
    *,
    arrays: str | None = None,
    dtype: Any = "float32",
    sequences: bool = False,
    linear: bool = False,
    linear_bias: bool = False,
    device: Any = None,
    classes: int | None = None,
    one_hot: bool = False,
    seed: int = 0,
    **options: Unpack[CheckOptions],
) -> checking.Check:
    """Test a loss function against the exact one: `verdict`, `passed` and `findings`.

    >>> import numpy as np
    >>> check(lambda z, y: np.log(np.exp(z).sum(1)) - z[np.arange(len(y)), y]).verdict
    'fail'
    """
    class_weights = options.get("class_weights")

    def run() -> checking.Check:
        name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
        if not callable(function) or name not in DTYPES or arrays not in (None, *ARRAYS):
            raise InputError(
                f"check takes a function, a dtype of {listed(DTYPES)}, and arrays of "
                f"{listed(ARRAYS)}."
            )
        inputs = inputs_of(linear=linear, linear_bias=linear_bias)
        subject = Subject(function, inputs, arrays or likely_arrays(function), name, device)
        weights = (
            []
            if class_weights is None
            else [as_argument(class_weights, "class_weights", CLASS_WEIGHTS)]
        )
        call = Call("check", tuple(weights), options_of(dict(options)), function="check")
        return checking.check(
            subject, call, classes=classes, one_hot=one_hot, sequences=sequences, seed=seed
        )

    found = listened_to(run, options.get("strict", False), stacklevel=4)
    findings = (
        replace(f, message=with_keywords(f.message), fix=with_keywords(f.fix))
        for f in found.findings
    )
    return replace(found, findings=tuple(findings))
