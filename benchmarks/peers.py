"""The short scripts that sce competes with: python peers.py PEER FILE..."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np


def with_torch(logits: np.ndarray, labels: np.ndarray) -> float:
    import torch

    tensors = torch.from_numpy(logits), torch.from_numpy(labels)
    return torch.nn.functional.cross_entropy(*tensors).item()


def with_scipy(logits: np.ndarray, labels: np.ndarray) -> float:
    from scipy.special import log_softmax

    return float(-np.take_along_axis(log_softmax(logits, axis=1), labels[:, None], 1).mean())


def with_onnxruntime(logits: np.ndarray, labels: np.ndarray) -> float:
    import onnxruntime
    from onnx import TensorProto, helper

    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        [helper.make_node("SoftmaxCrossEntropyLoss", ["x", "y"], ["loss"])],
        "loss",
        [value("x", TensorProto.FLOAT, logits.shape), value("y", TensorProto.INT64, labels.shape)],
        [value("loss", TensorProto.FLOAT, [])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return float(session.run(None, {"x": logits, "y": labels})[0])


PEERS = {"PyTorch": with_torch, "SciPy": with_scipy, "ONNX Runtime": with_onnxruntime}


def kl_with_torch(a: np.ndarray, b: np.ndarray) -> float:
    import torch

    logs_a, logs_b = (torch.from_numpy(x).log_softmax(1) for x in (a, b))
    return torch.nn.functional.kl_div(logs_b, logs_a, reduction="batchmean", log_target=True).item()


def saved_with_torch(what: str, output: str, logits: np.ndarray, *labels: np.ndarray) -> None:
    """Computes in float32, and saves float64 as sce does."""
    import torch

    scores = torch.from_numpy(logits).requires_grad_(what == "grad")
    if what == "grad":
        torch.nn.functional.cross_entropy(scores, torch.from_numpy(labels[0])).backward()
    np.save(output, (scores.grad if what == "grad" else scores.softmax(1)).double().numpy())


def capped_with_torch(logits: np.ndarray, labels: np.ndarray) -> float:
    import torch

    scores = 30 * torch.tanh(torch.from_numpy(logits) / 30)
    z_loss = 1e-4 * scores.logsumexp(1).square().mean()
    return (torch.nn.functional.cross_entropy(scores, torch.from_numpy(labels)) + z_loss).item()


def with_json(path: str) -> float:
    with open(path) as file:
        contents = (json.loads(line)["choices"][0]["logprobs"]["content"] for line in file)
        return -float(np.mean([item["logprob"] for content in contents for item in content]))


def with_pandas(path: str) -> float:
    import pandas

    table = pandas.read_csv(path)
    logits = table.filter(like="logit").to_numpy()
    logits = logits - logits.max(axis=1, keepdims=True)
    own = logits[np.arange(len(table)), table["label"]]
    return float((np.log(np.exp(logits).sum(axis=1)) - own).mean())


def loop_over_shards(folder: str) -> float:
    total, count = 0.0, 0
    for path in sorted(Path(folder).iterdir()):
        with np.load(path) as file:
            logits, labels = file["logits"].astype(np.float64), file["labels"]
        logits -= logits.max(axis=1, keepdims=True)
        total += (np.log(np.exp(logits).sum(axis=1)) - logits[range(len(labels)), labels]).sum()
        count += len(labels)
    return total / count


def floor(path: str) -> None:
    """Read the file and take one float64 exp of each value, on all cores."""
    size, step, cores = os.path.getsize(path), 2**20, len(os.sched_getaffinity(0))

    def work(first: int) -> None:
        values, powers = np.empty(step // 4, np.float32), np.empty(step // 4)
        with open(path, "rb", buffering=0) as file:
            for offset in range(128 + first * step, size, cores * step):
                os.preadv(file.fileno(), [values], offset)
                np.exp(values, out=powers, dtype=np.float64)

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(work, range(cores)))


def bare_product(hidden: np.ndarray, weight: np.ndarray) -> None:
    wide = weight.astype(np.float64)
    for start in range(0, len(hidden), 1024):
        hidden[start : start + 1024].astype(np.float64) @ wide.T


def linear_with_torch(hidden: np.ndarray, weight: np.ndarray, labels: np.ndarray) -> float:
    import torch

    tensors = map(torch.from_numpy, (hidden, weight, labels))
    options = torch.nn.LinearCrossEntropyOptions()
    return torch.nn.functional.linear_cross_entropy(*tensors, options=options).item()


OF_PATHS = {"pandas": with_pandas, "json": with_json, "loop": loop_over_shards, "floor": floor}
OF_ARRAYS = PEERS | {
    "KL": kl_with_torch,
    "capped": capped_with_torch,
    "product": bare_product,
    "linear": linear_with_torch,
}

if __name__ == "__main__":
    peer, *paths = sys.argv[1:]
    if peer in OF_PATHS:
        print(OF_PATHS[peer](*paths))
    elif peer in ("softmax", "grad"):
        saved_with_torch(peer, paths[0], *(np.load(path, "c") for path in paths[1:]))
    else:  # copy-on-write maps, because PyTorch wants arrays that it could write to
        print(OF_ARRAYS[peer](*(np.load(path, "c") for path in paths)))
