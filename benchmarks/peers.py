"""The short scripts that sce competes with: python peers.py PEER FILE..."""

import sys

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


def with_pandas(path: str) -> float:
    import pandas

    table = pandas.read_csv(path)
    logits = table.filter(like="logit").to_numpy()
    logits = logits - logits.max(axis=1, keepdims=True)
    own = logits[np.arange(len(table)), table["label"]]
    return float((np.log(np.exp(logits).sum(axis=1)) - own).mean())


if __name__ == "__main__":
    peer, *paths = sys.argv[1:]
    if peer == "pandas":
        print(with_pandas(*paths))
    else:  # copy-on-write maps, because PyTorch wants arrays that it could write to
        print((PEERS | {"KL": kl_with_torch})[peer](*(np.load(path, "c") for path in paths)))
