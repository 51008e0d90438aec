"""The three-line scripts that `sce loss` competes with: python peers.py PEER LOGITS LABELS."""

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

if __name__ == "__main__":
    # Copy-on-write maps, because PyTorch wants arrays that it could write to.
    print(PEERS[sys.argv[1]](*(np.load(path, mmap_mode="c") for path in sys.argv[2:])))
