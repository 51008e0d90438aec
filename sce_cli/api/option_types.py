"""The types of the options as Python keywords, in the groups that the functions take."""

from collections.abc import Sequence
from typing import Any, TypedDict

Input = Any  # an array, a tensor, a DataFrame, a Series, a dict, nested lists, or a path


class _Always(TypedDict, total=False):
    like: str | None
    from_: str | None
    soft_cap: float | None
    temperature: float
    strict: bool


class _Values(_Always, total=False):
    label: str | None
    pred: str | Sequence[Any]
    binary: bool
    axis: int | None
    shape: Sequence[int] | None
    header: bool | None
    sheet: str | None
    id: str | Sequence[str] | None
    names: Input
    allow: str | Sequence[str]
    vocab_size: int | None


class _Net(TypedDict, total=False):
    prototxt: str | None
    layer: str | None


class _Head(TypedDict, total=False):
    head: Input
    head_bias: Input
    device: Any


class _Counting(TypedDict, total=False):
    ignore_label: int | Sequence[int] | None
    ignore_index: int | Sequence[int] | None
    shift: bool | None
    base: str | int


class _Labels(_Counting, total=False):
    positive: str | int | None
    first_label: int | None
    mask: Input


class _Resizing(TypedDict, total=False):
    resize: bool
    align_corners: bool


class _Formula(TypedDict, total=False):
    normalization: str | None
    reduction: str | None
    class_weights: Input
    label_smoothing: float
    z_loss: float
    loss_weight: float | None


class _Weights(_Formula, total=False):
    sample_weights: Input
    pos_weight: Input


class SoftmaxOptions(_Values, _Net, _Head, total=False):
    pass


class CalibrateOptions(SoftmaxOptions, _Labels, _Resizing, total=False):
    pass


class DoctorOptions(CalibrateOptions, _Weights, total=False):
    pass


class LossOptions(DoctorOptions, total=False):
    tokens: str | None


class ListOptions(LossOptions, total=False):
    by: Input


class GradientOptions(_Values, _Net, _Labels, _Weights, total=False):
    against: Input


class CompareOptions(_Values, _Labels, _Resizing, _Head, total=False):
    from_b: str | None
    head_b: Input
    tokens: str | None
    by: Input


class RankOptions(_Values, _Labels, _Resizing, total=False):
    class_weights: Input
    sample_weights: Input


class CheckOptions(_Always, _Counting, _Formula, total=False):
    pass
