"""Which of a file's named arrays plays a role. Each function gives the candidates for one."""

import re
from math import prod

from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import is_piped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.formats.bundles import Bundle, Stored
from sce_cli.formats.source import with_usual_name

_ASIDE = (
    *names.ALL_WEIGHTS,
    *names.MASKS,
    *names.CLASS_NAMES,
    *names.HIDDEN,
    names.WITNESS,
    "fold",
)


def free_arrays(bundle: Bundle, taken: set[Stored]) -> list[Stored]:
    """Return the arrays that nothing else claims."""
    return [
        part
        for part in bundle.parts
        if part not in taken and part.key not in _ASIDE and not part.names_rows
        if not names.is_lengths(part.title) and not _holds_predicted_classes(part, bundle)
    ]


def _holds_predicted_classes(part: Stored, bundle: Bundle) -> bool:
    """Return whether it is named as predictions, holds whole numbers, and is not the largest."""
    if not names.is_prediction(part.title) or (array := part.glimpse) is None:
        return False
    if sum(prod(other.shape) >= prod(part.shape) for other in bundle.parts) < 2:
        return False
    return part.kind != "f" or not (is_piped(array) or any((x % 1).any() for _, x in pieces(array)))


def scores(bundle: Bundle, free: list[Stored], kind: str) -> list[Stored]:
    """Return the arrays named as scores, or else those that are not named as labels."""
    if named := with_usual_name(free, names.OF_KIND[kind], names.SCORES):
        return named
    for hidden in with_usual_name(bundle.parts, names.HIDDEN):
        raise InputError(
            f"{bundle.describe([hidden])} holds hidden states, and no logits. Give the model's "
            f"folder or its output matrix to --head, or if these are logits, pick {hidden.title}."
        )
    return _unnamed_scores(bundle, free)


def hidden_states(bundle: Bundle, free: list[Stored]) -> list[Stored]:
    named = with_usual_name(bundle.parts, names.HIDDEN, ("hidden",))
    return named or _unnamed_scores(bundle, [part for part in free if part.key != "logits"])


def _unnamed_scores(bundle: Bundle, free: list[Stored]) -> list[Stored]:
    rest = [part for part in free if not names.is_label(part.title)]
    return [part for part in rest if len(rest) == 1 or part.kind == "f"] or _the_only_one(bundle)


def prefix_of(title: str) -> str:
    return names.key(re.sub(r"[^/_]*$", "", title))


def labels_beside(
    logits: Stored, free: list[Stored], usual_names: tuple[tuple[str, ...], ...]
) -> list[Stored]:
    """Return the arrays named as labels, first those with the logits' prefix, as val_ or val/."""
    prefix = prefix_of(logits.title)
    for usual in usual_names:
        if found := [p for p in free if names.key(p.title) in {prefix + name for name in usual}]:
            return found
    # Labels in another group belong to that group's own logits, if it has any.
    claimed = {_group(part) for part in with_usual_name(free, names.SCORES)} - {_group(logits)}
    if found := with_usual_name([p for p in free if _group(p) not in claimed], *usual_names):
        return found
    return free if len(free) == 1 and free[0].kind in "iu" and logits.kind == "f" else []


def in_their_own_file(
    bundle: Bundle,
    free: list[Stored],
    usual_names: tuple[tuple[str, ...], ...],
    keys: frozenset[str],
) -> list[Stored]:
    """Return the arrays with one of these names, or else what is left beside the scores' `keys`."""
    if named := with_usual_name(bundle.parts, *usual_names) or _the_only_one(bundle):
        return named
    known = with_usual_name(free, (*names.SCORES, *names.LABELS))
    return [part for part in free if part.key not in keys and part not in known]


def other_labels(labels: Stored, free: list[Stored]) -> list[Stored]:
    """Return the arrays that could be the labels too. Ids and masks have their shape by design."""
    return [
        part
        for part in free
        if _group(part) == _group(labels) and not part.key.endswith(("_ids", "mask"))
        if part.shape == labels.shape and part.kind in "iuO"
    ]


def _the_only_one(bundle: Bundle) -> list[Stored]:
    return bundle.parts if len(bundle.parts) == 1 else []


def _group(part: Stored) -> str:
    return part.title.rpartition("/")[0]
