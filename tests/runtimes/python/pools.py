# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Starts the thread pools that a server of models commonly has, uses each once, and then waits."""

import ctypes
import multiprocessing
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

PR_SET_PDEATHSIG = 1


def die_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


processes = ProcessPoolExecutor(2, multiprocessing.get_context("fork"), die_with_parent)
threads = ThreadPoolExecutor(2)


def main():
    # A fork would end the pool of OpenBLAS, so it comes first.
    for executor in (processes, threads):
        executor.submit(int).result()

    import numpy
    import tokenizers
    import torch

    numpy.ones((256, 256)) @ numpy.ones((256, 256))
    torch.set_num_threads(2)  # starts pthreadpool
    torch.ones(1 << 20).exp()
    tokenizers.Tokenizer(tokenizers.models.BPE()).encode_batch(["some text"] * 16)
    print("ready", flush=True)
    sys.stdin.read()


main()
