"""Every option that decides a number, declared once.

The command line and the commands that messages print are made from this table, and a test holds
the Python functions' keywords to it. It needs no NumPy, so `--help` is quick.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, NamedTuple

from sce_cli.base.notices import ALLOWABLE
from sce_cli.maths.conventions import BASES, CONVENTIONS, KINDS, NORMALIZATIONS

_CODES = tuple(ALLOWABLE)
REPEATABLE = ("pred", "ignore_label", "mask", "allow")
OWN, LISTS = "Common options", "Lists and gates"
HEAD = "Without saved logits"
READING, COUNTING, WEIGHING = "Reading the inputs", "Which positions count", "The formula"


class Declaration(NamedTuple):
    group: str
    help: str
    metavar: str | None = None  # None: a flag
    type: Any = str  # "input" for a file or typed values; a tuple for choices


def _option(*declaration: Any, default: Any = None) -> Any:
    """Declare an option. A default of None leaves the option to the framework or the prototxt."""
    return field(default=default, metadata={"declaration": Declaration(*declaration)})


@dataclass(eq=False, repr=False)
class Options:
    """The options as they were given, by their Python names."""

    label: str | None = _option(READING, "The column or array of labels.", "NAME")
    pred: Sequence[str] = _option(
        READING, "The columns of scores: a name, a,b,c, a..c or 'p_*'.", "NAMES", default=()
    )
    like: str | None = _option(
        READING, f"Follow one of {', '.join(CONVENTIONS)}.", "FRAMEWORK", tuple(CONVENTIONS)
    )
    from_: str | None = _option(
        READING,
        "The values are logits, probabilities, log-probabilities or token-logprobs.",
        "KIND",
        KINDS,
    )
    from_b: str | None = _option(READING, "The same for B, if it differs from A.", "KIND", KINDS)
    binary: bool = _option(READING, "Each value answers a yes-or-no question.", default=False)
    positive: str | None = _option(READING, "With --binary, the label that means yes.", "LABEL")
    axis: int | None = _option(READING, "The class axis; negative counts from the end.", "N", int)
    shape: Sequence[int] | None = _option(READING, "Reshape the logits, in C order.", "N,C,...")
    resize: bool = _option(
        READING, "Resize image logits bilinearly to the labels' size.", default=False
    )
    align_corners: bool = _option(READING, "Resize with the corners aligned.", default=False)
    header: bool | None = _option(READING, "Whether a table's first row holds names.")
    sheet: str | None = _option(READING, "Which sheet of a workbook.", "NAME")
    id: str | None = _option(
        READING, "Pair rows by these columns, or in order with none.", "COLUMNS"
    )
    names: Any = _option(
        READING, "Class names: a list, config.json, vocab.json or tokenizer.json.", "INPUT", "input"
    )
    first_label: int | None = _option(READING, "The label of the first class; default 0.", "N", int)
    prototxt: str | None = _option(
        READING, "Follow Caffe, with the settings of this net's loss layer.", "FILE", "input"
    )
    layer: str | None = _option(READING, "Which layer of the prototxt.", "NAME")

    tokens: str | None = _option(
        READING,
        "Score a reply's prompt, its generated tokens, or all.",
        "WHICH",
        ("prompt", "generated", "all"),
    )
    head: Any = _option(
        HEAD, "The input is hidden states; this is the output matrix or model.", "INPUT", "input"
    )
    head_bias: Any = _option(HEAD, "One value to add for each class.", "INPUT", "input")
    head_b: Any = _option(HEAD, "The head of B, if it differs from A's.", "INPUT", "input")
    device: str | None = _option(
        HEAD, "Multiply with PyTorch on this device, such as cuda.", "NAME"
    )

    allow: Sequence[str] = _option(
        READING, "Go on past the stop with this code, or several.", "CODE", _CODES, default=()
    )
    ignore_label: Sequence[int] = _option(
        COUNTING, "Leave out the positions with this label, or several.", "N", int, default=()
    )
    mask: Any = _option(
        COUNTING, "Leave out where this is 0, or past these lengths; or none.", "INPUT", "input"
    )
    shift: bool | None = _option(COUNTING, "Score each token against the next label, or do not.")

    vocab_size: int | None = _option(
        READING, "Only the first N classes exist; the rest are padding.", "N", int
    )
    soft_cap: float | None = _option(WEIGHING, "Cap the logits softly, as C·tanh(z/C).", "C", float)
    temperature: float = _option(WEIGHING, "Divide the logits by this.", "T", float, default=1.0)
    base: str = _option(
        WEIGHING, "The base of the logarithm: e (default), 2 or 10.", "BASE", BASES, default="e"
    )
    normalization: str | None = _option(
        WEIGHING,
        "The divisor: weights (default), valid, full, batch-size or none.",
        "DIVISOR",
        NORMALIZATIONS,
    )
    reduction: str | None = _option(
        WEIGHING, "mean (default), or sum to divide by nothing.", "HOW", ("mean", "sum")
    )
    class_weights: Any = _option(WEIGHING, "One weight per class.", "INPUT", "input")
    sample_weights: Any = _option(WEIGHING, "One weight per sample or position.", "INPUT", "input")
    pos_weight: Any = _option(
        WEIGHING, "With --binary, a factor on yes: one, or one per label.", "INPUT", "input"
    )
    label_smoothing: float = _option(
        WEIGHING, "Spread this share of each target over all classes.", "X", float, default=0.0
    )
    z_loss: float = _option(
        WEIGHING, "Add this times the mean of (ln Σ exp z)².", "S", float, default=0.0
    )
    loss_weight: float | None = _option(WEIGHING, "A factor on the loss.", "X", float)

    against: Any = _option(
        OWN, "Judge this saved gradient against the exact one.", "INPUT", "input"
    )
    by: Any = _option(
        LISTS, "List by group, from one value per sample or position.", "INPUT", "input"
    )

    def given(self, command: str) -> dict[str, Any]:
        """Return the options that this command takes, where they are not at their default."""
        given = {}
        for name in taken_by(command):
            value, default = getattr(self, name), getattr(Options, name)
            if value is not None and (default is None or value != default):
                given[name] = value
        return given

    def words(self, command: str) -> list[str]:
        """Return the options as the words of a command line."""
        words = []
        for name, value in self.given(command).items():
            if isinstance(value, bool):
                words.append(flag(name) if value else f"--no-{name}")
            elif name == "shape":
                words += [flag(name), ",".join(map(str, value))]
            elif isinstance(value, tuple):
                words += [word for each in value for word in (flag(name), str(each))]
            else:
                words += [flag(name), str(value)]
        return words


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


DECLARED: dict[str, Declaration] = {f.name: f.metadata["declaration"] for f in fields(Options)}

_VALUES = (
    *("label", "pred", "like", "from_", "binary", "axis", "shape"),
    *("header", "sheet", "id", "names", "allow"),
)
_SOFTMAX = ("vocab_size", "soft_cap", "temperature")
_HEAD = ("head", "head_bias", "device")
_NET = ("prototxt", "layer")
_LABELS = ("positive", "first_label", "ignore_label", "mask", "shift", "base")
_RESIZING = ("resize", "align_corners")
_WEIGHTS = (
    *("normalization", "reduction", "class_weights", "sample_weights", "label_smoothing"),
    *("pos_weight", "z_loss", "loss_weight"),
)
_TAKEN = {
    "loss": ("by", "tokens", *_HEAD, *_VALUES, *_SOFTMAX, *_NET, *_LABELS, *_RESIZING, *_WEIGHTS),
    "softmax": (*_HEAD, *_VALUES, *_SOFTMAX, *_NET),
    "grad": ("against", *_VALUES, *_SOFTMAX, *_NET, *_LABELS, *_WEIGHTS),
    "check": (
        *("like", "from_", "ignore_label", "shift", "soft_cap", "temperature", "base"),
        *(
            "normalization",
            "reduction",
            "class_weights",
            "label_smoothing",
            "z_loss",
            "loss_weight",
        ),
    ),
    "sanity": (*_HEAD, *_VALUES, *_SOFTMAX, *_NET, *_LABELS),
    "doctor": (*_HEAD, *_VALUES, *_SOFTMAX, *_NET, *_LABELS, *_RESIZING, *_WEIGHTS),
    "compare": (
        "by",
        "tokens",
        *_HEAD,
        "head_b",
        *_VALUES,
        *_SOFTMAX,
        "from_b",
        *_LABELS,
        *_RESIZING,
    ),
    "rank": (*_VALUES, *_SOFTMAX, *_LABELS, *_RESIZING, "class_weights", "sample_weights"),
    "calibrate": (*_HEAD, *_VALUES, *_SOFTMAX, *_NET, *_LABELS, *_RESIZING),
}


@cache
def taken_by(command: str) -> tuple[str, ...]:
    return tuple(name for name in DECLARED if name in _TAKEN[command])
