"""Everything that decides the number, checked and with a framework's defaults filled in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sce_cli.base import limits
from sce_cli.base.messages import InputError, listed
from sce_cli.maths.conventions import BASES, CONVENTIONS, EXACT, KINDS, NORMALIZATIONS, Convention


@dataclass(frozen=True)
class Settings:
    convention: Convention = EXACT
    kind: str = "logits"
    axis: int | None = None
    shape: tuple[int, ...] | None = None
    net_shape: tuple[int, ...] | None = None  # like `shape`, where the logits agree with it
    ignore_labels: tuple[int, ...] = ()
    normalization: str | None = None  # None: the convention's, which depends on the labels
    label_smoothing: float = 0.0
    loss_weight: float = 1.0
    temperature: float = 1.0
    base: str = "e"
    shift: bool = False

    @property
    def imitates(self) -> bool:
        return self.convention is not EXACT

    @property
    def nats_per_unit(self) -> float:
        return 1.0 if self.base == "e" else math.log(int(self.base))


def resolve(
    *,
    like: str | None = None,
    from_: str | None = None,
    axis: int | None = None,
    shape: Sequence[int] | None = None,
    ignore_label: Sequence[int] = (),
    normalization: str | None = None,
    reduction: str | None = None,
    label_smoothing: float = 0.0,
    loss_weight: float | None = None,
    temperature: float = 1.0,
    base: str = "e",
    shift: bool = False,
    prototxt: str | None = None,
    layer: str | None = None,
    softmax_only: bool = False,
) -> Settings:
    """Options, by their command-line names, over a prototxt, over a framework's defaults."""
    _check_choice("--like", like, tuple(CONVENTIONS))
    _check_choice("--from", from_, KINDS)
    _check_choice("--normalization", normalization, NORMALIZATIONS)
    _check_choice("--reduction", reduction, ("mean", "sum"))
    _check_choice("--base", base, BASES)
    if not 0 <= label_smoothing <= 1:
        raise InputError(f"--label-smoothing must lie between 0 and 1, not {label_smoothing}.")
    if not 0 < temperature < math.inf:
        raise InputError(f"--temperature must be finite and above 0, not {temperature}.")
    if reduction and normalization and (reduction == "sum") != (normalization == "none"):
        raise InputError(
            f"--reduction {reduction} contradicts --normalization {normalization}. Give only one."
        )
    if any(abs(label) >= 2**63 for label in ignore_label):
        raise InputError("--ignore-label must fit in 64 bits, as labels do.")
    if shape is not None:
        limits.check_shape(shape, "--shape")

    defaults = _defaults(like, prototxt, layer, softmax_only)
    if reduction == "sum":
        normalization = "none"
    elif not normalization and (reduction, defaults.normalization) != ("mean", "none"):
        normalization = defaults.normalization
    kind = from_ or ("logits" if softmax_only else defaults.kind)
    if temperature != 1 and kind != "logits":
        raise InputError(
            f"--temperature divides logits, but the values are {kind}. "
            "Leave it out, or give logits with --from logits."
        )
    loss_weight = defaults.loss_weight if loss_weight is None else loss_weight
    if not math.isfinite(loss_weight):
        raise InputError(f"--loss-weight must be finite, not {loss_weight}.")
    return Settings(
        convention=defaults.convention,
        kind=kind,
        axis=axis,
        shape=None if shape is None else tuple(shape),
        net_shape=defaults.net_shape,
        ignore_labels=tuple(ignore_label) or defaults.ignore_labels,
        normalization=normalization,
        label_smoothing=label_smoothing,
        loss_weight=loss_weight,
        temperature=temperature,
        base=base,
        shift=shift,
    )


def _defaults(
    like: str | None, prototxt: str | None, layer: str | None, softmax_only: bool
) -> Settings:
    if prototxt is None:
        if layer is not None:
            raise InputError("--layer names a layer of a net, so it needs --prototxt FILE.")
        convention = CONVENTIONS[like] if like else EXACT
        return Settings(convention, convention.kind, ignore_labels=convention.ignore_labels)
    if like not in (None, "caffe"):
        raise InputError(f"--prototxt means --like caffe, so it contradicts --like {like}.")

    from sce_cli.inputs.caffe_net import find_layer

    found = find_layer(prototxt, layer, softmax_only)
    return Settings(
        CONVENTIONS["caffe"]._replace(axis=found.axis),
        found.kind,
        net_shape=found.shape,
        ignore_labels=found.ignore_labels,
        normalization=found.normalization,
        loss_weight=found.loss_weight,
    )


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} must be one of {listed(choices)}, not {value!r}.")
