"""Single values in text."""

import re

from sce_cli.messages import InputError

NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?|nan)\b)"
TRUTH = {"true": 1, "false": 0}
ELLIPSES = ("...", "…", "..")

is_plain_number = re.compile(NUMBER).fullmatch
_whole = re.compile(r"[-+]?\d+").fullmatch


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return bool(is_plain_number(cell.strip().replace(",", ".")))


def is_whole(cell: str) -> bool:
    """Written without a point."""
    return bool(_whole(cell.strip()))


def is_value(cell: str) -> bool:
    return is_number(cell) or cell.strip().casefold() in TRUTH


def is_missing(cell: str) -> bool:
    word = cell.strip().casefold()
    return word in ("", "na", "n/a", "<na>", "null", "none", "-", "?") or word.startswith("#")


def shortened(source: str, row: str) -> InputError:
    return InputError(
        f"{source} was shortened with '...' on {row}, so values are missing. Save the array "
        "whole: np.save('logits.npy', x), for a tensor with x.detach().float().cpu().numpy()."
    )
