"""The few functions that pass over all the logits. `numpy_kernel` says what each one does.

The C extension runs where it is built and gives known values. SCE_KERNEL chooses another: numpy,
plain or avx2.
"""

import math
import os
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from sce_cli.maths import core, numpy_kernel
from sce_cli.maths.core import Floats, Ints, Slab


def gives_known_values(kernel: ModuleType) -> bool:
    """Return whether a build is exact where a compiler's shortcuts would show."""
    rows = [[3.0, 1.0, -math.inf], [40.0, 0.0, -700.0], [0.0, math.nan, 0.0]]
    slab, rests = np.array(rows)[..., None], [math.exp(-2), math.exp(-40), math.nan]
    try:
        found = [
            *kernel.softmax(slab).rest,
            *kernel.quick_label_losses(slab, np.zeros(3, np.intp)),
            *kernel.exp(np.array([0.3, -300.0, -math.inf])),
        ]
    except ValueError:  # an editable install still has the build of an older version
        return False
    known = [*rests, *map(math.log1p, rests), math.exp(0.3), math.exp(-300), 0.0]
    return all(
        math.isnan(a) if math.isnan(b) else math.isclose(a, b, rel_tol=1e-15)
        for a, b in zip(found, known, strict=True)
    )


_chosen, was_rejected = numpy_kernel, False
if not TYPE_CHECKING and os.environ.get("SCE_KERNEL") != "numpy":
    with suppress(ImportError):
        _built = import_module("sce_cli.maths.c_kernel")
        was_rejected = not gives_known_values(_built)
        _chosen = numpy_kernel if was_rejected else _built

NAME = _chosen.NAME
exp, log1p, soft_capped = _chosen.exp, _chosen.log1p, _chosen.soft_capped
top_classes, softmax, exponentials = _chosen.top_classes, _chosen.softmax, _chosen.exponentials
moments, divergences = _chosen.moments, _chosen.divergences


def label_losses(logits: Slab, labels: Ints) -> Floats:
    """Return -ln p[label] at each position."""
    losses = _chosen.quick_label_losses(logits, labels)
    if np.isnan(losses.max()):
        redo = np.flatnonzero(np.isnan(losses))
        outer, inner = np.divmod(redo, logits.shape[2])
        few = core.as_slab(logits[outer, :, inner], 1)
        losses[redo] = losses_by_softmax(few, softmax(few), labels[redo])
    return losses


def losses_by_softmax(logits: Slab, known: core.Softmax, labels: Ints) -> Floats:
    """Return -ln p[label] from a known softmax, which holds at any size of logit."""
    return log1p(known.rest) - (core.pick_in_slab(logits, labels) - known.peak)
