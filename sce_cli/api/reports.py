"""The functions that give frozen reports, whose attributes are the keys of the JSON."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from sce_cli.api.call import ClassNames, as_array, call, spell
from sce_cli.base.report import only_published
from sce_cli.diagnose import calibrate as calibration
from sce_cli.diagnose import compare as comparison
from sce_cli.diagnose.doctor import Diagnosis, diagnose
from sce_cli.diagnose.doctor.reported import Reported
from sce_cli.metrics.breakdown import Wanted


def compare(
    a: ArrayLike,
    b: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    like: str | None = None,
    from_: str | None = None,
    from_b: str | None = None,
    binary: bool = False,
    axis: int | None = None,
    shape: Sequence[int] | None = None,
    resize: bool = False,
    align_corners: bool = False,
    names: ClassNames | None = None,
    first_label: int = 0,
    ignore_label: int | Sequence[int] | None = None,
    ignore_index: int | Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    shift: bool = False,
    temperature: float = 1.0,
    base: str | int = "e",
    strict: bool = False,
) -> comparison.Comparison:
    """How far the logits b are from a: `kl`, `agreement`, `findings` and more.

    >>> compare([3.0, 1.0, 0.5], [4.0, 2.0, 1.5]).kl
    0.0

    Args:
        a: The reference's logits: an array, nested lists or a PyTorch tensor.
        b: The logits of the port, export or quantised copy.
        labels: Class indices, or one-hot or soft targets in the logits' shape.
        like: Follow one of caffe, torch, keras, tensorflow, optax, onnx, sklearn.
        from_: The values are logits (default), probabilities or log-probabilities.
        from_b: The same for B, if it differs from A.
        binary: Each value answers a yes-or-no question.
        axis: The class axis; negative counts from the end.
        shape: Reshape the logits, in C order.
        resize: Resize image logits bilinearly to the labels' size.
        align_corners: Resize with the corners aligned.
        names: Class names: a list, an id2label mapping, or a file of them.
        first_label: The label of the first class; default 0.
        ignore_label: Leave out the positions with this label, or several.
        ignore_index: The same, as PyTorch calls it.
        mask: Leave out the labels where this is 0.
        shift: Score each token against the next label.
        temperature: Divide the logits by this.
        base: The base of the logarithm: e (default), 2 or 10.
        strict: Raise InputError where there would be a warning.
    """
    return call(
        lambda data: only_published(comparison.compare(data, Wanted())),
        locals(),
        needs_labels=False,
    )


def calibrate(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    bins: int = 15,
    like: str | None = None,
    from_: str | None = None,
    binary: bool = False,
    axis: int | None = None,
    shape: Sequence[int] | None = None,
    resize: bool = False,
    align_corners: bool = False,
    names: ClassNames | None = None,
    first_label: int = 0,
    prototxt: str | None = None,
    layer: str | None = None,
    ignore_label: int | Sequence[int] | None = None,
    ignore_index: int | Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    shift: bool = False,
    temperature: float = 1.0,
    base: str | int = "e",
    strict: bool = False,
) -> calibration.Calibration:
    """Whether the confidence is earned: `temperature`, `ece`, `bins` and more.

    >>> round(calibrate([[2, 0], [2, 0], [2, 0], [2, 0]], [0, 0, 0, 1]).temperature, 4)
    1.8205

    Args:
        logits: The scores: an array, nested lists or a PyTorch tensor.
        labels: Class indices.
        bins: The number of equal bins of confidence.
        like: Follow one of caffe, torch, keras, tensorflow, optax, onnx, sklearn.
        from_: The values are logits (default), probabilities or log-probabilities.
        binary: Each value answers a yes-or-no question.
        axis: The class axis; negative counts from the end.
        shape: Reshape the logits, in C order.
        resize: Resize image logits bilinearly to the labels' size.
        align_corners: Resize with the corners aligned.
        names: Class names: a list, an id2label mapping, or a file of them.
        first_label: The label of the first class; default 0.
        prototxt: Follow Caffe, with the settings of this net's loss layer.
        layer: Which layer of the prototxt.
        ignore_label: Leave out the positions with this label, or several.
        ignore_index: The same, as PyTorch calls it.
        mask: Leave out the labels where this is 0.
        shift: Score each token against the next label.
        temperature: Divide the logits by this.
        base: The base of the logarithm: e (default), 2 or 10.
        strict: Raise InputError where there would be a warning.
    """
    return call(lambda data: only_published(calibration.calibrate(data, bins)), locals())


def doctor(
    logits: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    reported: object = None,
    like: str | None = None,
    from_: str | None = None,
    binary: bool = False,
    axis: int | None = None,
    shape: Sequence[int] | None = None,
    resize: bool = False,
    align_corners: bool = False,
    names: ClassNames | None = None,
    first_label: int = 0,
    prototxt: str | None = None,
    layer: str | None = None,
    ignore_label: int | Sequence[int] | None = None,
    ignore_index: int | Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    shift: bool = False,
    temperature: float = 1.0,
    base: str | int = "e",
    normalization: str | None = None,
    reduction: str | None = None,
    class_weights: ArrayLike | None = None,
    sample_weights: ArrayLike | None = None,
    label_smoothing: float = 0.0,
    loss_weight: float | None = None,
    strict: bool = False,
) -> Diagnosis:
    """What is wrong with the inputs, and how a number came about: `findings` and `matches`.

    >>> doctor([[3.2, 1.3], [0.2, 0.9]], [1, 2]).verdict
    'Found 1 problem: labels-one-based.'

    Args:
        logits: The scores: an array, nested lists or a PyTorch tensor.
        labels: Class indices, or one-hot or soft targets in the logits' shape.
        reported: The loss that your code gave: a number, a tensor or its printed text.
        like: Follow one of caffe, torch, keras, tensorflow, optax, onnx, sklearn.
        from_: The values are logits (default), probabilities or log-probabilities.
        binary: Each value answers a yes-or-no question.
        axis: The class axis; negative counts from the end.
        shape: Reshape the logits, in C order.
        resize: Resize image logits bilinearly to the labels' size.
        align_corners: Resize with the corners aligned.
        names: Class names: a list, an id2label mapping, or a file of them.
        first_label: The label of the first class; default 0.
        prototxt: Follow Caffe, with the settings of this net's loss layer.
        layer: Which layer of the prototxt.
        ignore_label: Leave out the positions with this label, or several.
        ignore_index: The same, as PyTorch calls it.
        mask: Leave out the labels where this is 0.
        shift: Score each token against the next label.
        temperature: Divide the logits by this.
        base: The base of the logarithm: e (default), 2 or 10.
        normalization: The divisor: weights (default), valid, full, batch-size or none.
        reduction: mean (default), or sum to divide by nothing.
        class_weights: One weight per class.
        sample_weights: One weight per sample or position.
        label_smoothing: Spread this share of each target over all classes.
        loss_weight: A factor on the loss.
        strict: Raise InputError where there would be a warning.
    """
    number = None if reported is None else Reported.of(str(as_array(reported)))
    return call(
        lambda data: only_published(diagnose(data, number, spell)), locals(), needs_labels=False
    )
