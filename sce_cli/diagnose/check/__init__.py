"""`sce check`: someone's own loss function against the exact one."""

import numpy as np

from sce_cli.arrays.scratch import in_memory
from sce_cli.base.errors import InputError
from sce_cli.base.notices import heard, silenced
from sce_cli.diagnose.check.cases import Maker
from sce_cli.diagnose.check.examiner import Examiner
from sce_cli.diagnose.check.report import Check
from sce_cli.diagnose.check.run import Run
from sce_cli.diagnose.check.subject import Subject
from sce_cli.formats.arguments import Argument
from sce_cli.formats.opener import Opener
from sce_cli.maths import core
from sce_cli.problem.batches import Batches, Shared, settings_of
from sce_cli.problem.call import Call
from sce_cli.reading.decide import decide

__all__ = ["Check", "check"]
_MOST_CLASSES, _MOST_LINEAR_CLASSES = 2**20, 2**18


def check(
    subject: Subject, call: Call, *, classes: int | None, one_hot: bool, sequences: bool, seed: int
) -> Check:
    """Run each probe, and judge the gradient on every case whose loss is right."""
    settings, weights = settings_of(call.options), _class_weights(call)
    if not sequences:  # N×C logits are a classifier's, which no framework shifts
        settings = settings.changed(shift=bool(call.options.shift))
    is_linear = len(subject.inputs) > 1
    if not settings.has_classes:
        raise InputError("sce check calls the function with a value for every class and a label.")
    if is_linear and settings.kind != "logits":
        raise InputError("With --linear the product gives logits, so it needs --from logits.")
    if weights is not None and classes not in (None, len(weights)):
        raise InputError(f"--classes is {classes}, but there are {len(weights)} class weights.")
    classes = classes if weights is None else len(weights)
    most = _MOST_LINEAR_CLASSES if is_linear else _MOST_CLASSES
    if classes is not None and not 2 <= classes <= most:
        raise InputError(f"--classes must lie between 2 and {most:,}, not {classes}.")
    ignored = () if one_hot else settings.told_to_ignore
    run = Run(
        Examiner(subject, settings, weights, one_hot),
        Maker(np.random.default_rng(seed), classes, ignored, subject.inputs, 2 if sequences else 0),
        tries_minus_100=subject.arrays == "torch" and not (one_hot or ignored or settings.imitates),
    )
    with silenced():
        run.try_all()
    if not run.passed and not run.findings:
        raise InputError("Under these options no input has a finite loss, so nothing was checked.")
    return Check(
        "fail" if run.findings else "pass",
        tuple(run.passed),
        tuple(run.findings),
        run.skipped,
        run.errors,
        subject.arrays,
        subject.dtype,
        heard(),
    )


def _class_weights(call: Call) -> core.Floats | None:
    """Return the class weights, read as for logits that do not name their classes."""
    if not call.arguments:
        return None
    unnamed = Argument("the function's input", value=np.zeros((2, 2)))
    call = call._replace(arguments=(unnamed, *call.arguments))
    weights = decide(Batches(call, Shared(call, Opener()))).first_inputs.class_weights
    assert weights is not None
    return in_memory(weights.values).astype(np.float64).ravel()
