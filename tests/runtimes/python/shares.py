# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Spends its time at three lines, each in another way. The lengths are random, so that no sampler
can fall into step with them. On each line of input it prints the CPU time of each so far."""

import json
import random
import re
import select
import sys
import time

NUMBERS = [random.random() for _ in range(2000)]
spent = {"count": 0, "order": 0, "search": 0}


def count(size):
    for _ in range(size * 6000): pass  # fmt: skip  # noqa: E701


def order(size):
    sorted(NUMBERS * size)


def search(size):
    re.search("(a|b)*c", "ab" * (15 * size))


print("ready", flush=True)
while True:
    for work in (count, order, search):
        size, start = random.randint(1, 8), time.thread_time()
        work(size)
        spent[work.__name__] += time.thread_time() - start
    if select.select([sys.stdin], [], [], 0)[0]:
        sys.stdin.readline()
        print(json.dumps(spent), flush=True)
