"""The view behind `calibrate --bias` and `--rewrite`: any scores become the logits z / T + b."""

from dataclasses import replace

import numpy as np

from sce_cli.arrays import Box
from sce_cli.arrays.boxes import replaced
from sce_cli.arrays.views import Computed
from sce_cli.maths import core, kernel
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import Decision


def calibrated(problem: Problem, temperature: float, bias: core.Floats) -> Problem:
    layout, settings = problem.layout, problem.settings
    along_the_classes = replaced((1,) * len(layout.shape), layout.axis, -1)

    def read(box: Box) -> core.Floats:
        logits: core.Floats = problem.logits[box].astype(np.float64)
        if settings.kind == "probabilities":
            logits = np.log(logits.clip(0, 1))
        elif cap := settings.options.soft_cap:
            logits = kernel.soft_capped(logits.reshape(1, -1, 1), cap).reshape(logits.shape)
        return logits / temperature + bias[box[layout.axis]].reshape(along_the_classes)

    text = f"at the temperature {temperature:.4g}{', with a bias' if bias.any() else ''}"
    return replace(
        problem,
        logits=Computed(layout.shape, np.dtype(np.float64), read),
        settings=settings.changed(from_="logits", soft_cap=None, temperature=1.0),
        reading=(Decision("calibrated", text),),
    )
