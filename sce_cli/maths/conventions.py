"""What each framework means by "the loss", as rows of data. See docs/frameworks.md."""

import math
from typing import NamedTuple

TOKEN_LOGPROBS = "token-logprobs"  # ln p of the token that was there, and of no other
KINDS = ("logits", "probabilities", "log-probabilities", TOKEN_LOGPROBS)
NORMALIZATIONS = ("weights", "valid", "full", "batch-size", "none")
LOGARITHMS = {"e": "ln", "2": "log2", "10": "log10"}
UNITS = {"e": "nats", "2": "bits", "10": "bans"}
BASES = tuple(LOGARITHMS)
PER = ("sample", "sequence", "position", "class", "label", "file")

ARRAYS = ("numpy", "torch", "jax")
DTYPES = ("float32", "float64", "float16", "bfloat16")
FLT_MIN = 2.0**-126
_EPSILON_BY_ITEM_SIZE = {2: 2.0**-10, 4: 2.0**-23, 8: 2.0**-52}


class Clip(NamedTuple):
    """Bounds on a probability before its logarithm is taken."""

    floor: float | None  # None: the machine epsilon of the input's type
    also_from_above: bool = False
    renormalizes: bool = False  # after the clip for indices, before it for soft targets
    before_complement: bool = False  # a binary p is clipped in its own type, then 1 - p is taken

    def bounds(self, float_size: int) -> tuple[float, float]:
        floor = self.floor or _EPSILON_BY_ITEM_SIZE.get(float_size, 2.0**-52)
        return floor, 1 - floor if self.also_from_above else 1.0


class Convention(NamedTuple):
    """One framework's defaults."""

    title: str
    axis: int | None = None
    kind: str = "logits"
    ignore_labels: tuple[int, ...] = ()
    index_normalization: str = "weights"
    soft_normalization: str = "weights"
    empty_mean: float = float("nan")
    softmax_floor: float | None = None
    probability_clip: Clip | None = None
    takes_either: bool = False  # logits or probabilities
    shifts: bool = False  # it scores each token of N×T×C logits against the next label
    image_axis: int | None = None  # the class axis of N×C×H×W, where that is another
    sums_row_means: bool = False  # its sum first takes the mean along the last axis

    @property
    def is_sure_of_its_axis(self) -> bool:
        """PyTorch's loss wants the classes second, but its models put them wherever they like."""
        return self.title not in ("PyTorch", "ONNX")


_BY_COUNT = Convention("", axis=-1, index_normalization="valid", soft_normalization="valid")

EXACT = Convention("sce", ignore_labels=(-100,))
CONVENTIONS = {
    "caffe": _BY_COUNT._replace(
        title="Caffe", axis=1, empty_mean=0.0, softmax_floor=FLT_MIN, probability_clip=Clip(1e-20)
    ),
    "torch": Convention("PyTorch", axis=1, ignore_labels=(-100,), soft_normalization="valid"),
    "keras": _BY_COUNT._replace(
        title="Keras",
        takes_either=True,
        empty_mean=0.0,
        probability_clip=Clip(1e-7, also_from_above=True, renormalizes=True),
    ),
    "tensorflow": _BY_COUNT._replace(title="TensorFlow"),
    "optax": _BY_COUNT._replace(title="optax"),
    "onnx": Convention("ONNX", axis=1),
    "transformers": Convention(
        "transformers", -1, "logits", (-100,), "weights", "valid", shifts=True, image_axis=1
    ),
    "sklearn": Convention(
        "scikit-learn",
        axis=-1,
        kind="probabilities",
        probability_clip=Clip(None, also_from_above=True),
    ),
}

OTHER_SPELLINGS = {
    "pytorch": "torch",
    "scikit-learn": "sklearn",
    "scikit_learn": "sklearn",
    "scikit": "sklearn",
    "tf": "tensorflow",
    "tf.keras": "keras",
    "jax": "optax",
    "flax": "optax",
    "onnxruntime": "onnx",
    "hf": "transformers",
    "huggingface": "transformers",
}


def framework_named(word: str) -> str:
    """Return the key of CONVENTIONS for any usual spelling."""
    return OTHER_SPELLINGS.get(word.casefold(), word.casefold())


# Where a framework's binary loss differs from its softmax loss.
BINARY_CONVENTIONS = CONVENTIONS | {
    "caffe": Convention("Caffe", None, "logits", (), "batch-size", "batch-size", 0.0),
    "torch": _BY_COUNT._replace(title="PyTorch", probability_clip=Clip(math.exp(-100))),
    "transformers": _BY_COUNT._replace(title="transformers"),
    "keras": CONVENTIONS["keras"]._replace(
        probability_clip=Clip(1e-7, also_from_above=True, before_complement=True),
        sums_row_means=True,
    ),
}

# Every floor that shows up as a cap on users' losses, for `sce doctor`.
KNOWN_FLOORS = {
    FLT_MIN: "Caffe's SoftmaxWithLoss",
    1e-20: "Caffe's MultinomialLogisticLoss",
    1e-7: "Keras, given probabilities,",
    2.0**-52: "scikit-learn, in float64,",
    2.0**-23: "scikit-learn, in float32,",
    1e-15: "an older scikit-learn",
}
