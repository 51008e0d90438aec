"""The few functions that pass over all the logits. `numpy_kernel` says what each one does.

The C extension runs where it is built. SCE_KERNEL chooses another: numpy, plain or avx2.
"""

import os
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from sce_cli.maths import core, numpy_kernel
from sce_cli.maths.core import Floats, Ints, Slab

_chosen = numpy_kernel
if not TYPE_CHECKING and os.environ.get("SCE_KERNEL") != "numpy":
    with suppress(ImportError):
        _chosen = import_module("sce_cli.maths.c_kernel")

NAME = _chosen.NAME
exp, log1p = _chosen.exp, _chosen.log1p
top_classes, softmax, exponentials = _chosen.top_classes, _chosen.softmax, _chosen.exponentials
moments, divergences = _chosen.moments, _chosen.divergences


def label_losses(logits: Slab, labels: Ints) -> Floats:
    """-ln p[label] at each position."""
    losses = _chosen.quick_label_losses(logits, labels)
    if np.isnan(losses.max()):
        redo = np.flatnonzero(np.isnan(losses))
        outer, inner = np.divmod(redo, logits.shape[2])
        few = core.as_slab(logits[outer, :, inner], 1)
        losses[redo] = losses_by_softmax(few, softmax(few), labels[redo])
    return losses


def losses_by_softmax(logits: Slab, known: core.Softmax, labels: Ints) -> Floats:
    """The same at any size of logit, and cheaper where the softmax is known."""
    return log1p(known.rest) - (core.pick_in_slab(logits, labels) - known.peak)
