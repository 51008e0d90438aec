"""Which parts of the opened arguments play which role."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.words import listed
from sce_cli.inputs.call import Call
from sce_cli.problem.data import Data
from sce_cli.problem.options import flag
from sce_cli.problem.reading import Decision
from sce_cli.problem.roles import AGAINST, GROUPS, LABELS, OTHER, Role
from sce_cli.problem.settings import Settings
from sce_cli.reading import named_arrays as arrays
from sce_cli.reading import offers
from sce_cli.reading.label_columns import Outline, Partners, named_labels
from sce_cli.reading.labels_seen import LabelsSeen
from sce_cli.reading.score_columns import Candidates, score_columns
from sce_cli.sources.arguments import Argument
from sce_cli.sources.bundles import Bundle
from sce_cli.sources.columns import Column
from sce_cli.sources.sheets import Sheet
from sce_cli.sources.source import Picked, Source, picked_parts

if TYPE_CHECKING:
    from sce_cli.sources.heads import Heads


class Given(NamedTuple):
    """An opened argument."""

    argument: Argument
    source: Source
    name: str | None  # of the parts that the user picked

    @property
    def role(self) -> Role:
        return self.argument.role

    def beside(self, role: Role) -> "Given":
        """Return the same source, to be searched for another role."""
        return Given(self.argument._replace(role=role), self.source, None)


class Taken(NamedTuple):
    """The parts that play a role, with their values."""

    given: Given
    parts: list[Any]
    picked: Picked
    head: str = ""  # that turned them into logits

    @property
    def data(self) -> Data:
        return self.picked.data

    def decision(self) -> Decision:
        role, source = self.given.role, self.given.source
        is_named_so = len(self.parts) == 1 and self.parts[0].key in (role.name, role.name[:-1])
        is_obvious = is_named_so or len(self.parts) == len(source.parts)
        text = source.describe(self.parts)
        if self.head:
            return Decision(role.title, f"{text} times {self.head}")
        return Decision(role.title, text, is_plain=is_obvious)

    def as_scores(self) -> Outline:
        keys = frozenset(key.key for key in self.picked.keys if key.title)
        titles = self.data.class_names or (self.data.titles if self.data.header else ())
        return Outline(self.data.values.shape, titles, keys)


class Chooser:
    """Gives each role its parts, of which none plays two roles."""

    def __init__(
        self,
        call: Call,
        settings: Settings,
        every: list[Given],
        class_names: tuple[str, ...],
        heads: "Heads | None" = None,
    ) -> None:
        """`class_names` are those of --names."""
        self.call, self.settings, self.class_names = call, settings, class_names
        self.heads = heads
        self.taken: set[Any] = set()
        self.groups: set[Any] = set()  # may be the labels or the key as well, but no class
        for given in every:
            parts = given.source.named(given.name) if given.name else []
            (self.groups if given.role is GROUPS else self.taken).update(parts)

    def scores_and_labels(
        self, scores: Given, answers: Given | None, like: Data | None, *, streams: bool
    ) -> tuple[Taken, Taken | None]:
        """Return both. In a table the labels come first, since they show which are the classes.

        `like` are the scores of a data set's first file.
        """
        sheet = scores.source
        if not isinstance(sheet, Sheet) or scores.name or self.heads or _same_columns(sheet, like):
            logits = self.scores(scores, LabelsSeen(), like, streams=streams)
            outline = logits.as_scores()
            outline = outline._replace(titles=(*outline.titles, *self.class_names))
            return logits, self.labels(scores, answers, outline, logits.parts)
        outline = Outline.at_most(sheet, self._free(sheet), self.class_names)
        labels = self.labels(scores, answers, outline, [])
        seen = LabelsSeen([labels.data] if labels else [], self.settings.ignore_labels)
        keys = labels.picked.keys if labels and labels.given.source is not sheet else ()
        return self.scores(scores, seen, None, frozenset(key.key for key in keys)), labels

    def scores(
        self,
        given: Given,
        labels: LabelsSeen,
        like: Data | None,
        keys: frozenset[str] = frozenset(),
        *,
        streams: bool = False,
    ) -> Taken:
        """Return the scores. A table with the header of `like` has them in the same columns."""
        source, role = given.source, given.role
        heads = self.heads if self.heads and self.heads.applies(to_b=role is OTHER) else None
        if given.name:
            chosen = picked_parts(source, given.name)
        elif isinstance(source, Bundle):
            free = arrays.free_arrays(source, self.taken)
            if heads:
                found = arrays.hidden_states(source, free)
            elif role is AGAINST:
                found = arrays.in_their_own_file(source, free, role.usual_names, keys)
            else:
                found = arrays.scores(source, free, self._stated_kind(role) or self.settings.kind)
            chosen = offers.the_one(source, role, found)
        else:
            assert isinstance(source, Sheet)
            table = self._candidates(source, role, labels, keys)
            chosen = _same_columns(source, like) or _of_a_series(source) or score_columns(table)
            if not chosen:
                raise offers.about_the_scores(table, role)
        if not chosen:
            raise self._not_found(given)
        taken = self._taken(given, chosen, _as_scores(given, chosen, streams and not heads))
        if not heads:
            return taken
        logits, head = heads.applied(taken.data, to_b=role is OTHER)
        return taken._replace(picked=taken.picked._replace(data=logits), head=head)

    def other_scores(self, given: Given, logits: Taken, *, streams: bool) -> Taken:
        """Return the B of `compare`, or a saved gradient."""
        if given.role is OTHER:
            self.taken -= set(logits.parts)
        keys = logits.as_scores().keys
        other = self.scores(given, LabelsSeen(), logits.data, keys, streams=streams)
        self.taken |= set(logits.parts)
        return other

    def _stated_kind(self, role: Role) -> str | None:
        options = self.settings.options
        return (options.from_b if role is OTHER else None) or options.from_

    def _candidates(
        self, sheet: Sheet, role: Role, labels: LabelsSeen, keys: frozenset[str]
    ) -> Candidates:
        """`keys` are the names in the other input. Whole numbers under one of them are no class."""
        aside = {*named_labels(sheet.parts), *self.groups}
        free = [column for column in self._free(sheet) if column not in aside]
        rest = [c for c in free if not (c.is_whole and c.key in keys) or labels.name(c)]
        if any(column.kind in ("numbers", "lists") for column in rest):
            free = rest
        return Candidates(
            sheet,
            free,
            labels,
            kind=self._stated_kind(role),
            is_binary=self.settings.binary,
            class_names=self.class_names,
            is_short=sheet.rows < 5,
        )

    def _free(self, sheet: Sheet) -> list[Column]:
        claimed = {*sheet.ids, *self.taken}
        return [column for column in sheet.parts if column not in claimed]

    def labels(
        self, logits: Given, answers: Given | None, scores: Outline, parts: list[Any]
    ) -> Taken | None:
        """Return the labels of an argument, or else the logits' own."""
        if answers:
            return self.partner(answers, scores)
        are_needed = self.call.labels_are == "needed" and self.settings.has_classes
        try:
            own = self.own_labels(logits, scores, parts, are_needed=are_needed)
        except InputError:
            if self.call.labels_are != "unused":
                raise
            return None
        if not own and are_needed:
            raise self._no_labels(logits)
        return own

    def own_labels(
        self, logits: Given, scores: Outline, parts: list[Any], *, are_needed: bool
    ) -> Taken | None:
        given, source = logits.beside(LABELS), logits.source
        chosen: list[Any]
        if isinstance(source, Sheet):
            columns = Partners(source, self._free(source), scores, self.settings)
            chosen = columns.beside_the_scores()
            if not chosen and are_needed and (ways := columns.ways_without_a_name()):
                why = "No column has a usual name for them, such as label."
                raise offers.which(source, LABELS, ways, why)
        else:
            assert isinstance(source, Bundle)
            free = arrays.free_arrays(source, self.taken)
            found = arrays.labels_beside(parts[0], free, self._labels_role().usual_names)
            chosen = offers.the_one(source, LABELS, found)
        return self._taken(given, chosen, values_of(given, chosen)) if chosen else None

    def _labels_role(self) -> Role:
        """Return the role without shift_labels, if the user asks for a shift."""
        if self.settings.options.shift:
            return LABELS._replace(usual_names=names.LABEL_TIERS[1:])
        return LABELS

    def partner(self, given: Given, scores: Outline) -> Taken:
        """Return the labels, a mask, weights or groups."""
        given = _dict_as_a_column(given, scores, self.settings.binary)
        source, role = given.source, given.role
        if given.name:
            chosen = picked_parts(source, given.name)
        elif isinstance(source, Bundle):
            free = arrays.free_arrays(source, self.taken)
            usual = (self._labels_role() if role is LABELS else role).usual_names
            found = arrays.in_their_own_file(source, free, usual, scores.keys)
            chosen = offers.the_one(source, role, found)
        else:
            assert isinstance(source, Sheet)
            columns = Partners(source, self._free(source), scores, self.settings)
            chosen = _of_a_series(source) or columns.in_their_own_table(role)
        if not chosen:
            raise self._not_found(given)
        return self._taken(given, chosen, values_of(given, chosen))

    def other_labels(self, labels: Taken, scores: Outline) -> list[Any]:
        """Return the columns or arrays that could be the labels as well."""
        source = labels.given.source
        if isinstance(source, Bundle):
            return arrays.other_labels(
                labels.parts[0], arrays.free_arrays(source, self.taken | self.groups)
            )
        assert isinstance(source, Sheet)
        columns = Partners(source, self._free(source), scores, self.settings)
        return [c for c in columns.could_be_labels() if c not in self.groups and c.distinct > 1]

    def _taken(self, given: Given, chosen: list[Any], picked: Picked) -> Taken:
        self.taken.update(chosen)
        return Taken(given, chosen, picked)

    def _no_labels(self, logits: Given) -> InputError:
        source = logits.source
        if self.call.function:
            return InputError(
                "labels is None, and the logits hold none. Give each position's class."
            )
        if len(source.listing()) > (0 if isinstance(source, Sheet) else 1):
            return self._not_found(logits.beside(LABELS))
        return InputError(
            f"There are no labels for {source.name}. Give them as a second argument, as in: "
            "sce loss 3.2,1.3,0.2 0"
        )

    def _not_found(self, given: Given) -> InputError:
        role, source = given.role, given.source
        argument = self.call.argument(role) or self.call.arguments[0]
        pick = f"{argument.path or 'FILE'}:NAME"
        if self.call.function:
            pick = f"sce_cli.pick({argument.text}, NAME)"
        advice = f"Pick with {flag(role.option)} {pick}." if role.option else f"Pick with {pick}."
        if role is LABELS:
            advice = f"Give them after the logits, as an argument of their own: {pick}, or a file."
        holds = listed(filter(None, source.listing()), 20) or "nothing"
        return InputError(
            f"Cannot tell which are the {role.noun} in {source.name}. It holds {holds}. {advice}"
        )


def values_of(given: Given, parts: list[Any]) -> Picked:
    """Return a partner's values, under the name that messages call them by."""
    source = given.source
    is_one_of_several = len(parts) == 1 and len(source.parts) > 1
    part = given.name or (parts[0].title if is_one_of_several else None)
    return source.take(parts, f"{source.name}:{part}" if part else source.name)


def _as_scores(given: Given, parts: list[Any], streams: bool) -> Picked:
    source, argument = given.source, given.argument
    if isinstance(source, Sheet):
        for column in parts:
            if column.has_words and column.kind != "lists":
                raise source.bad_cell(column)
    picked = source.take(parts, source.name, streams=streams)
    data = replace(
        picked.data,
        class_names=picked.data.class_names or picked.class_list,
        is_typed=not argument.path and isinstance(argument.value, list | tuple | None),
        is_picked=bool(given.name),
        named_kind=names.kind_in([part.key for part in parts]),
    )
    if isinstance(source, Sheet) and source.table.keeps_axes and parts[0].kind != "lists":
        data = replace(data, values=data.values[:].reshape(source.rows, -1))  # type: ignore[index]
    return picked._replace(data=data)


def _same_columns(sheet: Sheet, like: Data | None) -> list[Column]:
    """Return the columns with the titles of `like`, if both tables have the same header."""
    by_title = {str(column.title): column for column in sheet.columns}
    if not like or sorted(like.header) != sorted(by_title) or len(by_title) < len(sheet.columns):
        return []
    return [by_title[title] for title in like.titles]


def _of_a_series(sheet: Sheet) -> list[Column]:
    return sheet.parts if sheet.table.index and len(sheet.columns) == 1 else []


def _dict_as_a_column(given: Given, scores: Outline, is_binary: bool) -> Given:
    """Return a dict of one value for each row as a column, with its keys as the index."""
    sheet, shape = given.source, scores.shape
    if not isinstance(sheet, Sheet) or sheet.rows > 1 or given.name:
        return given
    has_rows = (
        shape[0] > 1
        if len(shape) > 1
        else len(scores.titles) < 2 and (is_binary or bool(scores.keys))
    )
    is_by_row = given.role.lines_up_with == "positions" and len(sheet.header) >= max(2, shape[0])
    return given._replace(source=sheet.as_one_column()) if has_rows and is_by_row else given
