# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Keeps small objects at one line, beside a line that makes many more and keeps none."""

import collections
import mmap
import sys


class Ticket:
    def __init__(self, number):
        self.number = number


piles = {"list": [], "dict": {}, "deque": collections.deque()}
mappings = []


def serve(kind, rounds):
    pile = piles.get(kind)
    for _ in range(rounds):
        sum(map(len, [str(number) * 9 for number in range(4000)]))  # temporaries
        for number in range(1000, 1500):
            if kind == "list":
                pile.append({"name": f"user {len(pile)}"})  # list
            elif kind == "dict":
                pile[f"key {len(pile)}"] = number * 1.5  # dict
            elif kind == "deque":
                pile.append(Ticket(None))  # deque
    if kind == "mmap":
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        mappings.extend(mmap.mmap(-1, 1 << 20, flags) for _ in range(8))  # mmap


serve("nothing", 3)
print("ready", flush=True)
for line in sys.stdin:
    kind, rounds = line.split()
    serve(kind, int(rounds))
    print(len(piles.get(kind, ())), flush=True)
