"""The usual names of arrays, keys and columns. A name counts only where the values bear it out."""

import re
from collections.abc import Sequence
from functools import lru_cache

OF_KIND = {
    "logits": ("logits", "logit"),
    "probabilities": (
        *("probabilities", "probability", "probs", "prob", "proba", "probas", "p", "pr"),
        *("y_prob", "y_probs", "y_proba", "pred_prob", "pred_proba", "predicted_probability"),
    ),
    "log-probabilities": (
        "log_probabilities",
        "log_probs",
        "log_prob",
        "logprobs",
        "logprob",
        "logp",
        "log_p",
    ),
    "token-logprobs": ("token_logprobs", "token_log_probs", "per_token_logps", "logps"),
}
# Scores where they hold fractions, and predicted classes where they do not.
PREDICTIONS = ("predictions", "prediction", "preds", "pred", "y_pred", "predicted", "y_hat", "yhat")
_OF_YES = ("pred", "prediction", "prob", "proba", "probability")
PROBABILITY_OF_YES = (*_OF_YES, *(f"y_{name}" for name in _OF_YES))
ANY_KIND = ("scores", "score", "y_score", "outputs", "output", ".fitted", *PREDICTIONS)
SCORES = (*(name for of_kind in OF_KIND.values() for name in of_kind), *ANY_KIND)
LABELS = (
    *("labels", "label", "targets", "target", "y_true", "true_label", "true_class", "label_ids"),
    *("label_id", "class_id", "ground_truth", "truth", "gt"),
)
MAYBE_LABELS = ("y", "class", "input_ids")  # only where none of the above is present
LAST_LABELS = ("actual", "true", "gold", "y_test", "y_val", "answer")
SHIFTED_LABELS = ("shift_labels",)
LABEL_TIERS = (SHIFTED_LABELS, LABELS, MAYBE_LABELS, LAST_LABELS)
HIDDEN = ("hidden_states", "last_hidden_state", "hidden_state", "last_hidden_states")
WITNESS = "last_logits"  # the model's own, beside its hidden states
WEIGHTS = ("weights", "weight")
ALL_WEIGHTS = (*WEIGHTS, "sample_weights", "sample_weight", "class_weights", "class_weight")
MASKS = ("loss_mask", "attention_mask")
CLASS_NAMES = ("class_names", "classes")
COUNTERS = (
    "fold",
    "epoch",
    "step",
    "seed",
    "split",
    "batch",
    "iteration",
    "run",
    "row",
    "correct",
    "is_correct",
)
MEASURES = ("loss", "nll", "ce", "log_loss", "logloss", "cross_entropy", "entropy", "margin")
# What follows a family's word in a column that sums up the others, as in logit_max.
SUMMARIES = (
    *("max", "min", "mean", "sum", "std", "margin", "lse", "top", "best"),
    *("true", "pred", "predicted", "label", "class", "correct", "target"),
)
CONFIDENCES = ("confidence", "conf", "max_prob", "top_prob", "certainty")
_TEXTS = (
    "text",
    "token",
    "word",
    "sentence",
    "comment",
    "comments",
    "note",
    "notes",
    "name",
    "title",
    "file",
    "path",
)


# Several rules ask the same of each column, and a table may have 100,000.
_remembered = lru_cache(maxsize=2**17)


def key(name: str) -> str:
    """Return a name as it is compared: in any letter case, and with _ for a space."""
    return name.strip().casefold().replace(" ", "_")


@_remembered
def last_key(path: str) -> str:
    """Return the key of a path's last part: eval/logits gives logits."""
    return key(path.rpartition("/")[2])


@_remembered
def is_label(name: str) -> bool:
    return any(last_key(name) in tier for tier in LABEL_TIERS)


def is_id(name: str) -> bool:
    """Return whether this names an id, as id, sample_id and ImageId do."""
    named_so = (
        last_key(name) in ("id", "ids")
        or key(name).endswith("_id")
        or re.search("[a-z]I[dD]$", name)
    )
    return bool(named_so) and not is_label(name)


def is_index(name: str) -> bool:
    """Return whether this is what pandas and spreadsheets call their row numbers."""
    return bool(re.fullmatch(r"|#|index|idx|unnamed:_\d+(\.\d+)?", key(name)))


@_remembered
def names_rows(name: str) -> bool:
    return is_id(name) or is_index(name)


def is_lengths(name: str) -> bool:
    """Return whether this names the lengths of sequences, as seq_len and target_lengths do."""
    return bool(re.fullmatch(r"(seq|sequence|target|label|valid)?_?len(gth)?s?", last_key(name)))


def is_text(name: str) -> bool:
    return key(name) in _TEXTS


@_remembered
def is_prediction(name: str) -> bool:
    """Return whether this names a prediction, as y_pred and PredictedClass do."""
    return last_key(name) in PREDICTIONS or bool(
        re.fullmatch(
            r"(pred(icted|iction)?|top|argmax)_?(label|class|id|idx|index)?s?", last_key(name)
        )
    )


def hints_at_a_score(name: str) -> bool:
    """Return whether this has a word for a score in it, as y_pred_proba and oof_lgbm do."""
    return any(word in key(name) for word in ("pred", "prob", "logit", "oof"))


def kind_in(keys: Sequence[str]) -> str | None:
    """Return the kind that all these names spell out, as logit_0 and y_prob do."""
    for kind, word in (("logits", "logit"), ("probabilities", r"(?<!log)(?<!log_)prob|^p(_|$)")):
        if all(re.search(word, each) for each in keys):
            return kind
    return None
