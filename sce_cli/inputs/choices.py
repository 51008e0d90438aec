"""Which rules fill which role, and taking the chosen parts out of their source."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sce_cli.base import names
from sce_cli.inputs import bundles, class_columns, label_columns
from sce_cli.inputs.arguments import Argument
from sce_cli.inputs.call import Call
from sce_cli.inputs.decide import Candidate, Clues, Rule, as_picked, decide
from sce_cli.inputs.sheets import Sheet
from sce_cli.inputs.source import Picked, Source
from sce_cli.problem.roles import AGAINST, LABELS, Role


class Given(NamedTuple):
    """An opened argument."""

    argument: Argument
    source: Source
    name: str | None  # of the parts that the user picked
    is_beside_the_logits: bool = False  # no argument names it

    @property
    def role(self) -> Role:
        return self.argument.role

    @property
    def is_table(self) -> bool:
        return isinstance(self.source, Sheet)

    @property
    def picked_parts(self) -> list[Any]:
        return self.source.named(self.name) if self.name else []

    def beside(self, role: Role) -> "Given":
        """Return the same source, to be searched for another role."""
        return Given(self.argument._replace(role=role), self.source, None, True)

    def lined_up_with(self, clues: Clues) -> "Given":
        """Return a dict of one value for each row as a column, with its keys as the index."""
        sheet = self.source
        if not isinstance(sheet, Sheet) or sheet.rows > 1 or self.name or self.role.holds_scores:
            return self
        has_rows = (len(clues.shape) > 1 and clues.shape[0] > 1) or (
            clues.settings.binary and not clues.class_names
        )
        is_by_row = (
            has_rows
            and self.role.lines_up_with == "positions"
            and len(sheet.header) >= max(2, clues.shape[0])
        )
        return self._replace(source=sheet.as_one_column()) if is_by_row else self


def choose(given: Given, clues: Clues, call: Call) -> Candidate | None:
    """Return the parts that the user picked, or else those that the role's rules choose."""
    source, are_scores = given.source, given.role.holds_scores
    if given.name:
        chosen: Candidate | None = as_picked(source, given.name)
    elif (
        isinstance(source, Sheet)
        and source.table.index
        and len(source.columns) == 1
        and not given.is_beside_the_logits
    ):
        chosen = Candidate(source.parts)  # a Series
    else:
        chosen = decide(source, _rules(given, clues), clues, call)
        if chosen and are_scores and isinstance(source, Sheet):
            notes = class_columns.notes_on(chosen.parts, source, clues)
            chosen = chosen._replace(notices=(*chosen.notices, *notes))
    if chosen and are_scores and isinstance(source, Sheet):
        return _checked(chosen, source, clues)
    return chosen


def _rules(given: Given, clues: Clues) -> Sequence[Rule]:
    if given.role.holds_scores and given.is_table and not clues.settings.has_classes:
        return class_columns.FOR_TOKENS
    if given.role is AGAINST and not given.is_table:
        return bundles.FOR_PARTNERS
    if given.role.holds_scores:
        return class_columns.RULES if given.is_table else bundles.FOR_LOGITS
    if given.is_beside_the_logits:
        return label_columns.FOR_OWN_LABELS if given.is_table else bundles.FOR_OWN_LABELS
    if not given.is_table:
        return bundles.FOR_PARTNERS
    return label_columns.FOR_LABELS if given.role is LABELS else label_columns.FOR_OTHERS


def _checked(scores: Candidate, sheet: Sheet, clues: Clues) -> Candidate:
    """Stop at a bad cell, and warn of a binary model's probabilities that are read as logits."""
    for column in scores.parts:
        if column.has_words and column.kind != "lists":
            raise sheet.bad_cell(column)
    return scores


def take(given: Given, chosen: Candidate, clues: Clues, *, streams: bool = False) -> Picked:
    """Return the chosen values, under the name that messages call them by."""
    source, first, are_scores = given.source, chosen.parts[0], given.role.holds_scores
    part = given.name or (first.title if source.parts[1:] and not chosen.parts[1:] else None)
    name = f"{source.name}:{part}" if part and not are_scores else source.name
    picked = source.take(chosen.parts, name, streams=streams)
    if not are_scores:
        return picked
    argument = given.argument
    data = replace(
        picked.data,
        class_names=picked.data.class_names or picked.class_list,
        is_typed=not argument.path and isinstance(argument.value, list | tuple | None),
        has_header=isinstance(source, Sheet) and source.has_names,
        named_kind=names.kind_in([part.key for part in chosen.parts]),
    )
    if isinstance(source, Sheet) and source.table.keeps_axes and first.kind != "lists":
        data = replace(data, values=data.values[:].reshape(source.rows, -1))  # type: ignore[index]
    elif isinstance(source, Sheet) and data.is_named_column and not clues.settings.binary:
        for index in (index for index in source.index[:1] if index.has_words):  # a Series by class
            return Picked(replace(data, class_names=tuple(index.words), is_named_column=False))
    return picked._replace(data=data)
