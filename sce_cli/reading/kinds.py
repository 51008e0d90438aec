"""Whether the values are logits or probabilities, by the signs of all of them."""

from itertools import product

from sce_cli.arrays.reductions import sums_to_one
from sce_cli.arrays.scratch import is_piped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.questions import Edit, Question
from sce_cli.problem.problem import Problem
from sce_cli.problem.reading import FEWEST
from sce_cli.problem.settings import Settings
from sce_cli.reading.edits import OF_TOKENS, SWAPPED
from sce_cli.reading.kind_signs import Signs

_FEWEST_STORED = 12  # values; fewer may have been typed, and be anything
_TOKEN_ID = 1000  # no logit is as large
_NEAR_ZERO = -0.5  # some token is likelier than e to this

LOGITS = Edit("they are logits", {"from_": "logits"})
PROBABILITIES = Edit("they are probabilities", {"from_": "probabilities"})
_LOGARITHMS = Edit("they are log-probabilities", {"from_": "log-probabilities"})
_BINARY_PROBABILITIES = Edit(
    "each is the probability of yes to its own question", {"from_": "probabilities", "binary": True}
)
_INCOMPLETE = Edit(
    "they are probabilities, to be used as they are",
    {"from_": "probabilities", "allow": ("not-probabilities",)},
)

Verdict = str | InputError  # a kind, or what to ask


def usual_kind(settings: Settings) -> str:
    return (settings.layer or settings.convention).kind


class Judge:
    """Judges the signs of one side: the problem's own scores, or its B."""

    def __init__(
        self,
        signs: Signs,
        side: Problem,
        *,
        command: str,
        has_labels: bool,
        is_typed: bool,
        is_stated_binary: bool,
    ) -> None:
        self.signs, self.side, self.source = signs, side, side.source
        self.has_labels, self.is_typed, self.command = has_labels, is_typed, command
        self.is_stated_binary, data = is_stated_binary, side.inputs.logits
        keys = [names.last_key(title) for title in data.titles or ("",)]
        self.named_kind = names.kind_in(keys)
        self.is_named_as_logarithms = keys[0] in names.OF_KIND["log-probabilities"]
        self.has_names = bool(data.header or self.named_kind)
        self.are_few = side.layout.repeats_logits or signs.scored < FEWEST
        self.are_all_inside = (signs.low >= 0 and signs.high <= 1) or signs.inside == signs.scored

    def verdict(self) -> Verdict:
        if self.command in ("softmax", "grad") and self.are_few and not self.has_names:
            return "logits"
        if not self.signs.scored:
            return usual_kind(self.side.settings)
        if usual_kind(self.side.settings) == "probabilities":  # as a framework or a net has it
            return self._unless_impossible()
        if self.side.settings.binary:
            return self._of_a_binary_model()
        if not self.signs.telling:  # as from a last layer that starts at zero
            return "logits"
        return self._of_distributions() if self.are_distributions else self._of_other_values()

    @property
    def are_distributions(self) -> bool:
        is_typed_and_whole = self.is_typed and self.are_few and not self.signs.blocks_with_fractions
        has_classes = self.side.layout.classes > 1
        return (
            has_classes and self.signs.mostly(self.signs.distributions) and not is_typed_and_whole
        )

    @property
    def are_token_ids(self) -> bool:
        signs, is_whole = self.signs, self.side.logits.dtype.kind in "iu"
        return is_whole and self._are_stored and signs.low >= -100 and signs.high >= _TOKEN_ID

    @property
    def _are_stored(self) -> bool:
        return self.signs.scored * self.side.layout.classes >= _FEWEST_STORED

    @property
    def _are_meant_as_logits(self) -> bool:
        """Return whether more than the values says so: random logits look like sigmoids."""
        if self.has_names:
            return self.named_kind == "logits"
        is_an_example = self.is_typed or (self.are_few and not self._are_stored)
        return is_an_example or bool(self._who_takes_logits())

    def _who_takes_logits(self) -> str | None:
        settings = self.side.settings
        if settings.options.soft_cap or settings.options.z_loss:
            return "--soft-cap and --z-loss take logits"
        if settings.imitates and not settings.convention.takes_either:
            return f"the loss of {settings.convention.title} takes logits"
        return None

    def _unless_impossible(self) -> Verdict:
        signs = self.signs
        if self.are_all_inside or signs.mostly(signs.percentages):
            return "probabilities"  # the pass names any value that is none
        return Question(
            f"The loss of {self.side.settings.convention.title} takes probabilities, but "
            f"{self.source} holds values from {signs.low:.4g} to {signs.high:.4g}.",
            [LOGITS],
        )

    def _of_distributions(self) -> Verdict:
        has_fractions = self.signs.blocks_with_fractions
        if not has_fractions:
            why = "they are all 0 or 1, as if only the top class had been saved"
        elif self.are_few:
            why = "so few could be logits too"
        elif taker := self._who_takes_logits():
            why = taker
        else:
            return "probabilities"
        swapped = [SWAPPED] if self.side.layout.soft and not has_fractions else []
        return Question(
            f"The values of {self.source} lie between 0 and 1 and sum to 1, like probabilities, "
            f"but {why}.",
            [*swapped, PROBABILITIES, LOGITS],
        )

    def _of_other_values(self) -> Verdict:
        """Return logits, unless the values bear the mark of another kind."""
        signs, source = self.signs, self.source
        if self.are_all_inside and not self.are_few and (edits := self._along_other_axes()):
            return Question(
                f"The values of {source} sum to 1 like probabilities, but not along axis "
                f"{self.side.layout.axis}, which is taken for the classes.",
                [*edits, LOGITS],
            )
        if self.are_all_inside and not self._are_meant_as_logits:
            return Question(
                f"The scores of {source} lie between 0 and 1, like probabilities, but do not sum "
                "to 1. A class may be missing, or each column may be a binary model.",
                [_BINARY_PROBABILITIES, _INCOMPLETE, LOGITS],
            )
        if not self.are_few and signs.mostly(signs.percentages):
            return InputError(
                f"The values of {source} sum to 100, like percentages. Divide them by 100, or if "
                "they are logits, add --from logits."
            )
        if self.are_token_ids:
            return Question(
                f"{source} holds whole numbers in the thousands, like token ids. The model's "
                "output comes first, and quantised logits must be scaled to floats.",
                [SWAPPED, LOGITS],
            )
        are_logs = self._are_stored and _NEAR_ZERO < signs.high <= 0
        if are_logs and not self.has_labels and not signs.mostly(signs.log_distributions):
            return Question(
                f"No value of {source} is above 0, as with log-probabilities, but they are not "
                "those of a whole distribution.",
                [OF_TOKENS, LOGITS],
            )
        return "logits"

    def _along_other_axes(self) -> list[Edit]:
        layout, values = self.side.layout, self.side.logits
        if layout.samples < 2 or is_piped(values):
            return []
        return [
            Edit(
                f"they are probabilities, with the classes on axis {axis}",
                {"from_": "probabilities", "axis": axis},
            )
            for axis, length in enumerate(layout.shape)
            if axis != layout.axis and length > 1 and sums_to_one(values, axis)
        ]

    def _of_a_binary_model(self) -> Verdict:
        signs, source = self.signs, self.source
        if self.are_all_inside:
            is_a_column = bool(self.side.inputs.logits.header) and not self.are_few
            is_marked = self.named_kind == "probabilities" or (is_a_column and not self.named_kind)
            taker = self._who_takes_logits()
            if is_marked and not taker:
                return "probabilities"
            return Question(
                f"The scores of {source} lie between 0 and 1, like a binary model's "
                f"probabilities, but {taker or 'nothing says that they are'}.",
                [LOGITS, PROBABILITIES] if self.named_kind == "logits" else [PROBABILITIES, LOGITS],
            )
        # Where yes is rare, a whole batch of logits may be negative.
        may_all_be_negative = self.is_stated_binary and not self.is_named_as_logarithms
        has_the_signs = signs.low < 0 and (signs.high > 0 or may_all_be_negative)
        are_mostly_inside = signs.inside > 0.9 * signs.scored
        is_plain = (has_the_signs or self.are_few) and not are_mostly_inside
        if self.named_kind == "logits" or (is_plain and not self.named_kind):
            return "logits"
        return Question(
            f"The scores of {source} run from {signs.low:.4g} to {signs.high:.4g}, and "
            f"{signs.inside:,} of {signs.scored:,} lie between 0 and 1. A binary model's "
            "probabilities all do, and its logits have both signs. Divide any percentages by 100.",
            [_LOGARITHMS, LOGITS],
        )


def on_both(a: Verdict, b: Verdict) -> InputError:
    """Return one question for both inputs of `compare`, since --from alone would speak for B."""
    errors, sides = [], []
    for name, found in (("A", a), ("B", b)):
        if isinstance(found, str):
            sides.append([Edit(f"{name} holds {found}", {"from_": found})])
        elif isinstance(found, Question):
            errors.append(found)
            sides.append([edit for edit in found.edits if "from_" in edit.options])
        else:
            return found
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
    return Question(str(errors[0]), alike + mixed)
