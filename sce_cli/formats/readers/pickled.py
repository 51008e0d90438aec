"""Pickles are never loaded, since they can run code. Their owner gets a line that converts them."""

import shlex
from typing import NoReturn

from sce_cli.arrays.files import File
from sce_cli.base.errors import InputError
from sce_cli.formats.readers.contents import Hints

_SAVE = (
    'x = x._asdict() if hasattr(x, "_asdict") else x if hasattr(x, "keys") '
    'else dict(zip(("logits", "labels"), x)) if isinstance(x, tuple) else {"logits": x}; '
    'x.to_csv("plain.csv") if hasattr(x, "to_csv") else '
    'numpy.savez("plain.npz", **{str(k): v.detach().cpu().double().numpy() '
    'if hasattr(v, "detach") else v for k, v in x.items() if v is not None})'
)


def refusal(what: str, path: str, module: str, load: str) -> InputError:
    """Return the error, with its line that converts the file.

    `load` is an expression that loads sys.argv[1].
    """
    code = f"import sys, {', '.join(sorted({'numpy', module}))}; x = {load}; {_SAVE}"
    return InputError(
        f"{what} If you trust it, this line converts it to plain.npz, or a DataFrame to "
        "plain.csv; it runs any code in the file:"
        f"\n  python -c {shlex.quote(code)} {shlex.quote(path)}"
    )


def read(file: File, hints: Hints) -> NoReturn:
    what = f"{file.name} is a pickle, which could run code when loaded."
    raise refusal(what, file.name, "pickle", 'pickle.load(open(sys.argv[1], "rb"))')
