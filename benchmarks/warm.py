"""Seconds for sce_cli.loss and PyTorch in one warm process: python warm.py LOGITS LABELS."""

import sys
import time
from statistics import median

import numpy as np
import torch

import sce_cli

tensors = [torch.from_numpy(np.load(path)) for path in sys.argv[1:]]
rounds = []
for _ in range(6):
    rounds.append([])
    for function in (sce_cli.loss, torch.nn.functional.cross_entropy):
        start = time.perf_counter()
        function(*tensors)
        rounds[-1].append(time.perf_counter() - start)
print(*map(median, zip(*rounds[1:], strict=True)))
