"""The candidates among a file's named arrays for each role, in tiers."""

import re
from collections.abc import Iterator
from math import prod

from sce_cli.arrays.boxes import pieces
from sce_cli.arrays.scratch import is_piped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.inputs.settle import Candidate, each_alone
from sce_cli.problem.roles import LABELS, Role
from sce_cli.sources.bundles import Bundle, Stored
from sce_cli.sources.source import with_usual_name

_ASIDE = (*names.ALL_WEIGHTS, *names.MASKS, *names.CLASS_NAMES, *names.HIDDEN, "fold")


def _holds_predicted_classes(part: Stored, bundle: Bundle) -> bool:
    """Return whether it is named as predictions, holds whole numbers, and is not the largest."""
    if not names.is_prediction(part.title) or (array := part.glimpse) is None:
        return False
    if sum(prod(other.shape) >= prod(part.shape) for other in bundle.parts) < 2:
        return False
    return part.kind != "f" or not (is_piped(array) or any((x % 1).any() for _, x in pieces(array)))


def free_arrays(bundle: Bundle, taken: set[Stored]) -> list[Stored]:
    """Return the arrays that nothing else claims."""
    return [
        part
        for part in bundle.parts
        if part not in taken and part.key not in _ASIDE and not part.names_rows
        if not names.is_lengths(part.title) and not _holds_predicted_classes(part, bundle)
    ]


def score_tiers(bundle: Bundle, free: list[Stored], kind: str) -> Iterator[list[Candidate]]:
    """Yield the arrays named as scores, then those that are not named as labels."""
    yield each_alone(with_usual_name(free, names.OF_KIND[kind], names.SCORES))
    for hidden in with_usual_name(bundle.parts, names.HIDDEN):
        raise InputError(
            f"{bundle.describe([hidden])} holds hidden states, and no logits. Give the model's "
            f"folder or its output matrix to --head, or if these are logits, pick {hidden.title}."
        )
    yield from _unnamed_scores(bundle, free)


def hidden_tiers(bundle: Bundle, free: list[Stored]) -> Iterator[list[Candidate]]:
    yield each_alone(with_usual_name(bundle.parts, names.HIDDEN, ("hidden",)))
    yield from _unnamed_scores(bundle, [part for part in free if part.key != "logits"])


def _unnamed_scores(bundle: Bundle, free: list[Stored]) -> Iterator[list[Candidate]]:
    rest = [part for part in free if not names.is_label(part.title)]
    yield each_alone(part for part in rest if len(rest) == 1 or part.kind == "f")
    yield _the_only_array(bundle)


def own_label_tiers(
    free: list[Stored], logits: Stored, usual_names: tuple[tuple[str, ...], ...]
) -> Iterator[list[Candidate]]:
    """Yield the arrays named as labels, first those with the logits' prefix, as val_ or val/."""
    prefix = re.sub(r"[^/_]*$", "", logits.title)
    for usual in usual_names:
        yield each_alone(
            p for p in free if names.key(p.title) in {names.key(prefix) + n for n in usual}
        )
    # Labels in another group belong to that group's own logits, if it has any.
    claimed = {_group(part) for part in with_usual_name(free, names.SCORES)} - {_group(logits)}
    yield each_alone(with_usual_name([p for p in free if _group(p) not in claimed], *usual_names))
    if len(free) == 1 and free[0].kind in "iu" and logits.kind == "f":
        yield each_alone(free)


def partner_tiers(
    bundle: Bundle, free: list[Stored], role: Role, keys: frozenset[str]
) -> Iterator[list[Candidate]]:
    """Yield the arrays named for this role, then what is left beside the logits' `keys`."""
    yield each_alone(with_usual_name(bundle.parts, *role.usual_names))
    rest = [part for part in free if part.key not in keys or not part.title]
    is_labels = role.name == LABELS.name
    if len(rest) == 2 and is_labels:
        rest = [part for part in rest if part.kind in "iu"]
    elif len(bundle.parts) > 1 and (not is_labels or with_usual_name(rest, names.SCORES)):
        rest = [p for p in rest if not with_usual_name([p], names.SCORES, *names.LABEL_TIERS)]
    yield each_alone(rest)
    yield _the_only_array(bundle)


def other_labels(labels: Stored, free: list[Stored]) -> list[Stored]:
    """Return the arrays that could be the labels too. Ids and masks have their shape by design."""
    return [
        part
        for part in free
        if _group(part) == _group(labels) and not part.key.endswith(("_ids", "mask"))
        if part.shape == labels.shape and part.kind in "iuO"
    ]


def _the_only_array(bundle: Bundle) -> list[Candidate]:
    return each_alone(bundle.parts) if len(bundle.parts) == 1 else []


def _group(part: Stored) -> str:
    return part.title.rpartition("/")[0]
