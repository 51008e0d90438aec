"""The options, checked and with a framework's or a prototxt's defaults filled in."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sce_cli.base import limits
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed
from sce_cli.maths.conventions import (
    BINARY_CONVENTIONS,
    CONVENTIONS,
    EXACT,
    TOKEN_LOGPROBS,
    Convention,
)
from sce_cli.problem.options import DECLARED, REPEATABLE, Options, flag


class Layer(NamedTuple):
    """What a Caffe net's loss layer sets."""

    kind: str
    axis: int
    shape: tuple[int, ...] | None  # acts as --shape, where the logits agree with it
    ignore_labels: tuple[int, ...] = ()
    normalization: str = "valid"
    loss_weight: float = 1.0
    binary: bool = False


@dataclass(eq=False, repr=False)
class Settings:
    """Options over a prototxt over a framework's defaults. `options` has those with no default."""

    options: Options
    layer: Layer | None
    convention: Convention
    kind: str
    binary: bool
    ignore_labels: tuple[int, ...]  # as the labels are stored
    normalization: str | None  # None: the convention's, which depends on the labels
    loss_weight: float
    shift: bool

    @property
    def first_label(self) -> int:
        return self.options.first_label or 0

    @property
    def has_classes(self) -> bool:
        return self.kind != TOKEN_LOGPROBS

    @property
    def imitates(self) -> bool:
        return self.convention is not EXACT

    @property
    def told_to_ignore(self) -> tuple[int, ...]:
        """Return the labels that an option or a framework leaves out; -100 goes without saying."""
        return self.ignore_labels if self.imitates or self.options.ignore_label else ()

    @property
    def nats_per_unit(self) -> float:
        return nats_per_unit(self.options.base)

    def changed(self, **options: Any) -> "Settings":
        return resolve(replace(self.options, **options), self.layer) if options else self


def nats_per_unit(base: str) -> float:
    return 1.0 if base == "e" else math.log(int(base))


def resolve(options: Options, layer: Layer | None = None) -> Settings:
    """Return the settings: the options, with the defaults of the prototxt or the framework."""
    check(options)
    binary = options.binary or bool(layer and layer.binary)
    if binary and options.axis is not None:
        raise InputError("With --binary every value is a position, so there is no --axis to name.")
    like = "caffe" if layer else options.like
    convention = (BINARY_CONVENTIONS if binary else CONVENTIONS)[like] if like else EXACT
    defaults = layer or convention
    normalization = "none" if options.reduction == "sum" else options.normalization
    if layer and not normalization and (options.reduction, layer.normalization) != ("mean", "none"):
        normalization = layer.normalization
    loss_weight = options.loss_weight
    if loss_weight is None:
        loss_weight = layer.loss_weight if layer else 1.0
    if not math.isfinite(loss_weight):
        raise InputError(f"--loss-weight must be finite, not {loss_weight}.")
    if (options.soft_cap or options.z_loss) and (options.from_ or defaults.kind) != "logits":
        raise InputError("--soft-cap and --z-loss act on logits, so they need --from logits.")
    shift = options.shift
    if shift is None:
        shift = convention.shifts and options.from_ != TOKEN_LOGPROBS
    return Settings(
        options,
        layer,
        convention._replace(axis=layer.axis) if layer else convention,
        options.from_ or defaults.kind,
        binary,
        tuple(options.ignore_label) or defaults.ignore_labels,
        normalization,
        loss_weight,
        shift,
    )


def check(options: Options) -> None:
    """Stop at an option that is out of range, or that contradicts another."""
    _check_choices(options)
    _check_ranges(options)
    _check_pairs(options)


def _check_choices(options: Options) -> None:
    for name, declared in DECLARED.items():
        given = getattr(options, name)
        if not isinstance(declared.type, tuple):
            continue
        values = given if name in REPEATABLE else [given]
        for value in values:
            if value not in (None, *declared.type):
                choices = listed(declared.type, 20)
                raise InputError(f"{flag(name)} must be one of {choices}, not {value!r}.")


def _check_ranges(options: Options) -> None:
    smoothing = options.label_smoothing
    if not 0 <= smoothing <= 1:
        raise InputError(f"--label-smoothing must lie between 0 and 1, not {smoothing}.")
    if not 0 < options.temperature < math.inf:
        raise InputError(f"--temperature must be finite and above 0, not {options.temperature}.")
    if options.soft_cap is not None and not 0 < options.soft_cap < math.inf:
        raise InputError(f"--soft-cap must be finite and above 0, not {options.soft_cap}.")
    if not 0 <= options.z_loss < math.inf:
        raise InputError(f"--z-loss must be finite and not negative, not {options.z_loss}.")
    if options.vocab_size is not None and (options.vocab_size < 1 or options.binary):
        raise InputError("--vocab-size counts classes, so it must be 1 or more, without --binary.")
    if any(abs(label) >= 2**63 for label in options.ignore_label):
        raise InputError("--ignore-label must fit in 64 bits, as labels do.")
    if abs(options.first_label or 0) >= 2**31:
        raise InputError("--first-label must fit in 32 bits. It is usually 0 or 1.")
    if options.shape is not None:
        limits.check_shape(options.shape, "--shape")


def _check_pairs(options: Options) -> None:
    reduction, divisor = options.reduction, options.normalization
    if reduction and divisor and (reduction == "sum") != (divisor == "none"):
        raise InputError(
            f"--reduction {reduction} contradicts --normalization {divisor}. Give only one."
        )
    if options.head is None and options.head_b is None:
        if options.head_bias is not None or options.device is not None:
            raise InputError("--head-bias and --device act on a head, so they need --head.")
    elif options.head is not None and (options.from_ not in (None, "logits") or options.shape):
        raise InputError(
            "--head gives logits in the hidden states' shape, so it contradicts --from and --shape."
        )
    if options.align_corners and not options.resize:
        raise InputError("--align-corners says how to resize, so it needs --resize.")
    if options.layer is not None and options.prototxt is None:
        raise InputError("--layer names a layer of a net, so it needs --prototxt FILE.")
    if options.prototxt is not None and options.like not in (None, "caffe"):
        raise InputError(f"--prototxt means --like caffe, so it contradicts --like {options.like}.")
