"""The reading: what the inputs were taken to mean, as a list of decisions."""

from dataclasses import dataclass
from typing import NamedTuple

from sce_cli.base.questions import Edit
from sce_cli.base.report import unpublished
from sce_cli.maths import core

SHIFTED = Edit("each token predicts the next label", {"shift": True})
UNSHIFTED = Edit("the labels line up as they are", {"shift": False})
FROM_0 = Edit("the labels count from 0", {"first_label": 0})
FROM_1 = Edit("the labels count from 1", {"first_label": 1})
IN_ORDER = Edit("the rows pair in order", {"id": "none"})


@dataclass(frozen=True)
class Decision:
    """One thing that the inputs were taken to mean."""

    role: str
    text: str
    guessed: bool = False
    is_plain: bool = unpublished(False)  # there was nothing to decide, so tables leave it out


UNKEYED = Decision("rows", "paired in order", is_plain=True)


class Alternative(NamedTuple):
    """Another reading than a convention's, which the result is checked against.

    One of the last four fields says how it differs.
    """

    code: str  # of the doctor's finding
    in_use: Edit
    other: Edit
    classes: core.Ints | None = None  # the class that each label would mean
    rows: core.Ints | None = None  # the row whose label each row would have
    step: int = 0  # how many tokens on the label would be
    axis: int | None = None

    @property
    def is_of_the_file(self) -> bool:
        """Return whether it could hold for one file of a data set, and not for the first."""
        return self.classes is not None or self.rows is not None
