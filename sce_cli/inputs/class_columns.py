"""The rules that say which columns of a table are the classes. docs/inputs.md states them."""

from itertools import islice

import numpy as np

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice
from sce_cli.base.words import quoted
from sce_cli.inputs import class_doubts, evidence
from sce_cli.inputs.class_doubts import is_a_label, labels_need_more
from sce_cli.inputs.columns import GLANCE, Column, titles
from sce_cli.inputs.decide import Candidate, Clues
from sce_cli.inputs.label_columns import free_columns, named_labels
from sce_cli.inputs.sheets import Sheet, in_order_of_numbers
from sce_cli.inputs.source import with_usual_name
from sce_cli.maths import core
from sce_cli.readers import cells

_TELLING_ROWS = 5  # in fewer, a logit may be whole, or equal to a probability, by chance
_MEASURES = (*names.MEASURES, *names.CONFIDENCES, *names.ALL_WEIGHTS, *names.SCORES)


def a_plain_matrix(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose all of a DataFrame of numbers whose columns were never given names."""
    is_unnamed = sheet.table.subscripts == tuple(range(len(sheet.columns)))
    is_plain = is_unnamed and all(c.kind == "numbers" and c not in clues.taken for c in sheet.parts)
    return [Candidate(sheet.parts)] if is_plain else []


def named_scores(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose a column of lists, or for a binary model of numbers, that is named as scores."""
    tiers = names.OF_KIND[clues.kind], names.SCORES
    found = with_usual_name(_lists(sheet, clues), *tiers)
    if (clues.settings.binary or not clues.settings.has_classes) and not found:
        found = with_usual_name([c for c in _possible(sheet, clues) if "/" not in c.key], *tiers)
    return [_candidate([column], clues) for column in found]


def families_and_runs(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose each family of names, and each run of neighbours that sums to 1."""
    if not sheet.header:
        return []
    possible, are_logs = _possible(sheet, clues), clues.kind == "log-probabilities"
    numeric = [column for column in possible if column.kind == "numbers"]
    # In a row or two, logits may sum to 1 by chance.
    seeks_runs = not clues.settings.binary and (sheet.rows > 2 or clues.kind != "logits")
    runs = evidence.longest_runs(numeric, are_logs) if seeks_runs else []
    if runs and len(runs[0]) == len(sheet.columns) and clues.kind != "logits":
        return [_of_run(runs[0], sheet, clues)]  # as `sce softmax` writes them
    families = [f for f in evidence.families(possible) if _bears_out(f, numeric, clues)]
    families = [f for f in families if not any(_completes(run, f.columns, clues) for run in runs)]
    runs = [
        run for run in runs if not any(_is_no_better(run, f.columns, are_logs) for f in families)
    ]
    wanted = [f for f in families if f.kind == clues.kind] or [f for f in families if not f.kind]
    found = [_of_family(family, sheet, clues) for family in wanted or families]
    found += [_of_run(run, sheet, clues) for run in runs]
    if runs and not families and clues.kind == "logits":  # the logits may lie beside the run
        in_the_run = set(runs[0])
        rest = [column for column in _scores(sheet, clues) if column not in in_the_run]
        if rest[1:] and any(c.numbers.min() < 0 or is_a_label(c, clues) for c in rest):
            found.append(_candidate(rest, clues))
    return found


def unnamed_lists(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose each column of lists, unless the labels point to the columns of numbers."""
    lists = [c for c in _lists(sheet, clues) if c.key not in (*names.MASKS, "input_ids")]
    scores = _scores(sheet, clues) if lists else []
    if scores[1:]:
        if clues.labels.rows and not class_doubts.never_the_label(scores, clues):
            return []
        lists = [
            c
            for c in lists
            if (c.has_words and "." in c.words[0]) or (not c.has_words and (c.numbers % 1).any())
        ]
    return [Candidate([column], [scores] * bool(scores[1:])) for column in lists]


def a_lone_score(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose --binary for a column named as a score, where that is not all that the table has."""
    columns = _scores(sheet, clues)
    lone = [c for c in columns if c.key in names.SCORES and not is_a_label(c, clues)]
    if columns[1:]:  # a class may be called P
        lone = [
            c for c in lone if evidence.kind_named(c.key) != "probabilities" or _are_shares([c])
        ]
    has_more = named_labels(sheet, clues) and len(free_columns(sheet, clues)) > 1 + len(
        named_labels(sheet, clues)
    )
    if clues.settings.binary or not lone or not (columns[1:] or has_more):
        return []
    others = [column for column in columns if column not in lone]
    found = [_candidate([column], clues, binary=True) for column in lone]
    return found + [_candidate(others, clues)] * bool(others[1:])


def the_rest(sheet: Sheet, clues: Clues) -> list[Candidate]:
    """Propose the columns of numbers that nothing else explains, with what is doubtful in that."""
    columns = _scores(sheet, clues)
    empty = _refuse_bad_columns(sheet, columns, clues)
    if not columns:
        raise InputError(f"{sheet.name} has no column of numbers to take as logits.")
    shares = [column for column in columns if _are_shares([column])]
    if clues.kind == "probabilities" and len(shares) < len(columns):
        is_whole = (
            len(shares) == 1
            if clues.settings.binary
            else evidence.miss_of_one(shares) <= core.SUM_TOLERANCE
        )
        if is_whole and sheet.header:
            return [_candidate(shares, clues)]
    found = class_doubts.judged(in_order_of_numbers(columns), sheet, clues)
    return [found._replace(notices=(*empty, *found.notices))]


RULES = (a_plain_matrix, named_scores, families_and_runs, unnamed_lists, a_lone_score, the_rest)
FOR_TOKENS = (named_scores, unnamed_lists, the_rest)


def notes_on(chosen: list[Column], sheet: Sheet, clues: Clues) -> tuple[Notice, ...]:
    """Return the notes that name the columns left out, and say if the rest were reordered."""
    used, notes = {*chosen, *clues.groups}, []
    left_out = [c for c in free_columns(sheet, clues) if c not in used]
    if left_out := [c for c in left_out if c.key not in ("label", "labels")]:
        text = f"Not taken as classes in {sheet.name}: {titles(left_out)}."
        notes.append(Notice("columns-left-out", "note", text))
    if len(sheet.parts) < len(sheet.columns) and not sheet.header and sheet.rows > 1:
        text = f"Leaving out the last column of {sheet.name}, which is empty."
        notes.append(Notice("columns-left-out", "note", text))
    if (np.diff([column.place for column in chosen]) < 0).any():
        text = f"Taking the columns of {sheet.name} in the order of their numbers."
        notes.append(Notice("columns-reordered", "note", text))
    return tuple(notes)


def _candidate(columns: list[Column], clues: Clues, **options: bool) -> Candidate:
    looks_otherwise = clues.kind == "logits" and _are_shares(columns)
    kind = {"from_" if clues.role.name == "logits" else "from_b": "probabilities"}
    return Candidate(
        in_order_of_numbers(columns), options=options | (kind if looks_otherwise else {})
    )


def _are_shares(columns: list[Column]) -> bool:
    return all(
        c.kind == "numbers" and c.numbers.min() >= 0 and c.numbers.max() <= 1 for c in columns
    )


def _lists(sheet: Sheet, clues: Clues) -> list[Column]:
    labels = named_labels(sheet, clues)
    return [c for c in free_columns(sheet, clues) if c.kind == "lists" and c not in labels]


def _possible(sheet: Sheet, clues: Clues) -> list[Column]:
    """Return the columns of numbers, sound or not, but for the labels and named counters."""
    labels = named_labels(sheet, clues)

    def is_a_counter(column: Column) -> bool:
        is_named_so = column.key in (*names.COUNTERS, *names.MASKS) or names.is_prediction(
            column.key
        )
        return is_named_so and column.is_whole and column.numbers.min() >= -1

    return [
        column
        for column in free_columns(sheet, clues)
        if column.kind in ("numbers", "damaged", "empty") and column not in labels
        if not is_a_counter(column) or is_a_label(column, clues)
    ]


def _scores(sheet: Sheet, clues: Clues) -> list[Column]:
    """Return the sound columns of numbers, without keys, counts and results of the scores."""
    columns = [column for column in _possible(sheet, clues) if column.kind == "numbers"]
    if not sheet.header:
        return columns
    for set_aside in (_counts, _measures):
        aside = set_aside(columns, sheet, clues)
        rest = [column for column in columns if column not in aside or is_a_label(column, clues)]
        if rest and not labels_need_more(rest, columns, clues):
            columns = rest
    return columns


def _counts(columns: list[Column], sheet: Sheet, clues: Clues) -> set[Column]:
    """Return the keys, and the columns of whole numbers or a positive constant beside fractions.

    A constant of 0 or less may be a reference class or a masked one.
    """
    fractional = [column for column in columns if column.has_fractions]
    varying = [*islice((c for c in fractional if np.ptp(c.numbers[:GLANCE])), 2)]
    has_more_than_keys = bool(fractional) or any(c.key not in clues.shared for c in columns)

    def is_a_count(column: Column) -> bool:
        glance = column.numbers[:GLANCE]
        if column.is_whole and column.key in clues.shared and clues.role.name == "logits":
            return has_more_than_keys
        if sheet.rows < _TELLING_ROWS or not np.isfinite(glance[0]):
            return False
        if glance[0] == glance[-1] and not np.ptp(column.numbers):
            return bool(glance[0] > 0) and len(varying) > 1 - clues.settings.binary
        known = column.numbers if column.is_whole else glance[~np.isnan(glance)]
        is_whole = column.is_whole or (
            _TELLING_ROWS <= len(known) < len(glance) and not (known % 1).any()
        )
        return is_whole and np.isfinite(known).all() and any(c is not column for c in fractional)

    return set(filter(is_a_count, columns))


def _measures(columns: list[Column], sheet: Sheet, clues: Clues) -> set[Column]:
    return {column for column in columns if _is_a_measure(column, columns, sheet, clues)}


def _is_a_measure(column: Column, columns: list[Column], sheet: Sheet, clues: Clues) -> bool:
    """Return whether it holds weights, or what was computed from the scores, such as a loss."""
    values, is_named = column.numbers, column.key in _MEASURES
    if not (is_named or clues.kind == "logits") or not values[:GLANCE].min() >= 0:
        return False
    is_share = column.key in names.CONFIDENCES or column.key in names.SCORES
    if column.key in names.ALL_WEIGHTS:
        return bool(values.min() >= 0)
    if not is_named:
        if sheet.rows < _TELLING_ROWS or len(columns) > GLANCE:
            return False
        signed = [other for other in columns if other.numbers[:GLANCE].min() < 0]
        return bool(signed[1:]) and evidence.follows_from(column, signed, "logits")
    rest = [other for other in columns if other.key not in _MEASURES or is_a_label(other, clues)]
    if len(rest) < 2 or not values.min() >= 0 or (is_share and values.max() > 1):
        return False
    if evidence.follows_from(column, rest, clues.kind):
        return True
    # A class seldom stands apart, or keeps to a range that the others often leave.
    scores = np.array([other.numbers[:GLANCE] for other in rest])
    in_range = (scores >= 0) & (scores <= (1 if is_share else np.inf))
    low, high = sorted((column.place, rest[0].place))
    is_apart = not rest[0].place < column.place < rest[-1].place and any(
        low < label.place < high for label in named_labels(sheet, clues)
    )
    return column.key not in names.SCORES and (is_apart or in_range.mean() ** sheet.rows < 0.05)


def _bears_out(family: evidence.Family, numeric: list[Column], clues: Clues) -> bool:
    """Return whether the values fit the names: p_value and p_adjusted are no classes."""
    members = set(family.columns)
    if any(column.kind != "numbers" for column in members):
        return True  # and its bad cell is an error
    if family.kind == "probabilities" != clues.kind and not clues.settings.binary:
        return family.is_numbered or evidence.miss_of_one(family.columns) <= core.SUM_TOLERANCE
    are_counts = all(c.is_whole for c in members) and any(c.has_fractions for c in numeric)
    return bool(family.kind) or not are_counts


def _completes(run: list[Column], family: list[Column], clues: Clues) -> bool:
    """Return whether the run holds the family and more, which its sum or the labels need."""
    if not set(family) < set(run):
        return False
    own, whole = (evidence.miss_of_one(c, clues.kind == "log-probabilities") for c in (family, run))
    return own > min(core.SUM_TOLERANCE, 10 * whole + 1e-6) or labels_need_more(family, run, clues)


def _is_no_better(run: list[Column], family: list[Column], are_logs: bool) -> bool:
    """Return whether the run is the family, give or take columns that its sum does not need."""
    miss = evidence.miss_of_one(family, are_logs)
    if set(run) <= set(family):
        return set(run) == set(family) or miss <= core.SUM_TOLERANCE
    return set(family) < set(run) and miss <= evidence.miss_of_one(run, are_logs) + 1e-9


def _of_family(family: evidence.Family, sheet: Sheet, clues: Clues) -> Candidate:
    """Return the family, with its neighbours if the labels need them.

    A word that does not fit the kind, as in score_a or a logit called p1, is weak evidence: the
    neighbours then stay out only if many labels pass them by, and that is a guess.
    """
    members = set(family.columns)
    _refuse_damaged([c for c in _possible(sheet, clues) if is_a_label(c, clues)], sheet)
    if clues.settings.binary:
        return _candidate(family.columns, clues)
    widened = class_doubts.stretches([*{*members, *_scores(sheet, clues)}])
    near = [column for stretch in widened if members & {*stretch} for column in stretch]
    is_weak = len(near) > len(members) and family.kind != clues.kind == "logits"
    is_weak = is_weak and clues.labels.rows > 0 and not _are_shares(family.columns)
    is_untold = is_weak and not class_doubts.would_show_all(len(near), clues.labels.rows)
    if is_untold or labels_need_more(family.columns, near, clues):
        return class_doubts.judged(near, sheet, clues)
    return _candidate(family.columns, clues)._replace(rivals=[near] * bool(is_weak))


def _of_run(run: list[Column], sheet: Sheet, clues: Clues) -> Candidate:
    """Return the run. A column of zeros at its start fits the sum, and may be no class."""

    def could_belong(column: Column) -> bool:
        words = [word for word in column.counts if word[:1].isdigit()]
        is_small = all(w.startswith(("0.0", "0,0")) or w == "0" or "e-" in w for w in words)
        is_next = column.place in (run[0].place - 1, run[-1].place + 1) and words and is_small
        return run[0].place < column.place < run[-1].place or is_next or is_a_label(column, clues)

    _refuse_damaged([c for c in _possible(sheet, clues) if c.has_words and could_belong(c)], sheet)
    is_idle = not run[0].numbers.any() and run[2:] and not labels_need_more(run[1:], run, clues)
    return _candidate(run, clues)._replace(rivals=[run[1:]] * bool(is_idle and clues.labels.rows))


def _refuse_damaged(columns: list[Column], sheet: Sheet) -> None:
    for column in columns:
        if column.kind != "numbers":
            raise sheet.bad_cell(column)


def _refuse_bad_columns(sheet: Sheet, chosen: list[Column], clues: Clues) -> list[Notice]:
    """Stop at a column that may be a class with a bad cell or name. Return warnings of the rest."""
    warnings = []
    first, last = (chosen[0].place, chosen[-1].place) if chosen else (-1, len(sheet.columns))
    has_fractions = sheet.header and any(column.has_fractions for column in chosen)
    for column in _possible(sheet, clues):
        is_outside = not (first < column.place < last or is_a_label(column, clues))
        is_named_id = column.title is not None and names.names_rows(column.title)
        if is_named_id and column.kind != "empty" and (column.has_words or not column.title):
            raise InputError(
                f"Column {column.place + 1} of {sheet.name}, named {quoted(column.title)}, could "
                "hold a class or the rows' ids. Give a class another name, and ids no fractions."
            )
        if column.kind == "empty" and is_outside:
            if (
                column.title
                and not names.is_text(column.key)
                and column.place in (first - 1, last + 1)
            ):
                text = f"{titles([column])} is empty, and is left out. If it is a class, fill it in"
                warnings.append(class_doubts.warning(sheet, text))
        elif column.kind != "numbers":
            numbers = [word for word in column.counts if cells.is_number(word)]
            is_a_count = sum(column.counts[word] for word in numbers) >= _TELLING_ROWS
            if not (has_fractions and is_a_count and not any(map(cells.is_fraction, numbers))):
                raise sheet.bad_cell(column)
    return warnings
