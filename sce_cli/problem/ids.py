"""The columns that name the rows in lists. They decide no number."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from sce_cli.base import names
from sce_cli.formats.columns import Column
from sce_cli.formats.source import Source, with_name
from sce_cli.problem.joins import Match

_MOST_COLUMNS = 8  # whose pairs are tried


def id_columns(
    source: Source, scores: list[Any], taken: set[Any], stated: str | None
) -> dict[str, list[str]]:
    """Return the columns that name the rows, by title."""
    keys = [c for c in source.beside(scores) if c not in taken and not c.has_fractions]
    words = filter(None, (stated or "").split(","))
    found = [column for word in words for column in with_name(keys, word.strip())]
    return {str(column.title or ""): column.words for column in found or _naming_the_rows(keys)}


def _naming_the_rows(keys: Sequence[Column]) -> list[Column]:
    """Return an id, text or the index; else the first two columns that do so together."""
    usable = [c for c in keys if not (names.is_label(c.key) or names.is_prediction(c.key))]
    usable = [c for c in usable if not names.is_lengths(c.key)]
    usable = [c for c in usable if not (c.place < 0 and not c.title and c.counts_up)]

    def rank(column: Column) -> tuple[bool, ...]:
        is_id, is_text = names.is_id(column.title or ""), names.is_text(column.key)
        return column.key == "id", is_id, is_text, column.is_unique, not column.is_index

    telling = (c for c in usable if _is_text(c) or names.names_rows(c.key) or c.is_unique)
    best = max(telling, key=rank, default=None)
    if best and (best.is_unique or names.is_text(best.key)):
        return [best]
    for pair in combinations(usable[:_MOST_COLUMNS], 2):
        if Match([(column, column) for column in pair]).is_key:
            return list(pair)
    # A site or a class says less about a row than its number does.
    if best and (names.names_rows(best.key) or 2 * len(best.counts) > len(best.ids)):
        return [best]
    return []


def _is_text(column: Column) -> bool:
    """A count that repeats, such as an age, would pass for the number of its row."""
    return column.has_words and (names.is_text(column.key) or column.ids.dtype.kind == "O")
