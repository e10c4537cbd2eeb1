# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Does little but push and pop frames, in every way. A comment names all that its line may call.

Usage: churn.py LIBRELAY SECONDS, which are of CPU time. It starts on a line of input.
"""

import ctypes
import sys
import time
from itertools import chain

relay = ctypes.CDLL(sys.argv[1])


def leaf(item):
    return item


def other(item):
    return item


def producer():
    yield 1
    yield leaf(2)  # leaf


def delegate():
    yield from producer()  # producer


async def reply():
    return other(1)  # other


async def handler():
    return await reply()  # reply


class Thing:
    def __init__(self):
        self.item = leaf(1)  # leaf


def called_back():
    return other(0)  # other


def step(callback):
    leaf(other(1))  # leaf other
    for _ in chain(map(leaf, (1, 2)), delegate(), map(other, (1, 2))):  # leaf delegate other
        Thing()  # __init__
    sum(producer())  # producer
    next(handler().__await__(), None)  # handler
    relay.relay_outer(callback)  # called_back


def main():
    callback = ctypes.CFUNCTYPE(ctypes.c_int)(called_back)
    print("ready", flush=True)
    sys.stdin.readline()
    end = time.thread_time() + float(sys.argv[2])
    while time.thread_time() < end:
        for _ in range(1000):
            step(callback)  # step
    print("done", flush=True)
    sys.stdin.readline()


main()  # main
