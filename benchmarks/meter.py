"""Seconds for Meter.update and for PyTorch's cross_entropy in float64: python meter.py N C."""

import sys
import time
from statistics import median

import torch

import sce_cli

rows, classes = map(int, sys.argv[1:])
logits, labels = 3 * torch.randn(rows, classes), torch.randint(classes, (rows,))
meter = sce_cli.Meter()
for update in (meter.update, lambda z, y: torch.nn.functional.cross_entropy(z.double(), y)):
    times = []
    for _ in range(1000 if rows * classes < 10**6 else 7):
        start = time.perf_counter()
        update(logits, labels)
        times.append(time.perf_counter() - start)
    print(median(times))
