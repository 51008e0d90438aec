"""One file's arrays, by their roles."""

from dataclasses import dataclass

from sce_cli.base.vocabulary import Names
from sce_cli.formats.data import Data
from sce_cli.problem.reading import Decision


@dataclass(eq=False, repr=False)
class Inputs:
    """All that belongs to one file of logits, with its rows and classes in their order."""

    logits: Data
    labels: Data | None = None
    class_weights: Data | None = None
    sample_weights: Data | None = None
    pos_weight: Data | None = None
    groups: Data | None = None
    mask: tuple[Data, ...] = ()
    unused_masks: tuple[Data, ...] = ()  # that lie in a file, though no option names them
    input_ids: Data | None = None  # which the labels are taken to equal
    other: Data | None = None  # the logits B of `compare`
    names: Names | None = None
    reading: tuple[Decision, ...] = ()
