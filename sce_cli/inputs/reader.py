"""From a call to its inputs: open them, decide which part is what, and line them up."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from sce_cli.arrays.scratch import is_piped
from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.notices import Notice, silenced
from sce_cli.base.questions import Edit
from sce_cli.base.vocabulary import Names
from sce_cli.inputs import classes, labels, rows, second_looks
from sce_cli.inputs.arguments import Argument
from sce_cli.inputs.call import Call, LabelsAre
from sce_cli.inputs.choices import Given, choose, take
from sce_cli.inputs.class_doubts import spellings_of
from sce_cli.inputs.decide import Candidate, Clues, LabelsSeen, decision_of, not_found
from sce_cli.inputs.source import Picked, Source
from sce_cli.inputs.sources import Opener
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.reading import Decision
from sce_cli.problem.roles import (
    GROUPS,
    LABELS,
    LOGITS,
    MASK,
    OTHER,
    POS_WEIGHT,
    ROLES,
    SAMPLE_WEIGHTS,
    Role,
)
from sce_cli.problem.settings import Settings
from sce_cli.readers import cells
from sce_cli.readers.contents import Hints

if TYPE_CHECKING:
    from sce_cli.readers.responses import SeenTokens

_BY_ROW = (MASK, SAMPLE_WEIGHTS, GROUPS)


class Reader(NamedTuple):
    """All that it takes to read one file of logits and what belongs to it."""

    call: Call  # as the user wrote it, for advice
    arguments: tuple[Argument, ...]  # in a data set, those of this file
    open: Opener
    labels_are: LabelsAre
    names: Names | None = None
    one_pass: bool = False  # then logits may stay in their pipe
    tokens: "SeenTokens | None" = None  # for token log-probabilities

    def read(self, settings: Settings) -> Inputs:
        """Return the inputs, lined up by row and by class, with the decisions that were made."""
        scores, *partners = self._opened(settings)
        picks = [(each.role, part) for each in (scores, *partners) for part in each.picked_parts]
        # A column of groups may be the labels or the key as well, but no class.
        taken = {
            part
            for role, part in picks
            if role is not GROUPS or getattr(part, "has_fractions", False)
        }
        answers = next((each for each in partners if each.role is LABELS), None)
        groups = frozenset(part for role, part in picks if role is GROUPS)
        clues = Clues(LOGITS, settings, settings.kind, frozenset(taken), groups=groups)
        chosen = self._choose_logits(scores, answers, clues)
        logits = take(scores, chosen, clues, streams=self._may_stream(scores, partners))
        lineup = _Lineup(self, scores, chosen, logits, clues)
        if not answers and self.labels_are != "unused":
            lineup.add_own_labels()
        for partner in partners:
            lineup.add(partner)
        return lineup.inputs([scores, *partners])

    def reread(self, settings: Settings, picks: Mapping[str, str]) -> Inputs:
        """Return the inputs as a rival reading has them."""
        arguments = self.call._replace(arguments=self.arguments).edited(Edit(picks=picks)).arguments
        given_names = None if settings.options.names is None else self.names
        return self._replace(arguments=arguments, names=given_names, one_pass=False).read(settings)

    def _opened(self, settings: Settings) -> list[Given]:
        """Open each argument, in the order of the roles. The logits tell how to read the rest."""
        first, *others = (a for role in ROLES for a in self.arguments if a.role is role)
        groups = tuple(names.key(a.name or a.text) for a in others if a.role is GROUPS)
        plain = Hints(settings.options.header, tokens=self.tokens, keep_as_text=groups)
        given = [Given(first, self.open(first, plain), first.name)]
        hints = given[0].source.hints(first.name) if others else plain
        words = (*hints.class_names, *(self.names.words if self.names and not self.tokens else ()))
        if settings.binary:
            words = (*words, "yes", "no", *filter(None, [settings.options.positive]))
        hints = hints._replace(
            header=plain.header, class_names=words, tokens=self.tokens, keep_as_text=groups
        )
        for argument in others:
            own = _bare_name(argument, given)
            own_hints = plain if argument.role.holds_scores else hints
            if argument.role is GROUPS and not argument.name:
                own_hints = hints._replace(keep_as_text=("*",))
            given.append(own or Given(argument, self.open(argument, own_hints), argument.name))
        return given

    def _choose_logits(self, scores: Given, answers: Given | None, clues: Clues) -> Candidate:
        """Choose the logits. In a table, a first look at the labels shows which are classes."""
        if scores.is_table and not scores.name and not self.tokens:
            other = answers.source if answers and answers.source is not scores.source else None
            shared = (
                frozenset(part.key for part in other.parts if part.title) if other else frozenset()
            )
            clues = clues._replace(shared=shared)
            seen = self._labels_seen(scores, answers, clues, len(scores.source.parts))
            if not seen.words and other:  # fewer columns fit the labels once the classes are known
                count = len(self._chosen_logits(scores, clues).parts)
                seen = self._labels_seen(scores, answers, clues, count)
            clues = clues._replace(labels=seen)
        return self._chosen_logits(scores, clues)

    def _chosen_logits(self, scores: Given, clues: Clues) -> Candidate:
        if chosen := choose(scores, clues, self.call):
            return chosen
        raise not_found(scores.source, LOGITS, self.call)

    def _labels_seen(
        self, scores: Given, answers: Given | None, clues: Clues, most: int
    ) -> LabelsSeen:
        """Return what the labels show, if they can be told with at most so many classes."""
        hints, parts = scores.source.hints(None), scores.source.parts
        shape = (hints.rows or 1, min(most, len(hints.class_names) or most))
        spellings = {word for part in parts if not part.has_words for word in spellings_of(part)}
        clues = clues._replace(
            role=LABELS,
            shared=frozenset(part.key for part in parts if not part.has_fractions),
            class_names=(*hints.class_names, *spellings - {part.key for part in parts}),
            shape=shape[:1] if clues.settings.binary else shape,
        )
        given = answers or scores.beside(LABELS)
        with suppress(InputError):  # the real choice says what is wrong
            if chosen := choose(given, clues, self.call):
                seen = labels.seen_in(take(given, chosen, clues).data, len(parts), clues.settings)
                return seen._replace(rows=0) if self.labels_are == "unused" else seen
        return LabelsSeen()

    def _may_stream(self, given: Given, others: list[Given]) -> bool:
        """Return whether scores may stay in their pipe: only if nothing else will read them."""
        source = given.source
        is_shared = not source.parts[1:] and any(other.source is source for other in others)
        return self.one_pass and not is_shared


def _bare_name(argument: Argument, opened: list[Given]) -> Given | None:
    """Return the column or array of the logits' or the labels' input that an option names."""
    text = argument.text
    if argument.path or argument.value is not None or not argument.role.option:
        return None
    for each in () if all(map(cells.is_number, text.split(","))) else opened:
        if each.role in (LOGITS, LABELS) and each.source.named(text):
            return Given(argument, each.source, text)
    return None


class _Lineup:
    """The logits, and the inputs that have been lined up with them so far."""

    def __init__(
        self, reader: Reader, scores: Given, chosen: Candidate, logits: Picked, clues: Clues
    ) -> None:
        self.reader, self.scores, self.settings = reader, scores, clues.settings
        self.logits = logits._replace(data=classes.as_numbers(logits.data))
        self.named = classes.with_names(
            self.logits.data, None if reader.tokens else reader.names, self.settings.binary
        )
        self.found: dict[str, Any] = {"mask": ()}
        self.reading = [decision_of(scores.source, chosen, LOGITS)]
        self.pairings: dict[Source, rows.Pairing] = {}
        self.label_parts: list[Any] = []
        self.paired_labels: tuple[Picked, rows.Pairing] | None = None  # from another source
        self.clues = clues._replace(
            taken=clues.taken | set(chosen.parts),
            shared=frozenset(key.key for key in logits.keys if key.title),
            logits_parts=chosen.parts,
            class_names=tuple(dict.fromkeys((*logits.data.class_names, *self.named.class_names))),
            shape=logits.data.values.shape,
        )

    def add_own_labels(self) -> None:
        """Add the labels that lie beside the logits."""
        given, call = self.scores.beside(LABELS), self.reader.call
        if choose(given, self.clues._replace(role=LABELS), call):
            self.add(given)
        elif self.reader.labels_are == "needed" and call.function:
            raise InputError(
                "labels is None, and the logits hold none. Give each position's class."
            )
        elif self.reader.labels_are == "needed":
            raise (
                not_found(given.source, LABELS, call)
                if given.source.listing()[1:] or (given.is_table and given.source.listing())
                else InputError(
                    f"There are no labels for {self.logits.data.source}. Give them as a second "
                    "argument, as in: sce loss 3.2,1.3,0.2 0"
                )
            )

    def add(self, given: Given) -> None:
        """Choose this role's parts, and line them up with the logits' rows or classes."""
        role, clues = given.role, self.clues._replace(role=given.role)
        if role.holds_scores:
            kind = self.settings.options.from_b or self.settings.kind
            seen = LabelsSeen(frozenset(map(names.key, self.logits.data.class_names)))
            taken = clues.taken - {*clues.logits_parts} if role is OTHER else clues.taken
            clues = clues._replace(kind=kind, labels=seen, taken=taken)
        given = given.lined_up_with(clues)
        if not (chosen := choose(given, clues, self.reader.call)):
            raise not_found(given.source, role, self.reader.call)
        self._refuse_the_logits_again(given, chosen)
        streams = role is OTHER and self.reader._may_stream(given, [self.scores])
        picked = take(given, chosen, clues, streams=streams)
        if role.lines_up_with == "classes":
            data, decisions = self._by_class(picked, role)
        elif role is LABELS:
            chosen, data, decisions = self._as_labels(given, chosen, picked)
        else:
            data, decisions = self._by_position(given, picked)
        self.reading += [decision_of(given.source, chosen, role), *decisions]
        self.found[role.name] = (*self.found["mask"], data) if role is MASK else data

    def _refuse_the_logits_again(self, given: Given, chosen: Candidate) -> None:
        is_same = given.role is not OTHER and chosen.parts == self.clues.logits_parts
        if is_same and not given.name and given.argument.path == "-":
            raise InputError(
                f"{self.logits.data.source} gives the logits, and holds no {given.role.noun} "
                "beside them. Give those in a file of their own."
            )

    def _by_class(self, picked: Picked, role: Role) -> tuple[Data, list[Decision]]:
        own = self.logits.data
        named = own if own.class_names else self.named
        if self.settings.binary and role is not POS_WEIGHT:  # its columns are labels, not classes
            named = replace(own, class_names=())
        data, decisions = classes.by_class(picked, named, self.settings.first_label)
        return classes.as_numbers(data), decisions

    def _by_position(self, given: Given, picked: Picked) -> tuple[Data, list[Decision]]:
        data, decisions = self._paired(given, picked), list[Decision]()
        if given.role is GROUPS:
            return data, decisions
        data = classes.as_numbers(data)
        if given.role.holds_scores or self.settings.binary:  # a column for each class or question
            data, decisions = classes.in_class_order(data, self.logits.data)
        return data, decisions

    def _paired(self, given: Given, picked: Picked) -> Data:
        """Return the values in the order of the logits' rows. One source pairs in one way."""
        source, role = given.source, given.role
        if source is self.scores.source:
            return picked.data
        if source not in self.pairings:
            sides = rows.Sides(self.logits, picked, self.settings.binary, role.holds_scores)
            is_first = role is OTHER or (role is LABELS and "other" not in self.found)
            # Where the logits have no ids, --id may be meant for the labels and their partners.
            has_partners = any(each.role in _BY_ROW for each in self.reader.arguments)
            must_have_it = is_first and bool(self.logits.keys or not has_partners)
            pairing = rows.pair(sides, self.settings.options.id, must_have_it=must_have_it)
            if not pairing.key and role in _BY_ROW:
                pairing = self._through_the_labels(picked) or pairing
            if not pairing.key and any(each.moves_rows for each in self.pairings.values()):
                pairing = second_looks.in_order_after_a_join(
                    pairing, picked.data, self.logits.data, role
                )
            self.pairings[source] = pairing
            if is_first or not pairing.decision.is_plain:
                self.reading.append(pairing.decision)
        return self.pairings[source].apply(picked.data)

    def _through_the_labels(self, picked: Picked) -> rows.Pairing | None:
        """Return a join to the labels' ids, for rows that share no key with the logits."""
        if self.paired_labels is None:
            return None
        labels_picked, their_pairing = self.paired_labels
        sides = rows.Sides(labels_picked, picked, None, False)
        stated = self.settings.options.id
        pairing = rows.pair(sides, stated, must_have_it=not self.logits.keys)
        return None if pairing.decision.is_plain else pairing._replace(then=their_pairing)

    def labels_in(self, given: Given, picked: Picked) -> tuple[Data, list[Decision]]:
        own, theirs = picked.class_list, self.logits.data.class_names
        if own and theirs and own != theirs and picked.data.values.dtype.kind != "O":
            advice = "Put them in one order, or give the labels as names."
            raise classes.other_order_error(picked.data.source, own, self.logits.data, advice)
        return labels.as_classes(
            self._paired(given, picked), self.logits.data, self.named, self.settings
        )

    def _as_labels(
        self, given: Given, chosen: Candidate, picked: Picked
    ) -> tuple[Candidate, Data, list[Decision]]:
        data, decisions = self.labels_in(given, picked)
        self.label_parts = chosen.parts
        if pairing := self.pairings.get(given.source):
            self.paired_labels = picked, pairing
        key = {right for _, right in pairing.key.pairs} if pairing and pairing.key else set()
        rivals = []
        for parts in (parts for parts in chosen.rivals if parts[0] not in key):
            with suppress(InputError), silenced():
                rivals.append(
                    (parts, self.labels_in(given, take(given, Candidate(parts), self.clues))[0])
                )
        chosen = second_looks.among_rivals(chosen, data, rivals, self.logits.data, self.settings)
        if not data.were_names and not data.class_names:
            decisions += second_looks.at_the_indices(data, self.scores, self.clues)
        return chosen, data, decisions + labels.doubt_of_a_score_for_no(self.clues, data)

    def _both_in(self, given: Given) -> tuple[Data, Data] | None:
        """Return this input's own logits and labels, in the logits' rows, if it has both."""
        clues = self.clues._replace(role=LOGITS, taken=frozenset(), shared=frozenset())
        scores = Given(given.argument._replace(role=LOGITS), given.source, None)
        with suppress(InputError), silenced():
            if not given.source.parts[1:] or not (own := choose(scores, clues, self.reader.call)):
                return None
            other = take(scores, own, clues, streams=True).data
            theirs, ours = other.values, self.logits.data.values
            clues = clues._replace(role=LABELS, taken=frozenset(own.parts), logits_parts=own.parts)
            is_alike = (
                theirs.dtype.kind in ("f", ours.dtype.kind) and theirs.shape[1:] == ours.shape[1:]
            )
            if (is_alike or given.role is OTHER) and (
                chosen := choose(scores.beside(LABELS), clues, self.reader.call)
            ):
                answers = self.labels_in(given, take(scores.beside(LABELS), chosen, clues))[0]
                return self._paired(
                    given, Picked(other)
                ) if given.role is LABELS else other, answers
        return None

    def _notices_on_the_labels(self, every: list[Given]) -> Iterator[Notice]:
        """Yield what the other labels in these files show, and stop at two shards."""
        used, by_role = self.found["labels"], {each.role: each for each in every}
        other, answers = by_role.get(OTHER), by_role.get(LABELS)
        theirs = self._both_in(other) if other and not other.name else None
        if theirs and not labels.are_equal(theirs[1], used):
            yield second_looks.labels_differ(self.found["other"], used)
        is_another_file = answers and not (answers.name or answers.source is self.scores.source)
        second = self._both_in(answers) if answers and is_another_file and not other else None
        if answers and second and (first := self._both_in(self.scores)):
            if not labels.are_equal(first[1], used):
                raise second_looks.two_shards_error(self.scores.argument, answers.argument, used)
            if is_piped(first[0].values) or not labels.are_equal(second[0], first[0]):
                yield second_looks.logits_unused(first[0], second[0])
        yield from second_looks.at_the_shift(used, self.found.get("sample_weights"), self.settings)

    def inputs(self, every: list[Given]) -> Inputs:
        """Return the result, with what was noticed in the files but not asked for."""
        unused_mask = None
        if self.reader.labels_are != "unused" or self.reader.tokens:
            typed = {each.role: each for each in self.reader.call.arguments}
            unused_mask = second_looks.unused_mask(every, typed, self.found)
        if "labels" in self.found:
            notices = (
                *self._notices_on_the_labels(every),
                *second_looks.unused_weights(every, self.found, self.clues),
            )
            at = next(at for at, each in enumerate(self.reading) if each.role == "labels")
            self.reading[at] = replace(self.reading[at], notices=self.reading[at].notices + notices)
        taken = {*self.clues.taken, *self.label_parts}
        keys = [key for key in self.logits.keys if key not in taken]
        logits = replace(
            self.logits.data, ids=partial(rows.id_columns, keys, self.settings.options.id)
        )
        order = [*dict.fromkeys(role.title for role in ROLES), "rows", "classes"]
        reading = tuple(sorted(self.reading, key=lambda each: order.index(each.role)))
        return Inputs(
            logits,
            **self.found,
            unused_mask=unused_mask,
            names=self.reader.names,
            reading=reading,
            reread=self.reader.reread,
        )
