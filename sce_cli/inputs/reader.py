"""From a call to its inputs: open them, settle which part is what, and line them up."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from sce_cli.base import names
from sce_cli.base.errors import InputError
from sce_cli.base.vocabulary import Names
from sce_cli.inputs import classes, keys, label_order, labels, repeats, second_labels, task, unused
from sce_cli.inputs.call import Call
from sce_cli.inputs.parts import Chooser, Given, Taken
from sce_cli.inputs.rows import Pairings
from sce_cli.inputs.unlabelled import without_blanks
from sce_cli.maths.conventions import TOKEN_LOGPROBS
from sce_cli.problem.data import Data, Inputs
from sce_cli.problem.reading import Alternative, Decision
from sce_cli.problem.roles import GROUPS, LABELS, LOGITS, MASK, OTHER, POS_WEIGHT, ROLES
from sce_cli.problem.settings import Settings
from sce_cli.problem.token_logprobs import refuse_what_needs_classes
from sce_cli.readers import cells
from sce_cli.readers.contents import Hints
from sce_cli.sources.arguments import Argument
from sce_cli.sources.bundles import Bundle
from sce_cli.sources.opener import Opener

if TYPE_CHECKING:
    from sce_cli.sources.heads import Heads

_ORDER = (*dict.fromkeys(role.title for role in ROLES), "rows", "classes")  # of the reading


class Files(NamedTuple):
    """One file of logits and what belongs to it."""

    call: Call  # as the user wrote it
    arguments: tuple[Argument, ...]  # in a data set, those of this file
    open: Opener
    names: Names | None = None  # of --names
    one_pass: bool = False  # then logits may stay in their pipe
    heads: "Heads | None" = None

    def read(self, settings: Settings, first: Inputs | None = None) -> Inputs:
        """Return the inputs. A data set's later files follow what its `first` has settled."""
        return _Reader(self, settings, first).read()


class _Reader:
    def __init__(self, files: Files, settings: Settings, first: Inputs | None) -> None:
        self.files, self.call, self.settings, self.first = files, files.call, settings, first
        self.names = files.names
        self.settled: dict[str, Any] = {}
        self.reading: list[Decision] = []
        self.alternatives: list[Alternative] = []
        if first and first.settled.get("binary"):
            self._settle(binary=True)
        self.every = self._opened()

    def _settle(self, **options: Any) -> None:
        self.settled |= options
        self.settings = self.settings.changed(**options)

    def _opened(self) -> list[Given]:
        """Open each argument, in the order of the roles. The logits tell how to read the rest."""
        arguments = (a for role in ROLES for a in self.files.arguments if a.role is role)
        first, *others = (a for a in arguments if a.role is not MASK or a.text != "none" or a.path)
        groups = tuple(names.key(a.name or a.text) for a in others if a.role is GROUPS)
        plain = Hints(self.settings.options.header, keep_as_text=groups)
        given = [Given(first, self._open(first, plain), first.name)]
        self._resolve_tokens(given[0])
        hints = given[0].source.hints(first.name) if others else plain
        words = hints.class_names
        if self.names and self.settings.has_classes:
            words = (*words, *self.names.words)
        if self.settings.binary or not words:
            words = (*words, "yes", "no", *filter(None, [self.settings.options.positive]))
        hints = hints._replace(header=plain.header, class_names=words, keep_as_text=groups)
        for argument in others:
            own_hints = plain if argument.role.holds_scores else hints
            if argument.role is GROUPS and not argument.name:
                own_hints = hints._replace(keep_as_text=("*",))
            own = _bare_name(argument, given)
            given.append(own or Given(argument, self._open(argument, own_hints), argument.name))
        return given

    def _open(self, argument: Argument, hints: Hints) -> Any:
        return self.files.open(argument, hints._replace(are_tokens=not self.settings.has_classes))

    def _resolve_tokens(self, logits: Given) -> None:
        """Take a server's reply for token log-probabilities, which have no classes or labels."""
        options = self.settings.options
        if isinstance(logits.source, Bundle) and logits.source.arrays.is_a_reply:
            if options.from_ not in (None, TOKEN_LOGPROBS) and self.call.options.from_:
                raise InputError(
                    f"{logits.source.name} is a server's reply, which holds token "
                    "log-probabilities. Leave --from out."
                )
            self._settle(from_=TOKEN_LOGPROBS)
        if TOKEN_LOGPROBS in (self.settings.kind, options.from_b):
            has_labels = self.call.argument(LABELS) is not None
            refuse_what_needs_classes(self.call.command, self.settings, has_labels)
            self.names = self.files.open.tokens.names

    def read(self) -> Inputs:
        if self.first and (inputs := repeats.like_the_first(self.every, self.first)):
            return inputs
        inputs = self._read_anew()
        if not self.first and not self.files.heads and repeats.is_plain(inputs):
            return replace(inputs, outline=repeats.outline(self.every))
        return inputs

    def _read_anew(self) -> Inputs:
        words = tuple(self.names.words) if self.names and self.settings.has_classes else ()
        self.chooser = Chooser(self.call, self.settings, self.every, words, self.files.heads)
        logits, answers = self._scores_and_labels()
        self.logits, self.pairings = logits, Pairings(logits, self.call)
        found: dict[str, Any] = {"mask": ()}
        stored = self.pairings.in_order(answers) if answers else None
        stored, has_a_label = without_blanks(stored) if stored else (None, None)
        if has_a_label:
            found["mask"] = (has_a_label,)
        self._resolve_binary(stored)
        if stored and not self.names:
            self.names = label_order.sorted_names(stored, self.logits.data, self.settings)
        given_names = self.names if self.settings.has_classes else None
        self.named = classes.with_names(self.logits.data, given_names, self.settings.binary)
        if answers and stored:
            found["labels"] = self._as_classes(answers, stored)
        for given in self.every[1:]:
            if given.role is MASK:
                found["mask"] += (self._partner(given, found),)
            elif given.role is not LABELS:
                found[given.role.name] = self._partner(given, found)
        return self._inputs(found, answers)

    def _scores_and_labels(self) -> tuple[Taken, Taken | None]:
        scores = self.every[0]
        given = next((each for each in self.every if each.role is LABELS), None)
        like = None
        if self.first and not any(decision.guessed for decision in self.first.reading):
            like = self.first.logits
        logits, answers = self.chooser.scores_and_labels(
            scores, given, like, streams=self._may_stream(scores, self.every[1:])
        )
        logits = logits._replace(
            picked=logits.picked._replace(data=classes.as_numbers(logits.data))
        )
        self.reading.append(logits.decision())
        if logits.head:
            self._settle(from_="logits")
        if logits.head and len(logits.data.values.shape) > 2 and not self.settings.binary:
            self._settle(axis=-1)
        if self.call.labels_are == "unused" or not self.settings.has_classes:
            return logits, None
        if answers and answers.parts == logits.parts and answers.given.argument.path == "-":
            raise InputError(
                f"{logits.data.source} gives the logits, and holds no labels beside them. Give "
                "those in a file of their own."
            )
        if answers and given and not self.call.argument(OTHER):
            second_labels.ask_if_both_hold_both(logits, answers, self.call, self.settings)
        return logits, answers

    def _may_stream(self, given: Given, others: list[Given]) -> bool:
        """Return whether scores may stay in their pipe: only if nothing else will read them."""
        source = given.source
        is_shared = len(source.parts) == 1 and any(other.source is source for other in others)
        return self.files.one_pass and not is_shared

    def _resolve_binary(self, stored: Data | None) -> None:
        if self.settings.binary:
            return
        if not stored:
            task.ask_if_it_has_a_score_for_each_id(self.logits, self.settings)
        if stored and task.is_binary(self.logits.data, stored, self.settings):
            self._settle(binary=True)
            self.chooser.settings = self.settings
        else:
            self.logits = task.with_classes_in_the_index(self.logits)

    def _as_classes(self, answers: Taken, stored: Data) -> Data:
        """Return the labels as class indices or targets, with what settles or doubts that."""
        logits, theirs = self.logits, answers.picked.class_list
        is_other_order = theirs and logits.data.class_names not in ((), theirs)
        if is_other_order and stored.values.dtype.kind != "O":
            advice = "Put them in one order, or give the labels as names."
            raise classes.other_order_error(stored.source, theirs, logits.data, advice)
        data, decisions = labels.as_classes(stored, logits.data, self.named, self.settings)
        self.reading += [answers.decision(), *decisions]
        if self.names is not self.files.names:
            order = ", ".join(self.named.class_names)
            data = replace(data, meaning=(*data.meaning, ("order", f"the labels {order}")))
        first = label_order.first_label(data, logits, self.settings)
        if first is not None:
            meaning = ("first", f"labels that count from {first}")
            data = replace(data, meaning=(*data.meaning, meaning))
        if first:
            self._settle(first_label=first)
        if answers.parts[0].key in names.SHIFTED_LABELS and self.settings.options.shift is None:
            self._settle(shift=False)
        if not answers.given.name:
            others = self.chooser.other_labels
            second_labels.ask_if_only_the_top_class(
                logits, answers, data, others, self._indices_in, self.settings
            )
        if self.settings.binary:
            label_order.ask_if_the_score_is_for_no(data, logits)
        label_order.ask_if_yes_comes_first(data, logits, self.settings)
        own = logits.data.class_names
        numeric = own if own and all(map(cells.is_whole, own)) else self.named.class_names
        self.alternatives += label_order.alternatives(data, logits, numeric, self.settings)
        return data

    def _indices_in(self, answers: Taken) -> Data:
        stored = self.pairings.in_order(answers)
        return labels.as_classes(stored, self.logits.data, self.named, self.settings)[0]

    def _partner(self, given: Given, found: dict[str, Any]) -> Data:
        """Return another input, lined up with the logits' rows or classes."""
        role, logits, is_binary = given.role, self.logits.data, self.settings.binary
        if role.holds_scores:
            streams = role is OTHER and self._may_stream(given, self.every[:1])
            taken = self.chooser.other_scores(given, self.logits, streams=streams)
        else:
            taken = self.chooser.partner(given, self.logits.as_scores())
        if role is not OTHER and taken.parts == self.logits.parts and given.argument.path == "-":
            raise InputError(
                f"{logits.source} gives the logits, and holds no {role.noun} beside them. Give "
                "those in a file of their own."
            )
        decisions: list[Decision] = []
        if role.lines_up_with == "classes":
            named = logits if logits.class_names else self.named
            if is_binary and role is not POS_WEIGHT:  # its columns are labels, not classes
                named = replace(logits, class_names=())
            data, decisions = classes.by_class(taken.picked, named, self.settings.first_label)
        else:
            data = self.pairings.in_order(taken)
            if role.holds_scores or (is_binary and role is not GROUPS):
                data, decisions = classes.in_class_order(data, logits)
        self.reading += [taken.decision(), *decisions]
        if role is OTHER and "labels" in found and not given.name:
            second_labels.stop_if_they_differ(
                taken, found["labels"], self.chooser, self._indices_in
            )
        return data if role is GROUPS else classes.as_numbers(data)

    def _inputs(self, found: dict[str, Any], answers: Taken | None) -> Inputs:
        """Return the result, with what lies in the files but was not asked for."""
        taken, used = self.chooser.taken, found.get("labels")
        unused.note_columns(self.logits, taken | self.chooser.groups | self.pairings.key_columns)
        if used and not found.keys() & {"class_weights", "sample_weights"}:
            unused.note_weights(self.every, taken)
        if self.call.labels_are != "unused" and not self.call.argument(MASK):
            found["unused_masks"] = tuple(unused.masks(self.every, taken, used, self.call))
        if used and answers:
            are_the_ids = answers.parts[0].key == "input_ids"
            found["input_ids"] = used if are_the_ids else unused.input_ids(self.every, used)
        beside = [key for key in self.logits.picked.keys if key not in taken]
        ids = partial(keys.id_columns, beside, self.settings.options.id)
        reading = (*self.reading, *self.pairings.decisions)
        return Inputs(
            replace(self.logits.data, ids=ids),
            **found,
            names=self.names,
            reading=tuple(sorted(reading, key=lambda decision: _ORDER.index(decision.role))),
            settled=self.settled,
            alternatives=(*self.alternatives, *self.pairings.alternatives),
        )


def _bare_name(argument: Argument, opened: list[Given]) -> Given | None:
    """Return the column or array of the logits' or the labels' input that an option names."""
    text = argument.text
    if argument.path or argument.value is not None or not argument.role.option:
        return None
    if all(map(cells.is_number, text.split(","))):
        return None
    for each in opened:
        if each.role in (LOGITS, LABELS) and each.source.named(text):
            return Given(argument, each.source, text)
    return None
