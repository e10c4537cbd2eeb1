# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A server with two leaks, for tests to install as a package. Each line on stdin is some requests.

It allocates from the library in $BLOCKS, or else through a layer of PyTorch's.
"""

import ctypes
import os
import sys
import time

if "BLOCKS" in os.environ:
    PAUSE = 0.0
    take_block = ctypes.CDLL(os.environ["BLOCKS"]).take_block
    scope = {"take_block": take_block}
    # As torch.fx and Inductor would generate them.
    exec(compile("def inner(size): return take_block(size)", "<eval_with_key>.3", "exec"), scope)
    cached = "/cache/hu/chu6snptl2ytszpe7f4ibk5ih6sfj7wi5brhejhdag4enfkztyjx.py"
    exec(compile("def outer(size): return inner(size)", cached, "exec"), scope)
    compute = scope["outer"]
    small, large = 100, 200
else:
    import torch

    PAUSE = 0.08
    compute = torch.nn.Linear(1, 1 << 18).requires_grad_(False)
    small, large = torch.ones(1, 1), torch.ones(2, 1)

kept = []


def remember():
    kept.append(compute(large))  # the first leak


def log():
    kept.append(compute(small))  # the second leak


def serve():
    remember()
    print("ready", os.getpid(), flush=True)
    # multiprocessing replaces sys.stdin, but leaves its descriptor.
    while line := os.read(0, 100):  # the wait
        for _ in range(int(line)):
            time.sleep(PAUSE)
            remember()
            log()
        print("done", flush=True)


if __name__ == "__main__":
    sys.exit(serve())
