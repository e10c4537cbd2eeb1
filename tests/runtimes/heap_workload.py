# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Keeps heap blocks at the lines of keep(). With a file as its argument, it runs under memray.

It then answers with memray's blocks and bytes that were never freed, by line of this file.
"""

import ctypes
import json
import sys
import threading
import zlib

import memray

libc = ctypes.CDLL(None)
kept = [None] * 1000


def keep(base):
    numbers, table, text = [], {}, bytearray()
    for index in range(base, base + 500, 5):
        kept[index] = bytes(3000 + index)
        kept[index + 1] = "x" * (1000 + index)
        kept[index + 2] = libc.malloc(20_000)
        text += b"y" * 5000
        numbers += [None] * 100
        table[index] = bytes(100_000).count(0)
    kept[base + 3] = zlib.compressobj()
    kept[base + 4] = numbers, table, text


def work():
    keep(0)
    thread = threading.Thread(target=keep, args=(500,))
    thread.start()
    thread.join()


def leaks_in(path):
    lines = {}
    for record in memray.FileReader(path).get_leaked_allocation_records():
        frames = record.stack_trace()
        if frames and frames[0][0] == "keep" and record.allocator != memray.AllocatorType.MMAP:
            allocs, size = lines.get(frames[0][2], (0, 0))
            lines[frames[0][2]] = allocs + record.n_allocations, size + record.size
    return lines


def main():
    # Looking a function up allocates.
    libc.malloc(1)
    print("ready", flush=True)
    for _ in sys.stdin:
        if len(sys.argv) > 1:
            with memray.Tracker(sys.argv[1], native_traces=True):
                work()
            print(json.dumps(leaks_in(sys.argv[1])), flush=True)
        else:
            work()
            print("done", flush=True)


main()
