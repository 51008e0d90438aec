"""The parts that an input can play. A new one is a line here, and a field of `Inputs`."""

from typing import Literal, NamedTuple

from sce_cli.base import names


class Role(NamedTuple):
    """`name` is the field of `Inputs`. The first tier of `usual_names` that matches is used."""

    name: str
    title: str  # in the reading
    option: str | None  # None for a positional argument
    usual_names: tuple[tuple[str, ...], ...]
    lines_up_with: Literal["positions", "classes"] = "positions"

    @property
    def holds_scores(self) -> bool:
        """Return whether it has a value for each class at each position."""
        return self.name in ("logits", "other")

    @property
    def noun(self) -> str:
        return self.title.replace("-", " ")


LOGITS = Role("logits", "logits", None, ())
OTHER = Role("other", "logits", None, ())  # the B of `compare`
AGAINST = Role("other", "gradient", "against", (("grad", "gradient", "gradients", "dlogits"),))
LABELS = Role("labels", "labels", None, names.LABEL_TIERS)
MASK = Role("mask", "mask", "mask", (*((name,) for name in names.MASKS), ("mask", "valid")))
GROUPS = Role("groups", "groups", "by", (("groups", "group"),))
POS_WEIGHT = Role("pos_weight", "class-weights", "pos_weight", (("pos_weight",),), "classes")
SAMPLE_WEIGHTS = Role(
    "sample_weights",
    "sample-weights",
    "sample_weights",
    (("sample_weights", "sample_weight"), names.WEIGHTS),
)
CLASS_WEIGHTS = Role(
    "class_weights",
    "class-weights",
    "class_weights",
    (("class_weights", "class_weight"), names.WEIGHTS),
    "classes",
)
# In the order in which they are read.
ROLES = (LOGITS, OTHER, LABELS, AGAINST, MASK, SAMPLE_WEIGHTS, GROUPS, CLASS_WEIGHTS, POS_WEIGHT)
# These are only ever found beside another input.
INPUT_IDS = Role("input_ids", "input-ids", None, (("input_ids",),))
LABELS_OF_B = Role("labels_of_b", "labels", None, names.LABEL_TIERS)
