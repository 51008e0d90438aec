"""How sure it is that some columns are the classes, given the labels and the columns' looks."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from sce_cli.base import names
from sce_cli.base.notices import Notice
from sce_cli.base.words import listed, quoted
from sce_cli.inputs.columns import Column, titles
from sce_cli.inputs.decide import Candidate, Clues
from sce_cli.inputs.sheets import Sheet, numbers_of

_MANY_ROWS_PER_CLASS = 10
_MOST_RIVALS = 12
_separators = re.compile(r"[-_.:/(\[)\]]").finditer


def spellings_of(column: Column) -> set[str]:
    """Return the title, and each part before or after a separator: p_oak may be the class oak."""
    key = column.key
    parts = {
        p for cut in _separators(key) for p in (key[: cut.start()], key[cut.end() :].rstrip(")]"))
    }
    return {key, *(part for part in parts if not part.isdigit())}


def is_a_label(column: Column, clues: Clues) -> bool:
    """Return whether a label is this column's name, which shows that it is a class."""
    return column.key in clues.labels.words


def _labelled(columns: list[Column], clues: Clues) -> set[Column] | None:
    """Return the columns that the labels name, or None if the labels are not their names."""
    words = clues.labels.words
    if not words or (clues.labels.indices and not words <= {column.key for column in columns}):
        return None
    found = {column: spellings_of(column) & words for column in columns}
    return {c for c in columns if found[c]} if set().union(*found.values()) == words else None


def _classes_needed(clues: Clues) -> int:
    """Return how many classes the indices call for. Without a 0, they may count from 1."""
    indices = clues.labels.indices
    return max(indices, default=0) + (
        0 in indices or clues.settings.options.first_label is not None
    )


def labels_need_more(some: list[Column], every: list[Column], clues: Clues) -> bool:
    """Return whether the labels fit all these columns, and do not fit only some of them."""
    if len(some) == len(every) or clues.settings.binary:
        return False
    if _labelled(every, clues) is not None:
        return _labelled(some, clues) is None
    return len(some) < _classes_needed(clues) <= len(every)


def never_the_label(columns: list[Column], clues: Clues) -> list[Column]:
    if (labelled := _labelled(columns, clues)) is not None:
        return [column for column in columns if column not in labelled]
    return [column for place, column in enumerate(columns) if place not in clues.labels.indices]


def stretches(columns: list[Column]) -> list[list[Column]]:
    """Return the columns in groups of direct neighbours."""
    ordered = sorted(columns, key=lambda column: column.place)
    cuts = [at for at in range(1, len(ordered)) if ordered[at].place > ordered[at - 1].place + 1]
    return [ordered[start:stop] for start, stop in pairwise([0, *cuts, len(ordered)])]


def _main_stretch(columns: list[Column]) -> list[Column]:
    return max(stretches(columns), key=len)


def _with_one_prefix(columns: list[Column]) -> list[Column]:
    """Return the columns that share the commonest first word, if three or more do."""
    prefixes = [column.key.partition("_")[0] for column in columns]
    prefix, count = Counter(prefixes).most_common(1)[0]
    return [c for c, own in zip(columns, prefixes, strict=True) if own == prefix and count > 2]


def warning(sheet: Sheet, text: str) -> Notice:
    return Notice("doubtful-column", "warning", f"In {sheet.name}, {text}.")


def judged(columns: list[Column], sheet: Sheet, clues: Clues) -> Candidate:
    """Return columns that no evidence chose as a candidate, with its rivals and its warnings."""
    advice = f"and is taken as a class. If it is none, pick the classes: {sheet.name}:a,b,c"
    doubts = [f"{oddity}, {advice}" for oddity in [_oddity(columns, sheet, clues)] if oddity]
    if not sheet.header or not clues.labels.rows or clues.settings.binary:
        return Candidate(columns, (), tuple(warning(sheet, text) for text in doubts))
    unused = never_the_label(columns, clues)
    is_telling = unused and columns[2:] and would_show_all(len(columns), clues.labels.rows)
    alike = _with_one_prefix(columns)
    for main in [alike] * bool(is_telling or _labelled(alike, clues)) + [
        _main_stretch(columns)
    ] * bool(is_telling):
        apart = sorted(set(columns) - set(main), key=lambda column: column.place)
        if main[1:] and 0 < len(apart) == len(unused) and not never_the_label(main, clues):
            return Candidate(main, [columns])
    if is_telling:
        doubts.append(
            f"column {listed(quoted(c.title) for c in unused)} is never the label in "
            f"{clues.labels.rows:,} rows. If not all of {listed(map(str, columns))} are classes, "
            f"pick those that are: {sheet.name}:a,b,c"
        )
    # A few rows cannot use every class, and numbered columns belong together.
    is_open = unused and clues.labels.rows >= 3 * len(columns) and not numbers_of(columns)
    rivals = _narrower(columns, unused, clues) if is_open else []
    return Candidate(columns, rivals, tuple(warning(sheet, text) for text in doubts))


def would_show_all(classes: int, rows: int) -> bool:
    """Return whether so many labels seldom miss a class, if the classes are equally common."""
    is_likely = rows >= 20 and classes * (1 - 1 / classes) ** rows < 0.2
    return is_likely or rows >= _MANY_ROWS_PER_CLASS * classes


def _narrower(columns: list[Column], unused: list[Column], clues: Clues) -> list[list[Column]]:
    """Return the smaller sets of these columns that the labels would fit too."""
    if _labelled(columns, clues) is not None:
        dropped = [unused, *([column] for column in unused[:_MOST_RIVALS] if unused[1:])]
    else:
        spare, count = (
            len(columns) - max(clues.labels.indices, default=len(columns)) - 1,
            len(columns),
        )
        starts = range(min(spare, _MOST_RIVALS) + 1 if spare > 0 else 0)
        dropped = [columns[:start] + columns[count - spare + start :] for start in starts]
        dropped += [
            [c] for c in columns if spare > 0 and count <= _MOST_RIVALS and [c] not in dropped
        ]
    rivals = [[c for c in columns if c not in gone] for gone in map(set, dropped)]
    return [rival for rival in rivals if rival[1:]]


def _oddity(columns: list[Column], sheet: Sheet, clues: Clues) -> str | None:
    """Return what sets a column apart from the other classes, if anything does."""
    whole = [column for column in columns if column.is_whole and np.isfinite(column.numbers[0])]
    whole = whole if sheet.rows > 2 else []
    if not sheet.header:
        first = sheet.columns[0]
        like_ids = columns[2:] and first in whole and columns[1] not in whole and first.is_unique
        return "column 1 holds only whole numbers, unlike the rest" if like_ids else None
    main = set(_main_stretch(columns))
    if 1 < len(main) < len(columns) and (never_the_label(columns, clues) or not clues.labels.rows):
        return f"{titles([column for column in columns if column not in main])} stands apart"
    if clues.kind != "logits":
        return None
    if 0 < len(whole) < len(columns) - 1:
        return f"{titles(whole)} holds only whole numbers, unlike the rest"
    for column in columns:
        is_named_so = column.key in (*names.MEASURES, *names.CONFIDENCES)
        could_be_so = (is_named_so and column.numbers.min() >= 0) or names.names_rows(column.key)
        if could_be_so and not is_a_label(column, clues):
            return f"{titles([column])} may be what its name says"
    return None
