"""The reading: what a call's inputs mean, as plain data. `reading.decide` makes it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sce_cli.base.questions import Edit
from sce_cli.base.report import unpublished
from sce_cli.base.roles import Role
from sce_cli.base.vocabulary import Names
from sce_cli.problem.settings import Settings

FEWEST = 5  # positions; in fewer, values may look like another kind by chance


@dataclass(frozen=True)
class Decision:
    """One thing that the inputs were taken to mean, in words."""

    role: str
    text: str
    guessed: bool = False  # a key of the JSON; what would be a guess is asked instead
    is_plain: bool = unpublished(False)  # there was nothing to decide, so tables leave it out


class Pick(NamedTuple):
    """The columns or the array that play a role in each batch."""

    role: Role
    source: int  # its place among the batch's sources
    handles: tuple[str, ...] = ()  # none for all that the source holds
    name: str | None = None  # what the user wrote after the colon, which replaces the handles
    left_out: frozenset[str] | None = None  # the only other columns that may hold fractions


class Join(NamedTuple):
    """How the rows of a source find their places among those of another."""

    source: int
    to: int
    key: tuple[
        tuple[str | None, str | None], ...
    ]  # handles in `to` and `source`; None: row numbers
    by_stems: bool = False  # test/12.jpg stands for the id 12


class Rival(NamedTuple):
    """Another reading, which the labels must not fit clearly better.

    One of the last fields says how it differs. Without any, the labels would count from 1.
    """

    code: str  # of the doctor's finding
    in_use: Edit
    others: tuple[Edit, ...]
    classes: tuple[int, ...] = ()  # the class that each label would mean, or -1
    step: int = 0  # how many tokens on the label would be
    axis: int | None = None
    are_models: bool = False  # each class would be a binary model


class Proviso(NamedTuple):
    """A test that the whole input has to pass, and the question if it does not."""

    test: Literal[
        "beats-the-base-rates",  # the scores do, over every row
        "beats-the-base-rates-if-long",  # a short table may have been made up
        "labels-are-no-predictions",  # they do not follow from the scores
    ]
    question: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """What the options could have stated. It holds for every batch, and has no values."""

    settings: Settings  # with the task, the kind, the axis, the shift and the first label
    picks: tuple[Pick, ...] = ()
    joins: tuple[Join, ...] = ()
    names: Names | None = None  # of the classes, where their file does not give them
    digits_are_names: bool = False  # the label 3 means the class that is called 3
    dicts: tuple[int, ...] = ()  # the sources whose one row is a column, with its keys as the index
    lists_unused_masks: bool = False  # since no option says which apply
    decisions: tuple[Decision, ...] = ()
    # What only the whole input can bear out:
    kind_is_open: bool = False
    is_typed: bool = False  # the scores
    axis_must_fit_best: bool = False
    is_unkeyed: bool = False  # the labels come from another input, and pair in order
    rivals: tuple[Rival, ...] = ()
    provisos: tuple[Proviso, ...] = ()

    def changed(self, **options: Any) -> "Reading":
        return replace(self, settings=self.settings.changed(**options))

    def pick_of(self, role: Role) -> Pick | None:
        return next((pick for pick in self.picks if pick.role is role), None)
