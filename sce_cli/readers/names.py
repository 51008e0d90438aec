"""The usual names of arrays, keys and columns."""

import re

OF_KIND = {
    "logits": ("logits", "logit"),
    "probabilities": ("probabilities", "probability", "probs", "prob", "proba", "y_prob"),
    "log-probabilities": ("log_probabilities", "log_probs", "log_prob", "logprobs"),
}
LOGITS = (
    *(name for of_kind in OF_KIND.values() for name in of_kind),
    *("scores", "score", "predictions", "prediction", "preds", "pred", "y_pred", "y_score"),
    *("outputs", "output"),
)
LABELS = (
    *("labels", "label", "targets", "target", "y_true", "true_label", "true_class", "label_ids"),
    *("label_id", "class_id", "ground_truth", "truth", "gt"),
)
MAYBE_LABELS = ("y", "class", "input_ids")  # only where none of the above is present
WEIGHTS = ("weights", "weight")
CLASS_NAMES = ("class_names", "classes")
WEIGHTS_AND_MASKS = (
    *WEIGHTS,
    *("sample_weights", "sample_weight", "class_weights", "class_weight"),
    *("attention_mask", "loss_mask"),
)
ASIDE = (*WEIGHTS_AND_MASKS, *CLASS_NAMES, "fold")  # neither a class nor the labels
DERIVED = ("pred", "predicted", "prediction", "confidence", "entropy", "nll", "loss")  # as columns


def key(name: str) -> str:
    """A name as it is compared: in any letter case, without its path in a nested file."""
    return name.rpartition("/")[2].strip().casefold().replace(" ", "_")


def is_label(name: str) -> bool:
    return key(name) in LABELS + MAYBE_LABELS


def is_id(name: str) -> bool:
    """id, sample_id, ImageId."""
    named_so = (
        key(name) in ("id", "ids") or key(name).endswith("_id") or re.search("[a-z]I[dD]$", name)
    )
    return bool(named_so) and not is_label(name)


def is_index(name: str) -> bool:
    """What pandas and spreadsheets call their row numbers."""
    return bool(
        re.fullmatch(r"|#|index|idx|unnamed:_\d+(\.\d+)?", name.casefold().replace(" ", "_"))
    )
