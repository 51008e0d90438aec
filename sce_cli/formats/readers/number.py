"""One number, as people paste it."""

import re

from sce_cli.base.errors import InputError
from sce_cli.base.words import quoted
from sce_cli.formats.readers.cells import NUMBER, tidied


def read_number(text: str, option: str) -> str:
    """Return the digits in `0.69`, `np.float32(0.69)` or `tensor(0.69, device='cuda:0')`."""
    bare = re.sub(r"(?:device|shape)=(?:'[^']*'|\([^()]*\))", "", tidied(text))
    numbers: list[str] = re.findall(rf"(?<![\w.]){NUMBER}(?![\w.%])", bare[:1000])
    if len(numbers) != 1 or len(bare) > 1000 or re.search(r"[eE][-+]?\d{5}", numbers[0]):
        raise InputError(f"{option} needs one number, such as 2.3026, not {quoted(text.strip())}.")
    return numbers[0]
