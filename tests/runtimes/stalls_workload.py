# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs PyTorch with stalls of known causes. Each line names a scenario; the answer is JSON."""

import gc
import json
import sys
import time

import torch

STEPS = 100
matrix = torch.ones(16, 16)
heap = []


def work():
    for _ in range(STEPS):
        torch.mm(matrix, matrix)


def fill():
    """Makes collections slow. In a capture, a slow machine would make this look like a leak."""
    heap.extend([] for _ in range(5_000_000))


def empty():
    heap.clear()


def collect():
    """Answers with when each collection began and ended."""
    times = []
    gc.callbacks.append(lambda *_: times.append(time.monotonic_ns()))
    work()
    while len(times) < 6 or sum(times[1::2]) - sum(times[::2]) < 600e6:
        gc.collect()
        work()
    gc.callbacks.clear()
    return list(zip(times[::2], times[1::2], strict=True))


def idle():
    work()
    for _ in range(3):
        time.sleep(0.2)
        work()


def spin():
    """Spends its time between ops, so that is where throttling strikes."""
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        torch.mm(matrix, matrix)
        sum(range(50_000))


gc.disable()
work()
print("ready", flush=True)
for line in sys.stdin:
    print(json.dumps(globals()[line.strip()]()), flush=True)
