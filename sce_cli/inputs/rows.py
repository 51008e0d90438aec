"""Lining up the rows of labels or weights with those of the logits."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from sce_cli.arrays.scratch import in_memory
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import note
from sce_cli.base.words import counted, listed, quoted
from sce_cli.inputs.picked import INDEX, Picked
from sce_cli.problem.data import Data


def joined(partner: Picked, logits: Picked) -> Data:
    """The partner's rows in the order of the logits' ids."""
    data = partner.data
    shared = [key for key in logits.keys if key in partner.keys and key != INDEX]
    shared = sorted(
        (key for key in shared if not names.is_label(key) and not names.is_prediction(key)),
        key=lambda name: (name != "id", not names.is_id(name)),
    )
    if not shared:
        _refuse_hidden_join(partner, logits)
        return data
    key = shared[0]
    wanted, given = _ids(logits, key), _ids(partner, key)
    if wanted == given:
        return data
    for side, ids in ((logits, wanted), (partner, given)):
        repeat, count = Counter(ids).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"The {key} {quoted(repeat)} occurs {count} times in {side.data.source}, so the "
                "two files cannot be joined on it. Make it unique, or put the rows in one order."
            )
    row_of = {name: row for row, name in enumerate(given)}
    if missing := [name for name in wanted if name not in row_of]:
        raise InputError(
            f"{data.source} has no row for the {key} {listed(map(quoted, missing), 5)} of "
            f"{logits.data.source}. Add the missing rows."
        )
    spare = len(given) - len(wanted)
    left_over = f"; {counted(spare, 'row')} left over" if spare else ""
    note("joined", f"Joining {data.source} to {logits.data.source} on {key}{left_over}.")
    rows = [row_of[name] for name in wanted]
    lines = [data.lines[row] for row in rows] if data.lines else []
    return replace(data, values=in_memory(data.values)[rows], lines=lines)


def require_ids(mask: Picked, labels: Data, logits: Picked) -> None:
    """Once a join has moved the labels, a mask without ids could be in the order of either file."""
    if not (mask.keys.keys() & logits.keys.keys()) - {INDEX}:
        raise InputError(
            f"{labels.source} has its rows in another order than {logits.data.source}, and "
            f"{mask.data.source} has no ids to show which it follows. Make the mask a column of "
            "one of them."
        )


def ids_of(logits: Picked, labels: str | None) -> Callable[[], Sequence[str]] | None:
    """What names the rows: an id, else text, else the index. Never the column `labels`."""
    keys = [key for key in logits.keys if not (names.is_label(key) or names.is_prediction(key))]
    keys = [key for key in keys if not labels or key != names.key(labels)]
    keys.sort(
        key=lambda key: (key != "id", not names.is_id(key), not names.is_text(key), key == INDEX)
    )
    return logits.keys[keys[0]] if keys else None


def _ids(side: Picked, key: str) -> list[str]:
    return [unicodedata.normalize("NFC", text).removesuffix(".0") for text in side.keys[key]()]


def _refuse_hidden_join(partner: Picked, logits: Picked) -> None:
    """The same ids in another order, under other names or as an index, may or may not be a join."""
    if not partner.keys:
        return
    own = {frozenset(ids): (key, ids) for key in logits.keys if (ids := _ids(logits, key))}
    for key in partner.keys:
        given = _ids(partner, key)
        own_key, wanted = own.get(frozenset(given), (key, given))
        if wanted != given and len(set(given)) == len(given):
            raise InputError(
                f"The {own_key or 'index'} of {logits.data.source} and the {key or 'index'} of "
                f"{partner.data.source} hold the same values in different orders. Name both id to "
                "join on them, or drop one to pair the rows in order."
            )
