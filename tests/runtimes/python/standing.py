# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Parks threads at known places, and prints each one's id and Python frames, by its role.

Usage: standing.py LIBRELAY. On the line "hog", the main thread takes the GIL for good.
"""

import asyncio
import ctypes
import json
import queue
import sys
import threading
import time

relay = ctypes.CDLL(sys.argv[1])
Callback = ctypes.CFUNCTYPE(ctypes.c_int)
parked = queue.SimpleQueue()
held = threading.Lock()
held.acquire()
POOL = 20


def here(role):
    """Tells of its caller's frames. That must block on the same line."""
    frame, frames = sys._getframe(1), []
    while frame:
        frames.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    parked.put((role, threading.get_native_id(), frames))


def sleeper():
    here("sleeper") or time.sleep(1000)


def innermost():
    here("callbacks") or held.acquire()


def between():
    return sorted([1], key=lambda _: relay.relay_inner(Callback(innermost)))


def callbacks():
    relay.relay_outer(Callback(between))


def producer():
    yield here("generators") or held.acquire()


def delegate():
    yield from producer()


def generators():
    for _ in (item for item in delegate()):
        pass


async def handler():
    await asyncio.sleep(0)
    here("coroutines") or time.sleep(1000)


async def serve():
    await handler()


def coroutines():
    asyncio.run(serve())


def recursion(depth=500):
    return recursion(depth - 1) if depth else here("recursion") or held.acquire()


def owner():
    relay.take_mutex()
    here("owner") or held.acquire()


def contender():
    here("contender") or relay.take_mutex()


def worker():
    here("worker") or held.acquire()


def spinner():
    here("spinner") or relay.spin_natively()


def starved():
    here("starved") or [*iter(lambda: time.sleep(0.001), 1)]


def start(*functions):
    for function in functions:
        threading.Thread(target=function, daemon=True).start()
        print(json.dumps(parked.get()), flush=True)


def hog():
    sys.setswitchinterval(1000)
    print("hogging", flush=True)
    while True:  # the hog's loop
        pass


start(sleeper, callbacks, generators, coroutines, recursion, owner, contender, *[worker] * POOL)
print("ready", flush=True)
if sys.stdin.readline() == "hog\n":
    start(spinner, starved)
    hog()
