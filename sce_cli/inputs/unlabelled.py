"""Rows whose label is blank, as in a table of results that are not all known yet."""

from dataclasses import replace

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.notices import stop
from sce_cli.base.words import counted
from sce_cli.problem.data import Data


def without_blanks(labels: Data) -> tuple[Data, Data | None]:
    """Return a table's labels with the blank rows filled in, and a mask that leaves those out."""
    if not labels.header or labels.values.dtype.kind not in "Of":
        return labels, None
    values = in_memory(labels.values)
    is_blank = np.isnan(values) if values.dtype.kind == "f" else (values == "") | (values == "null")
    is_one_row = bool(labels.class_names) and values.ndim == 1
    is_blank = is_blank.reshape(len(values), -1).any(axis=1)
    if is_one_row or is_blank.all() or not is_blank.any():
        return labels, None
    stop(
        "unlabelled-rows",
        f"{labels.source} has an empty label in {counted(int(is_blank.sum()), 'row')}, first at "
        f"{labels.place([int(is_blank.argmax())])}. The loss would be that of the other rows.",
    )
    filled = values.copy()
    filled[is_blank] = values[is_blank.argmin()]
    return replace(labels, values=filled), Data(
        ~is_blank, f"the rows of {labels.source} with a label"
    )
