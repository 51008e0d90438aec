"""Which parts of the first batch play which role. No part plays two."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from sce_cli.base.errors import InputError
from sce_cli.base.questions import Question
from sce_cli.base.roles import AGAINST, GROUPS, LABELS, OTHER, Role
from sce_cli.base.words import listed
from sce_cli.formats.bundles import Bundle
from sce_cli.formats.columns import Column
from sce_cli.formats.data import Data
from sce_cli.formats.sheets import Sheet
from sce_cli.formats.source import picked_parts
from sce_cli.problem.batches import Batches
from sce_cli.problem.bind import parts_of, values_in
from sce_cli.problem.options import flag
from sce_cli.problem.reading import FEWEST, Pick
from sce_cli.problem.settings import Settings
from sce_cli.reading import edits, named_arrays, offers
from sce_cli.reading.label_columns import Outline, Partners, named_labels
from sce_cli.reading.labels_seen import LabelsSeen
from sce_cli.reading.score_columns import Candidates, score_columns


class Found(NamedTuple):
    """A pick, with what it names in the first batch."""

    pick: Pick
    source: Any
    parts: list[Any]

    def values(self) -> Data:
        return values_in(self.source, self.parts, self.pick.name)


class Chooser:
    def __init__(self, batches: Batches, settings: Settings) -> None:
        self.batches, self.call, self.settings = batches, batches.call, settings
        self.batch = batches.opened(0, settings)
        self.sources: list[Any] = [each.source for each in self.batch]
        self.dicts: list[int] = []
        given = batches.shared.names
        self.class_names = tuple(given.words) if given and settings.has_classes else ()
        self.taken: set[Any] = set()
        self.groups: set[Any] = set()  # may be the labels or the key as well, but no class
        for each in self.batch:
            parts = each.source.named(each.name) if each.name else []
            (self.groups if each.role is GROUPS else self.taken).update(parts)

    def place_of(self, role: Role) -> int | None:
        return next((place for place, each in enumerate(self.batch) if each.role is role), None)

    def scores_and_labels(self) -> tuple[Found, Found | None, LabelsSeen]:
        """Return both. In a table the labels come first, since they show which are the classes."""
        source, scores = self.sources[0], None
        if isinstance(source, Sheet) and not self.batch[0].name and not self.batches.shared.heads:
            outline = Outline.at_most(source, self.free(source), self.class_names)
        else:
            scores = self.scores(0, LabelsSeen())
            outline = self.outline_of(scores)
        place = self.place_of(LABELS)
        if place is not None:
            labels: Found | None = self.partner(place, outline)
        else:
            labels = self._own_labels(outline, scores)
        seen = LabelsSeen(self.values_of(labels) if labels else (), self.settings.ignore_labels)
        is_apart = labels and labels.source is not source
        keys = labels.source.beside(labels.parts) if labels and is_apart and not scores else []
        return scores or self.scores(0, seen, frozenset(key.key for key in keys)), labels, seen

    def values_of(self, found: Found) -> Iterator[Data]:
        """Yield the values that this pick names in each batch."""
        yield found.values()
        is_shared = self.batches.shares_labels and self.batch[found.pick.source].role is LABELS
        for index in range(1, 1 if is_shared else len(self.batches)):
            source: Any = self.batches.opened(index, self.settings)[found.pick.source].source
            source = source.as_one_column() if found.pick.source in self.dicts else source
            yield values_in(source, parts_of(source, found.pick), found.pick.name)

    def outline_of(self, scores: Found) -> Outline:
        source, parts = scores.source, scores.parts
        keys = frozenset(c.key for c in source.beside(parts) if c.title and not c.has_fractions)
        if isinstance(source, Bundle):
            return Outline(parts[0].shape or (1,), (*source.class_list(), *self.class_names), keys)
        data = source.take_scores(parts)
        titles = data.titles if source.header and parts[0].kind != "lists" else ()
        return Outline(data.values.shape, (*titles, *self.class_names), keys)

    def scores(self, place: int, labels: LabelsSeen, keys: frozenset[str] = frozenset()) -> Found:
        """Return the scores of A or B, or a saved gradient. `keys` are the other input's."""
        source, role, heads = self.sources[place], self.batch[place].role, self.batches.shared.heads
        options = self.settings.options
        kind = (options.from_b if role is OTHER else None) or options.from_
        if self.batch[place].name or _is_a_series(source):
            return self.found(role, place, self._stated(place))
        if isinstance(source, Sheet):
            table = self._candidates(source, kind, labels, keys)
            if not (columns := score_columns(table)):
                raise offers.about_the_scores(table, role)
            return self.found(role, place, columns, are_all=table.runs != [columns])
        free = named_arrays.free_arrays(source, self.taken)
        if heads and heads.applies(to_b=role is OTHER):
            arrays = named_arrays.hidden_states(source, free)
        elif role is AGAINST:
            arrays = named_arrays.in_their_own_file(source, free, role.usual_names, keys)
        else:
            arrays = named_arrays.scores(source, free, kind or self.settings.kind)
        return self.found(role, place, offers.the_one(source, role, arrays))

    def other_scores(self, place: int, logits: Found) -> Found:
        """Return the B of `compare`, or a saved gradient. A table like A's has A's columns."""
        source, role = self.sources[place], self.batch[place].role
        is_a_twin = isinstance(source, Sheet) and isinstance(logits.source, Sheet)
        is_a_twin = is_a_twin and source.has_names and {*source.header} == {*logits.source.header}
        if is_a_twin and not self.batch[place].name:
            return self.found(role, place, [source.find(part.handle) for part in logits.parts])
        self.taken -= set(logits.parts) if role is OTHER else set()
        other = self.scores(place, LabelsSeen(), self.outline_of(logits).keys)
        self.taken |= set(logits.parts)
        return other

    def _candidates(
        self, sheet: Sheet, kind: str | None, labels: LabelsSeen, keys: frozenset[str]
    ) -> Candidates:
        aside = {*named_labels(sheet.parts), *self.groups}
        free = [column for column in self.free(sheet) if column not in aside]
        # Whole numbers under a name that the other input has too are a key, and no class.
        rest = [c for c in free if not (c.is_whole and c.key in keys) or labels.name(c)]
        return Candidates(
            sheet,
            rest if any(column.kind in ("numbers", "lists") for column in rest) else free,
            labels,
            kind=kind,
            is_binary=self.settings.binary,
            class_names=self.class_names,
            is_short=sheet.rows < FEWEST and not self.batches.is_many,
            beside=[column for column in sheet.parts if column in self.taken],
        )

    def free(self, sheet: Sheet) -> list[Column]:
        claimed = {*sheet.ids, *self.taken}
        return [column for column in sheet.parts if column not in claimed]

    def spare(self, source: Any) -> list[Any]:
        """Return the parts that have no role, and are no ids."""
        parts = self.free(source) if isinstance(source, Sheet) else source.parts
        return [part for part in parts if part not in self.taken and part not in self.groups]

    def _own_labels(self, outline: Outline, scores: Found | None) -> Found | None:
        source = self.sources[0]
        if self.call.labels_are == "unused" or not self.settings.has_classes:
            with suppress(InputError):  # they only help to find the scores
                return self.labels_beside(0, outline, scores)
            return None
        if (found := self.labels_beside(0, outline, scores)) or self.call.labels_are != "needed":
            return found
        if isinstance(source, Sheet) and not offers.could_be_tokens(source.parts):
            ways = Partners(source, self.free(source), outline, self.settings).ways_without_a_name()
            if len(ways) > 1:
                raise offers.which(source, LABELS, ways, offers.NO_USUAL_NAME)
            if ways:
                return self.found(LABELS, 0, ways[0])  # `provisos` says on what terms
        raise self._no_labels()

    def labels_beside(
        self, place: int, outline: Outline, scores: Found | None, role: Role = LABELS
    ) -> Found | None:
        """Return the labels that have a usual name, or hold class names, in a file of scores."""
        source = self.sources[place]
        parts: list[Any]
        if isinstance(source, Sheet):
            parts = Partners(source, self.free(source), outline, self.settings).beside_the_scores()
        else:
            assert scores is not None
            free = named_arrays.free_arrays(source, self.taken)
            arrays = named_arrays.labels_beside(scores.parts[0], free, self._usual_names(LABELS))
            parts = offers.the_one(source, LABELS, arrays)
        return self.found(role, place, parts) if parts else None

    def _usual_names(self, role: Role) -> tuple[tuple[str, ...], ...]:
        """Return them without shift_labels, if the user asks for a shift."""
        is_to_be_shifted = role is LABELS and self.call.options.shift
        return role.usual_names[1:] if is_to_be_shifted else role.usual_names

    def partner(self, place: int, scores: Outline) -> Found:
        """Return the labels, a mask, weights or groups, from the argument given for them."""
        if self._is_a_dict_by_row(place, scores):
            self.dicts.append(place)
            self.sources[place] = self.sources[place].as_one_column()
        source, role = self.sources[place], self.batch[place].role
        if self.batch[place].name or _is_a_series(source):
            return self.found(role, place, self._stated(place))
        if isinstance(source, Sheet):
            columns = Partners(source, self.free(source), scores, self.settings)
            return self.found(role, place, columns.in_their_own_table(role))
        free = named_arrays.free_arrays(source, self.taken)
        arrays = named_arrays.in_their_own_file(source, free, self._usual_names(role), scores.keys)
        return self.found(role, place, offers.the_one(source, role, arrays))

    def _is_a_dict_by_row(self, place: int, scores: Outline) -> bool:
        """Return whether a table of one row has a column for each row of the scores."""
        sheet, opened, shape = self.sources[place], self.batch[place], scores.shape
        if not isinstance(sheet, Sheet) or sheet.rows > 1 or opened.name:
            return False
        if opened.role.lines_up_with == "classes" or len(sheet.header) < max(2, shape[0]):
            return False
        if len(shape) > 1:
            return shape[0] > 1
        return len(scores.titles) < 2 and (self.settings.binary or bool(scores.keys))

    def could_be_labels(self, labels: Found, scores: Outline) -> list[Any]:
        """Return the other columns or arrays that could be the labels as well."""
        source = labels.source
        if isinstance(source, Bundle):
            free = named_arrays.free_arrays(source, self.taken | self.groups)
            found: list[Any] = named_arrays.other_labels(labels.parts[0], free)
        else:
            free_columns = [column for column in self.free(source) if column not in self.groups]
            found = Partners(source, free_columns, scores, self.settings).rivals_of_the_labels()
            found = [column for column in found if self.batches.is_many or column.distinct > 1]
        return [part for part in found if self.batches.is_many or not part.equals(labels.parts[0])]

    def _stated(self, place: int) -> list[Any]:
        source, name = self.sources[place], self.batch[place].name
        return picked_parts(source, name) if name else list(source.parts)

    def found(self, role: Role, place: int, parts: list[Any], *, are_all: bool = False) -> Found:
        """Return the pick of these parts. With `are_all`, no other column was a candidate."""
        source, opened = self.sources[place], self.batch[place]
        if not parts:
            raise self._not_found(role, source)
        self.taken.update(parts)
        has_names = source.has_names if isinstance(source, Sheet) else bool(parts[0].title)
        is_whole = _is_a_series(source) or (parts == source.parts and not has_names)
        pick = Pick(role, place, () if is_whole else tuple(part.handle for part in parts))
        if are_all:
            others = (column for column in source.beside(parts) if column.has_fractions)
            pick = pick._replace(left_out=frozenset(column.handle for column in others))
        return Found(
            pick._replace(name=opened.name) if opened.role is role else pick, source, parts
        )

    def _no_labels(self) -> InputError:
        source = self.sources[0]
        if self.call.function and not (isinstance(source, Sheet) and source.has_names):
            return InputError(
                "labels is None, and the logits hold none. Give each position's class."
            )
        if isinstance(source, Sheet) and source.header:
            return offers.about_the_labels(source, self.free(source))
        if len(source.listing()) > 1:
            return self._not_found(LABELS, source)
        has_words = isinstance(source, Sheet) and any(c.has_words for c in source.parts)
        return Question(
            f"There are no labels for {source.name}. Give them as a second argument, as in: "
            "sce loss 3.2,1.3,0.2 0",
            [edits.HEADER] if has_words else [],
        )

    def _not_found(self, role: Role, source: Any) -> InputError:
        argument = self.call.argument(role) or self.call.arguments[0]
        pick = f"{argument.path or 'FILE'}:NAME"
        if self.call.function:
            pick = f"sce_cli.pick({argument.text}, NAME)"
        advice = f"Pick with {flag(role.option)} {pick}." if role.option else f"Pick with {pick}."
        if role is LABELS:
            advice = "Name them with --label NAME, or give them as an argument of their own."
        holds = listed(filter(None, source.listing()), 20) or "nothing"
        return InputError(
            f"Cannot tell which are the {role.noun} in {source.name}. It holds {holds}. {advice}"
        )


def _is_a_series(source: Any) -> bool:
    return isinstance(source, Sheet) and bool(source.table.index) and len(source.columns) == 1
