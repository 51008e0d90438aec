"""The functions that give numbers. Their keywords are the options of the commands."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from sce_cli.api.call import ClassNames, call
from sce_cli.base.errors import InputError
from sce_cli.maths.core import Floats
from sce_cli.metrics import values
from sce_cli.metrics.breakdown import Wanted
from sce_cli.metrics.loss import checked_loss, report_loss
from sce_cli.problem.dataset import Dataset


def softmax(
    logits: ArrayLike,
    *,
    log: bool = False,
    like: str | None = None,
    from_: str | None = None,
    binary: bool = False,
    axis: int | None = None,
    shape: Sequence[int] | None = None,
    names: ClassNames | None = None,
    prototxt: str | None = None,
    layer: str | None = None,
    temperature: float = 1.0,
    strict: bool = False,
) -> Floats:
    """p = exp(z) / sum(exp(z)) along the class axis, in the logits' shape.

    >>> softmax([3.2, 1.3, 0.2]).round(3)
    array([0.834, 0.125, 0.042])

    Args:
        logits: The scores: an array, nested lists or a PyTorch tensor.
        log: Give ln p.
        like: Follow one of caffe, torch, keras, tensorflow, optax, onnx, sklearn.
        from_: The values are logits (default), probabilities or log-probabilities.
        binary: Each value answers a yes-or-no question.
        axis: The class axis; negative counts from the end.
        shape: Reshape the logits, in C order.
        names: Class names: a list, an id2label mapping, or a file of them.
        prototxt: Follow Caffe, with the settings of this net's loss layer.
        layer: Which layer of the prototxt.
        temperature: Divide the logits by this.
        strict: Raise InputError where there would be a warning.
    """
    return call(
        lambda data: values.gathered(values.softmax(data.first, log=log)),
        locals(),
        needs_labels=False,
    )


def loss(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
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
) -> float:
    """The mean of -sum(target * ln p) over the scored positions.

    >>> round(loss([3.2, 1.3, 0.2], 0), 7)
    0.1817845

    Args:
        logits: The scores: an array, nested lists or a PyTorch tensor.
        labels: Class indices, or one-hot or soft targets in the logits' shape.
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
    return call(lambda data: checked_loss(data).value, locals())


def losses(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    per: str = "sample",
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
) -> Floats:
    """The loss of each sample, position or class.

    >>> losses([[3.2, 1.3, 0.2], [0, 0, 0]], [0, 1]).round(3)
    array([0.182, 1.099])

    Args:
        logits: The scores: an array, nested lists or a PyTorch tensor.
        labels: Class indices, or one-hot or soft targets in the logits' shape.
        per: "sample", "position" (0 where ignored) or "class" (NaN where it never occurs).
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
    return call(lambda data: _listed(data, per), locals())


def gradient(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    like: str | None = None,
    from_: str | None = None,
    binary: bool = False,
    axis: int | None = None,
    shape: Sequence[int] | None = None,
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
) -> Floats:
    """The derivative of `loss` by each logit, (p - target) / divisor, in the logits' shape.

    >>> gradient([3.2, 1.3, 0.2], 0).round(3)
    array([-0.166,  0.125,  0.042])

    Args:
        logits: The scores: an array, nested lists or a PyTorch tensor.
        labels: Class indices, or one-hot or soft targets in the logits' shape.
        like: Follow one of caffe, torch, keras, tensorflow, optax, onnx, sklearn.
        from_: The values are logits (default), probabilities or log-probabilities.
        binary: Each value answers a yes-or-no question.
        axis: The class axis; negative counts from the end.
        shape: Reshape the logits, in C order.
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
    return call(lambda data: values.gathered(values.gradient(data.first)), locals())


def _listed(dataset: Dataset, per: str) -> Floats:
    if per not in ("sample", "position", "class"):
        raise InputError(f"per must be sample, position or class, not {per!r}.")
    listing = report_loss(dataset, Wanted("npy", per), with_accuracy=False).breakdown.asked
    assert listing is not None
    return listing.rows()["value"].reshape(listing.shape(flat=False)).copy()
