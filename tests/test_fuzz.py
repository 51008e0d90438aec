"""Any bytes give a result or our own error."""

import gzip
import io
import os
import random
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import feather, parquet
from safetensors.numpy import save
from support import SAMPLES, saved, sce, shell

ROUNDS = int(os.environ.get("SCE_FUZZ_ROUNDS", 120))
ARRAYS = {"logits": np.arange(6, dtype="f4").reshape(2, 3), "labels": np.array([0, 2])}
PIECES = [
    *(bytes([byte]) for byte in b"[](){},;:\t\n\r \"'#.-+e09\0\xff_"),
    *(b"nan", b"-inf", b"...", b"null", b"True", b"id", b"label", b"1e999", b"9" * 30),
    *("−".encode(), "٣".encode(), "²".encode(), b"tensor(", b"dtype=", b"\\ud800", b'""', b"[]"),
]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


SEEDS = {
    "npy": written(lambda file: np.save(file, ARRAYS["logits"])),
    "npy of names": written(lambda file: np.save(file, ["cat", "dog"])),
    "npz": written(lambda file: np.savez(file, **ARRAYS)),
    "compressed npz": written(lambda file: np.savez_compressed(file, **ARRAYS)),
    "safetensors": save(ARRAYS),
    "png": written(lambda file: Image.new("L", (2, 1)).save(file, "PNG")),
    "plain": b"1.5,2,3\n4,5,6\n",
    "table": b'Title\nid,cat,dog,note,label\n1,1.5,2,"a b",cat\n2,-3,4e1,c,dog\n',
    "pandas": b";0;1\n0;1,5;2,5\n1;0,5;3,5\n",
    "json": b'{"logits": [[1, 2.5], [3, -Infinity]], "labels": [0, 0], "classes": ["a", "b"]}',
    "records": b'{"id": 1, "logits": [1, 2], "y": 0}\n{"id": 2, "logits": [3, 4], "y": 1}\n',
    "flat records": b'[{"id": 1, "a": 1.5, "b": 2, "y": 0}, {"id": 2, "a": 0, "b": 1, "y": "b"}]',
    "pasted": b"tensor([[1., 2.],\n [3., -inf]], grad_fn=<Add>)",
    "pasted among words": b"Out[3]: Out(a=None, logits=tensor([[1., 2.], [3., 4.]]), y=[0; 1])",
    "matlab": b"z =\n\n  1.0e+02 *\n\n  1.5  2\n  3  4.5\n",
    "r": b"  [,1] [,2]\n[1,] 1.5 2\n[2,] 3 4.5\n",
    "evidence": b'#,p_a,p_b,x,loss,y\n#1,0.5,0.5,"[1, 2]",0.7,a\n'
    b'#2,0.1,0.9,"[3, 4]",0.1,b\n#3,1,0,"[5, 6]",0,a\n',
    "pandas json": b'{"a":{"0":1.5,"1":2},"b":{"0":3,"1":4},"label":{"0":"a","1":"b"}}',
    "gzip": gzip.compress(b"1.5,2\n4,5\n", mtime=0),
    "names": b'{"model": {"vocab": {"a": 0}}, "added_tokens": [{"id": 1, "content": "b"}]}',
    "prototxt": (SAMPLES / "net.prototxt").read_bytes(),
}


def mutated(data, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(data))
        piece = rng.choice([rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(1), b""])
        removed = rng.choice([0, 1, len(piece), len(piece), 6, len(data) * (rng.random() < 0.3)])
        data = data[:start] + piece + data[start + removed :]
    return data


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(name):
    rng = random.Random(name)
    logits = saved("logits.csv", "id,cat,dog\n1,1.5,2\n2,3.5,4\n")
    uses = [("loss", "t"), ("softmax", "t", "-f", "csv"), ("loss", logits, "t"), ("doctor", "t")]
    if name == "prototxt":
        uses = [("loss", logits, "0,1", "--prototxt", "t")]
    if name == "names":
        uses = [("loss", logits, "0,1", "--names", "t"), ("loss", logits, "--mask", "t", "0,1")]
    for round_number in range(ROUNDS):
        saved("t", data := mutated(SEEDS[name], rng))
        result = sce(*uses[round_number % len(uses)], code=None)
        assert result.stdout or (
            result.exit_code == 2 and re.search("Error: |Question: ", result.stderr)
        ), data


# A crash in pyarrow's own code would take pytest down with it.
DAMAGE_EACH_BYTE = """
import sys
from pathlib import Path
import sce_cli

data = Path(sys.argv[1]).read_bytes()
for place in range(0, len(data), int(sys.argv[2])):
    Path("t").write_bytes(data[:place] + bytes([data[place] ^ 0x7F]) + data[place + 1 :])
    try:
        sce_cli.loss("t")
    except sce_cli.InputError:
        pass
"""


@pytest.mark.parametrize("form", ["feather", "parquet"])
def test_damaged_arrow_files_in_a_process_of_their_own(form):
    frame = pd.DataFrame({"id": ["a", "bc"], "logits": [[1.0, 2.5], [3.0, -4.0]], "label": [1, 0]})
    table = pa.Table.from_pandas(frame).replace_schema_metadata()
    if form == "feather":
        feather.write_feather(table, "whole", compression="uncompressed")
    else:
        parquet.write_table(table, "whole", compression="none")
    step = max(1, 360 // ROUNDS)
    result = shell(f"python {saved('damage.py', DAMAGE_EACH_BYTE)} whole {step}")
    assert result.returncode == 0, result.stderr
