# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Starts the thread pools that a server of models commonly has, uses each once, and then waits."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

processes = ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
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
