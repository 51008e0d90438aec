"""The same input under other settings."""

from dataclasses import replace
from typing import Any

from sce_cli.arrays.boxes import squeezed
from sce_cli.base.messages import InputError, silenced
from sce_cli.metrics import evaluate
from sce_cli.metrics.evaluate import Loss
from sce_cli.problem.job import Job, prepare


def attempt(job: Job) -> Loss | None:
    """None where `sce loss` would refuse."""
    try:
        with silenced():
            return evaluate.loss(job)
    except InputError:
        return None


def changed(job: Job, **settings: Any) -> Loss | None:
    if job.labels is None:
        return None
    try:
        with silenced():
            other = prepare(job.inputs, replace(job.settings, **settings))
    except InputError:
        return None
    if other.layout.shape != job.layout.shape:
        return None
    return attempt(replace(other, label_offset=job.label_offset, lenient=job.lenient))


def other_shift(job: Job) -> Loss | None:
    """With --shift toggled, where the positions could be tokens."""
    if not 1 <= len(squeezed(job.layout.positions)) <= 2 or job.layout.is_one_sample:
        return None
    return changed(job, shift=not job.settings.shift)
