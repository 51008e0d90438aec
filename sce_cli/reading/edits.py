"""The answers that several questions offer."""

from sce_cli.arrays import Shape
from sce_cli.base.questions import Edit
from sce_cli.base.words import counted
from sce_cli.maths.conventions import TOKEN_LOGPROBS

BINARY = Edit("each value answers its own yes-or-no question", {"binary": True})
SWAPPED = Edit("the labels came first", inputs=("labels", "logits"))
SHIFTED = Edit("each token predicts the next label", {"shift": True})
UNSHIFTED = Edit("the labels line up as they are", {"shift": False})
FROM_0 = Edit("the labels count from 0", {"first_label": 0})
FROM_1 = Edit("the labels count from 1", {"first_label": 1})
HEADER = Edit("the first row holds names", {"header": True})
OF_TOKENS = Edit("each is the log-probability of a token", {"from_": TOKEN_LOGPROBS})
IN_ORDER = Edit("the rows pair in order", {"id": "none"})


def one_sample(classes: int) -> Edit:
    return Edit("they are the classes of one sample", {"shape": (1, classes)})


def on_axis(shape: Shape, axis: int) -> Edit:
    if len(shape) == 2:
        meaning = f"each {'column' if axis == 0 else 'row'} is a sample"
    else:
        meaning = f"axis {axis} holds the {counted(shape[axis], 'class')}"
    return Edit(meaning, {"axis": axis})


def means_yes(label: str) -> Edit:
    return Edit(f"a high score means {label}", {"positive": label})
