"""Whether the values are logits or probabilities, where the user has not said so."""

from itertools import product
from typing import cast

import numpy as np

from sce_cli.arrays.boxes import index_of, replaced
from sce_cli.arrays.reductions import sums_to_one
from sce_cli.asking.sample import NOT_SCORED, looking_at, scored_stretches
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.engine.block import Block
from sce_cli.maths import core
from sce_cli.maths.conventions import TOKEN_LOGPROBS
from sce_cli.problem.layout import BINARY_PROBABILITIES, FEWEST, SWAPPED
from sce_cli.problem.prepare import prepared_again
from sce_cli.problem.problem import Problem

_VALUES = 2**16  # that are looked at
_FEWEST_STORED = 12  # values; fewer may have been typed, and be anything
_TOKEN_ID = 1000  # no logit is as large
_NEAR_ZERO = -0.5  # some token is likelier than e to this

LOGITS = Edit("they are logits", {"from_": "logits"})
PROBABILITIES = Edit("they are probabilities", {"from_": "probabilities"})
OF_TOKENS = Edit("each is the log-probability of a token", {"from_": TOKEN_LOGPROBS})
_LOGARITHMS = Edit("they are log-probabilities", {"from_": "log-probabilities"})
_INCOMPLETE = Edit(
    "they are probabilities, to be used as they are",
    {"from_": "probabilities", "allow": ("not-probabilities",)},
)


class KindSettler:
    """Settles the kind in a data set's first file, and holds the others to it."""

    def __init__(self, files: int) -> None:
        self._files = files
        self._first_kinds: list[str] = []  # of A, and of any B

    def __call__(self, problem: Problem) -> Problem:
        """Return the problem with the kind that its values show, or ask."""
        options = problem.settings.options
        if options.from_ is not None:
            return problem
        found = [self._kind_of(problem, problem)]
        if problem.other:
            found.append(options.from_b or self._kind_of(problem, problem.other))
        kinds = [kind for kind in found if isinstance(kind, str)]
        if len(kinds) < len(found):
            raise _on_both(*found) if problem.other else cast(Question, found[0])
        if not problem.file:
            self._first_kinds = kinds
        if set(kinds) == {problem.settings.kind}:
            return problem
        return prepared_again(problem, **dict(zip(("from_", "from_b"), kinds, strict=False)))

    def _kind_of(self, problem: Problem, side: Problem) -> str | Question:
        if not problem.file:
            return kind_of(problem, side, self._files)
        first = self._first_kinds[side is not problem]
        if problem.size < FEWEST or (
            first == side.settings.kind == "logits" and _plainly_has_no_shares(problem, side)
        ):
            return first
        found = kind_of(problem, side, self._files)
        if isinstance(found, Question):
            return first if first == "probabilities" else found
        if found != first:
            raise InputError(
                f"{side.source} holds {found}, but the data set's first file holds {first}. Save "
                "one kind in all of them."
            )
        return found


def _plainly_has_no_shares(problem: Problem, side: Problem) -> bool:
    """Return whether a small array has a negative value at every position."""
    values, axis = side.logits, side.layout.axis
    if not isinstance(values, np.ndarray) or values.size > _VALUES or values.dtype.kind != "f":
        return False
    if problem.settings.binary or problem.labels is None:
        return False
    return bool((values.min(axis) < -core.ROUNDING).all())


def _on_both(a: str | Question, b: str | Question) -> Question:
    """Return one question for both inputs of `compare`, since --from alone would speak for B."""
    texts, sides = [], []
    for name, found in (("A", a), ("B", b)):
        if isinstance(found, Question):
            texts.append(str(found))
            sides.append([edit for edit in found.edits if "from_" in edit.options])
        else:
            sides.append([Edit(f"{name} holds {found}", {"from_": found})])
    alike, mixed = [], []
    for of_a, of_b in product(*sides):
        kind_a, kind_b = of_a.options["from_"], of_b.options["from_"]
        options = {**of_b.options, **of_a.options}
        if kind_a == kind_b:
            own = of_a.meaning if len(of_a.options) > 1 else f"both hold {kind_a}"
            if of_a.options == of_b.options or 1 in map(len, sides):
                alike.append(Edit(own, options))
        else:
            details = [each.meaning for each in (of_a, of_b) if len(each.options) > 1]
            meaning = ", and ".join([f"A holds {kind_a} and B {kind_b}", *details])
            mixed.append(Edit(meaning, options | {"from_b": kind_b}))
    return Question(texts[0], alike + mixed)


def kind_of(problem: Problem, side: Problem, files: int) -> str | Question:
    """Return the kind of one side's values, or what to ask. `side` is the problem or its B."""
    rows = _first_rows(problem, side)
    positions = 1 if problem.layout.repeats_logits else len(rows)
    if not rows.any():  # as from a last layer that starts at zero
        return side.settings.kind
    if side.settings.kind == "probabilities":  # as a framework or a net has it
        return _unless_impossible(side, rows)
    if problem.settings.binary:
        return _of_a_binary_model(side, rows[:, 1])
    if not problem.layout.repeats_logits:
        positions *= files
    with looking_at(problem):
        return _of_distributions(side, rows, positions) or _of_other_values(problem, side, rows)


def _first_rows(problem: Problem, side: Problem) -> core.Floats:
    """Return the values at the first scored positions; none where they are plainly logits."""
    classes = problem.layout.classes
    found = [np.zeros((0, classes))]
    with looking_at(problem) as plan:
        for box, labels in scored_stretches(problem, plan, max(8, _VALUES // classes)):
            is_scored = labels.ravel(plan.order) != NOT_SCORED
            position = index_of(box, int(is_scored.argmax()), plan.order)
            if _plainly_holds_logits(problem, side, position):
                break
            found.append(Block(side, plan, box).scores.values[is_scored])
            if sum(map(len, found)) >= FEWEST:
                break
    return np.concatenate(found)


def _plainly_holds_logits(problem: Problem, side: Problem, position: tuple[int, ...]) -> bool:
    """Return whether a few values settle it, which spares reading all of a large vocabulary."""
    if (
        side.layout.classes < 1000
        or side.settings.kind != "logits"
        or side.logits.dtype.kind != "f"
    ):
        return False
    box = side.with_classes(tuple(slice(index, index + 1) for index in position))
    values = side.logits[replaced(box, side.layout.axis, slice(0, 16))]
    return bool(values.min() < 0 and (problem.labels is not None or values.max() > 0))


def _in_unit_range(values: core.Floats) -> bool:
    return bool(values.min() >= -core.ROUNDING and values.max() <= 1 + core.ROUNDING)


def _mostly_sum_to(rows: core.Floats, total: float) -> bool:
    """Return whether most rows are shares of this total. The pass then stops at any other."""
    rows = rows[rows.any(axis=1)] / total  # padding is often all 0
    # Each class may have been rounded to two decimals.
    tolerance = min(0.25, max(core.SUM_TOLERANCE, 0.005 * rows.shape[1]))
    are_shares = (rows.min(axis=1) >= -core.ROUNDING) & (rows.max(axis=1) <= 1 + core.ROUNDING)
    fitting = are_shares & (np.abs(rows.sum(axis=1) - 1) <= tolerance)
    return len(rows) > 0 and bool(fitting.all() if len(rows) < FEWEST else fitting.mean() > 0.75)


def look_like_probabilities(problem: Problem) -> bool:
    """Return whether the first positions are distributions, and not a few typed whole numbers."""
    rows = _first_rows(problem, problem)
    if problem.settings.binary:
        return len(rows) >= 2 * FEWEST and _in_unit_range(rows[:, 1])
    is_telling = len(rows) >= FEWEST or not (problem.file or _are_typed_logits(problem, rows))
    return is_telling and problem.layout.classes > 1 and _mostly_sum_to(rows, 1)


def look_like_token_ids(problem: Problem) -> bool:
    return problem.logits.dtype.kind in "iu" and _are_token_ids(_first_rows(problem, problem))


def _are_token_ids(rows: core.Floats) -> bool:
    return bool(rows.size >= _FEWEST_STORED and rows.min() >= -100 and rows.max() >= _TOKEN_ID)


def _are_typed_logits(side: Problem, rows: core.Floats) -> bool:
    return side.inputs.logits.is_typed and len(rows) < FEWEST and not (rows % 1).any()


def _who_takes_logits(side: Problem) -> str | None:
    settings = side.settings
    if settings.options.soft_cap or settings.options.z_loss:
        return "--soft-cap and --z-loss take logits"
    if settings.imitates and not settings.convention.takes_either:
        return f"the loss of {settings.convention.title} takes logits"
    return None


def _unless_impossible(side: Problem, rows: core.Floats) -> str | Question:
    values = rows[:, 1] if side.settings.binary else rows
    if _in_unit_range(values) or np.isnan(values).any() or _mostly_sum_to(rows, 100):
        return "probabilities"  # the pass names any value that is none
    return Question(
        f"The loss of {side.settings.convention.title} takes probabilities, but {side.source} "
        f"holds values from {values.min():.4g} to {values.max():.4g}.",
        [LOGITS],
    )


def _of_distributions(side: Problem, rows: core.Floats, positions: int) -> str | Question | None:
    """Return what rows that sum to 1 are; None for any others."""
    if side.layout.classes == 1 or not _mostly_sum_to(rows, 1):
        return None
    if _are_typed_logits(side, rows):
        return "logits"
    seen = f"The values of {side.source} lie between 0 and 1 and sum to 1, like probabilities"
    if not (rows % 1).any():
        why = "they are all 0 or 1, as if only the top class had been saved"
    elif positions < FEWEST:
        why = "so few could be logits too"
    elif taker := _who_takes_logits(side):
        why = taker
    else:
        return "probabilities"
    swapped = [SWAPPED] if side.layout.soft and not (rows % 1).any() else []
    return Question(f"{seen}, but {why}.", [*swapped, PROBABILITIES, LOGITS])


def _of_other_values(problem: Problem, side: Problem, rows: core.Floats) -> str | Question:
    """Return logits, unless the values bear the mark of another kind."""
    data, source = side.inputs.logits, side.source
    is_one_long_row = len(rows) == 1 and rows.size >= _FEWEST_STORED and not data.is_typed
    looks_so = data.header or data.named_kind or (is_one_long_row and problem.labels is None)
    if _in_unit_range(rows) and looks_so and data.named_kind != "logits":
        return Question(
            f"The scores of {source} lie between 0 and 1, like probabilities, but do not sum to "
            "1. A class may be missing, or each column may be a binary model.",
            [BINARY_PROBABILITIES, _INCOMPLETE, LOGITS],
        )
    if _in_unit_range(rows) and (edits := _along_other_axes(side)):
        return Question(
            f"The values of {source} sum to 1 like probabilities, but not along axis "
            f"{side.layout.axis}, which is taken for the classes.",
            [*edits, LOGITS],
        )
    if len(rows) >= FEWEST and _mostly_sum_to(rows, 100):
        raise InputError(
            f"The values of {source} sum to 100, like percentages. Divide them by 100, or if "
            "they are logits, add --from logits."
        )
    if side.logits.dtype.kind in "iu" and _are_token_ids(rows):
        return Question(
            f"{source} holds whole numbers in the thousands, like token ids. The model's output "
            "comes first, and quantised logits must be scaled to floats.",
            [SWAPPED, LOGITS],
        )
    if problem.labels is None and _are_of_tokens(rows):
        return Question(
            f"No value of {source} is above 0, as with log-probabilities, but they are not those "
            "of a whole distribution.",
            [OF_TOKENS, LOGITS],
        )
    return "logits"


def _along_other_axes(side: Problem) -> list[Edit]:
    layout = side.layout
    if layout.repeats_logits or side.settings.options.axis is not None or layout.samples < 2:
        return []
    return [
        Edit(
            f"they are probabilities, with the classes on axis {axis}",
            {**PROBABILITIES.options, "axis": axis},
        )
        for axis, length in enumerate(layout.shape)
        if axis != layout.axis and length > 1 and side.size >= FEWEST
        if sums_to_one(side.logits, axis)
    ]


def _are_of_tokens(rows: core.Floats) -> bool:
    if rows.size < _FEWEST_STORED or not _NEAR_ZERO < rows.max() <= 0 or not rows.any():
        return False
    return not _mostly_sum_to(np.exp(rows), 1)


def _of_a_binary_model(side: Problem, values: core.Floats) -> str | Question:
    data, source = side.inputs.logits, side.source
    if data.named_kind == "logits":
        return "logits"
    if not _in_unit_range(values):
        is_stated = "binary" not in side.inputs.settled
        if is_stated or not (values.min() >= 0 or values.max() <= 0):
            return "logits"
        return Question(
            f"{source} has one score for each sample, as a binary model does, but they run from "
            f"{values.min():.4g} to {values.max():.4g}: logits have both signs, and probabilities "
            "lie between 0 and 1. Divide any percentages by 100.",
            [_LOGARITHMS, LOGITS],
        )
    is_named_so = data.named_kind == "probabilities"
    are_few = len(values) < FEWEST
    if are_few and not (is_named_so or data.header):
        return "logits"
    taker = _who_takes_logits(side)
    if (is_named_so or (data.header and not are_few)) and not taker:
        return "probabilities"
    return Question(
        f"The scores of {source} lie between 0 and 1, like a binary model's probabilities, but "
        f"{taker or 'nothing says that they are'}.",
        [PROBABILITIES, LOGITS],
    )
