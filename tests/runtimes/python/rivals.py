# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Threads that compete for the GIL. Two never sleep for anything else, and one naps in native code.

Usage: rivals.py LIBRELAY. The threads start on a line of input. Once each has ended, it prints its
role, its id, its life, how much of that it slept, and how much of the sleep was naps, in ns.
"""

import ctypes
import json
import sys
import threading
import time

relay = ctypes.CDLL(sys.argv[1])
relay.nap.restype = relay.slept.restype = ctypes.c_int64
LIFE = 1_000_000_000
results = []


def hog(end):
    while time.monotonic_ns() < end: pass  # fmt: skip  # noqa: E701
    return 0


def napper(end):
    naps = 0
    while time.monotonic_ns() < end:
        naps += relay.nap(5000)
    return naps


def live(work):
    start, before = time.monotonic_ns(), relay.slept()
    naps = work(start + LIFE)
    slept = relay.slept() - before
    results.append(
        [work.__name__, threading.get_native_id(), time.monotonic_ns() - start, slept, naps]
    )


print("ready", flush=True)
sys.stdin.readline()
threads = [threading.Thread(target=live, args=[work]) for work in (napper, hog, hog)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(json.dumps(results), flush=True)
sys.stdin.readline()
