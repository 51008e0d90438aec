"""A call's arguments, cut into batches: one for each file, or each dict of a list."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from sce_cli.arrays.files import changed_while_read, stamp
from sce_cli.base import names
from sce_cli.base.errors import InputError, unreadable
from sce_cli.base.notices import allow
from sce_cli.base.roles import GROUPS, LABELS, LOGITS, MASK, OTHER, ROLES, Role
from sce_cli.base.vocabulary import Names
from sce_cli.formats.arguments import Argument
from sce_cli.formats.bundles import Bundle
from sce_cli.formats.opener import Opener
from sce_cli.formats.readers import cells
from sce_cli.formats.readers.contents import Hints
from sce_cli.formats.shards import paired_files
from sce_cli.formats.source import Source
from sce_cli.problem.call import Call
from sce_cli.problem.options import Options
from sce_cli.problem.settings import Settings, check, resolve

if TYPE_CHECKING:
    from sce_cli.language.heads import Heads

Arguments = tuple[Argument, ...]


class Opened(NamedTuple):
    argument: Argument
    source: Source
    name: str | None  # of the parts that the user picked

    @property
    def role(self) -> Role:
        return self.argument.role


Batch = list[Opened]  # in the order of the roles, so the logits come first


def settings_of(options: Options, *, softmax_only: bool = False) -> Settings:
    """Return the options, checked and with a framework's or a prototxt's defaults filled in."""
    check(options)
    allow(options.allow)
    layer = None
    if options.prototxt is not None:
        from sce_cli.problem.caffe_net import find_layer

        layer = find_layer(
            options.prototxt, options.layer, softmax_only=softmax_only, binary=options.binary
        )
    return resolve(replace(options, shift=False) if softmax_only else options, layer)


class Shared:
    """What all the batches of a call share, each read once: class names, heads and open files."""

    def __init__(self, call: Call, opener: Opener) -> None:
        self.opener, self._options, self._names = opener, call.options, call.names

    @cached_property
    def names(self) -> Names | None:
        file = self.heads.tokenizer if self.heads else None
        if not (argument := self._names or (Argument(file, file) if file else None)):
            return None
        from sce_cli.formats import class_names

        return class_names.read(argument)

    @cached_property
    def heads(self) -> "Heads | None":
        if self._options.head is None and self._options.head_b is None:
            return None
        from sce_cli.language.heads import Heads

        return Heads(self._options, self.opener)


class Batches:
    """Each is opened when its turn comes, so memory and open files stay few."""

    def __init__(self, call: Call, shared: Shared, given: Sequence[Arguments] = ()) -> None:
        """`given` are batches that the caller has in memory, in place of the call's arguments."""
        self.call, self.shared = call, shared
        allow(call.options.allow)
        parts = given or _batches(call, shared.opener) or _shards(call)
        self.is_many = bool(parts)  # a folder or a pattern, even if it holds one file
        self._parts = parts or [call.arguments]
        self._common = () if given else call.arguments
        self._stamps: dict[str, tuple[int, int]] = {}
        self._first: Batch | None = None
        shared_roles = [each.role for each in self._parts[0] if self._is_common(each)]
        self.shares_labels = self.is_many and LABELS in shared_roles

    def __len__(self) -> int:
        return len(self._parts)

    @property
    def titles(self) -> list[str]:
        return [arguments[0].path or arguments[0].text for arguments in self._parts]

    def _is_common(self, argument: Argument) -> bool:
        return any(argument is each for each in self._common)

    def opened(self, index: int, settings: Settings) -> Batch:
        if index == 0 and self._first:
            return self._first
        own = [each for each in self._parts[index] if not self._is_common(each)]
        for path in filter(None, {argument.path for argument in own}):
            try:  # a later pass must read the same
                if self._stamps.setdefault(path, now := stamp(os.stat(path))) != now:
                    raise changed_while_read(path)
            except OSError as error:
                raise unreadable(path, error) from None
        opener = Opener(self.shared.opener, own)
        batch = _opened(self._parts[index], opener, settings, self.shared.names)
        self._first = batch if index == 0 else self._first
        return batch


def holds_replies(source: Source) -> bool:
    return isinstance(source, Bundle) and source.arrays.is_a_reply


def _opened(given: Arguments, opener: Opener, settings: Settings, classes: Names | None) -> Batch:
    """Open each argument. The logits tell how to read the tables beside them."""
    arguments = sorted(given, key=lambda argument: ROLES.index(argument.role))
    first, *others = (a for a in arguments if a.role is not MASK or a.text != "none" or a.path)
    groups = tuple(names.key(a.name or a.text) for a in others if a.role is GROUPS)
    plain = Hints(settings.options.header, are_tokens=not settings.has_classes, keep_as_text=groups)
    plain = plain._replace(sheet=settings.options.sheet)
    batch = [Opened(first, opener(first, plain), first.name)]
    if not others:
        return batch
    plain = plain._replace(are_tokens=plain.are_tokens or holds_replies(batch[0].source))
    of_logits = batch[0].source.hints(first.name)
    words = (*of_logits.class_names, *(classes.words if classes and not plain.are_tokens else ()))
    if settings.binary or not words:
        words = (*words, "yes", "no", *filter(None, [settings.options.positive]))
    hints = plain._replace(
        rows=of_logits.rows,
        class_names=words,
        logits_had_numeric_header=of_logits.logits_had_numeric_header,
    )
    for argument in others:
        own = plain if argument.role.holds_scores else hints
        if argument.role is GROUPS and not argument.name:
            own = hints._replace(keep_as_text=("*",))
        bare = _by_a_bare_name(argument, batch)
        batch.append(bare or Opened(argument, opener(argument, own), argument.name))
    return batch


def _by_a_bare_name(argument: Argument, batch: Batch) -> Opened | None:
    """Return the column or array of the logits' or the labels' input that an option names."""
    text = argument.text
    if argument.path or argument.value is not None or not argument.role.option:
        return None
    if all(map(cells.is_number, text.split(","))):
        return None
    for each in batch:
        if each.role in (LOGITS, LABELS) and each.source.named(text):
            return Opened(argument, each.source, text)
    return None


def _shards(call: Call) -> list[Arguments]:
    """Return the arguments for each file of a folder or a pattern."""
    _check_sides(call)
    many = [argument for argument in call.arguments if argument.members]
    found = []
    if many:
        for paths in paired_files(many):
            members = iter(paths)
            found.append(tuple(a.member(next(members)) if a.members else a for a in call.arguments))
    return found


def _batches(call: Call, opener: Opener) -> list[Arguments]:
    """Return the arguments for each of a list of dicts that hold logits and labels as arrays."""
    if call.command in ("softmax", "grad", "sanity"):
        return []
    lists = {
        each.role: _batches_in(each, opener) for each in call.arguments if not each.role.option
    }
    first = lists[call.arguments[0].role]
    if not first or any(len(batches) != len(first) for batches in lists.values()):
        return []

    def of_batch(argument: Argument, index: int) -> Argument:
        if argument.role not in lists:
            return argument
        text = f"batch {index} of {argument.path or argument.text}"
        return Argument(
            text, None, argument.name, value=lists[argument.role][index], role=argument.role
        )

    return [tuple(of_batch(each, index) for each in call.arguments) for index in range(len(first))]


def _batches_in(argument: Argument, opener: Opener) -> Sequence[Mapping[str, Any]]:
    items = argument.value
    if argument.path and argument.path.endswith((".pt", ".pth")) and not argument.members:
        source = opener(argument, Hints())
        items = source.arrays.uneven_batches if isinstance(source, Bundle) else ()
    return items if isinstance(items, list | tuple) and all(map(_is_a_batch, items)) else ()


def _is_a_batch(item: Any) -> bool:
    """Return whether it has arrays of many positions. A record has one label, or lists."""
    if not isinstance(item, Mapping):
        return False
    axes = {names.last_key(str(key)): getattr(value, "ndim", 0) for key, value in item.items()}
    has_labels = any(count > 0 and names.is_label(key) for key, count in axes.items())
    return has_labels and max(axes.values()) > 1


def _check_sides(call: Call) -> None:
    """Refuse a data set beside a single file, unless that one can serve every file of logits."""
    logits = call.arguments[0]
    for argument in call.arguments[1:]:
        can_be_many = bool(logits.members) and argument.role.lines_up_with == "positions"
        must_be_many = bool(logits.members) and argument.role is OTHER
        is_many = bool(argument.members)
        if (is_many and not can_be_many) or (must_be_many and not is_many):
            many, one = (argument, logits) if argument.members else (logits, argument)
            raise InputError(
                f"{many.path} is a data set, but {one.text[:200]} is not. Give a folder or "
                "a quoted pattern for both, so that their files can be paired by name."
            )
