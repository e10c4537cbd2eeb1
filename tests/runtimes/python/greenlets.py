# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Two greenlets take turns for half a second of CPU time. They start on a line of input."""

import sys
import time

from greenlet import greenlet


def leaf(_):
    for _ in range(500):
        pass


def ping():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        max([1], key=leaf)
        second.switch()


def pong():
    while True:
        leaf(1)
        first.switch()


first, second = greenlet(ping), greenlet(pong)
print("ready", flush=True)
sys.stdin.readline()
first.switch()
print("done", flush=True)
sys.stdin.readline()
